"""RLLS, BayesianCC, FM and SORD, against their definitions and their peers."""

import inspect

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import wasserstein_distance

from priorbench import FM, RLLS, SORD, BayesianCC
from priorbench.errors import InputError
from priorbench.suites.experiments.quapy_classes import fit_on_posteriors
from tests.core.quantifiers.quantifier_twins import quapy

seeds = st.integers(0, 10**6).map(np.random.default_rng)


def classified(rng, n_classes, rows=90, signal=1.5):
    labels = np.concatenate([np.arange(n_classes), rng.integers(n_classes, size=rows - n_classes)])
    return softmax(signal * np.eye(n_classes)[labels] + rng.standard_normal((rows, n_classes)), axis=1), labels


@pytest.mark.parametrize("kind", [RLLS, BayesianCC])
def test_arguments_are_quapys(kind):
    peer = quapy.method.aggregative.RLLS if kind is RLLS else quapy.method.confidence.BayesianCC
    ours, theirs = (inspect.signature(one).parameters.values() for one in (kind, peer))
    positional = [(one.name, one.default) for one in ours if one.kind != one.KEYWORD_ONLY]
    assert positional == [(one.name, one.default) for one in theirs]


@pytest.mark.interpreted
@settings(max_examples=20)
@given(seeds, st.integers(2, 5), st.sampled_from([0, 0.01, 0.1, 0.3, 5]), st.sampled_from([0.0, 1.5]))
def test_no_general_optimiser_finds_better_weights_than_rlls(rng, n_classes, alpha, signal):
    posteriors, labels = classified(rng, n_classes, signal=signal)
    bag = posteriors[rng.integers(90, size=8)]
    weights = RLLS(alpha=alpha).fit_posteriors(posteriors, labels).get_importance_weights(bag)
    joint = posteriors.T @ np.eye(n_classes)[labels] / 90
    log = np.log(2 * n_classes / 0.05)
    strength = alpha * 3 * (2 * log / 270 + np.sqrt(2 * log / 90))

    def loss(w):
        return np.linalg.norm(joint @ w - bag.mean(axis=0)) + strength * np.linalg.norm(w - 1)

    assert weights.min() >= 0
    for start in (weights, np.full(n_classes, 0.9)):
        assert (
            loss(weights) <= minimize(loss, start, method="SLSQP", bounds=[(0, None)] * n_classes, tol=1e-12).fun + 1e-6
        )


@pytest.mark.parametrize("mode", ["soft", "hard"])
@pytest.mark.parametrize("alpha", [0.01, 0.2])
def test_rlls_equals_quapys(mode, alpha):
    pytest.importorskip("cvxpy")
    rng = np.random.default_rng(0)
    posteriors, labels = classified(rng, 4, 400)
    bags = np.array([rng.choice(np.flatnonzero(labels <= k), 60) for k in range(4)])
    theirs = fit_on_posteriors(quapy.method.aggregative.RLLS(mode=mode, alpha=alpha), posteriors, labels)
    ours = RLLS(mode=mode, alpha=alpha).fit_posteriors(posteriors, labels).aggregate_bags(posteriors, bags)
    assert_allclose(ours, [theirs.aggregate(posteriors[bag]) for bag in bags], atol=1e-3)


def slow_posterior(confusion, counts, alphas, rng):
    """Draws from the prior and the validation rows, weighted by the bag's likelihood."""
    shares = rng.dirichlet(alphas, 100_000)
    rates = np.stack([rng.dirichlet(1 + row, len(shares)) for row in confusion], axis=1)
    weights = softmax(np.log(np.einsum("dy,dyc->dc", shares, rates)) @ counts)
    return shares[rng.choice(len(shares), 20_000, p=weights)]


@settings(max_examples=6)
@given(seeds, st.integers(2, 4), st.sampled_from([0.5, 1, 3]), st.sampled_from([1, 2.5]))
def test_bayesian_cc_samples_its_posterior(rng, n_classes, prior, temperature):
    posteriors, labels = classified(rng, n_classes, 60)
    bag = rng.choice(np.flatnonzero(labels > 0), 40)
    top = posteriors.argmax(axis=1)
    confusion = np.eye(n_classes)[labels].T @ np.eye(n_classes)[top]
    counts = np.bincount(top[bag], minlength=n_classes)
    expected = slow_posterior(confusion / temperature, counts / temperature, np.full(n_classes, prior), rng)
    fitted = BayesianCC(num_samples=20_000, prior=prior, temperature=temperature).fit_posteriors(posteriors, labels)
    assert_allclose(fitted.aggregate(posteriors[bag]), expected.mean(axis=0), atol=0.015)
    region = fitted.predict_conf(posteriors[bag], 0.8)[1]
    assert_allclose([region.I_low, region.I_high], np.quantile(expected, [0.1, 0.9], axis=0), atol=0.03)


@pytest.mark.interpreted
def test_a_bags_chain_does_not_depend_on_the_other_bags():
    rng = np.random.default_rng(0)
    posteriors, labels = classified(rng, 3)
    bags = rng.integers(90, size=(2, 30))
    fitted = BayesianCC(num_warmup=24, num_samples=20).fit_posteriors(posteriors, labels)
    estimate, _ = fitted.predict_conf(posteriors[bags[1]])
    assert_array_equal(fitted.aggregate_bags(posteriors, bags)[1], estimate)


def test_bayesian_cc_keeps_its_draws_under_quapys_names():
    posteriors, labels = classified(np.random.default_rng(0), 3, 3000)
    fitted = BayesianCC(num_samples=200).fit_posteriors(posteriors, labels)
    with pytest.raises(InputError, match="no draws yet"):
        fitted.get_prevalence_samples()
    estimate = fitted.aggregate(posteriors[:500])
    assert_allclose(fitted.get_prevalence_samples().mean(axis=0), estimate, atol=0.01)
    top = np.eye(3)[posteriors.argmax(axis=1)]
    rates = [top[labels == k].mean(axis=0) for k in range(3)]
    assert_allclose(fitted.get_conditional_probability_samples().mean(axis=0), rates, atol=0.01)
    draws = fitted.sample_from_posterior(posteriors[:500])
    assert_allclose(draws["P_test(C)"].mean(axis=0), top[:500].mean(axis=0), atol=0.01)


@pytest.mark.parametrize("signal", [1, 3])
def test_bayesian_ccs_estimate_is_within_a_tenth_of_the_posteriors_spread(signal):
    posteriors, labels = classified(np.random.default_rng(0), 6, 1500, signal)
    bag = posteriors[labels > 1][:500]
    long = BayesianCC(num_samples=30_000, mcmc_seed=99).fit_posteriors(posteriors, labels)
    draws = long.sample_from_posterior(bag)["P_test(Y)"]
    estimates = [BayesianCC(mcmc_seed=seed).fit_posteriors(posteriors, labels).aggregate(bag) for seed in range(20)]
    assert np.sqrt(np.mean(np.square((estimates - draws.mean(axis=0)) / draws.std(axis=0)))) < 0.11


@pytest.mark.parametrize(("size", "prior", "error"), [(1, 1, 0.06), (300, 0.01, 0.03), (3_000_000, 1, 0.003)])
def test_bayesian_cc_is_sound_at_float32s_limits(size, prior, error):
    posteriors, labels = classified(np.random.default_rng(0), 3, 30_000, signal=3)
    bag = np.resize(np.flatnonzero(labels > 0), (1, size))
    estimate = BayesianCC(prior=prior).fit_posteriors(posteriors, labels).aggregate_bags(posteriors, bag)[0]
    true = np.bincount(labels[bag[0]], minlength=3)
    assert_allclose(estimate, (true + prior) / (true + prior).sum(), atol=error)


def test_bayesian_cc_has_intervals_that_hold_an_absent_class():
    rng = np.random.default_rng(0)
    posteriors, labels = classified(rng, 3, 3000, signal=2.5)
    bags = 600 + rng.choice(np.flatnonzero(labels[600:] > 0), (40, 100))
    fitted = BayesianCC(num_warmup=100, num_samples=100).fit_posteriors(posteriors[:600], labels[:600])
    bounds = fitted.interval_bags(posteriors, bags)
    true = np.eye(3)[labels[bags]].mean(axis=1)
    assert ((bounds[..., 0] <= true) & (true <= bounds[..., 1])).mean(axis=0).min() >= 0.9
    assert np.diff(bounds).mean() < 0.3


@pytest.mark.interpreted
@settings(max_examples=15)
@given(seeds, st.sampled_from([1, 12]), st.sampled_from([2, 7, 101]))
def test_sord_picks_the_nearest_mixture_of_its_grid(rng, decimals, n_grid):
    posteriors, labels = classified(rng, 2, 50)
    posteriors = posteriors.round(decimals)
    scores = posteriors[:30, 1]
    labels = labels[:30]
    bag = posteriors[rng.integers(50, size=12)]

    def distance(share):
        weights = np.array([1 - share, share])[labels] / np.bincount(labels)[labels]
        return wasserstein_distance(scores, bag[:, 1], weights)

    share = SORD(n_grid=n_grid).fit_posteriors(posteriors[:30], labels).aggregate(bag)[1]
    assert share * (n_grid - 1) == pytest.approx(round(share * (n_grid - 1)))
    assert distance(share) == pytest.approx(min(map(distance, np.linspace(0, 1, n_grid))), abs=1e-9)


def test_fm_solves_for_the_shares_above_the_prior():
    posteriors, labels = classified(np.random.default_rng(0), 3, 300)
    rows = np.concatenate([np.flatnonzero(labels == 0), np.arange(300)])
    above = posteriors >= np.bincount(labels) / 300
    rates = np.array([above[labels == k].mean(axis=0) for k in range(3)])
    shares = FM().fit_posteriors(posteriors, labels).aggregate(posteriors[rows])
    assert_allclose(shares, np.linalg.solve(rates.T, above[rows].mean(axis=0)), atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (RLLS, "mode", "crisp"),
        (RLLS, "alpha", -1),
        (RLLS, "delta", 1),
        (SORD, "n_grid", 1),
        (BayesianCC, "num_samples", 0),
        (BayesianCC, "temperature", 0),
        (BayesianCC, "prior", [1, 2, 3]),
        (BayesianCC, "prior", "flat"),
        (BayesianCC, "confidence_level", 95),
    ],
)
def test_wrong_arguments_are_named(kind, name, value):
    with pytest.raises(InputError, match=name.removeprefix("confidence_")):
        kind(**{name: value}).fit_posteriors(*classified(np.random.default_rng(0), 2))
