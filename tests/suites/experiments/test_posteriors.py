import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

import priorbench
from tests.harness import run_suite

FITS = []


class OwnFolds(LogisticRegression):
    gives_out_of_fold = True

    def fit(self, X, y, groups=None):
        FITS.append(groups)
        self.out_of_fold_proba_ = np.eye(3)[y]
        return super().fit(X, y)


@pytest.fixture
def run_grouped(tmp_path):
    frame = load_iris(as_frame=True).frame.assign(plot=pd.RangeIndex(150) % 15)

    def run(methods):
        options = {"data": frame, "target": "target", "group": "plot", "splits": 1, "out": tmp_path}
        results = run_suite("quantifiers", methods=methods, **options)
        assert not results.failures
        return results

    return run


def test_a_classifiers_own_out_of_fold_posteriors_replace_cross_validation(run_grouped):
    FITS.clear()
    results = run_grouped({"acc": priorbench.ACC(OwnFolds()), "cc": priorbench.CC(OwnFolds())})
    [groups] = FITS
    assert set(np.unique(groups, return_counts=True)[1]) == {10}
    adjusted, counted = (outcome.arrays()["estimated_0"] for outcome in results.outcomes)
    assert adjusted == pytest.approx(counted, abs=1e-6)  # perfect validation posteriors leave nothing to adjust


def test_a_classifiers_inner_folds_keep_groups_whole(run_grouped, monkeypatch):
    seen = []

    def fit(self, X, y):
        seen.append((len(y), self.cv))
        self.classes_ = np.arange(3)
        return self

    monkeypatch.setattr(LogisticRegressionCV, "fit", fit)
    monkeypatch.setattr(LogisticRegressionCV, "predict_proba", lambda self, X: np.full((len(X), 3), 1 / 3))
    run_grouped({"pacc": priorbench.PACC(LogisticRegressionCV(cv=3))})
    assert len(seen) == 6
    for rows, folds in seen:
        assert sorted(np.concatenate([held for _, held in folds])) == list(range(rows))
        assert all(len(held) % 10 == 0 for _, held in folds)
