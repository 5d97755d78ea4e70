import re
import runpy
import sys
import tomllib
from collections import Counter
from pathlib import Path

import pytest

from priorbench import reports
from priorbench.suites.experiments.bags import PROTOCOLS, keys_of
from priorbench.suites.spec.files import validated
from tests.harness import run_suite, shortcuts, values, write_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def anchors(page):
    """The names that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_own_classifier(tmp_path):
    results = run_suite(ROOT / "examples" / "own_classifier.toml", out=tmp_path)
    assert not results.failures
    assert values(results, "accuracy", method="nearest-mean[temperature=5.0]").mean() > 0.9


def test_own_quantifier(tmp_path):
    results = run_suite(ROOT / "examples" / "own_quantifier.toml", splits=2, out=tmp_path)
    assert not results.failures
    assert values(results, "mae", method="sharpened").mean() < 0.01


def test_own_bag_method(tmp_path):
    results = run_suite(ROOT / "examples" / "own_bag_method.toml", splits=1, out=tmp_path)
    assert not results.failures
    assert values(results, "mae", method="regression").mean() < values(results, "mae", method="pcc").mean()


def test_run_everything(tmp_path, monkeypatch, capsys):
    suite = 'kind = "classification"\ndataset = [{ name = "iris" }]\nmethod = [{ name = "logreg" }]'
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["run_everything.py", str(write_suite(tmp_path, suite))])
    with shortcuts(), pytest.raises(SystemExit, match="0"):
        runpy.run_path(str(ROOT / "examples" / "run_everything.py"))
    assert "logreg" in capsys.readouterr().out


@pytest.mark.no_cover
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name)
def test_the_python_in_the_docs_runs(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    with shortcuts():
        for block in blocks(page, "python"):
            exec(compile(block, page.name, "exec"), namespace)
    printed = capsys.readouterr().out
    assert [output for output in blocks(page, "text output") if output not in printed] == []
    assert not any(b"/Type3" in path.read_bytes() for path in tmp_path.glob("*.pdf"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_docs_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))
    targets = [(page.parent / (file or page.name), anchor) for file, anchor in links]
    assert [path for path, _ in targets if not path.exists()] == []
    assert [(path.name, anchor) for path, anchor in targets if anchor and anchor not in anchors(path)] == []


def test_the_code_names_only_pages_that_exist():
    files = [file for folder in ("priorbench", "examples") for file in (ROOT / folder).rglob("*.py")]
    named = {name for file in files for name in re.findall(r"docs/[\w-]+\.md", file.read_text(encoding="utf-8"))}
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.name)
def test_the_toml_in_the_docs_has_valid_keys(page):
    for block in blocks(page, "toml"):
        suite = validated({"kind": "quantification"} | tomllib.loads(block), page.name)
        for protocol in suite.protocol:
            assert protocol.model_extra.keys() <= keys_of(PROTOCOLS[protocol.name]).keys()


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_a_table_stands_on_one_page():
    tables = [name for page in PAGES for name in re.findall(r"<!-- priorbench:table (\S+)", page.read_text("utf-8"))]
    assert [name for name, count in Counter(tables).items() if count > 1] == []


def test_every_plot_is_in_the_manual():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(plot_\w+)", page, re.M)) == {name for name in reports.__all__ if "plot_" in name}
