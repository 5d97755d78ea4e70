"""The publications' classifier, and those of their quantifiers that differ from the catalogue's."""

from typing import Any, Self

import numpy as np
from scipy.special import ndtri
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold

from priorbench.core.classifiers.cumulative import CumulativeClassifier
from priorbench.core.quantifiers import DMx, DMy, Matching
from priorbench.core.quantifiers.methods.matching.composed import Pair
from priorbench.core.quantifiers.methods.matching.losses import Hellinger
from priorbench.core.quantifiers.methods.matching.representations import Histograms
from priorbench.core.sampling.folds import Fold, predict_out_of_fold
from priorbench.suites.spec.sklearn_versions import as_installed

_SEED = 42
_STRENGTHS = [10.0**power for power in range(-3, 4)]


class TunedCumulative(ClassifierMixin, BaseEstimator):
    """The cumulative classifier over liblinear. C is chosen once, on the two highest classes against the others."""

    gives_out_of_fold = True
    needs_order = True

    def fit(self, X: np.ndarray, y: np.ndarray, groups: None = None) -> Self:
        is_high = (y >= y.max() - 1).astype(int)
        strength = max(_STRENGTHS, key=lambda one: _g_mean(_liblinear(one), X, is_high))
        self.model_ = CumulativeClassifier(_liblinear(strength)).fit(X, y)
        self.classes_ = self.model_.classes_
        self.out_of_fold_proba_ = predict_out_of_fold(self.model_, "predict_proba", X, y, _old_folds(y, 20))
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict_proba(X)

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model_.predict(X)


def _liblinear(strength: float) -> LogisticRegression:
    params = {"C": strength, "solver": "liblinear", "max_iter": 1000, "random_state": _SEED}
    return LogisticRegression(**as_installed(LogisticRegression, params))


def _g_mean(classifier: Any, X: np.ndarray, y: np.ndarray) -> float:
    """The geometric mean of two classes' recalls, averaged over three folds."""
    scores = []
    for kept, held in _old_folds(y, 3):
        is_right = classifier.fit(X[kept], y[kept]).predict(X[held]) == y[held]
        scores.append(np.sqrt(np.prod(np.bincount(y[held], is_right) / np.bincount(y[held]))))
    return float(np.mean(scores))


def _old_folds(y: np.ndarray, count: int) -> list[Fold]:
    """The shuffled stratified folds of scikit-learn before 0.22."""
    fold_of = np.empty(len(y), int)
    for label in np.unique(y):
        rows = np.flatnonzero(y == label)
        for fold, (_, held) in enumerate(KFold(count, shuffle=True, random_state=_SEED).split(rows)):
            fold_of[rows[held]] = fold
    return [(np.flatnonzero(fold_of != fold), np.flatnonzero(fold_of == fold)) for fold in range(count)]


class _JoinedHellinger(Hellinger):
    """One distance over all histograms, laid end to end."""

    def fit(self, classes: np.ndarray, n_histograms: int) -> None:
        super().fit(classes, 1)


class _NormalBins(Histograms):
    """Bins of equal mass under a normal distribution with the classes' average mean and deviation."""

    def fit(self, points: np.ndarray, labels: np.ndarray) -> None:
        super().fit(points, labels)
        by_class = [points[labels == k] for k in range(labels.max() + 1)]
        means = np.mean([rows.mean(axis=0) for rows in by_class], axis=0)
        deviations = np.mean([rows.std(axis=0) for rows in by_class], axis=0)
        quantiles = ndtri(np.linspace(0, 1, self.n_bins + 1))
        for column in np.flatnonzero(deviations):
            self._edges[column] = means[column] + deviations[column] * quantiles


class NormalBinsHDX(DMx):
    """HDX of the two-class table."""

    def _pairs(self) -> list[Pair]:
        return [(_NormalBins(self.nbins, limits=(-0.5, 0.5)), _JoinedHellinger())]


class JoinedHDy(DMy):
    """HDy of the ordinal table."""

    def _pairs(self) -> list[Pair]:
        return [(Histograms(self.nbins), _JoinedHellinger())]


def _at_most(posteriors: np.ndarray) -> np.ndarray:
    return posteriors.argmax(axis=1)[:, None] <= np.arange(posteriors.shape[1])


def cumulated_acc(classifier: Any = None) -> Matching:
    """ACOrd: the earth mover's distance between counts of predicted labels."""
    return Matching(classifier, representation=_at_most, loss="manhattan")
