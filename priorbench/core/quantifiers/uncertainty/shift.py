"""Tests whether a bag is a mixture of the classes as they were in validation.

The log-posteriors are cut into cells. With a_ck the share of class k's n_k validation rows in cell c, and q the
likeliest mixture, a bag of N rows is expected to have the share m_c = Σ a_ck q_k there. The statistic is

    Σ (share_c − m_c)² / v_c        v_c = m_c r_c / N  +  Σ q_k² a_ck / n_k  +  (δ m_c)²  +  floor

The terms of v are the bag's chance, with r_c for copies of a row; the validation rows' chance; and an allowance for the
difference between the folds' classifiers and the final one, which no size of bag averages away.

The final classifier may also be surer of new rows than the folds' were: it had more data, it may be an average of
fits, and new rows may copy its training rows. So each class has a second component, with its validation posteriors
moved halfway to the truth.

A forest's or nearest neighbours' votes are so coarse that they hide the copies among rows, and rows that share
neighbours move together when the classifier is refitted. Each row is then taken for half of an independent one.

Where the features are numbers, `FeatureCuts` tests those against the mixture instead. That sees more, and
depends little on the classifier. Documents get `WordTest` as well.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.quantifiers.uncertainty.evidence import evidence_of
from priorbench.core.quantifiers.uncertainty.feature_cuts import FeatureCuts
from priorbench.core.quantifiers.uncertainty.members import Members
from priorbench.core.quantifiers.uncertainty.words import WordTest, as_documents, with_words
from priorbench.core.sampling.equal_rows import posterior_codes
from priorbench.core.sampling.units import find_copies
from priorbench.errors import InputError

_CELLS = 24
_FEWEST_CELLS_A_CLASS = 3
_FEWEST_ROWS_A_CELL = 8
_ALLOWANCE = 0.15  # δ
_HIDDEN_COPIES = 2
_FLOOR = 0.01  # among smaller posteriors, the folds' classifiers and the final one do not agree
_RESOLUTION = 0.5  # nor do they among cells whose log-posteriors are nearer than this
_MIXTURE_PASSES = 100
_LLOYD_PASSES = 15
_MOST_CLUSTERED_ROWS = 2000
_SAMPLE_ROWS = 1000
_ROWS_PER_PASS = 1 << 16


class ShiftTest(NamedTuple):
    """A small `pvalue` says that more than the class shares has changed. For many bags, each field is an array."""

    pvalue: Any
    statistic: Any


def _nearest(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (np.square(centres).sum(axis=1) - 2 * points @ centres.T).argmin(axis=1)


def _cluster(points: np.ndarray, count: int) -> np.ndarray:
    """k-means, from equal slices along the direction of most spread, so that it needs no seed."""
    centred = points - points.mean(axis=0)
    order = np.argsort(centred @ np.linalg.svd(centred, full_matrices=False)[2][0], kind="stable")
    centres = np.array([points[part].mean(axis=0) for part in np.array_split(order, count)])
    for _ in range(_LLOYD_PASSES):
        members = _nearest(points, centres)
        centres = np.array([points[members == cell].mean(axis=0) for cell in np.unique(members)])
    return centres


def _merging(centres: np.ndarray, sizes: np.ndarray) -> sparse.csr_array:
    """Return which cells (rows) go together (columns). The fullest takes those that are near it, and so on."""
    leaders = np.full(len(centres), -1)
    for cell in np.argsort(-sizes, kind="stable"):
        if leaders[cell] < 0:
            free = np.flatnonzero(leaders < 0)
            leaders[free[np.linalg.norm(centres[free] - centres[cell], axis=1) < _RESOLUTION]] = cell
    groups = np.unique(leaders, return_inverse=True)[1]
    return sparse.csr_array((np.ones(len(groups)), (np.arange(len(groups)), groups)))


def _likeliest(observed: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each bag's mixture of the rows of `shares`, by expectation maximisation."""
    mixture = np.full((len(observed), len(shares)), 1 / len(shares))
    for _ in range(_MIXTURE_PASSES):
        mixture *= (observed / (mixture @ shares + 1e-12)) @ shares.T
        mixture /= mixture.sum(axis=1, keepdims=True) + 1e-300
    return mixture


class Cells:
    """Each top class has cells of its own, so that the classes can be told apart however many there are."""

    def __init__(self, posteriors: np.ndarray, labels: np.ndarray, class_sizes: np.ndarray) -> None:
        n_classes = posteriors.shape[1]
        top = posteriors.argmax(axis=1)
        self.centres: list[np.ndarray] = []
        for k in range(n_classes):
            rows = np.flatnonzero(top == k)
            count = min(max(_CELLS // n_classes, _FEWEST_CELLS_A_CLASS), max(len(rows) // _FEWEST_ROWS_A_CELL, 1))
            sample = self._points(posteriors[rows[:: 1 + len(rows) // _MOST_CLUSTERED_ROWS]])
            self.centres.append(_cluster(sample, count) if len(rows) else np.zeros((1, n_classes)))
        self.starts = np.cumsum([0, *map(len, self.centres)])
        self.class_sizes = class_sizes
        self.shares = self._class_shares(posteriors, labels)
        self.surer_shares = self._class_shares((posteriors + np.eye(n_classes)[labels]) / 2, labels)
        self.merging = _merging(np.vstack(self.centres), self.shares.sum(axis=0))

    def _class_shares(self, posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
        n_classes = len(self.centres)
        n_cells = self.starts[-1]
        counts = np.bincount(labels * n_cells + self.of(posteriors), minlength=n_classes * n_cells)
        return counts.reshape(n_classes, n_cells) / np.maximum(np.bincount(labels, minlength=n_classes), 1)[:, None]

    def _points(self, posteriors: np.ndarray) -> np.ndarray:
        logs = np.log(posteriors + _FLOOR)
        return logs - logs.mean(axis=1, keepdims=True)

    def of(self, posteriors: np.ndarray) -> np.ndarray:
        top = posteriors.argmax(axis=1)
        cells = self.starts[top]
        order = np.argsort(top, kind="stable")
        for k, rows in enumerate(np.split(order, np.cumsum(np.bincount(top))[:-1])):
            for start in range(0, len(rows), _ROWS_PER_PASS):
                part = rows[start : start + _ROWS_PER_PASS]
                cells[part] += _nearest(self._points(posteriors[part]), self.centres[k])
        return cells

    def _sums(self, posteriors: np.ndarray, bags: Members, *weights: np.ndarray | None) -> list[np.ndarray]:
        """Sum each of `weights`, which has a value for each of the bags' rows, by bag and cell. None counts rows."""
        used, places = np.unique(bags.rows, return_inverse=True)
        n_cells = self.starts[-1]
        cells = self.of(posteriors[used])[places] + n_cells * bags.owners
        return [np.bincount(cells, values, len(bags.sizes) * n_cells).reshape(-1, n_cells) for values in weights]

    def test_features(
        self, posteriors: np.ndarray, bags: Members, cuts: FeatureCuts, features: Any, units: np.ndarray | None
    ) -> ShiftTest:
        X = cuts.checked(features, len(posteriors))
        [counts] = self._sums(posteriors, bags, None)
        above = cuts.observe(X, bags)
        # The cuts may be many and all say the same, so together they count as one for each class at most.
        weights = cuts.telling()
        weights *= len(self.shares) / max(weights.sum(), len(self.shares))
        used = weights > 0
        mixture = _likeliest(
            np.hstack(
                [counts / bags.sizes[:, None], weights[used] * above[:, used], weights[used] * (1 - above[:, used])]
            ),
            np.hstack([self.shares, cuts.shares[:, used], 1 - cuts.shares[:, used]]),
        )
        return ShiftTest(*cuts.test(X, bags, above, mixture, units))

    def test(self, posteriors: np.ndarray, bags: Members, repeats: np.ndarray) -> ShiftTest:
        """Test the posteriors alone. `repeats` counts each row's copies in its bag."""
        size = bags.sizes[:, None]
        counts, pairs = (sums @ self.merging for sums in self._sums(posteriors, bags, None, repeats))
        observed = counts / size
        components = np.vstack([self.shares, self.surer_shares]) @ self.merging
        parts = _likeliest(observed, components)
        expected = parts @ components
        mixture = parts.reshape(len(size), 2, len(self.shares)).sum(axis=1)
        copies = (pairs + pairs.sum(axis=1, keepdims=True) / size) / (counts + 1)
        in_validation = (parts * np.tile(mixture / self.class_sizes, 2)) @ components
        grain = copies / size + in_validation / (expected + 1e-12)
        unseen = np.square(mixture / self.class_sizes).sum(axis=1, keepdims=True) + (copies / size) ** 2
        variance = expected * grain + (_ALLOWANCE * expected) ** 2 + unseen
        statistic = (np.square(observed - expected) / variance).sum(axis=1)
        # A cell that is expected to be nearly empty adds less than a degree of freedom, and a heavier tail.
        weights = 1 - unseen / variance
        class_weights = weights @ components[: len(self.shares)].T  # what fitting a class's share takes away
        fitted = (np.minimum(mixture * size, 1) * class_weights).sum(axis=1)
        freedom = np.maximum(weights.sum(axis=1) - fitted, 1)
        stretch = 1 + (expected * grain**3 / variance**2).sum(axis=1) / (2 * weights.sum(axis=1) + 1e-12)
        return ShiftTest(chdtrc(freedom / stretch, statistic / stretch), statistic)


def _are_votes(posteriors: np.ndarray) -> bool:
    """Whether the posteriors are made of few values, as a forest's and nearest neighbours' are."""
    sample = posteriors[:_SAMPLE_ROWS]
    return len(np.unique(sample)) <= 1.5 * len(np.unique(posterior_codes(sample)))


def run_shift_test(
    quantifier: Any,
    labels: np.ndarray,
    posteriors: np.ndarray,
    bags: Sequence[np.ndarray] | np.ndarray,
    units: np.ndarray | None,
    cuts: FeatureCuts | WordTest | None,
    features: Any,
) -> ShiftTest:
    """For a pool's checked, uncalibrated posteriors and checked bags. The cells are made at the first call."""
    if not len(bags):
        return ShiftTest(np.empty(0), np.empty(0))
    validation = np.asarray(quantifier.validation_posteriors_, np.float64)
    evidence = evidence_of(quantifier)
    copies = 1 if evidence.outputs_tell_units and not _are_votes(validation) else _HIDDEN_COPIES
    members = Members.of(bags)
    with one_blas_thread():
        cells = quantifier.once("cells", lambda: Cells(validation, labels, evidence.tested_sizes / copies))
        if isinstance(cuts, FeatureCuts) and len(cuts.cuts):
            return cells.test_features(posteriors, members, cuts, features, units)
        found = cells.test(posteriors, members, copies * evidence.tested_repeats(posteriors, units, members))
        if not isinstance(cuts, WordTest):
            return found
        documents = as_documents(features)
        if documents is None or len(documents) != len(posteriors):
            raise InputError(f"features must be {len(posteriors)} documents, since fit was given documents")
        pvalues, scores = cuts.test(documents, list(bags), find_copies(documents) if units is None else units)
        return ShiftTest(with_words(found.pvalue, pvalues), scores)
