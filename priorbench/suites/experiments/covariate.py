"""Draws bags from two sides of the test rows in given proportions, so that their features shift."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from priorbench.common.wording import quoted
from priorbench.core.protocols import UPP
from priorbench.datasets import Dataset
from priorbench.suites.experiments import grouping

Value = str | int | float
_CHUNK_ROWS = 1_000_000


@dataclass(frozen=True)
class CovariateShift:
    """The sides are two `groups` of a column's values, or else its lower and upper values, parted at a quantile."""

    bag_size: int
    column: str
    n_bags: int = 500
    groups: list[Value | list[Value]] | None = None
    cut: float | None = None
    mix: float | list[float] = (0.0, 0.25, 0.5, 0.75, 1.0)  # type: ignore[assignment]  # the second side's share
    class_shift: bool = False

    def __post_init__(self) -> None:
        UPP(self.bag_size, self.n_bags)  # for its limits
        if not np.size(self.mix) or not all(0 <= share <= 1 for share in np.ravel(self.mix)):
            raise ValueError(f"mix must be a share from 0 to 1, or a list of them, got {self.mix!r}")
        if self.cut is not None and not 0 < self.cut < 1:
            raise ValueError(f"cut must be a quantile between 0 and 1, got {self.cut!r}")
        if self.groups is not None and (len(self.groups) != 2 or self.cut is not None):
            raise ValueError("groups must be two values of the column, or two lists of them, and takes no cut")

    def sides(self, dataset: Dataset, test_rows: np.ndarray) -> list[np.ndarray]:
        """Positions among the test rows. A row without a value is on neither side."""
        codes, values = grouping.coded(grouping.column_of(dataset, self.column, "column")[test_rows])
        if len(values) < 2:
            raise ValueError(f"'{self.column}' has fewer than two values among a split's test rows. Name another")
        if self.groups is None:
            below = np.bincount(codes[codes >= 0]).cumsum()
            last = np.abs(below[:-1] / below[-1] - (self.cut or 0.5)).argmin()
            chosen = [np.arange(last + 1), np.arange(last + 1, len(values))]
        else:
            chosen = [self._codes_of(group, grouping.value_names(values)) for group in self.groups]
            if np.intersect1d(chosen[0], chosen[1]).size:
                raise ValueError("a value is in both groups. Remove it from one")
        sides = [np.flatnonzero(np.isin(codes, wanted)) for wanted in chosen]
        mix = np.ravel(self.mix)
        for side, name, is_used in zip(sides, ("first", "second"), (mix.min() < 1, mix.max() > 0), strict=True):
            lacking = np.setdiff1d(np.arange(len(dataset.classes)), dataset.y[test_rows[side]])
            if self.class_shift and is_used and lacking.size:
                raise ValueError(
                    f"the {name} side of '{self.column}' has no test row of class "
                    f"{quoted(dataset.classes[k] for k in lacking)}. Choose other sides, or remove class_shift"
                )
        return sides

    def _codes_of(self, group: Value | list[Value], names: list[str]) -> np.ndarray:
        wanted = [grouping.value_name(value) for value in (group if isinstance(group, list) else [group])]
        if not wanted or not set(wanted) <= set(names):
            raise ValueError(
                f"a split's test rows have no '{self.column}' of {quoted(sorted(set(wanted) - set(names)))}, only "
                f'{quoted(names)}. If the dataset is split by this column, write aside = ["{self.column}"] instead'
            )
        return np.array([names.index(name) for name in wanted])

    def draw(self, dataset: Dataset, test_rows: np.ndarray, seed: int) -> Iterator[np.ndarray]:
        """Bags as positions among the test rows, with replacement. They take the values of `mix` in turn."""
        rng = np.random.default_rng(seed)
        sides = self.sides(dataset, test_rows)
        # Without a class shift the labels play no part, so each side keeps its own class shares.
        n_kinds = len(dataset.classes) if self.class_shift else 1
        members = np.concatenate(sides)
        cells = np.repeat([0, n_kinds], list(map(len, sides))) + dataset.y[test_rows[members]] * self.class_shift
        members = members[cells.argsort(kind="stable")]
        sizes = np.bincount(cells, minlength=2 * n_kinds)
        mixes = np.resize(self.mix, self.n_bags)
        step = max(1, _CHUNK_ROWS // self.bag_size)
        for mix in np.split(mixes[:, None], range(step, self.n_bags, step)):
            edges = rng.dirichlet(np.ones(n_kinds), len(mix)).cumsum(axis=1) * self.bag_size
            by_kind = np.diff(np.rint(edges).astype(np.intp), axis=1, prepend=0)
            second = np.diff(np.rint(by_kind.cumsum(axis=1) * mix).astype(np.intp), axis=1, prepend=0)
            counts = np.hstack([by_kind - second, second])
            cell = np.tile(np.arange(2 * n_kinds), len(mix)).repeat(counts.ravel()).reshape(len(mix), -1)
            yield rng.permuted(members[(sizes.cumsum() - sizes)[cell] + rng.integers(sizes[cell])], axis=1)
