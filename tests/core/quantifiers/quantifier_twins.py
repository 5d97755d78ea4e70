"""The quantifiers as their definitions read, QuaPy's as oracles, and posteriors to try them on."""

import warnings
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.base.quapy_import import import_quapy

quapy = import_quapy()


class Sample(NamedTuple):
    validation: np.ndarray
    labels: np.ndarray
    pool: np.ndarray
    pool_labels: np.ndarray

    def bags(self, n_bags, size, seed=0):
        """Bags of very different prevalences."""
        rng = np.random.default_rng(seed)
        chances = rng.dirichlet(np.ones(self.pool.shape[1]), n_bags)[:, self.pool_labels]
        return np.array([rng.choice(len(self.pool), size, p=row / row.sum()) for row in chances])


def generated(n_classes, seed=0, rows=300, separation=2.0):
    """Calibrated posteriors of overlapping classes of unequal size. No two rows tie."""
    rng = np.random.default_rng(seed)
    prior = rng.dirichlet(np.full(n_classes, 8.0))

    def draw():
        labels = np.concatenate([np.arange(n_classes), rng.choice(n_classes, rows, p=prior)])
        features = rng.normal(size=(len(labels), n_classes)) + separation * np.eye(n_classes)[labels]
        joint = prior * np.exp(separation * features)
        return joint / joint.sum(axis=1, keepdims=True), labels

    return Sample(*draw(), *draw())


@cache
def classified_digits(kind):
    """Real posteriors. The forest's and the neighbours' are full of ties and zeros."""
    X, y = load_digits(return_X_y=True)
    X = X[:, 18:38] / 16
    classifier = {
        "logistic": LogisticRegression(max_iter=500),
        "forest": RandomForestClassifier(10, random_state=0),
        "neighbours": KNeighborsClassifier(7),
    }[kind].fit(X[::3], y[::3])
    return Sample(classifier.predict_proba(X[1::3]), y[1::3], classifier.predict_proba(X[2::3]), y[2::3])


def stored(data_dir, name):
    with np.load(data_dir / f"{name}-posteriors.npz") as arrays:
        posteriors, labels = arrays["probs"].astype(float), arrays["labels"].astype(int)
    return Sample(posteriors[::2], labels[::2], posteriors[1::2], labels[1::2])


def fitted(kind, sample, **params):
    """One of our quantifiers, or of QuaPy's, with the sample's validation posteriors as its held-out rows."""
    held_out = sample.validation, sample.labels
    classifier = PrecomputedPosteriors(np.arange(sample.pool.shape[1])).fit(*held_out)
    if kind.__name__ != "CC" and params.get("tau") is None:
        params["val_split"] = held_out
    elif kind.__name__ == "LEIP":
        params["val_split"] = None
    return kind(classifier, fit_classifier=False, **params).fit(*held_out)


def peer(kind, sample, **params):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fitted(getattr(quapy.method.aggregative, kind.__name__), sample, **params)


def leip_twin(rows, source, tau=None, retained=None, smoothing=0.0):
    """Each row's final label, and the final intermediate prior."""

    def floored(prior):
        return np.maximum(prior, 1e-12) / np.maximum(prior, 1e-12).sum()

    def label(row, prior):
        corrected = row * (floored(prior) / np.maximum(floored(source), 1e-12))
        return (corrected / max(corrected.sum(), 1e-12)).argmax()

    confidence = rows.max(axis=1)
    if tau is None:
        tau = {0: np.inf, 1: -np.inf}.get(retained) or np.quantile(confidence, 1 - retained)
    counts = smoothing + np.bincount(rows[confidence >= tau].argmax(axis=1), minlength=len(source)).astype(float)
    prior = counts / counts.sum() if (confidence >= tau).any() else source
    for row in sorted(rows[confidence < tau], key=lambda row: (row.max(), *row), reverse=True):
        counts[label(row, prior)] += 1
        prior = counts / counts.sum()
    return np.array([label(row, prior) for row in rows]), prior


def emq_twin(rows, source):
    """The prior, and the rows as the last pass corrected them."""
    if (source == 0).any():
        source = (source + 1e-4) / (source + 1e-4).sum()
    prior = source
    for passes in range(1, 1001):
        corrected = rows * (prior / source)
        corrected /= corrected.sum(axis=1, keepdims=True)
        previous, prior = prior, corrected.mean(axis=0)
        if passes >= 12 and np.abs(prior - previous).mean() < 1e-4:
            break
    return prior, corrected


def least_squares_twin(matrix, observed, on_simplex):
    """The least squared error of any non-negative solution, by trying every set of non-zero entries."""
    least = np.inf if on_simplex else observed @ observed
    for size in range(1, len(matrix) + 1):
        for support in combinations(range(len(matrix)), size):
            columns = matrix[:, support]
            if on_simplex:
                rest = np.linalg.lstsq(columns[:, 1:] - columns[:, :1], observed - columns[:, 0])[0]
                solution = np.append(1 - rest.sum(), rest)
            else:
                solution = np.linalg.lstsq(columns, observed)[0]
            if solution.min() >= 0:
                least = min(least, np.sum((columns @ solution - observed) ** 2))
    return least
