"""Representations by Gaussian kernel densities (Moreo, González and del Coz 2025)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import logsumexp
from sklearn.utils import check_random_state

from priorbench.core.kernels.matching.distances import gaussian_powers
from priorbench.core.kernels.matching.sums import keep_rows, sum_tiles
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.lanes import LANES, aligned
from priorbench.core.kernels.runtime.simd import aligned_zeros
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_count, is_number
from priorbench.core.quantifiers.methods.density import class_log_densities
from priorbench.core.quantifiers.methods.matching.representations import Representation
from priorbench.errors import InputError

_LOG_FLOOR = math.log(1e-10)  # QuaPy adds this much to every density
_LOG_NEGLIGIBLE = _LOG_FLOOR - 16  # a kernel below this adds nothing to the floor in float32
_TILES_AT_ONCE = 8


def _check_bandwidth(bandwidth: Any, rules: tuple[str, ...] = ()) -> None:
    is_rule = isinstance(bandwidth, str) and bandwidth in rules
    is_positive = is_number(bandwidth) and 1e-100 < bandwidth < 1e100
    if not (is_rule or is_positive):
        allowed = " or ".join(["a positive number", *map(repr, rules)])
        raise InputError(f"bandwidth must be {allowed}, not {bandwidth!r}")


@dataclass
class Similarities(Representation):
    """Represents a row x by the mean of exp(−‖x − c‖² / 4h²) over the fitted rows c of each class.

    Up to a constant factor, that is the integral of the product of the row's Gaussian kernel and the class's density.

    Parameters
    ----------
    bandwidth : float, default=0.1
        The bandwidth h of the Gaussian kernel.
    """

    bandwidth: float = 0.1
    pairing = "similarity"

    def __post_init__(self) -> None:
        _check_bandwidth(self.bandwidth)

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        self._centres = points
        self._labels = labels

    def transform(self, points: np.ndarray) -> np.ndarray:
        widths = np.full(self._labels.max() + 1, math.sqrt(2) * self.bandwidth)
        return as_input(np.exp(class_log_densities(points, self._centres, self._labels, widths, 0)), np.float64)


@dataclass
class ProbedDensity(Representation):
    """A row's Gaussian kernel, evaluated at `n_probes` points drawn from the classes' densities.

    Each value is divided by the classes' mean density at its point, so that a sum over the points estimates an integral
    by importance sampling.
    """

    bandwidth: Any = 0.1
    n_probes: int = 10_000
    random_state: Any = None

    def __post_init__(self) -> None:
        _check_bandwidth(self.bandwidth, ("scott", "silverman"))

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        sizes = np.bincount(labels)
        self._dimension = points.shape[1]
        check_count("montecarlo_trials", self.n_probes, least=len(sizes))
        widths = np.array([self._width(size) for size in sizes])
        each = self.n_probes // len(sizes)
        probes = np.vstack([self._draw(points[labels == k], width, each) for k, width in enumerate(widths)])
        probes = probes[np.lexsort((probes.max(axis=1), probes.argmax(axis=1)))]  # so that a tile's lie close together
        logs = np.logaddexp(class_log_densities(probes, points, labels, widths, self._dimension), _LOG_FLOOR)
        log_reference = logsumexp(logs, axis=1) - math.log(len(sizes))
        self._classes = np.exp(np.maximum(logs - log_reference[:, None], -200.0)).T
        self._floors = np.exp(np.maximum(_LOG_FLOOR - log_reference, -200.0))
        n_tiles = math.ceil(len(probes) / LANES)
        tiles = np.arange(n_tiles * LANES).reshape(n_tiles, LANES).clip(max=len(probes) - 1)
        self._probes = probes[tiles].transpose(0, 2, 1).copy()
        self._log_reference = log_reference[tiles]

    def _width(self, size: int) -> float:
        if not isinstance(self.bandwidth, str):
            return float(self.bandwidth)
        factor = (self._dimension + 2) / 4 if self.bandwidth == "silverman" else 1
        return (size * factor) ** (-1 / (self._dimension + 4))

    def _draw(self, centres: np.ndarray, width: float, count: int) -> np.ndarray:
        """Draw points as scikit-learn's KernelDensity.sample does, so that a seed gives the same ones as in QuaPy."""
        is_generator = isinstance(self.random_state, np.random.Generator)
        rng = self.random_state if is_generator else check_random_state(self.random_state)
        chosen = (rng.uniform(size=count) * len(centres)).astype(np.intp)
        return rng.normal(centres[chosen], width)

    def class_means(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self._classes

    def means(self, rows: np.ndarray, bags: np.ndarray) -> np.ndarray:
        """Return each bag's mean features. They are made for LANES probes at a time, as all would fill the memory."""
        is_used = np.zeros(len(rows), np.bool_)
        is_used[bags] = True
        points = as_input(rows[is_used], np.float64)
        bags = as_input((is_used.cumsum() - 1)[bags], np.uint32)
        width = self._width(bags.shape[1])
        log_peak = -self._dimension * math.log(width * math.sqrt(2 * math.pi))
        offsets = log_peak - self._log_reference
        squared_reach = 2 * width**2 * (log_peak - _LOG_NEGLIGIBLE)
        sums = np.empty((len(bags), offsets.size), np.float32)

        def add(start: int, stop: int) -> None:
            # Most rows lie too far from the box around these probes to add anything.
            probes = self._probes[start:stop]
            gaps = points - points.clip(probes.min(axis=(0, 2)), probes.max(axis=(0, 2)))
            is_near = np.einsum("ij,ij->i", gaps, gaps) < squared_reach
            near = as_input(points[is_near], np.float64)
            kept = np.empty(bags.shape, np.uint32)
            sizes = np.empty(len(bags), np.int64)
            keep_rows(bags, np.where(is_near, is_near.cumsum() - 1, -1).astype(np.int32), kept, sizes)
            powers = aligned(len(near) * LANES)
            table = aligned_zeros(len(near), LANES)
            for tile in range(start, stop):
                tiled = as_input(self._probes[tile].ravel(), np.float64)
                gaussian_powers(near, tiled, 0.5 / width**2, offsets[tile], powers)
                np.exp(powers.reshape(table.shape), out=table, dtype=np.float32)
                sum_tiles(table, kept, sizes, tile * LANES, sums)

        for_each_range(add, len(offsets), _TILES_AT_ONCE)
        means = sums[:, : len(self._floors)]
        means /= bags.shape[1]
        means += self._floors.astype(np.float32)
        return means
