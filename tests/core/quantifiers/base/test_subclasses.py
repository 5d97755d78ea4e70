"""What a stranger's subclass gets, in each way that one can be written."""

import pickle

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.neighbors import KNeighborsClassifier

from priorbench import EMQ, PACC, PCC, UPP, SoftQuantifier
from priorbench.core.quantifiers.uncertainty import feature_cuts
from priorbench.suites.experiments import contract


def class_means(posteriors, labels):
    return np.array([posteriors[labels == k].mean(axis=0) for k in range(posteriors.shape[1])])


def solved(means, posteriors):
    shares = np.linalg.lstsq(means.T, posteriors.mean(axis=0))[0].clip(0)
    return shares / shares.sum()


class ByHooks(SoftQuantifier):
    def fit_correction(self, posteriors, labels):
        self.means_ = class_means(posteriors, labels)

    def estimate_bag(self, posteriors):
        return solved(self.means_, posteriors)


class ByQuaPysNames(SoftQuantifier):
    def aggregation_fit(self, posteriors, labels):
        self.means_ = class_means(posteriors, labels)

    def aggregate(self, posteriors):
        return solved(self.means_, posteriors)


class InPlace(ByHooks):
    def fit_correction(self, posteriors, labels):
        if not hasattr(self, "means_"):
            self.means_ = np.empty((3, 3))
        self.means_[:] = class_means(posteriors, labels)


@pytest.fixture(scope="module")
def data():
    X, y = make_classification(1500, 8, n_informative=5, n_classes=3, random_state=0)
    return X[:900], y[:900], X[900:], y[900:]


@pytest.mark.parametrize("kind", [ByHooks, ByQuaPysNames, InPlace])
def test_a_subclass_gets_estimates_intervals_and_the_shift_test(kind, data):
    X, y, X_new, y_new = data
    mine = kind(val_split=3).fit(X, y)
    ours = PACC(val_split=3).fit(X, y)
    bags = UPP(200, 5, min_prevalence=0.2).bags(y_new)
    posteriors = ours.classify(X_new)
    np.testing.assert_allclose(mine.predict_interval(X_new), ours.predict_interval(X_new), atol=0.02)
    np.testing.assert_allclose(mine.aggregate_bags(posteriors, bags), ours.aggregate_bags(posteriors, bags), atol=1e-6)
    assert mine.shift_test(X_new).pvalue > 0.05 > mine.shift_test(X_new + 1).pvalue
    assert contract.shares_folds(kind())
    assert contract.offers(mine) == ("intervals", "shift_test")


@pytest.mark.parametrize("parent", [PCC, EMQ, PACC])
@pytest.mark.parametrize("step", ["aggregate", "estimate_bag"])
def test_one_bag_and_many_agree_whichever_step_is_replaced(parent, step, data):
    X, y, X_new, _ = data
    fitted = type("First", (parent,), {step: lambda self, posteriors: posteriors[0]})().fit(X, y)
    posteriors = fitted.classify(X_new)
    assert np.array_equal(fitted.predict(X_new), posteriors[0])
    assert np.array_equal(fitted.aggregate_bags(posteriors, [[4, 1], [2, 3]]), posteriors[[4, 2]])


def test_the_shift_test_costs_nothing_until_it_is_asked_for(data, monkeypatch):
    X, y, X_new, _ = data
    rows = X.copy()
    with monkeypatch.context() as patch:
        patch.setattr(feature_cuts, "FeatureCuts", None)
        fitted = PACC().fit(rows, y)
        fitted.predict_interval(X_new)
    rows += 5  # the caller's array is not relied on
    stored = pickle.dumps(fitted)
    assert pickle.loads(stored).shift_test(X_new) == PACC().fit(X, y).shift_test(X_new)
    assert X[0].tobytes() not in stored


@pytest.mark.parametrize("val_split", [5, 0.4])
def test_a_unit_stays_in_one_fold_whether_it_is_a_group_or_copies(val_split):
    rng = np.random.default_rng(0)
    units = rng.permutation(900) // 3
    X = rng.normal(size=(300, 4))[units]
    y = rng.integers(2, size=300)[units]
    memoriser = PACC(KNeighborsClassifier(1), val_split=val_split, random_state=0)
    near = X + 1e-6 * rng.normal(size=X.shape)
    assert memoriser.fit(near, y).Pte_cond_estim_.trace() > 1.6
    assert memoriser.fit(near, y, groups=units).Pte_cond_estim_.trace() < 1.25
    assert memoriser.fit(X, y).Pte_cond_estim_.trace() < 1.25
