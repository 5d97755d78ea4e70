"""Tables that a user designs, and their way into a paper."""

import io
import re
import shutil

import numpy as np
import pandas as pd
import pytest

from priorbench.errors import InputError
from tests.harness import run_suite, write_suite
from tests.reports.runs import bagged, findings, store, table, typeset

METHODS = "auto leip leip-smoothed emq emq-bcts kdey-ml pacc acc bbse-soft bbse-hard pcc cc".split()  # noqa: SIM905
DATASETS = ["uci-academic-success", *(f"uci-set_{number}" for number in range(21))]
needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    rng = np.random.default_rng(0)
    tasks = {
        (dataset, method): [bagged(0.04 * 1.25**at, 3, rng) for _ in range(3)]
        for dataset in DATASETS
        for at, method in enumerate(METHODS)
    }
    tables = [{"name": "paper", "methods": ["cc", "emq"], "digits": 2}, {"methods": ["nobody"]}]
    return store(tmp_path_factory.mktemp("large"), tasks, kind="quantification", classes="abc", tables=tables)


def test_the_frame_and_the_csv_hold_the_means_as_numbers(large):
    expected = large.frame.query("metric == 'mae'").groupby(["dataset", "method"]).value.mean().unstack()
    made = large.table("mae")
    for frame in (made.to_frame(), pd.read_csv(io.StringIO(made.to_csv()), index_col=0)):
        assert set(frame.dtypes) == {np.dtype(float)}
        np.testing.assert_allclose(frame.loc[DATASETS, METHODS], expected.loc[DATASETS, METHODS])
        np.testing.assert_allclose(frame.loc["mean", METHODS], expected.mean()[METHODS])
        np.testing.assert_allclose(frame.loc["rank", METHODS], expected.rank(axis=1).mean()[METHODS])
        assert ((frame["cc low"] < frame["cc"]) & (frame["cc"] < frame["cc high"]))[DATASETS].all()


def test_no_table_of_a_report_has_text_among_its_figures(large):
    for one in large._report.tables:
        figures = pd.read_csv(io.StringIO(one.to_csv())).iloc[:, one.text_columns :]
        assert figures.shape == figures.select_dtypes("number").shape, one.name
    assert large.table("bag_seconds").to_frame().loc["mean", "auto"] == pytest.approx(1e-5 / 0.04)


def test_the_options_choose_the_shape(large):
    chosen = {"methods": ["cc", "emq"], "datasets": DATASETS[2:0:-1]}
    made = large.table("mrae", rows="method", digits=1, intervals=False, **chosen)
    assert made.columns == ["method", "uci-set_1", "uci-set_0", "mean", "geometric mean", "rank"]
    assert re.search(
        r"\| cc \| 0\.\d \| 0\.\d \| 0\.\d \| 0\.\d \| 2\.0 \|\n\| emq \| \*\*0\.\d\*\* \|", made.to_markdown()
    )
    assert made.to_frame().shape == (2, 5)
    assert "[" in large.table(intervals=True).to_markdown()
    assert "[" not in large.table().to_markdown()
    assert "<strong>" in made._repr_html_()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metric": "mea"}, "Did you mean"),
        ({"metric": "auc"}, "no values of auc. It has: .*mae"),
        ({"methods": ["emk"]}, "Did you mean 'emq'"),
        ({"datasets": "iris"}, "dataset 'iris'"),
        ({"rows": "datset"}, "Did you mean 'dataset'"),
        ({"digit": 2}, "Did you mean 'digits'"),
        ({"digits": -1}, "digits"),
        ({"suite": "other"}, "suite 'other'"),
        ({"metric": "median_weight_mse", "test": "bags"}, "no mean over bags"),
    ],
)
def test_a_wrong_option_is_named(large, options, message):
    with pytest.raises(InputError, match=message):
        large.table(**options)


def test_a_suites_tables_come_first_and_a_wrong_one_costs_no_report(large):
    assert large._report.tables[0].name == "suite_paper"
    assert list(table(large, "paper")["mean"]) == ["cc", "emq"]
    assert "The suite's table 2 is missing. A table cannot have the method 'nobody'" in findings(large)


def test_swept_factors_are_rows_and_columns(tmp_path):
    suite = """
    kind = "quantification"
    splits = 1
    dataset = [{ name = "breast-cancer" }]
    method = [{ name = "pcc" }, { name = "cc" }]
    protocol = [{ name = "upp", n_bags = 10 }]
    sweep = { bag_size = [100, 20], train_size = [50, 200] }
    table = [{ name = "sizes", rows = ["train_size", "bag_size"] }]
    """
    results = run_suite(write_suite(tmp_path, suite), out=tmp_path / "out")
    expected = results.frame.query("metric == 'mae'").pivot_table("value", ["train_size", "bag_size"], "method")
    [written] = (results.path / "tables").glob("*_sizes.csv")
    frame = pd.read_csv(written)[:4]
    assert frame[["train_size", "bag_size"]].astype(int).to_numpy().tolist() == [
        [50, 20],
        [50, 100],
        [200, 20],
        [200, 100],
    ]
    np.testing.assert_allclose(frame[["cc", "pcc"]], expected)
    averaged = results.table(rows="method", columns="bag_size").to_frame()
    assert averaged.loc["cc", "bag_size=20"] == pytest.approx(expected["cc"][:, 20].mean())


@needs_tex
@pytest.mark.parametrize("options", ["", "twocolumn"])
def test_every_table_is_one_labelled_float_that_fits_the_page(large, tmp_path, options):
    tables = [one.to_latex() for one in large._report.tables]
    tables += [large.table(name="shaded", shade=True).to_latex(), large.table(intervals=True).to_latex()]
    assert all(text.count(r"\begin{table}") == text.count(r"\label{tab:") == 1 for text in tables)
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}\usepackage[table]{{xcolor}}"
    assert not re.search("Overfull|Float too large|multiply defined", typeset(tmp_path, tables, preamble=preamble))


@needs_tex
def test_twelve_methods_on_22_datasets_stay_readable(large, tmp_path):
    """The tabular's own width says how far it is shrunk."""
    measure = r"\renewcommand{\resizebox}[3]{\sbox0{#3}\typeout{WIDTH \the\wd0}\usebox0}"
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}" + measure
    log = typeset(tmp_path, [large.table().to_latex()], preamble=preamble)
    assert 9 * 345 / float(re.search(r"WIDTH ([\d.]+)", log)[1]) > 6.5  # points of type
    assert "Overfull" in log  # so the test above can fail
