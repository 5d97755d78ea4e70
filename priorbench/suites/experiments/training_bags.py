"""The bags that a method with `fit_bags` learns from. None of them holds a test row."""

import itertools
import warnings
from collections.abc import Iterable, Iterator

import numpy as np

from priorbench.core.protocols import UPP, FewRowsWarning, bag_prevalences
from priorbench.core.sampling.folds import Fold
from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.bags import Bags, Groups
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Pool, Split
from priorbench.suites.experiments.splitter import Splitter
from priorbench.suites.experiments.splitters import TimeSplits

_SHARE = 0.5  # of the training rows, groups or times, which is kept from `fit`
_FEWEST_ROWS = 5  # a smaller group says little about shares
_FEWEST_GROUPS = 2
_DRAWN = (100, 500)  # the fewest and the most bags
_MOST_VALUES = 25_000_000  # in all drawn bags, which are in memory at once


def rows_for_fit_and_bags(split: Split, rows: np.ndarray) -> Fold:
    """Divide these positions among the training rows: whole groups, or the later times, make the bags."""
    splitter = split.setting.splitter
    arguments = split.dataset, split.train_rows[rows], _SHARE, split.seeds("training bags")
    try:
        by_time = TimeSplits(group=splitter.group, time=splitter.time, keeps_copies=splitter.keeps_copies)
        kept, held = (splitter if splitter.time is None else by_time).held_out(*arguments)
    except ValueError:
        if splitter.time is None:
            raise
        kept, held = Splitter.held_out(splitter, *arguments)  # a class is seasonal, so each time gives a part
    return rows[np.sort(kept)], rows[np.sort(held)]


def development_bags(split: Split, samples: slice) -> Iterable[Bags]:
    return itertools.islice(split.development.chunks(split), samples.start, samples.stop, samples.step)


def bags_of_training_rows(experiment: Experiment, pool: Pool, values_per_row: float) -> Iterator[Bags]:
    """The groups or times of a pool of training rows, in rising order, or else bags of all manner of shares."""
    split = experiment.split
    labels = np.asarray(pool.labels)
    chunks = [rows[None] for rows in _groups(experiment, pool)]
    if not chunks:
        size = experiment.bag_size
        count = int(np.clip(_MOST_VALUES / (size * values_per_row), *_DRAWN))
        with warnings.catch_warnings(action="ignore", category=FewRowsWarning):  # would seem to be about the test pool
            chunks = [UPP(size, count, random_state=split.seeds("training bags")).bags(labels)]
    return (Bags(pool, rows, bag_prevalences(labels, rows, split.n_classes)) for rows in chunks)


def _groups(experiment: Experiment, pool: Pool) -> list[np.ndarray]:
    """By the column that the test bags go by, or else the time or the group. None, if most rows are in tiny ones."""
    split = experiment.split
    tested = [source.column for source in experiment.bag_sources.values() if isinstance(source, Groups)]
    rows = split.train_rows[pool.training_rows]
    for column in filter(None, (*tested, split.setting.splitter.time, split.setting.splitter.group)):
        members = grouping.members(split.dataset, column, "column", rows).values()
        groups = [group for group in members if len(group) >= _FEWEST_ROWS]
        if len(groups) >= _FEWEST_GROUPS and 2 * sum(map(len, groups)) >= len(rows):
            return groups
    return []
