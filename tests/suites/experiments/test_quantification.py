import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

import priorbench
from priorbench.core.quantifiers.base.quapy_import import import_quapy
from priorbench.errors import InputError
from priorbench.suites.experiments import posteriors
from tests.harness import numbers, reasons, run_suite, statuses, values

quapy = import_quapy()


def suite(methods, dataset='name = "wine"', protocols='{ name = "upp", bag_size = 50, n_bags = 20 }', more=""):
    return f"""
        kind = "quantification"
        splits = 1
        {more}
        dataset = [{{ {dataset} }}]
        method = [{methods}]
        protocol = [{protocols}]
    """


def named(*names):
    return ", ".join(f'{{ name = "{name}" }}' for name in names)


def test_results_are_those_of_a_plain_quapy_script(run):
    results = run(suite(named("leip", "emq", "pacc", "cc"), 'name = "digits"', more="literal_seed = true"))
    X, y = load_digits(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)
    scaler = StandardScaler().fit(X_train)
    bags = priorbench.UPP(50, 20, random_state=0).bags(y_test)
    true = np.array([np.bincount(y_test[bag], minlength=10) / 50 for bag in bags])
    for outcome in results.outcomes:
        peer = getattr(quapy.method.aggregative, outcome.method.upper())(LogisticRegression(max_iter=1000))
        peer.fit(scaler.transform(X_train), y_train)
        estimated = np.array([peer.predict(scaler.transform(X_test[bag])) for bag in bags])
        slack = 2e-3 if outcome.method == "pacc" else 1e-7  # QuaPy's optimiser stops short
        assert outcome.prevalences("upp")[0] == pytest.approx(true)
        assert outcome.prevalences("upp")[1] == pytest.approx(estimated, abs=slack)
        ours, measured = outcome.prevalences("upp")[1], outcome.record.values["upp"]
        assert measured["mae"] == pytest.approx(quapy.error.mae(true, ours))
        assert measured["mse"] == pytest.approx(quapy.error.mse(true, ours))
        assert measured["mnae"] == pytest.approx(quapy.error.mnae(true, ours))
        for name in ("mrae", "mkld", "mnkld"):
            assert measured[name] == pytest.approx(getattr(quapy.error, name)(true, ours, eps=1 / 100))
    assert len(results.outcomes) == 4


def test_methods_share_one_classifier_and_the_same_bags(run, monkeypatch):
    calls, fit = [], posteriors.fitted_copy
    monkeypatch.setattr(posteriors, "fitted_copy", lambda *args: calls.append(1) or fit(*args))
    results = run(suite(named("leip", "emq-bcts", "kdey-ml", "dmy") + ', { name = "emq", classifier = "knn" }'))
    assert set(statuses(results).values()) == {"ok"}
    assert len(calls) == 2
    truths = [one.prevalences("upp")[0] for one in results.outcomes]
    assert all(np.array_equal(truths[0], other) for other in truths)


def test_a_method_gives_the_same_numbers_alone_as_after_others(run):
    more = 'classifier = { name = "forest", params = { n_estimators = 5 } }'
    together = numbers(run(suite(named("cc", "leip", "pacc"), more=more)))
    alone = numbers(run(suite(named("pacc"), more=more), fresh=True))
    assert alone == {key: value for key, value in together.items() if key[1] == "pacc"}


def test_a_two_class_method_is_not_applicable_to_more(run):
    methods = named("hdy", "dys", "ms")
    results = run(suite(methods))
    assert set(statuses(results).values()) == {"not applicable"}
    assert not results.failures
    assert values(run(suite(methods, 'name = "breast-cancer"')), "mae") == pytest.approx([0.03] * 3, abs=0.03)


def test_a_protocol_runs_on_the_class_counts_that_it_is_for(run):
    app = '{ name = "app", classes = "two", bag_size = 20, n_prevalences = 5, repeats = 2 }'
    assert statuses(run(suite(named("cc"), protocols=app))) == {"cc": "not applicable"}
    [outcome] = run(suite(named("cc"), 'name = "breast-cancer"', app)).outcomes
    assert sorted(outcome.prevalences("app")[0][:, 1]) == np.repeat([0, 0.25, 0.5, 0.75, 1], 2).tolist()


def test_each_protocol_keeps_its_own_bags(run):
    protocols = """{ name = "tweak-one", rho = 0.9, bag_size = 10, n_bags = 3 },
        { name = "dirichlet", alpha = [1.0, 1.0, 500.0], n_bags = 4 },
        { name = "npp", bag_size = 10, n_bags = 5 }, { name = "npp", bag_size = 20, n_bags = 6, replace = false }"""
    [outcome] = run(suite(named("cc"), protocols=protocols)).outcomes
    true = {label: outcome.prevalences(label)[0] for label in outcome.record.values}
    assert {label: len(bags) for label, bags in true.items()} == {
        "tweak-one(rho=0.9)": 3,
        "dirichlet(alpha=[1.0, 1.0, 500.0])": 4,
        "npp(bag_size=10)": 5,
        "npp(bag_size=20)": 6,
    }
    assert true["tweak-one(rho=0.9)"][:, 0] == pytest.approx(0.9)
    assert true["dirichlet(alpha=[1.0, 1.0, 500.0])"][:, 2].min() > 0.95


def test_the_training_prevalence_can_be_shifted(run):
    [outcome] = run(suite(named("emq"), 'name = "breast-cancer", train_prevalence = [0.9, 0.1]')).outcomes
    assert outcome.arrays()["train_prevalence"] == pytest.approx([0.9, 0.1], abs=0.01)


def test_a_rare_class_is_named_and_can_be_dropped(tmp_path):
    X, y = load_wine(return_X_y=True)
    labels = np.where(np.arange(len(y)) < 4, "odd one", y.astype(str))
    options = {"data": X, "target": labels, "methods": "emq", "splits": 1, "out": tmp_path}
    reason = reasons(run_suite("quantifiers", **options))["emq"]
    assert "'odd one'" in reason
    assert "min_class_size" in reason
    assert not run_suite("quantifiers", min_class_size=10, **options).failures
    assert "odd one" in (tmp_path / "report.md").read_text()


@pytest.fixture
def overlapping(tmp_path):
    """Calibrated posteriors of three classes, of which the last is never confident."""
    rng = np.random.default_rng(0)
    probs = rng.dirichlet([0.5, 0.5, 0.5], 6000)
    probs = probs[probs[:, 2] < 0.6]
    labels = (rng.random((len(probs), 1)) > probs.cumsum(axis=1)[:, :-1]).sum(axis=1)
    np.savez(tmp_path / "pool.npz", probs=probs, labels=labels)
    return 'path = "pool.npz"'


def test_ready_made_posteriors_show_the_lock_out_and_the_gain_in_accuracy(run, overlapping):
    results = run(suite(named("leip", "emq", "pacc"), overlapping, '{ name = "upp", bag_size = 300, n_bags = 40 }'))
    assert values(results, "locked_out", method="leip") > 0.9
    assert values(results, "corrected_accuracy", method="emq") > values(results, "accuracy", method="emq") + 0.03
    assert not values(results, "corrected_accuracy", method="pacc").size
    assert values(results, "mae", method="emq") < values(results, "mae", method="leip") / 2


def test_coverage_and_width_are_recorded(run, overlapping):
    methods = '{ name = "emq", intervals = true }, { name = "auto", intervals = true }'
    protocols = '{ name = "upp", bag_size = 100, n_bags = 30 }, { name = "upp", bag_size = 2000, n_bags = 30 }'
    results = run(suite(methods, overlapping, protocols, "interval_bags = 20"))
    assert values(results, "coverage").mean() > 0.8
    for method in ("emq", "auto"):
        small_bags, large_bags = values(results, "interval_width", method=method)
        assert 0 < large_bags < small_bags
    assert results.outcomes[1].record.details["choice"]


def test_quantifiers_that_see_the_features(run, overlapping):
    methods = """{ import = "quapy.method.non_aggregative:MaximumLikelihoodPrevalenceEstimation", label = "prior" },
        { name = "pacc", params = { val_split = 0.4 } }"""
    for dataset in ('name = "wine"', overlapping):
        prior, pacc = run(suite(methods, dataset)).outcomes
        assert prior.prevalences("upp")[1][7] == pytest.approx(prior.arrays()["train_prevalence"])
        assert pacc.record.values["upp"]["mae"] < prior.record.values["upp"]["mae"]


class Uniform(priorbench.EMQ):
    def aggregate(self, posteriors):
        return np.full(3, 1 / 3)


def test_a_subclass_is_not_passed_by_for_its_parents_kernel(tmp_path):
    results = run_suite("quantifiers", datasets="wine", methods=Uniform(), splits=1, out=tmp_path)
    assert np.all(results.outcomes[0].prevalences("upp")[1] == 1 / 3)


def test_a_fitted_classifier_is_refused_since_it_may_have_seen_the_test_rows(tmp_path):
    fitted = LogisticRegression(max_iter=1, tol=1e9).fit(*load_wine(return_X_y=True))
    with pytest.raises(InputError, match="may overlap the test rows"):
        run_suite("quantifiers", methods=priorbench.EMQ(fitted, fit_classifier=False), out=tmp_path)


def test_every_sharer_of_a_classifier_records_its_warnings(run):
    more = 'classifier = { import = "sklearn.svm:LinearSVC" }'
    for outcome in run(suite(named("cc", "emq"), more=more)).outcomes:
        assert any("Platt scaling" in warning for warning in outcome.record.warnings)


def test_a_methods_messages_give_the_names_of_the_classes_that_they_mention(run):
    rng = np.random.default_rng(0)
    labels = np.repeat([1, 2, 3], [200, 12, 15])  # so that a code is another class's name
    protocols = '{ name = "upp", bag_size = 20, n_bags = 5 }'
    options = {"data": rng.normal(size=(len(labels), 2)), "target": labels}
    warned = run(suite(named("acc"), protocols=protocols), **options).outcomes[0].record.warnings
    assert len(warned) == 2
    assert all("classes '2', '3'" in message for message in warned)
    refused = run(
        suite(named("cc"), protocols='{ name = "tweak-one", bag_size = 10, tweaked_class = 1, replace = false }'),
        **options,
    )
    assert "rows of class '2'" in reasons(refused)["cc"]
