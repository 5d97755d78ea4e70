import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.base import clone
from sklearn.datasets import load_digits, make_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

from priorbench import EMQ, LEIP, PACC, UPP, AutoQuantifier, KDEyML
from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.core.metrics import nmd
from priorbench.core.protocols import SmoothUPP, bag_prevalences
from priorbench.core.quantifiers.base.quapy_import import import_quapy
from priorbench.core.quantifiers.methods.auto import blend
from priorbench.errors import InputError
from tests.core.quantifiers.methods.auto.auto_data import AWKWARD, awkward_posteriors, calibrated, fitted, fresh_bags
from tests.logistic import STRENGTH


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(scope="module")
def features():
    X, y = make_classification(1200, 8, n_informative=5, n_classes=3, class_sep=2, random_state=0)
    return train_test_split(X, np.array(["red", "green", "blue"])[y], test_size=0.5, random_state=0)


def mae(quantifier, pool, bags, true):
    return np.abs(quantifier.aggregate_bags(pool, bags) - true).mean()


def test_it_beats_the_published_quantifiers_on_digits():
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(scale(X), y, test_size=0.4, stratify=y, random_state=0)
    classifier = LogisticRegression(max_iter=1000)
    validation = cross_val_predict(classifier, X_train, y_train, method="predict_proba")
    bags = UPP(500, n_bags=200).bags(y_test)
    task = classifier.fit(X_train, y_train).predict_proba(X_test), bags, bag_prevalences(y_test, bags, 10)
    best = min(mae(fitted(kind, validation, y_train), *task) for kind in (EMQ, EMQ.EMQ_BCTS, PACC, KDEyML, LEIP))
    assert mae(fitted(AutoQuantifier, validation, y_train), *task) < 0.9 * best


def test_exact_posteriors_are_left_alone(rng):
    validation, task = calibrated(rng, [500] * 4), fresh_bags(rng, 4, 100, 200)
    auto = fitted(AutoQuantifier, *validation)
    assert auto.weights_["classifier"] == pytest.approx(1, abs=0.1)
    assert auto.choice_.split()[1] == "classifier"
    assert mae(auto, *task) < 1.03 * mae(fitted(EMQ, *validation), *task)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda p: softmax(0.3 * np.log(p), axis=1),
        lambda p: softmax(4 * np.log(p) + [3, 0, 0], axis=1),
        lambda p: np.roll(p, 1, axis=1),
    ],
    ids=["timid", "overconfident and biased", "columns swapped"],
)
def test_spoilt_posteriors_are_mended(spoil, rng):
    (validation, labels), (pool, *bags) = calibrated(rng, [1000] * 3), fresh_bags(rng, 3, 100, 200)
    ideal = mae(fitted(EMQ, validation, labels), pool, *bags)
    assert mae(fitted(EMQ, spoil(validation), labels), spoil(pool), *bags) > 1.5 * ideal
    assert mae(fitted(AutoQuantifier, spoil(validation), labels), spoil(pool), *bags) < 1.2 * ideal


def test_an_unbalanced_training_set_leaves_no_bias(rng):
    def under_training_prior(posteriors):
        return softmax(np.log(posteriors * [0.9, 0.1]), axis=1)

    validation, labels = calibrated(rng, [4500, 500])
    auto = fitted(AutoQuantifier, under_training_prior(validation), labels)
    assert auto.aggregate(under_training_prior(calibrated(rng, [1000, 4000])[0]))[1] == pytest.approx(0.8, abs=0.02)


def test_absent_classes_get_next_to_nothing(rng):
    auto = fitted(AutoQuantifier, *calibrated(rng, [300] * 4))
    estimates = [auto.aggregate(calibrated(rng, [250, 250, 0, 0])[0]) for _ in range(20)]
    assert np.median(np.array(estimates)[:, 2:]) < 0.5 / 500


def test_a_classifier_that_knows_nothing_gets_the_prior(rng):
    validation, labels = calibrated(rng, [250] * 4, 0.3)
    _, bags, true = fresh_bags(rng, 4, 60, 500)
    auto = fitted(AutoQuantifier, validation, rng.permutation(labels))
    assert auto.choice_ == "the prior alone"
    assert mae(auto, calibrated(rng, [7500] * 4, 0.3)[0], bags, true) < 1.02 * np.abs(true - 0.25).mean()


def test_copies_of_weak_evidence_do_not_make_it_strong(rng):
    auto = fitted(AutoQuantifier, *calibrated(rng, [20_000] * 2, 0.2))
    rows = calibrated(rng, [40, 0], 0.2)[0]
    once, copied = auto.aggregate(rows), auto.aggregate(np.tile(rows, (25, 1)))
    assert copied[0] == pytest.approx(once[0], abs=0.06)
    assert auto.aggregate(calibrated(rng, [1000, 0], 0.2)[0])[0] > 0.9 > copied[0]


def test_the_hedge_goes_part_of_the_way_to_the_classifier(rng):
    (validation, labels), (pool, bags, _) = calibrated(rng, [800] * 3, 1.0), fresh_bags(rng, 3, 40, 60, 1.0)
    auto = fitted(AutoQuantifier, softmax(np.log(validation * [1.3, 1, 1]), axis=1), labels)
    state = auto.prepare(softmax(np.log(pool * [1.3, 1, 1]), axis=1)).state
    hedged = auto.estimate_bags(state, bags)
    blended, plain = (auto.estimate_bags(state._replace(blended=one, plain=None), bags) for one in state[:2])
    parts, gaps = (hedged - blended)[:, 0] / (plain - blended)[:, 0], np.abs(plain - blended)[:, 0]
    assert 0 < parts[gaps.argmax()] < 0.7 * parts[gaps.argmin()] < parts.max() <= 0.5


def test_many_classes_do_without_the_costly_views(monkeypatch, rng):
    monkeypatch.setattr(blend, "MANY_CLASSES", 3)
    (validation, labels), (pool, *bags) = calibrated(rng, [300] * 4), fresh_bags(rng, 4, 30, 200)
    auto = fitted(AutoQuantifier, np.roll(validation, 1, axis=1), labels)
    assert auto.weights_["simplex density"] == auto.weights_["ellipsoids"] == 0
    assert mae(auto, np.roll(pool, 1, axis=1), *bags) < 1.5 * mae(fitted(EMQ, validation, labels), pool, *bags)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_posteriors_give_prevalences(name, rng):
    validation, labels, pool = awkward_posteriors(name, rng)
    auto = fitted(AutoQuantifier, validation, labels)
    for size in (1, 2, 600):
        estimates = auto.aggregate_bags(pool, rng.integers(len(pool), size=(5, size)))
        assert estimates.min() >= 0
        np.testing.assert_allclose(estimates.sum(axis=1), 1)


def test_a_perfect_classifier_is_counted(rng):
    auto = fitted(AutoQuantifier, np.eye(3)[np.arange(600) % 3], np.arange(600) % 3)
    np.testing.assert_allclose(auto.aggregate(np.eye(3)[[0] * 70 + [2] * 30]), [0.7, 0, 0.3], atol=0.005)


@pytest.mark.parametrize(
    "classifier",
    [None, KNeighborsClassifier(), RandomForestClassifier(10, random_state=0)],
    ids=["default", "knn", "rf"],
)
@pytest.mark.parametrize("val_split", [5, 0.4])
def test_string_labels_with_any_classifier(classifier, val_split, features):
    X, X_new, y, y_new = features
    auto = AutoQuantifier(classifier, val_split=val_split, random_state=0).fit(X, y)
    kept = (y_new != "green") | (np.arange(len(y_new)) < 100)
    assert auto.classes_.tolist() == ["blue", "green", "red"]
    np.testing.assert_allclose(auto.predict(X_new[kept]), [np.mean(y_new[kept] == c) for c in auto.classes_], atol=0.05)


def test_batches_copies_and_shuffles_agree(features, rng):
    X, X_new, y, _ = features
    auto = AutoQuantifier().fit(X, y)
    pool, bags = auto.classify(X_new), rng.integers(len(X_new), size=(6, 700))
    estimates = auto.aggregate_bags(pool, bags)
    np.testing.assert_allclose([auto.predict(X_new[rng.permutation(bag)]) for bag in bags], estimates, atol=1e-6)
    for twin in (pickle.loads(pickle.dumps(auto)), clone(auto).fit(X, y)):
        np.testing.assert_array_equal(twin.aggregate_bags(pool, bags), estimates)
        assert twin.choice_ == auto.choice_


def test_quapy_can_tune_and_evaluate_it(features):
    quapy = import_quapy()
    X, X_new, y, y_new = features
    protocol = quapy.protocol.UPP(quapy.data.LabelledCollection(X_new, y_new), 100, repeats=10, random_state=0)
    search = quapy.model_selection.GridSearchQ(
        AutoQuantifier(LogisticRegression()),
        {f"classifier__{STRENGTH}": [0.01, 1.0]},
        protocol,
        refit=False,
        raise_errors=True,
    ).fit(X, y)
    assert len(set(search.param_scores_.values())) == 2
    error = quapy.evaluation.evaluate(search.best_model(), protocol, "mae")
    assert error == pytest.approx(search.best_score_)
    assert error < 0.03


def test_a_large_validation_set_is_cut_from_its_largest_classes(monkeypatch, rng):
    monkeypatch.setattr(blend, "MAX_ROWS", 210)
    validation = calibrated(rng, [500, 300, 10])
    seeds = [None, None, 1, np.random.RandomState(1), np.random.default_rng(2)]
    fits = [fitted(AutoQuantifier, *validation, random_state=seed) for seed in seeds]
    assert fits[0]._blend.class_sizes.tolist() == [100, 100, 10]
    estimates = [tuple(fit.aggregate(validation[0])) for fit in fits]
    assert estimates[0] == estimates[1] != estimates[2] == estimates[3] != estimates[4]


def test_the_thread_count_changes_nothing(rng):
    (validation, labels), (pool, bags, _) = calibrated(rng, [150] * 12), fresh_bags(rng, 12, 120, 500)

    def results(threads):
        with thread_limit(threads), threadpool_limits(threads):
            auto = fitted(AutoQuantifier, np.roll(validation, 1, axis=1), labels)
            return auto.interval_bags(np.roll(pool, 1, axis=1), bags)

    np.testing.assert_array_equal(results(1), results(3))


def graded(rng, rows):
    labels = np.arange(rows) % 5
    return softmax(-((rng.normal(labels, 1.5)[:, None] - np.arange(5)) ** 2) / 4.5, axis=1), labels


def test_an_order_is_used_only_where_validation_bears_it_out(rng):
    posteriors, labels = graded(rng, 500)
    pool, pool_labels = graded(rng, 5000)
    bags = SmoothUPP(200, 100, share=0.2).bags(pool_labels)
    true = bag_prevalences(pool_labels, bags)
    fits = [AutoQuantifier(order=order).fit_posteriors(posteriors, labels) for order in (None, False, [2, 0, 4, 1, 3])]
    assert [one.uses_order_ for one in fits] == [True, False, False]
    assert "in order" in fits[0].choice_
    right, none, wrong = (one.aggregate_bags(pool, bags) for one in fits)
    assert nmd(true, right).mean() < nmd(true, none).mean()
    assert np.array_equal(wrong, none)
    words = np.array(["b", "e", "a", "d", "c"])
    assert not AutoQuantifier().fit_posteriors(posteriors, words[labels], words).uses_order_
    assert AutoQuantifier(order=words).fit_posteriors(posteriors, words[labels], words).uses_order_


def test_a_faint_overconfident_signal_is_rescaled_and_not_dropped(rng):
    labels = np.arange(4000) % 2
    logits = 2.2 * 0.15 * rng.normal(0.15 * (labels - 0.5))
    auto = AutoQuantifier().fit_posteriors(softmax(np.outer(logits, [0, 1]), axis=1), labels)
    assert 0.25 < auto.weights_["classifier"] < 0.7


def test_a_timid_classifier_without_mistakes_is_counted(rng):
    labels = np.arange(60) % 2
    posteriors = softmax(np.outer(rng.normal(7 * (labels - 0.5), 0.5), [0, 1]), axis=1)
    bag = np.concatenate([np.flatnonzero(labels == 0), [1, 3, 5]])
    assert AutoQuantifier().fit_posteriors(posteriors, labels).aggregate(posteriors[bag])[1] == pytest.approx(
        1 / 11, abs=1e-3
    )


def test_bad_input_is_refused(features, rng):
    X, _, y, _ = features
    with pytest.raises(NotFittedError):
        AutoQuantifier().predict(X)
    with pytest.raises(InputError, match="needs validation predictions"):
        AutoQuantifier(val_split=None).fit(X, y)
    with pytest.raises(InputError, match="random_state must be"):
        AutoQuantifier(random_state="seven").fit(X, y)
    with pytest.raises(InputError, match="add some of class 1"):
        fitted(AutoQuantifier, *calibrated(rng, [9, 0, 9]))
    with pytest.raises(InputError, match="two classes or more"):
        fitted(AutoQuantifier, *calibrated(rng, [9]))
