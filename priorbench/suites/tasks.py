"""The units of work that planning hands to execution."""

from dataclasses import dataclass

import numpy as np

from priorbench.core.protocols import Protocol
from priorbench.datasets import Dataset
from priorbench.results import Record
from priorbench.suites.identity import derive_seed
from priorbench.suites.methods import Method
from priorbench.suites.schema import SyntheticSpec

Output = tuple[Record, dict[str, np.ndarray]]


class NotApplicable(Exception):
    """The method is not meant for this dataset, which is no failure."""


class PeerUnavailable(Exception):
    """A package to compare with is not installed."""


@dataclass(frozen=True)
class Setting:
    """Everything but the data and the method that decides a task's numbers."""

    kind: str
    split: int
    seed: int
    literal_seed: bool
    test_size: float
    scale: bool
    folds: int
    interval_bags: int
    train_prevalence: tuple[float, ...] | None
    protocols: tuple[tuple[str, Protocol], ...]

    def seed_for(self, *role: object) -> int:
        """File and method names stay out of it, so that renaming either changes no number."""
        return self.seed + self.split if self.literal_seed else derive_seed(self.seed, self.split, *role)


@dataclass(frozen=True)
class Task:
    key: str
    method: Method


@dataclass(frozen=True)
class Batch:
    """The tasks on one split of one dataset. They run in one worker, and share preprocessing and classifiers."""

    dataset_name: str
    data: Dataset | SyntheticSpec | None
    setting: Setting
    tasks: tuple[Task, ...]
    timed_against: Method | None = None

    @property
    def runs_alone(self) -> bool:
        return self.timed_against is not None or self.setting.kind == "speed"
