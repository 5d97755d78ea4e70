"""Whole commands, from start to exit: start-up, compilation, a rerun, one more quantifier, and `estimate`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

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
_LABELLED_ROWS = 5000
_GROUP_ROWS = 50
_GROUPS = (200, 5000)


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
        yield from _estimates(folder)


def _comparison(folder: Path) -> Iterator[Row]:
    suite = folder / "comparison.toml"
    suite.write_text(_COMPARISON)
    _command("run", str(suite), "--splits", "1", "--out", str(folder / "warm-up"))
    yield _run("5 quantifiers on 8 splits", folder / "all", str(suite))
    yield _run("the same, with --jobs 1", folder / "one", str(suite), "--jobs", "1")
    suite.write_text(_COMPARISON.replace('{ name = "pacc" },', '{ name = "pacc" }, { name = "pcc" },'))
    yield _run("one more quantifier in that folder", folder / "all", str(suite), is_new=False)


def _estimates(folder: Path) -> Iterator[Row]:
    n_rows = _LABELLED_ROWS + _GROUP_ROWS * max(_GROUPS)
    X, y = make_classification(n_rows, n_features=16, n_informative=8, n_classes=4, random_state=0)
    table = pd.DataFrame(X.round(4)).add_prefix("x")
    labelled = folder / "labelled.csv"
    new = folder / "new.csv"
    table.assign(label=y)[:_LABELLED_ROWS].to_csv(labelled, index=False)

    def seconds(n_groups: int) -> float:
        groups = np.arange(n_groups).repeat(_GROUP_ROWS)
        table[-len(groups) :].assign(group=groups).to_csv(new, index=False)
        options = "--target", "label", "--by", "group", "--out", str(folder / f"groups-{n_groups}")
        return timed(partial(_command, "estimate", str(labelled), str(new), *options))[1]

    seconds(2)  # compiles the kernels
    for n_groups in _GROUPS:
        label = f"priorbench estimate, {_LABELLED_ROWS} generated labelled rows, {n_groups} groups of {_GROUP_ROWS}"
        yield Row(label, {"ours_seconds": seconds(n_groups)}, {})
