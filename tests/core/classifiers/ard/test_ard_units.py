"""The features' units change no prediction."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.preprocessing import scale

from priorbench import ARDClassifier

pytestmark = pytest.mark.filterwarnings("error")


def fitted(X, y, **parameters):
    return ARDClassifier(max_iter=150, tol=0, random_state=0, **parameters).fit(X, y)


@pytest.mark.parametrize("load", [load_breast_cancer, load_wine])
@pytest.mark.parametrize(("factor", "shift"), [(1, 0), (1e-4, 0), (1e-60, 0), (1e30, 0), (1, 1e7)])
def test_any_units_give_the_fit_on_standardised_features(load, factor, shift):
    raw, y = load(return_X_y=True)
    X = raw * factor + shift
    model = fitted(X, y)
    plain = fitted(scale(raw), y, standardize=False)
    np.testing.assert_allclose(model.predict_proba(X), plain.predict_proba(scale(raw)), atol=1e-3)
    np.testing.assert_allclose(model.coef_ * X.std(axis=0), plain.coef_, atol=1e-3)
    np.testing.assert_allclose(model.coef_sigma2_ * X.var(axis=0), plain.coef_sigma2_, rtol=1e-2)
    np.testing.assert_allclose(model.feature_importances_, plain.feature_importances_, rtol=1e-2)
    spreads = model.predict_with_uncertainty(X[:9])[1], plain.predict_with_uncertainty(scale(raw)[:9])[1]
    np.testing.assert_allclose(*spreads, atol=1e-3)


@pytest.mark.parametrize("ddof", [0, 1])
def test_standardised_features_are_left_as_they_are(ddof):
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0, ddof=ddof), np.zeros(len(y))])
    assert np.array_equal(fitted(X, y).coef_, fitted(X, y, standardize=False).coef_)


def test_sparse_features_are_scaled_but_not_centred():
    X = sparse.random_array((200, 30), density=0.2, rng=0, format="csr")
    y = X[:, :10].sum(axis=1) > 1
    scaled = scale(X, with_mean=False)
    expected = fitted(scaled, y, standardize=False).decision_function(scaled)
    np.testing.assert_allclose(fitted(X * 1e-5, y).decision_function(X * 1e-5), expected, atol=1e-3)


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_a_constant_column_does_no_harm_and_nan_is_refused(convert):
    X, y = load_wine(return_X_y=True)
    X = np.column_stack([scale(X), np.full(len(y), 2024.1)])
    assert fitted(convert(X), y).score(X, y) > 0.95
    X[3, 2] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        fitted(convert(X), y)
