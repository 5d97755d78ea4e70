import numpy as np
import pytest
from scipy import stats

from priorbench.errors import InputError
from priorbench.results import ProtocolInfo, Record, Status
from tests.reports.runs import bagged, findings, scored, store, table

NOISE = np.array([0.01, -0.01, 0.005, -0.005, 0.0])
FAILED = Record(status=Status.FAILED, reason="ValueError: no")


def accuracies(folder, tasks):
    return store(folder, {("d", method): scored(values) for method, values in tasks.items()})


def test_only_the_best_is_bold_and_the_rest_are_shaded_by_their_distance(tmp_path):
    results = accuracies(tmp_path, {"best": 0.9 + NOISE, "near": 0.899 - NOISE, "far": 0.6 + 2 * NOISE})
    # 2.776 x 0.0079 x sqrt(1/5 + 3/7) = 0.0174, and expit(logit(0.9) -+ 0.0174 / 0.09) = 0.881, 0.916
    assert "| d | **90.0** [88.1, 91.6] | 89.9† [88.0, 91.5] | 60.0 [56.5, 63.4] |" in results.table().to_markdown()
    assert [cell.distance for cell in table(results, "accuracy")["d"].values()] == pytest.approx([0, 0.1 / 15, 1])
    assert "best has the highest mean accuracy, 90.0% against 89.9% for near" in findings(results)
    assert "the difference is not significant" in findings(results)


def test_a_test_without_power_gives_no_marks_and_one_sentence(tmp_path):
    tasks = {"a": 0.7 + 20 * NOISE, "b": 0.699 - 20 * NOISE, "c": 0.698 - 10 * NOISE}
    text = accuracies(tmp_path, tasks).table(intervals=False).to_markdown()
    assert "| d | 70.0 | 69.9 | 69.8 |" in text
    assert text.count("the splits are too few to show even a large difference.") == 1


def test_a_test_with_power_marks_every_tie(tmp_path):
    results = accuracies(tmp_path, {"a": 0.9 + NOISE, "b": 0.899 - NOISE, "c": 0.898 - NOISE})
    assert "| d | **90.0** | 89.9† | 89.8† |" in str(results.table(intervals=False))


def test_rivals_are_tested_against_a_named_method(tmp_path):
    tasks = {"top": 0.9 + NOISE, "mine": 0.8 - NOISE, "near": 0.801 + NOISE, "low": 0.6 + 2 * NOISE}
    results = accuracies(tmp_path, tasks)
    made = results.table(against="mine", intervals=False)
    assert "| d | **90.0**↑ | 80.1 | 80.0 | 60.0↓ |" in str(made)
    assert "↑ is significantly better than mine" in str(made)
    assert r"\downarrow" in made.to_latex()
    assert (made.p_values().loc["d"] < 0.05).to_dict() == {"top": True, "near": False, "low": True}
    assert (
        results.table(against="mine", rows="method").p_values().T.to_numpy().tolist()
        == made.p_values().to_numpy().tolist()
    )
    assert results.table().p_values().loc["d"].isna().tolist() == [True, False, False, False]
    differences = tasks["top"] - tasks["mine"]
    t = differences.mean() / (differences.std(ddof=1) * np.sqrt(1 / 5 + 3 / 7))
    assert results.table(against="mine", methods="top").p_values().loc["d", "top"] == pytest.approx(
        2 * stats.t.sf(t, 4)
    )
    with pytest.raises(InputError, match="Did you mean 'mine'"):
        results.table(against="mien")
    with pytest.raises(InputError, match="Remove 'against'"):
        results.table(against="mine", test="none")
    with pytest.raises(InputError, match="no rivals"):
        results.table(against="mine", methods="mine").p_values()


def test_a_table_needs_the_method_that_it_is_against(tmp_path):
    results = store(tmp_path, {("d", "a"): scored(0.9 + NOISE), ("d", "b"): [FAILED] * 5})
    with pytest.raises(InputError, match="'b' has no cell"):
        results.table(against="b")


def test_two_methods_on_four_datasets_have_no_critical_difference(tmp_path):
    tasks = {(name, method): scored([value]) for name in "wxyz" for method, value in (("a", 0.9), ("b", 0.8))}
    caption = next(one.caption for one in store(tmp_path, tasks)._report.tables if one.name == "suite_summary")
    assert caption.endswith("Sign test over 4 datasets: p = 0.12, so the ranks do not differ significantly.")


def test_a_group_of_test_rows_counts_once(tmp_path):
    def task(n_wrong):
        predicted = (np.arange(100) < n_wrong).astype(int)
        arrays = {"labels": np.zeros(100, int), "predicted": predicted, "test_groups": np.arange(100) // 10}
        return [(scored([1 - predicted.mean()])[0], arrays)]

    results = store(tmp_path, {("d", "a"): task(10), ("d", "b"): task(40)}, unit="bags")
    assert results.table().p_values().loc["d", "b"] == pytest.approx(2 / 2**3)


def test_the_times_of_one_period_give_no_mark_and_no_interval(tmp_path):
    tasks = {
        ("d", name): [bagged(noise, 2, np.random.default_rng(0))] for name, noise in (("emq", 0.1), ("cc", 0.1001))
    }
    results = store(tmp_path, tasks, kind="quantification", unit="bags")
    results.manifest.sections[0].datasets[0].protocols = [ProtocolInfo(name="upp", is_timeline=True)]
    assert not any(cell.mark or cell.interval for cell in results.table().cells[0])
    assert "Neighbouring times err alike" in str(results.table())


def test_a_row_that_every_split_tests_on_counts_once(tmp_path):
    def task(n_wrong):
        predicted = (np.arange(100) < n_wrong).astype(int)
        arrays = {"labels": np.zeros(100, int), "predicted": predicted, "test_rows": np.arange(100)}
        return [(scored([1 - predicted.mean()])[0], arrays)] * 5

    results = store(tmp_path, {("d", "a"): task(1), ("d", "b"): task(4)})
    assert results.table(test="bags").p_values().loc["d", "b"] == pytest.approx(2 / 2**3)


def test_with_two_splits_nothing_is_tested(tmp_path):
    results = accuracies(tmp_path, {"a": [0.9, 0.91], "b": [0.5, 0.51]})
    assert "| d | 90.5 | 50.5 |" in results.table().to_markdown()
    assert "| d | **90.5** | 50.5 |" in results.table(test="none").to_markdown()
    assert "Intervals and marks need 3 splits" in results.table().to_markdown()
    assert "nothing is tested" in findings(results)


def test_a_fixed_split_is_tested_over_its_bags_and_says_so(tmp_path):
    def task(noise, seed):
        return [bagged(noise, 3, np.random.default_rng(seed))]

    tasks = {("d", "emq"): task(0.1, 0), ("d", "pacc"): task(0.1, 1), ("d", "cc"): task(0.5, 0)}
    results = store(tmp_path, tasks, kind="quantification", classes="abc", unit="bags")
    row = table(results, "mae")["d"]
    assert sorted(cell.mark for cell in row.values()) == ["", "", "†"]
    assert not row["cc"].mark
    assert "Wilcoxon's over bags, at 5% for all rivals together, and hold for this one split only" in str(
        results.table()
    )
    assert "†" not in str(results.table(test="splits")) + str(results.table(test="none"))
    assert "across bags (which holds for the given split only)" in findings(results)


def test_a_fixed_split_of_classifiers_is_tested_over_its_rows(tmp_path):
    def task(wrong):
        predicted = np.isin(np.arange(100), wrong).astype(int)
        return [(scored([1 - predicted.mean()])[0], {"labels": np.zeros(100, int), "predicted": predicted})]

    tasks = {("d", "a"): task(range(5)), ("d", "b"): task(range(5, 12)), ("d", "c"): task(range(40))}
    text = str(store(tmp_path, tasks, unit="bags").table(intervals=False))
    assert "| d | **95.0** | 93.0† | 60.0 |" in text
    assert "exact sign tests over test rows" in text


def test_two_class_methods_are_summarised_over_the_two_class_sets(tmp_path):
    rng, classes = np.random.default_rng(0), {"a": "xy", "b": "xy", "c": "xyz"}
    tasks = {
        (name, method): [bagged(noise, len(labels), rng)]
        for name, labels in classes.items()
        for method, noise in (("emq", 0.3), ("cc", 0.9), ("hdy", 0.1))
    } | {("c", "hdy"): [Record(status=Status.NOT_APPLICABLE)]}
    results = store(tmp_path, tasks, kind="quantification", classes=classes)
    assert list(table(results, "summary")) == ["emq", "cc"]
    ranks = {method: row["average rank"] for method, row in table(results, "summary-two-classes").items()}
    assert ranks == {"hdy": "1.00", "emq": "2.00", "cc": "3.00"}
    assert table(results, "mae")["rank"] == {"emq": "1.0", "cc": "2.0", "hdy": "–"}


def test_quantifiers_meet_only_rivals_on_their_classifier(tmp_path):
    noises = {"auto": 0.2, "emq": 0.4, "cc": 0.8, "auto+stack": 0.1, "emq+stack": 0.05, "cc+stack": 0.4}
    tasks = {("d", method): [bagged(noise, 2, np.random.default_rng(0))] for method, noise in noises.items()}
    results = store(tmp_path, tasks, kind="quantification")
    assert list(table(results, "summary")) == ["auto", "emq", "cc"]
    assert list(table(results, "summary_stack")) == ["emq+stack", "auto+stack", "cc+stack"]
    effects = {name: row["stack over logreg"].value for name, row in table(results, "by-classifier").items()}
    assert effects == pytest.approx({"auto": 0.5, "emq": 0.125, "cc": 0.5})
    assert "multiplies the MAE by 0.31 with stack (3 quantifiers)" in findings(results)
    frame = results.table(rows="method", columns="classifier").to_frame()
    assert frame.loc["emq", "stack"] / frame.loc["emq", "logreg"] == pytest.approx(0.125)


def test_the_shift_test_has_a_table(tmp_path):
    record, arrays = bagged(0.1, 2, np.random.default_rng(0))
    record.values["upp"]["shift_rejected"] = 0.25
    results = store(tmp_path, {("d", "emq"): [(record, arrays)]}, kind="quantification")
    assert table(results, "shift-rejected")["d"] == {"emq": "25.0"}
    assert "fires on 25% of the bags" in findings(results)


def test_a_method_that_lost_a_split_cannot_win(tmp_path):
    tasks = {"lucky": [*scored([0.99] * 4), FAILED], "a": scored(0.9 + NOISE), "b": scored(0.5 - NOISE)}
    results = store(tmp_path, {("d", method): splits for method, splits in tasks.items()})
    assert table(results, "accuracy")["d"]["lucky"] == "99.0 (4 of 5)"
    assert list(table(results, "summary")) == ["a", "b"]
    assert table(results, "failures")["suite: d"]["message"] == "failed: ValueError: no"
    assert "1 of 15 tasks gave no result" in findings(results)


@pytest.mark.parametrize(
    ("n_datasets", "verdict"), [(5, "too few for a test across datasets"), (8, "which is significant")]
)
def test_a_lead_needs_enough_datasets(tmp_path, n_datasets, verdict):
    rng = np.random.default_rng(0)
    tasks = {
        (f"d{number}", method): [bagged(noise, 3, rng) for _ in range(5)]
        for number in range(n_datasets)
        for method, noise in (("leip", 0.4), ("emq", 0.1))
    }
    assert "LEIP" not in findings(store(tmp_path, tasks, kind="quantification"))
    results = store(tmp_path, tasks, kind="quantification", layout="leip-against-emq")
    summary = table(results, "summary")
    assert list(summary) == ["emq", "leip"]
    assert float(summary["leip"]["over the best"]) == pytest.approx(4, rel=0.1)
    assert (summary["emq"]["average rank"], summary["leip"]["average rank"]) == ("1.00", "2.00")
    assert verdict in findings(results)
    assert f"the lower in 0 of {n_datasets} cases" in findings(results)
    assert table(results, "intervals")["leip"]["coverage (%)"] == "60.0"


def test_label_shift_stands_beside_the_published_figures_and_judges_the_claim(tmp_path):
    rng = np.random.default_rng(0)
    noises = {"leip": 0.1, "emq": 0.2, "leip-bcts": 0.4, "emq-bcts": 0.1}
    tasks = {
        ("cifar10-vgg", method): [bagged(noise, 10, rng, "dirichlet(alpha=1)") for _ in range(3)]
        for method, noise in noises.items()
    }
    results = store(tmp_path, tasks, kind="quantification", layout="label-shift")
    assert table(results, "published")["emq-bcts"]["published"] == "0.00126"
    ratios = table(results, "leip-over-emq")["cifar10-vgg"]
    assert {name: float(cell) for name, cell in ratios.items()} == pytest.approx({"uncalibrated": 0.5, "bcts": 4}, 0.1)
    assert "1 of 2 on cifar10-vgg" in findings(results)


def test_a_published_figure_that_is_missed_is_named(tmp_path):
    def split(accuracy):
        return [Record(values={"holdout": {"accuracy": accuracy, "log_loss": 2.0}}, details={"test_rows": 100})]

    tasks = {("madelon", "ard"): split(0.585), ("madelon", "logreg"): split(0.6), ("madelon", "l1"): [FAILED]}
    results = store(tmp_path, tasks, layout="documented")
    row = table(results, "published")["madelon"]
    assert (row["ard diff."], row["logreg diff."], row["l1 ours"]) == ("+0.7", "+4.4", "failed")
    assert "1 of the 2 published accuracies that ran" in findings(results)
    assert "not logreg on madelon" in findings(results)
