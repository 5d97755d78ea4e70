import itertools
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from priorbench.core.kernels.quantify.bags import fill_bags
from priorbench.core.protocols import APP, NPP, UPP, Dirichlet, SmoothUPP, TweakOne, bag_prevalences
from priorbench.core.sampling import drawing

SMALL = [
    (APP, {"n_prevalences": 4, "repeats": 2}),
    *((kind, {"n_bags": 20}) for kind in (UPP, NPP, Dirichlet, TweakOne)),
]


def pool(n_classes, each=60):
    return np.random.default_rng(0).permutation(np.repeat(np.arange(n_classes), each))


def shares(protocol, labels):
    return bag_prevalences(labels, protocol.bags(labels))


def plain_bag(counts, members, uniforms, replace):
    bag = []
    for count, rows in zip(counts, members, strict=True):
        rows = list(rows)
        for _ in range(count):
            pick, rest = divmod(uniforms[len(bag)] * len(rows), 1)
            bag.append(rows[int(pick)])
            if not replace:
                rows[int(pick)] = rows[0]
                del rows[0]
            place = int(rest * len(bag))
            bag[-1], bag[place] = bag[place], bag[-1]
    return bag


@pytest.mark.interpreted
@given(st.integers(0, 10**6), st.booleans())
def test_kernel_equals_its_plain_twin(seed, replace):
    rng = np.random.default_rng(seed)
    rows, starts = rng.permutation(20), np.array([0, 6, 13, 20])
    members = np.split(rows.copy(), starts[1:-1])
    counts, uniforms, bags = rng.multinomial(6, [0.5, 0.3, 0.2], 4), rng.random((4, 6)), np.empty((4, 6), np.intp)
    fill_bags(counts, rows, starts, uniforms, replace, bags)
    assert bags.tolist() == [plain_bag(c, members, u, replace) for c, u in zip(counts, uniforms, strict=True)]


@pytest.mark.interpreted
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize(("kind", "options"), SMALL)
def test_bags_depend_on_the_seed_alone(kind, options, replace, monkeypatch):
    labels, protocol = pool(3), kind(15, replace=replace, **options)
    bags = protocol.bags(labels)
    assert bags.shape == (protocol.count(3), 15)
    assert not np.array_equal(bags, kind(15, replace=replace, random_state=1, **options).bags(labels))
    assert replace or all(len(set(bag)) == 15 for bag in bags)
    monkeypatch.setattr(drawing, "_CHUNK_ROWS", 50)
    chunks = list(pickle.loads(pickle.dumps(protocol)).chunks(labels))
    assert max(map(len, chunks)) == 3
    np.testing.assert_array_equal(np.concatenate(chunks), bags)


def test_more_bags_extend_the_same_sequence():
    np.testing.assert_array_equal(UPP(9, 3000).bags(pool(3))[:1100], UPP(9, 1100).bags(pool(3)))


def test_labels_of_any_type_give_the_same_bags():
    codes = pool(3)
    names = np.array(["a", "b", "c"])[codes]
    for labels in (names, names.tolist(), pd.Categorical(names, ["c", "z", "a", "b"]), pd.Series(names), codes - 1.0):
        np.testing.assert_array_equal(UPP(10, 5).bags(labels), UPP(10, 5).bags(codes))


@given(st.integers(2, 4), st.integers(1, 8), st.sampled_from([0, 0.1, 0.25]), st.sampled_from([0.4, 0.5, 0.75, 1]))
def test_app_visits_exactly_the_grid_within_the_limits(n_classes, steps, low, high):
    grid = [
        point
        for point in itertools.product(range(steps + 1), repeat=n_classes)
        if sum(point) == steps and low <= min(point) / steps and max(point) / steps <= high
    ]
    protocol = APP(3 * steps, steps + 1, 2, min_prevalence=low, max_prevalence=high)
    if grid:
        np.testing.assert_allclose(shares(protocol, pool(n_classes)), np.repeat(grid, 2, axis=0) / steps)
    else:
        with pytest.raises(ValueError, match="widen min_prevalence"):
            protocol.count(n_classes)


def test_app_rounds_a_grid_that_does_not_divide_the_bag():
    exact, rounded = shares(APP(10, 11, 1), pool(5)), shares(APP(37, 11, 1), pool(5))
    assert len(rounded) == 1001
    assert np.abs(rounded - exact).max() < 1 / 37
    assert not rounded[exact == 0].any()


def test_an_oversized_grid_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"100,150,050 bags.*UPP"):
        APP(100).chunks(pool(10))
    with pytest.raises(ValueError, match=r"about 1e\d+ bags"):
        APP(100, 10**6).count(1000)


@pytest.mark.parametrize(
    ("protocol", "marginal"),
    [
        (UPP(1000, 2000), stats.beta(1, 2)),
        (UPP(1000, 2000, min_prevalence=0.2), stats.beta(1, 2, 0.2, 0.4)),
        (UPP(1000, 2000, max_prevalence=0.45), stats.beta(2, 1, 0.1, 0.35)),
        (Dirichlet(1000, 2000, alpha=5), stats.beta(5, 10)),
        (Dirichlet(1000, 2000, alpha=[6, 1, 2]), stats.beta(6, 3)),
    ],
)
def test_prevalences_follow_their_distribution(protocol, marginal):
    assert stats.kstest(shares(protocol, pool(3))[:, 0], marginal.cdf).pvalue > 0.01


def test_a_tiny_alpha_gives_pure_bags():
    assert (shares(Dirichlet(50, 200, alpha=1e-9), pool(4)).max(axis=1) == 1).all()


def test_tweak_one_favours_no_other_class():
    found = shares(TweakOne(50, 4000, rho=0.9, tweaked_class=2), pool(4))
    assert (found[:, 2] == 0.9).all()
    np.testing.assert_allclose(found[:, [0, 1, 3]].mean(axis=0), 0.1 / 3, atol=1e-3)


@pytest.mark.parametrize(("replace", "variance"), [(True, 0.1875 / 40), (False, 0.1875 / 40 * 40 / 79)])
def test_npp_draws_every_row_and_place_alike(replace, variance):
    labels = np.repeat([0, 1], [20, 60])
    bags = NPP(40, 4000, replace=replace).bags(labels)
    assert bag_prevalences(labels, bags)[:, 0].var() == pytest.approx(variance, rel=0.1)
    for rows in (bags.ravel(), bags[:, 0], bags[:, -1]):
        assert stats.chisquare(np.bincount(rows)).pvalue > 0.001


@pytest.mark.parametrize("kind", [UPP, NPP, Dirichlet])
def test_realised_prevalences_keep_the_limits(kind):
    found = shares(kind(37, 1500, min_prevalence=0.2, max_prevalence=0.45), pool(3))
    assert len(found) == 1500
    assert 0.2 <= found.min() < found.max() <= 0.45


def test_scarce_classes_are_named_in_a_warning():
    with pytest.warns(UserWarning, match=r"few distinct rows of class 'rare' \(as few as 3\)") as caught:
        UPP(100, 2).bags(["common"] * 50 + ["rare"] * 3)
    assert caught[0].filename == __file__


def test_chunks_take_bounded_memory():
    UPP(5, 1).bags(pool(3))
    tracemalloc.start()
    total = sum(chunk.size for chunk in UPP(1000, 20_000).chunks(pool(3)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 20_000_000
    assert peak < 50e6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: UPP(0), "bag_size"),
        (lambda: UPP(10.5), "bag_size"),
        (lambda: UPP(10**9), "1,000,000"),
        (lambda: UPP(10, 10**12), "n_bags"),
        (lambda: UPP(10, True), "n_bags"),
        (lambda: UPP(10, random_state=None), "random_state"),
        (lambda: UPP(10, replace="no"), "replace"),
        (lambda: UPP(10, min_prevalence=float("nan")), "min_prevalence"),
        (lambda: UPP(10, min_prevalence=0.6, max_prevalence=0.5), "is above"),
        (lambda: APP(10, 1), "n_prevalences"),
        (lambda: APP(10, repeats=0), "repeats"),
        (lambda: Dirichlet(10, alpha=[1, 0]), "alpha"),
        (lambda: Dirichlet(10, alpha="flat"), "alpha"),
        (lambda: Dirichlet(10, alpha=[1, 2]).count(3), "2 values for 3 classes"),
        (lambda: Dirichlet(100, alpha=0.01, min_prevalence=0.1).bags(pool(5)), "fewer than 1 in 1000"),
        (lambda: TweakOne(10, rho=1.5), "rho"),
        (lambda: TweakOne(10, tweaked_class=3).count(3), "tweaked_class"),
        (lambda: TweakOne(10, max_prevalence=0.8).count(3), "change rho"),
        (lambda: UPP(100, min_prevalence=0.4).count(3), "cannot be shared"),
        (lambda: UPP(10).chunks([1] * 20), "number of classes"),
        (lambda: UPP(10).chunks([]), "non-empty"),
        (lambda: UPP(10).chunks([0, 1, np.nan]), "missing, the first in row 2"),
        (lambda: UPP(10).chunks(np.array([0, "a"], object)), "mixed types"),
        (lambda: UPP(10**6, 10**6).bags(pool(2)), "chunks"),
        (lambda: APP(100, replace=False).chunks(pool(2)), "100 rows of class 0, but the pool has 60"),
        (lambda: NPP(121, replace=False).chunks(pool(2)), "pool's 120 rows"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_smooth_upp_keeps_the_smoothest_share_of_uniform_prevalences():
    labels = np.arange(100) % 5
    uniform, smooth = (
        np.square(np.diff(bag_prevalences(labels, protocol.bags(labels)), 2)).sum(axis=1)
        for protocol in (UPP(1000, 2000), SmoothUPP(1000, 200, share=0.2))
    )
    assert np.mean(uniform < smooth.max()) == pytest.approx(0.2, abs=0.04)
    with pytest.raises(ValueError, match="share must be at least"):
        SmoothUPP(100, share=0)
