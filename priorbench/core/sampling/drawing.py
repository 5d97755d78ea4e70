"""What every sampling protocol does: check its limits, and draw each bag's rows for the class counts that it wants."""

import math
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.common.wording import name_classes
from priorbench.core.kernels.quantify.bags import fill_bags
from priorbench.core.sampling.prevalences import class_codes

MAX_BAG_SIZE = 1_000_000
MAX_ROWS_AT_ONCE = 250_000_000  # 2 GB of row numbers
FEW_ROWS = 10

_CHUNK_ROWS = 2_000_000
SLACK = 1e-9  # 0.15 * 20 must count as 3


class FewRowsWarning(UserWarning):
    """Bags are drawn from very few distinct rows of a class."""


def check_integer(name: str, value: Any, low: int, high: float = math.inf) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        allowed = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {allowed}, got {value!r}")


def check_share(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1, got {value!r}")


@dataclass(frozen=True)
class Protocol(ABC):
    """Base class of the protocols. A subclass decides how many rows of each class every bag gets.

    Parameters
    ----------
    bag_size : int
        The number of rows in each bag.
    replace : bool, default=True
        Whether a row can occur in one bag more than once.
    min_prevalence : float, default=0.0
        The lowest prevalence that any class may have.
    max_prevalence : float, default=1.0
        The highest prevalence that any class may have.
    random_state : int, default=0
        The seed. The same seed and labels always give the same bags.
    """

    bag_size: int
    _: KW_ONLY
    replace: bool = True
    min_prevalence: float = 0.0
    max_prevalence: float = 1.0
    random_state: int = 0

    def __post_init__(self) -> None:
        check_integer("bag_size", self.bag_size, 1, MAX_BAG_SIZE)
        check_integer("random_state", self.random_state, 0)
        check_share("min_prevalence", self.min_prevalence)
        check_share("max_prevalence", self.max_prevalence)
        if self.min_prevalence > self.max_prevalence:
            raise ValueError(f"min_prevalence {self.min_prevalence} is above max_prevalence {self.max_prevalence}")
        if not isinstance(self.replace, bool | np.bool_):
            raise ValueError(f"replace must be true or false, got {self.replace!r}")

    @abstractmethod
    def count(self, n_classes: int) -> int:
        """Return the number of bags, or raise ValueError if the protocol cannot handle that many classes.

        Parameters
        ----------
        n_classes : int
            The number of classes in the pool.
        """

    @abstractmethod
    def _class_counts(self, class_sizes: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
        """Blocks of shape (bags, classes) whose rows sum to `bag_size`."""

    def chunks(self, labels: ArrayLike) -> Iterator[np.ndarray]:
        """Draw the same bags as `bags`, in arrays of at most 16 MB.

        Parameters
        ----------
        labels : array-like of shape (n_rows,)
            The label of each row of the pool.

        Returns
        -------
        iterator of ndarray of shape (n, bag_size)
            Row numbers in the pool.
        """
        return self._chunks(*class_codes(labels))

    def bags(self, labels: ArrayLike) -> np.ndarray:
        """Draw all the bags.

        Parameters
        ----------
        labels : array-like of shape (n_rows,)
            The label of each row of the pool.

        Returns
        -------
        ndarray of shape (n_bags, bag_size)
            Row numbers in the pool.
        """
        classes, codes = class_codes(labels)
        n_bags = self.count(len(classes))
        if n_bags * int(self.bag_size) > MAX_ROWS_AT_ONCE:
            raise ValueError(
                f"{n_bags:,} bags of {self.bag_size:,} are more than the {MAX_ROWS_AT_ONCE:,} rows that bags() "
                "returns at once; iterate over chunks() instead"
            )
        bags = np.empty((n_bags, self.bag_size), np.intp)
        filled = 0
        for chunk in self._chunks(classes, codes):
            bags[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return bags

    def _chunks(self, classes: np.ndarray, codes: np.ndarray) -> Iterator[np.ndarray]:
        # This is not a generator, so that errors are raised at the call and not at the first chunk.
        self.count(len(classes))
        sizes = np.bincount(codes)
        count_seed, row_seed = np.random.SeedSequence(int(self.random_state)).spawn(2)
        if not self.replace:
            self._check_supply(classes, sizes, np.random.default_rng(count_seed))
        elif sizes.min() < FEW_ROWS:
            scarce = np.flatnonzero(sizes < FEW_ROWS)
            warnings.warn(
                f"bags are drawn from very few distinct rows of {name_classes(classes[scarce].tolist())} (as few as "
                f"{sizes.min()}), so their errors say little about new data; use a larger pool or drop rare classes",
                FewRowsWarning,
                stacklevel=3,
            )
        blocks = self._class_counts(sizes, np.random.default_rng(count_seed))
        return self._draw_rows(blocks, codes, np.random.default_rng(row_seed))

    def _check_supply(self, classes: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> None:
        if self.bag_size > sizes.sum():
            raise ValueError(
                f"a bag of {self.bag_size} without replacement needs more than the pool's {sizes.sum()} rows; "
                "lower bag_size or set replace=True"
            )
        needed = np.max([block.max(axis=0) for block in self._class_counts(sizes, rng)], axis=0)
        k = np.argmax(needed - sizes)
        if needed[k] > sizes[k]:
            raise ValueError(
                f"without replacement a bag needs {needed[k]} rows of {name_classes([classes.tolist()[k]])}, but the "
                f"pool has {sizes[k]}; lower bag_size or max_prevalence, or set replace=True"
            )

    def _draw_rows(
        self, blocks: Iterator[np.ndarray], codes: np.ndarray, rng: np.random.Generator
    ) -> Iterator[np.ndarray]:
        rows = np.argsort(codes, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(codes))])
        step = max(1, _CHUNK_ROWS // int(self.bag_size))
        for block in blocks:
            for start in range(0, len(block), step):
                counts = np.ascontiguousarray(block[start : start + step], np.intp)
                bags = np.empty((len(counts), self.bag_size), np.intp)
                fill_bags(counts, rows, starts, rng.random(bags.shape), bool(self.replace), bags)
                yield bags

    def _limits(self, n_classes: int, total: int, unit: str) -> tuple[int, int]:
        """The fewest and the most of `total` units that a class may get."""
        check_integer("the number of classes", n_classes, 2)
        low = math.ceil(self.min_prevalence * int(total) - SLACK)
        high = math.floor(self.max_prevalence * int(total) + SLACK)
        if not int(n_classes) * low <= total <= int(n_classes) * high:
            raise ValueError(
                f"{total} {unit} cannot be shared among {n_classes} classes with every prevalence from "
                f"{self.min_prevalence} to {self.max_prevalence}; widen min_prevalence and max_prevalence"
            )
        return low, high

    def _round(self, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Round each row's counts up or down at random, keeping their sum and favouring no class."""
        offsets = rng.random((len(wanted), 1))
        edges = np.floor(np.cumsum(wanted, axis=1).round(6) + offsets).astype(np.intp)
        edges[:, -1] = self.bag_size
        return np.diff(np.minimum(edges, self.bag_size), axis=1, prepend=0)
