"""Runs a batch's tasks in this process, and turns whatever happens into records."""

import dataclasses
import pickle
import random
import sys
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import threadpool_limits

from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.results import Record, Status
from priorbench.results.record import encode_record
from priorbench.suites.environment import library_versions
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.experiment import Recipe
from priorbench.suites.experiments.timing import COMPILER_EVENT
from priorbench.suites.tasks import Batch, Method, PeerUnavailable, Task
from priorbench.wording import classes_named

_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Finished:
    key: str
    encoded_record: bytes


def finish(batch: Batch, task: Task, record: Record, arrays: dict[str, np.ndarray]) -> Finished:
    data, method = batch.experiment.data.info, task.method.info
    labels: dict[str, Any] = {
        "key": task.key,
        "dataset": data.name,
        "method": method.name,
        "split": batch.experiment.setting.seeds.split,
        "versions": library_versions(),
        "data_source": data.source,
        "data_sha256": data.sha256,
        "factors": {label: record.factors.get(label, {}) | method.factors for label in record.values},
    }
    return Finished(task.key, encode_record(record.model_copy(update=labels), arrays))


class _CompilerWatch(event.TimingListener):
    """Adds up compile time, and stops the time limit's clock meanwhile."""

    def __init__(self, set_clock: Callable[[bool], None]) -> None:
        super().__init__()
        self.set_clock, self.depth, self.seconds = set_clock, 0, 0.0

    def on_start(self, event: Any) -> None:
        super().on_start(event)
        self.depth += 1
        if self.depth == 1:
            self.set_clock(False)

    def on_end(self, event: Any) -> None:
        super().on_end(event)
        self.depth -= 1
        if self.depth == 0:
            self.seconds = self.duration
            self.set_clock(True)


class Workbench:
    def __init__(self, batch: Batch) -> None:
        # A copy, so that what its tasks share is freed with the workbench.
        self.batch, self.experiment = batch, dataclasses.replace(batch.experiment)

    def run(self, task: Task, threads: int, set_clock: Callable[[bool], None] = lambda running: None) -> Finished:
        """`set_clock` is told when the method's own time runs: not during imports and compilation."""
        watch = _CompilerWatch(set_clock)
        arrays: dict[str, np.ndarray] = {}
        caught: list[warnings.WarningMessage] = []
        try:
            recipe = self._load(task.method)
            # BLAS rounds differently on different thread counts; our kernels do not.
            with (
                warnings.catch_warnings(record=True) as caught,
                threadpool_limits(1),
                thread_limit(threads),
                classes_named(self.experiment.data.info.classes),
                event.install_listener(COMPILER_EVENT, watch),
            ):
                warnings.simplefilter("always")
                # It defines the published L1 baseline, and we require a scikit-learn that still has it.
                warnings.filterwarnings("ignore", "The solver 'liblinear' was deprecated")
                set_clock(True)
                record, arrays = recipe.run(self.experiment)
        except NotApplicable as reason:
            record = Record(status=Status.NOT_APPLICABLE, reason=str(reason))
        except PeerUnavailable as reason:
            record = Record(status=Status.UNAVAILABLE, reason=str(reason))
        except (Exception, SystemExit) as error:
            reason_text = f"{type(error).__name__}: {error}"
            record = Record(status=Status.FAILED, reason=reason_text, details={"traceback": traceback.format_exc()})
        set_clock(False)
        messages = dict.fromkeys(f"{one.category.__name__}: {one.message}" for one in caught)
        record.warnings, record.compile_seconds = list(messages)[:_MAX_WARNINGS], watch.seconds
        return finish(self.batch, task, record, arrays)

    def _load(self, method: Method) -> Recipe:
        if method.folder not in sys.path:
            sys.path.append(method.folder)  # for a method that imports its neighbours inside a function
        with warnings.catch_warnings():  # importing QuaPy changes the filters
            recipe = pickle.loads(method.packed_recipe)
        # For methods that draw from the global generators, as many of QuaPy's do.
        random.seed(seed := self.experiment.setting.seeds("global"))
        np.random.seed(seed)  # noqa: NPY002
        return recipe
