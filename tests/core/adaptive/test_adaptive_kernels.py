"""The adaptive model's kernels and solvers beside slow, obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import expit, log_expit

from priorbench.core.adaptive.design import Design
from priorbench.core.adaptive.gaussian import FeatureSpace, MatrixFree, RowSpace, row_gram
from priorbench.core.kernels.adaptive.sweep import INCLUSION, MEAN, VARIANCE, expected_likelihood, sweep

pytestmark = pytest.mark.interpreted
seeds = st.integers(0, 2**32 - 1)


def mixed_columns(rng, rows=24):
    """Full, sparse, sparse around 7, and constant columns; and row weights."""
    X = rng.standard_normal((rows, 7))
    X[rng.permutation(rows)[4:], 2:5] = 0.0
    X[:, 4] += 7.0
    X[:, 5] = 0.3
    return X, rng.uniform(0.2, 3.0, rows)


def centred(columns, weights):
    return columns - np.average(columns, axis=0, weights=weights)


@given(seeds, st.sampled_from([np.asarray, sparse.csr_array]))
def test_design_holds_the_standardised_columns(seed, container):
    X, weights = mixed_columns(np.random.default_rng(seed))
    design = Design.of(container(X), weights)
    kept = X[:, [0, 1, 2, 3, 4, 6]]
    np.testing.assert_allclose(design.scales**2, np.average(centred(kept, weights) ** 2, axis=0, weights=weights))
    np.testing.assert_allclose(design.unpacked().T, (kept - design.origins) / design.scales, atol=1e-12)
    assert design.n_stored <= 4 * 24 + 2 * 4


@given(seeds)
def test_design_products(seed):
    rng = np.random.default_rng(seed)
    X, weights = mixed_columns(rng)
    design = Design.of(X, weights)
    Z, coef, other = design.unpacked().T, rng.random(6), rng.random(24)
    np.testing.assert_allclose(design.times(coef), Z @ coef, atol=1e-12)
    np.testing.assert_allclose(design.transposed_times(other), other @ Z, atol=1e-12)
    centres, squares = design.moments(other)
    np.testing.assert_allclose(squares, other @ centred(Z, other) ** 2)
    np.testing.assert_allclose(design.spread(centres, coef), centred(Z, other) ** 2 @ coef)
    np.testing.assert_allclose(design.scatter(other), centred(Z, other).T * other @ centred(Z, other), atol=1e-10)


@given(st.sampled_from([-1.0, 1.0]), st.floats(-30, 30), st.floats(0, 400))
def test_expected_likelihood_is_the_integral(sign, mean, variance):
    grid = np.linspace(-8, 8, 8001)
    masses, margins = stats.norm.pdf(grid) * 0.002, sign * (mean + np.sqrt(variance) * grid)
    slope, curvature = np.empty((2, 1))
    value = expected_likelihood(*np.array([[sign], [2.0], [mean], [variance]]), slope, curvature)
    expected = 2 * np.array([log_expit(margins), sign * expit(-margins), expit(margins) * expit(-margins)]) @ masses
    np.testing.assert_allclose([value, slope[0], curvature[0]], expected, atol=5e-4)


@given(seeds, st.sampled_from([0.3, 1.0]))
def test_a_sweep_is_the_textbook_update(seed, step):
    rng = np.random.default_rng(seed)
    X, curvatures = mixed_columns(rng)
    design, slopes, share, slab = Design.of(X, curvatures), rng.standard_normal(24), 0.2, 1.5
    posterior, logits, spreads = np.zeros((6, 6)), np.zeros(24), np.zeros(24)
    divergence = sweep(*design.arrays, slopes, curvatures, share, slab, step, posterior, logits, spreads)

    moved, expected_divergence = np.full(24, step * slopes.sum() / curvatures.sum()), 0.0
    for j, x in enumerate(centred(design.unpacked().T, curvatures).T):
        precision, pull = step * curvatures @ x**2, step * x @ (slopes - curvatures * moved)
        variance = 1 / (precision + 1 / slab)
        mean = pull * variance
        odds = share / (1 - share) * stats.norm.pdf(0, 0, slab**0.5) / stats.norm.pdf(0, mean, variance**0.5)
        inclusion = odds / (1 + odds)
        expected = [inclusion, inclusion * mean, inclusion * (variance + mean**2) - (inclusion * mean) ** 2]
        np.testing.assert_allclose(posterior[[INCLUSION, MEAN, VARIANCE], j], expected, atol=1e-9)
        moved += inclusion * mean * x
        expected_divergence += stats.entropy([inclusion, 1 - inclusion], [share, 1 - share])
        expected_divergence += inclusion * 0.5 * ((variance + mean**2) / slab - 1 - np.log(variance / slab))
    np.testing.assert_allclose(logits, moved, atol=1e-9)
    assert divergence == pytest.approx(expected_divergence)
    if step == 1:
        np.testing.assert_allclose(spreads, centred(design.unpacked().T, curvatures) ** 2 @ posterior[VARIANCE])


def gaussian_posterior(Z, precisions, pulls, variance):
    """With the intercept as one more column, of no prior precision."""
    Z = np.column_stack([Z, np.ones(len(Z))])
    covariance = np.linalg.inv(Z.T * precisions @ Z + np.diag([1 / variance] * (Z.shape[1] - 1) + [0]))
    mean = covariance @ Z.T @ pulls
    return mean[:-1], np.diag(covariance)[:-1], Z @ mean, np.einsum("ij,jk,ik->i", Z, covariance, Z)


@given(seeds, st.floats(0.01, 10))
def test_the_exact_routes_give_the_gaussian_posterior(seed, variance):
    rng = np.random.default_rng(seed)
    X, precisions = mixed_columns(rng)
    design, pulls = Design.of(X, precisions), rng.standard_normal(24)
    expected = gaussian_posterior(design.unpacked().T, precisions, pulls, variance)
    for route in (FeatureSpace(design.unpacked()), RowSpace(design, row_gram(design))):
        solution = route.solve(precisions, pulls, variance)
        for ours, exact in zip((*route.weights(), solution.logits, solution.logit_variances), expected, strict=True):
            np.testing.assert_allclose(ours, exact, atol=1e-8)


def test_the_matrix_free_route_reaches_the_mean_and_nears_the_variances():
    rng = np.random.default_rng(0)
    precisions, pulls = rng.uniform(0.1, 0.3, 60), rng.standard_normal(60)
    design = Design.of(rng.standard_normal((60, 40)), precisions)
    mean, variances, logits, _ = gaussian_posterior(design.unpacked().T, precisions, pulls, 0.1)
    route = MatrixFree(design)
    solution = [route.solve(precisions, pulls, 0.1) for _ in range(6)][-1]
    np.testing.assert_allclose(route.weights()[0], mean, atol=1e-6)
    np.testing.assert_allclose(solution.logits, logits, atol=1e-6)
    np.testing.assert_allclose(route.weights()[1], variances, rtol=0.15)
