"""Ways to divide a dataset's rows: into training and test rows, and the training rows into folds and tuning parts."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from priorbench.common.copies import copy_codes
from priorbench.common.wording import counted, listing, quoted
from priorbench.core.folds import Fold
from priorbench.datasets import Dataset
from priorbench.results import SplitDesign
from priorbench.suites.experiments import grouping
from priorbench.suites.identity import Seeds

IS_TEST = "(from the test file)"  # the key in Dataset.aside that marks those rows
_SPARE_DRAWS = 200


@dataclass(frozen=True)
class Splitter(ABC):
    """Divides a dataset's rows. A subclass gives `design` and `divide`, and has a line in `SPLITTERS`.

    Its fields are the suite's keys, and its repr is part of a task's key. `folds`, `tuning_parts` and `held_out` take
    the training rows, and give positions among those.
    """

    n_folds: int = 5
    test_size: float = 0.3
    max_train_rows: int | None = None
    group: str | None = None  # the column whose values stay on one side
    time: str | None = None  # the column whose later values are tested on
    keeps_copies: bool = False

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        """A copy that has learnt what it needs of the rows. Raises ValueError if it cannot divide them."""
        return self

    @abstractmethod
    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        """How many of the `wanted` splits it gives, and how they relate."""

    @abstractmethod
    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        """The training and the test rows of split number `seeds.split`."""

    def check(self, dataset: Dataset, train: np.ndarray, test: np.ndarray) -> None:
        """Raises ValueError if a split breaks what the suite asks for, as a splitter that it names might."""
        if np.intersect1d(train, test).size:
            raise ValueError("the splitter gives rows that are both trained and tested on. Mend its `divide`")
        groups = self.groups(dataset)
        if groups is not None and np.intersect1d(groups[train], groups[test]).size:
            raise ValueError(f"the splitter does not keep {self._together()} on one side. Remove 'splitter'")
        if self.time is not None:
            times = grouping.coded(grouping.column_of(dataset, self.time, "time"))[0]
            if times[train].max() >= times[test].min():
                raise ValueError(f"the splitter does not test on the later values of '{self.time}'. Remove 'splitter'")

    def groups(self, dataset: Dataset) -> np.ndarray | None:
        """A code for each row. Rows with the same one stay on one side."""
        named = None if self.group is None else grouping.coded(grouping.column_of(dataset, self.group, "group"))[0]
        if not self.keeps_copies:
            return named
        copies = copy_codes(dataset.X)
        return copies if named is None else grouping.joined(named, copies)

    def folds(self, dataset: Dataset, rows: np.ndarray) -> list[Fold]:
        return self._parts(dataset, rows, self.n_folds, "the training rows, which are cut into folds")

    def tuning_parts(self, dataset: Dataset, rows: np.ndarray) -> list[Fold]:
        return self._parts(dataset, rows, 2, "the validation rows")

    def held_out(self, dataset: Dataset, rows: np.ndarray, share: float, seed: int) -> Fold:
        """A kept and a held part of `rows`, as positions."""
        self.require(dataset, rows, 2, "the training rows, of which a part is held out")
        groups = self.groups(dataset)
        if groups is not None:
            held = next(_whole_groups(groups[rows], dataset.y[rows], share, seed))
            return np.flatnonzero(~held), np.flatnonzero(held)
        positions = np.arange(len(rows))
        kept, held = train_test_split(positions, train_size=1 - share, stratify=dataset.y[rows], random_state=seed)
        return kept, held

    def _parts(self, dataset: Dataset, rows: np.ndarray, count: int, where: str) -> list[Fold]:
        groups = self.groups(dataset)
        if groups is None:
            self.require(dataset, rows, count, where)
            return list(StratifiedKFold(count).split(rows, dataset.y[rows]))
        parts = grouping.dealt(groups[rows], dataset.y[rows], count)
        for kept, _ in parts:
            self.require(dataset, rows[kept], 1, f"a part of {where}, with groups kept whole")
        return parts

    def require(self, dataset: Dataset, rows: np.ndarray, least: int, where: str) -> None:
        """Raises ValueError, naming the classes of which `rows` hold fewer than `least`."""
        sizes = np.bincount(dataset.y[rows], minlength=len(dataset.classes))
        rare = np.flatnonzero(sizes < least)
        if rare.size:
            named = listing(f"'{dataset.classes[k]}' ({sizes[k]})" for k in rare)
            raise ValueError(f"too few rows of class {named} in {where}: {least} needed. {self._remedy(dataset, rare)}")

    def _remedy(self, dataset: Dataset, rare: np.ndarray) -> str:
        sizes = np.bincount(dataset.y, minlength=len(dataset.classes))
        enough = self._enough_rows(sizes[rare].max())
        if sizes[rare].max() >= enough or np.sum(sizes > sizes[rare].max()) < 2:
            return "Give that part more of its rows, by another test_size, train_size or min_class_size"
        return f"Set min_class_size = {enough} in the suite file to drop rare classes, or merge them"

    def _enough_rows(self, too_few: int) -> int:
        return too_few + 1

    def _unseen(self, dataset: Dataset, train: np.ndarray, test: np.ndarray) -> np.ndarray:
        """Where rows cannot change sides, the test rows that share a group with training rows are left out."""
        groups = self.groups(dataset)
        if groups is None or not len(test):
            return test
        test = test[~np.isin(groups[test], groups[train])]
        if not len(test):
            raise ValueError(f"no test row is left with {self._together()} kept on one side. Remove that key")
        return test

    def _together(self) -> str:
        return " and ".join([f"each '{self.group}'"] * bool(self.group) + ["copies"] * self.keeps_copies)


@dataclass(frozen=True)
class RandomSplits(Splitter):
    """Repeated stratified splits. Training rows beyond `max_train_rows` become test rows."""

    n_rows: int = field(default=0, repr=False)

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        return replace(self, n_rows=len(dataset.y))

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        share = self.test_size if self.max_train_rows is None else round(1 - self._train_share(self.n_rows), 12)
        return SplitDesign(
            count=wanted,
            overlap=share / (1 - share),
            identity=f"random {share}, {seeds}",
            description=counted(wanted, "random split"),
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        rows = np.arange(len(dataset.y))
        self.require(dataset, rows, 2, "the dataset")
        # scikit-learn rounds the two sizes differently, and published splits depend on which is given.
        size = {"train_size": self._train_share(len(rows))} if self.max_train_rows else {"test_size": self.test_size}
        train, test = train_test_split(rows, **size, stratify=dataset.y, random_state=seeds("split"))
        return train, test

    def _train_share(self, n_rows: int) -> float:
        share = 1.0 - self.test_size
        most = self.max_train_rows or n_rows
        return most / n_rows if int(n_rows * share) > most else share

    def _enough_rows(self, too_few: int) -> int:
        return int(max(self.n_folds / (1 - self.test_size), 1 / self.test_size)) + 2


@dataclass(frozen=True)
class LeadingRows(Splitter):
    """For data that is drawn afresh for each split: the first rows are trained on."""

    rows: int = 0

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        description = counted(wanted, "independent draw")
        return SplitDesign(count=wanted, overlap=0, identity=f"leading rows, {seeds}", description=description)

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        return np.arange(self.rows), np.arange(self.rows, len(dataset.y))

    def _remedy(self, dataset: Dataset, rare: np.ndarray) -> str:
        return "Raise 'rows'"


@dataclass(frozen=True)
class FixedSplit(Splitter):
    """The rows of the test file against the others. With samples in place of that file, all rows are trained on."""

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        if self.group is not None and IS_TEST in dataset.aside:
            codes, values = grouping.coded(grouping.column_of(dataset, self.group, "group"))
            is_test = dataset.aside[IS_TEST] > 0
            shared = np.intersect1d(codes[is_test], codes[~is_test])
            if shared.size:
                raise ValueError(
                    f"the training file and the test file share {counted(len(shared), 'value')} of '{self.group}': "
                    f"{quoted(grouping.value_names(values[shared]))}. Move each group into one file. If sharing is "
                    f'meant, write aside = ["{self.group}"] in place of group'
                )
        self.require(dataset, self.divide(dataset, seeds)[0], 1, "the training file")
        return self

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        without = ", without test rows that copy a training row" * self.keeps_copies
        return SplitDesign(identity=f"fixed{without}, {seeds}", description=f"1 fixed split{without}", unit="bags")

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        is_test = dataset.aside.get(IS_TEST, np.zeros(len(dataset.y))) > 0
        train = np.flatnonzero(~is_test)
        test = np.flatnonzero(is_test)
        return train, replace(self, group=None)._unseen(dataset, train, test)


def _whole_groups(groups: np.ndarray, y: np.ndarray, share: float, seed: int) -> Iterator[np.ndarray]:
    """Masks of about `share` of the groups, each unlike the earlier ones, with every class on both sides."""
    groups = grouping.coded(groups)[0]
    rng = np.random.default_rng(seed)
    seen = set()
    strata = grouping.strata(groups, y)
    n_classes = len(np.unique(y))
    n_held = np.clip(round(share * len(strata)), 1, max(len(strata) - 1, 1))
    failures = 0
    while failures < _SPARE_DRAWS:
        order = np.lexsort((rng.random(len(strata)), strata))
        is_held = np.zeros(len(strata), dtype=bool)
        is_held[order[((np.arange(n_held) + rng.random()) * len(strata) / n_held).astype(int)]] = True
        held = is_held[groups]
        mark = np.packbits(is_held).tobytes()
        if mark in seen or any(np.count_nonzero(np.bincount(y[side])) < n_classes for side in (held, ~held)):
            failures += 1
        else:
            seen.add(mark)
            failures = 0
            yield held
    if not seen:
        raise ValueError(
            f"{counted(len(strata), 'group')} cannot be divided with {n_held} held out and every class on both sides. "
            "Each class needs rows in two groups or more: drop rare classes with min_class_size, or change the share"
        )


@dataclass(frozen=True)
class GroupSplits(Splitter):
    """Repeated splits that hold out `test_size` of the groups. Few groups allow only so many different ones."""

    held: tuple[bytes, ...] = field(default=(), repr=False)  # each split's test rows, as bits
    overlap: float = field(default=0.0, repr=False)

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        groups = self.groups(dataset)
        if groups is None:
            raise ValueError('splitting by groups needs a column. Add group = "NAME"')
        # More splits than groups would pass for more evidence than the groups hold.
        count = min(wanted, len(np.unique(groups)))
        draws = _whole_groups(groups, dataset.y, self.test_size, replace(seeds, split=0)("split"))
        masks = [held for _, held in zip(range(count), draws, strict=False)]
        ratios = [
            max(held.sum() / (~held).sum(), len(np.unique(groups[held])) / len(np.unique(groups[~held])))
            for held in masks
        ]
        return replace(self, held=tuple(np.packbits(held).tobytes() for held in masks), overlap=float(np.mean(ratios)))

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        count = len(self.held) or wanted
        return SplitDesign(
            count=count,
            overlap=self.overlap,
            identity=f"{self._together()} together {self.test_size}, {seeds}",
            description=f"{counted(count, 'random split')} with {self._together()} on one side",
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        held = np.unpackbits(np.frombuffer(self.held[seeds.split], np.uint8), count=len(dataset.y))
        return np.flatnonzero(held == 0), np.flatnonzero(held)


@dataclass(frozen=True)
class TimeSplits(Splitter):
    """The last `test_size` of the distinct times are cut into periods. Each is tested after training on all before."""

    origins: tuple[int, ...] = ()  # where each period begins, and the last ends, among the sorted times
    overlap: float = field(default=0.0, repr=False)

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        if self.time is None:
            raise ValueError('splitting by time needs a column. Add time = "NAME"')
        n_times = self._times(dataset).max() + 1
        if n_times < 2:
            raise ValueError(f"'{self.time}' has one value, so no row is later than another. Name another column")
        first = int(np.clip((1 - self.test_size) * n_times + 1e-9, 1, n_times - 1))
        count = min(wanted, n_times - first)
        fitted = replace(self, origins=tuple(int(first + at * (n_times - first) // count) for at in range(count + 1)))
        splits = [fitted.divide(dataset, replace(seeds, split=at)) for at in range(count)]
        self.require(dataset, splits[0][0], 1, f"the earliest {counted(first, 'value')} of '{self.time}'")
        # As in cross-validation, the splits share training rows though no test row.
        return replace(fitted, overlap=float(np.mean([len(test) / len(train) for train, test in splits])))

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        count = len(self.origins) - 1 if self.origins else wanted
        apart = f", with {self._together()} on one side" if self._together() else ""
        return SplitDesign(
            count=count,
            overlap=self.overlap,
            identity=f"'{self.time}' from {self.origins}{apart}, {seeds}",
            description=f"{counted(count, 'period')} of '{self.time}', trained on all earlier rows{apart}",
            unit="splits" if count > 1 else "bags",
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        """The rows come in order of time, so that a fold is a stretch of each class's rows."""
        times = self._times(dataset)
        start, end = self.origins[seeds.split : seeds.split + 2]
        order = times.argsort(kind="stable")
        train, test, _ = np.split(order, np.searchsorted(times[order], [start, end]))
        return train, self._unseen(dataset, train, test)

    def held_out(self, dataset: Dataset, rows: np.ndarray, share: float, seed: int) -> Fold:
        times = grouping.coded(self._times(dataset)[rows])[0]
        is_kept = times < max(int((1 - share) * (times.max() + 1) + 1e-9), 1)
        held = np.flatnonzero(np.isin(rows, self._unseen(dataset, rows[is_kept], rows[~is_kept])))
        for part, when in ((rows[is_kept], "earlier"), (rows[held], "later")):
            self.require(dataset, part, 1, f"the {when} training rows, when the later are held out")
        return np.flatnonzero(is_kept), held

    def _times(self, dataset: Dataset) -> np.ndarray:
        return grouping.coded(grouping.column_of(dataset, str(self.time), "time"))[0]


# Those that a suite can name. Without a name, it gets the one that its `time` and `group` call for.
SPLITTERS: dict[str, type[Splitter]] = {"random": RandomSplits, "groups": GroupSplits, "time": TimeSplits}
