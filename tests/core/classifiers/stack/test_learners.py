"""The stack's own learners against their twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import log_softmax
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier

from priorbench.core.classifiers.stack.boosted_trees import BoostedTrees
from priorbench.core.classifiers.stack.forest import Forest
from priorbench.core.classifiers.stack.network import Network, back_propagate
from priorbench.core.kernels.logistic.trees import MOST_NODES, N_BINS, N_SUMS, add_trees, grow_tree


def twin_tree(bins, gradients, hessians, min_leaf):
    """Each row's value, by trying every split of every leaf."""

    def score(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + 3)

    leaves = [np.arange(len(bins))]
    while len(leaves) < 16:
        splits = [
            (score(rows[left]) + score(rows[~left]) - score(rows), at, left)
            for at, rows in enumerate(leaves)
            for column in bins[rows].T
            for left in column <= np.unique(column)[:, None]
            if min(left.sum(), (~left).sum()) >= min_leaf
        ]
        gain, at, left = max(splits, key=lambda split: split[0], default=(0, 0, 0))
        if gain <= 0:
            break
        leaves[at : at + 1] = leaves[at][left], leaves[at][~left]
    values = np.empty(len(bins))
    for rows in leaves:
        values[rows] = -gradients[rows].sum() / (hessians[rows].sum() + 3)
    return values


@pytest.mark.interpreted
@given(st.sampled_from([1, 12, 90]), st.integers(1, 2), st.sampled_from([1, 4]), st.integers(0, 99))
def test_a_tree_equals_its_twin(n_rows, n_features, min_leaf, seed):
    rng = np.random.default_rng(seed)
    bins = (9 * rng.integers(8, size=(n_rows, n_features))).astype(np.uint8)
    gradients = rng.normal(size=n_rows)
    hessians = rng.uniform(0.1, 2, n_rows)
    trees = np.zeros((1, 1, MOST_NODES, 3), np.int32)
    values = np.zeros((1, 1, MOST_NODES))
    fitted = np.empty(n_rows)
    sums = np.full((MOST_NODES, n_features, N_BINS, N_SUMS), np.nan)
    grow_tree(bins, gradients, hessians, min_leaf, sums, trees[0, 0], values[0, 0], fitted)
    np.testing.assert_allclose(fitted, twin_tree(bins, gradients, hessians, min_leaf), atol=1e-9)
    applied = np.zeros((n_rows, 1))
    add_trees(bins, trees, values, applied)
    assert np.array_equal(applied[:, 0], fitted)


@pytest.mark.interpreted
@given(st.sampled_from([1, 30, 300]), st.sampled_from([1, 5, 40]), st.integers(0, 99))
def test_the_forest_equals_scikit_learns(n_rows, min_leaf, seed):
    rng = np.random.default_rng(seed)
    forest = Forest(2, min_samples_leaf=min_leaf, random_state=seed).fit(rng.normal(size=(40, 3)), np.arange(40) % 3)
    X = rng.normal(size=(n_rows, 3))
    assert np.array_equal(forest.predict_proba(X), ExtraTreesClassifier.predict_proba(forest, X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_boosting_equals_scikit_learns_where_the_bins_are_the_same(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(20, size=(2000, 4)).astype(float)
    y = (X[:, 0] // 5 + X[:, 1] // 7 + (rng.random(2000) < 0.3)) % n_classes
    settings = {"learning_rate": 0.3, "l2_regularization": 3, "max_leaf_nodes": 16, "early_stopping": False}
    theirs = HistGradientBoostingClassifier(max_iter=5, **settings).fit(X, y)
    assert np.abs(BoostedTrees(5).fit(X, y).predict_proba(X) - theirs.predict_proba(X)).mean() < 1e-3


def test_the_networks_gradient_is_that_of_its_loss():
    rng = np.random.default_rng(0)
    inputs = np.column_stack([rng.normal(size=(9, 2)), np.ones(9)])
    labels = rng.integers(3, size=9)

    def layers(vector):
        return [vector[:12].reshape(4, 3), vector[12:].reshape(3, 5)]

    def loss(vector):
        first, second = layers(vector)
        logits = np.maximum(inputs @ first.T, 0) @ second[:, :-1].T + second[:, -1]
        return -log_softmax(logits, axis=1)[np.arange(9), labels].sum()

    point, gradient = rng.normal(size=(2, 27))
    back_propagate(layers(point), inputs, labels, layers(gradient))
    np.testing.assert_allclose(gradient, approx_fprime(point, loss), atol=1e-4)


def test_the_network_learns_what_no_line_can():
    X = np.random.default_rng(0).normal(size=(1500, 2))
    y = X[:, 0] * X[:, 1] > 0
    posteriors = Network(64, 10, random_state=0).fit(X[:1000], y[:1000]).predict_proba(X[1000:])
    assert np.mean(posteriors.argmax(axis=1) == y[1000:]) > 0.95
