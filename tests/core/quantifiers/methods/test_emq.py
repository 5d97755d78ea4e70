"""EMQ against its twin and against QuaPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from priorbench import EMQ, Dirichlet
from priorbench.core.protocols import bag_prevalences
from priorbench.core.quantifiers.methods import emq as emq_module
from priorbench.errors import InputError
from tests.core.quantifiers.quantifier_twins import Sample, classified_digits, emq_twin, fitted, generated, peer, stored


def assert_equals_twin(emq, pool, bags):
    estimates, labels = emq.aggregate_bags(pool, bags, return_labels=True)
    for number, bag in enumerate(bags):
        prior, corrected = emq_twin(pool[bag], emq.train_prevalence_)
        assert_allclose(estimates[number], prior, rtol=0, atol=1e-12)
        assert_allclose(emq.aggregate(pool[bag]), prior, rtol=0, atol=1e-12)
        assert_allclose(emq.predict_proba(pool[bag]), corrected, rtol=0, atol=1e-11)
        assert_array_equal(labels[number], corrected.argmax(axis=1))


def assert_equals_quapy(sample, bags, **settings):
    theirs = peer(EMQ, sample, **settings)
    expected = [theirs.aggregate(sample.pool[bag]) for bag in bags]
    assert_allclose(fitted(EMQ, sample, **settings).aggregate_bags(sample.pool, bags), expected, rtol=0, atol=1e-9)


@pytest.mark.interpreted
@pytest.mark.parametrize("n_classes", [2, 5])
def test_equals_the_twin(n_classes):
    sample = generated(n_classes, rows=80)
    assert_equals_twin(fitted(EMQ, sample), sample.pool, sample.bags(2, 70))


@given(st.integers(2, 40), st.integers(1, 300), st.integers(1, 300), st.integers(0, 999))
def test_equals_the_twin_at_any_size(n_classes, bag_size, pool_size, seed):
    sample = generated(n_classes, seed, pool_size)
    assert_equals_twin(fitted(EMQ, sample), sample.pool, sample.bags(3, bag_size, seed))


@pytest.mark.parametrize("exact_train_prev", [True, False])
@pytest.mark.parametrize("kind", ["logistic", "forest", "neighbours"])
def test_equals_quapy(kind, exact_train_prev):
    sample = classified_digits(kind)
    assert_equals_quapy(sample, sample.bags(20, 200), exact_train_prev=exact_train_prev)


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_equals_quapy_on_image_posteriors(data_dir, name):
    sample = stored(data_dir, name)
    assert_equals_quapy(sample, sample.bags(10, 1000))


def test_a_class_that_training_lacked_is_treated_as_in_quapy():
    sample = generated(3)
    sample = sample._replace(validation=sample.validation[sample.labels > 0], labels=sample.labels[sample.labels > 0])
    assert_equals_quapy(sample, sample.bags(5, 50))


@pytest.mark.parametrize("kind", ["forest", "neighbours"])
def test_shuffling_changes_only_the_rounding(kind):
    sample, rng = classified_digits(kind), np.random.default_rng(0)
    emq, bags = fitted(EMQ, sample), sample.bags(30, 200)
    shuffled = emq.aggregate_bags(sample.pool, rng.permuted(bags, axis=1))
    assert_allclose(shuffled, emq.aggregate_bags(sample.pool, bags), rtol=0, atol=1e-14)


@pytest.mark.interpreted
def test_passes_spread_over_several_kernel_calls_give_the_same(monkeypatch):
    sample = generated(3, separation=1.0, rows=40)
    emq, bags = fitted(EMQ, sample), sample.bags(2, 30)
    expected = emq.aggregate_bags(sample.pool, bags)
    monkeypatch.setattr(emq_module, "_VALUES_PER_CALL", 1)
    assert_array_equal(emq.aggregate_bags(sample.pool, bags), expected)


def test_epsilon_is_quapys():
    sample = generated(3, separation=1.0)
    ours, theirs = fitted(EMQ, sample), peer(EMQ, sample)
    assert_allclose(ours.aggregate(sample.pool, 1e-8), theirs.aggregate(sample.pool, 1e-8), rtol=0, atol=1e-9)
    assert np.abs(ours.aggregate(sample.pool, 1e-8) - ours.aggregate(sample.pool)).max() > 1e-5
    with pytest.raises(InputError, match="epsilon"):
        ours.aggregate(sample.pool, 0)


def test_running_out_of_passes_gives_a_warning_and_the_last_prior():
    pool = np.array([[0.5003, 0.4997]])
    emq = fitted(EMQ, Sample(np.eye(2), np.arange(2), pool, None))
    with pytest.warns(ConvergenceWarning, match="1000 iterations in 1 of 1 bags"):
        estimate = emq.aggregate(pool)
    assert_allclose(estimate, emq_twin(pool, np.full(2, 0.5))[0], rtol=0, atol=1e-12)


@pytest.mark.parametrize(("alpha", "published"), [(0.1, 0.01049), (1.0, 0.00283), (10.0, 0.00191)])
def test_weights_over_the_mean_posterior_have_the_published_errors(data_dir, alpha, published):
    data, medians = np.load(data_dir / "cifar10-vgg-posteriors.npz"), []
    for seed in range(5):
        held_out, pool = np.split(np.random.default_rng(seed).permutation(10_000), [2000])
        sample = Sample(*(data[name][rows] for rows in (held_out, pool) for name in ("probs", "labels")))
        bags = Dirichlet(2000, 50, alpha=alpha, random_state=seed).bags(sample.pool_labels)
        estimates = fitted(EMQ, sample, exact_train_prev=False).aggregate_bags(sample.pool, bags)
        weights = estimates / sample.validation.mean(axis=0)
        true_weights = bag_prevalences(sample.pool_labels, bags) / (np.bincount(sample.labels) / 2000)
        medians.append(np.median(((weights - true_weights) ** 2).mean(axis=1)))
    assert published / 2 < np.mean(medians) < 2 * published


def steadied_twin(posteriors, source, smoothing=0.0, damping=1.0, prior_count=1.0):
    prior, (n_rows, n_classes) = source, posteriors.shape
    for done in range(1, 1001):
        corrected = posteriors * prior / source
        mean = (corrected / corrected.sum(axis=1, keepdims=True)).mean(axis=0)
        mean = (mean + smoothing) / (1 + n_classes * smoothing)
        mean = (n_rows * mean + prior_count - 1) / (n_rows + n_classes * (prior_count - 1))
        prior, last = mean if done == 1 else damping * mean + (1 - damping) * prior, prior
        if done >= 12 and np.abs(prior - last).mean() < 1e-4:
            break
    return prior


@pytest.mark.interpreted
@pytest.mark.parametrize("setting", [{"smoothing": 0.01}, {"damping": 0.3}, {"prior_count": 5}])
def test_a_steadier_variant_follows_its_definition(setting):
    sample = generated(3)
    bags, plain = sample.bags(2, 40), EMQ().fit_posteriors(sample.validation, sample.labels)
    found = EMQ(**setting).fit_posteriors(sample.validation, sample.labels).aggregate_bags(sample.pool, bags)
    expected = [steadied_twin(sample.pool[bag], plain.train_prevalence_, **setting) for bag in bags]
    np.testing.assert_allclose(found, expected, atol=1e-12)
    assert np.abs(found - plain.aggregate_bags(sample.pool, bags)).max() > 1e-5


@pytest.mark.parametrize("setting", [{"smoothing": -1}, {"damping": 0}, {"prior_count": 0.5}, {"damping": "1"}])
def test_a_wrong_steadier_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        EMQ(**setting).fit_posteriors(np.eye(2), [0, 1])


def test_the_bare_routine_is_quapys():
    from quapy.method.aggregative import EMQ as Theirs

    pool, source = generated(3).pool[:200], np.array([0.2, 0.5, 0.3])
    for ours, theirs in zip(EMQ.EM(source, pool), Theirs.EM(source, pool), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    with pytest.raises(ValueError, match="tr_prev"):
        EMQ.EM([1, 2, 3], pool)
