import re
import runpy
import sys
from collections import Counter
from pathlib import Path

import pytest

from priorbench import reports
from tests.harness import run_suite, shortcuts, values, write_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def test_own_classifier(tmp_path):
    results = run_suite(ROOT / "examples" / "own_classifier.toml", out=tmp_path)
    assert not results.failures
    assert values(results, "accuracy", method="nearest-mean[temperature=5.0]").mean() > 0.9


def test_own_quantifier(tmp_path):
    results = run_suite(ROOT / "examples" / "own_quantifier.toml", splits=2, out=tmp_path)
    assert not results.failures
    assert values(results, "mae", method="sharpened").mean() < 0.01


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
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_a_table_stands_on_one_page():
    tables = [name for page in PAGES for name in re.findall(r"<!-- priorbench:table (\S+)", page.read_text("utf-8"))]
    assert [name for name, count in Counter(tables).items() if count > 1] == []


def test_every_plot_is_in_the_manual():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(plot_\w+)", page, re.M)) == {name for name in reports.__all__ if "plot_" in name}
