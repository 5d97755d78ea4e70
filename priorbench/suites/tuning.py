"""Chooses a quantifier's hyperparameters by its error on validation bags. The test pool is never looked at."""

import copy
import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold

from priorbench.core.metrics import ae
from priorbench.core.protocols import UPP, bag_prevalences
from priorbench.suites.classification import checked_distributions
from priorbench.suites.methods import Recipe, grid, split_parameters
from priorbench.suites.posteriors import SharedPosteriors, estimate_bags, fit_on_posteriors, prepare_pool
from priorbench.suites.regularisation import as_installed
from priorbench.suites.splitting import Split, require_class_sizes, with_seed

_BAGS_PER_HALF = 100


def configured(recipe: Recipe, params: dict[str, Any], split: Split) -> tuple[Any, Any]:
    """A new quantifier and its classifier, with `params` set."""
    own, for_classifier = split_parameters(params)
    quantifier = with_seed(copy.deepcopy(recipe.estimator), split.setting.seed_for("quantifier")).set_params(**own)
    if not for_classifier:
        return quantifier, recipe.classifier
    return quantifier, clone(recipe.classifier).set_params(**as_installed(type(recipe.classifier), for_classifier))


def choose_parameters(recipe: Recipe, shared: SharedPosteriors) -> dict[str, Any]:
    """The point of `recipe.tune` with the least MAE, fitting on half the validation rows and bagging the rest."""
    if not recipe.tune:
        return {}
    split, y = shared.split, shared.split.y_train
    require_class_sizes(split.dataset, y, 2, "the validation rows", split.setting)
    bag_size = min(protocol.bag_size for _, protocol in split.setting.protocols)
    sampler = UPP(bag_size, _BAGS_PER_HALF, random_state=split.setting.seed_for("tuning"))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "bags are drawn from very few")  # would be taken for a word on the test pool
        halves = [(fit, held, sampler.bags(y[held])) for fit, held in StratifiedKFold(2).split(y, y)]

    def error(params: dict[str, Any]) -> float:
        total = 0.0
        for fit, held, bags in halves:
            quantifier, classifier = configured(recipe, params, split)
            posteriors = shared.of(classifier).validation
            fit_on_posteriors(quantifier, posteriors[fit], y[fit])
            true = bag_prevalences(y[held], bags, split.n_classes)
            estimated = estimate_bags(quantifier, prepare_pool(quantifier, posteriors[held]), bags)
            total += float(np.mean(ae(true, checked_distributions(estimated, true.shape, "prevalence vector"))))
        return total

    return min(grid(recipe.tune), key=error)
