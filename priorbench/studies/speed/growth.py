"""What ten times the input costs, in time and memory. The peer is the same work at a tenth of the size."""

import dataclasses
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression

from priorbench.core.classifiers.ard import ARDClassifier
from priorbench.core.protocols import UPP
from priorbench.core.quantifiers import LEIP
from priorbench.datasets import read_file, sparse_truth
from priorbench.studies.speed.measuring import Row, compared, each_thread_count, largest_difference, peak_bytes
from priorbench.suites.experiments.bags import DrawnByClass
from priorbench.suites.experiments.classification import PROTOCOL, ClassifierRecipe
from priorbench.suites.experiments.data import Generated, Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.splitters import LeadingRows
from priorbench.suites.experiments.timing import interleaved_medians
from priorbench.suites.spec.catalogue import DOCUMENTED_ARD
from priorbench.suites.spec.schema import SyntheticSpec

_BAG_ROWS = 10_000_000
_FILE_ROWS = 200_000
_BAGS = 100_000
_SAMPLING_NOISE = 0.02


def _tenfold(work: Callable[[int], ArrayLike], size: int, of: str) -> Iterator[Row]:
    large = partial(work, size)
    small = partial(work, size // 10)
    answers = [small()]  # also the warm-up, whose compilation must not count as memory
    memory = {"ours_bytes": peak_bytes(lambda: answers.append(large())), "peer_bytes": peak_bytes(small)}
    check = largest_difference(answers[1], answers[0], _SAMPLING_NOISE, f"{of}, between the two sizes")
    for threads in each_thread_count():
        seconds = interleaved_medians([large, small])
        yield compared(threads, seconds, "a tenth of the size", check, shown_as="cost", variant="", note="", **memory)


def large_bag(experiment: Experiment) -> Iterator[Row]:
    """On generated posteriors of three classes, since no real pool has ten million distinct rows."""
    rng = np.random.default_rng(experiment.setting.seeds.seed)
    posteriors = rng.dirichlet([0.3] * 3, _BAG_ROWS)
    validation = posteriors[:5000]
    labels = (rng.random((len(validation), 1)) > validation.cumsum(axis=1)[:, :-1]).sum(axis=1)
    leip = LEIP().fit_posteriors(validation, labels)
    return _tenfold(lambda rows: leip.aggregate(posteriors[:rows]), _BAG_ROWS, "a prevalence")


def more_rows(experiment: Experiment) -> Iterator[Row]:
    data = sparse_truth(_FILE_ROWS, 20, 5, seed=experiment.setting.seeds.seed, name="rows")
    table = pd.DataFrame(data.X.round(4)).add_prefix("x").assign(label=data.y)
    with tempfile.TemporaryDirectory() as folder:
        for rows in (_FILE_ROWS, _FILE_ROWS // 10):
            table[:rows].to_csv(Path(folder, f"{rows}.csv"), index=False)

        def task(rows: int) -> float:
            loaded = Loaded("rows", read_file(Path(folder, f"{rows}.csv"), target="label"))
            record, _ = ClassifierRecipe(ARDClassifier(**DOCUMENTED_ARD)).run(Experiment(loaded, experiment.setting))
            return record.values[PROTOCOL]["accuracy"]

        yield from _tenfold(task, _FILE_ROWS, "accuracy")


def more_bags(experiment: Experiment) -> Iterator[Row]:
    data = Generated("bags", SyntheticSpec(rows=2000, features=20, informative=10))
    setting = dataclasses.replace(experiment.setting, splitter=LeadingRows(rows=2000))

    def task(n_bags: int) -> float:
        bagged = Experiment(data, setting, {"upp": DrawnByClass(UPP(1000, n_bags))})
        return QuantifierRecipe(LEIP(), LogisticRegression()).run(bagged)[0].values["upp"]["mae"]

    return _tenfold(task, _BAGS, "MAE")
