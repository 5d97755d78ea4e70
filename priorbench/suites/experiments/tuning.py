"""Chooses a quantifier's hyperparameters by its error on validation bags. The test pool is never looked at."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from priorbench.results.measures import MEASURES, Estimates
from priorbench.suites.experiments import adapter, contract
from priorbench.suites.experiments.evaluate import FittedMethod, evaluate
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.fitting import Training
from priorbench.suites.experiments.posteriors import Posteriors
from priorbench.suites.experiments.validation import ValidationSet, validation_sets
from priorbench.suites.spec.parameters import decoded, grid, split_parameters
from priorbench.suites.spec.sklearn_versions import as_installed
from priorbench.suites.spec.tuning_keys import TuningSpec


class Choice(NamedTuple):
    """The outcome of a search."""

    params: dict[str, Any]
    seconds: float  # the quantifier's own
    classifiers: set[Posteriors]  # all that were tried


@dataclass(frozen=True)
class Search:
    """A grid of `choices`, the `measure` to judge them by, and the validation bags to do that on.

    A user's quantifier need not have `set_params`: it comes `built` for each point of the grid.
    """

    choices: dict[str, list[Any]] = field(default_factory=dict)
    measure: str = "mae"
    spec: TuningSpec = field(default_factory=TuningSpec)
    built: tuple[Any, ...] = ()

    def choose(self, prototype: Any, classifier: Any, experiment: Experiment) -> Choice:
        """The first point of the grid with the least error. `classifier` is the shared one, or None."""
        choices = split_parameters(self.choices)[0] if experiment.split.dataset.is_posteriors else self.choices
        if not choices:
            return Choice({}, 0.0, set())
        points = list(grid(choices))
        seed = experiment.split.seeds("quantifier")
        errors = np.zeros(len(points))
        seconds = 0.0
        tried: set[Posteriors] = set()
        for part in validation_sets(self.spec, experiment, learns_from_bags=contract.learns_from_bags(prototype)):
            training = Training(part.experiment, part.rows, part.samples)
            if classifier is not None:
                classifiers = [self.configured(prototype, classifier, params, seed)[1] for params in points]
                posteriors = [part.experiment.posteriors(one) for one in classifiers]
                tried.update(posteriors)
                _classify(part, dict(zip(posteriors, points, strict=True)))
            for at, params in enumerate(points):
                with _trying(params):
                    if classifier is None:
                        method = training.on_rows(self.built_with(params))
                    else:
                        quantifier = self.configured(prototype, classifier, params, seed)[0]
                        method = training.over_classifier(quantifier, posteriors[at])
                    error, taken = self._error(method, part)
                errors[at] += error
                seconds += taken
        return Choice(points[int(np.nanargmin(errors))], seconds, tried)

    def configured(self, quantifier: Any, classifier: Any, params: dict[str, Any], seed: int) -> tuple[Any, Any]:
        """A new quantifier and its shared classifier, with `params` set."""
        if self.built and params:
            quantifier = self.built_with(params)
            return adapter.with_seed(copy.deepcopy(quantifier), seed), quantifier.classifier
        own, for_classifier = split_parameters(decoded(params))
        if for_classifier:
            classifier = clone(classifier).set_params(**as_installed(type(classifier), for_classifier))
        quantifier = adapter.with_seed(copy.deepcopy(quantifier), seed)
        return quantifier.set_params(**own) if own else quantifier, classifier

    def built_with(self, params: dict[str, Any]) -> Any:
        """The first of the `built` quantifiers that has these values from the grid."""
        points = zip(grid(self.choices), self.built, strict=True)
        return next(one for point, one in points if all(point[key] is value for key, value in params.items()))

    def _error(self, method: FittedMethod, part: ValidationSet) -> tuple[float, float]:
        """A candidate's error on one validation set, and its seconds."""
        arrays, seconds = evaluate(method, part.chunks(), purpose="tuning", name="validation bag {}".format)
        measure = MEASURES[self.measure]
        error = measure.value(Estimates.from_arrays(arrays, part.experiment.split.train_prevalence))
        assert error is not None
        return measure.sign * error, method.fit_seconds + seconds["bag_seconds"] * len(arrays["true"])


def _classify(part: ValidationSet, settings: dict[Posteriors, dict[str, Any]]) -> None:
    """Let every classifier take its turn at a pool, so that a sample's file is read once for all."""
    for bags in part.chunks():
        pool = replace(bags.pool, features=cache(bags.pool.features))
        for posteriors, params in settings.items():
            with _trying(params):
                posteriors.of(pool)


@contextmanager
def _trying(params: dict[str, Any]) -> Iterator[None]:
    """Name the setting in an error, and drop its warnings, which would be taken for those of the final fit."""
    try:
        with warnings.catch_warnings(record=True):
            yield
    except adapter.NotApplicable:
        raise
    except Exception as failure:
        failure.add_note(f"tuning failed at {shown(params)}")
        raise


def shown(params: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in params.items())
