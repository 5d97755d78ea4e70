from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, VotingClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import priorbench
from priorbench.core.classifiers.boosting import Boosting
from priorbench.errors import InputError
from tests.harness import reasons, run_suite, values
from tests.suites.experiments.test_quantification import named, suite

MINE = """
import numpy as np
import priorbench

def mean(posteriors, power=1):
    posteriors **= power
    return posteriors.sum(axis=0) / posteriors.sum()

def prior(posteriors, held, labels):
    assert held.shape == (len(labels), 3) and 0.8 < np.mean(held.argmax(axis=1) == labels) < 1
    held[:] = 0
    return np.bincount(labels) / len(labels)

def made(classifier):
    return priorbench.PCC(classifier)

def two(posteriors, labels): ...
def scalar(posteriors): return 1 / 3
def counts(posteriors): return posteriors.sum(axis=0)
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)


def estimates(results):
    return {one.method: one.prevalences("upp")[1] for one in results.outcomes}


def test_an_imported_function_is_a_quantifier(run, mine):
    methods = """{ name = "pcc" }, { name = "pcc", classifier = "knn" }, { import = "mine:made" },
        { import = "mine:mean", params = { power = [1, 2] } }, { import = "mine:prior" },
        { name = "mine", import = "mine:mean", classifier = "knn" }"""
    found = estimates(results := run(suite(methods)))
    assert found["mean[power=1]"] == pytest.approx(found["pcc"])
    assert found["made"] == pytest.approx(found["pcc"])
    assert found["mean[power=2]"] != pytest.approx(found["pcc"])
    assert found["mine+knn"] == pytest.approx(found["pcc+knn"])
    assert found["prior"][-1] == pytest.approx(results.outcomes[0].arrays()["train_prevalence"])


def test_a_function_can_be_passed_as_an_object(run):
    def mean(posteriors, axis=0):
        return posteriors.mean(axis=axis)

    found = estimates(run(suite(named("pcc")), methods=["pcc", mean, partial(mean, axis=0)]))
    assert found["mean"] == pytest.approx(found["pcc"])
    assert len(found) == 3


def test_a_function_of_the_wrong_form_is_refused(run, mine):
    with pytest.raises(InputError, match="validation_posteriors, validation_labels"):
        run(suite('{ import = "mine:two" }'))
    with pytest.raises(InputError, match="powr"):
        run(suite('{ import = "mine:mean", tune = { powr = [1, 2] } }'))
    failed = reasons(run(suite('{ import = "mine:scalar" }, { import = "mine:counts" }')))
    assert "one share for each of the 3 classes" in failed["scalar"]
    assert "sum to 1" in failed["counts"]


NOISE = np.random.default_rng(0).normal(size=(80, 60)), np.arange(80) % 2


class Lazy(ClassifierMixin, BaseEstimator):
    def __init__(self, make=None):
        self.make = make

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.make().predict(X)


HIDING_PLACES = {
    "bare": lambda frozen: frozen,
    "pipeline": lambda frozen: make_pipeline(StandardScaler(), frozen),
    "calibrated": CalibratedClassifierCV,
    "ensemble": lambda frozen: VotingClassifier([("new", LogisticRegression()), ("old", frozen)]),
    "grid": lambda frozen: GridSearchCV(Pipeline([("model", LogisticRegression())]), {"model": [frozen]}),
    "closure": lambda frozen: Lazy(lambda: frozen),
    "selector": lambda _: make_pipeline(FrozenEstimator(SelectKBest(k=3).fit(*NOISE)), LogisticRegression()),
    "frozen pipeline": lambda _: FrozenEstimator(make_pipeline(StandardScaler(), LogisticRegression()).fit(*NOISE)),
    "quantifier": priorbench.EMQ,
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_frozen_classifier_is_not_scored_on_rows_that_it_may_have_seen(tmp_path, place):
    method = HIDING_PLACES[place](FrozenEstimator(LogisticRegression().fit(*NOISE)))
    with pytest.raises(InputError, match=r"FrozenEstimator.*test_path"):
        run_suite("quick", data=NOISE[0], target=NOISE[1], methods=method, out=tmp_path)


def test_a_frozen_step_that_saw_no_labels_is_allowed(tmp_path):
    method = make_pipeline(FrozenEstimator(StandardScaler().fit(NOISE[0])), LogisticRegression())
    assert not run_suite("quick", data=NOISE[0], target=NOISE[1], methods=method, splits=1, out=tmp_path).failures


def test_a_frozen_classifier_gets_the_features_in_their_own_units(tmp_path):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(1000, 1, 300)})
    frame["y"] = (frame.x + np.random.default_rng(1).normal(0, 0.3, 300) > 1000).astype(int)
    frame[:100].to_csv(tmp_path / "train.csv", index=False)
    frame[100:200].to_csv(tmp_path / "test.csv", index=False)
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(frame[["x"]][200:].to_numpy(), frame.y[200:])
    files = {"data": tmp_path / "train.csv", "test": tmp_path / "test.csv", "out": tmp_path / "out"}
    results = run_suite("classifiers", methods=[{"frozen": FrozenEstimator(model)}, "logreg"], splits=1, **files)
    assert values(results, "accuracy", method="frozen") == model.score(
        frame[["x"]][100:200].to_numpy(), frame.y[100:200]
    )
    assert values(results, "accuracy", method="logreg") > 0.8


def test_a_frozen_classifier_from_a_suite_file_needs_a_test_file(run, tmp_path):
    rng = np.random.default_rng(1)
    for name in ("train", "test"):
        pd.DataFrame(rng.normal(size=(200, 150))).add_prefix("x").assign(y=rng.permutation(200) % 2).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    (tmp_path / "kept.py").write_text(
        "import pandas as pd\n"
        "from sklearn.frozen import FrozenEstimator\n"
        "from sklearn.linear_model import LogisticRegression\n"
        "def model():\n"
        f"    rows = pd.read_csv({str(tmp_path / 'train.csv')!r}).to_numpy()\n"
        "    return FrozenEstimator(LogisticRegression().fit(rows[:, :-1], rows[:, -1].astype(int)))\n"
    )
    text = (
        'kind = "classification"\nmethod = [{ import = "kept:model" }]\n[[dataset]]\npath = "train.csv"\ntarget = "y"\n'
    )
    with pytest.raises(InputError, match="FrozenEstimator"):
        run(text)
    assert values(run(text + 'test_path = "test.csv"'), "accuracy") == pytest.approx(0.5, abs=0.1)


def test_boosting_on_a_sparse_matrix_is_scikit_learns_on_the_dense_one():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 40)) * (rng.random((300, 40)) < np.linspace(0, 0.15, 40))
    y = (X.sum(axis=1) > 0).astype(int)
    ours = Boosting(max_iter=5).fit(sparse.csr_matrix(X), y)
    theirs = HistGradientBoostingClassifier(max_iter=5).fit(X, y)
    assert 5 < ours.is_kept_.sum() < 30
    assert ours.predict_proba(sparse.csr_matrix(X)) == pytest.approx(theirs.predict_proba(X))
    assert ours.decision_function(X) == pytest.approx(theirs.decision_function(X))
    assert np.array_equal(ours.fit(X, y).predict(sparse.csr_matrix(X)), theirs.predict(X))
    with pytest.raises(ValueError, match="fitted on 40"):
        ours.fit(sparse.csr_matrix(X), y).predict(X[:, :5])


@pytest.mark.parametrize("name", ["boosting", "mlp"])
def test_the_catalogues_classifier_works_on_text(run, name):
    rng = np.random.default_rng(0)
    labels = np.arange(150) % 2
    texts = [f"{'good' if label else 'poor'} word{rng.integers(9)} word{rng.integers(9)}" for label in labels]
    options = {"data": pd.DataFrame({"text": texts, "y": labels}), "target": "y", "text_column": "text"}
    results = run(suite(named("cc"), more=f'classifier = "{name}"'), **options)
    assert values(results, "accuracy") > 0.9
