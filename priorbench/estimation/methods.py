"""The quantifiers that `estimate` takes, built as a suite would build them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from priorbench.errors import InputError
from priorbench.results.factors import CLASSIFIER
from priorbench.suites.experiments import adapter, checks
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.checks import CostlyChecks
from priorbench.suites.experiments.evaluate import Check, FittedMethod, evaluate
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.split import Pool
from priorbench.suites.planning.quantifiers import adopted, listed, spec_of
from priorbench.suites.spec.schema import QuantifierDefaults
from priorbench.suites.spec.tuning_keys import TuningSpec

TRIAL_BAGS = TuningSpec(bag_size=500, n_bags=50)  # for each half of the labelled rows


@dataclass(frozen=True)
class NamedRecipe:
    """An unfitted quantifier, with what the report calls it."""

    name: str
    description: str
    classifier: str  # empty if it has none
    recipe: QuantifierRecipe

    def check(self, n_classes: int) -> None:
        if n_classes > 2 and adapter.traits_of(self.recipe.estimator).two_classes:
            raise InputError(f"{self.name} handles two classes, but the labelled data has {n_classes}. Name another.")


def resolve(method: Any, classifier: str, *, shift_test: bool = False) -> NamedRecipe:
    """The quantifier that a name, a grid point, an object or a function stands for."""
    defaults = QuantifierDefaults(classifier=classifier, tuning=TRIAL_BAGS)
    if isinstance(method, str):
        name = method
        candidates = listed(spec_of(method), defaults)
    else:
        name = getattr(method, "__name__", type(method).__name__).strip("<>").lower()
        candidates = adopted(name, method, defaults)
    if not candidates:
        raise InputError(f"'{name}' is no quantifier. Pass a name, an instance of one, or a function of posteriors.")
    info, recipe = candidates[0]
    assert isinstance(recipe, QuantifierRecipe)
    has_intervals = "intervals" in adapter.traits_of(recipe.estimator).offers
    recipe = replace(recipe, checks=CostlyChecks(intervals=has_intervals, shift_test=shift_test))
    return NamedRecipe(name, info.description, str(info.factors.get(CLASSIFIER, "")), recipe)


def shares_and_bounds(
    quantifier: Any, inputs: Any, n_classes: int, *, with_bounds: bool
) -> tuple[np.ndarray, np.ndarray]:
    """One unlabelled bag's shares and their 95% bounds, which are NaN where the quantifier has none."""
    method = FittedMethod(adapter.as_fitted(quantifier), lambda pool: pool.features())
    unknown = np.full((1, n_classes), np.nan)
    bag = Bags(Pool("new rows", lambda: inputs), np.arange(inputs.shape[0])[None], unknown)
    has_bounds = with_bounds and "intervals" in method.fitted.offers
    arrays = evaluate(method, [bag], [Check(checks.intervals)] if has_bounds else []).arrays
    bounds = arrays["bounds"][0] if has_bounds else np.full((n_classes, 2), np.nan)
    return arrays["estimated"][0], bounds
