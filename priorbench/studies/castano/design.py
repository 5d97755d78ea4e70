"""The publications' splits and bags."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
from sklearn.model_selection import train_test_split

from priorbench.common.wording import counted
from priorbench.core.protocols import MAX_BAGS
from priorbench.core.sampling.folds import Fold
from priorbench.datasets import Dataset
from priorbench.datasets.synthetic import GRADE_DRAWS, GRADE_SIZES, GRADE_TEST_ROWS
from priorbench.results import SplitDesign
from priorbench.suites.experiments.bags import Bags, BagSource
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.split import Split
from priorbench.suites.experiments.splitters import Splitter
from priorbench.suites.identity import Seeds

_MARGIN = 0.05  # no cut is nearer to an end of the bag


@dataclass(frozen=True)
class Unstratified(Splitter):
    """Repeated random splits that ignore the classes."""

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        return SplitDesign(
            count=wanted,
            overlap=self.test_size / (1 - self.test_size),
            identity=f"unstratified {self.test_size}, {seeds}",
            description=counted(wanted, "unstratified random split"),
        )

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        train, test = train_test_split(np.arange(len(dataset.y)), test_size=self.test_size, random_state=seeds("split"))
        return train, test


@dataclass(frozen=True)
class FiveGrades(Splitter):
    """Each split is one of the draws in a dataset ordinal-synthetic-N."""

    def fitted_to(self, dataset: Dataset, wanted: int, seeds: Seeds) -> Self:
        if dataset.name not in [f"ordinal-synthetic-{size}" for size in GRADE_SIZES]:
            raise ValueError("this suite's splitter is for its own data. Run other data in the suite `ordinal`")
        return self

    def design(self, wanted: int, seeds: Seeds) -> SplitDesign:
        count = min(wanted, GRADE_DRAWS)
        return SplitDesign(count=count, identity="five grades", description=counted(count, "independent draw"))

    def divide(self, dataset: Dataset, seeds: Seeds) -> Fold:
        rows = np.arange(len(dataset.y)).reshape(GRADE_DRAWS, -1)[seeds.split]
        train, test = np.split(rows, [-GRADE_TEST_ROWS * len(dataset.classes)])
        return train, test


@dataclass(frozen=True)
class Cuts(BagSource):
    """Bags as large as the pool, divided among the classes by random cuts. Without a `seed`, each split has its own."""

    n_bags: int = 50
    seed: int | None = None

    def check(self, data: Data) -> None:
        if not (1 <= self.n_bags <= MAX_BAGS and 0 <= (self.seed or 0) < 2**32):
            raise ValueError(f"n_bags must be from 1 to {MAX_BAGS:,}, and a seed from 0 to 2**32 - 1")

    def count(self, split: Split) -> int:
        return self.n_bags

    def chunks(self, split: Split) -> Iterator[Bags]:
        split.setting.splitter.require(split.dataset, split.test_rows, 1, "the test rows")
        seed = split.seeds("cuts") if self.seed is None else self.seed
        yield Bags.of_test_rows(split, _drawn(split.y_test.astype(np.intp).tobytes(), self.n_bags, seed).copy())


@lru_cache(maxsize=1)  # a split's methods follow each other
def _drawn(label_bytes: bytes, n_bags: int, seed: int) -> np.ndarray:
    labels = np.frombuffer(label_bytes, np.intp)
    size = len(labels)
    members = [np.flatnonzero(labels == k) for k in range(labels.max() + 1)]
    rng = np.random.RandomState(seed)
    bags = np.empty((n_bags, size), np.intp)
    for bag in bags:
        cuts = rng.randint(round(_MARGIN * size), round((1 - _MARGIN) * size), len(members) - 1)
        counts = np.diff([0, *np.sort(cuts), size])
        bag[:] = np.concatenate([rng.choice(rows, count) for rows, count in zip(members, counts, strict=True)])
    return bags
