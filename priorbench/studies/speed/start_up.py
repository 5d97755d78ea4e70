"""Whole commands, from start to exit: start-up, compilation, a rerun, and one more quantifier."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from priorbench.results import Run
from priorbench.studies.speed.measuring import Row
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.timing import interleaved_medians, timed

# On data that needs no download, since the commands do not know this run's data folder.
_COMPARISON = """
kind = "quantification"
splits = 4
dataset = [{ name = "digits" }, { name = "breast-cancer" }]
method = [
  { name = "leip", intervals = true },
  { name = "emq", intervals = true },
  { name = "pacc" },
  { name = "kdey-ml" },
  { name = "leip", classifier = "ard" },
]
"""


def _command(*arguments: str, **environment: str) -> None:
    command = [sys.executable, "-m", "priorbench", *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def _run(label: str, out: Path, *arguments: str, is_new: bool = True, **environment: str) -> Row:
    values = {"ours_seconds": timed(partial(_command, "run", *arguments, "--out", str(out), **environment))[1]}
    if is_new:
        values["compile_seconds"] = sum(outcome.record.compile_seconds for outcome in Run.load(out).outcomes)
    return Row(label, values, {})


def start_up(experiment: Experiment) -> Iterator[Row]:
    _command("--help")
    yield Row("priorbench --help", {"ours_seconds": interleaved_medians([partial(_command, "--help")])[0]}, {})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kernels = str(Path(name, "kernels"))
        for label in ("first", "second"):
            yield _run(f"priorbench run, {label} time", folder / label, NUMBA_CACHE_DIR=kernels)
        yield _run("the same, with nothing left to run", folder / "second", is_new=False, NUMBA_CACHE_DIR=kernels)
        yield from _comparison(folder)


def _comparison(folder: Path) -> Iterator[Row]:
    suite = folder / "comparison.toml"
    suite.write_text(_COMPARISON)
    _command("run", str(suite), "--splits", "1", "--out", str(folder / "warm-up"))
    yield _run("5 quantifiers on 8 splits", folder / "all", str(suite))
    yield _run("the same, with --jobs 1", folder / "one", str(suite), "--jobs", "1")
    suite.write_text(_COMPARISON.replace('{ name = "pacc" },', '{ name = "pacc" }, { name = "pcc" },'))
    yield _run("one more quantifier in that folder", folder / "all", str(suite), is_new=False)
