"""Suites that compare quantifiers."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from priorbench.errors import InputError
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.bags import BagSource
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.quantification import Checks, QuantifierRecipe
from priorbench.suites.experiments.tuning import Search
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.methods import (
    Variant,
    build_classifier,
    classifier_grid,
    construct,
    entry_of,
    import_method,
    require_estimator,
)
from priorbench.suites.planning.protocols import bag_sources
from priorbench.suites.spec.catalogue import QUANTIFIERS
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.parameters import decoded, for_classifier, grid, split_parameters
from priorbench.suites.spec.schema import MethodSpec
from priorbench.suites.spec.tuning_keys import MethodKeys, TuningKeys
from priorbench.suites.tasks import Method


class Quantification(Kind):
    noun = "quantifier"
    catalogue = QUANTIFIERS
    leading_metric = "mae"
    layouts = ("leip-against-emq", "label-shift", "drift", "uci")
    own_keys = frozenset(
        {"protocol", "classifier", "folds", "interval_bags", "tune", "intervals"}
        | {*TuningKeys.model_fields, *MethodKeys.model_fields}
    )

    def methods(self, spec: MethodSpec, suite: SuiteFile) -> list[Method]:
        """A grid in the classifier's params is one of the method's."""
        varied = for_classifier(classifier_grid(spec.classifier or suite.spec.classifier))
        varied = {key: values for key, values in varied.items() if key not in spec.tune}
        if varied and _takes_classifier(entry_of(spec, QUANTIFIERS, self.noun).import_path, spec):
            spec = spec.model_copy(update={"params": varied | spec.params})
        return super().methods(spec, suite)

    def recipe(self, variant: Variant, suite: SuiteFile) -> QuantifierRecipe:
        spec = variant.spec
        name = variant.info.stem
        path = variant.entry.import_path
        tune = {key: values for key, values in variant.entry.tune.items() if key not in spec.params} | spec.tune
        own, of_classifier = split_parameters(variant.params)
        reserved = {"classifier", "fit_classifier"} & {*own, *tune} | {"val_split"} & set(tune)
        if reserved:
            raise InputError(
                f"Method '{name}': the suite sets '{min(reserved)}' itself. "
                "Use the method's 'classifier' key and the suite's 'folds'."
            )
        classifier_spec = spec.classifier or suite.spec.classifier
        if spec.classifier is None:
            tune = _with_suite_choices(tune, variant.params, suite) if _takes_classifier(path, spec) else tune
        candidates = [split_parameters(point) for point in grid(tune)]
        if _takes_classifier(path, spec):
            for _, tuned in candidates[1:]:
                build_classifier(classifier_spec, of_classifier | tuned)
            own["classifier"] = build_classifier(classifier_spec, of_classifier | candidates[0][1])
        elif spec.classifier or of_classifier:
            raise InputError(f"Method '{name}' takes no classifier. Remove the classifier and its parameters.")
        estimator, *_ = [_built(path, own | tuned, name) for tuned, _ in candidates]
        require_estimator(name, estimator)
        if adapter.is_classifier(estimator):
            raise InputError(f"Method '{name}' is a classifier. Give it as a quantifier's `classifier`.")
        if adapter.traits_of(estimator).needs == "features" or "val_split" in own:
            if tune or spec.shift_test or (spec.intervals and not adapter.is_ours(estimator)):
                key = "tuning" if tune else "'shift_test'" if spec.shift_test else "'intervals'"
                raise InputError(
                    f"Method '{name}': {key} needs an aggregative quantifier that uses the suite's folds. "
                    "Remove it, or val_split."
                )
            return QuantifierRecipe(estimator, checks=replace(_checks(name, estimator, spec, suite), shift_test=False))
        return QuantifierRecipe(
            estimator, estimator.classifier, _search(tune, suite), _checks(name, estimator, spec, suite)
        )

    def adopt(self, name: str, estimator: Any, suite: SuiteFile) -> QuantifierRecipe | None:
        if adapter.is_function(estimator):
            estimator = _from_function(estimator, {}, name)
        if not adapter.is_quantifier(estimator):
            return None
        if adapter.brings_fitted_parts(estimator):
            raise InputError(
                f"Method '{name}' brings a fitted classifier or validation rows, which may overlap the test rows of "
                "the suite's splits. Pass it unfitted, or give the classifier's posteriors as the data."
            )
        if not adapter.shares_folds(estimator):
            return QuantifierRecipe(estimator)
        checks = _checks(name, estimator, MethodSpec(name=name), suite)
        if estimator.classifier is not None:
            return QuantifierRecipe(estimator, estimator.classifier, _search({}, suite), checks)
        tune = _with_suite_choices({}, {}, suite)
        for _, tuned in map(split_parameters, grid(tune)):
            classifier = build_classifier(suite.spec.classifier, tuned)
        return QuantifierRecipe(estimator, classifier, _search(tune, suite), checks)

    def bag_sources(self, suite: SuiteFile, data: Data) -> dict[str, BagSource]:
        if suite.spec.tuning.on == "development" and data.development is None:
            raise InputError(
                f"{suite.path}: {data.info.name} has no development samples to tune on. Add them to its [[dataset]], "
                "or change 'on' in [tuning]."
            )
        sources = bag_sources(suite, data)
        if not sources:
            raise adapter.NotApplicable("no protocol of the suite is for this number of classes")
        return sources


def _takes_classifier(path: str, spec: MethodSpec) -> bool:
    imported = import_method(path)
    if adapter.takes_posteriors(imported, {*spec.params, *spec.tune}):
        return True
    return callable(imported) and "classifier" in inspect.signature(imported).parameters


def _built(path: str, params: dict[str, Any], name: str) -> Any:
    if adapter.takes_posteriors(imported := import_method(path), params):
        return _from_function(imported, decoded(params), name)
    return construct(path, params, name)


def _from_function(function: Callable[..., Any], params: dict[str, Any], name: str) -> Any:
    from priorbench.core.quantifiers.function import FunctionQuantifier  # imports QuaPy, which takes seconds

    keywords = {key: value for key, value in params.items() if key != "classifier"}
    quantifier = FunctionQuantifier(function, keywords, params.get("classifier"))
    try:
        adapter.check_parameters(quantifier)
    except InputError as error:
        raise InputError(f"Method '{name}': {error}.") from None
    return quantifier


def _with_suite_choices(tune: dict[str, list[Any]], fixed: dict[str, Any], suite: SuiteFile) -> dict[str, list[Any]]:
    shared = for_classifier(suite.spec.tuning.classifier)
    return {key: values for key, values in shared.items() if key not in fixed} | tune


def _search(tune: dict[str, list[Any]], suite: SuiteFile) -> Search:
    return Search(tune, suite.spec.tune_by, suite.spec.tuning)


def _checks(name: str, estimator: Any, spec: MethodSpec, suite: SuiteFile) -> Checks:
    offers = adapter.traits_of(estimator).offers
    for key in ("intervals", "shift_test"):
        if getattr(spec, key) and key not in offers:
            raise InputError(f"Method '{name}' has no {key.replace('_', ' ')}. Remove '{key}'.")
    wanted = spec.shift_test if "shift_test" in spec.model_fields_set else suite.spec.shift_test
    return Checks(suite.spec.interval_bags, spec.intervals, wanted and "shift_test" in offers)
