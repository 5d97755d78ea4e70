"""Runs a batch's tasks in this process, and turns whatever happens into records."""

import contextlib
import contextvars
import dataclasses
import os
import pickle
import random
import sys
import traceback
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numba.core import event
from threadpoolctl import ThreadpoolController

from priorbench.common.bag_errors import failed_bag
from priorbench.common.wording import classes_named
from priorbench.core.kernels.runtime.threads import thread_limit
from priorbench.results import Record, Status
from priorbench.results.record import encode_record
from priorbench.suites.environment import THREAD_VARIABLES, library_versions
from priorbench.suites.experiments import timing
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.experiment import Output, Recipe
from priorbench.suites.experiments.posterior_cache import PosteriorCache, posterior_cache
from priorbench.suites.inputs import Watch
from priorbench.suites.places import answered_at, raised_at
from priorbench.suites.tasks import Batch, Method, PeerUnavailable, Task

_MAX_WARNINGS = 20


@dataclass(frozen=True)
class Finished:
    key: str
    encoded_record: bytes


def finish(batch: Batch, task: Task, record: Record, arrays: dict[str, np.ndarray]) -> Finished:
    """Label a record with its task, and encode it."""
    data = batch.experiment.data.info
    method = task.method.info
    labels: dict[str, Any] = {
        "key": task.key,
        "dataset": data.name,
        "method": method.name,
        "split": batch.experiment.setting.seeds.split,
        "versions": library_versions(),
        "inputs": {batch.as_at_home(name): batch.as_at_home(state) for name, state in record.inputs.items()},
        "data_source": data.source,
        "data_sha256": data.sha256,
        "factors": {label: record.factors.get(label, {}) | method.factors for label in record.values},
    }
    return Finished(task.key, encode_record(record.model_copy(update=labels), arrays))


class _CompilerWatch(event.Listener):
    """Books compile time, and stops the time limit's clock meanwhile."""

    def __init__(self, set_clock: Callable[[bool], None], account: timing.Account) -> None:
        self.set_clock = set_clock
        self.account = account
        self.depth = 0

    def on_start(self, event: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.set_clock(False)
            self.account.enter("compiling")

    def on_end(self, event: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.account.leave()
            self.set_clock(True)


class TaskRunner:
    """Runs the tasks of one batch, which share their split and their classifiers.

    With `raises`, a task's error is raised in place of being recorded.
    """

    def __init__(
        self, batch: Batch, watch: Watch | None = None, posteriors: Path | None = None, *, raises: bool = False
    ) -> None:
        self.batch = batch
        self.raises = raises
        self.experiment = dataclasses.replace(batch.experiment)  # a copy, so that what its tasks share is freed
        self.watch = watch or Watch()
        # Where timings are the results, all work is done anew.
        self.cache = None if posteriors is None or batch.runs_alone else PosteriorCache(posteriors)

    def run(self, task: Task, threads: int, set_clock: Callable[[bool], None] = lambda running: None) -> Finished:
        """`set_clock` is told when the method's own time runs: not during imports and compilation."""
        context = contextvars.copy_context()
        account = timing.Account()
        context.run(posterior_cache.set, self.cache)
        context.run(timing.account.set, account)
        account.enter("other")
        with self.watch.watching() if task.method.is_foreign else contextlib.nullcontext():
            record, arrays = context.run(self._attempt, task, threads, set_clock)
        account.leave()
        record.inputs = self.watch.so_far() if task.method.is_foreign else {}
        record.seconds = dict(account.seconds)
        record.compile_seconds = account.seconds.get("compiling", 0.0)
        return finish(self.batch, task, record, arrays)

    def _attempt(self, task: Task, threads: int, set_clock: Callable[[bool], None]) -> Output:
        arrays: dict[str, np.ndarray] = {}
        caught: list[warnings.WarningMessage] = []
        recipe = None
        try:
            with timing.spent_on("importing"):
                recipe = self._load(task.method)
            # BLAS rounds differently on different thread counts; our kernels do not.
            with (
                warnings.catch_warnings(record=True) as caught,
                _libraries(len(sys.modules)).limit(limits=1),
                thread_limit(threads),
                classes_named(self.experiment.data.info.classes),
                event.install_listener(timing.COMPILER_EVENT, _CompilerWatch(set_clock, timing.account.get())),
            ):
                warnings.simplefilter("always")
                # It defines the published L1 baseline, and we require a scikit-learn that still has it.
                warnings.filterwarnings("ignore", "The solver 'liblinear' was deprecated")
                set_clock(True)
                record, arrays = recipe.run(self.experiment)
        except NotApplicable as reason:
            record = Record(status=Status.NOT_APPLICABLE, reason=str(reason))
        except (Exception, SystemExit) as error:
            # Our own methods raise ImportError for an extra that is not installed.
            if isinstance(error, PeerUnavailable) or (isinstance(error, ImportError) and not task.method.is_foreign):
                record = Record(status=Status.UNAVAILABLE, reason=str(error))
            elif self.raises:
                data = self.experiment.data.info
                error.add_note(
                    f"in {task.method.info.name} on {data.name}, split {self.experiment.setting.seeds.split}"
                )
                raise
            else:
                text = _explained(error, recipe, task.method.folder)
                record = Record(status=Status.FAILED, reason=text, details={"traceback": traceback.format_exc()})
        set_clock(False)
        messages = dict.fromkeys(f"{one.category.__name__}: {one.message}" for one in caught)
        record.warnings = list(messages)[:_MAX_WARNINGS]
        return record, arrays

    def _load(self, method: Method) -> Recipe:
        folders = list(filter(None, (method.folder, self.batch.script_folder)))
        if method.is_foreign and sys.path[: len(folders)] != folders:
            sys.path[:0] = folders  # for a method that imports its neighbours inside a function
        with warnings.catch_warnings():  # importing QuaPy changes the filters
            recipe = pickle.loads(method.packed_recipe)
        # For methods that draw from the global generators, as many of QuaPy's do.
        seed = self.experiment.setting.seeds("global")
        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        return recipe


def _explained(error: BaseException, recipe: Recipe | None, folder: str) -> str:
    """The error, with its notes, which name the bag or the setting, and the line of the user's code."""
    notes = list(getattr(error, "__notes__", ()))
    place = raised_at(error)
    if place is not None:
        notes.append(f"at {place.shown(folder)}")
    elif failed_bag(error) is not None and (place := answered_at(getattr(recipe, "estimator", None))):
        notes.append(f"see {place.shown(folder)}")
    name = type(error).__name__
    text = "a breakpoint() needs --debug, or debug=True" if name == "BdbQuit" else f"{name}: {error}"
    return f"{text} ({'; '.join(notes)})" if notes else text


@lru_cache(1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes longer than a small task, and only an import brings new ones."""
    return ThreadpoolController()


class WorkerState:
    """What a worker process keeps from one task to the next."""

    def __init__(self, set_clock: Callable[[bool], None]) -> None:
        self.set_clock = set_clock
        self.watch = Watch()

    def run(self, batch: Batch | None, task: Task, threads: int, posteriors: Path | None) -> Finished:
        """Run a task. Without a batch, it belongs to the last one."""
        if batch is not None:
            self.runner = TaskRunner(batch, self.watch, posteriors)
        os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))  # for libraries that load later
        return self.runner.run(task, threads, self.set_clock)
