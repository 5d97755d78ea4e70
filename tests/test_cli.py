import shlex
import subprocess
import sys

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
    assert "too few splits" in done.stdout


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
