"""Users' names stay text in every output."""

import csv
import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from priorbench.reports import escapes, redraw
from priorbench.reports.tables.numbers import show
from priorbench.reports.tables.table import Table
from priorbench.results.measures import MEASURES
from tests.reports.runs import bagged, store, typeset

NAMES = ["<b>a&b</b>", "50%_$x$", "a|b", "=1+1", "../x", "[red]_u_ *v*", r"\input{x}^~#", "Привет", "数据"]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    rng, folder = np.random.default_rng(0), tmp_path_factory.mktemp("names") / "run"
    tasks = {
        (dataset, method): [bagged(0.05 * (1 + at), 2, rng) for _ in range(3)]
        for dataset in ("../x", "50%_$x$")
        for at, method in enumerate(NAMES)
    }
    store(folder, tasks, kind="quantification", layout="label-shift", classes=("=a", "$b$"))
    return redraw(folder, vector=True)


def read(results, name):
    return (results.path / name).read_text(encoding="utf-8")


def headings(page):
    return {html.unescape(cell) for cell in re.findall(r"<th [^>]*>([^<]*)</th>", page)}


def test_html_and_notebook(results):
    assert headings(read(results, "report.html")) >= set(NAMES)
    assert "<b>" not in read(results, "report.html") + results._repr_html_()
    assert "&lt;b&gt;a&amp;b" in results._repr_html_()


def test_markdown(results):
    assert headings(MarkdownIt().enable("table").render(read(results, "report.md"))) >= set(NAMES)


def test_csv(results):
    expected = {f"'{name}" if name == "=1+1" else name for name in NAMES}
    assert {row["method"] for row in csv.DictReader(read(results, "results.csv").splitlines())} == expected
    assert set(next(csv.reader(read(results, "tables/suite_mae.csv").splitlines()))[1:10]) == expected
    assert set(results.frame.method) == set(NAMES)
    assert [escapes.for_csv(cell) for cell in ("-0.5", "+1.7", "-1+1", "@x")] == ["-0.5", "+1.7", "'-1+1", "'@x"]


def test_plot_labels(results):
    labels = {
        label.strip() for label in ElementTree.parse(results.path / "figures/suite_diagonal.svg").getroot().itertext()
    }
    assert labels >= {*NAMES, "50%_$x$, upp", "true prevalence of ‘$b$’"}


def test_terminal(results, capsys):
    results.show()
    printed = capsys.readouterr().out
    assert all(name in printed for name in NAMES)
    assert max(map(len, printed.splitlines())) <= 100


def test_files_stay_in_the_folder_and_come_in_every_format(results):
    assert [path.name for path in results.path.parent.iterdir()] == ["run"]
    for folder, formats in (("tables", {".md", ".csv", ".tex"}), ("figures", {".png", ".svg", ".pdf"})):
        files = [path for path in (results.path / folder).iterdir() if path.name != "all.html"]
        assert all(re.fullmatch(r"[a-z0-9_-]+", path.stem) for path in files)
        assert {path.name for path in files} == {path.stem + suffix for path in files for suffix in formats}


@given(st.text(), st.text())
def test_different_names_get_different_files(first, second):
    names = [escapes.for_file_name(name) for name in (first, second, first.swapcase())]
    assert len(set(names)) == len({first, second, first.swapcase()})


def test_latex_escapes():
    table = Table("t", "A&B", ["50%_$x$", "[a]"], [[r"\x{}", "1 ± 2"]]).to_latex()
    assert r"50\%\_\$x\$ & {[}a{]} \\" in table
    assert r"\textbackslash{}x\{\} & 1 $\pm$ 2 \\" in table


@pytest.mark.skipif(not shutil.which("xelatex"), reason="needs xelatex")
def test_latex_compiles(results, tmp_path):
    tables = [path.read_text(encoding="utf-8") for path in results.path.glob("tables/*.tex")]
    assert "Overfull" not in typeset(tmp_path, tables, engine="xelatex")


PROBE = """<iframe src="report.html" style="width: %dpx; border: 0" onload="
  const page = this.contentDocument;
  const heading = [...page.querySelectorAll('th')].find(th => th.textContent == 'MRAE');
  const column = () => [...heading.closest('table').tBodies[0].rows].map(r => +r.cells[heading.cellIndex].textContent);
  heading.click(); const up = column(); heading.click();
  document.body.textContent = JSON.stringify({
    up, down: column(), width: page.documentElement.scrollWidth,
    images: [...page.images].map(image => image.naturalWidth),
    requests: this.contentWindow.performance.getEntriesByType('resource').length,
  })"></iframe>"""
BROWSER = shutil.which("chromium") or shutil.which("google-chrome")


@pytest.mark.skipif(not BROWSER, reason="needs chromium")
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_stands_alone_fits_the_screen_and_sorts(results, tmp_path, width):
    shutil.copy(results.path / "report.html", tmp_path)
    (tmp_path / "probe.html").write_text(PROBE % width)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync allow-file-access-from-files dump-dom" + " no-sandbox" * (os.geteuid() == 0)
    command = [BROWSER, *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path / 'profile'}"]
    dom = subprocess.run([*command, (tmp_path / "probe.html").as_uri()], capture_output=True, text=True, timeout=120)
    seen = json.loads(re.search(r"<body>(.*)</body>", dom.stdout, re.S)[1])
    assert seen["width"] <= width
    assert seen["requests"] == 0
    assert min(seen["images"]) > 0
    assert seen["up"] == sorted(seen["up"]) == seen["down"][::-1]
    assert len(set(seen["up"])) > 5


def test_a_small_error_keeps_its_digits_unless_some_are_asked_for():
    assert [show(MEASURES["mae"], value) for value in (0.01234, 0.000431, 0.0)] == ["0.0123", "0.000431", "0.0000"]
    assert show(MEASURES["mae"], 0.000431, digits=3) == "0.000"
