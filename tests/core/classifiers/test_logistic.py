"""The compiled logistic regression against scikit-learn's, and its kernel against a plain twin."""

import collections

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

from priorbench.core.classifiers.logistic import CompiledLogisticRegression
from priorbench.core.kernels.logistic.softmax import softmax_residuals
from priorbench.core.kernels.runtime.lanes import LANES
from priorbench.suites.planning.methods import build_classifier
from priorbench.suites.spec.schema import EstimatorSpec
from priorbench.suites.spec.sklearn_versions import as_installed


def twin(logits, labels, weights):
    logs = log_softmax(logits, axis=0)
    truth = np.eye(len(logs))[labels].T
    return -np.sum(truth * logs, axis=0), weights * (np.exp(logs) - truth)


@pytest.mark.interpreted
@given(st.sampled_from([2, 3, 7]), st.sampled_from([1, 3]), st.sampled_from([0.1, 5, 500]), st.integers(0, 99))
def test_the_kernel_equals_its_twin(n_classes, n_tiles, spread, seed):
    rng = np.random.default_rng(seed)
    n_rows = n_tiles * LANES
    logits = rng.normal(0, spread, (n_classes, n_rows))
    labels = rng.integers(n_classes, size=n_rows)
    weights = rng.random(n_rows)
    losses, residuals = twin(logits, labels, weights)
    margins, totals = np.empty((2, n_rows))
    places = (labels * n_rows + np.arange(n_rows)).astype(np.uint64)
    softmax_residuals(logits.ravel(), places, weights, margins, totals)
    np.testing.assert_allclose(margins + np.log(totals), losses, rtol=1e-15, atol=1e-15)
    np.testing.assert_allclose(logits, residuals, rtol=0, atol=1e-15)


def test_a_fit_does_not_depend_on_where_its_arrays_lie():
    X, y = load_digits(return_X_y=True)
    X = scale(X)[:718]
    sizes = np.random.default_rng(0).integers(1, 3000, 60)
    ballast = collections.deque(maxlen=20)
    fits = set()
    for size in sizes:
        ballast.append(np.empty(size))
        fits.add(CompiledLogisticRegression(tol=0.01).fit(X, y[:718]).coef_.tobytes())
    assert len(fits) == 1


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
