"""Suites that compare quantifiers."""

import inspect
from typing import Any

from priorbench.errors import InputError
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.bags import BagSource
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.methods import Variant, build_classifier, construct, import_method, require_estimator
from priorbench.suites.planning.protocols import bag_sources
from priorbench.suites.spec.catalogue import QUANTIFIERS
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.parameters import grid, split_parameters
from priorbench.suites.spec.tuning_keys import MethodKeys, TuningKeys


class Quantification(Kind):
    noun, catalogue, leading_metric = "quantifier", QUANTIFIERS, "mae"
    layouts = ("leip-against-emq", "label-shift", "drift", "uci")
    own_keys = frozenset(
        {"protocol", "classifier", "folds", "interval_bags", "tune", "intervals"}
        | {*TuningKeys.model_fields, *MethodKeys.model_fields}
    )

    def recipe(self, variant: Variant, suite: SuiteFile) -> QuantifierRecipe:
        spec, name, path = variant.spec, variant.info.stem, variant.entry.import_path
        tune = {key: values for key, values in variant.entry.tune.items() if key not in spec.params} | spec.tune
        own, for_classifier = split_parameters(variant.params)
        if reserved := {"classifier", "fit_classifier"} & {*own, *tune} | {"val_split"} & set(tune):
            raise InputError(
                f"Method '{name}': the suite sets '{min(reserved)}' itself. "
                "Use the method's 'classifier' key and the suite's 'folds'."
            )
        classifier_spec = spec.classifier or suite.spec.classifier
        classifier = build_classifier(classifier_spec, for_classifier)
        if "classifier" in inspect.signature(import_method(path)).parameters:
            own["classifier"] = classifier
        elif spec.classifier or for_classifier:
            raise InputError(f"Method '{name}' takes no classifier. Remove the classifier and its parameters.")
        require_estimator(name, estimator := construct(path, own, name))
        if adapter.is_classifier(estimator):
            raise InputError(f"Method '{name}' is a classifier. Give it as a quantifier's `classifier`.")
        traits = adapter.traits_of(estimator)
        if traits.needs == "features" or "val_split" in own:
            if tune or spec.intervals:
                raise InputError(
                    f"Method '{name}': 'tune' and 'intervals' need an aggregative quantifier that uses the suite's "
                    "folds. Remove them, or val_split."
                )
            return QuantifierRecipe(estimator)
        if spec.intervals and "intervals" not in traits.offers:
            raise InputError(f"Method '{name}' has no intervals. Remove 'intervals'.")
        for tuned, tuned_classifier in map(split_parameters, grid(tune)):
            construct(path, own | tuned, name)
            build_classifier(classifier_spec, for_classifier | tuned_classifier)
        return QuantifierRecipe(estimator, estimator.classifier, tune, suite.spec.interval_bags * spec.intervals)

    def adopt(self, name: str, estimator: Any, suite: SuiteFile) -> QuantifierRecipe | None:
        if not adapter.is_quantifier(estimator):
            return None
        if adapter.brings_fitted_parts(estimator):
            raise InputError(
                f"Method '{name}' brings a fitted classifier or validation rows, which may overlap the test rows of "
                "the suite's splits. Pass it unfitted, or give the classifier's posteriors as the data."
            )
        if not adapter.shares_folds(estimator):
            return QuantifierRecipe(estimator)
        own = estimator.classifier
        return QuantifierRecipe(estimator, build_classifier(suite.spec.classifier, {}) if own is None else own)

    def bag_sources(self, suite: SuiteFile, data: Data) -> dict[str, BagSource]:
        if not (sources := bag_sources(suite, data)):
            raise adapter.NotApplicable("no protocol of the suite is for this number of classes")
        return sources
