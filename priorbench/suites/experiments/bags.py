"""Sources of bags, and the table of those that a [[protocol]] can name."""

import dataclasses
import itertools
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from priorbench.common.wording import counted, quoted
from priorbench.core import protocols
from priorbench.datasets import Dataset
from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.covariate import CovariateShift
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.quapy_bags import quapy_upp_bags
from priorbench.suites.experiments.split import Pool, Split

_MOST_KEPT_ROWS = 1_000_000


class Bags(NamedTuple):
    """Bags of one size: their `rows` of the pool as (bags, size), and their true shares."""

    pool: Pool
    rows: np.ndarray
    true: np.ndarray

    @classmethod
    def of_test_rows(cls, split: Split, rows: np.ndarray) -> "Bags":
        return cls(split.test_pool, rows, protocols.bag_prevalences(split.y_test, rows, split.n_classes))


class BagSource(ABC):
    """A subclass is a frozen dataclass: its fields are a suite file's keys, and its repr is part of a task's key."""

    goes_by_column: ClassVar[bool] = False  # then `names` is asked about every split before any work starts

    @property
    def factors(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value is not None}

    def check(self, data: Data) -> None:
        """Raises ValueError, before any work starts, if it cannot serve the data."""
        return

    def names(self, dataset: Dataset, test_rows: np.ndarray) -> list[str]:
        """Its bags' names, where they have any. Raises ValueError if these test rows give no bag."""
        return []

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
        if isinstance(self.protocol, protocols.SmoothUPP):
            data.info.require_order("it")

    def count(self, split: Split) -> int:
        return self.protocol.count(split.n_classes)

    def chunks(self, split: Split) -> Iterator[Bags]:
        if not isinstance(self.protocol, protocols.NPP):
            split.setting.splitter.require(split.dataset, split.test_rows, 1, "the test rows")
        chunks = (Bags.of_test_rows(split, rows) for rows in self._draw(split, split.y_test))
        size = self.count(split) * self.protocol.bag_size
        key = repr(self)
        if key not in split.drawn:
            kept = sum(bags.rows.size for drawn in split.drawn.values() for bags in drawn)
            if kept + size > _MOST_KEPT_ROWS:
                return chunks
            split.drawn[key] = list(chunks)
        return (Bags(bags.pool, bags.rows.copy(), bags.true.copy()) for bags in split.drawn[key])

    def _draw(self, split: Split, labels: np.ndarray, *role: str) -> Iterator[np.ndarray]:
        seed = split.seeds(repr(self.protocol), self.seed_part)
        if role:
            seed = int(np.random.SeedSequence([seed, *"".join(role).encode()]).generate_state(1)[0])
        if np.ptp(labels) == 0:  # natural bags of one class: a protocol needs two, and any two will do
            labels = np.arange(len(labels)) % 2
        return dataclasses.replace(self.protocol, random_state=seed).chunks(labels)


@dataclass(frozen=True)
class DrawnWithinGroups(DrawnByClass):
    """The protocol on each test group in turn, so that no bag mixes groups."""

    column: str = ""
    goes_by_column = True

    @property
    def factors(self) -> dict[str, Any]:
        return super().factors | {"within": self.column}

    def names(self, dataset: Dataset, test_rows: np.ndarray) -> list[str]:
        self._usable(dataset, test_rows)
        return []

    def count(self, split: Split) -> int:
        return super().count(split) * len(self._usable(split.dataset, split.test_rows)[0])

    def chunks(self, split: Split) -> Iterator[Bags]:
        usable, left_out = self._usable(split.dataset, split.test_rows)
        if left_out:
            warnings.warn(f"no bags are drawn within '{self.column}' {quoted(left_out)}: {self._need}", stacklevel=1)
        for name, members in usable.items():
            for rows in self._draw(split, split.y_test[members], name):
                yield Bags.of_test_rows(split, members[rows])

    @property
    def _need(self) -> str:
        return "a group needs " + ("two rows" if isinstance(self.protocol, protocols.NPP) else "rows of every class")

    def _usable(self, dataset: Dataset, test_rows: np.ndarray) -> tuple[dict[str, np.ndarray], list[str]]:
        groups = grouping.members(dataset, self.column, "within", test_rows)
        y = dataset.y[test_rows]
        needed = 1 if isinstance(self.protocol, protocols.NPP) else len(dataset.classes)
        usable = {name: rows for name, rows in groups.items() if len(rows) > 1 and len(np.unique(y[rows])) >= needed}
        if not usable:
            raise ValueError(f"no test value of '{self.column}' can be drawn from, as {self._need}. Remove 'within'")
        total = len(usable) * self.protocol.count(len(dataset.classes))
        if total > protocols.MAX_BAGS:
            raise ValueError(
                f"{counted(len(usable), 'group')} make {total:,} bags, above the limit of {protocols.MAX_BAGS:,}. "
                "Draw fewer from each"
            )
        return usable, [name for name in groups if name not in usable]


@dataclass(frozen=True)
class QuaPyUPP(BagSource):
    """The same bags on the same test rows as QuaPy's UPP with this `random_state`."""

    bag_size: int
    n_bags: int = 1000
    seed: int = 0

    def check(self, data: Data) -> None:
        protocols.UPP(self.bag_size, self.n_bags, random_state=self.seed)
        if self.n_bags * self.bag_size > protocols.MAX_ROWS_AT_ONCE or self.seed >= 2**32:
            raise ValueError(f"all bags may hold {protocols.MAX_ROWS_AT_ONCE:,} rows, and a seed is below 2**32")

    def count(self, split: Split) -> int:
        return self.n_bags

    def chunks(self, split: Split) -> Iterator[Bags]:
        split.setting.splitter.require(split.dataset, split.test_rows, 1, "the test rows")
        yield Bags.of_test_rows(split, quapy_upp_bags(split.y_test, self.bag_size, self.n_bags, self.seed).copy())


@dataclass(frozen=True)
class Groups(BagSource):
    """Each value of a column among the test rows is one bag, as it is."""

    column: str
    min_rows: int = 1
    goes_by_column = True

    def names(self, dataset: Dataset, test_rows: np.ndarray) -> list[str]:
        return list(self._bags(dataset, test_rows))

    def count(self, split: Split) -> int:
        return len(self._bags(split.dataset, split.test_rows))

    def chunks(self, split: Split) -> Iterator[Bags]:
        for _, bags in itertools.groupby(self._bags(split.dataset, split.test_rows).values(), len):
            yield Bags.of_test_rows(split, np.array(list(bags)))

    def _bags(self, dataset: Dataset, test_rows: np.ndarray) -> dict[str, np.ndarray]:
        groups = grouping.members(dataset, self.column, "column", test_rows)
        largest = max(map(len, groups.values()), default=0)
        if largest < max(self.min_rows, 2):
            raise ValueError(
                f"no test value of '{self.column}' has more than {counted(largest, 'row')}. "
                "Lower min_rows, or name a coarser column, such as the week in place of the moment"
            )
        return {name: rows for name, rows in groups.items() if len(rows) >= self.min_rows}


@dataclass(frozen=True)
class Covariate(CovariateShift, BagSource):
    """Bags whose features shift."""

    goes_by_column = True

    def names(self, dataset: Dataset, test_rows: np.ndarray) -> list[str]:
        self.sides(dataset, test_rows)
        return []

    def count(self, split: Split) -> int:
        return self.n_bags

    def chunks(self, split: Split) -> Iterator[Bags]:
        drawn = self.draw(split.dataset, split.test_rows, split.seeds(repr(self), split.data.seed_part))
        return (Bags.of_test_rows(split, rows) for rows in drawn)


# Each is a prevalence protocol or a BagSource. "samples" is no entry, since it comes with a dataset.
PROTOCOLS: dict[str, Any] = {
    "app": protocols.APP,
    "upp": protocols.UPP,
    "smooth-upp": protocols.SmoothUPP,
    "npp": protocols.NPP,
    "dirichlet": protocols.Dirichlet,
    "tweak-one": protocols.TweakOne,
    "quapy-upp": QuaPyUPP,
    "groups": Groups,
    "covariate": Covariate,
}


def keys_of(entry: Any) -> dict[str, Any]:
    """The keys that an entry of PROTOCOLS takes, with their types."""
    return {field.name: field.type for field in dataclasses.fields(entry) if field.name != "random_state"}


def bag_source(name: str, arguments: dict[str, Any], data: Data, within: bool | str = False) -> BagSource:
    entry = PROTOCOLS[name]
    defaults = {"bag_size": 500, "column": data.column}
    arguments = {key: value for key, value in defaults.items() if key in keys_of(entry)} | arguments
    column = data.column if within is True else within
    if column is None or arguments.get("column", "") is None:
        key = "within" if column is None else "column"
        raise ValueError(f'it needs a column. Give the dataset a group or a time, or the protocol {key} = "NAME"')
    source = entry(**arguments)
    if not isinstance(source, BagSource):
        source = DrawnWithinGroups(source, data.seed_part, column) if column else DrawnByClass(source, data.seed_part)
    elif column:
        raise ValueError("it cannot draw within groups. Remove 'within'")
    source.check(data)
    return source
