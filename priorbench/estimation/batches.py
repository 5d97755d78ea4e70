"""Applies a fit to many bags at once. Small bags share one pass through the classifier, and equal sizes one call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.core.sampling.units import find_copies
from priorbench.datasets import take_rows
from priorbench.datasets.gaps import Gaps
from priorbench.datasets.ranges import Ranges
from priorbench.estimation.bags import Bag, Part
from priorbench.estimation.shares import LABEL_SHIFT, LEVEL, UNCONFIRMED, BagEstimate
from priorbench.suites.experiments import adapter, checks, contract
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.evaluate import Arrays, Check, FittedMethod, evaluate
from priorbench.suites.experiments.split import Pool

_MOST_TESTED_ROWS = 20_000  # beyond this, the shift test's power rests on the labelled rows alone


@dataclass(frozen=True)
class BagEstimator:
    """The fitted steps from a bag's rows to its estimate. The models are None if the rows are posteriors."""

    n_classes: int
    gaps: Gaps
    preprocessor: Any
    model: Any
    quantifier: Any
    reads_features: bool
    testers_model: Any
    tester: Any
    ranges: Ranges
    rows_per_pass: int  # since prepared rows can be many times wider than a file's

    def batches(self, bags: Iterable[Bag]) -> Iterator[list[Bag]]:
        """Neighbours that fit in one pass together. A larger bag is alone."""
        batch: list[Bag] = []
        rows = 0
        for bag in bags:
            if batch and rows + bag.size > self.rows_per_pass:
                yield batch
                batch = []
                rows = 0
            batch.append(bag)
            rows += bag.size
        if batch:
            yield batch

    def estimate(self, batch: Sequence[Bag]) -> list[tuple[BagEstimate, np.ndarray]]:
        """Each bag's estimate, and its rows' posteriors."""
        X = _gathered([part for bag in batch for part in bag.parts])
        sizes = np.array([bag.size for bag in batch])
        members = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
        chances = np.random.default_rng(0).random(sizes.max())
        is_tested = np.concatenate([chances[:size] < _MOST_TESTED_ROWS / size for size in sizes])
        inputs, posteriors, tested, outside = self._passes(X, np.repeat(np.arange(len(batch)), sizes), is_tested)
        units = find_copies(X, are_posteriors=self.model is None)
        answers = self._shares(inputs, units, members)
        shift_p = self._shift_p(tested, units[is_tested], [is_tested[rows].sum() for rows in members])
        means = np.add.reduceat(posteriors, sizes.cumsum() - sizes) / sizes[:, None]
        failed = self.ranges.test(outside, sizes, means)
        found = []
        for at, (bag, rows) in enumerate(zip(batch, members, strict=True)):
            p, columns = failed.get(at, (1.0, ()))
            p = min(p, shift_p[at])
            basis = UNCONFIRMED if p < LEVEL else LABEL_SHIFT
            bounds = np.where(p < LEVEL, np.nan, answers["bounds"][at])
            estimate = BagEstimate(bag.key, len(rows), answers["estimated"][at], bounds, p, means[at], basis, columns)
            found.append((estimate, posteriors[rows[0] : rows[-1] + 1]))
        return found

    def _passes(self, X: Any, bag_of_row: np.ndarray, is_tested: np.ndarray) -> tuple[Any, np.ndarray, Any, Any]:
        """What the quantifier reads, the posteriors, the tested rows' features, and the counts outside the ranges."""
        members = sparse.csc_array((np.ones(len(bag_of_row)), (bag_of_row, np.arange(len(bag_of_row)))))
        kept = []
        classified = []
        tested = []
        outside: Any = 0
        for start in range(0, X.shape[0], self.rows_per_pass):
            rows = np.arange(start, min(start + self.rows_per_pass, X.shape[0]))
            features = self.preprocessor.transform(self.gaps.filled(take_rows(X, rows)))
            classified.append(features if self.model is None else self.model.predict_proba(features))
            tested.append(features[is_tested[rows]])
            outside += self.ranges.count(X, rows, members[:, rows])
            if self.reads_features:
                kept.append(features)
        posteriors = adapter.checked_distributions(np.vstack(classified), (X.shape[0], self.n_classes), "posteriors")
        return _stacked(kept) if kept else posteriors, posteriors, _stacked(tested), outside

    def _shares(self, inputs: Any, units: np.ndarray, members: list[np.ndarray]) -> Arrays:
        """`estimated`, and the 95% `bounds`, which are NaN if the quantifier has none."""
        method = FittedMethod(contract.as_fitted(self.quantifier), lambda pool: pool.features())
        wanted = [Check(checks.intervals)] if "intervals" in method.fitted.offers else []
        order = []
        chunks = []
        for positions, rows, bags in _by_size(members):
            order += positions
            pool = Pool(f"bags of {bags.shape[1]}", partial(take_rows, inputs, rows), units=units[rows])
            chunks.append(Bags(pool, bags, np.full((len(bags), self.n_classes), np.nan)))
        arrays = evaluate(method, chunks, wanted).arrays
        arrays.setdefault("bounds", np.full((len(members), self.n_classes, 2), np.nan))
        return {name: array[np.argsort(order)] for name, array in arrays.items()}

    def _shift_p(self, features: Any, units: np.ndarray, sizes: list[int]) -> np.ndarray:
        is_classified = self.testers_model is not None
        posteriors = self.testers_model.predict_proba(features) if is_classified else features
        pvalues = np.empty(len(sizes))
        for positions, rows, bags in _by_size(np.split(np.arange(sum(sizes)), np.cumsum(sizes)[:-1])):
            own = features[rows] if is_classified else None
            pvalues[positions] = self.tester.shift_test_bags(
                posteriors[rows], bags, features=own, groups=units[rows]
            ).pvalue
        return pvalues


def _by_size(members: list[np.ndarray]) -> Iterator[tuple[list[int], np.ndarray, np.ndarray]]:
    """For each size: the positions of its bags, their rows, and the bags within a pool of those rows alone."""
    groups = defaultdict(list)
    for at, rows in enumerate(members):
        groups[len(rows)].append(at)
    for size, positions in groups.items():
        rows = np.concatenate([members[at] for at in positions])
        yield positions, rows, np.arange(len(rows)).reshape(-1, size)


def _gathered(parts: list[Part]) -> Any:
    """The parts' rows in turn. Each source is indexed once, since that is slow for a DataFrame."""
    first = parts[0]
    if len(parts) == 1 and len(first.rows) == first.source.X.shape[0]:
        return first.source.X
    starts = np.cumsum([0, *(len(part.rows) for part in parts)])
    by_source = defaultdict(list)
    for at, part in enumerate(parts):
        by_source[part.source].append(at)
    blocks = [take_rows(source.X, np.concatenate([parts[at].rows for at in own])) for source, own in by_source.items()]
    places = np.concatenate([np.arange(starts[at], starts[at + 1]) for own in by_source.values() for at in own])
    return take_rows(_stacked(blocks), places.argsort())


def _stacked(matrices: list[Any]) -> Any:
    if len(matrices) == 1:
        return matrices[0]
    if isinstance(matrices[0], pd.DataFrame):
        return pd.concat(matrices, ignore_index=True)
    return sparse.vstack(matrices, "csr") if sparse.issparse(matrices[0]) else np.vstack(matrices)
