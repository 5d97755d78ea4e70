"""A suite as a dict, with objects as values."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import priorbench
from priorbench.errors import InputError
from tests.harness import numbers, run_suite, values

BASE = {"kind": "quantification", "splits": 1, "dataset": ["wine"], "protocol": [{"name": "upp", "n_bags": 10}]}


def powered(posteriors, power=2, mean=np.mean):
    rows = mean(posteriors**power, axis=0)
    return rows / rows.sum()


class Constant:
    def __init__(self, first=0.5):
        self.shares = np.array([first, (1 - first) / 2, (1 - first) / 2])
        self.first = first

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.shares


@pytest.fixture
def run_dict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda keys, **options: run_suite(BASE | keys, quiet=True, **options)


def test_it_gives_the_numbers_of_the_same_file(run_dict, run):
    text = """
        kind = "quantification"
        splits = 1
        dataset = [{ name = "wine" }]
        protocol = [{ name = "upp", n_bags = 10, bag_size = 50 }]
        classifier = { import = "sklearn.linear_model:LogisticRegression", params = { C = 0.1 } }
        method = [{ name = "cc" }, { import = "priorbench:PACC" }, { import = "priorbench:EMQ" }]
        sweep = { train_size = [40, 80] }
    """
    keys = {
        "protocol": priorbench.UPP(bag_size=50, n_bags=10),
        "classifier": LogisticRegression(C=0.1),
        "method": ["cc", priorbench.PACC(), priorbench.EMQ],
        "sweep": {"train_size": np.array([40, 80])},
        "seed": None,
    }
    results = run_dict(keys)
    assert results.path.parts == ("runs", "suite")
    assert results.frame.drop(columns="value").iloc[:, :6].equals((same := run(text)).frame.iloc[:, :6])
    assert list(numbers(results).values()) == list(numbers(same).values())


def test_objects_are_methods_as_they_are_in_the_keyword(run_dict):
    methods = {"f": powered, "plain": Constant(), "own": priorbench.PACC(GaussianNB()), "lambda": lambda p: p.mean(0)}
    assert numbers(run_dict({"method": methods})) == numbers(run_dict({}, methods=methods, out="other"))


def test_objects_take_params_and_tune(run_dict):
    methods = [
        {"import": powered, "params": {"mean": [np.mean, np.median]}, "tune": {"power": (1, 2)}},
        {"name": "fixed", "import": Constant(), "params": {"first": [0.2, 0.8]}},
        {"name": Constant, "params": {"first": 0.8}},
    ]
    results = run_dict({"method": methods})
    names = ["powered[mean=mean]", "powered[mean=median]", "fixed[first=0.2]", "fixed[first=0.8]", "constant"]
    assert [one.method for one in results.outcomes if one.ok] == names
    low, high, of_class = values(results, "mae")[2:]
    assert low != high == of_class


def test_the_classifier_of_an_instance_is_tuned(run_dict):
    tune = {"classifier__var_smoothing": [1e-9, 1.0]}
    given = run_dict({"method": {"import": priorbench.PCC(GaussianNB()), "tune": tune}})
    assert numbers(given) == numbers(run_dict({"method": {"name": "pcc", "classifier": GaussianNB, "tune": tune}}))


def test_an_instance_with_its_own_validation_takes_a_classifier(run_dict):
    given = run_dict({"method": {"label": "q", "import": priorbench.PACC(val_split=0.4), "classifier": GaussianNB()}})
    assert numbers(given) == numbers(run_dict({"method": {"q": priorbench.PACC(GaussianNB(), val_split=0.4)}}))


def test_classifiers_are_swept(run_dict):
    results = run_dict({"method": "pcc", "sweep": {"classifier": ["logreg", GaussianNB()]}})
    assert [one.method for one in results.outcomes if one.ok] == ["pcc+logreg", "pcc+gaussiannb"]


def test_data_in_memory_is_data_as_it_is_in_the_keyword(run_dict):
    frame = load_wine(as_frame=True).frame
    groups = np.arange(len(frame)) // 3
    expected = numbers(run_dict({"method": "pcc"}, data=frame, target="target", group=groups, out="keyword"))
    assert (
        numbers(run_dict({"method": "pcc", "dataset": {"path": frame, "target": "target", "group": groups}}))
        == expected
    )
    X, y = load_wine(return_X_y=True)
    tables = [{"named": (X, y)}, {"data": (X[::2], y[::2]), "test_path": (X[1::2], y[1::2])}]
    section = run_dict({"method": "pcc", "dataset": tables}).manifest.sections[0]
    assert [(info.name, info.splits.unit) for info in section.datasets] == [("named", "splits"), ("data", "bags")]


def test_several_dicts_are_several_suites(tmp_path):
    suites = [
        BASE | {"method": "cc"},
        {"kind": "classification", "splits": 1, "dataset": "iris", "method": GaussianNB()},
    ]
    results = run_suite(*suites, out=tmp_path, quiet=True)
    assert [(one.section.name, one.method, one.ok) for one in results.outcomes] == [
        ("suite", "cc", True),
        ("suite-2", "gaussiannb", True),
    ]


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"methods": ["cc"]}, "^suite: unknown key 'methods'. Did you mean 'method'"),
        ({"method": [3]}, "3 is no method"),
        ({"method": "cc", "dataset": np.ones((9, 2))}, "has no labels"),
        ({"method": "cc", "table": {"metric": powered}}, "results.table"),
        ({"method": "cc", "protocol": priorbench.UPP(10, random_state=3)}, "Set the suite's `seed`"),
        ({"method": {"import": Constant(), "params": {"frist": 1}}}, "Did you mean 'first'"),
        ({"method": {"name": "pcc", "only": ["cc"]}}, "'only' names 'cc'"),
        ({"method": priorbench.PACC(GaussianNB(), fit_classifier=False)}, "brings a fitted classifier"),
    ],
)
def test_a_mistake_is_named(run_dict, keys, message):
    with pytest.raises(InputError, match=message):
        run_dict(keys)
