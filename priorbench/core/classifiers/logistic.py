"""The `logreg` that a suite puts under its quantifiers. A tuned suite fits it thousands of times."""

import warnings
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from scipy.optimize import minimize
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from priorbench.core.kernels.logistic.softmax import softmax_residuals
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.lanes import LANES, aligned
from priorbench.errors import InputError

_VALUES_PER_BLOCK = 1 << 16  # of features and logits, so that a block is still cached when its gradient is formed
_FEWEST_BLOCK_TILES = 8


class CompiledLogisticRegression(ClassifierMixin, BaseEstimator):
    """L2 logistic regression with scikit-learn's objective, optimiser and stopping rule, on a compiled loss.

    Parameters
    ----------
    C : float, default=1.0
        The inverse of the penalty's strength.
    class_weight : dict, "balanced" or None, default=None
        The weight of each class's rows.
    max_iter : int, default=100
        The most iterations of L-BFGS.
    tol : float, default=1e-4
        Stop once no entry of the mean loss's gradient is larger.

    Attributes
    ----------
    coef_, intercept_, n_iter_, classes_
        As in scikit-learn's LogisticRegression.
    """

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = {
        "C": [Interval(Real, 0, None, closed="right")],
        "class_weight": [dict, StrOptions({"balanced"}), None],
        "max_iter": [Interval(Integral, 1, None, closed="left")],
        "tol": [Interval(Real, 0, None, closed="left")],
    }

    def __init__(self, C: float = 1.0, class_weight: Any = None, max_iter: int = 100, tol: float = 1e-4) -> None:
        self.C = C
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.tol = tol

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the weights to a dense or sparse `X` and labels `y`."""
        self._validate_params()
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float64, order="C")
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise InputError(f"y holds only one class ({self.classes_[0]}); logistic regression needs two.")
        weights = np.ones(len(y))
        if self.class_weight is not None:
            weights = compute_class_weight(self.class_weight, classes=self.classes_, y=y)[labels]
        loss = _Loss(X, labels, len(self.classes_), weights, self.C)
        options = {"maxiter": self.max_iter, "maxls": 50, "gtol": self.tol, "ftol": 64 * np.finfo(float).eps}
        with one_blas_thread():
            found = minimize(loss, np.zeros(loss.shape).ravel(), method="L-BFGS-B", jac=True, options=options)
        if found.status:
            message = f"Logistic regression stopped after {found.nit} iterations without converging. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        parameters = found.x.reshape(loss.shape)
        self.coef_ = parameters[:, :-1].copy()
        self.intercept_ = parameters[:, -1].copy()
        self.n_iter_ = np.array([found.nit])
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        """Return the logits of the rows `X`: of `classes_[1]`, or of each class if there are more than two."""
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", reset=False)
        logits = X @ self.coef_.T + self.intercept_
        return logits[:, 0] if len(self.classes_) == 2 else logits

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the class probabilities of the rows `X`, of shape (n_rows, n_classes)."""
        logits = self.decision_function(X)
        return expit(np.column_stack([-logits, logits])) if logits.ndim == 1 else softmax(logits, axis=1)

    def predict(self, X: Any) -> np.ndarray:
        """Return the most probable class of each row of `X`."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Loss:
    """The weighted mean log-loss with the penalty. Each class's parameters are its weights and then its intercept."""

    def __init__(self, X: Any, labels: np.ndarray, n_classes: int, weights: np.ndarray, C: float) -> None:
        n_rows, n_features = X.shape
        self.shape = (1 if n_classes == 2 else n_classes, n_features + 1)
        self.penalty = np.append(np.full(n_features, 1 / (C * weights.sum())), 0.0)
        shares = weights / weights.sum()
        tiles_per_block = max(_VALUES_PER_BLOCK // (LANES * (n_classes + n_features)), _FEWEST_BLOCK_TILES)
        step = n_rows if sparse.issparse(X) else LANES * tiles_per_block
        parts = [slice(start, start + step) for start in range(0, n_rows, step)]
        self.blocks = [_Block(X[part], labels[part], shares[part]) for part in parts]
        self.n_classes = n_classes
        self.memory = aligned((n_classes + 2) * len(self.blocks[0].shares))

    def __call__(self, flat: np.ndarray) -> tuple[float, np.ndarray]:
        parameters = flat.reshape(self.shape)
        gradient = self.penalty * parameters
        loss = np.vdot(gradient, parameters) / 2
        for block in self.blocks:
            table = self.memory[: (self.n_classes + 2) * len(block.shares)].reshape(self.n_classes + 2, -1)
            margins = table[0]
            totals = table[1]
            table[2] = 0.0  # of two classes, the first has this logit
            logits = table[-len(parameters) :]
            block.multiply(parameters, logits)
            softmax_residuals(table[2:].ravel(), block.places, block.shares, margins, totals)
            loss += block.shares @ (margins + np.log(totals))
            gradient += logits @ block.columns.T
        return float(loss), gradient.ravel()


class _Block:
    """Some rows, transposed, with a feature of ones. Rows of no weight fill them up to a multiple of LANES."""

    def __init__(self, X: Any, labels: np.ndarray, shares: np.ndarray) -> None:
        n_rows, n_features = X.shape
        size = n_rows + -n_rows % LANES
        self.shares = np.pad(shares, (0, size - n_rows))
        self.places = (np.pad(labels, (0, size - n_rows)) * size + np.arange(size)).astype(np.uint64)
        if sparse.issparse(X):
            rows = sparse.hstack([X, np.ones((n_rows, 1))], format="csr")
            rows.resize(size, n_features + 1)
            self.columns = rows.T
        else:
            self.columns = aligned((n_features + 1) * size).reshape(-1, size)
            self.columns[:] = 1.0
            self.columns[:-1, :n_rows] = X.T

    def multiply(self, parameters: np.ndarray, logits: np.ndarray) -> None:
        if sparse.issparse(self.columns):
            logits[:] = parameters @ self.columns
        else:
            np.matmul(parameters, self.columns, out=logits)
