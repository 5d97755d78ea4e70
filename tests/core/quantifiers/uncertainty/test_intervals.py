import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from priorbench import (
    ACC,
    EMQ,
    LEIP,
    PACC,
    AutoQuantifier,
    BBSEhard,
    BBSEsoft,
    KDEyCS,
    KDEyML,
    PrecomputedPosteriors,
    TweakOne,
)
from priorbench.core.kernels.quantify.urn import draw_from_urns
from priorbench.core.quantifiers.uncertainty.intervals import fit_bands
from priorbench.datasets import Store, drop_rare_classes
from priorbench.errors import InputError
from tests.core.quantifiers.methods.auto.auto_data import AWKWARD, awkward_posteriors, calibrated, fitted, fresh_bags

UNBIASED = [AutoQuantifier, EMQ, PACC, KDEyML]
every_kind = pytest.mark.parametrize("kind", [*UNBIASED, LEIP])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def features():
    X, y = make_classification(5200, 8, n_informative=5, n_classes=3, class_sep=1.5, random_state=0)
    return X[:1200], np.array(["red", "green", "blue"])[y[:1200]], X[1200:]


def width(intervals):
    return np.diff(intervals).mean()


def covered(intervals, true):
    return np.mean((intervals[..., 0] <= true) & (true <= intervals[..., 1]))


@every_kind
@pytest.mark.parametrize("prefitted", [False, True])
def test_default_quantifiers_bracket_their_estimate_and_narrow(kind, prefitted, features):
    X, y, X_new = features
    quantifier = kind(LogisticRegression().fit(X[:200], y[:200]), fit_classifier=False) if prefitted else kind()
    quantifier.fit(X[200:], y[200:])
    small, medium, large = (quantifier.predict_interval(X_new[:size]) for size in (40, 400, 4000))
    estimate = quantifier.predict(X_new[:400])
    assert medium.shape == (3, 2)
    assert covered(medium, estimate) == 1
    assert width(small) > width(medium) > width(large) > 0
    assert (
        width(quantifier.predict_interval(X_new[:400], 0.5))
        < width(medium)
        < width(quantifier.predict_interval(X_new[:400], level=0.99))
    )


@pytest.mark.parametrize("kind", [*UNBIASED, ACC, BBSEhard, BBSEsoft, KDEyCS])
def test_coverage_is_near_the_level(kind, rng):
    """Bags larger than the validation set, so that ignoring the correction's error would cover far less."""
    results = []
    for _ in range(25):
        pool, bags, true = fresh_bags(rng, 3, 4, 400)
        validation, labels = calibrated(rng, [60] * 3)
        pool, validation = (softmax(np.log(exact) / 2 + [1, 0, 0], axis=1) for exact in (pool, validation))
        quantifier = fitted(kind, validation, labels, **({"calib": "bcts"} if kind is EMQ else {}))
        results.append([covered(quantifier.interval_bags(pool, bags, level), true) for level in (0.95, 0.5)])
    at_95, at_50 = np.mean(results, axis=0)
    assert 0.9 <= at_95 <= 0.995
    assert 0.4 <= at_50 <= 0.75


@pytest.mark.parametrize("kind", [EMQ, LEIP])
@pytest.mark.parametrize("share", [0, 0.02, 0.4, 1])
def test_a_biased_method_covers_every_share(kind, share, rng):
    def skewed(counts):
        posteriors, labels = calibrated(rng, counts, 1.5)
        return softmax(np.log(posteriors) / 2 + [0.5, 0], axis=1), labels

    hits = []
    for _ in range(10):
        quantifier = fitted(kind, *skewed([300, 300]))
        pool = np.concatenate([skewed([round(200 * share), round(200 * (1 - share))])[0] for _ in range(10)])
        intervals = quantifier.interval_bags(pool, np.arange(2000).reshape(10, 200))
        hits.append(covered(intervals[:, 0], share))
    assert np.mean(hits) >= 0.9


def test_many_classes_are_covered(rng):
    pool, bags, true = fresh_bags(rng, 32, 8, 600, 3.0)
    assert 0.93 < covered(fitted(EMQ, *calibrated(rng, [40] * 32, 3.0)).interval_bags(pool, bags), true) < 0.995


def test_a_fit_without_validation_rows_is_cross_validated_when_asked_and_stores_no_rows(features):
    X, y, X_new = features
    quantifier = EMQ().fit(X, y)
    stored = pickle.dumps(quantifier)
    assert len(stored) < X.nbytes / 10
    with pytest.raises(InputError, match="fit again with val_split=5"):
        pickle.loads(stored).predict_interval(X_new)
    expected = EMQ(val_split=5).fit(X, y).predict_interval(X_new[:99])
    np.testing.assert_array_equal(quantifier.predict_interval(X_new[:99]), expected)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(quantifier)).predict_interval(X_new[:99]), expected)


def test_the_bands_are_the_mean_and_the_spread_of_the_estimates(rng):
    true = rng.dirichlet([0.5, 0.5], 20_000)
    bands = fit_bands(true, true + rng.normal([0.1, -0.1], 0.02, true.shape))
    np.testing.assert_allclose(bands.centres[:, [0, 8, 16]], [[0.1, 0.6, 1.1], [-0.1, 0.4, 0.9]], atol=0.003)
    np.testing.assert_allclose(np.sqrt([bands.below, bands.above]), 0.02, rtol=0.15)


@pytest.mark.parametrize("with_validation", [False, True])
def test_the_interval_is_for_the_bags_own_share(with_validation, rng):
    """With exact posteriors and ample labels, only the doubt about these rows' classes is left."""
    validation = calibrated(rng, [5000] * 2, 2.5)
    quantifier = fitted(EMQ, *validation) if with_validation else EMQ(PrecomputedPosteriors()).fit(*validation)
    pool, bags, true = fresh_bags(rng, 2, 200, 200, 2.5)
    intervals = quantifier.interval_bags(pool, bags)
    assert 0.9 <= covered(intervals, true) <= 0.995
    assert width(intervals) < 0.6 * np.mean(2 * 1.96 * np.sqrt(true * (1 - true) / 200))


@every_kind
def test_fewer_validation_rows_widen_the_interval(kind, rng):
    pool, bags, _ = fresh_bags(rng, 3, 3, 2000)
    few, many = (fitted(kind, *calibrated(rng, [n] * 3)).interval_bags(pool, bags) for n in (30, 1500))
    assert width(few) > 2 * width(many)


@every_kind
def test_copies_of_a_row_are_no_new_evidence(kind, rng):
    quantifier = fitted(kind, *calibrated(rng, [1000] * 3))
    pool = calibrated(rng, [300] * 3)[0]
    assert width(quantifier.predict_interval(np.tile(pool[:90], (10, 1)))) > 1.8 * width(
        quantifier.predict_interval(pool)
    )


@pytest.mark.parametrize("kind", [EMQ, PACC])
def test_copies_among_the_validation_rows_are_no_new_evidence(kind, rng):
    posteriors, labels = calibrated(rng, [60] * 3)
    pool = calibrated(rng, [300] * 3)[0]
    once = fitted(kind, posteriors, labels).predict_interval(pool)
    thrice = fitted(kind, posteriors.repeat(3, axis=0), labels.repeat(3)).predict_interval(pool)
    np.testing.assert_allclose(thrice, once, atol=0.015)


def test_rows_in_one_leaf_are_not_taken_for_copies(features):
    X, y, X_new = features
    quantifier = PACC(DecisionTreeClassifier(max_depth=4, random_state=0)).fit(X, y)
    assert width(quantifier.predict_interval(X_new)) < 0.5 * width(quantifier.predict_interval(X_new[:30]))


@every_kind
def test_an_interval_depends_on_its_bag_alone(kind, rng):
    quantifier = fitted(kind, *calibrated(rng, [50] * 3))
    pool = calibrated(rng, [100] * 3)[0]
    bags = rng.integers(300, size=(4, 80))
    before = quantifier.aggregate_bags(pool, bags)
    together = quantifier.interval_bags(pool, bags)
    np.testing.assert_allclose([quantifier.predict_interval(pool[bag]) for bag in bags], together, atol=1e-6)
    np.testing.assert_array_equal(quantifier.interval_bags(quantifier.prepare(pool), bags), together)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(quantifier)).interval_bags(pool, bags), together)
    np.testing.assert_array_equal(quantifier.aggregate_bags(pool, bags), before)
    assert quantifier.interval_bags(pool, bags[:0]).shape == (0, 3, 2)


def test_intervals_follow_a_refit_and_a_changed_setting(rng):
    first, second, pool = (calibrated(rng, [80] * 3, separation) for separation in (3.0, 1.0, 1.0))
    quantifier = fitted(LEIP, *first)
    quantifier.predict_interval(pool[0])
    np.testing.assert_array_equal(
        quantifier.fit(*second).predict_interval(pool[0]), fitted(LEIP, *second).predict_interval(pool[0])
    )
    quantifier.set_params(count_smoothing=50)
    np.testing.assert_array_equal(
        quantifier.predict_interval(pool[0]), clone(quantifier).fit(*second).predict_interval(pool[0])
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning:priorbench", "ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore:PACC")
@pytest.mark.parametrize("name", AWKWARD)
@every_kind
def test_awkward_posteriors_give_ordered_bounds(kind, name, rng):
    validation, labels, pool = awkward_posteriors(name, rng)
    quantifier = fitted(kind, validation, labels)
    for rows in (pool, pool[:1]):
        low, high = quantifier.predict_interval(rows).T
        assert np.all((low >= 0) & (low < high) & (high <= 1))


@pytest.mark.filterwarnings("ignore:PACC")
@pytest.mark.parametrize("kind", UNBIASED)
def test_a_useless_classifier_gives_wide_intervals(kind, rng):
    for posteriors in (np.full((400, 2), 0.5), rng.dirichlet([200, 200], 400)):
        assert width(fitted(kind, posteriors[:200], np.arange(200) % 2).predict_interval(posteriors[200:])) > 0.7


@pytest.mark.parametrize("name", ["one-hot", "dead column", "subnormal"])
@pytest.mark.parametrize("kind", [EMQ, partial(LEIP, tau=0.8, val_split=None)])
def test_awkward_posteriors_without_validation(kind, name, rng):
    validation, labels, pool = awkward_posteriors(name, rng)
    low, high = kind(PrecomputedPosteriors()).fit(validation, labels).predict_interval(pool).T
    assert np.all((low >= 0) & (low < high) & (high <= 1))


@pytest.mark.parametrize("level", [0, 1, 95, -0.5, np.nan, "0.95", None, True])
def test_a_bad_level_is_refused(level, rng):
    validation = calibrated(rng, [20, 20])
    with pytest.raises(InputError, match="level must be"):
        fitted(PACC, *validation).predict_interval(validation[0], level)


def test_intervals_need_a_fit_and_every_class(rng):
    posteriors, labels = calibrated(rng, [20, 20, 0])
    with pytest.raises(NotFittedError):
        EMQ().predict_interval(posteriors)
    with pytest.raises(InputError, match="add some of class 2"):
        fitted(EMQ, posteriors, labels).predict_interval(posteriors)


@pytest.mark.interpreted
@given(st.integers(0, 10**6), st.lists(st.integers(0, 9), min_size=1, max_size=4))
def test_the_urn_matches_its_twin(seed, counts):
    rng = np.random.default_rng(seed)
    starts = np.cumsum([0, *rng.integers(1, 6, len(counts))])
    classes = list(map(range, starts, starts[1:]))
    sizes, uniforms = rng.uniform(0.5, 9, len(counts)), rng.random((2, sum(counts)))
    bags = np.empty(uniforms.shape, np.uint64)
    draw_from_urns(starts, np.tile(counts, (2, 1)), sizes, uniforms, bags)
    for bag, numbers in zip(bags, map(iter, uniforms), strict=True):
        expected = []
        for rows, count, size in zip(classes, counts, sizes, strict=True):
            drawn = []
            for _ in range(count):
                weights = np.r_[np.ones(len(drawn)), np.full(len(rows), size / len(rows))]
                drawn.append([*drawn, *rows][np.searchsorted(weights.cumsum(), next(numbers) * weights.sum())])
            expected += drawn
        assert bag.tolist() == expected


def test_the_urn_adds_the_variance_of_the_labelled_sample(rng):
    bags = np.empty((4000, 100), np.uint64)
    draw_from_urns(np.array([0, 2]), np.full((4000, 1), 100), np.array([50.0]), rng.random(bags.shape), bags)
    assert bags.mean(axis=1).var() == pytest.approx(0.25 * (1 / 100 + 1 / 50), rel=0.08)


def test_auto_doubts_a_part_of_what_its_blend_changes(features):
    X, y, pool = features
    quantifier = AutoQuantifier(LogisticRegression()).fit(X, y)
    bags = np.arange(4000).reshape(8, 500)
    posteriors = quantifier.classify(pool)
    prepared = quantifier.prepare(posteriors)
    # The same blend, beside a classifier that says the same and one that favours the first class.
    alike = prepared._replace(state=prepared.state._replace(plain=prepared.state.blended))
    unlike = prepared._replace(state=prepared.state._replace(plain=prepared.state.blended * [8, 1, 1 / 8]))
    assert width(quantifier.interval_bags(unlike, bags)) > 1.12 * width(quantifier.interval_bags(alike, bags))


def test_a_class_that_alone_is_absent_is_covered(data_dir):
    """KDEy-ML gives chess's draws a quarter of a bag that has none, but has all the other classes."""
    dataset = drop_rare_classes(Store(data_dir).load("uci-chess"), 100)
    X = pd.get_dummies(dataset.X).to_numpy(float)
    y = np.asarray(dataset.y)
    covered = []
    for seed in range(3):
        X_train, X_test, y_train, y_test = train_test_split(X, y, train_size=5000, stratify=y, random_state=seed)
        quantifier = KDEyML(make_pipeline(StandardScaler(), LogisticRegression())).fit(X_train, y_train)
        bags = TweakOne(bag_size=500, n_bags=30, rho=0.0).bags(y_test)
        lows = quantifier.interval_bags(quantifier.classify(X_test), bags)[:, 0, 0]
        covered.append(lows == 0)
    assert np.mean(covered) >= 0.88
