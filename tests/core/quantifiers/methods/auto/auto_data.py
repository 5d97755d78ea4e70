"""Posteriors of known origin, for the tests of AutoQuantifier and of intervals."""

import numpy as np
from scipy.special import softmax

from priorbench import PrecomputedPosteriors


def calibrated(rng, counts, separation=2.0):
    """Exact posteriors (under equal priors) and labels of rows from Gaussian classes of the given sizes."""
    labels = rng.permutation(np.repeat(np.arange(len(counts)), counts))
    points = rng.normal(size=(len(labels), len(counts))) + separation * np.eye(len(counts))[labels]
    return softmax(separation * points, axis=1), labels


def fitted(kind, posteriors, labels, **params):
    classifier = PrecomputedPosteriors(np.arange(posteriors.shape[1])).fit(posteriors, labels)
    return kind(classifier, fit_classifier=False, **params).fit(posteriors, labels)


def fresh_bags(rng, n_classes, n_bags, bag_size, separation=2.0):
    """A pool, bags that share no row, and their prevalences."""
    counts = rng.multinomial(bag_size, rng.dirichlet(np.ones(n_classes), n_bags))
    pool = np.concatenate([calibrated(rng, row, separation)[0] for row in counts])
    return pool, np.arange(len(pool)).reshape(n_bags, bag_size), counts / bag_size


def awkward_posteriors(name, rng):
    """Validation posteriors, their labels and a pool."""
    counts = {"one row a class": [1] * 3, "two rows": [1, 1], "100 classes": [3] * 100, "rare class": [300, 40, 1]}
    sizes = counts.get(name, [30] * 3)
    spoil = {
        "one-hot": lambda p: np.eye(3)[p.argmax(axis=1)],
        "votes": lambda p: rng.multinomial(5, p) / 5,
        "constant": lambda p: np.full(p.shape, 1 / 3),
        "dead column": lambda p: np.c_[p[:, 0], p[:, 1] + p[:, 2], 0 * p[:, 2]],
        "subnormal": lambda p: softmax(300 * np.log(p), axis=1),
        "half precision": lambda p: p.astype(np.float16),
        "always wrong": lambda p: np.roll(p, 1, axis=1),
    }.get(name, lambda p: p)
    validation, labels = calibrated(rng, sizes, 12.0 if name == "perfect" else 2.0)
    pool = calibrated(rng, [120 // len(sizes)] * len(sizes), 12.0 if name == "perfect" else 2.0)[0]
    return spoil(validation), labels, np.vstack([spoil(pool), np.eye(len(sizes))])


AWKWARD = [
    *("one row a class", "two rows", "100 classes", "rare class", "one-hot", "votes", "constant"),
    *("dead column", "subnormal", "half precision", "always wrong", "perfect"),
]
