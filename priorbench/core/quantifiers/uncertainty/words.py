"""The documents' side of the shift test: whether a bag uses its words as some mixture of the classes does.

A document is the set of its words, scaled to length 1, with the commonest words weighted down. The statistic is the
squared distance from the bag's mean to the nearest mixture of the classes' means (Chen and Qin, 2010). It is summed
over pairs of documents from different units, so its mean is 0 in a sound bag. Words that training never saw count too,
and they are what shows a new topic. The test keeps hashes of words and the classes' means, and no documents.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse
from scipy.special import chdtrc

from priorbench.core.quantifiers.uncertainty.members import Members
from priorbench.core.sampling.units import unit_sizes
from priorbench.core.sampling.worth import tested_units

_MOST_LABELLED = 5000
_MOST_PAIRED = 800  # documents, whose pairs give the statistic's variance
_MOST_OF_A_BAG = 400
_MOST_CHARACTERS = 2000  # of a document
_COMMON = 0.05  # a word in a larger share of the documents is weighted down
_FEWEST_COMMON = 8  # units; a weight that followed a smaller count would follow its chance
_FREEDOM = 16  # of the chi-squared shape that allows for the statistic's long upper tail
_ALLOWANCE = 0.003  # in place of 1 / rows, for a bag and a labelled set of any size
_PASSES = 30
_SHARE_OF_LEVEL = 0.7
_SEPARATORS = bytes(code if code > 127 or chr(code).isalnum() else 32 for code in range(256))
_UNSPACED = r"([\p{Han}\p{Hiragana}\p{Katakana}]|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]{1,3})|[\p{P}\p{Z}]"


def as_documents(X: Any) -> np.ndarray | None:
    """Return the rows as an array of texts, or None if they are something else."""
    is_flat = isinstance(X, list | tuple) or getattr(X, "ndim", 0) == 1
    return np.asarray(X, dtype=object) if is_flat and len(X) and all(isinstance(one, str) for one in X) else None


def with_words(pvalues: np.ndarray, of_words: np.ndarray) -> np.ndarray:
    """Join the p-values of the rest of the shift test with those of the words, by Bonferroni's correction."""
    return np.minimum(pvalues / (1 - _SHARE_OF_LEVEL), of_words / _SHARE_OF_LEVEL).clip(max=1)


def _words(documents: Sequence[str] | np.ndarray) -> tuple[sparse.csr_array, np.ndarray]:
    """Return which words each document has, and a hash of each word."""
    cut = [text[:_MOST_CHARACTERS].lower().encode(errors="replace").translate(_SEPARATORS) for text in documents]
    others = [at for at, text in enumerate(cut) if not text.isascii()]
    spaced = pc.replace_substring_regex(pa.array([cut[at] for at in others], pa.large_string()), _UNSPACED, r" \1 ")
    for at, text in zip(others, spaced.to_pylist(), strict=True):
        cut[at] = text
    lists = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(pa.array(cut, pa.large_string())))
    words = lists.flatten().dictionary_encode()
    entries = np.ones(len(words)), words.indices.to_numpy().copy(), lists.offsets.to_numpy().copy()
    present = sparse.csr_array(entries, shape=(len(cut), len(words.dictionary)))
    present.sum_duplicates()
    present.data[:] = 1
    return present, pd.util.hash_array(words.dictionary.to_numpy(zero_copy_only=False), categorize=False)


def _by_code(codes: np.ndarray, count: int = 0) -> sparse.csr_array:
    shape = max(count, codes.max() + 1), len(codes)
    return sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), shape=shape)


def _squared_lengths(rows: sparse.csr_array) -> np.ndarray:
    return sparse.csr_array((rows.data**2, rows.indices, rows.indptr), shape=rows.shape).sum(axis=1)


def _nearest_mixture(products: np.ndarray, gram: np.ndarray) -> np.ndarray:
    """Return for each bag the shares q with the least q·Gq − 2 q·products, by moving shares between two classes."""
    bags = np.arange(len(products))
    shares = np.full(products.shape, 1 / len(gram))
    for _ in range(_PASSES + 2 * len(gram)):
        slopes = shares @ gram - products
        to = slopes.argmin(axis=1)
        away = np.where(shares > 0, slopes, -np.inf).argmax(axis=1)
        curvature = np.maximum(gram[to, to] + gram[away, away] - 2 * gram[to, away], 1e-12)
        step = np.minimum((slopes[bags, away] - slopes[bags, to]) / curvature, shares[bags, away])
        shares[bags, away] -= step
        shares[bags, to] += step
    return shares


class WordTest:
    """The classes' mean documents. `labels` are column numbers."""

    def __init__(self, documents: np.ndarray, labels: np.ndarray, units: np.ndarray, n_classes: int) -> None:
        units = tested_units(units)
        rows = np.random.default_rng(0).permutation(units.max() + 1)[units].argsort(kind="stable")[:_MOST_LABELLED]
        labels = labels[rows]
        units = pd.factorize(units[rows])[0]
        present, hashes = _words(documents[rows])
        order = hashes.argsort()
        self.hashes = hashes[order]
        present = present[:, order]
        common = max(_COMMON, _FEWEST_COMMON / (units.max() + 1))
        self.weights = np.minimum(common * len(rows) / present.sum(axis=0), 1)
        points = self._points(present, self.weights)
        classes = _by_code(labels, n_classes)
        sizes = np.maximum(classes.sum(axis=1), 1)
        self.means = sparse.csr_array((classes @ points).multiply(1 / sizes[:, None]))
        self.gram = self._between_units(points, labels, units, sizes)
        paired = slice(_MOST_PAIRED)
        self.spread, self.correlation = self._chance(points[paired], labels[paired], units[paired])
        self.class_sizes = sizes / np.maximum(1 + (classes @ unit_sizes(units) / sizes - 1) * self.correlation, 1)

    @staticmethod
    def _points(present: sparse.csr_array, weights: np.ndarray) -> sparse.csr_array:
        counts = np.diff(present.indptr)
        values = weights[present.indices] / np.sqrt(counts.repeat(counts))
        return sparse.csr_array((values, present.indices, present.indptr), shape=present.shape)

    def _between_units(self, points: Any, labels: np.ndarray, units: np.ndarray, sizes: np.ndarray) -> np.ndarray:
        """Return the mean product of two documents from different units, for each pair of classes."""
        # A column for each pair of a unit and a word, so that only the documents of one unit have a product.
        entries = points.tocoo()
        columns = pd.factorize(units[entries.row] * np.int64(points.shape[1]) + entries.col)[0]
        apart = sparse.csr_array((entries.data, (labels[entries.row], columns)), shape=(len(sizes), len(columns)))
        counts = _by_code(labels, len(sizes)) @ _by_code(units).T
        pairs = np.outer(sizes, sizes)
        overall = (self.means @ self.means.T).toarray()
        others = pairs - (counts @ counts.T).toarray()
        return np.where(others > 0, (overall * pairs - (apart @ apart.T).toarray()) / np.maximum(others, 1), overall)

    def _chance(self, points: Any, labels: np.ndarray, units: np.ndarray) -> tuple[float, float]:
        """Return the deviation of two documents' product within their classes, and the correlation in a unit."""
        with_means = (points @ self.means.T).toarray()[:, labels]
        overall = (self.means @ self.means.T).toarray()
        products = (points @ points.T).toarray() - with_means - with_means.T + overall[labels][:, labels]
        is_apart = units[:, None] != units
        pairs = max(is_apart.sum(), 1)
        products *= is_apart
        members = _by_code(units)
        of_rows = np.sqrt(np.square(products).sum() / pairs) + 1e-12
        of_units = np.sqrt(np.square(members @ (members @ products).T).sum() / pairs)
        others = unit_sizes(units).mean() - 1
        return of_rows, float(np.clip((of_units / of_rows - 1) / others, 0, 1)) if others else 1.0

    def test(self, documents: np.ndarray, bags: Sequence[np.ndarray], units: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the p-value and the z-score of each bag of row numbers. `units` has an entry for each document."""
        bags = [self._sample(rows.astype(np.intp)) for rows in bags]
        drawn, owners, sizes = Members.of(bags)
        used, places = np.unique(drawn, return_inverse=True)
        present, hashes = _words(documents[used])
        columns = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        is_known = self.hashes[columns] == hashes
        points = self._points(present, np.where(is_known, self.weights[columns], 1))[places]
        own_units = [pd.factorize(tested_units(units[rows], rows))[0] for rows in bags]
        cells = np.concatenate(own_units) + (sizes.cumsum() - sizes)[owners]
        sums = _by_code(owners) @ points
        in_unit = np.bincount(owners, unit_sizes(cells))
        of_cells = _squared_lengths(_by_code(cells) @ points)[cells] / unit_sizes(cells)
        others = sizes**2 - in_unit
        within = (_squared_lengths(sums) - np.bincount(owners, of_cells)) / np.maximum(others, 1)
        products = (sums[:, is_known] @ self.means[:, columns[is_known]].T).toarray() / sizes[:, None]
        shares = _nearest_mixture(products, self.gram)
        distances = within + ((shares @ self.gram - 2 * products) * shares).sum(axis=1)
        grain = (1 + (in_unit / sizes - 1) * self.correlation) / sizes + np.square(shares) @ (1 / self.class_sizes)
        scores = (others > 0) * distances / (np.sqrt(2) * self.spread * np.hypot(grain, _ALLOWANCE))
        return chdtrc(_FREEDOM, (_FREEDOM + np.sqrt(2 * _FREEDOM) * scores).clip(0)), scores

    @staticmethod
    def _sample(rows: np.ndarray) -> np.ndarray:
        if len(rows) <= _MOST_OF_A_BAG:
            return rows
        return np.random.default_rng(0).choice(rows, _MOST_OF_A_BAG, replace=False)
