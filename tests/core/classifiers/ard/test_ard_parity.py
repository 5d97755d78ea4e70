"""The same seed gives the same posterior as the published package."""

import numpy as np
import pytest
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

from priorbench import ARDClassifier
from priorbench.datasets import Store
from tests.core.classifiers.ard.ard_twin import make_problem

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:ard_classifier")


@pytest.fixture(scope="module")
def check_parity():
    peer = pytest.importorskip("ard_classifier")  # not at collection, because it starts JAX

    def check(X, y, **parameters):
        parameters = {"learning_rate": 0.02, "max_iter": 200, "tol": 0, "random_state": 42, **parameters}
        ours, theirs = (
            ARDClassifier(standardize=False, **parameters).fit(X, y),
            peer.ARDClassifier(**parameters).fit(X, y),
        )
        np.testing.assert_allclose(ours.coef_, theirs.coef_, rtol=0, atol=1e-3)
        np.testing.assert_allclose(ours.intercept_, theirs.intercept_, rtol=0, atol=1e-3)
        np.testing.assert_allclose(ours.coef_sigma2_, theirs.coef_sigma2_, rtol=1e-3)
        np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_, rtol=1e-2)
        np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-3)

    return check


def training_part(dataset):
    X, _, y, _ = train_test_split(dataset.X, dataset.y, test_size=0.3, random_state=42, stratify=dataset.y)
    return StandardScaler().fit_transform(X), y


@pytest.mark.parametrize("name", ["digits-parity", "synthetic-300"])
def test_documented_sets_that_need_no_files(check_parity, name):
    check_parity(*training_part(Store(None).load(name, documented=True)))


@pytest.mark.parametrize("name", ["newsgroups", "madelon", "arrhythmia", "colon"])
def test_documented_sets_from_files(check_parity, data_dir, name):
    check_parity(*training_part(Store(data_dir).load(name, documented=True)))


@pytest.mark.parametrize("name", ["leukemia", "prostate", "arcene", "pcmac"])
def test_short_runs_on_wide_real_data(check_parity, data_dir, name):
    check_parity(*training_part(Store(data_dir).load(name)), max_iter=30)


def test_a_short_run_on_wide_synthetic_data(check_parity):
    check_parity(*make_problem(72, 7129), max_iter=50)


def test_the_other_parameters_mean_the_same(check_parity):
    check_parity(*make_problem(200, 30), alpha_init=5.0, lambda_init=0.1, n_mc_samples=3, max_iter=60, random_state=1)
