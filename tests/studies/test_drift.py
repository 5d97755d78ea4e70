"""The drift suite's table of coverage."""

import numpy as np
import pandas as pd

from tests.estimation.customers import customers
from tests.harness import run_suite, values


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


def test_the_headline_and_the_tables_of_each_field_come_from_the_records(tmp_path):
    for name in ("tweets-2", "autopsy", "mosquitoes"):
        sites = [customers(100, 0.2 + site / 10, site).assign(site=site) for site in range(6)]
        pd.concat(sites).to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "suite.toml").write_text("""
        kind = "quantification"
        layout = "drift"
        splits = 1
        dataset = [
          { path = "tweets-2.csv", target = "label", group = "site" },
          { path = "autopsy.csv", target = "label", group = "site" },
          { path = "mosquitoes.csv", target = "label", aside = ["site"] },
        ]
        method = [{ name = "pcc" }, { name = "emq" }]
        protocol = [{ name = "groups" }, { name = "app", within = true, bag_size = 30, datasets = ["mosquitoes"] }]
    """)
    results = run_suite(tmp_path / "suite.toml", out=tmp_path / "out")
    errors = [
        [values(results, "mae", dataset=name, method=method)[0] for method in ("emq", "pcc")]
        for name in ("tweets-2", "autopsy")
    ]
    ratio = np.sqrt(np.prod([emq / pcc for emq, pcc in errors]))
    report = (results.path / "report.md").read_text()
    assert f"real bags of tweets-2 and autopsy, the MAE over that of pcc is {ratio:.2f} for emq" in report
    assert (
        f"| autopsy | CSMF accuracy | {values(results, 'csmf_accuracy', dataset='autopsy', method='pcc')[0]:.3f}"
        in report
    )
    assert "| HDy, told the context | published | 0.0220 |" in report
