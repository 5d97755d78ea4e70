"""Test rows that a column names, and each group tested in turn."""

import pandas as pd
import pytest

from priorbench.core.metrics import csmf_accuracy
from priorbench.errors import InputError
from tests.estimation.customers import customers
from tests.harness import run_suite

SHARES = {"a": 0.2, "b": 0.4, "c": 0.8}


def run(tmp_path, keys):
    sites = [customers(200, share, at).assign(site=site) for at, (site, share) in enumerate(SHARES.items())]
    rows = pd.concat(sites).assign(part=lambda rows: rows.site.map({"a": "old", "b": "old", "c": "new"}))
    rows.to_csv(tmp_path / "sites.csv", index=False)
    (tmp_path / "suite.toml").write_text(f"""
        kind = "quantification"
        dataset = [{{ path = "sites.csv", target = "label", group = "site", {keys} }}]
        method = [{{ name = "mlpe" }}]
        protocol = [{{ name = "groups" }}]
    """)
    shares = rows.groupby("site").label.value_counts(normalize=True).unstack().to_numpy()
    return run_suite(tmp_path / "suite.toml", out=tmp_path / "out").frame, shares


def values(frame, metric):
    return frame[frame.metric == metric].value.tolist()


def test_a_column_names_the_test_rows(tmp_path):
    frame, shares = run(tmp_path, 'test_where = { part = "new" }')
    assert values(frame, "mae") == pytest.approx([abs(shares[2] - shares[:2].mean(axis=0)).mean()])


def test_a_part_that_no_row_has_is_named(tmp_path):
    with pytest.raises(InputError, match="no row has 'test' in 'part', whose values are 'new', 'old'"):
        run(tmp_path, 'test_where = { part = "test" }')


def test_each_group_is_left_out_once(tmp_path):
    frame, shares = run(tmp_path, 'splitter = "each-group", drop = ["part"]')
    assert values(frame, "csmf_accuracy") == pytest.approx(csmf_accuracy(shares, (shares.sum(axis=0) - shares) / 2))


def test_csmf_accuracy_runs_from_the_worst_guess_to_the_truth():
    true = [[0.5, 0.4, 0.1]] * 3
    assert csmf_accuracy(true, [[0, 0, 1], [0.5, 0.4, 0.1], [0.59, 0.31, 0.1]]) == pytest.approx([0, 1, 0.9])
