"""The learners of the stack. Their settings follow from the size of the data, which keeps a fit's time bounded."""

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import f_classif
from sklearn.utils.extmath import row_norms

from priorbench.core.classifiers.logistic import CompiledLogisticRegression
from priorbench.core.classifiers.stack.boosted_trees import BoostedTrees
from priorbench.core.classifiers.stack.forest import Forest
from priorbench.core.classifiers.stack.network import Network
from priorbench.core.sampling.thinning import cut_largest_classes

# Added to posteriors before the logarithm: a forest's 0 means "under one vote", not "impossible".
_FLOOR = 1e-3
_FLOOR_PER_SHARE = 0.03  # a rare class gets less, or the floor would drown what is known of it
_MOST_ROWS = 50_000


def _linear(X: Any, n_classes: int) -> Any:
    # The prior variance of a logit stays bounded, however wide the data.
    return CompiledLogisticRegression(C=100 / max(float(row_norms(X, squared=True).mean()), 100), tol=1e-3)


def _trees(X: Any, n_classes: int) -> Any:
    n_rows, n_columns = X.shape
    leaf = 1 + n_rows * n_classes // 400_000  # each node stores a number for each class
    return Forest(16, max_features=min(-(-n_columns // 3), 16), min_samples_leaf=leaf)


def _network(X: Any, n_classes: int) -> Any:
    n_rows = X.shape[0]
    batch = min(int(np.clip(n_rows // 16, 64, 256)), n_rows)
    epochs = min(1300 * batch // n_rows, 30)
    return Network(batch, epochs)


def _boosting(X: Any, n_classes: int) -> Any:
    n_rows, n_columns = X.shape
    rounds = int(np.clip(min(160, 7e7 / (n_rows * n_columns)) // n_classes, 8, 30))
    return BoostedTrees(rounds, min_leaf=int(np.clip(n_rows // 10, 2, 20)))


class Learner(NamedTuple):
    make: Callable[[Any, int], Any]
    most_columns: int | None = None  # None: all, and sparse ones as they are
    most_classes: float = np.inf
    refit: bool = False  # predict with one fit on all rows, because the five folds' fits would be slow


LEARNERS = {
    "linear": Learner(_linear),
    "trees": Learner(_trees, most_columns=300),
    "network": Learner(_network, most_columns=300),
    "boosting": Learner(_boosting, most_columns=100, most_classes=40, refit=True),
}


class Member:
    """A fitted learner. `y` holds column numbers, and may miss some of the `n_classes`."""

    def __init__(self, learner: Learner, X: Any, y: np.ndarray, n_classes: int, rng: np.random.RandomState) -> None:
        sizes = np.bincount(y, minlength=n_classes)
        self.floors = np.minimum(_FLOOR_PER_SHARE * np.maximum(sizes, 1) / len(y), _FLOOR)
        if len(y) > _MOST_ROWS:
            rows = cut_largest_classes(y, _MOST_ROWS, rng)
            X = X[rows]
            y = y[rows]
        self.seen, kept = np.unique(y, return_counts=True)
        self.thinning = sizes[self.seen] / kept
        if len(self.seen) == 1:
            return
        self.columns = None if learner.most_columns is None else _telling_columns(X, y, learner.most_columns)
        X = self._input(X)
        self.model = learner.make(X, len(self.seen))
        seed = rng.randint(2**31 - 1)
        if "random_state" in self.model.get_params():
            self.model.set_params(random_state=seed)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the steps are limited on purpose
            warnings.filterwarnings("ignore", "The number of unique classes")
            self.model.fit(X, y)

    def scores(self, X: Any) -> np.ndarray:
        """Log-posteriors (rows, classes)."""
        X = X.astype(np.float64)  # in single precision, BLAS would round copies of a row visibly apart
        odds = self.model.predict_proba(self._input(X)) * self.thinning if len(self.seen) > 1 else np.ones((1, 1))
        odds = np.ascontiguousarray(odds.T)  # NumPy is slow along a short last axis
        posteriors = np.tile(self.floors[:, None], X.shape[0])
        posteriors[self.seen] += odds / odds.sum(axis=0)
        return np.log(posteriors).T

    def _input(self, X: Any) -> Any:
        if self.columns is None:
            return X
        return X[:, self.columns].toarray() if sparse.issparse(X) else X.take(self.columns, axis=1)


def _telling_columns(X: Any, y: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` columns with the largest ANOVA F-statistic."""
    if X.shape[1] <= count:
        return np.arange(X.shape[1])
    with warnings.catch_warnings(action="ignore"):  # a constant column scores NaN, which sorts last
        return np.sort(np.argsort(-f_classif(X, y)[0], kind="stable")[:count])
