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

from priorbench.core.ard import ARDClassifier
from priorbench.core.protocols import UPP
from priorbench.core.quantifiers import LEIP
from priorbench.datasets import read_file, sparse_truth
from priorbench.suites.classification import PROTOCOL, run_classifier
from priorbench.suites.methods import Recipe
from priorbench.suites.posteriors import SharedPosteriors, fit_on_posteriors
from priorbench.suites.quantification import run_quantifier
from priorbench.suites.schema import SyntheticSpec
from priorbench.suites.speed.measuring import Row, compared, each_thread_count, largest_difference, peak_bytes
from priorbench.suites.splitting import Split
from priorbench.suites.tasks import Batch
from priorbench.suites.timing import interleaved_medians

_BAG_ROWS = 10_000_000
_FILE_ROWS = 200_000
_BAGS = 100_000
_SAMPLING_NOISE = 0.02


def _tenfold(work: Callable[[int], ArrayLike], size: int, of: str) -> Iterator[Row]:
    large, small = partial(work, size), partial(work, size // 10)
    answers = [small()]  # also the warm-up, whose compilation must not count as memory
    memory = {"ours_bytes": peak_bytes(lambda: answers.append(large())), "peer_bytes": peak_bytes(small)}
    check = largest_difference(answers[1], answers[0], _SAMPLING_NOISE, f"{of}, between the two sizes")
    for threads in each_thread_count():
        seconds = interleaved_medians([large, small])
        yield compared(threads, seconds, "a tenth of the size", check, shown_as="cost", variant="", note="", **memory)


def large_bag(batch: Batch) -> Iterator[Row]:
    """On generated posteriors of three classes, since no real pool has ten million distinct rows."""
    rng = np.random.default_rng(batch.setting.seed)
    posteriors = rng.dirichlet([0.3] * 3, _BAG_ROWS)
    validation = posteriors[:5000]
    labels = (rng.random((len(validation), 1)) > validation.cumsum(axis=1)[:, :-1]).sum(axis=1)
    leip = fit_on_posteriors(LEIP(), validation, labels)
    return _tenfold(lambda rows: leip.aggregate(posteriors[:rows]), _BAG_ROWS, "a prevalence")


def more_rows(batch: Batch) -> Iterator[Row]:
    data = sparse_truth(_FILE_ROWS, 20, 5, seed=batch.setting.seed, name="rows")
    table = pd.DataFrame(data.X.round(4)).add_prefix("x").assign(label=data.y)
    with tempfile.TemporaryDirectory() as folder:
        for rows in (_FILE_ROWS, _FILE_ROWS // 10):
            table[:rows].to_csv(Path(folder, f"{rows}.csv"), index=False)

        def task(rows: int) -> float:
            split = Split(read_file(Path(folder, f"{rows}.csv"), target="label"), batch.setting)
            record, _ = run_classifier(ARDClassifier(learning_rate=0.02, max_iter=200, tol=0), split)
            return record.values[PROTOCOL]["accuracy"]

        yield from _tenfold(task, _FILE_ROWS, "accuracy")


def more_bags(batch: Batch) -> Iterator[Row]:
    def task(n_bags: int) -> float:
        setting = dataclasses.replace(batch.setting, kind="quantification", protocols=(("upp", UPP(1000, n_bags)),))
        shared = SharedPosteriors(Split(SyntheticSpec(rows=2000, features=20, informative=10), setting))
        return run_quantifier(Recipe(LEIP(), LogisticRegression()), shared)[0].values["upp"]["mae"]

    return _tenfold(task, _BAGS, "MAE")
