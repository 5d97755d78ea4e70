"""Sources of bags, and the table of those that a [[protocol]] can name."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from priorbench.core import protocols
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.split import Pool, Split


class Bags(NamedTuple):
    """Bags of one size: their `rows` of the pool as (bags, size), and their true shares."""

    pool: Pool
    rows: np.ndarray
    true: np.ndarray


class BagSource(ABC):
    """A subclass is a frozen dataclass: its fields are a suite file's keys, and its repr is part of a task's key."""

    @property
    def factors(self) -> dict[str, Any]:
        return dict(vars(self))

    def check(self, data: Data) -> None:
        """Raises ValueError, before any work starts, if it cannot serve the data."""
        return

    @abstractmethod
    def count(self, split: Split) -> int: ...

    @abstractmethod
    def chunks(self, split: Split) -> Iterator[Bags]: ...


@dataclass(frozen=True)
class DrawnByClass(BagSource):
    """A prevalence protocol on the test rows."""

    protocol: protocols.Protocol
    seed_part: int = 0

    @property
    def factors(self) -> dict[str, Any]:
        return {key: getattr(self.protocol, key) for key in keys_of(type(self.protocol))}

    def check(self, data: Data) -> None:
        self.protocol.count(len(data.info.classes))

    def count(self, split: Split) -> int:
        return self.protocol.count(split.n_classes)

    def chunks(self, split: Split) -> Iterator[Bags]:
        split.setting.splitter.require(split.dataset, split.test_rows, 1, "the test rows")
        seeded = dataclasses.replace(self.protocol, random_state=split.seeds(repr(self.protocol), self.seed_part))
        for rows in seeded.chunks(split.y_test):
            yield Bags(split.test_pool, rows, protocols.bag_prevalences(split.y_test, rows, split.n_classes))


# Each is a prevalence protocol or a BagSource.
PROTOCOLS: dict[str, Any] = {
    "app": protocols.APP,
    "upp": protocols.UPP,
    "npp": protocols.NPP,
    "dirichlet": protocols.Dirichlet,
    "tweak-one": protocols.TweakOne,
}


def keys_of(entry: Any) -> dict[str, Any]:
    """The keys that an entry of PROTOCOLS takes, with their types."""
    return {field.name: field.type for field in dataclasses.fields(entry) if field.name != "random_state"}


def bag_source(name: str, arguments: dict[str, Any], data: Data) -> BagSource:
    entry = PROTOCOLS[name]
    source = entry(**({"bag_size": 500} if "bag_size" in keys_of(entry) else {}) | arguments)
    source = source if isinstance(source, BagSource) else DrawnByClass(source, data.seed_part)
    source.check(data)
    return source
