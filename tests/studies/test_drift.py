"""The drift suite's table of coverage."""

import pandas as pd

from tests.estimation.customers import customers
from tests.harness import run_suite


def test_labels_hold_where_the_intervals_of_label_shift_do_not(tmp_path):
    weeks = [customers(300, 0.4, week).assign(week=week) for week in range(5)]
    rows = pd.concat(part.assign(calls=part.calls + 1.5 * (part.week > 2)) for part in weeks)
    run_suite("drift", methods="auto", data=rows, target="label", time="week", splits=1, out=tmp_path)
    found = pd.read_csv(tmp_path / "tables/drift_coverage.csv").iloc[0]
    assert (found["bags"], found["pass the shift test"]) == (2, 0)
    assert found["if all got one"].startswith("0%")
    assert all(int(found[f"with {size} labels"].partition("%")[0]) >= 92 for size in (30, 100))


def test_the_report_opens_with_the_winner_on_each_dataset(tmp_path):
    for name, later in (("rising", 0.8), ("flat", 0.3)):
        weeks = [customers(200, later if week > 2 else 0.3, week).assign(week=week) for week in range(5)]
        pd.concat(weeks).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "suite.toml").write_text("""
        kind = "quantification"
        layout = "drift"
        splits = 1
        test_size = 0.4
        dataset = [
          { path = "rising.csv", target = "label", time = "week" },
          { path = "flat.csv", target = "label", time = "week" },
        ]
        method = [{ name = "mlpe" }, { name = "pacc" }]
        protocol = [{ name = "groups" }]
    """)
    report = run_suite(tmp_path / "suite.toml", out=tmp_path / "out").path / "report.md"
    assert "lowest MAE is that of pacc on rising; the training shares on flat" in report.read_text()
