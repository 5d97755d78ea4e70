"""AutoQuantifier's parts against slow, obvious twins."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from scipy.special import gammaln, log_softmax, softmax
from scipy.stats import multivariate_t
from threadpoolctl import threadpool_info

from priorbench.core.classifiers.log_linear import LogLoss
from priorbench.core.kernels.auto.neighbours import class_bump_sums
from priorbench.core.kernels.auto.posterior import empty_scratch, find_peaks
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.quantifiers.methods.auto import blend
from priorbench.core.quantifiers.methods.auto.posterior import PrevalencePosterior
from priorbench.core.quantifiers.methods.auto.views import Density, Ellipsoids, KernelRidge
from priorbench.core.sampling.equal_rows import posterior_codes
from priorbench.core.sampling.worth import mean_copies
from tests.core.quantifiers.methods.auto.auto_data import calibrated

seeds = st.integers(0, 10**6)


@pytest.mark.interpreted
@settings(max_examples=10)
@given(seeds, st.lists(st.integers(1, 14), min_size=2, max_size=4), st.integers(1, 5))
def test_bump_sums_match_their_twin(seed, sizes, n_dims):
    rng = np.random.default_rng(seed)
    centres, points = rng.normal(size=(sum(sizes), n_dims)), rng.normal(size=(19, n_dims))
    members = np.repeat(np.eye(len(sizes)), sizes, axis=0)
    bumps, own_bumps = (np.exp(-cdist(rows, centres, "sqeuclidean") / 2) for rows in (points, centres))
    np.fill_diagonal(own_bumps, 0)
    np.testing.assert_allclose(class_bump_sums(points, centres, np.array(sizes)), bumps @ members, rtol=1e-4)
    np.testing.assert_allclose(class_bump_sums(None, centres, np.array(sizes)), own_bumps @ members, rtol=1e-4)


def check_peak(likelihoods, pseudo):
    size, n_classes = likelihoods.shape
    counts, variances, pivots = np.empty((3, 1, 1, n_classes))
    heights = np.empty((1, 1))
    inputs = as_input(likelihoods, np.float64), as_input([np.arange(size)], np.uint64), pseudo[None] / 2
    find_peaks(*inputs, np.full(1, 2.0), empty_scratch(size, n_classes), counts, variances, heights, pivots)
    q = np.full(n_classes, 1 / n_classes)
    for _ in range(3000):  # plain EM
        members = likelihoods * q / (likelihoods @ q)[:, None]
        q = (members.sum(axis=0) + pseudo) / (size + pseudo.sum())
    curvature = members.T @ members + np.diag(pseudo)
    doubt = np.diag(members.sum(axis=0)) - members.T @ members
    np.testing.assert_allclose(counts[0, 0], members.sum(axis=0), atol=1e-3)
    assert heights[0, 0] == pytest.approx(np.log(likelihoods @ q).sum() + pseudo @ np.log(q), abs=1e-5)
    np.testing.assert_allclose(pivots[0, 0], np.diag(np.linalg.cholesky(curvature)) ** 2, rtol=5e-3)
    expected = np.diag(doubt + doubt @ np.linalg.solve(curvature, doubt))
    np.testing.assert_allclose(variances[0, 0], expected, rtol=2e-3, atol=1e-3)


@given(seeds, st.integers(2, 11), st.sampled_from([1, 7, 40, 512, 1027]), st.sampled_from([0.02, 0.5]))
def test_peaks_match_their_twin(seed, n_classes, size, concentration):
    rng = np.random.default_rng(seed)
    likelihoods = np.maximum(rng.dirichlet(np.full(n_classes, concentration), size), 1e-100)
    check_peak(likelihoods, rng.uniform(0.1, 3, n_classes))


@pytest.mark.interpreted
def test_the_peak_of_a_long_bag_with_absent_classes():
    posteriors = calibrated(np.random.default_rng(0), [400, 200, 0, 0, 0], 1.0)[0]
    check_peak(posteriors, np.full(5, 0.1))


@pytest.mark.parametrize("counts", [(5, 5, 0), (4, 3, 3), (10, 0, 0)])
def test_the_posterior_is_close_to_the_sum_over_all_labellings(counts):
    likelihoods = calibrated(np.random.default_rng(1), counts)[0]
    posterior = PrevalencePosterior(np.full(3, 10**6), np.full(3, 1 / 3))
    labellings = np.array(list(itertools.product(range(3), repeat=10)))
    tallies = np.eye(3)[labellings].sum(axis=1)
    prior = sum(
        odds * np.exp((gammaln(tallies + a) - gammaln(a)).sum(axis=1) + gammaln(a.sum()) - gammaln(10 + a.sum()))
        for odds, a in zip([0.6, 0.3, 0.1], posterior.alphas, strict=True)
    )
    weights = prior * likelihoods[np.arange(10), labellings].prod(axis=1)
    bag = likelihoods, np.arange(10)[None], np.ones(1)
    mixture = posterior.mixture(*bag)
    estimate, variance = mixture.median_counts() / 10, posterior.squared_errors(mixture, *bag, np.ones((1, 10))) / 100
    np.testing.assert_allclose(estimate[0], np.average(tallies / 10, 0, weights), atol=0.04)
    errors = np.average((tallies / 10 - estimate) ** 2, 0, weights)
    np.testing.assert_allclose(np.sqrt(variance[0]), np.sqrt(errors), atol=0.03)


@pytest.fixture
def points():
    labels = np.repeat([0, 1, 2], [12, 7, 9])
    return np.random.default_rng(0).normal(size=(28, 2)) + labels[:, None], labels


def test_density_scores_leave_the_row_out(points):
    X, y = points
    scores = Density(1e-3, 0.7).fit(X, y)
    for row in range(len(y)):
        without = Density(1e-3, 0.7)
        without.fit(np.delete(X, row, 0), np.delete(y, row))
        np.testing.assert_allclose(without.score(X[[row]])[0], scores[row], atol=1e-4)


def test_ellipsoid_scores_leave_the_row_out_of_its_class(points):
    X, y = points
    scores = Ellipsoids().fit(X, y)
    pooled = sum(np.cov(X[y == k].T, ddof=0) * np.mean(y == k) for k in range(3)) + 0.02 * np.eye(2)
    for row in range(len(y)):
        classes = [X[(y == k) & (np.arange(len(y)) != row)] for k in range(3)]
        shapes = [(len(own) * np.cov(own.T, ddof=0) + 7 * pooled) / (len(own) + 7) for own in classes]
        logs = [multivariate_t.logpdf(X[row], o.mean(axis=0), s, df=8) for o, s in zip(classes, shapes, strict=True)]
        np.testing.assert_allclose(scores[row], log_softmax(logs), atol=1e-9)


def test_kernel_ridge_scores_leave_the_row_out(points):
    X, y = points
    view = KernelRidge()
    scores = view.fit(X, y)
    gram, targets = np.exp(-view.sharpness * cdist(X, X, "sqeuclidean")), 4 * np.eye(3)[y]
    np.testing.assert_allclose(view.score(X), gram @ np.linalg.solve(gram + 0.2 * np.eye(28), targets), atol=0.01)
    for row, others in enumerate(~np.eye(28, dtype=bool)):
        coefficients = np.linalg.solve(gram[others][:, others] + 0.2 * np.eye(27), targets[others])
        np.testing.assert_allclose(scores[row], gram[row, others] @ coefficients, atol=0.01)


def test_weights_recover_the_true_blend(monkeypatch):
    monkeypatch.setattr(blend, "_SCALE_PENALTY", (3.0, 0.0))
    monkeypatch.setattr(blend, "_WEIGHT_PENALTY", (15.0, 0.0))
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(3, 20_000, 3))
    labels = rng.multinomial(1, softmax(0.5 * scores[0] + 1.5 * scores[2], axis=1)).argmax(axis=1)
    weights, biases, _ = blend.fit_weights(scores, labels)
    np.testing.assert_allclose(weights, [0.5, 0, 1.5], atol=0.05)
    np.testing.assert_allclose(biases, 0, atol=0.05)


@settings(max_examples=10)
@given(seeds, st.integers(1, 3), st.sampled_from([2, 600]))
def test_the_log_loss_and_its_gradient_match_their_twin(seed, n_used, n_classes):
    rng = np.random.default_rng(seed)
    scores, labels = rng.normal(size=(3, 150, n_classes)), rng.integers(n_classes, size=150)
    row_weights, log_prior = rng.random(150), rng.normal(size=n_classes)
    point, direction = rng.normal(size=(2, n_used + n_classes))

    def twin(at):
        logits = np.tensordot(at[:n_used], scores[:n_used], 1) + at[n_used:] + log_prior
        return -row_weights @ log_softmax(logits, axis=1)[np.arange(150), labels]

    loss, gradient = LogLoss(scores, labels, row_weights, log_prior)(point)
    assert loss == pytest.approx(twin(point))
    slope = (twin(point + 1e-5 * direction) - twin(point - 1e-5 * direction)) / 2e-5
    assert gradient @ direction == pytest.approx(slope, abs=1e-4)


@settings(max_examples=20)
@given(seeds, st.integers(1, 30))
def test_copies_are_counted_by_value(seed, size):
    rng = np.random.default_rng(seed)
    pool, bags = rng.permuted(np.tile([0.2, 0.3, 0.5], (12, 1)), axis=1), rng.integers(12, size=(3, size))
    expected = [(cdist(pool[bag], pool[bag]) == 0).sum(axis=1).mean() for bag in bags]
    np.testing.assert_allclose(mean_copies(posterior_codes(pool), bags), expected)


def test_overlapping_callers_restore_the_blas_threads():
    def threads():
        return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}

    def call(_):
        with one_blas_thread(), one_blas_thread():
            return threads()

    before = threads()
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(call, range(9))) == [{1}] * 9
    assert threads() == before
