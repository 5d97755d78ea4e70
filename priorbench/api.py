"""Runs suites and writes their reports: the one place where the two halves meet."""

import contextlib
import dataclasses
import datetime
import math
import os
import shlex
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from rich.console import Console

from priorbench.datasets import Dataset, Store, from_memory, read_file
from priorbench.errors import IncompleteRunWarning, InputError
from priorbench.reports.writing import write_report
from priorbench.results import Manifest, Results, RunFolder, load_results
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.execution import cluster, scheduling
from priorbench.suites.kinds import KINDS
from priorbench.suites.planning.planner import make_plan
from priorbench.suites.planning.selection import Overrides, select
from priorbench.suites.planning.sources import Loader
from priorbench.suites.spec.files import load_suites

PathLike = str | os.PathLike[str]
Names = str | Iterable[Any] | Mapping[str, Any] | None


def run(
    *suites: PathLike | Iterable[PathLike],
    out: PathLike | None = None,
    data_dir: PathLike | None = None,
    offline: bool | None = None,
    jobs: int = 1,
    scheduler: str | None = None,
    data: Any = None,
    target: Any = None,
    text_column: str | None = None,
    datasets: Names = None,
    methods: Names = None,
    splits: int | None = None,
    seed: int | None = None,
    min_class_size: int | None = None,
    timeout: float | None = None,
    fresh: bool = False,
    quiet: bool = False,
) -> Results:
    """Run suites, by name or path, and write the run folder. The keywords are the flags of `priorbench run`.

    `data` is a file, a DataFrame, or an array or sparse matrix with the labels as `target`. `datasets` and `methods`
    take names, or a mapping from a name to `(X, y)` or to an estimator. docs/api.md has the details.
    """
    options = {name: value for name, value in locals().items() if name not in ("suites", "fresh", "quiet")}
    names = [one for group in suites for one in ([group] if isinstance(group, str | os.PathLike) else group)] or [
        "quick"
    ]
    _check_resources(jobs, timeout, scheduler)
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)

    def notify(message: str) -> None:
        console.print(message, soft_wrap=True)

    files = list({suite.path: suite for name in names for suite in load_suites(name)}.values())
    folder = RunFolder(out if out is not None else Path("runs", "+".join(Path(name).stem for name in names)))
    folder.require_ours()
    dataset_names, own_data = _names_and_objects(datasets)
    method_names, own_methods = _names_and_objects(methods)
    settings = {"splits": splits, "seed": seed, "min_class_size": min_class_size}
    with cluster.connect(scheduler) if scheduler else contextlib.nullcontext() as client:
        overrides = Overrides(
            own_data=_own_data(data, target, text_column) + [_in_memory(name, pair) for name, pair in own_data.items()],
            dataset_names=dataset_names,
            method_names=method_names,
            own_methods=own_methods,
            settings={key: _plain(value) for key, value in settings.items() if value is not None},
        )
        plan = make_plan(select(files, overrides, KINDS), Loader(Store(data_dir, offline), notify))
        manifest = Manifest(
            command=_command(names, options),
            started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            environment=library_versions() | machine(),
            sections=plan.sections,
        )
        with folder.locked(notify):
            keys = {task.key for batch in plan.batches for task in batch.tasks}
            batches = scheduling.pending(plan.batches, folder, notify)
            folder.begin(manifest)
            if fresh:
                for key in keys:
                    folder.record_path(key).unlink(missing_ok=True)
                batches = scheduling.pending(plan.batches, folder, notify)
            to_run = sum(len(batch.tasks) for batch in batches)
            notify(f"{to_run} tasks to run, {len(keys) - to_run} reused from {folder.path}")
            scheduling.execute(
                batches, folder, jobs=jobs, client=client, timeout=timeout, console=console, notify=notify
            )
            results = load_results(folder.path)
            write_report(results)
    if failures := results.failures:
        first = failures[0]
        warnings.warn(
            f"{len(failures)} of {len(results.outcomes)} tasks gave no result, such as {first.method} on "
            f"{first.dataset}: {first.record.reason}",
            IncompleteRunWarning,
            stacklevel=2,
        )
    return results


def _check_resources(jobs: Any, timeout: Any, scheduler: str | None) -> None:
    if not isinstance(_plain(jobs), int) or jobs < 1:
        raise InputError(f"jobs must be a whole number of at least 1, not {jobs!r}.")
    if timeout is not None and not (isinstance(timeout, int | float) and 0 < timeout < math.inf):
        raise InputError(f"timeout must be a positive number of seconds, not {timeout!r}.")
    if scheduler and jobs > 1:
        raise InputError("Give either jobs or a scheduler: on a cluster, its workers set the number of jobs.")


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _names_and_objects(given: Names) -> tuple[list[str] | None, dict[str, Any]]:
    """Splits a selection into catalogue names and the caller's own objects."""
    if given is None:
        return None, {}
    if isinstance(given, Mapping):
        return [], {str(name): value for name, value in given.items()}
    items = [given] if isinstance(given, str) or hasattr(given, "fit") or callable(given) else list(given)
    names = [item for item in items if isinstance(item, str)]
    objects: dict[str, Any] = {}
    for item in items:
        if not isinstance(item, str):
            own_name = getattr(item, "__name__", type(item).__name__).lower()
            for name, value in (item if isinstance(item, Mapping) else {own_name: item}).items():
                if name in objects:
                    raise InputError(f"Two objects are called '{name}'. Pass a dict that gives each its own name.")
                objects[name] = value
    return names, objects


def _own_data(data: Any, target: Any, text_column: str | None) -> list[Dataset]:
    if data is None:
        if target is not None or text_column is not None:
            raise InputError("A target or a text column needs data to belong to. Add --data FILE.")
        return []
    if isinstance(data, str | os.PathLike):
        return [read_file(data, target=target, text_column=text_column)]
    return [_in_memory("data", data if target is None else (data, target), text_column)]


def _in_memory(name: str, given: Any, text_column: str | None = None) -> Dataset:
    if isinstance(given, Dataset):
        return dataclasses.replace(given, name=name)
    if not (isinstance(given, tuple) and len(given) == 2):
        columns = f" Its columns are: {', '.join(map(str, given.columns))}." if isinstance(given, pd.DataFrame) else ""
        raise InputError(f"Dataset '{name}' has no labels. Pass (X, y), or name the target.{columns}")
    return from_memory(*given, name=name, text_column=text_column)


def _command(suites: list[Any], options: dict[str, Any]) -> str:
    """The command that repeats a run, or nothing when it was given objects that a command line cannot name."""
    words = ["priorbench", "run", *map(str, suites)]
    for name, value in options.items():
        flag = f"--{name.replace('_', '-')}"
        if value is None or value is False or (name == "jobs" and value == 1):
            continue
        if value is True:
            words.append(flag)
        elif isinstance(value, str | int | float | np.number | os.PathLike):
            words += [flag, str(value)]
        elif (
            name in ("datasets", "methods")
            and isinstance(value, list | tuple)
            and all(isinstance(v, str) for v in value)
        ):
            words += [flag, ",".join(value)]
        else:
            return ""
    return shlex.join(words)
