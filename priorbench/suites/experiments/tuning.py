"""Chooses a quantifier's hyperparameters by its error on validation bags. The test pool is never looked at."""

import copy
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from priorbench.measures import MEASURES, Estimates
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.posteriors import ReadyMade
from priorbench.suites.experiments.rehearsals import Rehearsal, rehearsals
from priorbench.suites.experiments.timing import timed
from priorbench.suites.spec.parameters import decoded, grid, split_parameters
from priorbench.suites.spec.sklearn_versions import as_installed
from priorbench.suites.spec.tuning_keys import TuningSpec


def configured(quantifier: Any, classifier: Any, params: dict[str, Any], seed: int) -> tuple[Any, Any]:
    """A new quantifier and its classifier, with `params` set."""
    own, for_classifier = split_parameters(decoded(params))
    if for_classifier:
        classifier = clone(classifier).set_params(**as_installed(type(classifier), for_classifier))
    return adapter.with_seed(copy.deepcopy(quantifier), seed).set_params(**own), classifier


def fit_correction(
    quantifier: Any, shared: ReadyMade, rows: Any = slice(None), *, keep_validation: bool = False, **more: Any
) -> tuple[adapter.Fitted, float]:
    """The quantifier fitted on these training rows, and its own seconds. It cross-validates only if it must."""
    labels = shared.split.y_train[rows].copy()
    if not (keep_validation or adapter.needs_validation(quantifier)):
        return timed(partial(adapter.fit_on_labels, quantifier, labels, shared.split.n_classes))
    return timed(partial(adapter.fit_on_posteriors, quantifier, shared.validation()[rows], labels, **more))


class Choice(NamedTuple):
    params: dict[str, Any]
    seconds: float  # the quantifier's own
    classifiers: set[ReadyMade]  # all that were tried


@dataclass(frozen=True)
class Search:
    choices: dict[str, list[Any]] = field(default_factory=dict)
    measure: str = "mae"
    spec: TuningSpec = field(default_factory=TuningSpec)

    def choose(self, prototype: Any, classifier: Any, experiment: Experiment) -> Choice:
        """The first point of the grid with the least error."""
        choices = split_parameters(self.choices)[0] if experiment.split.dataset.is_posteriors else self.choices
        if not choices:
            return Choice({}, 0.0, set())
        points = list(grid(choices))
        seed = experiment.split.seeds("quantifier")
        errors = np.zeros(len(points))
        seconds = 0.0
        tried = set[ReadyMade]()
        for part in rehearsals(self.spec, experiment):
            shared = [part.experiment.posteriors(configured(prototype, classifier, one, seed)[1]) for one in points]
            tried.update(shared)
            _classify(part, dict(zip(shared, points, strict=True)))
            for at, params in enumerate(points):
                with _trying(params):
                    error, taken = self._error(configured(prototype, classifier, params, seed)[0], shared[at], part)
                errors[at] += error
                seconds += taken
        return Choice(points[int(np.nanargmin(errors))], seconds, tried)

    def _error(self, quantifier: Any, shared: ReadyMade, part: Rehearsal) -> tuple[float, float]:
        fitted, seconds = fit_correction(quantifier, shared, part.rows)
        measure = MEASURES[self.measure]
        values = []
        pool = None
        state = None
        assert measure.of_bags is not None
        for bags in part.chunks():
            if bags.pool is not pool:
                pool = bags.pool
                state, taken = timed(partial(fitted.prepare, part.posteriors(shared, pool)), "tuning")
                seconds += taken
            answer, taken = timed(partial(fitted.estimate, state, bags.rows), "tuning")
            seconds += taken
            estimated = adapter.checked_distributions(answer, bags.true.shape, "prevalence vector")
            sizes = np.full(len(bags.rows), bags.rows.shape[1])
            values.append(measure.of_bags(Estimates.of(bags.true, estimated, shared.split.train_prevalence, sizes)))
        return measure.sign * float(measure.over_bags(np.concatenate(values))), seconds


def _classify(part: Rehearsal, settings: dict[ReadyMade, dict[str, Any]]) -> None:
    """Every classifier takes its turn at a pool, so that a sample's file is read once for all."""
    for bags in part.chunks():
        pool = replace(bags.pool, features=cache(bags.pool.features))
        for shared, params in settings.items():
            with _trying(params):
                part.posteriors(shared, pool)


@contextmanager
def _trying(params: dict[str, Any]) -> Iterator[None]:
    """Warnings about a rejected setting would be taken for the result's. The final fit gives its own."""
    try:
        with warnings.catch_warnings(record=True):
            yield
    except adapter.NotApplicable:
        raise
    except Exception as failure:
        raise ValueError(f"tuning failed at {shown(params)}: {failure}") from failure


def shown(params: dict[str, Any]) -> str:
    return ", ".join(f"{key}={value}" for key, value in params.items())
