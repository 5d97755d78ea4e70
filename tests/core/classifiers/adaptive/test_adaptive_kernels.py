"""The adaptive model's kernels and solvers beside slow, obvious twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, sparse, stats
from scipy.special import expit, log_expit, log_softmax, softmax

from priorbench.core.classifiers.adaptive.design import Design
from priorbench.core.classifiers.adaptive.gaussian import FeatureSpace, MatrixFree, RowSpace, row_gram
from priorbench.core.kernels.adaptive import columns, functions, laplace, outliers, rows
from priorbench.core.kernels.adaptive.sweep import INCLUSION, MEAN, VARIANCE, expected_likelihood, sweep

pytestmark = pytest.mark.interpreted
seeds = st.integers(0, 2**32 - 1)


def mixed_columns(rng, n_rows=24):
    """Full, sparse, sparse around 7, and constant columns; and row weights."""
    X = rng.standard_normal((n_rows, 7))
    X[rng.permutation(n_rows)[4:], 2:5] = 0.0
    X[:, 4] += 7.0
    X[:, 5] = 0.3
    return X, rng.uniform(0.2, 3.0, n_rows)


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
    np.testing.assert_allclose(design.take([4, 0, 2]).stretched(coef[:3]).unpacked().T, Z[:, [4, 0, 2]] * coef[:3])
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
    divergence = sweep(*design.arrays, slopes, curvatures, share, slab, np.zeros(0), step, posterior, logits, spreads)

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


@given(st.floats(-60, 60))
def test_elementary_functions(x):
    np.testing.assert_allclose(functions.logistic(x), [expit(-x), -log_expit(x)], rtol=1e-9, atol=1e-17)
    np.testing.assert_allclose(functions.normal(x / 5), [stats.norm.sf(x / 5), stats.norm.pdf(x / 5)], 1e-8, 1e-17)


@given(seeds)
def test_a_site_gives_the_tilted_moments_and_its_cavity_takes_it_out(seed):
    rng = np.random.default_rng(seed)
    signs, means, variances = rng.choice([-1.0, 1.0], 5), rng.standard_normal(5), rng.uniform(0.1, 3, 5)
    precisions, pulls = np.zeros((2, 5))
    rows.move_sites(signs, means, variances, 1.0, precisions, pulls)
    joint_variances = 1 / (1 / variances + precisions)
    joint_means = joint_variances * (means / variances + pulls)
    grid = np.linspace(-8, 8, 401)[:, None]
    logits = means + np.sqrt(variances) * grid
    tilted = np.average(logits, axis=0, weights=stats.norm.pdf(grid) * expit(signs * logits))
    np.testing.assert_allclose((joint_means - tilted) / variances, 0, atol=0.1)  # the slope, as sigmoid(κm) gives it
    taken_out = rows.cavities(joint_means, joint_variances, precisions, pulls, np.ones(5))
    np.testing.assert_allclose(taken_out, [means, variances], atol=1e-9)


@given(seeds)
def test_the_losses_and_their_derivatives(seed):
    rng = np.random.default_rng(seed)
    scores, labels, weights = 3 * rng.standard_normal((3, 6)), rng.integers(0, 3, 6), rng.random(6)
    slopes, truth = scores.copy(), np.eye(3)[:, labels]
    assert rows.softmax_loss(slopes, labels, weights) == pytest.approx(
        -(truth * log_softmax(scores, 0)).sum(0) @ weights
    )
    np.testing.assert_allclose(slopes, (softmax(scores, 0) - truth) * weights, atol=1e-9)

    def losses(means, variances):
        return -weights * log_expit(signs * means / np.sqrt(1 + np.pi / 8 * variances))

    signs, point = np.sign(scores[0]), np.array([scores[1], scores[2] ** 2])
    slopes = point.copy()
    assert rows.forecast_loss(signs, weights, *slopes) == pytest.approx(losses(*point).sum())
    differences = [(losses(*(point + step)) - losses(*(point - step))) / 2e-6 for step in 1e-6 * np.eye(2)[..., None]]
    np.testing.assert_allclose(slopes, differences, atol=1e-6)


@given(seeds, st.sampled_from([0.3, 0.45, 1.0]))
def test_outliers_are_clipped_by_the_deviation_of_the_other_cells(seed, density):
    rng = np.random.default_rng(seed)
    x = rng.standard_cauchy(100) * (np.arange(100) < 100 * density)
    x[0] = 1e4
    kept = x[x != 0]
    for _ in range(outliers.ROUNDS):
        centre = kept.mean() if density == 1 else 0.0
        deviation = np.sqrt(np.mean((kept - centre) ** 2))
        kept = kept[np.abs(kept - centre) <= outliers.SUSPECT * deviation]
    expected = x.clip(centre - outliers.OUTLYING * deviation, centre + outliers.OUTLYING * deviation)
    design = Design.of(x[:, None], np.ones(100))
    np.testing.assert_allclose(x.clip(*design.bounds[0]), expected)
    np.testing.assert_allclose(design.unpacked()[0] * design.scales + design.origins, expected, atol=1e-8)


@given(seeds)
def test_cross_products_and_the_squares_of_units(seed):
    rng = np.random.default_rng(seed)
    X, weights = mixed_columns(rng)
    design = Design.of(X, weights)
    Z = design.unpacked().T
    vectors = rng.standard_normal((3, 24))
    np.testing.assert_allclose(columns.cross_products(*design.arrays, vectors), [*vectors @ Z, vectors[0] @ Z**2])
    units = rng.permutation(24) % 5
    sums = np.eye(5)[units].T @ (weights[:, None] * centred(Z, weights))
    found = columns.unit_squares(*design.arrays, weights, units, np.bincount(units, weights))
    np.testing.assert_allclose(found, (sums**2).sum(axis=0), atol=1e-9)


@given(seeds, st.sampled_from([0.0, 8.0]))
def test_each_candidate_gets_laplaces_approximation(seed, start):
    rng = np.random.default_rng(seed)
    held, candidates = rng.standard_normal((2, 2, 20))
    signs = rng.choice([-1.0, 1.0], 20)
    weights = rng.uniform(0.2, 2.0, 20)
    priors = np.array([0.1, 1.0, 0.5])
    coefs = np.full((2, 3), start)
    found = laplace.fit_each(np.vstack([held, signs]), candidates, signs, weights, priors, coefs)
    for candidate, coef, (evidence, variance) in zip(candidates, coefs, found.T, strict=True):
        Z = np.vstack([held, candidate])
        mode = optimize.minimize(lambda w, Z=Z: priors @ w**2 / 2 - weights @ log_expit(signs * (w @ Z)), np.zeros(3))
        hessian = Z * (weights * expit(mode.x @ Z) * expit(-mode.x @ Z)) @ Z.T + np.diag(priors)
        np.testing.assert_allclose(coef, mode.x, atol=0.01)
        assert evidence == pytest.approx(-mode.fun - np.linalg.slogdet(hessian / priors)[1] / 2, abs=0.05)
        assert variance == pytest.approx(np.linalg.inv(hessian)[-1, -1], rel=0.05)


@given(seeds)
def test_a_surprise_is_the_loss_beyond_its_second_order(seed):
    rng = np.random.default_rng(seed)
    logits, *moves = 2 * rng.standard_normal((3, 10))
    moves = np.array(moves)
    signs = rng.choice([-1.0, 1.0], 10)
    weights = rng.random(10)
    quadratic = -signs * expit(-signs * logits) * moves + expit(logits) * expit(-logits) * moves**2 / 2
    expected = (log_expit(signs * logits) - log_expit(signs * (logits + moves)) - quadratic) @ weights
    np.testing.assert_allclose(laplace.surprises(signs, weights, logits, moves), expected, atol=1e-7)
