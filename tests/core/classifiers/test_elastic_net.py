"""The elastic-net baseline, beside scikit-learn's slow solver."""

import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from priorbench.core.classifiers.elastic_net import ElasticNetLogisticCV
from priorbench.errors import InputError

pytest.importorskip("glmnet")


def problem(classes, rows=120):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((rows, 30)) * (rng.random((rows, 30)) < 0.5)
    return X, (3.0 * X[:, :classes] + rng.gumbel(size=(rows, classes))).argmax(axis=1)


@parametrize_with_checks([ElasticNetLogisticCV(cv=3)])
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("container", [np.asarray, sparse.csr_array])
def test_it_minimises_the_penalised_loss_at_the_chosen_strength(classes, container):
    X, y = problem(classes)
    model = ElasticNetLogisticCV().fit(container(X), y)
    Z = StandardScaler().fit_transform(X)
    twin = LogisticRegression(C=1 / (len(y) * model.strength_), l1_ratio=0.2, solver="saga", tol=1e-7, max_iter=5000)
    np.testing.assert_allclose(model.predict_proba(container(X)), twin.fit(Z, y).predict_proba(Z), atol=3e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_held_out_loss_foretells_the_loss_on_new_rows(classes):
    X, y = problem(classes, rows=3000)
    model = ElasticNetLogisticCV().fit(X[:400], y[:400])
    assert model.strengths_[0] > model.strength_ > model.strengths_[-1]
    assert model.cv_log_loss_.min() == pytest.approx(log_loss(y[400:], model.predict_proba(X[400:])), abs=0.07)


def test_classes_smaller_than_the_folds_are_kept():
    X, y = problem(2)
    y[:3] = 2, 3, 3
    assert ElasticNetLogisticCV().fit(X, y).predict_proba(X).shape == (120, 4)
    with pytest.raises(InputError, match="Every class has one row"):
        ElasticNetLogisticCV().fit(X[:2], [0, 1])


def test_a_missing_solver_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "glmnet", None)
    with pytest.raises(ImportError, match="extra 'glmnet'"):
        ElasticNetLogisticCV().fit(*problem(2))


def test_the_path_goes_on_while_weaker_penalties_do_better():
    X, y = problem(2, rows=400)
    noisy, clean = ElasticNetLogisticCV().fit(X, y), ElasticNetLogisticCV().fit(X[:, :2], X[:, 0] > X[:, 1] + 0.1)
    assert noisy.strengths_[-1] / noisy.strengths_[0] == pytest.approx(0.01)
    assert clean.strength_ < 0.001 * clean.strengths_[0]
