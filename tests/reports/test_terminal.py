import subprocess
import sys

import numpy as np
import pytest

from priorbench.cli.methods import method_tables
from priorbench.reports import redraw
from priorbench.reports.pages import figures
from priorbench.results import ProtocolInfo, Record
from priorbench.suites.spec.catalogue import QUANTIFIERS
from tests.reports.runs import bagged, findings, scored, store


def two_quantifiers(folder, **more):
    rng = np.random.default_rng(0)
    noises = {"emq": 0.1, "cc": 0.4}
    tasks = {("d", method): [bagged(noise, 2, rng) for _ in range(3)] for method, noise in noises.items()}
    return store(folder, tasks, kind="quantification", **more)


def test_a_dataset_on_which_a_method_is_exact_does_not_decide_the_geometric_mean(tmp_path, capsys):
    rng = np.random.default_rng(0)
    noises = {"easy": {"emq": 0.01, "cc": 1e-11}} | {name: {"emq": 0.1, "cc": 0.4} for name in "abc"}
    tasks = {
        (name, method): [bagged(noise, 2, rng) for _ in range(3)]
        for name, of_methods in noises.items()
        for method, noise in of_methods.items()
    }
    store(tmp_path, tasks, kind="quantification").show(details=True)
    shown = " ".join(capsys.readouterr().out.split())
    assert "emq has the lowest MAE" in shown
    assert "leave out 1 case where some method is exact" in shown


def test_the_conclusion_comes_first_then_one_table_and_the_path(tmp_path, capsys):
    two_quantifiers(tmp_path).show()
    lines = capsys.readouterr().out.strip().splitlines()
    assert lines[1].startswith("emq has the lowest MAE")
    assert sum(line.startswith("---") for line in lines) == 1
    assert lines[-1] == str(tmp_path / "report.html")
    assert len(lines) < 20


def test_details_repeat_no_table_and_no_sentence(tmp_path, capsys):
    two_quantifiers(tmp_path, tables=[{"title": "My errors", "digits": 2}]).show(details=True)
    printed = capsys.readouterr().out
    assert {"My errors", "MRAE", "Summary"} <= set(printed.splitlines())
    assert "MAE" not in printed.splitlines()
    assert " ".join(printed.split()).count("Tests are paired") == 1


def test_samples_without_known_shares_get_one_line_and_no_table_of_errors(tmp_path):
    record = Record(values={"samples": {"bag_seconds": 1e-5}})
    results = store(tmp_path, {("d", "emq"): [record]}, kind="quantification")
    results.manifest.sections[0].datasets[0].protocols = [ProtocolInfo(name="samples", is_samples=True)]
    chapter = results._report.chapters[0]
    assert "no known shares" in chapter.conclusion[0]
    assert (chapter.main_table, chapter.plots) == (None, [])


def test_a_lead_that_rounds_to_nothing_is_a_tie(tmp_path):
    results = store(tmp_path, {("d", "a"): scored([0.8581]), ("d", "b"): scored([0.8579]), ("d", "c"): scored([0.5])})
    assert "a and b share the highest mean accuracy, 85.8%." in findings(results)


def test_a_current_report_is_printed_without_matplotlib_or_scipy_stats(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("priorbench.reports.pages.writing.render", lambda plot, formats: {})
    redraw(two_quantifiers(tmp_path).path).show()
    script = (
        "import sys; from priorbench.reports import redraw; redraw(sys.argv[1]).show();"
        "assert not {'matplotlib', 'scipy.stats'} & set(sys.modules)"
    )
    again = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, encoding="utf-8", check=True)
    assert again.stdout == capsys.readouterr().out


def test_only_leading_figures_are_vectors_until_all_are_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr("priorbench.reports.pages.writing.render", lambda plot, formats: dict.fromkeys(formats, b""))

    def drawn(extension):
        return {path.stem for path in tmp_path.glob(f"figures/*.{extension}")}

    redraw(two_quantifiers(tmp_path).path)
    assert drawn("pdf") == drawn("svg") == {"suite_against-best"} < drawn("png")
    redraw(tmp_path, vector=True)
    (tmp_path / "report.md").unlink()
    redraw(tmp_path)
    assert all(drawn(extension) == drawn("png") for extension in figures.ALL_FORMATS)


@pytest.mark.parametrize("name", ["emq-bcts", "emq-map", "hdy-ova", "cc"])
def test_the_list_of_methods_spells_a_name_as_a_family_and_a_suffix(name):
    families, _ = method_tables({"quantification": QUANTIFIERS})
    spelt = {row[0] + suffix.replace("CALIB", "bcts") for row in families.rows for suffix in ["", *row[2].split()]}
    assert name in spelt <= QUANTIFIERS.keys()
    assert len(families.rows) < len(QUANTIFIERS) / 2
