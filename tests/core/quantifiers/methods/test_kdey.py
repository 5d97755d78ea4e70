"""KDEy-ML: its densities, its optimiser, and the whole against QuaPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from scipy.special import logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning

from priorbench import KDEyML
from priorbench.core.quantifiers.base.inputs import whole_bag
from priorbench.core.quantifiers.methods import density, mixture
from priorbench.core.quantifiers.methods.density import class_log_densities
from priorbench.errors import InputError
from tests.core.quantifiers.quantifier_twins import classified_digits, fitted, generated, peer, stored


def densities_twin(points, centres, labels, bandwidth):
    logs = -cdist(points, centres, "sqeuclidean") / (2 * bandwidth**2)
    logs -= points.shape[1] * np.log(bandwidth * np.sqrt(2 * np.pi))
    return np.column_stack([logsumexp(logs[:, labels == k], axis=1, b=1 / sum(labels == k)) for k in np.unique(labels)])


def assert_densities_equal_twin(sample, bandwidth):
    n_classes, given = sample.pool.shape[1], (sample.pool, sample.validation, sample.labels)
    ours = class_log_densities(*given, np.full(n_classes, bandwidth), n_classes)
    assert_allclose(ours, densities_twin(*given, bandwidth), rtol=1e-11, atol=1e-11)


def assert_most_likely(likelihoods, proportions):
    """By concavity, no mixture's mean log-likelihood is higher by more than the largest slope less 1."""
    assert proportions.min() >= 0
    assert proportions.sum() == pytest.approx(1)
    assert (likelihoods / (likelihoods @ proportions)[:, None]).mean(axis=0).max() < 1 + 1e-8


def maximised(likelihoods):
    return mixture.maximise_mixture(likelihoods, whole_bag(len(likelihoods)))[0]


@pytest.mark.interpreted
def test_densities_equal_the_twin():
    sample = generated(2, rows=150)
    assert_densities_equal_twin(sample._replace(pool=sample.pool[:40]), 0.1)


@given(st.integers(2, 12), st.integers(1, 200), st.sampled_from([1e-3, 0.02, 0.1, 3.0]), st.integers(0, 999))
def test_densities_equal_the_twin_at_any_size_and_bandwidth(n_classes, rows, bandwidth, seed):
    assert_densities_equal_twin(generated(n_classes, seed, rows), bandwidth)


@pytest.mark.interpreted
def test_the_mixture_is_the_most_likely_also_over_several_kernel_calls(monkeypatch):
    likelihoods = generated(4, rows=40, separation=1.0).pool
    assert_most_likely(likelihoods, maximised(likelihoods))
    monkeypatch.setattr(mixture, "_PRODUCTS_PER_CALL", 1)
    assert_most_likely(likelihoods, maximised(likelihoods))


@given(st.integers(2, 30), st.integers(1, 300), st.sampled_from([0, 0.01, 1, 10, 300]), st.integers(0, 999))
def test_the_mixture_is_the_most_likely_however_sharp_the_densities(n_classes, rows, sharpness, seed):
    logs = sharpness * np.random.default_rng(seed).normal(size=(rows, n_classes))
    logs[:, -1] = logs[:, 0] if seed % 2 else logs[:, -1]
    likelihoods = mixture.scaled_likelihoods(logs)
    assert_most_likely(likelihoods, maximised(likelihoods))


def test_one_row_among_many_keeps_its_class():
    likelihoods = mixture.scaled_likelihoods(np.array([[0, -500.0]] * 9999 + [[-500.0, 0]]))
    assert_allclose(maximised(likelihoods), [0.9999, 0.0001], rtol=1e-9)


def test_running_out_of_steps_gives_a_warning(monkeypatch):
    monkeypatch.setattr(mixture, "_MAX_STEPS", 5)
    with pytest.warns(ConvergenceWarning, match="1 of 1 bags"):
        maximised(generated(4, separation=1.0).pool)


def assert_at_least_as_good_as_quapy(sample, bags, floor=1e-12, **settings):
    ours, theirs = fitted(KDEyML, sample, **settings), peer(KDEyML, sample, **settings)
    for rows, estimate in zip(sample.pool[bags], ours.aggregate_bags(sample.pool, bags), strict=True):
        expected = theirs.aggregate(rows).clip(0)
        assert_allclose(ours.aggregate(rows), estimate, rtol=0, atol=1e-9)
        assert_allclose(estimate, expected, rtol=0, atol=1e-3)
        densities = np.array([theirs.pdf(density, rows, theirs.kernel) for density in theirs.mix_densities])
        gain = np.log((estimate @ densities + floor) / (expected / expected.sum() @ densities + floor)).mean()
        assert gain >= -1e-10


@pytest.mark.parametrize("kind", ["logistic", "neighbours"])
def test_the_likelihood_is_at_least_quapys(kind):
    sample = classified_digits(kind)
    assert_at_least_as_good_as_quapy(sample, sample.bags(4, 100))


@pytest.mark.parametrize(
    "settings",
    [
        {"bandwidth": 0.01},
        {"bandwidth": "scott"},
        {"bandwidth": "silverman"},
        {"kernel": "aitchison", "bandwidth": 1.0},
        {"kernel": "ilr", "bandwidth": 0.5, "shrinkage": 0.2},
        {"kernel": "ilr", "bandwidth": "scott"},
    ],
)
def test_every_setting_means_what_it_does_in_quapy(settings):
    sample = generated(3)
    assert_at_least_as_good_as_quapy(sample, sample.bags(3, 80), **settings)


def test_many_classes_are_as_in_quapy():
    sample = generated(30, separation=3.0)
    assert_at_least_as_good_as_quapy(sample, sample.bags(1, 60), floor=0)


def test_the_likelihood_is_at_least_quapys_on_image_posteriors(data_dir):
    sample = stored(data_dir, "cifar10")
    assert_at_least_as_good_as_quapy(sample, sample.bags(2, 300))


@pytest.mark.parametrize(
    "setting",
    [{"bandwidth": value} for value in (0, -1, np.nan, "wide")]
    + [{"kernel": "cosine"}, {"shrinkage": 1.0}, {"shrinkage": 0.5}],
)
def test_bad_settings_are_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        fitted(KDEyML, generated(3), **setting)


def test_a_class_without_validation_rows_is_refused():
    sample = generated(3)
    with pytest.raises(InputError, match="none of class 2"):
        fitted(KDEyML, sample._replace(labels=sample.labels % 2))


@pytest.mark.parametrize(("n_classes", "sharpness"), [(2, 0.3), (2, 3), (3, 0.5), (3, 3), (5, 4), (130, 6)])
def test_a_pool_too_large_to_do_exactly_gets_nearly_the_exact_estimate(monkeypatch, n_classes, sharpness):
    rng = np.random.default_rng(0)
    labels = np.arange(3000 if n_classes > 5 else 30_000) % n_classes
    posteriors = softmax(sharpness * np.eye(n_classes)[labels] + rng.normal(size=(len(labels), n_classes)), axis=1)
    fitted, bags = KDEyML().fit_posteriors(posteriors[1000:], labels[1000:]), rng.integers(1000, size=(5, 200))
    exact = fitted.aggregate_bags(posteriors[:1000], bags)
    monkeypatch.setattr(density, "_EXACT_PRODUCTS", 0)
    assert 0 < np.abs(fitted.aggregate_bags(posteriors[:1000], bags) - exact).max() < 1e-4
