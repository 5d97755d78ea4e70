"""The compiled logistic regression against scikit-learn's, and its kernel against a plain twin."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import log_softmax
from sklearn.datasets import load_breast_cancer, load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import scale

from priorbench.core.kernels.logistic.softmax import loss_and_residuals
from priorbench.core.logistic import CompiledLogisticRegression
from priorbench.suites.planning.methods import build_classifier
from priorbench.suites.spec.schema import EstimatorSpec
from priorbench.suites.spec.sklearn_versions import as_installed


def twin(logits, labels, weights):
    is_binary = len(logits) == 1
    logs = log_softmax(np.vstack([0 * logits, logits]) if is_binary else logits, axis=0)
    truth = np.eye(len(logs))[labels + is_binary].T
    return -np.sum(weights * truth * logs), (weights * (np.exp(logs) - truth))[int(is_binary) :]


@pytest.mark.interpreted
@given(st.sampled_from([1, 3, 7]), st.sampled_from([1, 9, 300]), st.sampled_from([0.1, 5, 500]), st.integers(0, 99))
def test_the_kernel_equals_its_twin(n_classes, n_rows, spread, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(0, spread, (n_classes, n_rows))
    intercepts = rng.normal(size=n_classes)
    labels = rng.integers(-(n_classes == 1), n_classes, n_rows)
    weights = rng.random(n_rows)
    loss, residuals = twin(logits + intercepts[:, None], labels, weights)
    assert loss_and_residuals(logits, intercepts, labels, weights) == pytest.approx(loss, rel=1e-11, abs=1e-12)
    np.testing.assert_allclose(logits, residuals, atol=1e-12)


@pytest.mark.parametrize("load", [load_breast_cancer, load_digits])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("parameters", [{}, {"C": 0.01, "class_weight": "balanced"}, {"class_weight": {"c1": 3}}])
def test_it_stops_where_scikit_learn_stops(load, convert, parameters):
    X, y = load(return_X_y=True)
    X = convert(scale(X))
    y = np.char.add("c", y.astype(str))
    ours = CompiledLogisticRegression(**parameters).fit(X, y)
    theirs = LogisticRegression(**as_installed(LogisticRegression, parameters)).fit(X, y)
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert np.array_equal(ours.predict(X), theirs.predict(X))


def test_it_warns_when_it_runs_out_of_iterations_and_refuses_one_class():
    X, y = load_breast_cancer(return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="after 2 iterations"):
        CompiledLogisticRegression(max_iter=2).fit(X, y)
    with pytest.raises(ValueError, match="only one class"):
        CompiledLogisticRegression().fit(X, 0 * y)


def test_only_the_catalogues_own_logreg_is_compiled():
    assert type(build_classifier("logreg", {"C": 10.0})) is CompiledLogisticRegression
    assert type(build_classifier("logreg", {"solver": "newton-cg"})) is LogisticRegression
    imported = EstimatorSpec.model_validate({"name": "logreg", "import": "sklearn.linear_model:LogisticRegression"})
    assert type(build_classifier(imported, {})) is LogisticRegression
