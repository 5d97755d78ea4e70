"""Ways to divide a dataset's rows: into training and test rows."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from sklearn.model_selection import train_test_split

from priorbench.common.wording import counted, quoted
from priorbench.core.sampling.folds import Fold
from priorbench.core.sampling.parts import gathered, without_copies
from priorbench.datasets import Dataset
from priorbench.results import SplitDesign
from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.splitter import Splitter, whole_groups
from priorbench.suites.identity import Seeds

IS_TEST = "(from the test file)"  # the key in Dataset.aside that marks those rows
_GATHERINGS = 20
_MOST_GROUPS_IN_TURN = 1000


def _apart(is_held: np.ndarray, copies: np.ndarray | None) -> Fold:
    """The other rows, and those of the held ones that copy none of them."""
    train = np.flatnonzero(~is_held)
    test = np.flatnonzero(is_held)
    return train, test if copies is None else without_copies(test, train, copies)


def _serves_every_class(
    y: np.ndarray, copies: np.ndarray, train: np.ndarray, test: np.ndarray, needed: np.ndarray
) -> bool:
    """Whether each class has a test row, and the `needed` training rows, which are not all copies of one."""
    return all(
        label in y[test] and len(own := copies[train][y[train] == label]) >= least and np.ptp(own) > 0
        for label, least in enumerate(needed)
    )


@dataclass(frozen=True)
class RandomSplits(Splitter):
    """Repeated stratified splits. Training rows beyond `max_train_rows` become test rows."""

    n_rows: int = field(default=0, repr=False)
    has_copies: bool = field(default=False, repr=False)

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        return replace(self, n_rows=len(dataset.y), has_copies=self._copies(dataset) is not None)

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        share = self.test_size if self.max_train_rows is None else round(1 - self._train_share(self.n_rows), 12)
        together = " with copies on one side" if self.has_copies else ""
        return SplitDesign(
            count=wanted,
            overlap=share / (1 - share),
            identity=f"random {share}{together}, {seeds}",
            description=counted(wanted, "random split") + together,
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        rows = np.arange(len(dataset.y))
        self.require(dataset, rows, 2, "the dataset")
        # scikit-learn rounds the two sizes differently, and published splits depend on which is given.
        size = {"train_size": self._train_share(len(rows))} if self.max_train_rows else {"test_size": self.test_size}
        train, test = train_test_split(rows, **size, stratify=dataset.y, random_state=seeds("split"))
        copies = self._copies(dataset)
        if copies is None:
            return train, test
        # Gathering many copies can leave a rare class too few rows on one side. They are then gathered anew.
        needed = np.bincount(dataset.y[train]).clip(1, self.n_folds)
        for attempt in range(_GATHERINGS):
            kept, held = gathered([train, test], copies, attempt)
            if _serves_every_class(dataset.y, copies, kept, held, needed):
                return kept, held
        kept, held = gathered([train, test], copies)
        return kept, held

    def _train_share(self, n_rows: int) -> float:
        share = 1.0 - self.test_size
        most = self.max_train_rows or n_rows
        return most / n_rows if int(n_rows * share) > most else share

    def _enough_rows(self, too_few: int) -> int:
        return int(max(self.n_folds / (1 - self.test_size), 1 / self.test_size)) + 2


@dataclass(frozen=True)
class LeadingRows(Splitter):
    """For data that is drawn afresh for each split: the first rows are trained on."""

    keeps_copies: bool | None = False  # independent draws have none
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
        without = ", without test rows that copy a training row" if self.keeps_copies else ""
        return SplitDesign(identity=f"fixed{without}, {seeds}", description=f"1 fixed split{without}", unit="bags")

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        is_test = dataset.aside.get(IS_TEST, np.zeros(len(dataset.y))) > 0
        train = np.flatnonzero(~is_test)
        test = np.flatnonzero(is_test)
        return train, replace(self, group=None)._unseen(dataset, train, test)


@dataclass(frozen=True)
class GroupSplits(Splitter):
    """Repeated splits that hold out `test_size` of the groups. Few groups allow only so many different ones."""

    held: tuple[bytes, ...] = field(default=(), repr=False)  # each split's test rows, as bits
    has_copies: bool = field(default=False, repr=False)
    overlap: float = field(default=0.0, repr=False)

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        groups = self.declared_groups(dataset)
        if groups is None:
            raise ValueError('splitting by groups needs a column. Add group = "NAME"')
        # More splits than groups would pass for more evidence than the groups hold.
        count = min(wanted, len(np.unique(groups)))
        draws = whole_groups(groups, dataset.y, self.test_size, replace(seeds, split=0)("split"))
        masks = [held for _, held in zip(range(count), draws, strict=False)]
        ratios = [
            max(held.sum() / (~held).sum(), len(np.unique(groups[held])) / len(np.unique(groups[~held])))
            for held in masks
        ]
        packed = tuple(np.packbits(held).tobytes() for held in masks)
        return replace(self, held=packed, overlap=float(np.mean(ratios)), has_copies=self._copies(dataset) is not None)

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        count = len(self.held) or wanted
        without = ", without test rows that copy a training row" if self.has_copies else ""
        return SplitDesign(
            count=count,
            overlap=self.overlap,
            identity=f"{self._together()} together {self.test_size}{without}, {seeds}",
            description=f"{counted(count, 'random split')} with {self._together()} on one side{without}",
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        held = np.unpackbits(np.frombuffer(self.held[seeds.split], np.uint8), count=len(dataset.y))
        return _apart(held > 0, self._copies(dataset))


@dataclass(frozen=True)
class EachGroup(Splitter):
    """Each group is tested in turn, after training on all the others."""

    n_groups: int = 0

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        groups = self.declared_groups(dataset)
        if groups is None or not 2 <= groups.max() + 1 <= _MOST_GROUPS_IN_TURN:
            raise ValueError(
                f'testing each group in turn needs a column with 2 to {_MOST_GROUPS_IN_TURN} values, as group = "NAME"'
            )
        return replace(self, n_groups=int(groups.max()) + 1)

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        count = self.n_groups or wanted
        return SplitDesign(
            count=count,
            overlap=1 / max(count - 1, 1),
            identity=f"{self._together()} in turn, {seeds}",
            description=f"{counted(count, 'split')}, which test {self._together()} in turn",
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        return _apart(np.asarray(self.declared_groups(dataset)) == seeds.split, self._copies(dataset))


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
SPLITTERS: dict[str, type[Splitter]] = {
    "random": RandomSplits,
    "groups": GroupSplits,
    "each-group": EachGroup,
    "time": TimeSplits,
}
