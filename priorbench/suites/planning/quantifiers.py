"""Makes a quantifier's recipe from a [[method]] table, a name or a caller's object."""

import ast
import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from priorbench.errors import InputError
from priorbench.results import MethodInfo
from priorbench.results.factors import CLASSIFIER
from priorbench.suites.experiments import adapter, contract, offers
from priorbench.suites.experiments.checks import CostlyChecks
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.tuning import Search
from priorbench.suites.planning.instances import Copier
from priorbench.suites.planning.methods import (
    Candidate,
    Variant,
    as_spec,
    build_classifier,
    construct,
    entry_of,
    import_method,
    object_info,
    require_estimator,
    variants,
)
from priorbench.suites.spec.catalogue import QUANTIFIERS
from priorbench.suites.spec.parameters import decoded, for_classifier, grid, nested_lists, split_parameters
from priorbench.suites.spec.schema import MethodSpec, QuantifierDefaults

_NAME = re.compile(r"(?P<name>[^+\[]+)(\+(?P<classifier>[^+\[]+))?(\[(?P<grid>.+)\])?(\+(?P<swept>[^+\[]+))?")


def spec_of(name: str) -> MethodSpec:
    """The [[method]] table that a user means by a name such as `kdey-ml+forest[bandwidth=0.2]`."""
    parts = _NAME.fullmatch(name.strip())
    pairs = (
        [pair.partition("=") for pair in re.split(r",\s*(?=\w+\s*=)", parts["grid"])] if parts and parts["grid"] else []
    )
    if parts is None or not all(equals for _, equals, _ in pairs):
        raise InputError(f"'{name}' names no quantifier. Write NAME, NAME+CLASSIFIER or NAME[KEY=VALUE,KEY=VALUE].")
    params = {key.strip(): [_literal(text.strip())] for key, _, text in pairs}
    return MethodSpec(name=parts["name"], classifier=parts["classifier"] or parts["swept"], params=params)


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, SyntaxError):
        return text


def uses_default_classifier(spec: MethodSpec) -> bool:
    """Whether a table's quantifier takes a classifier, and leaves the choice of that to the suite."""
    return spec.classifier is None and _takes_classifier(spec)


def lacks_classifier(estimator: Any) -> bool:
    """The same for a caller's object or function."""
    if adapter.is_function(estimator):
        return True
    return contract.shares_folds(estimator) and estimator.classifier is None


def listed(spec: MethodSpec, defaults: QuantifierDefaults) -> list[Candidate]:
    """The quantifiers that one [[method]] table stands for: one for each point of its grid."""
    classifier = as_spec(spec.classifier or defaults.classifier)
    if not _takes_classifier(spec):
        return [Candidate(one.info, _recipe(one, defaults)) for one in variants(spec, QUANTIFIERS, "quantifier")]
    # A grid in the classifier's params is a part of the method's grid.
    of_classifier = for_classifier(nested_lists(classifier.params))
    varied = {key: values for key, values in of_classifier.items() if key not in spec.tune}
    spec = spec.model_copy(update={"params": varied | spec.params})
    return [
        Candidate(_over(classifier.short_name, one.info), _recipe(one, defaults))
        for one in variants(spec, QUANTIFIERS, "quantifier")
    ]


def adopted(name: str, estimator: Any, defaults: QuantifierDefaults) -> list[Candidate]:
    """The quantifier that a caller's object or function stands for, or nothing if that is no quantifier."""
    info = object_info(name, estimator)
    if adapter.is_function(estimator):
        estimator = _from_function(estimator, {}, name)
    if adapter.is_classifier(estimator):
        return []
    require_estimator(name, estimator)
    if contract.brings_fitted_parts(estimator):
        raise InputError(
            f"Method '{name}' brings a fitted classifier or validation rows, which may overlap the test rows of "
            "the suite's splits. Pass it unfitted, or give the classifier's posteriors as the data."
        )
    classifier = getattr(estimator, "classifier", None)
    if classifier is not None:
        info = _over(type(classifier).__name__.lower(), info)
    if not contract.shares_folds(estimator):
        return [Candidate(info, QuantifierRecipe(estimator))]
    tune = {}
    if classifier is None:
        info = _over(as_spec(defaults.classifier).short_name, info)
        tune = _with_default_choices({}, {}, defaults)
        for _, tuned in map(split_parameters, grid(tune)):  # each is built, so that a wrong one shows now
            classifier = build_classifier(defaults.classifier, tuned)
    checks = _checks(name, estimator, MethodSpec(name=name), defaults)
    return [Candidate(info, QuantifierRecipe(estimator, classifier, _search(tune, defaults), checks))]


def _over(classifier: str, info: MethodInfo) -> MethodInfo:
    return info.model_copy(update={"factors": {CLASSIFIER: classifier} | info.factors})


def _recipe(variant: Variant, defaults: QuantifierDefaults) -> QuantifierRecipe:
    spec = variant.spec
    name = variant.title
    tune = {key: values for key, values in variant.entry.tune.items() if key not in spec.params} | spec.tune
    own, of_classifier = split_parameters(variant.params)
    reserved = {"classifier", "fit_classifier"} & {*own, *tune}
    if reserved:
        raise InputError(
            f"Method '{name}': the suite sets '{min(reserved)}' itself. Use the method's 'classifier' key."
        )
    if uses_default_classifier(spec):
        tune = _with_default_choices(tune, variant.params, defaults)
    # Every setting that a search will try is built now, so that a wrong one shows before any work.
    settings = [split_parameters(point) for point in grid(tune)]
    if _takes_classifier(spec):
        classifiers = [
            build_classifier(spec.classifier or defaults.classifier, of_classifier | one) for _, one in settings
        ]
        for (tuned, _), classifier in zip(settings, classifiers, strict=True):
            tuned["classifier"] = classifier
    elif spec.classifier or of_classifier or any(one for _, one in settings):
        raise InputError(f"Method '{name}' takes no classifier. Remove the classifier and its parameters.")
    built = tuple(_built(variant.entry.import_path, own | tuned, name) for tuned, _ in settings)
    estimator = built[0]
    require_estimator(name, estimator)
    if adapter.is_classifier(estimator):
        raise InputError(f"Method '{name}' is a classifier. Give it as a quantifier's `classifier`.")
    checks = _checks(name, estimator, spec, defaults)
    search = _search(tune, defaults)
    if contract.shares_folds(estimator) and "val_split" not in own | tune:
        is_imported = spec.import_path is not None
        search = replace(search, built=built) if tune and is_imported else search
        return QuantifierRecipe(estimator, estimator.classifier, search, checks)
    if spec.shift_test:
        raise InputError(
            f"Method '{name}': 'shift_test' needs an aggregative quantifier that uses the suite's folds. "
            "Remove it, or val_split."
        )
    search = replace(search, built=built) if tune else Search()
    return QuantifierRecipe(estimator, search=search, checks=replace(checks, shift_test=False))


def _takes_classifier(spec: MethodSpec) -> bool:
    imported = import_method(entry_of(spec, QUANTIFIERS, "quantifier").import_path)
    if adapter.takes_posteriors(imported, {*spec.params, *spec.tune}):
        return True
    if isinstance(imported, Copier) and spec.classifier is not None:
        return hasattr(imported.estimator, "classifier")
    return callable(imported) and "classifier" in inspect.signature(imported).parameters


def _built(path: str, params: dict[str, Any], name: str) -> Any:
    imported = import_method(path)
    if adapter.takes_posteriors(imported, params):
        return _from_function(imported, decoded(params), name)
    return construct(path, params, name)


def _from_function(function: Callable[..., Any], params: dict[str, Any], name: str) -> Any:
    from priorbench.core.quantifiers.methods.function import FunctionQuantifier  # imports QuaPy, which takes seconds

    keywords = {key: value for key, value in params.items() if key != "classifier"}
    quantifier = FunctionQuantifier(function, keywords, params.get("classifier"))
    try:
        adapter.check_parameters(quantifier)
    except InputError as error:
        raise InputError(f"Method '{name}': {error}.") from None
    return quantifier


def _with_default_choices(
    tune: dict[str, list[Any]], fixed: dict[str, Any], defaults: QuantifierDefaults
) -> dict[str, list[Any]]:
    """A method's choices, after the classifier's choices in [tuning] that the method does not fix."""
    shared = for_classifier(defaults.tuning.classifier)
    return {key: values for key, values in shared.items() if key not in fixed} | tune


def _search(tune: dict[str, list[Any]], defaults: QuantifierDefaults) -> Search:
    return Search(tune, defaults.tune_by, defaults.tuning)


def _checks(name: str, estimator: Any, spec: MethodSpec, defaults: QuantifierDefaults) -> CostlyChecks:
    offered = offers.offers(estimator)
    if spec.intervals and "intervals" not in offered:
        raise InputError(
            f"Method '{name}' has no intervals. Remove 'intervals', or give it predict_interval(X, level)."
        )
    if spec.shift_test and "shift_test" not in offered:
        raise InputError(f"Method '{name}' has no shift test. Remove 'shift_test'.")
    is_joint = spec.intervals == "joint"
    if is_joint and not offers.takes(estimator, offers.interval_call(estimator), "joint"):
        raise InputError(f"The intervals of method '{name}' have no argument 'joint'. Set intervals = true.")
    wanted = spec.shift_test if "shift_test" in spec.model_fields_set else defaults.shift_test
    checks = CostlyChecks(defaults.interval_bags, shift_test=wanted and "shift_test" in offered)
    return replace(checks, intervals=True, level=defaults.level, joint=is_joint) if spec.intervals else checks
