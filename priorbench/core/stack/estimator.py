"""StackedClassifier: unlike learners, blended by their out-of-fold log-loss."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.stack.features import Scaler, as_table, table_encoder
from priorbench.core.stack.folds import assign_folds
from priorbench.core.stack.members import FLOOR, NAMES, Members
from priorbench.core.stack.weights import fit_weights
from priorbench.errors import InputError
from priorbench.wording import name_classes

_VALUES_PER_CALL = 4_000_000
_NUMBERS: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "ensure_all_finite": "allow-nan"}


class StackedClassifier(ClassifierMixin, BaseEstimator):
    """Logistic regression, extra trees and a small network, with nothing to tune.

    After `fit`, `weights_` holds each learner's weight, `member_log_loss_` its out-of-fold log-loss, and
    `out_of_fold_proba_` each training row's posteriors from learners and weights that saw none of its fold, `folds_`.
    """

    gives_out_of_fold = True  # so a quantifier need not cross-validate it

    def __init__(self, random_state: Any = None) -> None:
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Rows with the same value of `groups` stay in one fold, as do copies of a row."""
        table = as_table(X)
        self._encoder = None if table is None else table_encoder(table)
        X, y = validate_data(self, X if self._encoder is None else self._encoder.fit_transform(table), y, **_NUMBERS)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"the labels hold one class only, {name_classes(self.classes_.tolist())}; two are needed")
        rng = check_random_state(0 if self.random_state is None else self.random_state)
        self._scaler = Scaler(X)
        X = self._scaler(X)
        self.folds_ = assign_folds(X, labels, groups, rng)
        with one_blas_thread():
            self._blend(*self._cross_validate(X, labels, rng), labels)
        return self

    def _cross_validate(self, X: Any, labels: np.ndarray, rng: np.random.RandomState) -> tuple[np.ndarray, np.ndarray]:
        """The learners' out-of-fold scores, and whether they had seen each row's class."""
        scores = np.empty((len(NAMES), len(labels), len(self.classes_)), np.float32)
        known = np.empty(len(labels), bool)
        self._members = []
        for fold in range(self.folds_.max() + 1):
            held = self.folds_ == fold
            members = Members(X[~held], labels[~held], len(self.classes_), rng)
            scores[:, held] = np.log(members.posteriors(X[held]) + FLOOR)
            known[held] = np.isin(labels[held], members.seen)
            self._members.append(members)
        return scores, known

    def _blend(self, scores: np.ndarray, known: np.ndarray, labels: np.ndarray) -> None:
        log_prior = np.log(np.bincount(labels) / len(labels))
        self.out_of_fold_proba_ = np.empty(scores.shape[1:])
        for fold in range(len(self._members)):
            held = self.folds_ == fold
            weights = fit_weights(scores[:, known & ~held], labels[known & ~held], log_prior)
            self.out_of_fold_proba_[held] = weights.posteriors(scores[:, held])
        self._weights = fit_weights(scores[:, known], labels[known], log_prior)
        self.weights_ = dict(zip(NAMES, self._weights.learners.tolist(), strict=True))
        losses = -scores[:, np.arange(len(labels)), labels].mean(axis=1)
        self.member_log_loss_ = dict(zip(NAMES, losses.tolist(), strict=True))

    def predict_proba(self, X: Any) -> np.ndarray:
        """The posteriors of each row, in the order of `classes_`."""
        check_is_fitted(self)
        if self._encoder is not None:
            table = as_table(X)
            X = self._encoder.transform(X if table is None else table)
        X = validate_data(self, X, reset=False, **_NUMBERS)
        result = np.empty((X.shape[0], len(self.classes_)))

        def fill(start: int, stop: int) -> None:
            rows = self._scaler(X[start:stop])
            scores = sum(np.log(members.posteriors(rows) + FLOOR) for members in self._members)
            result[start:stop] = self._weights.posteriors(scores / len(self._members))

        with one_blas_thread():
            for_each_range(fill, len(result), _VALUES_PER_CALL // (200 + 4 * len(self.classes_)))
        return result

    def predict(self, X: Any) -> np.ndarray:
        """The most probable class of each row."""
        top = self.predict_proba(X).argmax(axis=1)
        return self.classes_[top]

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "weights_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags
