"""The adaptive model's kernels and solvers beside slow, obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import expit, log_expit

from priorbench.core.adaptive.design import Design
from priorbench.core.kernels.adaptive_sweep import INCLUSION, MEAN, VARIANCE, expected_likelihood, sweep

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


@given(st.sampled_from([-1.0, 1.0]), st.floats(-30, 30), st.floats(0, 1.5))
def test_expected_likelihood_is_the_integral(sign, mean, variance):
    grid = np.linspace(-8, 8, 801)
    masses, margins = stats.norm.pdf(grid) * 0.02, sign * (mean + np.sqrt(variance) * grid)
    slope, curvature = np.empty((2, 1))
    value = expected_likelihood(*np.array([[sign], [2.0], [mean], [variance]]), slope, curvature)
    expected = 2 * np.array([log_expit(margins), sign * expit(-margins), expit(margins) * expit(-margins)]) @ masses
    np.testing.assert_allclose([value, slope[0], curvature[0]], expected, atol=2e-3)
