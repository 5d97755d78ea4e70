"""BagTrained: its views against a slow twin, and what it learns from bags."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax

from priorbench import PCC, AutoQuantifier, BagTrained
from priorbench.core.quantifiers.base.inputs import check_bags
from priorbench.core.quantifiers.methods.bag_trained.views import Rows, views_of
from priorbench.errors import InputError


def slow_views(rows, source, mean_logs):
    def after(passes):
        prior = source
        for _ in range(passes):
            prior = softmax(np.log(rows * prior / source), axis=1).mean(axis=0)
        return prior

    moved = np.log(rows) + mean_logs - np.log(rows + 1e-4).mean(axis=0)
    counts = np.bincount(rows.argmax(axis=1), minlength=len(source)) / len(rows)
    return [rows.mean(axis=0), counts, after(2), after(8), softmax(moved, axis=1).mean(axis=0)]


@pytest.mark.interpreted
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(2, 6), st.integers(1, 30), st.integers(0, 1000))
def test_the_views_equal_their_slow_twin(n_classes, size, seed):
    rng = np.random.default_rng(seed)
    pool = rng.dirichlet(np.ones(n_classes), 20)
    source = rng.dirichlet(np.full(n_classes, 3))
    mean_logs = np.log(source)
    bags = rng.integers(20, size=(3, size))
    found = views_of(Rows.of(pool), check_bags(bags, 20), source, mean_logs)
    assert_allclose(found.swapaxes(0, 1), [slow_views(pool[bag], source, mean_logs) for bag in bags], atol=1e-9)


def sites(count, size, seed, drift=0.0, spread=0.3):
    """One feature, whose mean is 0 or 2 by class, plus a site's own offset."""
    rng = np.random.default_rng(seed)
    groups = np.arange(count).repeat(size)
    y = (rng.random(count * size) < rng.uniform(0.5 - spread, 0.5 + spread, count)[groups]).astype(int)
    return rng.normal(2 * y + drift * rng.normal(size=count)[groups])[:, None], y, groups


def mae(quantifier, X, y, groups):
    bags = np.arange(len(y)).reshape(groups.max() + 1, -1)
    return np.abs(quantifier.aggregate_bags(quantifier.classify(X), bags)[:, 1] - y[bags].mean(axis=1)).mean()


def posteriors(X):
    return expit((2 * X - 2) * [-1, 1])


@pytest.mark.parametrize(("count", "size"), [(4, 300), (40, 100), (5000, 8)])
def test_under_drift_it_beats_both_adjusting_and_not(count, size):
    X, y, groups = sites(count, size, 0, drift=0.8, spread=0.1)
    new = sites(200, size, 1, drift=0.8, spread=0.1)
    learnt = BagTrained().fit(X, y, groups=groups)
    assert not learnt.assumes_label_shift_
    assert min(learnt.slopes_.values()) >= 0
    assert mae(learnt, *new) < 0.95 * mae(PCC().fit(X, y), *new)
    assert mae(learnt, *new) < 0.8 * mae(AutoQuantifier().fit(X[:2000], y[:2000]), *new)


@pytest.mark.parametrize(("count", "spread"), [(4, 0.45), (4, 0.0), (30, 0.45), (30, 0.0)])
def test_under_label_shift_it_is_as_good_as_auto_even_on_shares_that_no_group_had(count, spread):
    X, y, groups = sites(count, 1800 // count, 0, spread=spread)
    new = sites(100, 400, 1, spread=0.5)
    learnt = BagTrained().fit(X, y, groups=groups)
    assert learnt.assumes_label_shift_
    assert mae(learnt, *new) < 1.1 * mae(AutoQuantifier().fit(X, y, groups=groups), *new)


@pytest.mark.parametrize("copies", [1, 6])
def test_without_groups_it_is_auto_and_copies_are_no_bags(copies):
    X, y, _ = sites(1, 200, 0)
    X, y = X.repeat(copies, axis=0), y.repeat(copies)
    learnt = BagTrained().fit(X, y)
    assert learnt.slopes_ == {}
    assert_array_equal(learnt.predict(X[:90]), AutoQuantifier().fit(X, y).predict(X[:90]))
    assert not hasattr(learnt, "predict_interval")


def test_fit_bags_teaches_what_the_same_groups_do_whatever_their_sizes():
    X, y, groups = (part[np.arange(1200) % 7 > 0] for part in sites(12, 100, 0, drift=0.8))
    rows = posteriors(X)
    names = np.array(["no", "yes"])[y]
    bags = [groups == group for group in range(12)][::-1]
    true = [[1 - y[bag].mean(), y[bag].mean()] for bag in bags]
    taught = BagTrained().fit_posteriors(rows, names).fit_bags([rows[bag] for bag in bags], true)
    grouped = BagTrained().fit_posteriors(rows, names, groups=groups)
    assert_allclose(pickle.loads(pickle.dumps(taught)).predict(rows[:50]), grouped.predict(rows[:50]), atol=1e-4)


def test_a_correction_far_beyond_those_of_training_fades():
    X, y, groups = sites(20, 500, 0, drift=0.1, spread=0.0)
    learnt = BagTrained().fit_posteriors(posteriors(X), y, groups=groups)
    positives = posteriors(X[y == 1])
    assert not learnt.assumes_label_shift_
    assert_allclose(learnt.predict(positives), positives.mean(axis=0), atol=0.05)


@pytest.mark.parametrize(
    ("count", "true", "message"),
    [
        (1, [[0.5, 0.5]], "2 bags or more"),
        (2, [0.5, 0.5], "a row for each of the 2 bags"),
        (2, [[0.5, 0.5], [40, 60]], "bag 1 must be shares"),
    ],
)
def test_wrong_bags_are_refused(count, true, message):
    X, y, _ = sites(1, 100, 0)
    with pytest.raises(InputError, match=message):
        BagTrained().fit(X, y).fit_bags([X] * count, true)
