"""Joins data, a splitter and sources of bags, for any method's recipe to run on."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from priorbench.results import Record
from priorbench.suites.experiments.bags import BagSource
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.posteriors import Classified, ReadyMade
from priorbench.suites.experiments.split import Setting, Split
from priorbench.suites.identity import describe, digest

Output = tuple[Record, dict[str, np.ndarray]]


@dataclass
class Experiment:
    """The methods that run on one share its preprocessing and classifiers."""

    data: Data
    setting: Setting
    bag_sources: Mapping[str, BagSource] = field(default_factory=dict)
    memo: dict[Any, Any] = field(default_factory=dict, init=False)  # for what else its methods share
    _classified: dict[str, Classified] = field(default_factory=dict, init=False)

    @property
    def identity(self) -> list[str]:
        data = self.data
        return [data.info.name, data.identity, repr(data.development), repr(self.setting), repr(self.bag_sources)]

    @cached_property
    def split(self) -> Split:
        return Split(self.data, self.setting)

    def posteriors(self, classifier: Any) -> ReadyMade:
        if self.split.dataset.is_posteriors:
            return ReadyMade(self.split)
        return self._classified.setdefault(digest(describe(classifier)), Classified(self.split, classifier))


class Recipe(Protocol):
    """A method, unfitted. Its attributes are part of a task's key."""

    def run(self, experiment: Experiment) -> Output: ...
