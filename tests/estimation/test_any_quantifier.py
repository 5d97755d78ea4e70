"""`estimate` takes a name, a grid point, an object or a function."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine

from priorbench import KDEyML, ShareEstimator
from priorbench.errors import InputError

X, Y = load_wine(return_X_y=True)
X = X[:, :3]


def shares(method, **options):
    model = ShareEstimator((X[::2], Y[::2]), method=method, classifier="logreg", **options)
    return pickle.loads(pickle.dumps(model)).apply(X[1::2]).frame().estimate.to_numpy()


def mean_posterior(posteriors):
    return posteriors.mean(axis=0)


def test_a_grid_point_is_the_object_with_that_parameter():
    narrow = shares("kdey-ml[bandwidth=0.4]")
    assert narrow == pytest.approx(shares(KDEyML(bandwidth=0.4)))
    assert not np.allclose(narrow, shares("kdey-ml"))


def test_a_function_of_posteriors_is_a_quantifier():
    assert shares(mean_posterior) == pytest.approx(shares("pcc"))


@pytest.mark.parametrize(("method", "message"), [("kdey-ml[width=1]", "bandwidth"), (object(), "fit and predict")])
def test_anything_else_is_refused(method, message):
    with pytest.raises(InputError, match=message):
        shares(method)
