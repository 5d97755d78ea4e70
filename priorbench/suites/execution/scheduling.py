"""Carries a plan out: keeps what the folder has, runs the rest, and stores each record as it comes."""

import contextlib
import dataclasses
from collections.abc import Callable, Generator
from functools import cache
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from priorbench.common.atomic import write_atomically
from priorbench.results import RunFolder
from priorbench.results.record import DamagedRecord, read_record
from priorbench.suites import inputs
from priorbench.suites.execution.cluster import run_on_cluster
from priorbench.suites.execution.debugging import run_here
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.execution.local import run_locally
from priorbench.suites.execution.sizing import affordable_jobs, largest_first
from priorbench.suites.execution.task_runner import Finished
from priorbench.suites.tasks import Batch, Task


def pending(batches: list[Batch], folder: RunFolder, notify: Callable[[str], None], *, fresh: bool) -> list[Batch]:
    """The batches cut down to the tasks that have no good record, each task once."""
    seen: set[str] = set()
    notify_once = cache(notify)

    @cache
    def state_of(name: str, modules: str) -> str:
        return inputs.state_of(name, [modules])

    def is_needed(task: Task) -> bool:
        if task.key in seen:
            return False
        seen.add(task.key)
        if fresh:
            return True
        try:
            record = read_record(folder.record_path(task.key))
        except DamagedRecord as damage:
            notify(f"The {damage}; it will be redone.")
            return True
        except FileNotFoundError:
            return True
        for name, state in record.inputs.items():
            if state_of(name, task.method.folder) != state:
                why = state if name == inputs.UNKNOWN else f"the {name.replace(':', ' ', 1)} has changed"
                notify_once(f"Method '{task.method.info.name}' runs again: {why}.")
                return True
        return record.status.is_fault

    cut = [dataclasses.replace(batch, tasks=tuple(filter(is_needed, batch.tasks))) for batch in batches]
    return [batch for batch in cut if batch.tasks]


def execute(
    batches: list[Batch],
    folder: RunFolder,
    *,
    launcher: Launcher,
    jobs: int | None,
    client: Any,
    timeout: float | None,
    console: Console,
    notify: Callable[[str], None],
    debug: bool = False,
) -> None:
    def locally(batches: list[Batch], jobs: int) -> Generator[Finished, None, None]:
        return run_locally(batches, jobs, launcher, timeout, folder.posteriors_path)

    alone = [batch for batch in batches if batch.runs_alone]
    together = [batch for batch in batches if not batch.runs_alone]
    if debug:
        stages = [run_here(batches, folder.posteriors_path)]
    elif client is not None:
        stages = [locally(alone, 1), run_on_cluster(client, together, timeout, notify)]
    elif jobs == 1:
        stages = [locally(alone + together, 1)]
    else:
        groups = {jobs: together} if jobs else affordable_jobs(together)
        stages = [locally(alone, 1), *(locally(largest_first(group), count) for count, group in groups.items())]
    names = {
        task.key: f"{batch.experiment.data.info.name}, {task.method.info.name}"
        for batch in batches
        for task in batch.tasks
    }
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    # A live bar would draw over a debugger's prompt.
    with Progress(*columns, console=console, refresh_per_second=2, disable=debug or not names) as progress:
        bar = progress.add_task("starting", total=len(names))
        for stage in stages:
            with contextlib.closing(stage):
                for finished in stage:
                    write_atomically(folder.record_path(finished.key), finished.encoded_record)
                    progress.update(bar, advance=1, description=names[finished.key])
        progress.update(bar, description="done")
