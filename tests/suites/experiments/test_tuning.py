from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

from priorbench.core.classifiers.logistic import CompiledLogisticRegression
from priorbench.errors import InputError
from priorbench.suites.experiments.samples import Samples
from priorbench.suites.experiments.tuning import Search
from priorbench.suites.spec.parameters import for_classifier
from priorbench.suites.spec.sklearn_versions import as_installed
from tests.harness import reasons, values
from tests.suites.experiments.test_quantification import named, quapy, suite

HELD_OUT = 'tuning = { on = "held-out", n_bags = 10, classifier = { C = [0.01, 1.0], class_weight = ["None"] } }'


def choices(results):
    return {one.method: one.record.details.get("choice") for one in results.outcomes}


@pytest.fixture
def fits(monkeypatch):
    """The number of rows of each fit of a logistic regression."""
    sizes, fit = [], CompiledLogisticRegression.fit
    monkeypatch.setattr(CompiledLogisticRegression, "fit", lambda self, X, y: sizes.append(len(y)) or fit(self, X, y))
    return sizes


@pytest.mark.parametrize("on", ["halves", "held-out"])
def test_tuning_finds_the_better_setting_and_never_reads_the_test_pool(run, monkeypatch, on):
    choose = Search.choose

    def blindfolded(search, quantifier, classifier, experiment):
        blind = replace(experiment)
        blind.split.X_test = blind.split.y_test = blind.split.test_pool = None
        return choose(search, quantifier, classifier, blind)

    monkeypatch.setattr(Search, "choose", blindfolded)
    method = '{ name = "pcc", tune = { classifier__C = [1e-4, 10.0, 1e-3] } }'
    assert choices(run(suite(method, more=f'tuning.on = "{on}"'))) == {"pcc": "classifier__C=10.0"}


@pytest.mark.parametrize(("name", "measure"), [("emq", "mae"), ("pcc", "mrae"), ("leip", "mae")])
def test_a_held_out_part_gives_the_answers_of_quapys_grid_search(run, name, measure):
    choices = {"C": [0.001, 0.03, 1.0], "class_weight": ["balanced", None]}
    grid = for_classifier(as_installed(LogisticRegression, choices))
    more = f"""
        literal_seed = true
        tune_by = "{measure}"
        tuning.on = "held-out"
        tuning.seed = 1
        tuning.protocol = "quapy-upp"
        tuning.n_bags = 10
        tuning.classifier = {{ C = [0.001, 0.03, 1.0], class_weight = ["balanced", "None"] }}
    """
    [ours] = run(suite(named(name), protocols='{ name = "quapy-upp", bag_size = 50, n_bags = 8 }', more=more)).outcomes
    X, y = load_wine(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    scaled, collection, bags = StandardScaler().fit(X).transform, quapy.data.LabelledCollection, quapy.protocol.UPP
    kept, held = collection(scaled(X), y).split_stratified(0.6, random_state=1)
    peer = getattr(quapy.method.aggregative, name.upper())(LogisticRegression(max_iter=1000))
    error = quapy.error.mae if measure == "mae" else lambda true, estimated: quapy.error.mrae(true, estimated, eps=0.01)
    search = quapy.model_selection.GridSearchQ(peer, grid, bags(held, 50, repeats=10), error, raise_errors=True)
    search.fit(*kept.Xy)
    theirs = quapy.evaluation.prediction(search.best_model(), bags(collection(scaled(X_test), y_test), 50, repeats=8))
    C, weight = (
        values[grid[key].index(search.best_params_[key])] for key, values in zip(grid, choices.values(), strict=True)
    )
    assert ours.record.details["choice"] == f"classifier__C={C}, classifier__class_weight={weight}"
    assert np.array(ours.prevalences("quapy-upp")) == pytest.approx(np.array(theirs), abs=1e-7)


def test_each_classifier_setting_is_fitted_once_and_cross_validated_only_for_a_method_that_needs_it(run, fits):
    results = run(suite(named("pcc", "emq", "emq-map"), more=HELD_OUT))
    chosen = {choice.split(",")[0] for choice in choices(results).values()}
    assert sorted(fits) == [74] * 2 + [124] * len(chosen)
    fits.clear()
    run(suite(named("pacc", "leip", "kdey-ml"), more=HELD_OUT), fresh=True)
    assert sum(size < 74 for size in fits) == 2 * 5


def test_the_measure_decides_the_choice(run, tmp_path):
    """Absolute error favours an estimate that is exact on most bags, and squared error one that is never far off."""
    (tmp_path / "mine.py").write_text(
        "def estimate(posteriors, erratic):\n"
        "    true = posteriors.mean(axis=0)\n"
        "    if erratic:\n"
        "        return true[::-1] if true[0] < 0.1 else true\n"
        "    return true + (0.2 if true[0] < 0.5 else -0.2) * __import__('numpy').array([1, -1])\n"
    )
    labels = np.arange(400) % 2
    np.savez(tmp_path / "pool.npz", probs=np.eye(2)[labels], labels=labels)
    method = '{ name = "mine", import = "mine:estimate", tune = { erratic = [true, false] } }'
    for measure, erratic in (("mae", True), ("mse", False)):
        results = run(suite(method, 'path = "pool.npz"', more=f'tune_by = "{measure}"'))
        assert choices(results) == {"mine": f"erratic={erratic}"}


def test_the_suites_choices_yield_to_a_methods_own(run):
    methods = """{ name = "pcc", params = { classifier__C = 5.0 } }, { name = "pcc", classifier = "knn" },
        { name = "cc", tune = { classifier__C = [7.0] } }"""
    assert choices(run(suite(methods, more=HELD_OUT))) == {
        "pcc": "classifier__class_weight=None",
        "pcc+knn": None,
        "cc": "classifier__C=7.0, classifier__class_weight=None",
    }


def test_a_setting_that_fails_is_named(run):
    method = '{ name = "cc", classifier = "knn", tune = { classifier__n_neighbors = [3, 5000] } }'
    assert "classifier__n_neighbors=5000" in reasons(run(suite(method)))["cc+knn"]


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('tune_by = "rae"', "Did you mean 'mrae'"),
        ('tune_by = "accuracy"', "no error measure"),
        ("tuning.share = 0.3", 'on = "held-out"'),
        ('tuning = { on = "development", n_bags = 5 }', "remove 'n_bags'"),
        ('tuning.on = "development"', "no development samples"),
        ("tuning.classifier.CC = [1.0]", "no parameter 'CC'"),
        ('tuning.classifier.class_weight = ["balanced", "none"]', "class_weight"),
    ],
)
def test_mistakes_are_named_before_any_work(run, more, message):
    with pytest.raises(InputError, match=message):
        run(suite(named("cc"), more=more))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_nested_list_means_the_same_in_a_classifier_as_in_a_method(run):
    def errors(in_classifier, in_method=""):
        classifier = f'classifier = {{ name = "mlp", params = {{ max_iter = 5 {in_classifier} }} }}'
        results = run(suite(f'{{ name = "pcc", params = {{ {in_method} }} }}', more=classifier))
        assert not results.failures
        return {one.method: one.record.values["upp"]["mae"] for one in results.outcomes}

    assert errors(", hidden_layer_sizes = [[4, 3]]") == errors(", hidden_layer_sizes = [4, 3]") != errors("")
    two = errors(", hidden_layer_sizes = [[4], [3]]")
    assert two == errors("", "classifier__hidden_layer_sizes = [[4], [3]]")
    assert len(set(two.values())) == 2


def test_the_shift_test_is_recorded_where_it_is_asked_for_and_offered(run):
    methods = named("emq", "mlpe") + ', { name = "leip", shift_test = false }'
    results = run(suite(methods, 'name = "breast-cancer"', more="shift_test = true"))
    assert values(results, "shift_rejected") == values(results, "shift_rejected", method="emq") < 0.3
    with pytest.raises(InputError, match="shift"):
        run(suite('{ name = "mlpe", shift_test = true }'))


def test_the_time_of_tuning_is_recorded(run):
    [outcome] = run(suite(named("emq-map"), more=HELD_OUT)).outcomes
    seconds = outcome.record.values["upp"]
    assert 0 < seconds["tuning_seconds"] < seconds["fit_seconds"]
    assert seconds["tuning_classifier_seconds"] > 0


def test_a_quantifier_on_features_has_intervals(run):
    assert values(run(suite('{ name = "edx", intervals = true }', more="interval_bags = 5")), "coverage") > 0.6


@pytest.fixture
def patients(tmp_path):
    """Three near copies of each patient, whose label is noise."""
    rng = np.random.default_rng(0)
    patient = np.repeat(np.arange(90), 3)
    rows = rng.normal(size=(90, 4))[patient] + 0.01 * rng.normal(size=(270, 4))
    pd.DataFrame(rows).add_prefix("x").assign(patient=patient, y=patient % 2).to_csv(tmp_path / "p.csv", index=False)
    return 'path = "p.csv", target = "y", group = "patient"'


def test_a_quantifiers_own_folds_keep_groups_whole(run, patients, monkeypatch):
    nearest, predict = [], KNeighborsClassifier.predict_proba
    monkeypatch.setattr(
        KNeighborsClassifier,
        "predict_proba",
        lambda knn, X: nearest.append(knn.kneighbors(X)[0].min()) or predict(knn, X),
    )
    methods = '{ name = "pacc", params = { val_split = 4 } }, { name = "smm-ova" }, { name = "emq-map" }'
    assert not run(suite(methods, patients, more='classifier = "knn"\ntuning.on = "held-out"')).failures
    assert len(nearest) > 10
    assert min(nearest) > 0.1
    assert not run(
        suite('{ name = "pacc", params = { val_split = 0.4 } }', patients, more='classifier = "knn"')
    ).failures
    assert min(nearest) > 0.1
    theirs = '{ import = "quapy.method.aggregative:PACC", params = { val_split = 0.4 } }'
    [outcome] = run(suite(theirs, patients)).outcomes
    assert any("does not keep groups whole" in warning for warning in outcome.record.warnings)


def test_development_samples_are_read_once_and_need_no_cross_validation(run, tmp_path, fits, monkeypatch):
    read, rows = [], Samples._rows
    monkeypatch.setattr(Samples, "_rows", lambda self, path: read.append(path.name) or rows(self, path))
    labels = np.arange(100) % 2
    pd.DataFrame({"x": labels + np.linspace(0, 0.1, 100), "y": labels}).to_csv(tmp_path / "train.csv", index=False)
    (tmp_path / "dev").mkdir()
    for at in range(3):
        (tmp_path / "dev" / f"{at}.txt").write_text("x\n" + "1.0\n" * 5)
    dataset = 'path = "train.csv", target = "y", dev_samples = "dev", dev_prevalences = "dev.txt"'
    text = suite(named("pcc", "cc"), dataset, more="tuning.classifier.C = [100.0, 0.0001]")
    for share, C in ((1, 100.0), (0.5, 0.0001)):  # the samples decide, even against the training rows
        (tmp_path / "dev.txt").write_text("id,0,1\n" + "".join(f"{at},{1 - share},{share}\n" for at in range(3)))
        fits.clear()
        assert choices(run(text, fresh=True))["pcc"] == f"classifier__C={C}"
        assert fits == [70, 70]
    assert read == 2 * ["0.txt", "1.txt", "2.txt"]
