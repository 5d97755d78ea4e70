"""Adjusted counts at other thresholds than the classifier's own, read off one rate curve (Forman 2006, 2008)."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import check_posteriors, holds_labels, range_length
from priorbench.core.quantifiers.base.kinds import TwoClasses
from priorbench.core.quantifiers.base.quantifier import Prepared
from priorbench.core.quantifiers.base.quapy_import import quapy
from priorbench.core.quantifiers.methods.matching.representations import cell_counts
from priorbench.errors import InputError


def rate_curve(scores: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the distinct scores in rising order, and the true and false positive rates with each as the threshold."""
    thresholds, places = np.unique(scores, return_inverse=True)

    def rate(label: int) -> np.ndarray:
        counts = np.bincount(places[labels == label], minlength=len(thresholds))
        reaching = counts[::-1].cumsum()[::-1]
        return reaching / reaching[0]

    return thresholds, rate(1), rate(0)


def _score_method(classifier: Any) -> str:
    on_posteriors = isinstance(classifier, PrecomputedPosteriors) or getattr(classifier, "gives_out_of_fold", False)
    return "decision_function" if hasattr(classifier, "decision_function") and not on_posteriors else "predict_proba"


@dataclass(eq=False, repr=False)
class _Thresholds(TwoClasses):
    """The median over the chosen thresholds of (share that reaches it − fpr) / (tpr − fpr), clipped to [0, 1].

    Scores are the classifier's `decision_function`, or else the log-odds of its posteriors.
    """

    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = 5
    _: KW_ONLY
    random_state: Any = None

    @abstractmethod
    def _choose(self, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
        """Return the positions of the thresholds to use, in rising order. Only those with tpr ≠ fpr are passed in."""

    def _output_method(self, classifier: Any) -> str:
        return _score_method(classifier)

    def _classifier_method(self) -> str:
        return _score_method(quapy.environ["DEFAULT_CLS"] if self.classifier is None else self.classifier)

    def _fit_validation(self, predictions: Any, labels: Any) -> None:
        self._takes_scores = holds_labels(predictions)
        self.fit_correction(self._read(predictions)[1], labels)

    def _read(self, predictions: Any) -> tuple[int, np.ndarray]:
        if holds_labels(predictions) != self._takes_scores:
            fitted_on = "one score for each row" if self._takes_scores else "posteriors"
            raise InputError(f"this {type(self).__name__} was fitted on {fitted_on}; pass the output of its classify")
        if not self._takes_scores:
            logs = np.log(np.maximum(check_posteriors(predictions, 2).posteriors, np.finfo(np.float64).tiny))
            return len(logs), logs[:, 1] - logs[:, 0]
        scores = np.asarray(predictions, dtype=np.float64)
        if not len(scores):
            raise InputError("the scores are empty; a bag needs at least one row")
        missing = np.isnan(scores)
        if missing.any():
            raise InputError(f"the score of row {missing.argmax()} is NaN; drop the row or mend the classifier")
        return len(scores), scores

    def bound_bags(self, prepared: Prepared, bags: np.ndarray, repeats: np.ndarray, z: float) -> np.ndarray:
        """Widen the bands by a tenth, since the rehearsals choose other thresholds than the whole fit does."""
        return super().bound_bags(prepared, bags, repeats, 1.1 * z)

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self.require_every_class(labels)
        curve = np.array(rate_curve(validation, labels))
        curve = curve[:, curve[1] != curve[2]]
        curve = curve[:, self._choose(*curve[1:])]
        # With no threshold that tells the classes apart, count the positive scores.
        self.thresholds_, self.tprs_, self.fprs_ = curve.copy() if curve.size else np.array([[0.0], [1.0], [0.0]])

    def prepare_pool(self, pool: np.ndarray) -> np.ndarray:
        """How many thresholds each row fails to reach."""
        return as_input(len(self.thresholds_) - self.thresholds_.searchsorted(pool, side="right")[:, None], np.uint32)

    def estimate_bags(self, state: np.ndarray, bags: np.ndarray) -> np.ndarray:
        count = len(self.thresholds_)
        second = np.empty(len(bags))
        fprs = self.fprs_[::-1].copy()
        gaps = (self.tprs_ - self.fprs_)[::-1].copy()

        def adjust(start: int, stop: int) -> None:
            shares = cell_counts(state, bags[start:stop], count + 1).cumsum(axis=1)[:, :-1] / bags.shape[1]
            shares -= fprs
            shares /= gaps
            shares.partition(count // 2, axis=1)  # np.median asks for two places, which is several times slower
            lower_middle = shares[:, : (count + 1) // 2].max(axis=1)
            upper_middle = shares[:, count // 2]
            second[start:stop] = (lower_middle.clip(0, 1) + upper_middle.clip(0, 1)) / 2

        for_each_range(adjust, len(bags), range_length(bags.shape[1] + 8 * count))
        return np.column_stack([1 - second, second])


def _least(costs: np.ndarray) -> np.ndarray:
    """Return the position of the least cost. Ties are common, and QuaPy breaks them by argsort, not by argmin."""
    return costs.argsort()[:1]


class T50(_Thresholds):
    """The adjusted count at the threshold whose true positive rate is nearest to 0.5.

    The adjusted count is (q − fpr) / (tpr − fpr), clipped to [0, 1]. q is the fraction of the bag whose score reaches
    the threshold, and the rates come from the validation data. For two classes only (Forman 2006, 2008).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    thresholds_, tprs_, fprs_ : ndarray
        The thresholds in use, and their true and false positive rates.
    """

    def _choose(self, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
        return _least(abs(tpr - 0.5))


class MAX(_Thresholds):
    """The adjusted count at the threshold that maximises tpr − fpr.

    The adjusted count is (q − fpr) / (tpr − fpr), clipped to [0, 1]. q is the fraction of the bag whose score reaches
    the threshold, and the rates come from the validation data. For two classes only (Forman 2006, 2008).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    thresholds_, tprs_, fprs_ : ndarray
        The thresholds in use, and their true and false positive rates.
    """

    def _choose(self, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
        return _least(fpr - tpr)


class X(_Thresholds):
    """The adjusted count at the threshold where tpr is nearest to 1 − fpr.

    The adjusted count is (q − fpr) / (tpr − fpr), clipped to [0, 1]. q is the fraction of the bag whose score reaches
    the threshold, and the rates come from the validation data. For two classes only (Forman 2006, 2008).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    thresholds_, tprs_, fprs_ : ndarray
        The thresholds in use, and their true and false positive rates.
    """

    def _choose(self, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
        return _least(abs(1 - (tpr + fpr)))


class MS(_Thresholds):
    """Median sweep: the median of the adjusted counts at all thresholds.

    The adjusted count is (q − fpr) / (tpr − fpr), clipped to [0, 1]. q is the fraction of the bag whose score reaches
    the threshold, and the rates come from the validation data. For two classes only (Forman 2006, 2008).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    thresholds_, tprs_, fprs_ : ndarray
        The thresholds in use, and their true and false positive rates.
    """

    def _choose(self, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
        return np.arange(len(tpr))


class MS2(_Thresholds):
    """Median sweep over the thresholds at which tpr − fpr exceeds 0.25.

    The adjusted count is (q − fpr) / (tpr − fpr), clipped to [0, 1]. q is the fraction of the bag whose score reaches
    the threshold, and the rates come from the validation data. For two classes only (Forman 2006, 2008).

    Parameters
    ----------
    classifier : estimator or None, default=None
        A scikit-learn classifier. None means QuaPy's default, logistic regression.
    fit_classifier : bool, default=True
        If False, `classifier` is already fitted, and the rows given to `fit` serve for validation.
    val_split : int, float, tuple, splitter, list or None, default=5
        The validation data: a number of folds, a fraction to hold out, a pair (X, y), a splitter or a list of folds.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the split when `val_split` is a fraction.

    Attributes
    ----------
    thresholds_, tprs_, fprs_ : ndarray
        The thresholds in use, and their true and false positive rates.
    """

    def _choose(self, tpr: np.ndarray, fpr: np.ndarray) -> np.ndarray:
        return np.flatnonzero(tpr - fpr > 0.25)
