"""Each line of the contract, for objects that inherit from nothing."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

import priorbench
from priorbench.core.quantifiers.methods import emq
from priorbench.errors import InputError
from priorbench.studies.kinds import KINDS
from priorbench.studies.suite_files import SUITES
from priorbench.suites.planning.selection import Overrides, select
from tests.harness import reasons, values, write_suite
from tests.suites.experiments.designs import CLASSIFY, QUANTIFY, blobs
from tests.suites.experiments.test_quantification import named, quapy, suite

HERE = "tests.suites.experiments.test_contract"


class Plain:
    """PCC around a classifier of its own. It has no set_params, and keeps its argument under another name."""

    def __init__(self, inverse_power=1.0):
        self.power = 1 / inverse_power

    def fit(self, X, y):
        self.model = LogisticRegression(max_iter=1000).fit(X, y)

    def predict(self, X):
        rows = self.model.predict_proba(X) ** self.power
        return (rows / rows.sum(axis=1, keepdims=True)).mean(axis=0)


class WithExtras(Plain):
    def predict_proba(self, X):
        return self.model.predict_proba(X)

    def predict_interval(self, X, level):
        """Every class but the first is surely inside. The first is inside if its share is at most `level`."""
        return [[0, level], [0, 1], [0, 1]]


class InSteps:
    def __init__(self, classifier=None):
        self.classifier = classifier

    def fit(self, X, y):
        self.aggregation_fit(cross_val_predict(self.classifier, X, y, cv=2, method="predict_proba"), y)
        self.model = clone(self.classifier).fit(X, y)

    def classify(self, X):
        return self.model.predict_proba(X)

    def aggregation_fit(self, posteriors, labels):
        self.means = np.array([posteriors[labels == k].mean(axis=0) for k in np.unique(labels)])

    def aggregate(self, posteriors):
        shares = np.linalg.solve(self.means.T, posteriors.mean(axis=0)).clip(0)
        return shares / shares.sum()

    def predict(self, X):
        return self.aggregate(self.classify(X))


class AllAtOnce(Plain):
    def classify(self, X):
        return self.model.predict_proba(X)

    def aggregate_bags(self, posteriors, bags):
        return posteriors[bags].mean(axis=1)

    def predict(self, X):
        raise AssertionError("called for one bag")


class OwnIntervals(priorbench.PCC):
    def predict_interval(self, X, level):
        return np.tile([0.25, 0.75], (3, 1))


class HoldsOut(quapy.method.aggregative.PACC):
    def __init__(self, classifier=None, val_split=0.4):
        super().__init__(classifier, val_split=val_split)

    def aggregation_fit(self, posteriors, labels):
        assert len(labels) == 50  # of 124
        super().aggregation_fit(posteriors, labels)


def bootstrap(classifier, region="intervals"):
    inner = quapy.method.aggregative.PCC(classifier)
    return quapy.method.confidence.AggregativeBootstrap(inner, n_test_samples=40, region=region, random_state=0)


def mine(name, keys=""):
    return f'{{ import = "{HERE}:{name}"{", " * bool(keys)}{keys} }}'


def by_method(results):
    assert not results.failures, reasons(results)
    return {one.method: one for one in results.outcomes}


def test_an_object_with_fit_and_predict_runs_and_its_times_stand_apart(run):
    results = run(suite(named("pcc", "hdx")), methods=["pcc", "hdx", {"mine": Plain()}])
    found = {name: one.record.values["upp"] for name, one in by_method(results).items()}
    assert found["mine"]["mae"] == pytest.approx(found["pcc"]["mae"], abs=1e-3)
    apart = {"bag_seconds", "fit_seconds"}
    included = {"predict_seconds", "total_fit_seconds"}
    assert found["mine"].keys() & (apart | included) == included
    assert found["pcc"].keys() & (apart | included) == found["hdx"].keys() & (apart | included) == apart


def test_in_a_run_of_both_kinds_such_an_object_is_taken_for_a_classifier(tmp_path):
    suites = [
        SUITES.load(write_suite(tmp_path, text + 'dataset = [{ name = "iris" }]', str(len(text))))[0]
        for text in (CLASSIFY, QUANTIFY)
    ]
    chosen = select(suites, Overrides(own_methods={"plain": Plain(), "steps": InSteps()}), KINDS)
    assert [[method.info.name for method in one.methods] for one in chosen] == [["plain"], ["steps"]]


def test_any_argument_of_any_quantifier_is_tuned(run):
    methods = [
        mine("Plain", "tune = { inverse_power = [50.0, 0.5, 20.0] }"),
        '{ name = "hdx", tune = { nbins = [2, 4] } }',
        '{ name = "pacc", tune = { val_split = [0.4], classifier__C = [1e-9, 1.0] } }',
        mine("InSteps", "tune = { classifier__C = [1e-9, 1.0] }"),
        mine("Plain", 'label = "fixed", params = { inverse_power = 0.5 }'),
    ]
    tuned, hdx, *others, fixed = by_method(run(suite(", ".join(methods), more="tuning.n_bags = 10"))).values()
    assert tuned.record.details["choice"] == "inverse_power=0.5"
    assert tuned.value("upp", "mae") == fixed.value("upp", "mae")
    assert hdx.record.details["choice"] in ("nbins=2", "nbins=4")
    assert all("classifier__C=1.0" in one.record.details["choice"] for one in others)


def test_quapys_three_steps_get_the_shared_classifier_and_folds(run):
    ours, duck = by_method(
        run(suite('{ name = "pacc", params = { solver = "exact-cc" } }, ' + mine("InSteps")))
    ).values()
    assert duck.prevalences("upp")[1] == pytest.approx(ours.prevalences("upp")[1], abs=1e-9)
    assert "bag_seconds" in duck.record.values["upp"]


def test_aggregate_bags_gets_all_bags_in_one_call(run):
    at_once, plain = by_method(run(suite(f"{mine('AllAtOnce')}, {mine('Plain')}"))).values()
    assert at_once.prevalences("upp")[1] == pytest.approx(plain.prevalences("upp")[1])


def test_a_default_val_split_of_the_class_is_kept(run):
    by_method(run(suite(mine("HoldsOut"))))


def test_quapys_ensemble_runs(run):
    ensemble = quapy.method.meta.Ensemble(quapy.method.aggregative.PCC(LogisticRegression()), size=3, red_size=3)
    [outcome] = by_method(run(suite(named("cc")), methods={"ensemble": ensemble})).values()
    assert outcome.value("upp", "mae") < 0.1


def test_own_intervals_and_labels_are_scored(run):
    methods = f"{named('pcc')}, {mine('WithExtras', 'intervals = true')}, {mine('OwnIntervals', 'intervals = true')}"
    pcc, duck, subclass = by_method(run(suite(methods, more="level = 0.3"))).values()
    is_inside = duck.prevalences("upp")[0][:, 0] <= 0.3
    assert 0 < is_inside.mean() < 1
    assert duck.value("upp", "joint_coverage") == pytest.approx(is_inside.mean())
    assert duck.value("upp", "coverage") == pytest.approx((2 + is_inside.mean()) / 3)
    assert duck.value("upp", "interval_width") == pytest.approx(2.3 / 3)
    assert duck.value("upp", "corrected_accuracy") == pytest.approx(pcc.value("upp", "accuracy"))
    assert subclass.value("upp", "interval_width") == 0.5


def test_estimate_gives_a_methods_own_intervals():
    labelled = blobs(300, shares=(0.4, 0.3, 0.3))
    new = blobs(100, seed=1, shares=(0.4, 0.3, 0.3)).drop(columns="label")
    model = priorbench.ShareEstimator(labelled, target="label", method=WithExtras(), classifier="logreg")
    assert model.apply(new).bags[0].bounds.tolist() == [[0, 0.95], [0, 1], [0, 1]]


@pytest.mark.parametrize(
    ("call", "answer", "message"),
    [
        ("predict_interval", [[0, 1]], "shape (1, 2), expected (3, 2)"),
        ("predict_interval", [[1, 0]] * 3, "the lower one first"),
        ("predict_proba", [0.5, 0.5], "predict_proba must give a number for each of the 50 rows"),
    ],
)
def test_wrong_intervals_or_posteriors_fail_the_task(run, monkeypatch, call, answer, message):
    monkeypatch.setattr(WithExtras, call, lambda *given: answer)
    [reason] = reasons(run(suite(mine("WithExtras", "intervals = true")))).values()
    assert message in reason
    assert "in bag 0 of upp" in reason


def test_the_level_and_joint_reach_our_intervals(run):
    def width(level, kind):
        results = run(suite(f'{{ name = "pacc", intervals = {kind} }}', more=f"level = {level}"))
        return values(results, "interval_width")[0]

    assert width(0.5, "true") < width(0.9, "true") < width(0.9, '"joint"')


@pytest.mark.parametrize("region", ["intervals", "ellipse", "ellipse-clr"])
def test_quapys_regions_are_scored_as_quapy_would(run, monkeypatch, region):
    regions = []
    kind = quapy.method.confidence.AggregativeBootstrap
    predict = kind.predict_conf
    monkeypatch.setattr(kind, "predict_conf", lambda *given: regions.append(predict(*given)) or regions[-1])
    method = mine("bootstrap", f'intervals = true, params = {{ region = "{region}" }}')
    [outcome] = by_method(run(suite(method, more="level = 0.3"))).values()
    assert {one.confidence_level for _, one in regions} == {0.3}
    held = [one.coverage(true) for (_, one), true in zip(regions, outcome.prevalences("upp")[0], strict=True)]
    assert 0 < outcome.value("upp", "joint_coverage") == pytest.approx(np.mean(held))
    assert 0 < outcome.value("upp", "interval_width") < 0.3
    assert "classifier_seconds" in outcome.record.values["upp"]


def test_quapys_emq_gets_the_corrected_accuracy_of_ours_which_takes_one_pass(run, monkeypatch):
    passes = []
    maximise = emq.maximise_priors
    text = suite(named("emq") + ', { import = "quapy.method.aggregative:EMQ", label = "theirs" }')
    run(text)  # a pass that loads a kernel is repeated
    monkeypatch.setattr(emq, "maximise_priors", lambda *given: passes.append(1) or maximise(*given))
    ours, theirs = values(run(text, fresh=True), "corrected_accuracy")
    assert ours == pytest.approx(theirs)
    assert len(passes) == 1


def test_a_subclass_with_its_own_estimates_does_not_get_its_parents(run):
    class Even(priorbench.EMQ):
        def estimate_bag(self, rows):
            return np.full(3, 1 / 3)

    [outcome] = by_method(run(suite(named("cc")), methods={"even": Even()})).values()
    assert outcome.prevalences("upp")[1] == pytest.approx(1 / 3)
    assert outcome.value("upp", "corrected_accuracy") is None


@pytest.mark.parametrize(
    ("method", "more", "message"),
    [
        (mine("Plain", "intervals = true"), "", "give it predict_interval"),
        (mine("WithExtras", 'intervals = "joint"'), "", "no argument 'joint'"),
        (mine("Plain", "tune = { power = [1] }"), "", "no parameter 'power'"),
        (mine("Plain", "tune = { classifier__C = [1] }"), "", "takes no classifier"),
        (named("cc"), "level = 95", "level"),
    ],
)
def test_what_a_method_does_not_offer_is_refused_before_any_work(run, method, more, message):
    with pytest.raises(InputError, match=message):
        run(suite(method, more=more))
