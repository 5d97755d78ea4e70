"""Representations: maps from a row to features. A bag's mean features are a mixture of the classes' mean features."""

import copy
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from priorbench.core.kernels.matching.distances import add_gaps, add_roots
from priorbench.core.kernels.matching.sums import count_cells, sum_values
from priorbench.core.kernels.quantify.rows import sum_rows
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_choice, check_count, check_flag, range_length
from priorbench.errors import InputError

_BLOCK = 256  # rows by centres, whose dot products stay in the cache


class Representation:
    """Base class of representations, and the identity map.

    Subclasses override `transform`. They also override `means` if `transform` does not return a table of features.
    """

    # What the features are, if each stands for a class: a row's mean distance or similarity to that class's rows.
    pairing: Literal["distance", "similarity"] | None = None
    n_histograms = 1  # a divergence is averaged over this many equal parts of the features

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        """Learn from the rows `points` and their `labels`, which are class numbers from 0. Every class has a row."""

    def transform(self, points: np.ndarray) -> Any:
        """Return the features of the rows `points`. This is called once for a pool."""
        return as_input(points, np.float64)

    def means(self, rows: Any, bags: np.ndarray) -> np.ndarray:
        """Return the mean features of each of the checked `bags`. `rows` is the result of `transform`."""
        sums = np.zeros((len(bags), rows.shape[1]))

        def add(start: int, stop: int) -> None:
            if rows.shape[1] == 1:
                sum_values(rows.reshape(-1), bags[start:stop], sums[start:stop].reshape(-1))
            else:
                sum_rows(rows, bags[start:stop], sums[start:stop])

        for_each_range(add, len(bags), range_length(bags.shape[1] * (1 + rows.shape[1] // 2)))
        return sums / bags.shape[1]

    def class_means(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Return the mean features of each class, given the rows `points` and their `labels`."""
        rows = self.transform(points)
        members = (np.flatnonzero(labels == k)[None] for k in range(labels.max() + 1))
        return np.vstack([self.means(rows, as_input(bag, np.uint64)) for bag in members])


@dataclass
class Transformed(Representation):
    """The features that a function of the rows gives, or an object with `transform` and perhaps `fit`."""

    source: Any

    def __post_init__(self) -> None:
        self.pairing = getattr(self.source, "pairing", None)

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        self._n_features = None
        if hasattr(self.source, "fit"):
            self.source = copy.deepcopy(self.source)
            self.source.fit(points.copy(), labels.copy())
        self._n_features = self.transform(points).shape[1]
        self.n_histograms = getattr(self.source, "n_histograms", 1)
        check_count("n_histograms", self.n_histograms, least=1)
        if self._n_features % self.n_histograms:
            raise InputError(f"{self._n_features} features are not {self.n_histograms} histograms of one width")

    def transform(self, points: np.ndarray) -> np.ndarray:
        given = getattr(self.source, "transform", self.source)(points.copy())
        features = np.asarray(given.toarray() if hasattr(given, "toarray") else given, dtype=np.float64)
        features = features[:, None] if features.ndim == 1 else features
        if features.ndim != 2 or features.shape != (len(points), self._n_features or features.shape[1] or 1):
            raise InputError(
                f"the representation gave shape {features.shape} for {len(points)} rows; it must give one row of "
                "features for each, and always the same number of features"
            )
        finite = np.isfinite(features).all(axis=1)
        if not finite.all():
            raise InputError(f"the representation gave NaN or infinity for row {finite.argmin()}; keep it finite")
        return as_input(features, np.float64)


class TopClass(Representation):
    """1 for the column of a row's largest value, and 0 for the others."""

    def transform(self, points: np.ndarray) -> np.ndarray:
        return as_input(points.argmax(axis=1)[:, None] == np.arange(points.shape[1]), np.float64)


def cell_counts(cells: np.ndarray, bags: np.ndarray, n_cells: int) -> np.ndarray:
    """Count how often each cell occurs in each bag. `cells` (rows, channels) come from `as_input`, all < `n_cells`."""
    counts = np.zeros((len(bags), n_cells), np.int64)

    def count(start: int, stop: int) -> None:
        count_cells(cells, bags[start:stop], counts[start:stop])

    for_each_range(count, len(bags), range_length(bags.shape[1] * cells.shape[1]))
    return counts


@dataclass
class Histograms(Representation):
    """Represents a bag by a histogram of each column.

    Values outside the limits are left out, as in `numpy.histogram`. If all of a bag's values are outside, they count in
    the end bins.

    Parameters
    ----------
    n_bins : int, default=8
        The number of bins, which have equal widths.
    cumulative : bool, default=False
        Whether the histograms are cumulative.
    limits : (float, float) or None, default=(0.0, 1.0)
        The range of the bins. None means each column's range in the fitted rows.
    columns : tuple of int or None, default=None
        The columns to bin. None means all.
    """

    n_bins: int = 8
    cumulative: bool = False
    limits: tuple[float, float] | None = (0.0, 1.0)
    columns: tuple[int, ...] | None = None  # None: all

    def __post_init__(self) -> None:
        check_count("the number of bins", self.n_bins, least=1)
        check_flag("cdf", self.cumulative)
        if self.limits is not None and not -np.inf < self.limits[0] < self.limits[1] < np.inf:
            raise InputError(f"limits must be None, or a finite lowest and highest value, not {self.limits!r}")

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        self._columns = list(range(points.shape[1]) if self.columns is None else self.columns)
        self.n_histograms = len(self._columns)
        self._edges = []
        for column in self._columns:
            low, high = self.limits or (points[:, column].min(), points[:, column].max())
            self._edges.append(self._bin_edges(low, high))

    def _bin_edges(self, low: float, high: float) -> np.ndarray:
        if not low < high:
            low = low - 0.5
            high = high + 0.5
        edges = np.linspace(low, high, self.n_bins + 1)
        edges[-1] = np.nextafter(edges[-1], np.inf)  # the last bin holds its upper edge
        return edges

    def transform(self, points: np.ndarray) -> np.ndarray:
        cells = np.empty((len(points), self.n_histograms), np.uint32)
        for channel, (column, edges) in enumerate(zip(self._columns, self._edges, strict=True)):
            cells[:, channel] = edges.searchsorted(points[:, column], side="right") + channel * (self.n_bins + 2)
        return as_input(cells, np.uint32)

    def means(self, rows: np.ndarray, bags: np.ndarray) -> np.ndarray:
        counts = cell_counts(rows, bags, self.n_histograms * (self.n_bins + 2)).reshape(-1, self.n_bins + 2)
        inside = counts[:, 1:-1]
        totals = bags.shape[1] - counts[:, 0] - counts[:, -1]
        missed = np.flatnonzero(totals == 0)
        if missed.size:
            inside[missed, 0] += counts[missed, 0]
            inside[missed, -1] += counts[missed, -1]
            totals[missed] = bags.shape[1]
        shares = (inside.cumsum(axis=1) if self.cumulative else inside) / totals[:, None]
        return shares.reshape(len(bags), self.n_histograms * self.n_bins)


@dataclass
class Distances(Representation):
    """Represents a row by its mean distance to the fitted rows of each class.

    Parameters
    ----------
    distance : {"manhattan", "euclidean"} or callable, default="manhattan"
        The distance between rows. A function takes two tables and returns the matrix of distances between their rows.
    """

    distance: str | Callable[[np.ndarray, np.ndarray], np.ndarray] = "manhattan"
    pairing = "distance"

    def __post_init__(self) -> None:
        if not callable(self.distance):
            check_choice("distance, unless it is a function,", self.distance, ("manhattan", "euclidean"))

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        self._sizes = np.bincount(labels)
        # The fast formulas for both named distances lose precision far from the origin, so the rows are centred.
        self._origin = 0.0 if callable(self.distance) else np.median(points, axis=0)
        if self.distance == "manhattan":
            columns = np.ascontiguousarray((points - self._origin).T)
            order = columns.argsort(axis=1)
            self._centres = np.take_along_axis(columns, order, 1)
            self._labels = labels.astype(np.uint32)[order]
        else:
            self._centres = points[labels.argsort(kind="stable")] - self._origin

    def transform(self, points: np.ndarray) -> np.ndarray:
        points = points - self._origin
        sums = np.zeros((len(points), len(self._sizes)))
        if self.distance == "manhattan":
            columns = np.ascontiguousarray(points.T)
            for values, sorted_centres, sorted_labels in zip(columns, self._centres, self._labels, strict=True):
                centres = as_input(sorted_centres, np.float64)
                labels = as_input(sorted_labels, np.uint32)
                add_gaps(values, values.argsort(), centres, labels, len(self._sizes), sums)
        elif isinstance(self.distance, str):
            sums = self._euclidean_sums(points)
        else:
            starts = self._sizes.cumsum() - self._sizes
            step = range_length(1 + len(self._centres) // 4)
            for first in range(0, len(points), step):
                distances = self.distance(points[first : first + step], self._centres)
                sums[first : first + step] = np.add.reduceat(distances, starts, axis=1)
        if not np.isfinite(sums).all():
            raise InputError("a distance between two rows is NaN or infinite; mend the distance, or scale the rows")
        return as_input(sums / self._sizes, np.float64)

    def _euclidean_sums(self, points: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self._sizes), len(points)))
        squares = np.einsum("ij,ij->i", points, points)
        blocks = [
            (k, block.T.copy(), np.einsum("ij,ij->i", block, block))
            for k, centres in enumerate(np.split(self._centres, self._sizes.cumsum()[:-1]))
            for block in np.split(centres, range(_BLOCK, len(centres), _BLOCK))
        ]

        def add(start: int, stop: int) -> None:
            for k, block, block_squares in blocks:
                add_roots(points[start:stop] @ block, squares[start:stop], block_squares, sums[k, start:stop])

        with one_blas_thread():
            for_each_range(add, len(points), _BLOCK)
        return sums.T
