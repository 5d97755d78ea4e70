"""Turns a suite's [[method]] tables into estimators, and recipes into methods that a worker can run."""

import inspect
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from priorbench.common.wording import suggest
from priorbench.core.quapy_import import import_quapy
from priorbench.errors import InputError
from priorbench.results import MethodInfo
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.experiment import Recipe
from priorbench.suites.planning.prefitted import PrefittedMethod, holds_frozen_learner
from priorbench.suites.spec.catalogue import CLASSIFIERS, MethodEntry
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.importing import import_object, sent_along
from priorbench.suites.spec.parameters import decoded, grid, nested_lists
from priorbench.suites.spec.schema import EstimatorSpec, MethodSpec
from priorbench.suites.spec.sklearn_versions import as_installed
from priorbench.suites.tasks import Method


class Variant(NamedTuple):
    """One point of the grid that the lists in a table's `params` make."""

    info: MethodInfo
    spec: MethodSpec
    entry: MethodEntry
    params: dict[str, Any]


def variants(spec: MethodSpec, known: Mapping[str, MethodEntry], noun: str) -> Iterator[Variant]:
    entry = entry_of(spec, known, noun)
    stem = _stem(spec)
    factors = dict(entry.factors)
    if spec.classifier is not None:
        factors["classifier"] = _name(_as_spec(spec.classifier))
    varied = {key: value for key, value in spec.params.items() if isinstance(value, list)}
    empty = [key for key, values in varied.items() if not values]
    if empty:
        raise InputError(f"Method '{stem}': '{empty[0]}' is an empty grid. Give at least one value.")
    for point in grid(varied):
        shown = {key: point[key] for key in sorted(point) if len(varied[key]) > 1}
        info = MethodInfo(
            name=f"{stem}[{','.join(f'{key}={value}' for key, value in shown.items())}]" if shown else stem,
            description=entry.description,
            base=spec.import_path or str(spec.name),
            classifier=factors.get("classifier", ""),
            stem=stem,
            family=spec.import_path or entry.family or str(spec.name),
            factors=factors | shown,
        )
        yield Variant(info, spec, entry, entry.params | spec.params | point)


def packaged(info: MethodInfo, recipe: Recipe, suite: SuiteFile) -> Method:
    try:
        with sent_along(suite.path.parent):
            return (PrefittedMethod if holds_frozen_learner(recipe) else Method).of(info, recipe, suite.path.parent)
    except Exception as error:
        raise InputError(f"Method '{info.name}' cannot be sent to a worker: {error}. Make it picklable.") from error


def require_estimator(name: str, estimator: Any) -> None:
    if inspect.isclass(estimator) or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"Method '{name}' is not an estimator: it must be an instance with fit and predict.")


def _name(spec: EstimatorSpec) -> str:
    return spec.name or str(spec.import_path).partition(":")[2].lower()


def _stem(spec: MethodSpec) -> str:
    return spec.label or _name(spec) + ("" if spec.classifier is None else f"+{_name(_as_spec(spec.classifier))}")


def short_names(tables: Iterable[MethodSpec]) -> dict[str, str]:
    """`mine` -> `mine+knn`, for imported methods. The first release called them by the short name."""
    return {_name(spec): _stem(spec) for spec in tables if spec.import_path and not spec.label}


def _as_spec(classifier: str | EstimatorSpec) -> EstimatorSpec:
    return EstimatorSpec(name=classifier) if isinstance(classifier, str) else classifier


def entry_of(spec: EstimatorSpec, known: Mapping[str, MethodEntry], noun: str) -> MethodEntry:
    if spec.import_path is not None:
        return MethodEntry(spec.import_path, spec.import_path)
    if spec.name not in known:
        raise InputError(f"Unknown {noun} '{spec.name}'.{suggest(str(spec.name), known)}")
    return known[str(spec.name)]


def build_classifier(classifier: str | EstimatorSpec, overrides: Mapping[str, Any]) -> Any:
    spec = _as_spec(classifier)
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
    return construct(entry.import_path, {**entry.params, **params, **overrides}, name)


def classifier_grid(classifier: str | EstimatorSpec) -> dict[str, list[Any]]:
    return nested_lists(_as_spec(classifier).params)


def import_method(path: str) -> Any:
    if path.startswith("quapy"):
        import_quapy()
    return import_object(path)


def construct(path: str, params: Mapping[str, Any], name: str) -> Any:
    factory = import_method(path)
    if not callable(factory):
        raise InputError(
            f"Method '{name}': {path} is not a class. Name the estimator's class, or a function that makes one."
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
        raise InputError(f"Method '{name}' cannot be built from its params: {error}") from error
    return estimator
