"""Whose files a run folder holds, and which formats it opens."""

import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import priorbench
from priorbench.errors import InputError
from priorbench.reports import redraw
from priorbench.results.record import FORMAT_VERSION
from tests.harness import numbers, run_suite, shortcuts, statuses

LOGREG, KNN = '{ name = "logreg" }', '{ name = "knn" }'


def suite(*methods):
    return f'kind = "classification"\nsplits = 2\ndataset = [{{ name = "iris" }}]\nmethod = [{", ".join(methods)}]'


@pytest.mark.parametrize("name", ["results.csv", "manifest.json", "figures", ""])
def test_other_peoples_files_are_never_overwritten(run, tmp_path, name):
    theirs = tmp_path / "out" / name
    theirs.parent.mkdir(exist_ok=True)
    theirs.write_text("mine")
    with pytest.raises(InputError, match=r"folder"):
        run(suite(LOGREG))
    assert theirs.read_text() == "mine"


def test_files_that_a_user_adds_to_a_run_folder_survive(run):
    folder = run(suite(LOGREG)).path
    (folder / "tables" / "notes.md").write_text("mine")
    (folder / "tables" / "suite_stability.md").write_text("mine too")
    run(suite(KNN))
    with pytest.raises(InputError, match="will not be overwritten"):
        run(suite('{ name = "l1" }'))
    assert [(folder / "tables" / name).read_text() for name in ("notes.md", "suite_stability.md")] == [
        "mine",
        "mine too",
    ]


def test_a_newer_format_is_refused(run):
    results = run(suite(LOGREG))
    with zipfile.ZipFile(results.outcomes[0].path, "w") as archive:
        archive.writestr("record.json", '{"format_version": 99}')
    with pytest.raises(InputError, match=r"format version 99.*Upgrade"):
        priorbench.load_results(results.path)
    (results.path / "manifest.json").write_text('{"generator": "priorbench", "format_version": 98}')
    with pytest.raises(InputError, match=r"format version 98.*Upgrade"):
        run(suite(LOGREG))


@pytest.mark.parametrize(("version", "release"), [(at + 1, "") for at in range(FORMAT_VERSION)] + [(3, "-1ed3482")])
def test_a_run_folder_of_every_format_opens_whole(tmp_path, version, release):
    """Never regenerate a fixture: it stands for users' folders. Add another beside it for a new format."""
    with zipfile.ZipFile(Path(__file__).parents[1] / "releases" / f"run-format-{version}{release}.zip") as archive:
        archive.extractall(tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["format_version"] == version
    stored = pd.read_csv(tmp_path / "results.csv", dtype=str)
    with shortcuts():
        results = redraw(tmp_path)
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "results.csv", dtype=str)[stored.columns], stored)
    with shortcuts():
        merged = priorbench.merge(tmp_path, tmp_path, out=tmp_path.with_suffix(".merged"))
    assert numbers(merged) == pytest.approx(numbers(results), nan_ok=True)
    assert set(statuses(results).values()) == {"ok", "not applicable"}
    bagged = next(one for one in results.outcomes if one.method == "leip")
    true, estimated = bagged.prevalences("upp")
    assert abs(true - estimated).mean() == pytest.approx(bagged.record.values["upp"]["mae"])
    for name in ("classes", "prevalences"):
        assert not run_suite(tmp_path / f"{name}.toml", out=tmp_path / name).failures
