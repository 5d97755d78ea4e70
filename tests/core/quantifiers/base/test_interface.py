"""What all quantifiers share: fitting, labels, checks of input, and life inside scikit-learn and QuaPy."""

import inspect
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
from numba.core import event
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC, LinearSVC

from priorbench import ACC, CC, EMQ, LEIP, PACC, PCC, ARDClassifier, BBSEhard, BBSEsoft, DMy, EDy, KDEyCS, KDEyML
from priorbench.core.kernels.runtime import threads
from priorbench.core.protocols import bags_from_quapy
from priorbench.core.quantifiers.base import inputs
from priorbench.errors import InputError
from tests.core.quantifiers.quantifier_twins import fitted, generated, quapy
from tests.logistic import STRENGTH

every_kind = pytest.mark.parametrize(
    "kind", [LEIP, EMQ, CC, PCC, ACC, PACC, KDEyML, BBSEhard, BBSEsoft, DMy, EDy, KDEyCS]
)
X, y = make_classification(240, 6, n_informative=4, n_classes=3, weights=[0.5, 0.3], class_sep=1.5, random_state=0)
SHIFTED = X[(y == 2) | (np.arange(len(y)) % 3 == 0)]
SAMPLE = generated(3, rows=60)


def quapys(kind):
    return getattr(quapy.method.aggregative, kind.__name__)


@every_kind
def test_arguments_are_quapys_and_any_others_are_keywords(kind):
    ours, theirs = (inspect.signature(one).parameters.values() for one in (kind, quapys(kind)))
    positional = [(one.name, one.default) for one in ours if one.kind != one.KEYWORD_ONLY]
    assert positional == [(one.name, one.default) for one in theirs]


@every_kind
def test_fitting_from_features_equals_quapy(kind):
    if kind is EDy:
        pytest.importorskip("quadprog")
    ours, theirs = (one(LogisticRegression()).fit(X, y).predict(SHIFTED) for one in (kind, quapys(kind)))
    assert_allclose(
        ours, theirs, rtol=0, atol=1e-9 if kind in (LEIP, EMQ, CC, PCC) else 1e-3 if kind in (DMy, KDEyCS) else 1e-4
    )


@pytest.mark.parametrize("prefitted", [False, True])
def test_a_validation_pair_is_used_as_in_quapy(prefitted):
    def fit(kind):
        classifier = GaussianNB().fit(X[:150], y[:150]) if prefitted else GaussianNB()
        return kind(classifier, not prefitted, (X[150:], y[150:])).fit(X[:150], y[:150])

    ours, theirs = fit(LEIP), fit(quapys(LEIP))
    assert ours.retain_fraction_ == theirs.retain_fraction_
    assert_array_equal(ours.predict_proba(SHIFTED), theirs.predict_proba(SHIFTED))


def test_a_validation_fraction_is_stratified_seeded_and_not_trained_on():
    unseeded = LEIP(GaussianNB(), val_split=0.25).fit(X, y)
    state = np.random.get_state()[1].copy()  # noqa: NPY002
    first, again, other = (LEIP(GaussianNB(), val_split=0.25, random_state=seed).fit(X, y) for seed in (0, 0, 1))
    assert_array_equal(first.validation_posteriors_, again.validation_posteriors_)
    assert not np.array_equal(first.validation_posteriors_, other.validation_posteriors_)
    assert_allclose(np.bincount(unseeded.validation_labels_), np.bincount(y) / 4, atol=1)
    assert first.classifier_.class_count_.sum() == 180
    assert_array_equal(np.random.get_state()[1], state)  # noqa: NPY002


def test_without_a_seed_a_validation_fraction_follows_quapys_temp_seed():
    def estimate(kind, seed):
        with quapy.util.temp_seed(seed):
            return kind(GaussianNB(), val_split=0.5, solver="exact-raise").fit(X, y).predict(SHIFTED)

    assert_array_equal(estimate(PACC, 0), estimate(PACC, 0))
    assert_allclose(estimate(PACC, 0), estimate(quapys(PACC), 0), atol=1e-12)
    assert not np.allclose(estimate(PACC, 0), estimate(PACC, 1))


@pytest.mark.parametrize("kind", [CC, PCC])
def test_a_prefitted_count_needs_no_fit_and_follows_its_classifier(kind):
    first, second = GaussianNB().fit(X, y), GaussianNB().fit(X, y == 2)
    ours = kind(first, fit_classifier=False)
    assert_allclose(ours.predict(SHIFTED), quapys(kind)(first, fit_classifier=False).predict(SHIFTED))
    assert_allclose(kind(first, fit_classifier=False).aggregate(ours.classify(SHIFTED)), ours.predict(SHIFTED))
    assert_array_equal(ours.set_params(classifier=second).predict(X), kind(GaussianNB()).fit(X, y == 2).predict(X))
    for unready in kind(GaussianNB(), fit_classifier=False), kind(first), PCC(first, False, calib="ts"):
        with pytest.raises(NotFittedError):
            unready.predict(X)


@pytest.mark.parametrize("kind", [ACC, PACC])
def test_the_confusion_rates_are_quapys(kind):
    classes, labels = np.array(["c", "a", "b"]), np.array(["c", "a"])[SAMPLE.labels % 2]
    outputs = SAMPLE.validation if kind is PACC else classes[SAMPLE.validation.argmax(axis=1)]
    assert_allclose(*(one.getPteCondEstim(classes, labels, outputs) for one in (kind, quapys(kind))))


@every_kind
@pytest.mark.parametrize("names", [["c", "a", "b"], [1, 2, 3], [7.0, -1.0, 0.0]])
def test_labels_of_any_kind_only_reorder_the_estimate(kind, names):
    settings = {"calib": "bcts"} if "calib" in kind().get_params() else {}
    expected = kind(GaussianNB(), **settings).fit(X, y).predict(SHIFTED)[np.argsort(names)]
    labels = [names[label] for label in y]
    for given in labels, pd.Series(pd.Categorical(labels, categories=names), index=np.arange(len(y))[::-1]):
        quantifier = kind(GaussianNB(), **settings).fit(X, given)
        assert quantifier.classes_.tolist() == sorted(names)
        assert_allclose(quantifier.predict(SHIFTED), expected, atol=1e-5)


@pytest.mark.parametrize("names", [[-1, 1], [False, True]])
def test_two_classes_of_any_name_are_calibrated_alike(names):
    binary = (y == 2).astype(int)
    expected = EMQ.EMQ_BCTS(GaussianNB()).fit(X, binary).predict(SHIFTED)
    assert 0.3 < expected[1] < 0.6
    assert_array_equal(EMQ.EMQ_BCTS(GaussianNB()).fit(X, np.array(names)[binary]).predict(SHIFTED), expected)


@pytest.mark.parametrize("convert", [pd.DataFrame, sparse.csr_matrix, sparse.coo_array, np.ndarray.tolist])
def test_features_of_any_kind_reach_the_classifier(convert):
    expected = PACC(LogisticRegression()).fit(X, y).predict(SHIFTED)
    assert_allclose(PACC(LogisticRegression()).fit(convert(X), y).predict(convert(SHIFTED)), expected, atol=1e-6)


def test_a_precomputed_kernel_is_split_on_both_axes():
    expected = ACC(SVC(kernel="linear")).fit(X, y).predict(SHIFTED)
    assert_allclose(ACC(SVC(kernel="precomputed")).fit(X @ X.T, y).predict(SHIFTED @ X.T), expected)


def test_ard_can_be_the_classifier():
    classifier = ARDClassifier(learning_rate=0.05, max_iter=200, tol=0, random_state=0)
    assert EMQ(classifier).fit(X, y == 2).predict(X[y == 2])[1] > 0.8


def test_a_classifier_without_posteriors_is_calibrated_or_refused():
    with pytest.warns(UserWarning, match="CalibratedClassifierCV"):
        assert PCC(LinearSVC()).fit(X, y).predict(X).sum() == pytest.approx(1)
    with pytest.raises(InputError, match="no predict_proba"):
        PCC(LinearSVC().fit(X, y), fit_classifier=False).fit(X, y)


@every_kind
def test_clones_and_pickles_estimate_the_same_and_leave_the_classifier_alone(kind):
    classifier = GaussianNB()
    quantifier = kind(classifier).fit(X, y)
    assert not hasattr(classifier, "classes_")
    prefitted = kind(GaussianNB().fit(X, y), fit_classifier=False).fit(X, y)
    for original in quantifier, prefitted:
        assert_array_equal(clone(original).fit(X, y).predict(SHIFTED), original.predict(SHIFTED))
        assert_array_equal(pickle.loads(pickle.dumps(original)).predict(SHIFTED), original.predict(SHIFTED))
    with pytest.raises(NotFittedError):
        clone(quantifier).predict(X)


def test_parameters_reach_the_default_classifier_without_changing_it_for_others():
    assert EMQ().set_params(classifier__tol=0.01).fit(X, y).classifier_.tol == 0.01
    assert EMQ().fit(X, y).classifier_.tol == LogisticRegression().tol


def quapy_protocol():
    return quapy.protocol.UPP(quapy.data.LabelledCollection(X, y), sample_size=50, repeats=8, random_state=0)


@every_kind
def test_quapys_evaluation_equals_the_batched_call(kind):
    quantifier = kind(GaussianNB()).fit(X, y)
    expected = quantifier.aggregate_bags(quantifier.classifier_.predict_proba(X), bags_from_quapy(quapy_protocol()))
    for speed_up in "force", False:
        estimates = quapy.evaluation.prediction(quantifier, quapy_protocol(), aggr_speedup=speed_up)[1]
        assert_allclose(estimates, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("kind", "grid"),
    [
        (LEIP, {"count_smoothing": [0.0, 5.0], "threshold_mode": ["recall", "precision"]}),
        (EMQ, {}),
        (KDEyML, {"bandwidth": [0.2, 0.4]}),
    ],
)
def test_grid_search_chooses_as_with_quapys_own(kind, grid):
    grid = grid | {f"classifier__{STRENGTH}": [0.001, 1.0]}
    ours, theirs = (
        quapy.model_selection.GridSearchQ(one(LogisticRegression()), grid, quapy_protocol(), refit=False).fit(X, y)
        for one in (kind, quapys(kind))
    )
    assert ours.best_params_ == theirs.best_params_
    assert ours.param_scores_ == pytest.approx(theirs.param_scores_, abs=1e-4)
    assert_allclose(ours.predict(SHIFTED), theirs.predict(SHIFTED), atol=1e-4)


def test_quapys_bootstrap_wraps_ours():
    ours, theirs = (
        quapy.method.confidence.AggregativeBootstrap(one(GaussianNB()), n_test_samples=20, random_state=0).fit(X, y)
        for one in (EMQ, quapys(EMQ))
    )
    with joblib.parallel_config("sequential"):
        assert_allclose(ours.predict_conf(SHIFTED)[0], theirs.predict_conf(SHIFTED)[0], atol=1e-9)


def test_quapys_evaluation_takes_its_bootstrap_around_a_prefitted_classifier():
    def error(kind):
        inner = kind(GaussianNB().fit(X, y), fit_classifier=False)
        bootstrap = quapy.method.confidence.AggregativeBootstrap(inner, n_test_samples=5, random_state=0).fit(X, y)
        with joblib.parallel_config("sequential"):
            return quapy.evaluation.evaluate(bootstrap, quapy_protocol(), "mae")

    assert error(EMQ) == pytest.approx(error(quapys(EMQ)))


@every_kind
def test_threads_and_batches_do_not_change_a_bit(kind, monkeypatch):
    sample = generated(7)
    quantifier, bags = fitted(kind, sample), sample.bags(40, 90)
    expected = quantifier.aggregate_bags(sample.pool, bags)
    assert_array_equal([quantifier.aggregate_bags(sample.pool, bag[None])[0] for bag in bags], expected)
    monkeypatch.setattr(inputs, "_VALUES_PER_RANGE", 2000)
    with ThreadPoolExecutor(3) as helpers, ThreadPoolExecutor(2) as callers:
        monkeypatch.setattr(threads, "_pool", lambda: helpers)
        for count in 1, 4:
            monkeypatch.setattr(threads, "thread_count", lambda count=count: count)
            for estimates in callers.map(quantifier.aggregate_bags, [sample.pool] * 2, [bags] * 2):
                assert_array_equal(estimates, expected)


@every_kind
def test_any_layout_and_type_of_array_gives_the_same_without_compiling(kind):
    quantifier, bags = fitted(kind, SAMPLE), SAMPLE.bags(4, 20)
    pool = SAMPLE.pool.astype(np.float32).astype(float)
    expected = quantifier.aggregate_bags(pool, bags)
    strided = np.repeat(pool, 2, axis=0)[::2]
    read_only = np.frombuffer(pool.tobytes()).reshape(pool.shape)
    with event.install_recorder("numba:compiler_lock") as compilations:
        for given in np.asfortranarray(pool), strided, read_only, pool.astype(np.float32), pd.DataFrame(pool):
            assert_array_equal(quantifier.aggregate_bags(given, bags), expected)
        for given in np.asfortranarray(bags), bags.astype(np.uint8), bags.astype(">i8"), bags.tolist():
            assert_array_equal(quantifier.aggregate_bags(pool.tolist(), given), expected)
    assert not compilations.buffer
    assert pool.flags.writeable
    assert bags.flags.writeable
    assert quantifier.aggregate_bags(pool, bags[:0]).shape == (0, 3)


def test_a_prepared_pool_is_reused_only_by_the_fit_that_made_it():
    kdey, bags = fitted(KDEyML, SAMPLE), SAMPLE.bags(3, 20)
    prepared = kdey.prepare(SAMPLE.pool)
    assert kdey.prepare(prepared) is prepared
    before = kdey.aggregate_bags(prepared, bags)
    kdey.set_params(bandwidth=0.5).fit(SAMPLE.validation, SAMPLE.labels)
    assert_array_equal(kdey.aggregate_bags(prepared, bags), kdey.aggregate_bags(SAMPLE.pool, bags))
    assert not np.allclose(kdey.aggregate_bags(prepared, bags), before)


@pytest.mark.interpreted
@every_kind
@pytest.mark.parametrize(
    ("row", "fault"),
    [([np.nan, 0.5, 0.5], "NaN"), ([np.inf, 0, 0], "NaN"), ([-0.1, 0.6, 0.5], "negative"), ([2, 1, 4], "sums to 7")],
)
def test_a_bad_row_is_named(kind, row, fault):
    quantifier, pool = fitted(kind, SAMPLE), SAMPLE.pool.copy()
    pool[[17, 40]] = row
    with pytest.raises(InputError, match=f"row 17 .*{fault}"):
        quantifier.aggregate(pool)
    with pytest.raises(InputError, match=f"row 17 .*{fault}"):
        quantifier.aggregate_bags(pool, [[0, 1]])


@every_kind
@pytest.mark.parametrize(
    ("posteriors", "message"),
    [
        (np.empty((0, 3)), "empty"),
        ([], "empty"),
        (np.eye(4), "row 0.*3 classes"),
        (np.ones((2, 3, 1)), "3 classes"),
        ([[1, 0, 0], [1, 0]], "table of numbers"),
        (np.eye(3, dtype=complex), "complex"),
        (sparse.csr_matrix(np.eye(3)), "dense"),
    ],
)
def test_posteriors_of_the_wrong_form_are_refused(kind, posteriors, message):
    with pytest.raises(InputError, match=message):
        fitted(kind, SAMPLE).aggregate(posteriors)


@pytest.mark.parametrize(
    ("bags", "message"),
    [
        ([[0, 1], [2, 63]], "bag 1 asks for row 63"),
        ([[0, -1]], "bag 0 asks for row -1"),
        (np.array([[-1]], np.int8), "row -1"),
        ([0, 1], "shape"),
        (np.empty((2, 0), int), "at least one row"),
        ([[0.0, 1.0]], "integers"),
        ([[True, False]], "integers"),
        ([[0, 1], [2]], "different sizes"),
    ],
)
@pytest.mark.parametrize("kind", [LEIP, PACC])
def test_bad_bags_are_refused(kind, bags, message):
    with pytest.raises(InputError, match=message):
        fitted(kind, SAMPLE).aggregate_bags(SAMPLE.pool, bags)


@pytest.mark.parametrize(
    ("quantifier", "labels", "message"),
    [
        (PACC(val_split=1), y, "val_split must be"),
        (PACC(val_split=1.5), y, "val_split must be"),
        (PACC(val_split=None), y, "needs validation"),
        (PACC(fit_classifier="no"), y, "True or False"),
        (PACC(GaussianNB), y, "must be an estimator"),
        (PACC(GaussianNB().fit(X, y), False, 3), y, "would refit"),
        (PACC(), y[:, None], "one-dimensional"),
        (PACC(), y[:-1], "239 .*labels"),
        (PACC(GaussianNB().fit(X, y), False), y[:-1], "239 .*labels"),
        (PACC(), np.zeros_like(y), "two classes"),
        (PACC(), np.where(np.arange(240) == 7, np.nan, y), "label 7 is missing"),
        (PACC(), ["a"] * 120 + ["b"] * 119 + [None], "label 239 is missing"),
        (PACC(), ["a"] * 120 + ["b"] * 119 + [np.nan], "label 239 is missing"),
        (PACC(), np.append(y[:-3], [9] * 3), "fewer of class 9"),
        (PACC(val_split=0.3), np.append(y[:-1], 9), "fewer of class 9"),
        (PACC(val_split=0.9), np.append(y[:-2], [9] * 2), "no training row of class 9"),
        (PACC(val_split=0.005), y, "too few rows"),
        (PACC(val_split=(X, y + 1)), y, "class 3, which the classifier never saw"),
        (PACC(val_split=(X, y.astype(str))), y, "never saw"),
        (PACC(val_split=(X, np.where(y, "x", y.astype(object)))), y, "class 'x'"),
    ],
)
def test_a_fit_that_cannot_work_says_why(quantifier, labels, message):
    with pytest.raises(InputError, match=message):
        quantifier.fit(X, labels)


def test_nothing_is_estimated_before_a_fit_or_after_one_that_failed():
    for call in lambda: LEIP().aggregate(SAMPLE.pool), lambda: LEIP().classes_, lambda: EMQ().aggregation_fit(X, y):
        with pytest.raises(NotFittedError):
            call()
    with pytest.raises(NotFittedError, match="needs a fitted classifier"):
        EMQ(GaussianNB(), fit_classifier=False).fit(X, y)
    pacc = fitted(PACC, SAMPLE)
    with pytest.raises(InputError, match="needs validation"):
        pacc.aggregation_fit(None, None)
    with pytest.raises(NotFittedError):
        pacc.aggregate(SAMPLE.pool)


def test_a_prefitted_classifier_needs_only_aggregation_fit():
    classifier = GaussianNB().fit(X, y)
    pacc = PACC(classifier, fit_classifier=False)
    assert pacc.classes_.tolist() == [0, 1, 2]
    pacc.aggregation_fit(classifier.predict_proba(X), y)
    assert_array_equal(pacc.predict(SHIFTED), PACC(classifier, fit_classifier=False).fit(X, y).predict(SHIFTED))
