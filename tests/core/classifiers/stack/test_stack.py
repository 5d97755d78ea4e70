import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import make_classification
from sklearn.metrics import log_loss
from sklearn.utils.estimator_checks import check_estimator

from priorbench import PACC
from priorbench.core.classifiers.stack import StackedClassifier, estimator, folds, members, weights
from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.core.sampling.units import find_copies, with_copies
from priorbench.errors import InputError


@pytest.fixture
def rng():
    return np.random.RandomState(0)


def accuracy(posteriors, y):
    return np.mean(posteriors.argmax(axis=1) == y)


@pytest.mark.no_cover
def test_it_is_a_scikit_learn_classifier(monkeypatch):
    monkeypatch.setattr(folds, "N_FOLDS", 2)  # the checks fit it some 80 times
    results = check_estimator(StackedClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("truth", [lambda X: X.sum(axis=1), lambda X: 4 * X[:, 0] * X[:, 1]], ids=["linear", "crossed"])
def test_it_is_as_good_as_its_best_member(truth, rng):
    X = rng.normal(size=(3000, 6))
    y = (truth(X) + rng.logistic(size=3000) > 0).astype(int)
    stack = StackedClassifier().fit(X[:600], y[:600])
    best = min(stack.member_log_loss_.values())
    assert log_loss(y[:600], stack.out_of_fold_proba_) < 1.03 * best
    assert log_loss(y[600:], stack.predict_proba(X[600:])) < 1.08 * best < 0.55


def test_copies_do_not_flatter_it(rng):
    X, y = np.tile(rng.normal(size=(120, 4)), (4, 1)), np.tile(rng.randint(2, size=120), 4)
    assert accuracy(StackedClassifier().fit(X, y).out_of_fold_proba_, y) < 0.62


def test_groups_do_not_flatter_it(rng):
    groups = np.arange(480) % 120
    X, y = rng.normal(size=(120, 4))[groups] + rng.normal(0, 0.01, (480, 4)), rng.randint(2, size=120)[groups]
    assert accuracy(StackedClassifier().fit(X, y, groups.astype(str)).out_of_fold_proba_, y) < 0.62
    assert accuracy(StackedClassifier().fit(X, y).out_of_fold_proba_, y) > 0.9


def test_features_of_few_values_are_not_taken_for_copies(rng):
    X = rng.randint(2, size=(300, 2))
    stack = StackedClassifier().fit(X, X[:, 0] ^ X[:, 1])
    assert accuracy(stack.out_of_fold_proba_, X[:, 0] ^ X[:, 1]) == 1


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.sampled_from([np.asarray, sparse.csr_array]), st.booleans())
def test_folds_keep_copies_and_groups_whole(seed, form, grouped):
    rng = np.random.RandomState(seed)
    originals = np.r_[np.arange(90), rng.randint(90, size=12)]
    X = (rng.normal(size=(90, 4)) * (rng.rand(90, 4) < [1, 0.5, 0.5, 0.5]))[originals]
    y, groups = rng.randint(3, size=102), np.arange(102) // 2 if grouped else None
    copies = find_copies(form(X), y)
    assigned = pd.Series(folds.assign_folds(with_copies(groups, copies) if grouped else copies, y, rng))
    assert assigned.groupby(originals).nunique().max() == 1
    assert groups is None or assigned.groupby(groups).nunique().max() == 1
    assert pd.crosstab(assigned, y).shape == (5, 3)
    assert pd.crosstab(assigned, y).to_numpy().min() > 0


def test_a_row_that_every_group_has_leaves_the_groups_apart(rng):
    X, groups = rng.normal(size=(100, 6)), np.arange(100) // 10
    X[::10] = 0
    assigned = folds.assign_folds(with_copies(groups, find_copies(X)), np.arange(100) % 2, rng)
    assert np.bincount(assigned).tolist() == [20] * 5


def test_rare_classes_and_units_that_are_whole_classes(rng):
    y = np.repeat([0, 1, 2, 3], [60, 60, 2, 1])
    X = rng.normal(size=(123, 4)) + 8 * np.eye(4)[y]
    stack = StackedClassifier().fit(X, y)
    assert stack.out_of_fold_proba_[-1, 3] < 0.01  # no learner that saw this row's class has judged it
    assert stack.score(X[:122], y[:122]) == 1
    whole = StackedClassifier().fit(X[:120], y[:120], groups=y[:120])
    assert accuracy(whole.out_of_fold_proba_, y[:120]) == 0


def test_wide_sparse_rows(rng):
    y = np.arange(400) % 2
    X = sparse.csr_array((rng.rand(400, 900) < np.where(np.arange(900) % 30 == y[:, None], 0.2, 0.01)) * 1.0)
    stack = StackedClassifier().fit(X[:200], y[:200])
    assert stack.score(X[200:], y[200:]) > 0.9
    np.testing.assert_allclose(stack.predict_proba(X.toarray()), stack.predict_proba(X), atol=1e-6)


def test_documents(rng):
    words, y = np.array([["fine", "good", "the", "film"], ["poor", "dull", "the", "film"]]), np.arange(120) % 2
    documents = [" ".join(rng.choice(words[label], 8)) for label in y]
    stack = StackedClassifier().fit(documents, np.array(["liked", "disliked"])[y])
    assert stack.predict(pd.Series(["a good film", "so dull"])).tolist() == ["liked", "disliked"]


def test_a_table_of_categories_dates_texts_and_gaps(rng):
    grade, days = rng.choice(["A+", "A-", None], 300), rng.randint(100, size=300)
    table = pd.DataFrame(
        {
            "grade": grade,
            "when": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "size": pd.array(rng.choice([1, 2, None], 300), "Int64"),
            "note": rng.choice(["nothing to say here", None, "some other words"], 300, p=[0.8, 0.1, 0.1]),
        }
    )
    y = (grade == "A+") & (days > 30)
    stack = pickle.loads(pickle.dumps(StackedClassifier().fit(table[:200], y[:200])))
    assert stack.score(table[200:], y[200:]) > 0.95
    np.testing.assert_array_equal(stack.predict_proba(table[table.columns[::-1]]), stack.predict_proba(table))


def test_cutting_rows_keeps_the_class_shares(monkeypatch, rng):
    monkeypatch.setattr(members, "_MOST_ROWS", 100)
    monkeypatch.setattr(weights, "_MOST_VALUES", 1500)  # every second row, and the rare ones are all even
    X, y = rng.normal(size=(1000, 2)), (np.arange(1000) % 10 == 0).astype(int)
    stack = StackedClassifier().fit(X, y)
    assert stack.member_log_loss_["linear"] < 0.35
    assert stack.predict_proba(rng.normal(size=(500, 2)))[:, 1].mean() == pytest.approx(0.1, abs=0.02)


def test_weights_recover_the_true_blend(rng):
    scores, log_prior = rng.normal(size=(3, 8000, 3)), np.log([0.6, 0.3, 0.1])
    true = softmax(0.5 * scores[0] + 1.5 * scores[2] + [0, 1, 0], axis=1)
    found = weights.fit_weights(scores, np.random.default_rng(0).multinomial(1, true).argmax(axis=1), log_prior)
    np.testing.assert_allclose(found.learners, [0.5, 0, 1.5], atol=0.06)
    assert np.abs(found.posteriors(scores) - true).mean() < 0.01


def test_units_threads_and_a_quantifier_change_nothing(monkeypatch):
    monkeypatch.setattr(estimator, "_VALUES_PER_CALL", 10_000)
    X, y = make_classification(150, 5, random_state=0)
    stack = StackedClassifier().fit(X, y)
    with thread_limit(1):
        alone = stack.predict_proba(X)
    np.testing.assert_array_equal(stack.predict_proba(X), alone)
    quantifier = PACC(StackedClassifier()).fit(X * 2.0 ** np.arange(5), y)
    np.testing.assert_allclose(quantifier.validation_posteriors_, stack.out_of_fold_proba_, atol=1e-6)


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        ([1] * 4, None, "one class only"),
        ([0, 1] * 2, [1, 2], "one value for each of the 4 rows"),
        ([0, 1] * 2, ["a", "b", None, "b"], "group of row 2 is missing"),
        ([0, 1] * 2, ["a"] * 4, "all rows are of one group"),
    ],
)
def test_bad_input_is_refused(y, groups, message):
    with pytest.raises(InputError, match=message):
        StackedClassifier().fit(np.eye(4), y, groups)
