"""Applies a fit to many bags at once. Small bags share one pass through the classifier, and equal sizes one call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.core.quantifiers.uncertainty.evidence import evidence_of
from priorbench.core.quantifiers.uncertainty.words import WordTest, with_words
from priorbench.core.sampling.equal_rows import row_hashes
from priorbench.core.sampling.units import with_copies
from priorbench.core.sampling.worth import tested_units
from priorbench.datasets import take_rows
from priorbench.datasets.gaps import Gaps
from priorbench.datasets.ranges import Ranges
from priorbench.estimation.bags import Bag, Part
from priorbench.estimation.groups import Grouping
from priorbench.estimation.hedging import Hedge
from priorbench.estimation.overlap import LabelledRows
from priorbench.estimation.shares import LABEL_SHIFT, LABELS, LEVEL, UNCONFIRMED, BagEstimate
from priorbench.suites.experiments import adapter, checks, contract
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.documents import documents_of
from priorbench.suites.experiments.evaluate import Arrays, Check, FittedMethod, evaluate
from priorbench.suites.experiments.split import Pool

_MOST_TESTED_ROWS = 20_000  # beyond this, the shift test's power rests on the labelled rows alone
_FEWEST_TESTED_UNITS = 10  # with fewer, to pass the test shows nothing


class _Classified(NamedTuple):
    """The rows of a batch, as they were read, and what the passes made of them."""

    X: Any
    inputs: Any  # what the quantifier reads
    posteriors: np.ndarray
    is_tested: np.ndarray
    tested: Any  # the features of those rows
    outside: sparse.csr_array  # the values beyond the labelled ranges


class _Rest(NamedTuple):
    """The rows of a bag whose labels are not known, as positions in its batch, and the unit of each."""

    key: tuple[str, ...]
    rows: np.ndarray
    units: np.ndarray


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
    words: WordTest | None
    is_blind: bool  # whether the shift test passes any mixture of the labelled rows
    labelled: LabelledRows
    grouping: Grouping | None
    hedge: Hedge | None  # None leaves an unconfirmed bag the quantifier's estimate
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
        """Each bag's estimate, and its rows' posteriors. Neither depends on the other bags."""
        parts = [part for bag in batch for part in bag.parts]
        X = _gathered(parts)
        folds = np.full(X.shape[0], -1) if self.grouping is None else self.grouping.folds_of(parts)
        sizes = np.array([bag.size for bag in batch])
        spans = [slice(end - size, end) for size, end in zip(sizes, sizes.cumsum(), strict=True)]
        chances = np.random.default_rng(0).random(sizes.max())
        is_tested = np.concatenate([chances[:size] < _MOST_TESTED_ROWS / size for size in sizes])
        classified = self._passes(X, folds, is_tested)
        hashes = row_hashes(X)
        parted = [self._part(bag, span, classified, hashes[span]) for bag, span in zip(batch, spans, strict=True)]
        rests = [rest for rest, _ in parted if len(rest.rows)]
        estimates = iter(self._estimates(classified, rests) if rests else ())
        found = []
        for (rest, known), span in zip(parted, spans, strict=True):
            if not len(rest.rows):
                estimate = _all_known(rest.key, known)
            else:
                estimate = next(estimates).with_known(known) if known.any() else next(estimates)
            found.append((estimate, classified.posteriors[span]))
        return found

    def _passes(self, X: Any, folds: np.ndarray, is_tested: np.ndarray) -> _Classified:
        kept = []
        classified = []
        tested = []
        outside = []
        for start in range(0, X.shape[0], self.rows_per_pass):
            rows = np.arange(start, min(start + self.rows_per_pass, X.shape[0]))
            as_read = take_rows(X, rows)
            features = self.preprocessor.transform(self.gaps.filled(as_read))
            classified.append(features if self.model is None else self._classify(features, folds[rows]))
            tested.append(features[is_tested[rows]])
            outside.append(self.ranges.marks(as_read))
            if self.reads_features:
                kept.append(features)
        posteriors = adapter.checked_distributions(np.vstack(classified), (X.shape[0], self.n_classes), "posteriors")
        inputs = _stacked(kept) if kept else posteriors
        return _Classified(X, inputs, posteriors, is_tested, _stacked(tested), _stacked(outside))

    def _classify(self, features: Any, folds: np.ndarray) -> np.ndarray:
        """A row of a labelled group has the number of the fold whose classifier has not seen that group, or else -1."""
        if self.grouping is None or folds.max() < 0:
            return self.model.predict_proba(features)
        models = [*self.grouping.models, self.model]
        posteriors = np.empty((len(folds), self.n_classes))
        for fold in np.unique(folds):
            posteriors[folds == fold] = models[fold].predict_proba(features[folds == fold])
        return posteriors

    def _part(self, bag: Bag, span: slice, classified: _Classified, hashes: np.ndarray) -> tuple[_Rest, np.ndarray]:
        """Part a bag into its other rows, and the class counts of those that are rows of the labelled data."""
        is_rest = np.ones(len(hashes), bool)
        posteriors = classified.posteriors[span]
        match = self.labelled.match(hashes)
        if match is not None:
            self.labelled.mend(posteriors, match)
            is_rest = ~match.takes_label
        rows = span.start + np.flatnonzero(is_rest)
        units = self.labelled.copies(classified.X, rows, hashes[is_rest], self.model is None)
        if self.grouping is not None and len(rows):
            units = with_copies(self.grouping.codes(bag)[is_rest], units)
        return _Rest(bag.key, rows, units), posteriors[~is_rest].sum(axis=0)

    def _estimates(self, classified: _Classified, rests: list[_Rest]) -> list[BagEstimate]:
        """Estimate and test the rows whose labels are not known, as if the bags had no others."""
        members = [rest.rows for rest in rests]
        own_units = [tested_units(rest.units) for rest in rests]
        answers = self._shares(classified.inputs, _pooled(classified, rests, [rest.units for rest in rests]), members)
        shift_p = self._shift_p(classified, _pooled(classified, rests, own_units), members)
        means = np.array([classified.posteriors[rows].mean(axis=0) for rows in members])
        failed = self.ranges.test(classified.outside, members, own_units, means)
        correlation = evidence_of(self.tester).correlation
        places = classified.is_tested.cumsum() - 1
        found = []
        for at, rest in enumerate(rests):
            p, columns = failed.get(at, (1.0, ()))
            p = min(p, shift_p[at])
            basis = UNCONFIRMED if p < LEVEL else LABEL_SHIFT
            bounds = np.where(p < LEVEL, np.nan, answers["bounds"][at])
            if p >= LEVEL and (self.is_blind or np.count_nonzero(np.bincount(own_units[at])) < _FEWEST_TESTED_UNITS):
                p = np.nan
            size = len(rest.rows)
            repeats = 1 + (np.square(np.bincount(rest.units)).sum() / size - 1) * correlation
            shares = answers["estimated"][at]
            if basis == UNCONFIRMED and self.hedge is not None:
                rows = rest.rows[classified.is_tested[rest.rows]]
                features = classified.tested[places[rows]]
                shares = self.hedge.estimate(shares, means[at], features, classified.posteriors[rows])
            found.append(BagEstimate(rest.key, size, shares, bounds, p, means[at], basis, columns, repeats=repeats))
        return found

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

    def _shift_p(self, classified: _Classified, units: np.ndarray, members: list[np.ndarray]) -> np.ndarray:
        features = classified.tested
        is_classified = self.testers_model is not None
        posteriors = self.testers_model.predict_proba(features) if is_classified else features
        places = classified.is_tested.cumsum() - 1
        bags = [places[rows[classified.is_tested[rows]]] for rows in members]
        filled = [at for at, rows in enumerate(bags) if len(rows)]
        pvalues = np.ones(len(members))
        if filled:
            own = features if is_classified else None
            groups = units[classified.is_tested]
            found = self.tester.shift_test_bags(posteriors, [bags[at] for at in filled], features=own, groups=groups)
            pvalues[filled] = found.pvalue
        if self.words is None:
            return pvalues
        return with_words(pvalues, self.words.test(documents_of(classified.X), members, units)[0])


def _all_known(key: tuple[str, ...], counts: np.ndarray) -> BagEstimate:
    rows = round(counts.sum())
    shares = counts / rows
    bounds = np.column_stack([shares, shares])
    return BagEstimate(key, rows, shares, bounds, np.nan, shares, LABELS, labels=rows, known=shares)


def _pooled(classified: _Classified, rests: list[_Rest], units: list[np.ndarray]) -> np.ndarray:
    """Return the bags' `units` in one array, with an entry for each row of the batch. No two bags share a code."""
    pooled = np.zeros(len(classified.posteriors), np.intp)
    first = 0
    for rest, own in zip(rests, units, strict=True):
        pooled[rest.rows] = first + own
        first += own.max() + 1
    return pooled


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
