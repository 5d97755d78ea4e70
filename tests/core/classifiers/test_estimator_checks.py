"""scikit-learn's checks, for the classifiers whose own test files do not run them."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.utils.estimator_checks import check_classifiers_classes, check_estimator

from priorbench import CumulativeClassifier
from priorbench.core.classifiers.boosting import Boosting
from priorbench.core.classifiers.logistic import CompiledLogisticRegression


@pytest.mark.parametrize("classifier", [Boosting(max_iter=5), CompiledLogisticRegression()], ids=str)
def test_scikit_learns_checks(classifier):
    check_estimator(classifier, on_skip=None)


def test_the_cumulative_classifier_passes_them_once_words_have_an_order():
    refused = {"check_classifiers_classes": "the order of words is never guessed"}
    check_estimator(CumulativeClassifier(), expected_failed_checks=refused, on_skip=None)
    check_classifiers_classes("CumulativeClassifier", CumulativeClassifier(order=["one", "two", "three", -1, 1]))


def test_boosting_reports_the_width_of_a_sparse_matrix():
    rng = np.random.default_rng(0)
    X = np.column_stack([np.eye(100)[:, :3], rng.normal(size=(100, 2))])
    y = X[:, 4] > 0
    model = Boosting(max_iter=5).fit(sparse.csr_array(X), y)
    expected = HistGradientBoostingClassifier(max_iter=5).fit(X, y).predict_proba(X)
    assert model.n_features_in_ == 5
    np.testing.assert_allclose(model.predict_proba(sparse.csr_array(X)), expected)
    np.testing.assert_allclose(list(model.staged_predict_proba(X))[-1], expected)
