"""LEIP: label shift estimation with incremental prior update (Zhang, Batista and Kanhere 2025)."""

import math
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.kernels.quantify.leip import (
    FLOOR,
    SHORTLIST,
    fill_shortlists,
    finish_order,
    interpolate,
    label_bags,
    label_rows,
    split_bags,
)
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import (
    Posteriors,
    check_bags,
    check_choice,
    check_posteriors,
    is_number,
    range_length,
)
from priorbench.core.quantifiers.base.quantifier import LabelledEstimates, Prepared
from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.core.quantifiers.base.validation import is_pair
from priorbench.errors import InputError


def _empty_shortlists(n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    return np.zeros((n_rows, SHORTLIST + 1)), np.zeros((n_rows, SHORTLIST + 1), np.uint32)


_NO_SHORTLISTS = _empty_shortlists(0)


class _RankedPool(NamedTuple):
    pool: Posteriors
    order: np.ndarray
    rank: np.ndarray
    shortlists: tuple[np.ndarray, np.ndarray] = _NO_SHORTLISTS


class _Threshold(NamedTuple):
    """A fixed `tau`; or, if `below` is not negative, a place between two of a bag's sorted confidences."""

    tau: float
    below: int = -1
    fraction: float = 0.0


@dataclass(eq=False, repr=False)
class LEIP(SoftQuantifier):
    """Label shift estimation with incremental prior update (Zhang, Batista and Kanhere 2025).

    It first counts the top classes of the rows whose confidence, their largest posterior, reaches a threshold. It then
    labels the other rows from most to least confident, each under the prior that the counts so far give. Finally it
    corrects all rows to the resulting intermediate prior, and counts their top classes.

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    tau : float or None, default=None
        A fixed confidence threshold, from 0 to 1. None sets it for each bag, by `threshold_mode`.
    threshold_mode : {"recall", "precision"}, default="recall"
        The fraction of a bag that counts as confident is the lowest such score of any class on the validation data.
    count_smoothing : float, default=0.0
        The value at which each class's count starts. With 0, a class without a confident row is estimated as 0.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    retain_fraction_ : float or None
        The fraction of a bag that counts as confident. None with a fixed `tau`.
    tau_ : float
        The threshold of the last single bag.
    intermediate_prior_ : ndarray of shape (n_classes,)
        The intermediate prior of the last single bag.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    tau: float | None = None
    threshold_mode: str = "recall"
    count_smoothing: float = 0.0
    _: KW_ONLY
    calib: str | None = None
    random_state: Any = None

    def _validation_split(self) -> Any:
        splits = self.val_split is not None and (self.fit_classifier or is_pair(self.val_split))
        if splits and not self.needs_validation():
            warnings.warn(
                f"a fixed tau={self.tau} was set, so val_split will be ignored; pass val_split=None",
                stacklevel=4,
            )
        return self.val_split

    def aggregate(self, classif_posteriors: ArrayLike) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_posteriors`, and set `tau_` and `intermediate_prior_`."""
        return self._one_bag(classif_posteriors)[0]

    def predict_proba(self, instances: Any) -> np.ndarray:
        """Return the posteriors of the rows `instances`, corrected to their final intermediate prior."""
        _, pool, prior = self._one_bag(self.classify(instances))
        corrected = pool.posteriors * (_floored(prior) / self._source)
        return corrected / corrected.sum(axis=1, keepdims=True)

    def locked_out(self, posteriors: ArrayLike | Prepared, bags: ArrayLike) -> np.ndarray:
        """Find the classes that a bag's final intermediate prior rules out.

        Parameters
        ----------
        posteriors : array-like of shape (n_rows, n_classes) or Prepared
            The output of `classify` for the pool, or the result of `prepare`.
        bags : array-like of shape (n_bags, bag_size)
            Row numbers in the pool.

        Returns
        -------
        ndarray of bool, of shape (n_bags, n_classes)
            True where the class's count stayed 0.
        """
        prepared = self.prepare(posteriors)
        return self._run(prepared.state, check_bags(bags, prepared.size))[1] == 0

    def check_parameters(self) -> None:
        super().check_parameters()
        self._check_settings()
        if self.tau is None and self.val_split is None:
            raise InputError(
                "LEIP needs validation data to choose its threshold: set val_split to a number of folds, a fraction or "
                "a pair (X, y), or give a fixed tau"
            )

    def _check_settings(self) -> None:
        if self.tau is not None and not (is_number(self.tau) and 0 <= self.tau <= 1):
            raise InputError(f"tau must be None or a number from 0 to 1, not {self.tau!r}")
        if not (is_number(self.count_smoothing) and 0 <= self.count_smoothing < 1e100):
            raise InputError(f"count_smoothing must be a finite number, 0 or more, not {self.count_smoothing!r}")
        check_choice("threshold_mode", self.threshold_mode, ("recall", "precision"))

    def needs_validation(self) -> bool:
        return self.tau is None or self.calib is not None

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self.train_prevalence_ = self.label_prevalence_
        self._source = np.maximum(_floored(self.train_prevalence_), FLOOR)
        self.retain_fraction_ = None
        if self.tau is None:
            n_classes = len(self.classes_)
            top = validation.argmax(axis=1)
            hits = np.bincount(labels[top == labels], minlength=n_classes)
            totals = np.bincount(labels if self.threshold_mode == "recall" else top, minlength=n_classes)
            self.retain_fraction_ = float((hits[totals > 0] / totals[totals > 0]).min())

    def _threshold(self, bag_size: int) -> _Threshold:
        self._check_settings()  # tau and count_smoothing take effect without a refit, as in QuaPy
        if self.tau is not None:
            return _Threshold(float(self.tau))
        if self.retain_fraction_ is None:
            raise InputError("this LEIP was fitted with a fixed tau; fit it again to use tau=None")
        if not 0 < self.retain_fraction_ < 1:
            return _Threshold(math.inf if self.retain_fraction_ <= 0 else -math.inf)
        place = (bag_size - 1) * (1.0 - self.retain_fraction_)
        return _Threshold(math.nan, int(place), place - int(place))

    def prepare_pool(self, posteriors: np.ndarray) -> _RankedPool:
        pool = check_posteriors(posteriors, len(self.classes_))
        order = _by_confidence(pool, np.arange(len(pool.top)))
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order), dtype=order.dtype)
        shortlists = _empty_shortlists(len(order))
        fill_shortlists(pool.posteriors, *shortlists)
        return _RankedPool(pool, order, rank, shortlists)

    def estimate_bags(self, state: _RankedPool, bags: np.ndarray) -> np.ndarray:
        return self._run(state, bags)[0]

    def estimate_and_label(self, state: _RankedPool, bags: np.ndarray) -> LabelledEstimates:
        def labels() -> np.ndarray:
            # The estimates skip the rows whose class cannot change, so they leave no labels behind.
            found = np.empty(bags.shape, np.uint32)
            self._run(state, bags, found)
            return found.view(np.int32)

        return self.estimate_bags(state, bags), labels

    def _run(
        self, ranked: _RankedPool, bags: np.ndarray, labels: np.ndarray | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each bag's prevalences, and the counts behind its final intermediate prior."""
        pool, order, rank, shortlists = ranked
        posteriors, top, confidence, rivalry = pool
        n_bags, size = bags.shape
        n_classes = len(self.classes_)
        threshold = self._threshold(size)
        bits = (len(order) - 1).bit_length()
        counts = np.empty((n_bags, n_classes))
        tallies = np.zeros((n_bags, n_classes), np.int64)

        def run(start: int, stop: int) -> None:
            some = bags[start:stop]
            confident = tallies[start:stop]
            doubtful = np.empty(some.shape, np.uint32), np.empty(len(some), np.int64)
            sorting = np.empty(size, np.uint32), np.empty(256, np.uint32)
            split_bags(top, confidence, order, rank, bits, some, *threshold, confident, *doubtful, *sorting)
            counts[start:stop] = confident + float(self.count_smoothing)
            final = np.empty((1, size), np.uint32) if labels is None else labels[start:stop]
            results = counts[start:stop], tallies[start:stop], final
            priors = self.train_prevalence_, self._source
            scratch = np.empty((2, n_classes))
            label_bags(posteriors, top, rivalry, *shortlists, some, *doubtful, *priors, *results, *scratch)

        for_each_range(run, n_bags, range_length(size * (8 + n_classes // 8)))
        return tallies / size, counts

    def _one_bag(self, given: ArrayLike) -> tuple[np.ndarray, Posteriors, np.ndarray]:
        """Return one bag's prevalences, its checked posteriors and its final intermediate prior.

        Unlike a pool, one bag needs only its rows below the threshold sorted, and may be too large for one kernel call.
        """
        self._require_fit()
        pool = self._summarise(given)
        size = len(pool.top)
        n_classes = len(self.classes_)
        tau, below, fraction = self._threshold(size)
        if below >= 0:
            parted = np.partition(pool.confidence, below)
            tau = interpolate(parted[below], parted[min(below + 1, size - 1) :].min(), fraction)
        doubtful = _by_confidence(pool, (pool.confidence < tau).nonzero()[0])

        def label(rows: np.ndarray, counts: np.ndarray, incremental: bool) -> np.ndarray:
            labels = np.empty_like(rows)
            scratch = np.empty((2, n_classes))
            known = pool.posteriors, pool.top, pool.rivalry, *_NO_SHORTLISTS
            label_rows(*known, rows, self._source, counts, incremental, labels, *scratch)
            return labels

        step = range_length(4 + n_classes // 8)
        confident = -np.bincount(pool.top[doubtful], minlength=n_classes)
        for start in range(0, size, step):
            confident += np.bincount(pool.top[start : start + step], minlength=n_classes)
        counts = confident + float(self.count_smoothing)
        if len(doubtful) == size:  # no confident row: the first is corrected with the source prior itself
            first = pool.posteriors[doubtful[0]] * (_floored(self.train_prevalence_) / self._source)
            counts[(first / max(first.sum(), FLOOR)).argmax()] += 1.0
            doubtful = doubtful[1:]
        for start in range(0, len(doubtful), step):
            label(doubtful[start : start + step], counts, True)
        tallies: list[np.ndarray] = []

        def tally(start: int, stop: int) -> None:
            labels = label(np.arange(start, stop, dtype=np.uint32), counts, False)
            tallies.append(np.bincount(labels, minlength=n_classes))

        for_each_range(tally, size, step)
        prior = counts / counts.sum()
        self.tau_ = tau
        self.intermediate_prior_ = prior
        return sum(tallies[1:], tallies[0]) / size, pool, prior


def _floored(prior: np.ndarray) -> np.ndarray:
    prior = np.maximum(prior, FLOOR)
    return prior / prior.sum()


def _by_confidence(pool: Posteriors, rows: np.ndarray) -> np.ndarray:
    """`rows` from most to least confident, in an order that depends on their values alone."""
    # Sorting integers that hold the rounded confidence above the row number is several times faster than argsort.
    row_bits = len(pool.top).bit_length()
    keys = (pool.confidence[rows] * -(2.0 ** (61 - row_bits))).astype(np.int64)
    keys <<= row_bits
    keys |= rows
    keys.sort()
    order = (keys & ((1 << row_bits) - 1)).astype(np.uint32)
    keys >>= row_bits
    finish_order(pool.posteriors, pool.confidence, keys, order, np.empty_like(order))
    return order
