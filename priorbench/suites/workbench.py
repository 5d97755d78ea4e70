"""Runs a batch's tasks in this process, and turns whatever happens into records."""

import pickle
import random
import re
import sys
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import threadpool_limits

from priorbench.core.kernels.threads import thread_limit
from priorbench.core.quapy_import import import_quapy
from priorbench.datasets import Dataset
from priorbench.results import Record, Status
from priorbench.results.record import encode_record
from priorbench.suites.classification import run_classifier
from priorbench.suites.environment import library_versions
from priorbench.suites.methods import Method, Recipe
from priorbench.suites.posteriors import SharedPosteriors
from priorbench.suites.quantification import run_quantifier
from priorbench.suites.splitting import Split
from priorbench.suites.tasks import Batch, NotApplicable, Output, PeerUnavailable, Task
from priorbench.suites.timing import COMPILER_EVENT

_MAX_WARNINGS = 20
_CLASS_LIST = re.compile(r"\bclass(?:es)? ((?:\d+\b(?: \(\d+\))?(?:, )?)+)")  # "classes 1, 4" or "class 1 (9), 4 (2)"


@dataclass(frozen=True)
class Finished:
    key: str
    encoded_record: bytes


def finish(batch: Batch, task: Task, record: Record, arrays: dict[str, np.ndarray]) -> Finished:
    labels: dict[str, Any] = {
        "key": task.key,
        "dataset": batch.dataset_name,
        "method": task.method.info.name,
        "split": batch.setting.split,
        "versions": library_versions(),
    }
    if isinstance(batch.data, Dataset):
        labels |= {"data_source": batch.data.source, "data_sha256": batch.data.sha256}
    return Finished(task.key, encode_record(record.model_copy(update=labels), arrays))


def _with_class_names(message: str, batch: Batch) -> str:
    """Methods see the classes as codes from 0, and a code in their messages could pass for another class's name."""
    names = batch.data.classes if isinstance(batch.data, Dataset) else ()
    codes = {int(item.split()[0]) for listed in _CLASS_LIST.findall(message) for item in listed.split(", ") if item}
    key = [f"{code} is '{names[code]}'" for code in sorted(codes) if code < len(names) and names[code] != str(code)]
    return f"{message} (classes are counted from 0 here: {', '.join(key)})" if key else message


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
        self.batch = batch

    @cached_property
    def shared(self) -> SharedPosteriors:
        assert self.batch.data is not None
        return SharedPosteriors(Split(self.batch.data, self.batch.setting))

    def run(self, task: Task, threads: int, set_clock: Callable[[bool], None] = lambda running: None) -> Finished:
        """`set_clock` is told when the method's own time runs: not during imports and compilation."""
        watch = _CompilerWatch(set_clock)
        arrays: dict[str, np.ndarray] = {}
        caught: list[warnings.WarningMessage] = []
        try:
            work = self._load(task.method)
            # BLAS rounds differently on different thread counts; our kernels do not.
            with (
                warnings.catch_warnings(record=True) as caught,
                threadpool_limits(1),
                thread_limit(1 if self.batch.timed_against else threads),
                event.install_listener(COMPILER_EVENT, watch),
            ):
                warnings.simplefilter("always")
                # It defines the published L1 baseline, and we require a scikit-learn that still has it.
                warnings.filterwarnings("ignore", "The solver 'liblinear' was deprecated")
                set_clock(True)
                record, arrays = work()
        except NotApplicable as reason:
            record = Record(status=Status.NOT_APPLICABLE, reason=str(reason))
        except PeerUnavailable as reason:
            record = Record(status=Status.UNAVAILABLE, reason=str(reason))
        except (Exception, SystemExit) as error:
            reason_text = _with_class_names(f"{type(error).__name__}: {error}", self.batch)
            record = Record(status=Status.FAILED, reason=reason_text, details={"traceback": traceback.format_exc()})
        set_clock(False)
        messages = dict.fromkeys(
            _with_class_names(f"{one.category.__name__}: {one.message}", self.batch) for one in caught
        )
        record.warnings, record.compile_seconds = list(messages)[:_MAX_WARNINGS], watch.seconds
        return finish(self.batch, task, record, arrays)

    def _load(self, method: Method) -> Callable[[], Output]:
        batch = self.batch
        if batch.setting.kind == "speed":
            from priorbench.suites.speed import run_benchmark

            return lambda: run_benchmark(method.info.name, batch)
        if batch.setting.kind == "quantification":
            import_quapy()
        recipe = _unpack(method)
        # For methods that draw from the global generators, as many of QuaPy's do.
        random.seed(batch.setting.seed_for("global"))
        np.random.seed(batch.setting.seed_for("global"))  # noqa: NPY002
        if batch.setting.kind == "quantification":
            return lambda: run_quantifier(recipe, self.shared)
        baseline = batch.timed_against and _unpack(batch.timed_against).estimator
        return lambda: run_classifier(recipe.estimator, self.shared.split, baseline)


def _unpack(method: Method) -> Recipe:
    if method.folder not in sys.path:
        sys.path.append(method.folder)  # for a method that imports its neighbours inside a function
    return pickle.loads(method.packed_recipe)
