"""The matching and threshold methods beside QuaPy's, on awkward input, and as parts of a user's own."""

import inspect
import pickle
import runpy
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import SplineTransformer, scale
from sklearn.svm import LinearSVC

import priorbench
from priorbench import (
    ACC,
    MAX,
    MLPE,
    MS,
    MS2,
    PACC,
    SMM,
    T50,
    DMx,
    DMy,
    DyS,
    EDx,
    EDy,
    HDy,
    KDEyCS,
    KDEyHD,
    Matching,
    OneVsAll,
)
from priorbench.core.protocols import bag_prevalences
from priorbench.core.quantifiers.methods.matching import composed
from priorbench.core.quantifiers.methods.matching.representations import Distances, Histograms, Representation
from priorbench.errors import InputError
from priorbench.studies.speed.agreement import against_quapy
from tests.core.quantifiers.quantifier_twins import Sample, classified_digits, fitted, generated, peer, quapy

FEW_PROBES = {"montecarlo_trials": 300, "random_state": 0}
TWO_CLASSES = [HDy, DyS, SMM, T50, MAX, priorbench.X, MS, MS2]
ALL = [*TWO_CLASSES, DMy, EDy, KDEyCS, partial(KDEyHD, **FEW_PROBES), DMx, EDx]
CLASSIFIERS = ["logistic", "forest", "neighbours"]
WINE, CANCER = ((scale(X), y) for X, y in (load_wine(return_X_y=True), load_breast_cancer(return_X_y=True)))


def quapys(kind):
    if kind in (EDy, EDx):
        pytest.importorskip("quadprog")
    return getattr(quapy.method.non_aggregative if kind in (DMx, EDx) else quapy.method.aggregative, kind.__name__)


@cache
def odd_digits(classifier):
    validation, labels, pool, pool_labels = classified_digits(classifier)
    validation, pool = (one[:, 1::2].sum(axis=1).clip(0, 1) for one in (validation, pool))
    return Sample(np.c_[1 - validation, validation], labels % 2, np.c_[1 - pool, pool], pool_labels % 2)


def squared(bag, mixture):
    return np.square(bag - 0.9 * mixture).sum()


def assert_as_good_as_quapy(kind, sample, **settings):
    quapys(kind)
    theirs, bags = peer(kind, sample, **settings), sample.bags(3, 120)
    estimates = fitted(kind, sample, **settings).aggregate_bags(sample.pool, bags)
    assert against_quapy(theirs, theirs.classify(sample.pool)[bags], estimates).difference < 1e-9


@pytest.mark.parametrize("kind", [*TWO_CLASSES, KDEyHD, DMx, EDx])
def test_arguments_are_quapys_and_any_others_are_keywords(kind):
    ours, theirs = (inspect.signature(one).parameters.values() for one in (kind, quapys(kind)))
    positional = [(one.name, one.default) for one in ours if one.kind != one.KEYWORD_ONLY]
    assert positional == [(one.name, one.default) for one in theirs]


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize("kind", [*TWO_CLASSES, DMy, EDy, KDEyCS])
def test_two_classes_of_real_posteriors(kind, classifier):
    assert_as_good_as_quapy(kind, odd_digits(classifier))


@pytest.mark.parametrize("classifier", CLASSIFIERS)
@pytest.mark.parametrize(("kind", "settings"), [(DMy, {}), (EDy, {}), (KDEyCS, {}), (KDEyHD, FEW_PROBES)])
def test_ten_classes_of_real_posteriors(kind, settings, classifier):
    assert_as_good_as_quapy(kind, classified_digits(classifier), **settings)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (DyS, {"divergence": "topsoe", "n_bins": 5, "tol": 0.01}),
        (DyS, {"divergence": squared}),
        (DMy, {"divergence": "topsoe", "cdf": True, "nbins": 20}),
        (DMy, {"divergence": squared}),
        (DMy, {"search": "linear_search"}),
        (DMy, {"search": "ternary_search", "cdf": True}),
        (EDy, {"distance": "euclidean"}),
        (EDy, {"distance": partial(cdist, metric="chebyshev")}),
        (KDEyCS, {"bandwidth": 0.02}),
        (KDEyHD, {"bandwidth": "scott", **FEW_PROBES}),
        (KDEyHD, {"bandwidth": "silverman", **FEW_PROBES}),
    ],
)
def test_other_settings(kind, settings):
    assert_as_good_as_quapy(kind, odd_digits("logistic"), **settings)


def test_kdey_hd_draws_quapys_probes_from_the_global_seed_too():
    with quapy.util.temp_seed(3):
        ours = fitted(KDEyHD, sample := generated(3), montecarlo_trials=100)
    with quapy.util.temp_seed(3):
        theirs = peer(KDEyHD, sample, montecarlo_trials=100)
    assert against_quapy(theirs, [sample.pool], ours.predict(sample.pool)[None]).difference < 1e-9


@pytest.mark.parametrize("data", [WINE, CANCER], ids=["wine", "cancer"])
@pytest.mark.parametrize(("kind", "settings"), [(DMx, {}), (DMx, {"cdf": True, "divergence": "topsoe"}), (EDx, {})])
def test_real_features(kind, settings, data):
    X, y = np.c_[data[0], np.ones(len(data[0]))], data[1]  # with a constant feature
    ours, theirs = (one(**settings).fit(X[::2], y[::2]) for one in (kind, quapys(kind)))
    bags = priorbench.UPP(80, 3).bags(y[1::2])
    assert against_quapy(theirs, X[1::2][bags], ours.aggregate_bags(X[1::2], bags)).difference < 1e-9


def test_the_historical_medians_over_bins():
    X, y = CANCER[0][:, :2], CANCER[1]
    for build in lambda kind: kind(DMx).HDx(), lambda kind: kind(DMy).HDy(GaussianNB()):
        assert_allclose(*(build(kind).fit(X[::2], y[::2]).predict(X[1:99:2]) for kind in (lambda ours: ours, quapys)))


def test_thresholds_use_a_classifiers_own_scores_and_refuse_the_other_form():
    X, y = CANCER
    ours, theirs = (kind(LinearSVC(random_state=0)).fit(X, y) for kind in (MS, quapys(MS)))
    assert_allclose(ours.predict(X[:90]), theirs.predict(X[:90]))
    on_posteriors = MS(GaussianNB()).fit(X, np.array(["b", "a"])[y])
    assert on_posteriors.predict(X[:90])[0] == pytest.approx(y[:90].mean(), abs=0.05)
    for scores, message in (np.eye(2), "one score for each row"), ([0.0, np.nan], "row 1 is NaN"), ([], "empty"):
        with pytest.raises(InputError, match=message):
            ours.aggregate(scores)


AWKWARD = {
    "one-hot": (np.arange(40) % 2, [1, 1, 1, 0], 0.75),
    "tied": (np.where(np.arange(40) % 2, 0.75, 0.25), [0.75, 0.25, 0.25, 0.25], 0.25),
    "one row": (np.arange(40) % 2, [1], 1),
    "empty bins": (np.arange(40) % 2, [0.5, 0.45], None),
    "constant": (np.full(40, 0.5), [0.5, 0.9], None),
    "indistinguishable": (np.repeat(np.linspace(0, 1, 20), 2), [0.1, 0.7], None),
    "beyond the fitted range": (np.linspace(0.4, 0.6, 40), [0.0, 1.0, 1.0], None),
}


@pytest.mark.parametrize("case", AWKWARD)
@pytest.mark.parametrize("kind", ALL)
def test_awkward_posteriors_give_a_valid_estimate_and_interval(kind, case):
    validation, bag, true = (np.array(one, dtype=float) for one in AWKWARD[case])
    quantifier, bag = kind().fit_posteriors(np.c_[1 - validation, validation], np.arange(40) % 2), np.c_[1 - bag, bag]
    estimate, (low, high) = quantifier.predict(bag), quantifier.predict_interval(bag).T
    assert estimate.sum() == pytest.approx(1)
    assert np.all((low >= 0) & (low <= estimate) & (estimate <= high) & (high <= 1))
    assert np.isnan(true) or estimate[1] == pytest.approx(true, abs=0.02)


@pytest.mark.parametrize("kind", ALL)
def test_chunks_clones_and_pickles_change_no_bit(kind, monkeypatch):
    sample = generated(2, rows=80)
    quantifier, bags = kind().fit_posteriors(sample.validation, sample.labels), sample.bags(5, 30)
    expected = quantifier.aggregate_bags(sample.pool, bags)
    assert quantifier.aggregate_bags(sample.pool, bags[:0]).shape == (0, 2)
    monkeypatch.setattr(composed, "_MEANS_AT_ONCE", 1)
    for twin in clone(quantifier).fit_posteriors(*sample[:2]), pickle.loads(pickle.dumps(quantifier)):
        assert_array_equal(twin.aggregate_bags(sample.pool, bags), expected)
        assert_array_equal(twin.predict(sample.pool[bags[3]]), expected[3])


@pytest.mark.parametrize("kind", [HDy, DyS, SMM, DMy, EDy, KDEyCS, Matching])
def test_calibration_comes_before_the_representation(kind):
    sample = odd_digits("neighbours")
    calibrated = kind(calib="bcts").fit_posteriors(*sample[:2])
    plain = kind().fit_posteriors(calibrated.calibrate(sample.validation), sample.labels)
    assert_array_equal(calibrated.predict(sample.pool), plain.predict(calibrated.calibrate(sample.pool)))


@pytest.mark.parametrize(
    ("kind", "representation", "loss"),
    [
        (PACC, "posteriors", "least-squares"),
        (PACC, lambda posteriors: 1e6 + 1e3 * posteriors, "least-squares"),
        (ACC, "labels", "least-squares"),
        (DMy, Histograms(8), "hellinger"),
        (partial(DMy, divergence="topsoe"), "histograms", "topsoe"),
        (EDy, "distances", "energy"),
        (partial(EDy, distance="euclidean"), Distances("euclidean"), "energy"),
        (KDEyCS, "similarities", "cauchy-schwarz"),
    ],
)
def test_the_published_methods_can_be_composed(kind, representation, loss):
    sample = generated(4)
    own, published = (
        one.fit_posteriors(*sample[:2]) for one in (Matching(representation=representation, loss=loss), kind())
    )
    bags = sample.bags(5, 60)
    assert_allclose(own.aggregate_bags(sample.pool, bags), published.aggregate_bags(sample.pool, bags), atol=1e-9)


@pytest.mark.parametrize("loss", ["likelihood", lambda bag, mixture: abs(bag - mixture).sum()])
def test_a_users_transformer_is_fitted_as_a_copy(loss):
    sample, splines = generated(3, rows=1000), SplineTransformer(sparse_output=True)
    bags = sample.bags(4, 500)
    estimates = fitted(Matching, sample, representation=splines, loss=loss).aggregate_bags(sample.pool, bags)
    assert abs(estimates - bag_prevalences(sample.pool_labels, bags)).mean() < 0.03
    assert not hasattr(splines, "bsplines_")


def test_the_example_estimates_well():
    run = runpy.run_path(str(Path(__file__).parents[4] / "examples" / "own_representation.py"))
    X, y = run["X"][1::2] / 16, run["y"][1::2]
    assert run["quantifier"].predict(X[y < 2])[:2].sum() > 0.9


class _DropsARow(Representation):
    def transform(self, points):
        return points[1:]


class _Halves(Representation):
    n_histograms = 2


@pytest.mark.parametrize(
    ("quantifier", "message"),
    [
        (HDy(), "two classes, not 3; use OneVsAll"),
        (MS(), "two classes, not 3"),
        (DMy(search="linear_search"), "for two classes"),
        (DMy(search="golden"), "search must be"),
        (DMy(nbins=2.5), "whole number"),
        (DMx(nbins=[]), "empty"),
        (DMx(divergence="KL"), "divergence"),
        (DyS(tol=0), "tol must be"),
        (EDy(distance="cosine"), "distance"),
        (EDx(distance=lambda a, b: cdist(a, b) * np.nan), "NaN"),
        (KDEyCS(bandwidth="scott"), "positive number"),
        (KDEyHD(montecarlo_trials=2), "at least 3"),
        (DMy(val_split=(WINE[0][:99], WINE[1][:99])), "none of class 2"),
        (Matching(loss="energy"), "needs representation='distances'"),
        (Matching(loss="l2"), "'least-squares'"),
        (Matching(representation=Histograms), "not a class"),
        (Matching(representation=np.log, loss="hellinger"), "non-negative"),
        (Matching(representation=lambda rows: rows.mean(axis=0)), "one row of features for each"),
        (Matching(representation=lambda rows: rows * np.nan), "NaN or infinity for row 0"),
        (Matching(representation=_DropsARow()), "one row of features for each"),
        (Matching(representation=_Halves()), "3 features are not 2 histograms"),
        (OneVsAll("emq"), "binary_quantifier"),
        (OneVsAll(HDy(GaussianNB().fit(*CANCER), False)), "fit_classifier=True"),
    ],
)
def test_what_cannot_work_says_why(quantifier, message):
    with pytest.raises(InputError, match=message):
        quantifier.fit(*WINE)


@pytest.mark.parametrize("kind", [DMx, EDx])
def test_features_come_in_any_table_and_are_checked(kind):
    X, y = WINE
    expected, named = kind().fit(X, y).predict(X[:80]), kind().fit(pd.DataFrame(X), y)
    for convert in sparse.csr_array, np.ndarray.tolist, np.asfortranarray:
        assert_allclose(kind().fit(convert(X), y).predict(convert(X[:80])), expected)
    for rows, message in [
        (pd.DataFrame(X).iloc[:, ::-1], "columns differ"),
        (X[:, 1:], "12 features"),
        (X[0], "table"),
        ([["a"] * 13], "table of numbers"),
        (np.vstack([X[0], X[0] * np.inf]), "row 1"),
    ]:
        with pytest.raises(InputError, match=message):
            named.predict(rows)


def test_mlpe_gives_the_training_shares_of_any_rows():
    mlpe = clone(MLPE()).fit(["some", "texts", "to", "count"], ["b", "a", "b", "b"])
    assert mlpe.predict(["another"]).tolist() == [0.25, 0.75]
    assert mlpe.aggregate_bags(mlpe.classify(["x", "y"]), [[0], [1]]).tolist() == [[0.25, 0.75]] * 2


def test_one_against_all_normalises_the_two_class_estimates():
    """QuaPy's own wrapper is no oracle for HDy, DyS and SMM: they take its label True for a column number."""
    X, y = WINE[0][:, :3], WINE[1]
    shares = np.array([quapys(HDy)(GaussianNB()).fit(X, (y == k) * 1).predict(X[:90])[1] for k in range(3)])
    assert_allclose(OneVsAll(HDy(GaussianNB())).fit(X, y).predict(X[:90]), shares / shares.sum())


@pytest.mark.parametrize("kind", [MAX, MS2])
def test_one_against_all_is_quapys(kind):
    X, y = WINE[0][:, :3], WINE[1]
    theirs = quapy.method.aggregative.OneVsAllAggregative(quapys(kind)(LogisticRegression())).fit(X, y)
    for ours in OneVsAll(kind(LogisticRegression())), OneVsAll(kind.__name__.lower(), classifier=LogisticRegression()):
        assert_allclose(ours.fit(X, y).predict(X[:90]), theirs.predict(X[:90]))


def test_one_against_all_splits_ready_made_posteriors_and_validation_pairs():
    sample = generated(3)
    means = np.array(
        [
            [column[(sample.labels == k) == side].mean() for side in (0, 1)]
            for k, column in enumerate(sample.validation.T)
        ]
    )
    shares = (sample.pool.mean(axis=0) - means[:, 0]) / (means[:, 1] - means[:, 0])
    by_pair = OneVsAll(SMM(priorbench.PrecomputedPosteriors(), val_split=sample[:2])).fit(*sample[2:])
    for quantifier in OneVsAll("smm").fit_posteriors(*sample[:2]), by_pair:
        assert_allclose(quantifier.predict(sample.pool), shares / shares.sum())
