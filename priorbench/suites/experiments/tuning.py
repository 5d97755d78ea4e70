"""Chooses a quantifier's hyperparameters by its error on validation bags. The test pool is never looked at."""

import copy
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from priorbench.core.metrics import ae
from priorbench.core.protocols import UPP, FewRowsWarning, bag_prevalences
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.spec.parameters import grid, split_parameters
from priorbench.suites.spec.sklearn_versions import as_installed

_BAGS_PER_PART = 100


def configured(quantifier: Any, classifier: Any, params: dict[str, Any], seed: int) -> tuple[Any, Any]:
    """A new quantifier and its classifier, with `params` set."""
    own, for_classifier = split_parameters(params)
    if for_classifier:
        classifier = clone(classifier).set_params(**as_installed(type(classifier), for_classifier))
    return adapter.with_seed(copy.deepcopy(quantifier), seed).set_params(**own), classifier


def choose_parameters(prototype: Any, shared: Any, choices: dict[str, list], experiment: Experiment) -> dict[str, Any]:
    """The point of `choices` with the least MAE, fitting on a part of the validation rows and bagging the rest."""
    if not choices:
        return {}
    split, y = experiment.split, experiment.split.y_train
    bag_size = min(source.factors.get("bag_size", 500) for source in experiment.bag_sources.values())
    sampler = UPP(bag_size, _BAGS_PER_PART, random_state=split.seeds("tuning"))
    with warnings.catch_warnings(
        action="ignore", category=FewRowsWarning
    ):  # would be taken for a word on the test pool
        parts = [(fit, held, sampler.bags(y[held])) for fit, held in split.tuning_parts()]

    def error(params: dict[str, Any]) -> float:
        total = 0.0
        for fit, held, bags in parts:
            quantifier, classifier = configured(prototype, shared, params, split.seeds("quantifier"))
            posteriors = experiment.posteriors(classifier).validation()
            fitted = adapter.fit_on_posteriors(quantifier, posteriors[fit], y[fit])
            true = bag_prevalences(y[held], bags, split.n_classes)
            estimated = fitted.estimate(fitted.prepare(posteriors[held]), bags)
            total += float(np.mean(ae(true, adapter.checked_distributions(estimated, true.shape, "prevalence vector"))))
        return total

    return min(grid(choices), key=error)
