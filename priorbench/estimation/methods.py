"""A quantifier of the catalogue, fitted on an experiment's training rows as a suite would fit it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from priorbench.datasets import take_rows
from priorbench.errors import InputError
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.tuning import configured, fit_correction
from priorbench.suites.planning.methods import variants
from priorbench.suites.planning.quantification import Quantification
from priorbench.suites.spec.catalogue import QUANTIFIERS
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import MethodSpec, SuiteSpec
from priorbench.suites.spec.tuning_keys import TuningSpec

TRIAL_BAGS = TuningSpec(bag_size=500, n_bags=50)  # for each half of the labelled rows


@dataclass(frozen=True)
class Method:
    name: str
    recipe: QuantifierRecipe

    @classmethod
    def named(cls, name: str, classifier: str) -> "Method":
        suite = SuiteFile(Path("estimate"), SuiteSpec.model_construct(classifier=classifier, tuning=TRIAL_BAGS))
        [variant] = variants(MethodSpec(name=name), QUANTIFIERS, "method")
        return cls(name, Quantification().recipe(variant, suite))

    @property
    def reads_features(self) -> bool:
        return self.recipe.classifier is None

    def check(self, n_classes: int) -> None:
        if n_classes > 2 and adapter.traits_of(self.recipe.estimator).two_classes:
            raise InputError(f"{self.name} handles two classes, but the labelled data has {n_classes}. Name another.")

    def fit(self, experiment: Experiment, rows: Any = slice(None), **more: Any) -> adapter.Fitted:
        """On these of the training rows. Its pools are features if it `reads_features`, and otherwise posteriors."""
        recipe = self.recipe
        split = experiment.split
        params = recipe.search.choose(recipe.estimator, recipe.classifier, experiment).params
        quantifier, classifier = configured(recipe.estimator, recipe.classifier, params, split.seeds("quantifier"))
        if self.reads_features:
            X = take_rows(split.X_train, rows)
            y = split.y_train[rows]
            return adapter.fit_on_features(quantifier, X, y, are_posteriors=split.dataset.is_posteriors)
        return fit_correction(quantifier, experiment.posteriors(classifier), rows, keep_validation=True, **more)[0]


def shares_and_bounds(quantifier: Any, inputs: Any, *, with_bounds: bool) -> tuple[np.ndarray, np.ndarray]:
    """One bag's shares and their 95% bounds, which are NaN where the quantifier has none."""
    traits = adapter.traits_of(quantifier)
    bag = np.arange(inputs.shape[0])[None]
    if with_bounds and "intervals" in traits.offers:
        prepared = quantifier.prepare(quantifier.classify(inputs))
        shares = quantifier.aggregate_bags(prepared, bag)[0]
        bounds = quantifier.interval_bags(prepared, bag)[0]
    else:
        shares = quantifier.predict(inputs)
        bounds = np.full((len(shares), 2), np.nan)
    return adapter.checked_distributions([shares], (1, len(shares)), "prevalence vector")[0], bounds
