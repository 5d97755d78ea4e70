import numpy as np
import pytest

from priorbench.results import Record, Status
from tests.reports.runs import bagged, findings, scored, store, table

NOISE = np.array([0.01, -0.01, 0.005, -0.005, 0.0])
FAILED = Record(status=Status.FAILED, reason="ValueError: no")


def test_the_best_and_its_equals_are_marked(tmp_path):
    tasks = {"best": 0.9 + NOISE, "near": 0.899 - NOISE, "far": 0.6 + 2 * NOISE}
    results = store(tmp_path, {("d", method): scored(values) for method, values in tasks.items()})
    # 2.776 x 0.0079 x sqrt(1/5 + 3/7) = 0.0174
    assert table(results, "accuracy")["d"] == {"best": "90.0 ± 1.7*", "near": "89.9 ± 1.7†", "far": "60.0 ± 3.5"}
    assert "best has the highest mean accuracy: 90.0% against 89.9% for near" in findings(results)
    assert "significantly better in 0 of 1 case" in findings(results)


def test_with_two_splits_nothing_is_marked(tmp_path):
    results = store(tmp_path, {("d", "a"): scored([0.9, 0.91]), ("d", "b"): scored([0.5, 0.51])})
    assert table(results, "accuracy")["d"] == {"a": "90.5", "b": "50.5"}
    assert "nothing is tested" in findings(results)


def test_a_method_that_lost_a_split_cannot_win(tmp_path):
    tasks = {"lucky": [*scored([0.99] * 4), FAILED], "a": scored(0.9 + NOISE), "b": scored(0.5 - NOISE)}
    results = store(tmp_path, {("d", method): splits for method, splits in tasks.items()})
    assert table(results, "accuracy")["d"]["lucky"] == "99.0 ± 0.0 (4 of 5)"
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
