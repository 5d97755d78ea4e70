"""The quantifiers that `estimate` takes, built as a suite would build them."""

from dataclasses import dataclass, replace
from typing import Any

from priorbench.errors import InputError
from priorbench.results.factors import CLASSIFIER
from priorbench.suites.experiments import adapter, contract
from priorbench.suites.experiments.checks import CostlyChecks
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.quantification import QuantifierRecipe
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

    def check(self, data: Loaded) -> None:
        if adapter.needs_order(self.recipe.estimator, self.recipe.classifier):
            data.info.require_order(self.name)
        n_classes = len(data.info.classes)
        if n_classes > 2 and contract.is_for_two_classes(self.recipe.estimator):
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
    has_intervals = "intervals" in contract.offers(recipe.estimator)
    recipe = replace(recipe, checks=CostlyChecks(intervals=has_intervals, shift_test=shift_test))
    return NamedRecipe(name, info.description, str(info.factors.get(CLASSIFIER, "")), recipe)
