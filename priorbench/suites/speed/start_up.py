"""The command's start-up, and what compilation adds to a first run."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from priorbench.results import load_results
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.timing import interleaved_medians, timed
from priorbench.suites.speed.measuring import Row


def _command(*arguments: str, **environment: str) -> None:
    command = [sys.executable, "-m", "priorbench", *arguments]
    subprocess.run(command, env=os.environ | environment, check=True, capture_output=True)


def start_up(experiment: Experiment) -> Iterator[Row]:
    _command("--help")
    yield Row("priorbench --help", {"ours_seconds": interleaved_medians([partial(_command, "--help")])[0]}, {})
    with tempfile.TemporaryDirectory() as folder:
        for label in ("first", "second"):
            out = Path(folder, label)
            _, seconds = timed(
                partial(_command, "run", "--out", str(out), NUMBA_CACHE_DIR=str(Path(folder, "kernels")))
            )
            compiling = sum(outcome.record.compile_seconds for outcome in load_results(out).outcomes)
            yield Row(f"priorbench run, {label} time", {"ours_seconds": seconds, "compile_seconds": compiling}, {})
