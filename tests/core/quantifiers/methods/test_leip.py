"""LEIP against its twin and against QuaPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LogisticRegression

from priorbench import LEIP
from priorbench.core.quantifiers.base import inputs
from priorbench.errors import InputError
from priorbench.studies.speed.agreement import with_our_tie_order
from tests.core.quantifiers.quantifier_twins import (
    Sample,
    classified_digits,
    fitted,
    generated,
    leip_twin,
    peer,
    stored,
)

SETTINGS = [
    {},
    {"threshold_mode": "precision"},
    {"count_smoothing": 1.0},
    {"count_smoothing": 0.3, "tau": 0.8},
    {"tau": 0.0},
    {"tau": 0.95},
    {"tau": 1.0},
    {"tau": 1.0, "count_smoothing": 2},
]


def assert_equals_twin(leip, pool, bags):
    estimates, labels = leip.aggregate_bags(pool, bags, return_labels=True)
    locked_out = leip.locked_out(pool, bags)
    for number, bag in enumerate(bags):
        settings = leip.tau, leip.retain_fraction_, leip.count_smoothing
        expected, prior = leip_twin(pool[bag], leip.train_prevalence_, *settings)
        shares = np.bincount(expected, minlength=pool.shape[1]) / len(bag)
        assert_array_equal(labels[number], expected)
        assert_array_equal(estimates[number], shares)
        assert_array_equal(locked_out[number], prior == 0)
        assert_array_equal(leip.aggregate(pool[bag]), shares)
        assert_array_equal(leip.intermediate_prior_, prior)


def votes(n_classes, n_votes, seed, rows=40):
    """Posteriors in steps of 1 / n_votes, so that most rows tie with another."""
    rng = np.random.default_rng(seed)
    return rng.multinomial(n_votes, rng.dirichlet(np.ones(n_classes), rows)) / n_votes


@pytest.mark.interpreted
@pytest.mark.parametrize("settings", SETTINGS)
def test_equals_the_twin(settings):
    sample = generated(9, rows=280)
    assert_equals_twin(fitted(LEIP, sample, **settings), sample.pool, sample.bags(2, 40))


@pytest.mark.interpreted
@pytest.mark.parametrize("tau", [0.6, 1.0])
def test_equals_the_twin_where_rows_and_classes_tie(tau):
    pool = votes(3, 4, seed=1)
    leip = fitted(LEIP, Sample(np.eye(3), np.arange(3), pool, None), tau=tau)
    assert_equals_twin(leip, pool, np.random.default_rng(0).integers(len(pool), size=(6, 25)))


@given(st.integers(2, 20), st.integers(1, 120), st.integers(1, 700), st.sampled_from(SETTINGS), st.integers(0, 999))
def test_equals_the_twin_at_any_size(n_classes, bag_size, pool_size, settings, seed):
    sample = generated(n_classes, seed, pool_size)
    assert_equals_twin(fitted(LEIP, sample, **settings), sample.pool, sample.bags(3, bag_size, seed))


@given(st.integers(2, 12), st.integers(1, 10), st.sampled_from(SETTINGS), st.integers(0, 999))
def test_equals_the_twin_on_votes(n_classes, n_votes, settings, seed):
    pool = votes(n_classes, n_votes, seed, rows=300)
    leip = fitted(LEIP, generated(n_classes, seed), **settings)
    assert_equals_twin(leip, pool, np.random.default_rng(seed).integers(len(pool), size=(4, 60)))


@pytest.mark.parametrize("n_classes", [129, 300])
def test_equals_the_twin_on_votes_for_very_many_classes(n_classes):
    pool = votes(n_classes, 5, seed=0, rows=600)
    leip = fitted(LEIP, Sample(np.eye(n_classes), np.arange(n_classes), pool, None), tau=0.3, count_smoothing=1)
    assert_equals_twin(leip, pool, np.random.default_rng(0).integers(len(pool), size=(4, 500)))


def test_orders_confidences_that_differ_in_the_last_bit():
    first = 0.6 + np.random.default_rng(0).permutation(3000) * 2.0**-53
    pool = np.column_stack([first, 1 - first])
    pool[::2] = pool[::2, ::-1]
    assert_equals_twin(fitted(LEIP, generated(2)), pool, np.random.default_rng(0).integers(3000, size=(5, 50)))


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("n_classes", [2, 10])
def test_equals_quapy_exactly(n_classes, settings):
    sample = classified_digits("logistic") if n_classes == 10 else generated(2)
    ours, theirs = fitted(LEIP, sample, **settings), peer(LEIP, sample, **settings)
    assert ours.retain_fraction_ == theirs.retain_fraction_
    assert_array_equal(ours.train_prevalence, theirs.train_prevalence)
    bags = sample.bags(8, 150)
    assert_array_equal(ours.aggregate_bags(sample.pool, bags), [theirs.aggregate(sample.pool[bag]) for bag in bags])
    for rows in sample.pool[bags]:
        assert_array_equal(ours.predict_proba(rows), theirs.predict_proba(rows))
        assert_array_equal(ours.intermediate_prior_, theirs.intermediate_prior_)
        assert ours.tau_ == theirs.tau_


@pytest.mark.parametrize("settings", SETTINGS)
@pytest.mark.parametrize("kind", ["forest", "neighbours"])
def test_equals_quapy_exactly_when_it_takes_tied_rows_in_our_order(kind, settings):
    sample = classified_digits(kind)
    bags, theirs = sample.bags(8, 150), peer(LEIP, sample, **settings)
    expected = [theirs.aggregate(with_our_tie_order(rows)) for rows in sample.pool[bags]]
    assert_array_equal(fitted(LEIP, sample, **settings).aggregate_bags(sample.pool, bags), expected)


@pytest.mark.parametrize("name", ["cifar10", "mnist"])
def test_equals_quapy_on_image_posteriors(data_dir, name):
    sample = stored(data_dir, name)
    bags, theirs = sample.bags(20, 1000), peer(LEIP, sample)
    expected = [theirs.aggregate(sample.pool[bag]) for bag in bags]
    assert_array_equal(fitted(LEIP, sample).aggregate_bags(sample.pool, bags), expected)


def test_equals_the_twin_on_half_precision_posteriors(data_dir):
    sample = stored(data_dir, "cifar100")
    assert_equals_twin(fitted(LEIP, sample), sample.pool, sample.bags(3, 600))


@pytest.mark.parametrize("kind", ["forest", "neighbours"])
def test_shuffling_changes_nothing(kind):
    sample, rng = classified_digits(kind), np.random.default_rng(0)
    leip, bags = fitted(LEIP, sample), sample.bags(30, 200)
    expected = leip.aggregate_bags(sample.pool, bags)
    assert_array_equal(leip.aggregate_bags(sample.pool, rng.permuted(bags, axis=1)), expected)
    assert_array_equal([leip.aggregate(sample.pool[rng.permutation(bag)]) for bag in bags], expected)
    order = rng.permutation(len(sample.pool))
    assert_array_equal(leip.aggregate_bags(sample.pool[order], order.argsort()[bags]), expected)


def test_a_bag_done_in_pieces_equals_the_twin(monkeypatch):
    monkeypatch.setattr(inputs, "_VALUES_PER_RANGE", 100)
    sample = generated(4)
    assert_equals_twin(fitted(LEIP, sample), sample.pool, sample.bags(3, 333))


@pytest.mark.parametrize(("shift", "retained", "tau"), [(0, 1.0, -np.inf), (1, 0.0, np.inf)])
def test_a_perfect_or_hopeless_classifier_keeps_all_rows_or_none(shift, retained, tau):
    sample = generated(3)._replace(validation=np.roll(np.eye(3), shift, axis=1), labels=np.arange(3))
    leip = fitted(LEIP, sample)
    assert_equals_twin(leip, sample.pool, sample.bags(2, 30))
    assert (leip.retain_fraction_, leip.tau_) == (retained, tau)


def test_a_class_that_training_lacked_is_treated_as_in_quapy():
    sample = generated(3)
    sample = sample._replace(validation=sample.validation[sample.labels > 0], labels=sample.labels[sample.labels > 0])
    assert_array_equal(fitted(LEIP, sample).aggregate(sample.pool), peer(LEIP, sample).aggregate(sample.pool))


def test_a_class_without_a_confident_row_is_locked_out_unless_counts_are_smoothed():
    pool, bag = np.array([[0.99, 0.01]] * 2 + [[0.2, 0.8]] * 8), np.arange(10)[None]
    leip = fitted(LEIP, Sample(np.eye(2), np.arange(2), pool, None), tau=0.9)
    assert leip.aggregate(pool).tolist() == [1, 0]
    assert leip.locked_out(pool, bag).tolist() == [[False, True]]
    assert_allclose(leip.set_params(count_smoothing=1).aggregate(pool), [0.2, 0.8])
    assert not leip.locked_out(pool, bag).any()


@pytest.mark.parametrize(
    "setting",
    [{"tau": value} for value in (-0.1, 1.5, np.nan, "0.5", True)]
    + [{"count_smoothing": value} for value in (-1, np.nan, np.inf, None)]
    + [{"threshold_mode": "recal"}],
)
def test_bad_settings_are_refused_also_after_set_params(setting):
    sample, (name,) = generated(3), setting
    with pytest.raises(InputError, match=name):
        fitted(LEIP, sample, **setting)
    leip = fitted(LEIP, sample).set_params(**setting)
    with pytest.raises(InputError, match=name):
        leip.aggregate(sample.pool)
    with pytest.raises(InputError, match=name):
        leip.aggregate_bags(sample.pool, [[0, 1]])


def test_the_threshold_needs_validation_data_or_a_fixed_tau():
    sample = generated(3)
    X, y = sample.validation, sample.labels
    with pytest.raises(InputError, match="fixed tau"):
        LEIP(LogisticRegression(), val_split=None).fit(X, y)
    with pytest.warns(UserWarning, match="val_split will be ignored"):
        LEIP(LogisticRegression(), tau=0.7).fit(X, y)
    leip = LEIP(LogisticRegression(), val_split=None, tau=0.7).fit(X, y)
    assert leip.retain_fraction_ is None
    with pytest.raises(InputError, match="fit it again"):
        leip.set_params(tau=None).predict(X)
