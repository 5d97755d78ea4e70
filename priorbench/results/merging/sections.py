"""Joins the runs' sections: the datasets, methods and tasks of all, each once."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

from priorbench.errors import InputError
from priorbench.results.factors import MethodInfo
from priorbench.results.manifest import Manifest, Section, TaskEntry
from priorbench.results.merging.differences import Side, differences
from priorbench.results.merging.studies import joined_study
from priorbench.results.record import Status
from priorbench.results.run import Outcome, Run


def merged(runs: Sequence[Run]) -> tuple[Manifest, dict[str, Path]]:
    """The manifest of all runs together, and the file of each record. Raises InputError if they do not agree."""
    sections = []
    files: dict[str, Path] = {}
    for group in _groups(runs):
        for (one, first), (other, second) in combinations(group, 2):
            for difference in differences(first, second):
                raise InputError(f"{one.path} and {other.path} cannot be merged. They {difference}.")
        section, outcomes = _joined([side for _, side in group])
        sections.append(section)
        files |= {one.path.stem: one.path for one in outcomes if one.path}
    environments = [one for run in runs for one in run.manifest.merged_from or [run.manifest.environment]]
    keys = dict.fromkeys(key for one in environments for key in one)
    environment = {key: "; ".join(dict.fromkeys(one.get(key, "none") for one in environments)) for key in keys}
    started = min(run.manifest.started for run in runs)
    return Manifest(started=started, environment=environment, sections=sections, merged_from=environments), files


def _groups(runs: Sequence[Run]) -> list[list[tuple[Run, Side]]]:
    """The sections to join: all, where each run has just one, and otherwise those with one name."""
    are_single = all(len(run.manifest.sections) == 1 for run in runs)
    groups: dict[str, list[tuple[Run, Side]]] = {}
    for run in runs:
        for section in run.manifest.sections:
            groups.setdefault("" if are_single else section.name, []).append((run, Side(section, run.of(section))))
    for (one, first), *others in groups.values():
        for other, second in others:
            if first.section.kind != second.section.kind:
                raise InputError(
                    f"{one.path} and {other.path} cannot be merged. They differ in their kind of suite: the first is "
                    f"of {first.section.kind}, and the second of {second.section.kind}."
                )
    return list(groups.values())


def _joined(sides: list[Side]) -> tuple[Section, list[Outcome]]:
    """Of a task that several have, the first with a result counts."""
    loaded = {info.name: info for side in sides[::-1] for info in side.section.datasets if info.source}
    tasks: dict[tuple[str, str, int], tuple[TaskEntry, Outcome]] = {}
    for side in sides:
        for task, outcome in zip(side.section.tasks, side.outcomes, strict=True):
            key = (task.dataset, task.method, task.split)
            if key not in tasks or _worth(outcome) > _worth(tasks[key][1]):
                tasks[key] = (task, outcome)
    # A machine that lacked a dataset has one entry for all its training sets.
    ran = {(loaded[task.dataset].stem, task.method) for task, _ in tasks.values() if task.dataset in loaded}
    tasks = {key: pair for key, pair in tasks.items() if key[0] in loaded or key[:2] not in ran}
    names = {dataset for dataset, _, _ in tasks}
    datasets = {info.name: loaded.get(info.name, info) for side in sides for info in side.section.datasets}
    methods: dict[str, MethodInfo] = {}
    for info in (info for side in sides for info in side.section.methods):
        methods.setdefault(info.name, info)
    first = sides[0].section
    studies = [side.section.study for side in sides if side.section.study]
    order = sorted(tasks, key=lambda key: key[2])  # a table pairs the methods' values by their order
    changes = {
        "datasets": [info for name, info in datasets.items() if name in names],
        "methods": list(methods.values()),
        "tasks": [tasks[key][0] for key in order],
        "study": joined_study(studies) if len(studies) == len(sides) else None,
    }
    section = first.model_copy(update=changes)
    return section, [tasks[key][1] for key in order]


def _worth(outcome: Outcome) -> int:
    status = outcome.record.status
    return 3 if outcome.ok else 2 if not status.is_fault else int(status not in (Status.MISSING, Status.UNAVAILABLE))
