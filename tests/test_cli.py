import shlex
import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_wine
from typer.testing import CliRunner

import priorbench
from priorbench.cli import app
from tests.harness import COMMAND, numbers, shortcuts

SMALL = ["quick", "--datasets", "breast-cancer", "--splits", "3"]


@pytest.fixture
def call(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments):
        with shortcuts():
            return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)

    return invoke


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "compare" in done.stdout
    assert "typer" in imported
    assert not imported & {"numpy", "pandas", "numba", "sklearn", "matplotlib"}


def test_version(call):
    assert call("--version").stdout == f"priorbench {priorbench.__version__}\n"


def test_run_prints_plain_tables_and_its_command_repeats_it(call, tmp_path):
    done = call("run", *SMALL)
    assert done.exit_code == 0
    assert "\x1b" not in done.stdout
    assert max(map(len, done.stdout.splitlines())) <= 100
    assert all(word in done.stdout for word in ("Accuracy", "MAE", "leip", "report.html"))
    first = priorbench.load_results(tmp_path / "runs" / "quick")
    assert call(*shlex.split(first.manifest.command)[1:], "--out", "again").exit_code == 0
    assert numbers(priorbench.load_results("again")) == numbers(first)


def test_report_restores_the_tables_from_the_records(call, tmp_path):
    printed = call("run", *SMALL, "--out", "out").stdout
    before = (tmp_path / "out" / "report.md").read_bytes()
    (tmp_path / "out" / "report.md").unlink()
    assert call("report", "out").stdout == printed
    assert (tmp_path / "out" / "report.md").read_bytes() == before


def test_own_data_is_described_and_replaces_the_suites(call, tmp_path):
    load_wine(as_frame=True).frame.to_csv(tmp_path / "wines.csv", index=False)
    done = call("run", "classifiers", "--data", "wines.csv", "--target", " TARGET", "--methods", "logreg", "--out", "o")
    assert done.exit_code == 0
    assert "178 rows" in done.stderr
    assert set(priorbench.load_results("o").frame.dataset) == {"wines"}
    wrong = call("run", "classifiers", "--data", "wines.csv", "--target", "grape")
    assert wrong.exit_code == 2
    assert "alcohol" in wrong.stderr


def test_an_unavailable_dataset_gives_status_1_and_says_how_to_get_it(call):
    done = call("run", "classifiers", "--datasets", "colon,iris", "--methods", "logreg", "--splits", "1", "--offline")
    assert done.exit_code == 1
    assert "unavailable" in done.stdout
    assert "colon.arff" in done.stdout
    assert "iris" in done.stdout


@pytest.mark.parametrize(
    "arguments",
    [["run", "quik"], ["run", "--jobs", "x"], ["report", "x"], ["compare", "x", "y"], ["fetch", "leter"], ["readme"]],
)
def test_a_wrong_call_gives_status_2_and_leaves_nothing(call, tmp_path, arguments):
    done = call(*arguments)
    assert done.exit_code == 2
    assert "Error" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_folder_that_cannot_be_made_is_a_plain_error(call, tmp_path):
    (tmp_path / "file").touch()
    done = call("run", *SMALL, "--out", "file/out")
    assert done.exit_code == 1
    assert "Not a directory" in done.stderr


def test_list_shows_what_is_at_hand(call, tmp_path):
    assert all(word in call("list").stdout for word in ("label-shift", "pendigits", "emq-bcts"))
    assert "emq" not in call("list", "suites").stdout

    def line(*options):
        return next(one for one in call("list", "datasets", *options).stdout.splitlines() if one.startswith("letter"))

    (tmp_path / "letter.csv.gz").touch()
    assert "data folder" in line("--data-dir", tmp_path)
    assert "data folder" not in line()


def test_fetch_takes_datasets_and_suites(call):
    assert call("fetch", "quick", "iris").exit_code == 0
    done = call("fetch", "documented", "31", "--offline")
    assert done.exit_code == 1
    assert "digits-parity" in done.stdout
    assert "madelon" in done.stderr


def test_compare_finds_no_metric_changed_between_repeats(call):
    for out in "ab":
        call("run", *SMALL, "--methods", "logreg", "--out", out)
    assert "Metrics that changed: none" in call("compare", "a", "b").stdout


def test_a_repeated_command_runs_nothing_and_prints_the_same(call, tmp_path, monkeypatch):
    frame = load_wine(as_frame=True).frame
    frame.to_csv(tmp_path / "wines.csv", index=False)
    text = 'kind = "classification"\nsplits = 2\ndataset = [{ path = "wines.csv" }]\nmethod = [{ name = "knn" }]'
    (tmp_path / "mine.toml").write_text(text)
    changes = [
        lambda: frame[1:].to_csv(tmp_path / "wines.csv", index=False),
        lambda: (tmp_path / "mine.toml").write_text(f"seed = 5\n{text}"),
        (tmp_path / "runs" / "mine" / "report.html").unlink,
        lambda: priorbench.load_results("runs/mine").outcomes[0].path.write_text("spoilt"),
        lambda: monkeypatch.setenv("PRIORBENCH_DATA", str(tmp_path)),
    ]
    for change in [lambda: None, *changes]:
        change()
        first, again = call("run", "mine.toml"), call("run", "mine.toml")
        assert (tmp_path / "runs" / "mine" / "report.html").is_file()
        assert (again.exit_code, again.stdout) == (0, first.stdout)
        assert "0 tasks to run, 2 reused" in again.stderr
        assert "rows" in again.stderr
    assert "2 tasks to run" in call("run", "mine.toml", "--fresh").stderr


def test_the_flags_for_test_rows_groups_and_the_reader(call, tmp_path):
    frame = load_wine(as_frame=True).frame.assign(cellar=lambda rows: rows.index % 9)
    frame[::2].to_csv(tmp_path / "a.csv", index=False)
    frame[1::2].to_csv(tmp_path / "b.csv", index=False)
    common = "run", "classifiers", "--methods", "knn", "--data", "a.csv", "--target", "target", "--out", "out"
    assert call(*common, "--test", "b.csv", "--read", "drop=ash", "--read", "drop=cellar").exit_code == 0
    [outcome] = (results := priorbench.load_results("out")).outcomes
    assert [outcome.record.details[key] for key in ("train_rows", "test_rows", "features")] == [89, 89, 12]
    assert "--read drop=ash --read drop=cellar" in results.manifest.command
    cellars = frame.cellar.to_numpy()[::2]
    for flag in ("--group", "--time"):
        assert call(*common, flag, "cellar", "--splits", "1").exit_code == 0
        tested = priorbench.load_results("out").outcomes[0].arrays()["test_rows"]
        assert not set(cellars[tested]) & set(np.delete(cellars, tested))
    assert cellars[tested].min() > np.delete(cellars, tested).max()
