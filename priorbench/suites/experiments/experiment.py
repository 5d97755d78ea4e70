"""Joins data, a splitter and sources of bags, for any method's recipe to run on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from priorbench.results import Record
from priorbench.suites.experiments.bags import BagSource
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.posteriors import ClassifierPosteriors, Posteriors
from priorbench.suites.experiments.split import Setting, Split
from priorbench.suites.identity import describe, digest

Output = tuple[Record, dict[str, np.ndarray]]


@dataclass
class Experiment:
    """One split of a dataset, with its bags. The methods that run on it share its preprocessing and classifiers."""

    data: Data
    setting: Setting
    bag_sources: Mapping[str, BagSource] = field(default_factory=dict)
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # for what else its methods share
    _classified: dict[str, ClassifierPosteriors] = field(default_factory=dict, init=False)

    @property
    def identity(self) -> list[str]:
        """Its part of a task's key. A user's own splitter or source of bags counts with its code."""
        data = self.data
        parts = [self.setting.splitter, *self.bag_sources.values()]
        code = [describe(type(getattr(part, "protocol", part))) for part in parts]
        return [
            data.info.name,
            data.identity,
            repr(data.development),
            repr(self.setting),
            repr(self.bag_sources),
            *code,
        ]

    @cached_property
    def split(self) -> Split:
        return Split(self.data, self.setting)

    @property
    def bag_size(self) -> int:
        """For the bags that are drawn to tune or train on: that of the smallest test bags."""
        return min((source.factors.get("bag_size", 500) for source in self.bag_sources.values()), default=500)

    def posteriors(self, classifier: Any) -> Posteriors:
        if self.split.dataset.is_posteriors:
            return Posteriors(self.split)
        return self._classified.setdefault(digest(describe(classifier)), ClassifierPosteriors(self.split, classifier))

    def on_training_rows(self, train: np.ndarray, test: np.ndarray | None = None) -> "Experiment":
        """The experiment on these positions among its training rows. Without `test`, it keeps its test rows."""
        other = replace(self)
        other.split = self.split.take(train, test)
        return other


class Recipe(Protocol):
    """A method, unfitted. Its attributes are part of a task's key."""

    @property
    def outputs(self) -> list[str]:
        """The kinds of raw output that its records hold; see `Measure.needs`."""

    def run(self, experiment: Experiment) -> Output: ...
