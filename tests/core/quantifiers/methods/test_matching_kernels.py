"""The representations and losses against their definitions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from scipy.special import kl_div

from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.quantifiers.methods import linear_system
from priorbench.core.quantifiers.methods.matching import losses
from priorbench.core.quantifiers.methods.matching.gaussians import ProbedDensity
from priorbench.core.quantifiers.methods.matching.representations import Distances, Histograms, Representation

seeds = st.integers(0, 10**6).map(np.random.default_rng)
DEFINITIONS = {
    losses.Hellinger: lambda q, m: np.linalg.norm(np.sqrt(q) - np.sqrt(m), axis=-1).mean(),
    losses.Topsoe: lambda q, m: (kl_div(q, (q + m) / 2) + kl_div(m, (q + m) / 2)).sum(),
    losses.Likelihood: lambda q, m: kl_div(q, m + 1e-100).sum(),
    losses.LeastSquares: lambda q, m: np.square(q - m).sum(),
}


def means(representation, rng, width):
    """Of bags from a pool that has ties, values on the bins' edges and values beyond the fitted rows'."""
    points, pool, labels = (
        rng.integers(9, size=(12, width)) / 8,
        rng.integers(-1, 10, (9, width)) / 8,
        np.arange(12) % 3,
    )
    pool[0] = points[0]
    bags = np.column_stack([[0, 0], rng.integers(9, size=(2, rng.integers(10)))])
    representation.fit(points, labels)
    return representation.means(representation.transform(pool), as_input(bags, np.uint64)), points, labels, pool[bags]


@pytest.mark.interpreted
@given(seeds, st.integers(1, 3))
def test_plain_means(rng, width):
    found, _, _, bags = means(Representation(), rng, width)
    assert_allclose(found, bags.mean(axis=1))


@pytest.mark.interpreted
@given(seeds, st.integers(1, 3), st.integers(1, 10), st.booleans(), st.sampled_from([None, (0, 1)]))
def test_histograms_are_numpys(rng, width, n_bins, cumulative, limits):
    found, points, _, bags = means(Histograms(n_bins, cumulative, limits), rng, width)
    for shares, bag in zip(found.reshape(2, width, n_bins), bags, strict=True):
        for own, values, fitted in zip(shares, bag.T, points.T, strict=True):
            counts = np.histogram(values, n_bins, limits or (fitted.min(), fitted.max()))[0]
            assert_allclose(own, (counts.cumsum() if cumulative else counts) / counts.sum())


@pytest.mark.interpreted
@given(
    seeds, st.integers(1, 3), st.sampled_from([("manhattan", "cityblock"), ("euclidean",) * 2, (cdist, "euclidean")])
)
def test_distances_are_the_mean_over_all_pairs(rng, width, names):
    found, points, labels, bags = means(Distances(names[0]), rng, width)
    expected = [[cdist(bag, points[labels == k], names[1]).mean() for k in range(3)] for bag in bags]
    assert_allclose(found, expected, atol=1e-9)


@pytest.mark.interpreted
@given(seeds, st.integers(1, 3), st.integers(3, 70))
def test_the_probed_density_is_the_bags_over_the_classes_mean(rng, width, n_probes):
    found, points, _, bags = means(density := ProbedDensity(0.2, n_probes, rng), rng, width)
    probes = density._probes.transpose(0, 2, 1).reshape(-1, width)[: n_probes // 3 * 3]

    def at_probes(centres):
        kernels = np.exp(-cdist(probes, centres, "sqeuclidean") / 0.08) / (0.08 * np.pi) ** (width / 2)
        return kernels.mean(axis=1) + 1e-10

    assert_allclose(found, [at_probes(bag) / at_probes(points) for bag in bags], rtol=3e-6)  # in float32


def problem(rng, kind, n_classes, n_histograms, **settings):
    """The loss's solution for histograms with empty bins, and the loss by its definition."""
    classes = rng.multinomial(30, rng.dirichlet(np.ones(6), (n_classes, n_histograms))) / 30
    bag = rng.multinomial(20, np.tensordot(rng.dirichlet(np.ones(n_classes)), classes, 1) * 0.9 + 0.1 / 6) / 20
    (loss := kind(**settings)).fit(classes.reshape(n_classes, -1), n_histograms)
    return loss.solve(bag.reshape(1, -1))[0], lambda p: DEFINITIONS[kind](
        bag, np.tensordot(np.clip(p, 0, 1), classes, 1)
    )


@pytest.mark.interpreted
@given(seeds, st.sampled_from(list(DEFINITIONS)), st.integers(2, 4), st.integers(1, 3))
def test_no_general_optimiser_finds_a_lower_loss(rng, kind, n_classes, n_histograms):
    shares, loss = problem(rng, kind, n_classes, n_histograms)
    assert (shares.min() >= 0, shares.sum()) == (True, pytest.approx(1))
    simplex = {"bounds": [(0, 1)] * n_classes, "constraints": {"type": "eq", "fun": lambda p: p.sum() - 1}}
    other = minimize(loss, np.full(n_classes, 1 / n_classes), tol=1e-12, **simplex).x.clip(0)
    assert loss(shares) <= loss(other / other.sum()) + 1e-9


@pytest.mark.interpreted
@given(seeds, st.sampled_from([losses.Hellinger, losses.Topsoe]), st.integers(1, 2))
def test_the_grid_search_finds_the_best_of_a_hundred(rng, kind, n_histograms):
    shares, loss = problem(rng, kind, 2, n_histograms, search="linear_search")
    assert loss(shares) == pytest.approx(min(loss([1 - p, p]) for p in np.linspace(0, 1, 100)), abs=1e-12)


@pytest.mark.interpreted
@given(st.integers(0, 10**6), st.sampled_from([losses.Hellinger, losses.Topsoe]))
def test_the_ternary_search_ends_within_its_tolerance_of_the_minimum(seed, kind):
    searched = problem(np.random.default_rng(seed), kind, 2, 1, search="ternary_search", tol=1e-3)[0]
    assert_allclose(searched, problem(np.random.default_rng(seed), kind, 2, 1)[0], atol=5e-4)


@given(seeds, st.booleans(), st.sampled_from([20, 40]))
def test_block_pivots_do_not_move_the_minimum(rng, on_simplex, rank):
    rates = (rng.dirichlet(np.ones(40), 40) + np.eye(40))[:, np.arange(40) % rank] / 2
    system, observed = linear_system.LinearSystem(rates, np.full(40, 1 / 40), on_simplex), rng.dirichlet([0.2] * 40, 2)
    expected = system.least_squares(observed)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(linear_system, "_MOST_PIVOTED_SINGLY", 1)
        assert_allclose(system.least_squares(observed) @ rates.T, expected @ rates.T, atol=1e-10)


def wide_problem(rng, n_classes, overlap):
    """Classes over 1100 cells, and two bags, of which the second lacks a class."""
    classes = rng.gamma(0.05, size=(n_classes, 1100)) + overlap * rng.random(1100)
    shares = rng.dirichlet(np.ones(n_classes), 2)
    shares[1, 0] = 0
    loss = losses.Hellinger()
    loss.fit(classes, 1)
    return loss, shares @ classes * rng.gamma(20, 0.05, (2, 1100))


@pytest.mark.interpreted
@settings(max_examples=4)
@given(seeds, st.sampled_from([2, 5]))
def test_the_search_in_float32_finds_the_exact_minimum(rng, n_classes):
    loss, observed = wide_problem(rng, n_classes, 0.01)
    exact = losses._Divergence._search(loss, observed)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr(losses._Divergence, "_search")  # so no bag is handed on
        assert_allclose(loss.solve(observed), exact, atol=2e-6)


@given(seeds, st.sampled_from([0, 1, 1e4]))
def test_the_search_in_float32_is_as_good_for_classes_that_are_apart_or_alike(rng, overlap):
    loss, observed = wide_problem(rng, 6, overlap)
    found, exact = (
        np.square(np.sqrt(shares @ loss._classes) - np.sqrt(observed / loss._mass)).sum(axis=1)
        for shares in (loss.solve(observed), losses._Divergence._search(loss, observed))
    )
    assert_allclose(found, exact, atol=1e-8)
