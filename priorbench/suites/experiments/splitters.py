"""Ways to divide a dataset's rows: into training and test rows, and the training rows into folds and tuning parts."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import StratifiedKFold, train_test_split

from priorbench.core.folds import Fold
from priorbench.datasets import Dataset
from priorbench.results import SplitDesign
from priorbench.suites.identity import Seeds
from priorbench.wording import listing


@dataclass(frozen=True)
class Splitter(ABC):
    """Its repr is part of a task's key. Folds and tuning parts are positions among the training `rows`."""

    n_folds: int

    @abstractmethod
    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        """How many of the `wanted` splits it gives, and how they relate."""

    @abstractmethod
    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        """The training and the test rows of split number `seeds.split`."""

    def folds(self, dataset: Dataset, rows: np.ndarray) -> list[Fold]:
        return self._parts(dataset, rows, self.n_folds, "the training rows, which are cut into folds")

    def tuning_parts(self, dataset: Dataset, rows: np.ndarray) -> list[Fold]:
        return self._parts(dataset, rows, 2, "the validation rows")

    def _parts(self, dataset: Dataset, rows: np.ndarray, count: int, where: str) -> list[Fold]:
        self.require(dataset, rows, count, where)
        return list(StratifiedKFold(count).split(rows, dataset.y[rows]))

    def require(self, dataset: Dataset, rows: np.ndarray, least: int, where: str) -> None:
        """Raises ValueError, naming the classes of which `rows` hold fewer than `least`."""
        sizes = np.bincount(dataset.y[rows], minlength=len(dataset.classes))
        if (rare := np.flatnonzero(sizes < least)).size:
            named = listing(f"'{dataset.classes[k]}' ({sizes[k]})" for k in rare)
            raise ValueError(
                f"too few rows of class {named} in {where}: {least} needed. "
                f"Set min_class_size = {self._enough_rows()} in the suite file to drop rare classes, or merge them"
            )

    def _enough_rows(self) -> int:
        return 2 * self.n_folds


@dataclass(frozen=True)
class RandomSplits(Splitter):
    """Repeated stratified splits."""

    test_size: float

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        share = self.test_size
        return SplitDesign(count=wanted, overlap=share / (1 - share), identity=f"random {share}, {seeds}")

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        rows = np.arange(len(dataset.y))
        self.require(dataset, rows, 2, "the dataset")
        train, test = train_test_split(rows, test_size=self.test_size, stratify=dataset.y, random_state=seeds("split"))
        return train, test

    def _enough_rows(self) -> int:
        return int(max(self.n_folds / (1 - self.test_size), 1 / self.test_size)) + 2


@dataclass(frozen=True)
class LeadingRows(Splitter):
    """For data that is drawn afresh for each split: the first rows are trained on."""

    rows: int

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        return SplitDesign(count=wanted, overlap=0, identity=f"leading rows, {seeds}")

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        return np.arange(self.rows), np.arange(self.rows, len(dataset.y))
