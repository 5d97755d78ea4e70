"""Five ways to score a row's classes from its posteriors.

A view is built from validation rows sorted by class. `fit` returns their scores, each computed without the row's own
label, so that a flexible view gains nothing by memorising; `score` scores new rows.
"""

from typing import Protocol

import numpy as np
from scipy.linalg.blas import strmm
from scipy.linalg.lapack import dpstrf, dtrtri
from scipy.special import log_softmax

from priorbench.core.kernels.auto.neighbours import class_bump_sums

_MAX_DIMENSIONS = 100


class View(Protocol):
    def fit(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray: ...

    def score(self, points: np.ndarray) -> np.ndarray: ...


def _log_shares(weights: np.ndarray, floor: float) -> np.ndarray:
    shares = weights / weights.sum(axis=1, keepdims=True)
    shares += floor
    return np.log(shares, out=shares)


def _class_means(points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return np.array([points[labels == k].mean(axis=0) for k in range(labels.max() + 1)])


def _spread_over(points: np.ndarray, count: int) -> np.ndarray:
    """At most `count` rows at even steps, and so from every class in proportion."""
    return points[np.linspace(0, len(points) - 1, min(count, len(points))).astype(np.intp)]


def _squared_distances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """By one matrix product, in the precision of `columns`."""
    left = np.column_stack([-2 * rows, np.ones(len(rows)), np.square(rows).sum(axis=1)]).astype(columns.dtype)
    right = np.column_stack([columns, np.square(columns).sum(axis=1), np.ones(len(columns), columns.dtype)])
    squares = left @ right.T
    return np.maximum(squares, 0, out=squares)


def _zero_floor(posteriors: np.ndarray) -> float:
    """What to add before a logarithm: a forest's 0 means "under one vote", not "impossible"."""
    return float(np.clip(posteriors[posteriors > 0].min() / 2, 1e-30, 0.01))


class LogitSpace:
    """Centred log-posteriors, in units of the spread within a class.

    For a linear classifier this is a projection of the features, which keeps much that the top class does not show.
    """

    def __init__(self, posteriors: np.ndarray, labels: np.ndarray) -> None:
        self.floor = _zero_floor(posteriors)
        logs = np.log(posteriors + self.floor)
        self.centre = logs.mean(axis=0)
        logs -= self.centre
        logs -= logs.mean(axis=1, keepdims=True)
        n_dims = min(logs.shape[1] - 1, _MAX_DIMENSIONS)
        variances, axes = np.linalg.eigh(logs.T @ logs / len(logs))
        variances = variances[-n_dims:]
        axes = axes[:, -n_dims:]
        axes = axes - axes.mean(axis=0)
        residuals = (logs - _class_means(logs, labels)[labels]) @ axes
        within, rotation = np.linalg.eigh(residuals.T @ residuals / len(logs))
        # Only partial whitening: the directions of least spread are mostly the disagreement between folds.
        self.projection = axes @ rotation / np.sqrt(within + 0.3 * within.mean() + 1e-4 * variances.mean() + 1e-12)

    def __call__(self, posteriors: np.ndarray) -> np.ndarray:
        return (np.log(posteriors + self.floor) - self.centre) @ self.projection


class Classifier:
    """The classifier's own log-likelihoods, as EMQ takes them."""

    def __init__(self, train_prevalence: np.ndarray) -> None:
        self.train_prevalence = train_prevalence

    def fit(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        self.floor = max(_zero_floor(points), 1e-12)
        return self.score(points)

    def score(self, points: np.ndarray) -> np.ndarray:
        return _log_shares(points / self.train_prevalence, self.floor)


class Density:
    """A Gaussian kernel density for each class. By default the bandwidth follows the distance between neighbours."""

    def __init__(self, floor: float, bandwidth: float | None = None) -> None:
        self.floor = floor
        self.bandwidth = bandwidth

    def fit(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        if self.bandwidth is None:
            rank = min(10, len(points) - 1)
            to_neighbour = np.partition(_squared_distances(_spread_over(points, 200), points), rank, axis=1)[:, rank]
            self.bandwidth = max(0.3 * float(np.median(np.sqrt(to_neighbour))), 0.1)
        self.centres = points / self.bandwidth
        self.sizes = np.bincount(labels)
        means = class_bump_sums(None, self.centres, self.sizes)
        means /= self.sizes
        means[np.arange(len(labels)), labels] *= (self.sizes / np.maximum(self.sizes - 1, 1))[labels]
        return _log_shares(means, self.floor)

    def score(self, points: np.ndarray) -> np.ndarray:
        return _log_shares(class_bump_sums(points / self.bandwidth, self.centres, self.sizes) / self.sizes, self.floor)


class Ellipsoids:
    """A Student t for each class, its scatter shrunk to the pooled one: a robust quadratic discriminant."""

    _TAIL = 8  # degrees of freedom

    def fit(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        n_dims = points.shape[1]
        sizes = np.bincount(labels)
        self.means = _class_means(points, labels)
        residuals = points - self.means[labels]
        borrowed = n_dims + 5
        pooled = residuals.T @ residuals / len(points) + 0.02 * np.eye(n_dims)
        scatters = np.array([own.T @ own + borrowed * pooled for own in np.split(residuals, np.cumsum(sizes)[:-1])])
        self.precisions = np.linalg.inv(scatters)
        self.log_volumes = np.linalg.slogdet(scatters)[1]
        self.weights = sizes + borrowed
        distances = self._distances(points)
        scores = self._log_density(distances, self.log_volumes, self.weights)
        # Taking a row out of its class is a rank-one change of the scatter.
        own = np.arange(len(points)), labels
        stretch = (sizes / np.maximum(sizes - 1, 1))[labels]
        shrinkage = np.maximum(1 - stretch * distances[own], 1e-12)
        scores[own] = self._log_density(
            stretch**2 * distances[own] / shrinkage,
            self.log_volumes[labels] + np.log(shrinkage),
            self.weights[labels] - 1,
        )
        return log_softmax(scores, axis=1)

    def score(self, points: np.ndarray) -> np.ndarray:
        return log_softmax(self._log_density(self._distances(points), self.log_volumes, self.weights), axis=1)

    def _distances(self, points: np.ndarray) -> np.ndarray:
        distances = np.empty((len(points), len(self.means)))
        for k, precision in enumerate(self.precisions):
            gaps = points - self.means[k]
            distances[:, k] = np.einsum("ij,ij->i", gaps @ precision, gaps)
        return distances

    def _log_density(self, distances: np.ndarray, log_volumes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        n_dims = self.means.shape[1]
        tail = (self._TAIL + n_dims) * np.log1p(distances * weights / self._TAIL)
        return (n_dims * np.log(weights) - log_volumes - tail) / 2


class KernelRidge:
    """Gaussian-kernel ridge regression on the class indicators, through at most 1000 landmarks."""

    _RIDGE = 0.2
    _RESOLUTION = 1e-5
    _ROWS_AT_ONCE = 2048  # sums of more would gather too much rounding
    _LOGITS_PER_UNIT = 4  # the slope of logit at one half, which puts this view on the scale of the others

    def fit(self, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
        self.landmarks = _spread_over(points, min(100 * points.shape[1], 1000))
        some = _spread_over(self.landmarks, 300)
        self.sharpness = 3 / max(float(np.median(_squared_distances(some, some))), 1.0)
        gram = self._RIDGE * self._features(self.landmarks)
        class_sums = np.zeros((len(gram), labels.max() + 1))
        points = points.astype(np.float32)
        blocks = [slice(first, first + self._ROWS_AT_ONCE) for first in range(0, len(points), self._ROWS_AT_ONCE)]
        for block in blocks:
            features = self._features(points[block])
            gram += features @ features.T
            classes, starts = np.unique(labels[block], return_index=True)
            class_sums[:, classes] += np.add.reduceat(features, starts, axis=1)
        # Pivoting drops the landmarks that add less than float32 can tell.
        factor, order, rank, _ = dpstrf(gram, tol=self._RESOLUTION * gram.max(), lower=True)
        kept = order[:rank] - 1
        self.landmarks = self.landmarks[kept]
        inverse = dtrtri(np.tril(factor[:rank, :rank]), lower=True)[0]
        self.coefficients = inverse.T @ (inverse @ (self._LOGITS_PER_UNIT * class_sums[kept]))
        inverse = inverse.astype(np.float32)
        return np.vstack([self._left_out(points[block], labels[block], inverse) for block in blocks])

    def score(self, points: np.ndarray) -> np.ndarray:
        return self._features(points).T @ self.coefficients

    def _left_out(self, points: np.ndarray, labels: np.ndarray, inverse: np.ndarray) -> np.ndarray:
        """The scores of some fitted rows, each without its own label. `inverse` is that of the Cholesky factor."""
        features = self._features(points).T
        scores = features @ self.coefficients.astype(np.float32)
        basis = strmm(1, inverse, features, side=True, lower=True, trans_a=True, overwrite_b=True)
        leverage = np.minimum(np.einsum("ij,ij->i", basis, basis), 1 / (1 + self._RIDGE))
        scores[np.arange(len(labels)), labels] -= self._LOGITS_PER_UNIT * leverage
        return scores / (1 - leverage[:, None])

    def _features(self, points: np.ndarray) -> np.ndarray:
        """The kernel's values (landmarks, points), in the precision of `points`."""
        exponents = _squared_distances(self.landmarks, points)
        exponents *= -self.sharpness
        # Products of tinier numbers would be subnormal, which is slow.
        return np.exp(np.maximum(exponents, -30, out=exponents), out=exponents)
