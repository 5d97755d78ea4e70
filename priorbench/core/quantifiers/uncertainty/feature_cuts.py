"""The features' side of the shift test: how much of each class lies above cuts in each feature and in novelty.

The statistic is the largest binomial deviance, with Bonferroni's correction, and a difference of one point is allowed
in a bag of any size. It counts the chance in the training rows, and the rows of a unit for what they are worth. Sparse
columns from 0 to 1, such as TF-IDF weights, are compared by presence alone. Of more than 5000 features, the commonest
are tested. Novelty is left out when classes × features² exceeds 400,000. The cuts keep shares and means, and no rows.
"""

from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import chdtri, ndtr, rel_entr

from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.quantifiers.uncertainty.members import Members
from priorbench.core.quantifiers.uncertainty.novelty import Novelty
from priorbench.core.quantifiers.uncertainty.words import WordTest, as_documents
from priorbench.core.sampling.units import are_independent, find_copies
from priorbench.core.sampling.worth import column_correlations, effective_sizes, tested_repeats, tested_units
from priorbench.errors import InputError

_SAMPLE_ROWS = 1000
_MOST_ROWS = 50_000
_MOST_COLUMNS = 5000
_NOVELTY_ROWS = 4000
_NOVELTY_QUANTILES = (0.7, 0.9, 0.97)
_MOST_NOVELTY_WORK = 400_000  # classes times columns squared
_FEWEST_NOVELTY_ROWS = 20
_VALUES_PER_PASS = 1 << 22
_ALLOWANCE = 0.01  # a smaller change in a share is not worth a warning, however large the bag


def _numbers(X: Any) -> Any:
    """A matrix of numbers, or None for documents, categories and the like, which only the classifier can read."""
    if sparse.issparse(X):
        return X.tocsr()
    if isinstance(X, list | tuple) and isinstance(X[0], str):
        return None
    try:
        matrix = np.asarray(X.select_dtypes(["number", "bool"]).astype(float) if hasattr(X, "select_dtypes") else X)
    except ValueError:
        return None
    return matrix if matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "biuf" else None


def _dense(X: Any) -> np.ndarray:
    return X.toarray() if sparse.issparse(X) else X


class _Cuts:
    """The share of each class's training rows above each of some cuts. No row is stored."""

    cuts: np.ndarray
    shares: np.ndarray  # (n_classes, n_cuts)
    class_sizes: np.ndarray  # (n_classes, n_cuts or 1), in independent rows
    correlation: Any  # within a unit, for each cut or for all

    def __setstate__(self, state: dict[str, Any]) -> None:
        sizes = state["class_sizes"]
        vars(self).update({"novel": None, "correlation": 1.0} | state | {"class_sizes": sizes.reshape(len(sizes), -1)})

    def _value_units(self, X: Any, labels: np.ndarray, units: np.ndarray, least: float = 0.0) -> None:
        """Measure how alike a unit's rows are in lying above each cut, on the first units, and what they are worth."""
        self.correlation = np.ones(1)
        if not are_independent(units) and self.cuts.size:
            rows = np.sort(units.argsort(kind="stable")[: max(_VALUES_PER_PASS // self.cuts.size, _SAMPLE_ROWS)])
            above = _dense(self._above(X[rows])).astype(np.float64)
            self.correlation = np.maximum(column_correlations(above, labels[rows], units[rows]), least)
        self.class_sizes = effective_sizes(labels, tested_units(units), len(self.shares), self.correlation)

    def _above(self, X: Any) -> Any:
        """Whether each row lies above each cut."""
        raise NotImplementedError

    def _measure(self, X: Any, rows: np.ndarray, labels: np.ndarray, n_classes: int) -> None:
        members = sparse.csr_array((np.ones(len(rows)), (labels[rows], rows)), shape=(n_classes, len(labels)))
        self.shares = self._sums(members, X) / np.maximum(members.sum(axis=1), 1)[:, None]

    def _sums(self, weights: Any, X: Any) -> np.ndarray:
        """`weights` (groups, rows) times whether each row lies above each cut."""
        used = np.unique(weights.indices)
        weights = weights.tocsc()
        sums = np.zeros((weights.shape[0], self.cuts.size))
        step = 1 + _VALUES_PER_PASS // max(self.cuts.size, 100)
        for rows in np.split(used, np.arange(step, len(used), step)):
            sums += _dense(weights[:, rows] @ self._above(X[rows]).astype(np.float64))
        return sums

    def observe(self, X: Any, bags: Members) -> np.ndarray:
        """The share of each bag above each cut."""
        return self._sums(bags.matrix(X.shape[0]), X) / bags.sizes[:, None]

    def scores(self, observed: np.ndarray, mixture: np.ndarray, drawn: np.ndarray, in_unit: np.ndarray) -> np.ndarray:
        """Return the z-score of each bag's share above each cut, against the mixture's.

        `drawn` and `in_unit` are the shares of the bag that a row's own draws and its unit make up, on average.
        """
        grain = drawn + (in_unit - drawn) * self.correlation
        half_a_row = 0.5 * np.square(mixture) @ (1 / self.class_sizes)  # a side that training never saw may hold that
        expected = np.clip(mixture @ self.shares, half_a_row, 1 - half_a_row)
        observed = observed.clip(0, 1)
        # Agresti and Coull's four added rows, since a class's few rows may all lie on one side by chance.
        smoothed = (self.shares * self.class_sizes + 2) / (self.class_sizes + 4)
        of_a_row = smoothed * (1 - smoothed)
        variances = grain * (mixture @ of_a_row) + np.square(mixture) @ (of_a_row / self.class_sizes)
        # A binomial deviance, at the size that has this variance. A plain z-score misjudges shares near 0 and 1.
        sizes = expected * (1 - expected) / (variances + _ALLOWANCE**2)
        deviances = 2 * sizes * (rel_entr(observed, expected) + rel_entr(1 - observed, 1 - expected))
        return np.sign(observed - expected) * np.sqrt(deviances.clip(0))


class NoveltyCuts(_Cuts):
    """Cuts at high values of `Novelty`, which is fitted on the rows `kept` and measured on the rows `held`."""

    def __init__(self, X: Any, labels: np.ndarray, n_classes: int, kept: np.ndarray, held: np.ndarray) -> None:
        self.novelty = Novelty(_dense(X[kept]).astype(np.float64), labels[kept])
        scores = self.novelty(_dense(X[held]))
        self.cuts = np.quantile(scores, _NOVELTY_QUANTILES, axis=0)
        members = labels[held] == np.arange(n_classes)[:, None]
        self.shares = members @ self._beyond(scores) / np.maximum(members.sum(axis=1, keepdims=True), 1)

    def _beyond(self, scores: np.ndarray) -> np.ndarray:
        return (scores[:, None] > self.cuts).reshape(len(scores), -1).astype(np.float64)

    def _above(self, X: Any) -> np.ndarray:
        return self._beyond(self.novelty(_dense(X)))


class FeatureCuts(_Cuts):
    """Cuts at each feature's tertiles."""

    def __init__(self, X: Any, labels: np.ndarray, units: np.ndarray, n_classes: int) -> None:
        """The rows come in random order."""
        self.width = X.shape[1]
        rows = np.arange(len(labels))
        self._place_cuts(X[:_SAMPLE_ROWS])
        self._measure(X, rows, labels, n_classes)
        units = pd.factorize(units)[0]
        self._value_units(X, labels, units)
        is_held = tested_units(units)[:_NOVELTY_ROWS] % 2 == 1  # a unit stays in one half
        kept = rows[:_NOVELTY_ROWS][~is_held]
        held = rows[:_NOVELTY_ROWS][is_held]
        self.novel: NoveltyCuts | None = None
        if n_classes * self.width**2 <= _MOST_NOVELTY_WORK and len(held) >= _FEWEST_NOVELTY_ROWS:
            with one_blas_thread():
                self.novel = NoveltyCuts(X, labels, n_classes, kept, held)
                self.novel._value_units(X[held], labels[held], units[held], self.correlation.min())

    def _place_cuts(self, sample: Any) -> None:
        columns = np.arange(self.width)
        if self.width > _MOST_COLUMNS:  # the commonest words
            columns = np.argsort(-np.asarray((sample != 0).sum(axis=0)).ravel(), kind="stable")[:_MOST_COLUMNS]
        ordered = np.sort(_dense(sample[:, columns]).astype(np.float64), axis=0)
        # A new document's weights lack the words that training never saw, so only their presence compares.
        is_weight = sparse.issparse(sample) & (ordered[0] >= 0) & (ordered[-1] <= 1)
        low = np.where(is_weight, 0, ordered[len(ordered) // 3])
        high = np.where(is_weight, 0, ordered[2 * len(ordered) // 3])
        # Where both tertiles are one value, the cuts lie just below and just above it.
        cuts = np.concatenate([np.where(low == high, np.nextafter(low, -np.inf), low), high])
        splits = (np.tile(ordered[0], 2) <= cuts) & ~(np.tile(ordered[-1], 2) <= cuts)
        self.columns = np.tile(columns, 2)[splits]
        self.cuts = cuts[splits]

    def _above(self, X: Any) -> Any:
        values = X[:, self.columns]
        if not sparse.issparse(X) or (self.cuts < 0).any():
            return _dense(values) > self.cuts
        values.sum_duplicates()
        return sparse.csr_array((values.data > self.cuts[values.indices], values.indices, values.indptr), values.shape)

    def checked(self, X: Any, n_rows: int) -> Any:
        """Return a pool's features as a matrix of numbers."""
        numbers = _numbers(X)
        if numbers is None or numbers.shape != (n_rows, self.width):
            raise InputError(f"features must be {n_rows} rows of the {self.width} numeric columns that fit was given")
        return numbers

    def telling(self) -> np.ndarray:
        """Return for each cut, from 0 to 1, how much of the differences between the classes is more than chance."""
        pooled = (self.class_sizes * self.shares).sum(axis=0) / self.class_sizes.sum(axis=0)
        between = (self.class_sizes * np.square(self.shares - pooled)).sum(axis=0)
        by_chance = chdtri(len(self.shares) - 1, 0.01) * pooled * (1 - pooled)
        return (1 - by_chance / (between + 1e-12)).clip(0, 1)

    def test(
        self, X: Any, bags: Members, above: np.ndarray, mixture: np.ndarray, units: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each bag's p-value and largest z-score. `above` holds its shares above the cuts.

        By Bonferroni's correction, the features share half of the level, and the cuts in novelty the other half.
        """
        repeats = tested_repeats(bags.owners, bags.rows, find_copies(X) if units is None else units)
        drawn, in_unit = ((bags.means(counts) / bags.sizes)[:, None] for counts in repeats)
        if units is None:  # those are copies
            drawn = in_unit
        largest = np.abs(self.scores(above, mixture, drawn, in_unit)).max(axis=1)
        pvalues = 2 * len(self.cuts) * ndtr(-largest)
        if self.novel is not None:
            excess = self.novel.scores(self.novel.observe(X, bags), mixture, drawn, in_unit).max(axis=1)
            pvalues = np.minimum(pvalues, self.novel.cuts.size * ndtr(-excess))
            largest = np.maximum(largest, excess)
        return np.minimum(2 * pvalues, 1), largest


class LabelledFeatures:
    """A copy of some labelled rows, which gives way to their `cuts` when those are first asked for, or stored."""

    def __init__(self, X: Any, labels: np.ndarray, units: np.ndarray, n_classes: int) -> None:
        documents = as_documents(X)
        features = _numbers(X) if documents is None else documents
        rows = np.random.default_rng(0).permutation(len(labels))[:_MOST_ROWS]
        self._rows = None if features is None else (features[rows], labels[rows], units[rows], n_classes)
        self._cuts: FeatureCuts | WordTest | None = None

    @property
    def cuts(self) -> FeatureCuts | WordTest | None:
        """None if the features are neither numbers nor documents."""
        if self._rows is not None:
            self._cuts = (WordTest if self._rows[0].ndim == 1 else FeatureCuts)(*self._rows)
            self._rows = None
        return self._cuts

    def __getstate__(self) -> dict[str, Any]:
        return {"_cuts": self.cuts, "_rows": None}

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self  # nothing changes it
