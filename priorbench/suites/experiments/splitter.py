"""What every splitter does: folds and tuning parts of the training rows, with groups and copies kept whole."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from priorbench.common.wording import counted, listing
from priorbench.core.sampling.equal_rows import row_codes
from priorbench.core.sampling.folds import Fold
from priorbench.core.sampling.parts import dealt, gathered, gathered_folds, strata, without_copies
from priorbench.core.sampling.units import joined, with_copies
from priorbench.datasets import Dataset
from priorbench.results import SplitDesign
from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.copies import copies_of, leaking_copies
from priorbench.suites.identity import Seeds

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
    keeps_copies: bool | None = None  # True: all equal rows are a group. None: true copies stay on one side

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
        groups = self.declared_groups(dataset)
        if groups is not None and np.intersect1d(groups[train], groups[test]).size:
            raise ValueError(f"the splitter does not keep {self._together()} on one side. Remove 'splitter'")
        if self.time is not None:
            times = grouping.coded(grouping.column_of(dataset, self.time, "time"))[0]
            if times[train].max() >= times[test].min():
                raise ValueError(f"the splitter does not test on the later values of '{self.time}'. Remove 'splitter'")

    def units(self, dataset: Dataset) -> np.ndarray:
        """A code for each row that only the rows of its unit share: its group, and its copies."""
        declared = self.declared_groups(dataset)
        return copies_of(dataset) if declared is None else with_copies(declared, copies_of(dataset))

    def kept_whole(self, dataset: Dataset) -> np.ndarray:
        """The units that a method's own folds keep whole. A suite can let those cut copies, as a publication did."""
        if self.keeps_copies is not False:
            return self.units(dataset)
        declared = self.declared_groups(dataset)
        return np.arange(len(dataset.y)) if declared is None else declared

    def _copies(self, dataset: Dataset) -> np.ndarray | None:
        return leaking_copies(dataset) if self.keeps_copies is None else None

    def declared_groups(self, dataset: Dataset) -> np.ndarray | None:
        named = None if self.group is None else grouping.coded(grouping.column_of(dataset, self.group, "group"))[0]
        if not self.keeps_copies:
            return named
        copies = row_codes(dataset.X)
        return copies if named is None else joined(named, copies)

    def folds(self, dataset: Dataset, rows: np.ndarray) -> list[Fold]:
        return self._parts(dataset, rows, self.n_folds, "the training rows, which are cut into folds")

    def tuning_parts(self, dataset: Dataset, rows: np.ndarray) -> list[Fold]:
        return self._parts(dataset, rows, 2, "the validation rows")

    def held_out(self, dataset: Dataset, rows: np.ndarray, share: float, seed: int) -> Fold:
        """A kept and a held part of `rows`, as positions."""
        self.require(dataset, rows, 2, "the training rows, of which a part is held out")
        groups = self.declared_groups(dataset)
        copies = self._copies(dataset)
        if groups is not None:
            is_held = next(whole_groups(groups[rows], dataset.y[rows], share, seed))
            kept = np.flatnonzero(~is_held)
            held = np.flatnonzero(is_held)
            return kept, held if copies is None else without_copies(held, kept, copies[rows])
        positions = np.arange(len(rows))
        kept, held = train_test_split(positions, train_size=1 - share, stratify=dataset.y[rows], random_state=seed)
        if copies is not None:
            kept, held = gathered([kept, held], copies[rows])
        return kept, held

    def _parts(self, dataset: Dataset, rows: np.ndarray, count: int, where: str) -> list[Fold]:
        groups = self.declared_groups(dataset)
        copies = self._copies(dataset)
        if groups is None:
            self.require(dataset, rows, count, where)
            parts = list(StratifiedKFold(count).split(rows, dataset.y[rows]))
            if copies is None:
                return parts
            parts = gathered_folds(parts, copies[rows])
            if any(len(np.unique(dataset.y[rows[kept]])) < len(dataset.classes) for kept, _ in parts):
                parts = dealt(copies[rows], dataset.y[rows], count)  # which spreads the rare classes
        else:
            parts = dealt(groups[rows], dataset.y[rows], count)
            if copies is not None:
                parts = [(without_copies(kept, held, copies[rows]), held) for kept, held in parts]
        for kept, _ in parts:
            self.require(dataset, rows[kept], 1, f"a part of {where}, with {self._together() or 'copies'} kept whole")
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
        groups = self.declared_groups(dataset)
        if groups is None or not len(test):
            return test
        test = test[~np.isin(groups[test], groups[train])]
        if not len(test):
            raise ValueError(f"no test row is left with {self._together()} kept on one side. Remove that key")
        return test

    def _together(self) -> str:
        named = [f"each '{self.group}'"] if self.group else []
        return " and ".join([*named, "copies"] if self.keeps_copies else named)


def whole_groups(groups: np.ndarray, y: np.ndarray, share: float, seed: int) -> Iterator[np.ndarray]:
    """Masks of about `share` of the groups, each unlike the earlier ones, with every class on both sides."""
    groups = grouping.coded(groups)[0]
    rng = np.random.default_rng(seed)
    seen = set()
    ranks = strata(groups, y)
    n_classes = len(np.unique(y))
    n_held = np.clip(round(share * len(ranks)), 1, max(len(ranks) - 1, 1))
    failures = 0
    while failures < _SPARE_DRAWS:
        order = np.lexsort((rng.random(len(ranks)), ranks))
        is_held = np.zeros(len(ranks), dtype=bool)
        is_held[order[((np.arange(n_held) + rng.random()) * len(ranks) / n_held).astype(int)]] = True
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
            f"{counted(len(ranks), 'group')} cannot be divided with {n_held} held out and every class on both sides. "
            "Each class needs rows in two groups or more: drop rare classes with min_class_size, or change the share"
        )
