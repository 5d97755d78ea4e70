"""Plans a run, carries it out and writes its report: the one place where the two halves meet."""

import contextlib
import dataclasses
import datetime
import inspect
import os
import shlex
import shutil
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
from rich.console import Console

from priorbench.common.wording import counted, suggest
from priorbench.datasets import READER_KEYS, Dataset, Store, from_memory, read_file
from priorbench.errors import InputError
from priorbench.reports.writing import write_report
from priorbench.results import Manifest, Results, RunFolder
from priorbench.results.view import open_results
from priorbench.suites import inputs
from priorbench.suites.environment import library_versions, machine, usable_cores
from priorbench.suites.execution import cluster, local, scheduling
from priorbench.suites.execution.launching import Launcher
from priorbench.suites.kinds import KINDS
from priorbench.suites.planning.planner import make_plan
from priorbench.suites.planning.selection import Overrides, select
from priorbench.suites.planning.sources import Loader
from priorbench.suites.spec.files import load_suites

_MAX_DRAWING_JOBS = 4  # each holds the run's records, and a run has few figures
_IMPORTED_BY = {"quantification": ["priorbench.core.quantifiers"]}  # and with them QuaPy
_FOR_DRAWING = ("priorbench.reports", "fontTools.subset", "matplotlib.backends.backend_pdf")


def carry_out(
    suites: list[Any], options: dict[str, Any], out: Path, command: str, notes: list[str], launcher: Launcher
) -> Results:
    console = Console(stderr=True, quiet=options["quiet"], markup=False, highlight=False, emoji=False)
    notify = partial(console.print, soft_wrap=True)
    jobs = options["jobs"]
    scheduler = options["scheduler"]
    fresh = options["fresh"]

    def note(message: str) -> None:
        notes.append(message)
        notify(message)

    files = list({suite.path: suite for name in suites for suite in load_suites(name)}.values())
    with inputs.Watch().watching():  # the run folder is no input of the plan
        (folder := RunFolder(out)).require_ours()
    launcher.prepare(*(module for suite in files for module in _IMPORTED_BY.get(str(suite.spec.kind), ())))
    launcher.prepare(*_FOR_DRAWING)
    with cluster.connect(scheduler) if scheduler else contextlib.nullcontext() as client:
        selections = select(files, _overrides(options), KINDS)
        plan = make_plan(selections, Loader(Store(options["data_dir"], options["offline"]), note))
        tasks = {task.key: task for batch in plan.batches for task in batch.tasks}
        _tell_watch([suite.path.parent for suite in files], any(task.method.is_foreign for task in tasks.values()))
        manifest = Manifest(
            command=command,
            started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            environment=library_versions() | machine(),
            sections=plan.sections,
        )
        with folder.locked(notify):
            batches = scheduling.pending(plan.batches, folder, notify, fresh=fresh)
            _say_what_goes(folder, manifest, notify)
            folder.begin(manifest)
            if fresh:
                shutil.rmtree(folder.posteriors_path, ignore_errors=True)
            to_run = sum(len(batch.tasks) for batch in batches)
            notify(f"{to_run} tasks to run, {len(tasks) - to_run} reused from {folder.path}")
            resources = {"launcher": launcher, "jobs": jobs, "client": client, "timeout": options["timeout"]}
            scheduling.execute(batches, folder, console=console, notify=notify, **resources)
            results = open_results(folder, manifest)
            write_report(results, drawing_on(launcher, jobs))
    return results


def drawing_on(launcher: Launcher, jobs: int | None) -> Callable[[Any], list[Any]]:
    return partial(local.call_all, jobs=min(jobs or usable_cores(), _MAX_DRAWING_JOBS), launcher=launcher)


def _tell_watch(suite_folders: list[Path], has_foreign_code: bool) -> None:
    """Ends the account of what the plan was made from, which the command line keeps for its receipt."""
    watch = inputs.current()
    for folder in suite_folders:  # listed only to find the user's modules
        watch.inputs.pop(f"folder:{folder}", None)
    if has_foreign_code:
        watch.adopt({inputs.UNKNOWN: "the plan comes from the user's code"})
    watch.close()


def _say_what_goes(folder: RunFolder, manifest: Manifest, notify: Callable[[str], None]) -> None:
    left_out = folder.left_out_by(manifest)
    if left_out is not None:
        earlier, count = left_out
        origin = f"`{earlier.command}`" if earlier.command else "a call from Python"
        notify(
            f"Once finished, this run replaces the report of {origin} from {earlier.started}, and leaves out "
            f"{counted(count, 'task')} of that. Their records stay: "
            f"`{shlex.join(['priorbench', 'report', str(folder.path), '--previous'])}` brings that report back."
        )


def _overrides(options: dict[str, Any]) -> Overrides:
    dataset_names, own_data = _names_and_objects(options["datasets"])
    method_names, own_methods = _names_and_objects(options["methods"])
    settings = {key: options[key] for key in ("splits", "seed", "min_class_size")}
    settings["keep_copies_together"] = options["keep_copies_together"] or None
    for key in (reader_keys := dict(options["read"] or {})).keys() - READER_KEYS.keys():
        raise InputError(f"'{key}' is not a key of the reader.{suggest(key, READER_KEYS)}")
    overrides = Overrides(
        dataset_names=dataset_names,
        method_names=method_names,
        own_methods=own_methods,
        settings={key: _plain(value) for key, value in settings.items() if value is not None},
        reader_keys=reader_keys,
        **{key: options[key] for key in ("test", "group", "time")},
    )
    given = _own_data(options["data"], options["target"], options["text_column"], overrides)
    given += [_in_memory(name, pair, overrides) for name, pair in own_data.items()]
    return dataclasses.replace(overrides, own_data=given)


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _names_and_objects(given: Any) -> tuple[list[str] | None, dict[str, Any]]:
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


def _own_data(data: Any, target: Any, text_column: str | None, overrides: Overrides) -> list[Dataset]:
    if data is None:
        if target is not None or text_column is not None:
            raise InputError("A target or a text column needs data to belong to. Add --data FILE.")
        return []
    if isinstance(data, str | os.PathLike):
        return [read_file(data, target=target, text_column=text_column, **_reading(overrides))]
    return [_in_memory("data", data if target is None else (data, target), overrides, text_column)]


def _in_memory(name: str, given: Any, overrides: Overrides, text_column: str | None = None) -> Dataset:
    if isinstance(given, Dataset):
        return dataclasses.replace(given, name=name)
    if not (isinstance(given, tuple) and len(given) == 2):
        columns = f" Its columns are: {', '.join(map(str, given.columns))}." if isinstance(given, pd.DataFrame) else ""
        raise InputError(f"Dataset '{name}' has no labels. Pass (X, y), or name the target.{columns}")
    for_files = overrides.reader_keys.keys() - inspect.signature(from_memory).parameters.keys()
    if for_files:
        raise InputError(f"'{min(for_files)}' is a key for files, and dataset '{name}' is in memory. Remove it.")
    return from_memory(*given, name=name, text_column=text_column, **_reading(overrides))


def _reading(overrides: Overrides) -> dict[str, Any]:
    """The reader's keywords for the caller's own data."""
    aside = [column for column in (overrides.group, overrides.time) if isinstance(column, str)]
    return {"aside": aside, **overrides.reader_keys}
