import numpy as np
import pytest

from tests.harness import run_suite, values
from tests.reports.runs import bagged, findings, store, table


def with_error(mae):
    record, arrays = bagged(0.1, 3, np.random.default_rng(0))
    record.values["upp"]["mae"] = mae
    return [(record, arrays)]


def test_cells_are_compared_with_the_published_ones(tmp_path):
    errors = {
        ("uci-cmc", "emq"): 0.0946 + 0.00014,
        ("uci-mhr", "emq"): 0.0594 - 0.00016,
        ("uci-cmc", "pacc"): 0.1050 / 4,
        ("uci-mhr", "pacc"): 0.0553,
        ("mine", "emq"): 0.5,
        ("mine", "pacc"): 0.5,
    }
    tasks = {task: with_error(mae) for task, mae in errors.items()}
    results = store(tmp_path, tasks, kind="quantification", layout="uci", classes="abc")
    assert table(results, "published") == {
        "uci-cmc": {"emq ours": "0.0947", "emq publ.": "0.0946"},
        "uci-mhr": {"emq ours": "0.0592", "emq publ.": "0.0594"},
    }
    assert list(table(results, "misses")) == ["uci-mhr"]
    assert list(table(results, "against-published")["pacc"].values()) == ["0.0408", "0.50", "1.03", "1"]
    assert table(results, "by-half")["pacc"] == {"other sets (2)": "0.50"}
    assert "1 of the 2 of EM" in findings(results)
    assert "not the published one" not in findings(results)
    other = store(tmp_path / "other", tasks, kind="quantification", layout="uci", classes="abc", seed=3)
    assert "not the published one" in findings(other)


def test_the_suite_gives_the_published_figures(tmp_path, data_dir):
    """The calibrated one holds only with the folds that QuaPy's refit makes."""
    methods = "emq,emq-bcts,emq-map"
    results = run_suite("uci", datasets="uci-mhr", methods=methods, data_dir=data_dir, out=tmp_path)
    assert values(results, "mae") == pytest.approx([0.0594, 0.0604, 0.0538], abs=1e-4)
