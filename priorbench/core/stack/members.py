"""The learners of the stack. Their settings follow from the size of the data, which keeps a fit's time bounded."""

import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

NAMES = ("linear", "trees", "network")
FLOOR = 1e-3  # a forest's 0 means "under one vote", not "impossible"
_MOST_COLUMNS = 300  # for all but the linear learner
_MOST_ROWS = 50_000
_NETWORK_STEPS = 1500


def _learners(n_rows: int, n_columns: int, n_classes: int, seed: int) -> list[Any]:
    batch = min(int(np.clip(n_rows // 40, 32, 256)), n_rows)
    return [
        LogisticRegression(tol=1e-3),
        ExtraTreesClassifier(
            20,
            max_features=min(-(-n_columns // 3), 20),
            min_samples_leaf=1 + n_rows * n_classes // 400_000,  # each node stores a number for each class
            random_state=seed,
        ),
        MLPClassifier(
            (128,),
            alpha=batch / n_rows,
            batch_size=batch,
            learning_rate_init=0.01,
            max_iter=min(_NETWORK_STEPS * batch // n_rows, 60),
            random_state=seed,
        ),
    ]


class Members:
    """One of each learner, fitted on the same rows. `y` holds column numbers, and may miss some of `n_classes`."""

    def __init__(self, X: Any, y: np.ndarray, n_classes: int, rng: np.random.RandomState) -> None:
        if len(y) > _MOST_ROWS:
            # A class's first rows are sure of a place, so that no rare one is lost.
            order = rng.permutation(len(y))
            rows = np.union1d(order[:_MOST_ROWS], order[np.unique(y[order], return_index=True)[1]])
            X, y = X[rows], y[rows]
        self.n_classes, self.seen = n_classes, np.unique(y)
        self.learners = []
        if len(self.seen) == 1:
            return
        self.columns = _telling_columns(X, y)
        self.learners = _learners(len(y), len(self.columns), len(self.seen), rng.randint(2**31 - 1))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the steps are limited on purpose
            warnings.filterwarnings("ignore", "The number of unique classes")
            for learner, features in zip(self.learners, self._inputs(X), strict=True):
                learner.fit(features, y)

    def posteriors(self, X: Any) -> np.ndarray:
        """(learners, rows, classes)"""
        result = np.zeros((len(NAMES), X.shape[0], self.n_classes), np.float32)
        if not self.learners:
            result[..., self.seen] = 1
            return result
        for part, learner, features in zip(result, self.learners, self._inputs(X), strict=True):
            part[:, self.seen] = learner.predict_proba(features)
        return result

    def _inputs(self, X: Any) -> list[Any]:
        narrow = X[:, self.columns]
        return [X] + [narrow.toarray() if sparse.issparse(narrow) else narrow] * (len(NAMES) - 1)


def _telling_columns(X: Any, y: np.ndarray) -> np.ndarray:
    if X.shape[1] <= _MOST_COLUMNS:
        return np.arange(X.shape[1])
    with warnings.catch_warnings(action="ignore"):  # a constant column scores NaN, which sorts last
        return np.sort(np.argsort(-f_classif(X, y)[0], kind="stable")[:_MOST_COLUMNS])
