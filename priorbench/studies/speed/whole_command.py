"""What a user chooses between: our command from start to finish, or a QuaPy script that makes the same table."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from priorbench.core.kernels.runtime.threads import thread_count
from priorbench.results import Run
from priorbench.studies.speed.measuring import Row, compared, import_peer, largest_difference
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.timing import interleaved_medians

_METHODS = ("cc", "pcc", "acc", "pacc", "emq", "kdey-ml", "leip")
_N_SPLITS = 2
_N_BAGS = 250
_SCRIPT = Path(__file__).with_name("quapy_script.py")
_SUITE = """
kind = "quantification"
splits = {n_splits}
test_size = 0.4
literal_seed = true
seed = 0
dataset = [{{ path = "rows.csv" }}]
method = [{methods}]
protocol = [{{ name = "quapy-upp", bag_size = 500, n_bags = {n_bags} }}]
"""


def _python(*arguments: object) -> str:
    return subprocess.run(
        [sys.executable, "-P", *map(str, arguments)], check=True, capture_output=True, text=True
    ).stdout


def whole_command(experiment: Experiment) -> Iterator[Row]:
    """Both sides start Python, read one file and use all cores. Only ours also writes a report."""
    peer = import_peer("quapy", "QuaPy")[1]
    dataset = experiment.split.dataset
    cores = thread_count()
    runs: list[Path] = []
    tables: list[str] = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pd.DataFrame(dataset.X).add_prefix("x").assign(label=dataset.y).to_csv(folder / "rows.csv", index=False)
        methods = ", ".join(f'{{ name = "{method}" }}' for method in _METHODS)
        (folder / "suite.toml").write_text(_SUITE.format(n_splits=_N_SPLITS, n_bags=_N_BAGS, methods=methods))

        def ours() -> None:
            runs.append(folder / str(len(runs)) / "run")  # in a folder of its own, so that no posteriors are reused
            _python("-m", "priorbench", "run", folder / "suite.toml", "--out", runs[-1])

        def theirs() -> None:
            tables.append(_python(_SCRIPT, folder / "rows.csv", _N_SPLITS, _N_BAGS, cores))

        ours()  # compiles the kernels
        seconds = interleaved_medians([ours, theirs])
        frame = Run.load(runs[-1]).frame
    errors = frame[frame.metric == "mae"].groupby("method").value.mean()
    check = largest_difference(errors[list(_METHODS)], pd.Series(json.loads(tables[-1])), 5e-4, "a method's MAE")
    note = (
        f"A whole command is {len(_METHODS)} quantifiers on {_N_SPLITS} splits with {_N_BAGS} bags of 500 each, beside "
        "a QuaPy script that runs splits in parallel and shares one classifier."
    )
    yield compared(cores, seconds, f"{peer} script", check, note=note)
    fits = frame[frame.metric == "classifier_seconds"].groupby("split").value.max().sum() / min(cores, _N_SPLITS)
    yield compared(cores, [seconds[0], fits], "its classifiers' fits", check, shown_as="cost", variant="floor")
