import re

import pytest
from typer.testing import CliRunner

from priorbench import load_results
from priorbench.cli import app
from tests.harness import run_suite, shortcuts

README = """# Title
Before.
<!-- priorbench:table documented_published -->
<!-- /priorbench -->
<!-- priorbench:table documented_features -->
<!-- /priorbench -->
<!-- priorbench:finding documented -->
<!-- /priorbench -->
After.
"""
PAGE = """<!-- priorbench:figure documented_sparsity -->
<!-- /priorbench -->
<!-- priorbench:findings documented -->
<!-- /priorbench -->
"""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    out = tmp_path_factory.mktemp("documented")
    return run_suite("documented", datasets="digits-parity", methods="ard,logreg,l1", out=out).path


@pytest.fixture
def readme(tmp_path):
    (tmp_path / "docs").mkdir()
    (tmp_path / "README.md").write_text(README)
    (tmp_path / "docs" / "page.md").write_text(PAGE)

    def invoke(*arguments):
        with shortcuts(figures=True):
            return CliRunner().invoke(app, ["readme", "--root", str(tmp_path), *map(str, arguments)])

    return invoke


def edit(path, old, new):
    text, count = re.subn(old, new, path.read_text(), count=1)
    assert count
    path.write_text(text)


def test_regions_and_figures_are_written_once(readme, source, tmp_path):
    assert readme("--from", source).exit_code == 0
    text = (tmp_path / "README.md").read_text()
    assert text.startswith("# Title\nBefore.\n")
    assert text.endswith("-->\nAfter.\n")
    assert "| digits-parity | 91.1 | 91.1 | 0.0 |" in text
    assert text.count("\n- ") == text.count("- 3 of the 3 published accuracies") == 1
    assert "](figures/documented_sparsity.png)" in (tmp_path / "docs" / "page.md").read_text()
    assert (tmp_path / "docs" / "figures" / "documented_sparsity.png").read_bytes().startswith(b"\x89PNG")
    assert readme("--from", source).stdout == "Everything was up to date.\n"


def test_check_passes_over_timings_and_catches_any_other_figure(readme, source, tmp_path):
    readme("--from", source)
    edit(tmp_path / "README.md", r"[\d.]+×", "77.7×")
    assert readme("--check", "--from", source).exit_code == 0
    edit(tmp_path / "README.md", r"\| 91\.1", "| 92.1")
    edit(tmp_path / "docs" / "page.md", "first split", "last split")
    before = (tmp_path / "README.md").read_text()
    done = readme("--check", "--from", source)
    assert done.exit_code == 1
    assert "shown:    | digits-parity | 92.1" in done.stderr
    assert "documented_sparsity was edited by hand" in done.stderr
    assert (tmp_path / "README.md").read_text() == before


@pytest.mark.parametrize("flags", [[], ["--check"]])
def test_an_unavailable_dataset_stops_it_and_keeps_the_pages(readme, tmp_path, flags):
    done = readme("--offline", *flags)
    assert done.exit_code == 1
    assert "Nothing was changed" in done.stderr
    assert (tmp_path / "README.md").read_text() == README


def test_an_incomplete_run_is_refused(readme, tmp_path):
    run_suite("documented", datasets="colon", out=tmp_path / "run")
    assert "ard on colon has no result" in readme("--from", tmp_path / "run").stderr
    assert (tmp_path / "README.md").read_text() == README


@pytest.mark.parametrize(
    ("region", "message"),
    [
        ("<!-- priorbench:table speed_headline -->\n<!-- /priorbench -->", "which the run lacks"),
        ("<!-- priorbench:table documented_summary -->", "without its closing mark"),
    ],
)
def test_one_bad_region_changes_no_page(readme, source, tmp_path, region, message):
    (tmp_path / "docs" / "page.md").write_text(region)
    done = readme("--from", source)
    assert done.exit_code == 2
    assert message in done.stderr
    assert (tmp_path / "README.md").read_text() == README


def test_an_edit_inside_a_region_is_kept(readme, source, tmp_path):
    readme("--from", source)
    edit(tmp_path / "README.md", r"\| 91\.1", "| my own 91.1")
    assert "kept-edits" in readme("--from", source).stdout
    assert "my own" not in (tmp_path / "README.md").read_text()
    assert "my own" in (tmp_path / "runs/readme/kept-edits/README.md").read_text()


def test_what_is_written_during_the_run_stays(readme, source, tmp_path, monkeypatch):
    def slow_run(path):
        edit(tmp_path / "README.md", "After", "Meanwhile")
        return load_results(path)

    monkeypatch.setattr("priorbench.api.regeneration.load_results", slow_run)
    readme("--from", source)
    assert (tmp_path / "README.md").read_text().endswith("Meanwhile.\n")


def test_another_picture_with_a_figures_name_stops_it(readme, source, tmp_path):
    theirs = tmp_path / "docs/figures/documented_sparsity.png"
    theirs.parent.mkdir()
    theirs.write_text("mine")
    assert "will not be overwritten" in readme("--from", source).stderr
    assert (theirs.read_text(), (tmp_path / "README.md").read_text()) == ("mine", README)


def test_only_the_named_page_is_rewritten(readme, source, tmp_path):
    slow = "<!-- priorbench:table speed_headline -->\n<!-- /priorbench -->"
    (tmp_path / "docs" / "page.md").write_text(slow)
    assert readme("README.md", "--from", source).stdout == f"wrote {tmp_path / 'README.md'}\n"
    assert "| digits-parity | 91.1" in (tmp_path / "README.md").read_text()
    assert (tmp_path / "docs" / "page.md").read_text() == slow


def test_only_the_named_suites_run_and_change(readme, source, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr("priorbench.api.regeneration.fetch_all", lambda suites, store: [])
    monkeypatch.setattr(
        "priorbench.api.regeneration.run", lambda suites, **options: asked.extend(suites) or load_results(source)
    )
    slow = "<!-- priorbench:table speed_headline -->\n| old |\n<!-- /priorbench 00000000 -->\n"
    (tmp_path / "docs" / "page.md").write_text(slow + PAGE)
    assert readme("--suites", "documented").exit_code == 0
    assert asked == ["documented"]
    text = (tmp_path / "docs" / "page.md").read_text()
    assert text.startswith(slow)
    assert "documented_sparsity.png" in text
    assert readme("--check", "--suites", "documented").exit_code == 0
    assert "speed_headline was edited" in readme("--check").stderr


def test_a_figure_that_another_page_shows_is_ours(readme, source, tmp_path):
    readme("--from", source)
    (tmp_path / "docs/figures/documented_sparsity.png").write_text("an older drawing")
    (tmp_path / "README.md").write_text(PAGE)
    assert readme("README.md", "--from", source).exit_code == 0
    assert (tmp_path / "docs/figures/documented_sparsity.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["docs/typo.md"], "README.md, docs/page.md"), (["--suites", "documented,uci"], "shows 'uci'")],
)
def test_an_unknown_page_or_suite_is_named(readme, source, tmp_path, arguments, message):
    done = readme(*arguments, "--from", source)
    assert done.exit_code == 2
    assert message in done.stderr
    assert (tmp_path / "README.md").read_text() == README


def test_one_part_of_a_suite_runs_alone(readme, tmp_path):
    (tmp_path / "docs" / "page.md").write_text("<!-- priorbench:table quick-quantifiers_mae -->\n<!-- /priorbench -->")
    with shortcuts():
        done = CliRunner().invoke(app, ["readme", "--root", str(tmp_path), "--suites", "quick"])
    assert done.exit_code == 0
    assert "| breast-cancer |" in (tmp_path / "docs" / "page.md").read_text()
    assert [section.name for section in load_results(tmp_path / "runs/readme").manifest.sections] == [
        "quick-quantifiers"
    ]
    assert (tmp_path / "README.md").read_text() == README
