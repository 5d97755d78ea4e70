"""Carries a plan out: keeps what the folder has, runs the rest, and stores each record as it comes."""

import contextlib
import dataclasses
from collections.abc import Callable, Generator
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from priorbench.results import RunFolder, write_atomically
from priorbench.results.record import DamagedRecord, read_record
from priorbench.suites.execution.cluster import run_on_cluster
from priorbench.suites.execution.local import run_locally
from priorbench.suites.execution.workbench import Finished
from priorbench.suites.tasks import Batch


def pending(batches: list[Batch], folder: RunFolder, notify: Callable[[str], None]) -> list[Batch]:
    """The batches cut down to the tasks that have no good record, each task once."""
    seen: set[str] = set()

    def is_needed(key: str) -> bool:
        if key in seen:
            return False
        seen.add(key)
        try:
            return read_record(folder.record_path(key)).status.is_fault
        except DamagedRecord as damage:
            notify(f"The {damage}; it will be redone.")
        except FileNotFoundError:
            pass
        return True

    cut = [dataclasses.replace(batch, tasks=tuple(t for t in batch.tasks if is_needed(t.key))) for batch in batches]
    return [batch for batch in cut if batch.tasks]


def execute(
    batches: list[Batch],
    folder: RunFolder,
    *,
    jobs: int,
    client: Any,
    timeout: float | None,
    console: Console,
    notify: Callable[[str], None],
) -> None:
    alone = [batch for batch in batches if batch.runs_alone]
    together = [batch for batch in batches if not batch.runs_alone]
    stages: list[Generator[Finished, None, None]]
    if client is None and jobs == 1:
        stages = [run_locally(alone + together, 1, timeout)]
    else:
        shared = run_on_cluster(client, together, timeout, notify) if client else run_locally(together, jobs, timeout)
        stages = [run_locally(alone, 1, timeout), shared]
    names = {
        task.key: f"{batch.experiment.data.info.name}, {task.method.info.name}"
        for batch in batches
        for task in batch.tasks
    }
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TextColumn("{task.description}", markup=False))
    with Progress(*columns, console=console, refresh_per_second=2, disable=not names) as progress:
        bar = progress.add_task("starting", total=len(names))
        for stage in stages:
            with contextlib.closing(stage):
                for finished in stage:
                    write_atomically(folder.record_path(finished.key), finished.encoded_record)
                    progress.update(bar, advance=1, description=names[finished.key])
        progress.update(bar, description="done")
