"""CC and PCC: the share of each predicted class, and the mean posterior."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from priorbench.core.kernels.quantify.bags import count_classes
from priorbench.core.kernels.quantify.rows import checked_mean, sum_rows, weighted_top
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.fitting import prefitted
from priorbench.core.quantifiers.base.inputs import Posteriors, as_matrix, bad_row_error, range_length
from priorbench.core.quantifiers.base.kinds import CrispQuantifier, Decisions
from priorbench.core.quantifiers.base.quantifier import Quantifier
from priorbench.core.quantifiers.base.soft import SoftQuantifier


def class_shares(top: np.ndarray, bags: np.ndarray, n_classes: int) -> np.ndarray:
    """The share of each bag's rows that were predicted as each class."""
    counts = np.zeros((len(bags), n_classes), np.int64)

    def count(start: int, stop: int) -> None:
        count_classes(top, bags[start:stop], counts[start:stop])

    for_each_range(count, len(bags), range_length(2 * bags.shape[1]))
    return counts / bags.shape[1]


def mean_posteriors(posteriors: np.ndarray, bags: np.ndarray) -> np.ndarray:
    """Each bag's mean row, normalised."""
    sums = np.zeros((len(bags), posteriors.shape[1]))

    def add(start: int, stop: int) -> None:
        sum_rows(posteriors, bags[start:stop], sums[start:stop])

    for_each_range(add, len(bags), range_length(bags.shape[1] * (1 + posteriors.shape[1] // 2)))
    return sums / sums.sum(axis=1, keepdims=True)


def corrected_labels(pool: Posteriors, bags: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's top class once multiplied by its bag's class weights."""
    labels = np.empty(bags.shape, np.int32)

    def label(start: int, stop: int) -> None:
        weighted_top(pool.posteriors, pool.top, pool.rivalry, bags[start:stop], weights[start:stop], labels[start:stop])

    for_each_range(label, len(bags), range_length(4 * bags.shape[1]))
    return labels


class _Unadjusted(Quantifier):
    """Base class of CC and PCC. They learn only a classifier, so with a fitted one they need no call to `fit`."""

    gives_intervals = False
    _followed: Any = None  # the classes_ of a fitted classifier that was taken without a call to `fit`

    def needs_validation(self) -> bool:
        return False

    def _require_classifier(self) -> None:
        self._take_prefitted()
        super()._require_classifier()

    def _adopt(self, fitted: Any, y: ArrayLike, role: str) -> None:
        super()._adopt(fitted, y, role)
        self._followed = None

    def _require_fit(self) -> None:
        self._take_prefitted()
        super()._require_fit()

    def _take_prefitted(self) -> None:
        if self.fit_classifier or self.needs_validation():
            return
        if self.classifier_ is not None:
            # If `fit` was never called, follow a classifier that has since been replaced or refitted.
            is_current = self.classifier_ is self._given and self._followed is self._given.classes_
            if self._followed is None or is_current:
                return
        classes = prefitted(self._given, self._classifier_method()).classes_
        self._adopt(self._given, classes, "training")
        self.aggregation_fit(None, None)
        self._followed = classes


class CC(_Unadjusted, CrispQuantifier):
    """Classify and count: p(k) is the fraction of the bag's rows that are predicted as class k (Forman 2008).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and no call to `fit` is needed.
    """

    def aggregate(self, classif_predictions: ArrayLike) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_predictions`, which are predicted labels or posteriors."""
        self._require_fit()
        size, decisions = self._read(classif_predictions)
        return np.bincount(decisions.top, minlength=len(self.classes_)) / size

    def estimate_bags(self, state: Decisions, bags: np.ndarray) -> np.ndarray:
        return class_shares(state.top, bags, len(self.classes_))


@dataclass(eq=False, repr=False)
class PCC(_Unadjusted, SoftQuantifier):
    """Probabilistic classify and count: p is the mean posterior of the bag's rows (Bella et al. 2010).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=None
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
        None means 5 folds if other settings need validation data.
    calib : {"ts", "bcts", "nbvs", "vs"} or None, default=None
        How to recalibrate the posteriors on the validation data. None leaves them as they are.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.
    """

    folds_on_demand = True

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = None
    _: KW_ONLY
    calib: str | None = None
    random_state: Any = None

    def aggregate(self, classif_posteriors: ArrayLike) -> np.ndarray:
        """Estimate one bag's prevalences from `classif_posteriors`, the posteriors of its rows."""
        self._require_fit()
        if self.calibration_ is not None:
            return super().aggregate(classif_posteriors)
        posteriors = as_matrix(classif_posteriors, len(self.classes_))
        mean = np.zeros(len(self.classes_))
        row = checked_mean(posteriors, mean)
        if row >= 0:
            raise bad_row_error(posteriors, row)
        return mean

    def needs_validation(self) -> bool:
        return self.calib is not None

    def estimate_bags(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        return mean_posteriors(state, bags)
