"""Turns a suite's [[method]] tables, or a caller's estimators, into methods that a worker can run."""

import inspect
import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from priorbench.errors import InputError
from priorbench.results import MethodInfo
from priorbench.suites import catalogue
from priorbench.suites.files import SuiteFile, suggest
from priorbench.suites.identity import describe, digest
from priorbench.suites.importing import import_object, pack
from priorbench.suites.regularisation import as_installed
from priorbench.suites.schema import EstimatorSpec, MethodSpec

_CLASSIFIER = "classifier__"


@dataclass(frozen=True)
class Recipe:
    """Unfitted prototypes. `classifier` is set when the quantifier can work from shared posteriors alone."""

    estimator: Any
    classifier: Any = None
    tune: dict[str, list[Any]] = field(default_factory=dict)
    intervals: bool = False


@dataclass(frozen=True)
class Method:
    info: MethodInfo
    packed_recipe: bytes = b""
    folder: str = ""
    digest: str = ""


def grid(choices: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values()))


def split_parameters(params: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """A quantifier's own parameters, and those of its classifier."""
    own = {key: value for key, value in params.items() if not key.startswith(_CLASSIFIER)}
    return own, {key.removeprefix(_CLASSIFIER): value for key, value in params.items() if key not in own}


def inherits(estimator: Any, class_name: str) -> bool:
    """isinstance, without the seconds that importing QuaPy takes."""
    return any(base.__name__ == class_name for base in type(estimator).__mro__)


def methods_from_spec(spec: MethodSpec, suite: SuiteFile) -> list[Method]:
    """One method for each point of the grid that the lists in `params` make."""
    kind = str(suite.spec.kind)
    entry = _entry(spec, kind)
    name = spec.label or spec.name or entry.import_path.partition(":")[2].lower()
    classifier_name = ""
    if spec.classifier is not None:
        chosen = _as_spec(spec.classifier)
        classifier_name = chosen.name or str(chosen.import_path).partition(":")[2].lower()
        name += "" if spec.label or spec.import_path else f"+{classifier_name}"
    varied = {key: value for key, value in spec.params.items() if isinstance(value, list)}
    if empty := [key for key, values in varied.items() if not values]:
        raise InputError(f"Method '{name}': '{empty[0]}' is an empty grid. Give at least one value.")
    methods = []
    for point in grid(varied):
        suffix = ",".join(f"{key}={point[key]}" for key in sorted(point) if len(varied[key]) > 1)
        info = MethodInfo(
            name=f"{name}[{suffix}]" if suffix else name,
            description=entry.description,
            base=spec.import_path or str(spec.name),
            classifier=classifier_name,
        )
        params = entry.params | spec.params | point
        if kind == "classification":
            recipe = Recipe(_construct(entry.import_path, params, name))
        else:
            tune = {key: values for key, values in entry.tune.items() if key not in spec.params} | spec.tune
            recipe = _quantifier_recipe(entry.import_path, params, tune, spec, suite, name)
        methods.append(_finish(info, recipe, suite))
    return methods


def method_from_object(name: str, estimator: Any, suite: SuiteFile) -> Method:
    info = MethodInfo(name=name, description=type(estimator).__name__, base=type(estimator).__name__)
    recipe = Recipe(estimator)
    if suite.spec.kind == "quantification":
        if getattr(estimator, "fit_classifier", True) is False or isinstance(getattr(estimator, "val_split", 0), tuple):
            raise InputError(
                f"Method '{name}' brings a fitted classifier or validation rows, which may overlap the test rows of "
                "the suite's splits. Pass it unfitted, or give the classifier's posteriors as the data."
            )
        if _works_from_posteriors(estimator) and estimator.val_split in (None, 5):
            own = estimator.classifier
            recipe = Recipe(estimator, _build_classifier(suite.spec.classifier, {}) if own is None else own)
    return _finish(info, recipe, suite)


def _finish(info: MethodInfo, recipe: Recipe, suite: SuiteFile) -> Method:
    estimator, kind = recipe.estimator, suite.spec.kind
    if inspect.isclass(estimator) or not (hasattr(estimator, "fit") and hasattr(estimator, "predict")):
        raise InputError(f"Method '{info.name}' is not an estimator: it must be an instance with fit and predict.")
    if kind == "classification" and inherits(estimator, "BaseQuantifier"):
        raise InputError(f"Method '{info.name}' is a quantifier. Use it in a suite with kind = \"quantification\".")
    if kind == "quantification" and not inherits(estimator, "BaseQuantifier") and hasattr(estimator, "score"):
        raise InputError(f"Method '{info.name}' is a classifier. Give it as a quantifier's `classifier`.")
    if recipe.intervals and not hasattr(estimator, "interval_bags"):
        raise InputError(f"Method '{info.name}' has no intervals. Remove 'intervals'.")
    folder = suite.path.parent
    try:
        packed = pack(recipe, folder)
    except Exception as error:
        raise InputError(f"Method '{info.name}' cannot be sent to a worker: {error}. Make it picklable.") from error
    return Method(info, packed, str(folder), digest(describe(vars(recipe))))


def _as_spec(classifier: str | EstimatorSpec) -> EstimatorSpec:
    return EstimatorSpec(name=classifier) if isinstance(classifier, str) else classifier


def _entry(spec: EstimatorSpec, kind: str) -> catalogue.Entry:
    if spec.import_path is not None:
        return catalogue.Entry(spec.import_path, spec.import_path)
    known = catalogue.BY_KIND[kind]
    if spec.name not in known:
        noun = "classifier" if kind == "classification" else "quantifier"
        raise InputError(f"Unknown {noun} '{spec.name}'. {suggest(str(spec.name), known)}")
    return known[str(spec.name)]


def _build_classifier(classifier: str | EstimatorSpec, overrides: Mapping[str, Any]) -> Any:
    spec = _as_spec(classifier)
    entry = _entry(spec, "classification")
    return _construct(entry.import_path, {**entry.params, **spec.params, **overrides}, spec.name or entry.import_path)


def _quantifier_recipe(
    path: str, params: dict[str, Any], tune: dict[str, list[Any]], spec: MethodSpec, suite: SuiteFile, name: str
) -> Recipe:
    own, for_classifier = split_parameters(params)
    if reserved := {"classifier", "fit_classifier"} & {*own, *tune} | {"val_split"} & set(tune):
        raise InputError(
            f"Method '{name}': the suite sets '{min(reserved)}' itself. "
            "Use the method's 'classifier' key and the suite's 'folds'."
        )
    classifier_spec = spec.classifier or suite.spec.classifier
    classifier = _build_classifier(classifier_spec, for_classifier)
    if "classifier" in inspect.signature(_import_method(path)).parameters:
        own["classifier"] = classifier
    elif spec.classifier or for_classifier:
        raise InputError(f"Method '{name}' takes no classifier. Remove the classifier and its parameters.")
    estimator = _construct(path, own, name)
    if not _works_from_posteriors(estimator) or "val_split" in own:
        if tune or spec.intervals:
            raise InputError(
                f"Method '{name}': 'tune' and 'intervals' need an aggregative quantifier that uses the suite's folds. "
                "Remove them, or val_split."
            )
        return Recipe(estimator)
    for point in grid(tune):
        tuned, tuned_classifier = split_parameters(point)
        _construct(path, own | tuned, name)
        _build_classifier(classifier_spec, for_classifier | tuned_classifier)
    return Recipe(estimator, estimator.classifier, tune, spec.intervals)


def _works_from_posteriors(estimator: Any) -> bool:
    """False for a subclass with its own way from features to predictions: it must see the features."""
    steps = [getattr(type(estimator), step, None) for step in ("fit", "classifier_fit_predict", "classify", "predict")]
    from_library = all(step and step.__module__.partition(".")[0] in ("quapy", "priorbench") for step in steps)
    return from_library and hasattr(estimator, "val_split")


def _import_method(path: str) -> Any:
    if path.startswith("quapy"):
        from priorbench.core.quapy_import import import_quapy

        import_quapy()
    return import_object(path)


def _construct(path: str, params: Mapping[str, Any], name: str) -> Any:
    factory = _import_method(path)
    if not callable(factory):
        raise InputError(
            f"Method '{name}': {path} is not a class. Name the estimator's class, or a function that makes one."
        )
    accepted, params = inspect.signature(factory).parameters, as_installed(factory, params)
    direct = {key: value for key, value in params.items() if "__" not in key}
    if not any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values()):
        for key in direct.keys() - accepted.keys():
            raise InputError(f"Method '{name}' has no parameter '{key}'. {suggest(key, accepted)}")
    try:
        estimator = factory(**direct)
        if nested := {key: value for key, value in params.items() if key not in direct}:
            estimator.set_params(**nested)
        if hasattr(estimator, "_parameter_constraints"):
            estimator._validate_params()
        if inherits(estimator, "AggregativeQuantifier"):
            estimator._check_init_parameters()
    except Exception as error:
        raise InputError(f"Method '{name}' cannot be built from its params: {error}") from error
    return estimator
