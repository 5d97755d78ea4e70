"""Recognises the labelled rows in a new file, as when someone labels a part of a file and then estimates all of it.

The classifier was fitted on those rows, so it is too sure of them. They count by their labels instead. On coarse
columns a new row can also equal a labelled one by chance. Good and Turing's estimate says how often: the labelled rows
that occur once will be met about as often as those that occur twice were.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import bdtrc

from priorbench.core.sampling.equal_rows import as_numbers, row_hashes
from priorbench.core.sampling.units import MOST_BY_CHANCE, are_independent, find_copies, ties_stay_in_units
from priorbench.datasets import Dataset, take_rows
from priorbench.suites.experiments.copies import copies_of

_LEVEL = 0.001
_MOST_MISTAKEN = 0.1  # of the rows that take a label, the share that may be equal by chance
_NO_CHANCE = 0.01  # pairs of labelled rows that are expected to be equal
_MOST_COLUMNS = 200


class Match(NamedTuple):
    """For each row of a bag, the position of the labelled row that it equals, and what follows from that."""

    places: np.ndarray
    takes_label: np.ndarray
    takes_posteriors: np.ndarray


class LabelledRows:
    """The hashes of the distinct labelled rows, with their labels and their out-of-fold posteriors.

    `dataset` is None for a stored fit that kept no hashes.
    """

    def __init__(self, dataset: Dataset | None, posteriors: np.ndarray | None = None) -> None:
        self.hashes = np.empty(0, np.uint64)
        self.ties_are_copies = False
        self.is_coarse = False
        if dataset is None:
            return
        hashes = row_hashes(dataset.X)
        self.hashes, firsts, codes, self.counts = np.unique(hashes, True, True, True)
        self.labels = sparse.csr_array((1 / self.counts[codes], (codes, dataset.y)))
        self.posteriors = None if posteriors is None else posteriors[firsts].astype(np.float32)
        has_copies = not are_independent(copies_of(dataset))
        expected = _pairs_by_chance(take_rows(dataset.X, firsts), dataset)
        pairs = float(np.count_nonzero(self.counts == 2) + 1)
        is_explained = has_copies or len(firsts) == len(hashes)
        self.ties_are_copies = is_explained and expected < _NO_CHANCE
        self.is_coarse = not has_copies and len(firsts) < (1 - MOST_BY_CHANCE) * len(hashes)
        if self.ties_are_copies or (has_copies and ties_stay_in_units(codes, dataset.y)):
            self.is_single = np.ones(len(firsts), bool)
            pairs = min(pairs, expected)
        else:
            self.is_single = self.counts == 1
        # The chance that one new row equals a given single one.
        self.chance = 2 * pairs / max(len(firsts) * self.is_single.sum(), 1)

    def match(self, hashes: np.ndarray) -> Match | None:
        """Match the rows of one bag. None unless more of them equal labelled rows than chance explains."""
        if not len(self.hashes):
            return None
        places = self.hashes.searchsorted(hashes).clip(max=len(self.hashes) - 1)
        is_equal = self.hashes[places] == hashes
        if not is_equal.any():
            return None
        singles = self.is_single.sum()
        met = self.is_single[np.unique(places[is_equal])].sum()
        by_chance = -np.expm1(-self.chance * len(hashes))
        if not met or bdtrc(met - 1, singles, by_chance) >= _LEVEL:
            return None
        # A labelled row accounts for one new row. Its label says nothing certain of a second one that looks the same.
        is_matched = is_equal & (_turns(hashes) < self.counts[places])
        present = (met / singles - by_chance) / (1 - by_chance) * self.counts.sum()
        is_certain = self.ties_are_copies or (1 - _MOST_MISTAKEN) * is_matched.sum() <= present
        takes_label = is_matched & is_certain
        return Match(places, takes_label, (is_equal if self.ties_are_copies else is_matched) & ~takes_label)

    def mend(self, posteriors: np.ndarray, match: Match) -> None:
        """Replace the posteriors of a bag's rows that the classifier has seen."""
        posteriors[match.takes_label] = self.labels[match.places[match.takes_label]].toarray()
        if self.posteriors is not None:
            held_out = self.posteriors[match.places[match.takes_posteriors]].astype(np.float64)
            posteriors[match.takes_posteriors] = held_out / held_out.sum(axis=1, keepdims=True)

    def copies(self, X: Any, rows: np.ndarray, hashes: np.ndarray, are_posteriors: bool) -> np.ndarray:
        """Find the copies among some new `rows`. Mostly the labelled rows have shown already what a tie means."""
        codes = pd.factorize(hashes)[0]
        if self.is_coarse:
            return np.arange(len(rows))
        if self.ties_are_copies or are_independent(codes):
            return codes
        return find_copies(take_rows(X, rows), are_posteriors=are_posteriors)


def _turns(hashes: np.ndarray) -> np.ndarray:
    """For each row, count the earlier ones that equal it."""
    order = hashes.argsort(kind="stable")
    turns = np.empty(len(hashes), np.intp)
    turns[order] = np.arange(len(hashes)) - hashes[order].searchsorted(hashes[order])
    return turns


def _pairs_by_chance(X: Any, dataset: Dataset) -> float:
    """Return how many pairs of these distinct rows would be equal, if their columns were independent."""
    if dataset.text_column is not None:
        return 0.0
    if sparse.issparse(X):
        X = X[:, np.argsort(-X.getnnz(axis=0), kind="stable")[:_MOST_COLUMNS]].toarray()
    columns = (as_numbers(X) if isinstance(X, pd.DataFrame) else X).T[:_MOST_COLUMNS]
    pairs = len(X) ** 2 / 2
    for column in columns[1:] if dataset.is_posteriors else columns:  # posteriors sum to 1
        pairs *= np.square(np.unique(column, return_counts=True)[1] / len(X)).sum()
        if pairs < _NO_CHANCE**4:
            break
    return float(pairs)
