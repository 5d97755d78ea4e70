"""The bags that a setting is chosen on: from halves of the training rows, a held-out part, or development samples."""

import warnings
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priorbench.core.protocols import UPP, FewRowsWarning, bag_prevalences
from priorbench.core.sampling.folds import Fold
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quapy_bags import quapy_upp_bags
from priorbench.suites.experiments.split import Pool, Split
from priorbench.suites.experiments.training_bags import development_bags
from priorbench.suites.spec.tuning_keys import TuningSpec


class ValidationSet(NamedTuple):
    """A quantifier is fitted on `rows` of the experiment's training rows, and estimates the bags of `chunks`."""

    experiment: Experiment
    chunks: Callable[[], Iterable[Bags]]
    rows: np.ndarray | None = None  # by default all
    samples: slice = slice(None)  # the development samples that `fit_bags` may have


def validation_sets(spec: TuningSpec, experiment: Experiment, *, learns_from_bags: bool = False) -> list[ValidationSet]:
    """They are the same for all methods of an experiment, so those share the fits of each classifier setting."""
    on = spec.on or ("halves" if experiment.split.development is None else "development")
    if on == "development" and learns_from_bags:
        return _development_halves(experiment)
    return _once(experiment, ("validation sets", repr(spec)), lambda: _WAYS[on](spec, experiment))


def final_experiment(spec: TuningSpec, experiment: Experiment) -> Experiment:
    """The experiment that the chosen setting is fitted in.

    After a held-out part, its training rows are the kept ones and then the held ones, as in QuaPy's GridSearchQ.
    Folds follow the rows' order, so a published figure of a method that cross-validates depends on it.
    """
    if spec.on != "held-out":
        return experiment

    def reordered() -> Experiment:
        return experiment.on_training_rows(np.concatenate(_kept_and_held(spec, experiment.split)))

    return _once(experiment, ("final", repr(spec)), reordered)


def _halves(spec: TuningSpec, experiment: Experiment) -> list[ValidationSet]:
    split = experiment.split
    return [
        ValidationSet(experiment, _drawn(spec, experiment, split.training_pool(held)), kept)
        for kept, held in split.tuning_parts()
    ]


def _held_out(spec: TuningSpec, experiment: Experiment) -> list[ValidationSet]:
    part = experiment.on_training_rows(*_kept_and_held(spec, experiment.split))
    return [ValidationSet(part, _drawn(spec, experiment, part.split.test_pool))]


def _development(spec: TuningSpec, experiment: Experiment) -> list[ValidationSet]:
    return [ValidationSet(experiment, lambda: experiment.split.development.chunks(experiment.split))]


def _development_halves(experiment: Experiment) -> list[ValidationSet]:
    """A setting must not be judged on the samples that it has learnt from."""
    split = experiment.split
    if split.development.count(split) < 2:
        raise ValueError('one development sample cannot serve both fit_bags and tuning. Set on = "halves" in [tuning]')
    even = slice(0, None, 2)
    odd = slice(1, None, 2)
    return [
        ValidationSet(experiment, partial(development_bags, split, judged), samples=learnt)
        for learnt, judged in ((even, odd), (odd, even))
    ]


_WAYS = {"halves": _halves, "held-out": _held_out, "development": _development}


def _kept_and_held(spec: TuningSpec, split: Split) -> Fold:
    return split.held_out(spec.share, split.seeds("held out") if spec.seed is None else spec.seed)


def _drawn(spec: TuningSpec, experiment: Experiment, pool: Pool) -> Callable[[], list[Bags]]:
    split = experiment.split
    labels = np.asarray(pool.labels)
    size = spec.bag_size or experiment.bag_size
    with warnings.catch_warnings(action="ignore", category=FewRowsWarning):  # would seem to be about the test pool
        if spec.protocol == "quapy-upp":
            rows = quapy_upp_bags(labels, size, spec.n_bags)
        else:
            rows = UPP(size, spec.n_bags, random_state=split.seeds("tuning")).bags(labels)
    chunks = [Bags(pool, rows, bag_prevalences(labels, rows, split.n_classes))]
    return lambda: chunks


def _once(experiment: Experiment, key: tuple[str, str], make: Callable[[], Any]) -> Any:
    if key not in experiment.memo:
        experiment.memo[key] = make()
    return experiment.memo[key]
