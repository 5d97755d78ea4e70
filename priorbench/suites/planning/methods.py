"""Turns a suite's [[method]] tables into estimators, and recipes into methods that a worker can run."""

import inspect
from collections.abc import Mapping
from typing import Any, NamedTuple

from priorbench.common.wording import suggest
from priorbench.core.quantifiers.base.quapy_import import import_quapy
from priorbench.errors import InputError
from priorbench.results import MethodInfo
from priorbench.results.factors import CLASSIFIER, as_text
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.experiment import Recipe
from priorbench.suites.places import with_place
from priorbench.suites.planning.cases import product
from priorbench.suites.planning.instances import Copier, is_instance
from priorbench.suites.planning.prefitted import method_class
from priorbench.suites.spec.catalogue import CLASSIFIERS, MethodEntry
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.importing import import_object, sent_along
from priorbench.suites.spec.parameters import decoded, nested_lists
from priorbench.suites.spec.schema import EstimatorSpec, MethodSpec
from priorbench.suites.spec.sklearn_versions import as_installed
from priorbench.suites.tasks import Method

_COMPILED_LOGREG = "priorbench.core.classifiers.logistic:CompiledLogisticRegression"
_OF_COMPILED_LOGREG = {"C", "class_weight", "max_iter", "tol"}


class Variant(NamedTuple):
    """One point of the grid that the lists in a table's `params` make."""

    info: MethodInfo
    spec: MethodSpec
    entry: MethodEntry
    params: dict[str, Any]
    title: str  # the name of the whole grid, for messages


class Candidate(NamedTuple):
    """A method that is built and checked, but not yet packed for a worker."""

    info: MethodInfo
    recipe: Recipe


def variants(spec: MethodSpec, known: Mapping[str, MethodEntry], noun: str) -> list[Variant]:
    """The points of a [[method]] table's grid. `noun` says what the catalogue `known` holds."""
    entry = entry_of(spec, known, noun)
    stem = spec.label or spec.short_name
    factors = dict(entry.factors)
    in_name = {}
    if spec.classifier is not None:
        factors[CLASSIFIER] = as_spec(spec.classifier).short_name
        in_name[CLASSIFIER] = "" if spec.label else f"+{factors[CLASSIFIER]}"
    title = MethodInfo.spell(stem, in_name)
    lists = {key: value for key, value in spec.params.items() if isinstance(value, list)}
    for key, values in lists.items():
        if not values:
            raise InputError(f"Method '{title}': '{key}' is an empty grid. Give at least one value.")
    found = []
    for point in product(lists):
        named = in_name | {key: f"{key}={as_text(point.values[key])}" for key in sorted(lists) if len(lists[key]) > 1}
        info = MethodInfo(
            name=MethodInfo.spell(stem, named),
            stem=stem,
            factors=factors | point.levels,
            in_name=named,
            description=entry.description,
            entry=spec.import_path or str(spec.name),
            family=spec.import_path or entry.family or str(spec.name),
            variant=[] if spec.label else list(entry.factors),
            is_own=spec.import_path is not None,
        )
        found.append(Variant(info, spec, entry, entry.params | spec.params | point.values, title))
    return found


def object_info(name: str, estimator: Any) -> MethodInfo:
    """What the manifest says of a caller's own object or function."""
    title = getattr(estimator, "__name__", type(estimator).__name__)
    return MethodInfo(name=name, description=title, entry=title, is_own=True)


def packaged(candidate: Candidate, suite: SuiteFile) -> Method:
    """The method as a worker gets it."""
    parts = [getattr(candidate.recipe, name, None) for name in ("estimator", "classifier")]
    known = {"outputs": candidate.recipe.outputs, "needs_order": adapter.needs_order(*parts)}
    info = candidate.info.model_copy(update=known)
    try:
        with sent_along(suite.folder):
            return method_class(candidate.recipe).of(info, candidate.recipe, suite.folder)
    except Exception as error:
        raise InputError(f"Method '{info.name}' cannot be sent to a worker: {error}. Make it picklable.") from error


def require_estimator(name: str, estimator: Any) -> None:
    if inspect.isclass(estimator) or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"Method '{name}' is not an estimator: it must be an instance with fit and predict.")


def as_spec(classifier: str | EstimatorSpec) -> EstimatorSpec:
    return EstimatorSpec(name=classifier) if isinstance(classifier, str) else classifier


def entry_of(spec: EstimatorSpec, known: Mapping[str, MethodEntry], noun: str) -> MethodEntry:
    if spec.import_path is not None:
        return MethodEntry(spec.import_path, spec.import_path)
    if spec.name not in known:
        raise InputError(f"Unknown {noun} '{spec.name}'.{suggest(str(spec.name), known)}")
    return known[str(spec.name)]


def build_classifier(classifier: str | EstimatorSpec, overrides: Mapping[str, Any]) -> Any:
    """The classifier under a quantifier."""
    spec = as_spec(classifier)
    entry = entry_of(spec, CLASSIFIERS, "classifier")
    name = spec.name or entry.import_path
    params = dict(spec.params)
    for key, values in nested_lists(params).items():
        if len(values) > 1 and key not in overrides:
            raise InputError(
                f"Classifier '{name}': '{key}' is a grid, but a method that is passed as an object needs one value. "
                "Keep one, or list the method in the suite file."
            )
        params[key] = values[0]
    params = {**entry.params, **params, **overrides}
    is_compiled = spec.import_path is None and spec.name == "logreg" and params.keys() <= _OF_COMPILED_LOGREG
    return construct(_COMPILED_LOGREG if is_compiled else entry.import_path, params, name)


def import_method(path: str) -> Any:
    """What makes the method. An estimator that is built already is copied."""
    if path.startswith("quapy"):
        import_quapy()
    imported = import_object(path)
    return Copier(imported) if is_instance(imported) else imported


def construct(path: str, params: Mapping[str, Any], name: str) -> Any:
    """Import a class and make an instance of it. Any mistake is an InputError that names the method."""
    factory = import_method(path)
    if not callable(factory):
        raise InputError(
            f"Method '{name}': {path} is not a class. Name an estimator, its class, or a function that makes one."
        )
    accepted = inspect.signature(factory).parameters
    params = as_installed(factory, decoded(dict(params)))
    direct = {key: value for key, value in params.items() if "__" not in key}
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in direct.keys() - accepted.keys():
            raise InputError(f"Method '{name}' has no parameter '{key}'.{suggest(key, accepted)}")
    try:
        estimator = factory(**direct)
        nested = {key: value for key, value in params.items() if key not in direct}
        if nested:
            estimator.set_params(**nested)
        adapter.check_parameters(estimator)
    except Exception as error:
        raise InputError(f"Method '{name}' cannot be built from its params: {with_place(error)}") from error
    return estimator
