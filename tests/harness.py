"""Runs suites quickly: tasks in this process, and no figures. The real workers have tests of their own."""

import contextlib
import sys
import textwrap
import warnings

import pytest

import priorbench
from priorbench.errors import IncompleteRunWarning
from priorbench.reports.pages.chapter import Chapter
from priorbench.suites.execution import launching, scheduling
from priorbench.suites.execution.task_runner import TaskRunner
from priorbench.suites.inputs import Watch

COMMAND = [sys.executable, "-m", "priorbench"]


def _run_here(batches, jobs, launcher, timeout, cache_folder):
    watch = Watch()
    for batch in batches:
        runner = TaskRunner(batch, watch, cache_folder)
        for task in batch.tasks:
            yield runner.run(task, threads=1)


@contextlib.contextmanager
def shortcuts(*, workers=False, figures=False):
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        warnings.simplefilter("ignore", IncompleteRunWarning)
        if not workers:
            patch.setattr(scheduling, "run_locally", _run_here)
            patch.setattr(launching, "Template", launching.Launcher)
            patch.setattr(sys, "path", list(sys.path))
        if not figures:
            patch.setattr(Chapter, "plot", lambda *args, **options: None)
        yield


def write_suite(folder, text, name="suite"):
    path = folder / f"{name}.toml"
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def run_suite(*suites, workers=False, figures=False, **options):
    with shortcuts(workers=workers, figures=figures):
        return priorbench.run(*suites, **options)


def numbers(results):
    """Every value but the timings, in an order that does not depend on the suite file's."""
    frame = results.frame[~results.frame.metric.str.endswith("_seconds")]
    return frame.set_index(["dataset", "method", "protocol", "split", "metric"]).value.sort_index().to_dict()


def values(results, metric, **where):
    frame = results.frame[results.frame.metric == metric]
    for column, wanted in where.items():
        frame = frame[frame[column] == wanted]
    return frame.value.to_numpy()


def statuses(results):
    return {one.method: one.record.status.value for one in results.outcomes}


def reasons(results):
    return {one.method: one.record.reason for one in results.outcomes}
