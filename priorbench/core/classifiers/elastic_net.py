"""The cross-validated elastic net that biostatisticians use, solved by glmnet."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy.special import expit, log_expit, log_softmax, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from priorbench.errors import InputError

# Strengths fall from the least that keeps every weight at 0. Weak ones are slow to solve, so the longer path is only
# taken when the shorter one's last strength is its best.
_DECADES = (2, 4)
_PER_DECADE = 15


class ElasticNetLogisticCV(ClassifierMixin, BaseEstimator):
    """Logistic or multinomial regression under an elastic-net penalty, whose strength has the least held-out log-loss.

    The features are standardised for the penalty, and the input may be sparse. It needs the package python-glmnet.

    Parameters
    ----------
    l1_ratio : float, default=0.2
        The L1 share of the penalty.
    cv : int, default=5
        Stratified folds. A class's only row is never held out.
    random_state : int, RandomState or None, default=0
        Shuffles the rows into folds.

    Attributes
    ----------
    coef_ : ndarray of shape (1, n_features) or (n_classes, n_features)
    intercept_ : ndarray of shape (1,) or (n_classes,)
    strength_ : float
        The chosen strength, glmnet's λ.
    strengths_, cv_log_loss_ : ndarray
        The strengths that every fold solved, and the held-out log-loss of each.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "l1_ratio": [Interval(Real, 0, 1, closed="right")],
        "cv": [Interval(Integral, 2, None, closed="left")],
        "random_state": ["random_state"],
    }

    def __init__(self, *, l1_ratio: float = 0.2, cv: int = 5, random_state: Any = 0) -> None:
        self.l1_ratio = l1_ratio
        self.cv = cv
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64)
        check_classification_targets(y)
        classes, labels, counts = np.unique(y, return_inverse=True, return_counts=True)
        if len(classes) < 2:
            raise InputError(f"y holds only one class ({classes[0]}); the elastic net needs at least two.")
        if counts.max() < 2:
            raise InputError("Every class has one row, so none can be held out to choose the penalty. Add rows.")

        shuffled = check_random_state(self.random_state).permutation(len(labels))
        folds = np.empty(len(labels), dtype=np.intp)
        folds[shuffled[np.argsort(labels[shuffled], kind="stable")]] = np.arange(len(labels)) % self.cv
        folds[counts[labels] == 1] = -1

        for decades in _DECADES:
            whole = self._path(X, labels, n_lambda=_PER_DECADE * decades, min_lambda_ratio=10.0**-decades)
            losses = []
            for fold in np.unique(folds[folds >= 0]):
                held = folds == fold
                path = self._path(X[~held], labels[~held], lambda_path=whole.lambda_path_)
                losses.append(_log_losses(path, X[held], labels[held]))
            solved = min(map(len, losses))
            self.strengths_ = whole.lambda_path_[:solved]
            self.cv_log_loss_ = np.sum([loss[:solved] for loss in losses], axis=0) / np.sum(folds >= 0)
            best = self.cv_log_loss_.argmin()
            if best < _PER_DECADE * decades - 1:
                break
        self.classes_ = classes
        self.strength_ = float(self.strengths_[best])
        self.coef_ = whole.coef_path_[..., best].copy()
        self.intercept_ = whole.intercept_path_[:, best].copy()
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """The logit of `classes_[1]`, or with more classes a column for each."""
        check_is_fitted(self, "coef_")
        logits = validate_data(self, X, accept_sparse="csr", reset=False) @ self.coef_.T + self.intercept_
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> np.ndarray:
        logits = self.decision_function(X)
        return expit(np.column_stack([-logits, logits])) if logits.ndim == 1 else softmax(logits, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _path(self, X: Any, labels: np.ndarray, **strengths: Any) -> Any:
        try:
            from glmnet import LogitNet
        except ImportError as error:
            raise ImportError("enet-cv needs python-glmnet. Install priorbench with its extra 'glmnet'.") from error
        return LogitNet(alpha=self.l1_ratio, n_splits=0, **strengths).fit(X, labels)


def _log_losses(path: Any, X: Any, labels: np.ndarray) -> np.ndarray:
    """Return the log-loss, summed over the rows, at each strength of a fitted path."""
    logits = np.stack([X @ coef for coef in path.coef_path_], axis=1) + path.intercept_path_
    if logits.shape[1] == 1:
        return -log_expit(logits[:, 0] * (2 * labels - 1)[:, None]).sum(axis=0)
    return -log_softmax(logits, axis=1)[np.arange(len(labels)), labels].sum(axis=0)
