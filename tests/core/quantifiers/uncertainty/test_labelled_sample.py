"""Intervals from a labelled sample hold whatever the classifier does."""

import numpy as np
import pytest
from scipy.special import softmax
from scipy.stats import binomtest

from priorbench.core.quantifiers.uncertainty.labelled_sample import from_labelled_sample, labels_to_halve


def simulate(shares, gap, n_labels, *, flips=0.0):
    """The coverage of the worst class, and the mean width. The classifier takes `flips` of class 1 for class 0."""
    rng = np.random.default_rng(0)
    y = rng.choice(len(shares), 3000, p=shares)
    seen = np.where((y == 1) & (rng.random(3000) < flips), 0, y)
    posteriors = softmax(gap * (gap * np.eye(len(shares))[seen] + rng.normal(size=(3000, len(shares)))), axis=1)
    mean = posteriors.mean(axis=0)
    samples = [rng.choice(3000, n_labels, replace=False) for _ in range(500)]
    bounds = np.array([from_labelled_sample(y[rows], posteriors[rows], mean, 3000).bounds for rows in samples])
    true = np.bincount(y) / 3000
    return ((bounds[..., 0] <= true) & (true <= bounds[..., 1])).mean(axis=0).min(), np.diff(bounds).mean()


@pytest.mark.parametrize("n_labels", [10, 30, 100])
@pytest.mark.parametrize(
    ("shares", "gap", "flips"), [([0.5, 0.5], 0.01, 0), ([0.7, 0.3], 6, 0.1), ([0.5, 0.3, 0.15, 0.04, 0.01], 2, 1)]
)
def test_the_interval_holds(shares, gap, flips, n_labels):
    assert simulate(shares, gap, n_labels, flips=flips)[0] >= 0.93


def test_it_is_near_wilsons_without_a_classifier_and_narrower_with_one():
    wilson = binomtest(30, 100).proportion_ci(method="wilson")
    labels = np.repeat([0, 1], [70, 30])
    found = from_labelled_sample(labels, np.full((100, 2), 0.5), np.full(2, 0.5), 10**9)
    assert found.bounds[1] == pytest.approx(tuple(wilson), abs=0.01)
    assert simulate([0.7, 0.3], 2, 100)[1] < 0.7 * (wilson.high - wilson.low)


def test_the_advised_labels_halve_it():
    ratio = simulate([0.7, 0.3], 1, labels_to_halve(100, 3000))[1] / simulate([0.7, 0.3], 1, 100)[1]
    assert ratio == pytest.approx(0.5, abs=0.05)
