"""Out-of-fold predictions, and the folds that `val_split` can name."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.utils import shuffle

from priorbench import ACC, MS, PACC
from priorbench.core.sampling.folds import predict_out_of_fold
from priorbench.errors import InputError

X, y = shuffle(*load_iris(return_X_y=True), random_state=0)


@pytest.mark.parametrize("lacking", range(3))
def test_a_class_that_a_fold_never_saw_gets_zeros_in_its_own_column(lacking):
    folds = list(GroupKFold(3).split(X, y, np.where(y == lacking, 0, np.arange(150) % 3)))
    labels = np.array(["a", "b", "c"])[y]
    with pytest.warns(RuntimeWarning, match=f"no row of class '{'abc'[lacking]}'"):
        ours = predict_out_of_fold(GaussianNB(), "predict_proba", X, labels, folds)
    with pytest.warns(RuntimeWarning):
        assert_array_equal(ours, cross_val_predict(GaussianNB(), X, labels, cv=folds, method="predict_proba"))


def test_a_fold_of_one_class_predicts_it_but_has_no_scores():
    labels, rows = (y == 2) * 7, np.arange(150)
    folds = [(rows[labels == 7], rows[labels == 0])]
    with pytest.warns(RuntimeWarning, match="class 0"):
        posteriors, predicted = (
            predict_out_of_fold(LogisticRegression(), method, X, labels, folds)
            for method in ("predict_proba", "predict")
        )
    assert (posteriors.tolist(), predicted.tolist()) == ([[0, 1]] * 100, [7] * 100)
    with pytest.raises(InputError, match="use other folds"):
        MS(val_split=folds).fit(X, labels)


@pytest.mark.parametrize("n_folds", [2, 3])
def test_folds_are_taken_from_a_splitter_or_a_list_and_two_are_no_pair(n_folds):
    splitter = KFold(n_folds, shuffle=True, random_state=0)
    expected, folds = cross_val_predict(GaussianNB(), X, y, cv=splitter, method="predict_proba"), [*splitter.split(X)]
    for given in splitter, folds, tuple([kept.tolist(), held.tolist()] for kept, held in folds):
        assert_allclose(PACC(GaussianNB(), val_split=given).fit(X, y).validation_posteriors_, expected)


def test_folds_may_leave_rows_out_or_hold_them_out_twice():
    first, second = TimeSeriesSplit(2).split(X)
    pacc = PACC(GaussianNB(), val_split=[second, first, second]).fit(X, y)
    assert_array_equal(pacc.validation_labels_, np.concatenate([y[50:100], y[100:].repeat(2)]))
    assert_allclose(pacc.validation_posteriors_[:50], GaussianNB().fit(X[:50], y[:50]).predict_proba(X[50:100]))


@pytest.mark.parametrize(
    ("fold", "message"),
    [
        (([0, 1], [1]), "both fits on row 1"),
        (([0], [150]), "outside"),
        (([0], []), "non-empty"),
        ((y > 0, y == 0), "numbers"),
    ],
)
def test_bad_folds_are_refused(fold, message):
    with pytest.raises(InputError, match=message):
        PACC(val_split=[fold]).fit(X, y)


class _KnowsItsFolds(GaussianNB):
    gives_out_of_fold = True

    def fit(self, X, y):
        self.out_of_fold_proba_ = np.eye(3)[np.unique(y, return_inverse=True)[1]] * 0.7 + 0.1
        return super().fit(X, y)


def test_a_classifiers_own_out_of_fold_posteriors_replace_cross_validation():
    assert_allclose(PACC(_KnowsItsFolds()).fit(X, y).Pte_cond_estim_, np.eye(3) * 0.7 + 0.1)
    assert_array_equal(ACC(_KnowsItsFolds()).fit(X, y + 5).validation_posteriors_, y + 5)
    assert PACC(_KnowsItsFolds(), val_split=KFold(3)).fit(X, y).Pte_cond_estim_[0, 0] > 0.99
