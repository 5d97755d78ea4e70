"""Lays out a run's tasks, so that every mistake in the input shows before any work starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from priorbench.common.tolerances import TYPED_SUM_TOLERANCE
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.results import DatasetInfo, Section, Status, TaskEntry
from priorbench.results.manifest import leak_warnings
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.data import Data, Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Setting
from priorbench.suites.identity import Seeds, digest, own_source_digest
from priorbench.suites.planning import sweep
from priorbench.suites.planning.prefitted import refuse_prefitted
from priorbench.suites.planning.protocols import protocol_points
from priorbench.suites.planning.selection import Selection, Source, dataset_name
from priorbench.suites.planning.sources import Loader, splitter_for
from priorbench.suites.planning.survey import survey
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.tasks import Batch, Method, Task


@dataclass
class Plan:
    sections: list[Section] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)


def make_plan(selections: list[Selection], loader: Loader) -> Plan:
    plan = Plan()
    for selection in selections:
        section = _empty_section(selection, taken=[other.name for other in plan.sections])
        for source in selection.datasets:
            plan.batches += _plan_dataset(selection, source, section, loader)
        plan.sections.append(section)
    return plan


def _plan_dataset(selection: Selection, source: Source, section: Section, loader: Loader) -> list[Batch]:
    name, suite, kind, spec = dataset_name(source), selection.suite, selection.kind, selection.suite.spec
    methods = [method for method in selection.methods if kind.applies(method, name)]
    if not methods:
        return []
    splitter = splitter_for(source, spec)
    wanted = source.splits or spec.splits
    info = DatasetInfo(name=name)
    seeds = Seeds(spec.seed, literal=spec.literal_seed)
    try:
        info = (data := kind.data(name, lambda: loader.load(source, suite))).info
        sources = kind.bag_sources(suite, data)
    except (DatasetUnavailable, NotApplicable) as reason:
        status = Status.NOT_APPLICABLE if isinstance(reason, NotApplicable) else Status.UNAVAILABLE
        section.tasks += [
            TaskEntry(dataset=name, method=m.info.name, status=status, reason=str(reason)) for m in methods
        ]
        section.datasets.append(info.model_copy(update={"splits": splitter.design(wanted, seeds)}))
        return []
    if not source.is_fixed:
        refuse_prefitted(methods, name)
    if isinstance(data, Loaded):
        _check_keys(source, data, bool(sources), suite)
        with _mistakes_of(name):
            splitter = splitter.fitted_to(data.dataset, wanted, seeds)
    design = splitter.design(wanted, seeds)
    batches = []
    alone = kind.runs_alone(spec)
    for variant, point, swept in sweep.training_points(spec.sweep, name):
        shift = _train_prevalence(swept.get("train_prevalence", source.train_prevalence), data, suite)
        first = Setting(seeds, splitter, spec.scale, shift, swept.get("train_size"), spec.max_train_rows)
        settings = [replace(first, seeds=replace(seeds, split=split)) for split in range(design.count)]
        with _mistakes_of(variant):
            found = survey(source, data, settings, sources)
        points = protocol_points(suite, data) if sources and spec.sweep.factors else {}
        known = {"name": variant, "splits": design, "point": point, "protocol_points": points}
        section.datasets.append(info.model_copy(update=found | known))
        for split, setting in enumerate(settings):
            experiment = Experiment(data, setting, sources)
            tasks = tuple(Task(_key(experiment, method, alone), method) for method in methods)
            batches.append(Batch(experiment, tasks, alone))
            section.tasks += [
                TaskEntry(dataset=variant, method=task.method.info.name, split=split, key=task.key) for task in tasks
            ]
    for warning in leak_warnings(section.datasets[-1:]) if source.is_users else ():
        loader.notify(warning)
    return batches


@contextmanager
def _mistakes_of(dataset: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{dataset}: {str(error).removesuffix('.')}.") from error


def _check_keys(source: Source, data: Loaded, has_bags: bool, suite: SuiteFile) -> None:
    if not data.has_test_rows and not has_bags:
        raise InputError(
            f"{suite.path}: the samples of {data.info.name} have no labels to test a classifier on. "
            'Add test_path, or set kind = "quantification".'
        )
    if data.dataset.is_posteriors and suite.spec.sweep.classifier:
        raise InputError(
            f"{suite.path}: {data.info.name} holds posteriors, which no classifier is fitted to. "
            "Remove 'classifier' from [sweep], or run that dataset in another suite."
        )


def _empty_section(selection: Selection, taken: list[str]) -> Section:
    suite, spec = selection.suite, selection.suite.spec
    if suite.path.stem in taken:
        raise InputError(f"Two suite files are called '{suite.path.stem}'. Rename one, or run them apart.")
    shown = {"splits", "seed", "test_size"} | selection.kind.own_keys - {"protocol", "interval_bags"}
    return Section(
        name=suite.path.stem,
        suite=suite.suite,
        title=spec.title or suite.suite,
        kind=str(spec.kind),
        layout=spec.layout or str(spec.kind),
        leading_metric=selection.kind.leading_metric,
        settings=spec.model_dump(mode="json", include=shown, exclude_none=True, by_alias=True)
        | {
            "protocols": [
                {"name": one.name, "classes": one.classes} | one.model_dump(exclude_unset=True) for one in spec.protocol
            ]
        }
        | ({"tables": [table.model_dump(exclude_unset=True) for table in spec.table]} if spec.table else {}),
        sweep=sweep.levels(spec.sweep),
        methods=[method.info for method in selection.methods],
    )


def _train_prevalence(shift: list[float] | float | None, data: Data, suite: SuiteFile) -> tuple[float, ...] | None:
    """One number is the share of the last class, and the others share the rest."""
    if shift is None:
        return None
    if not isinstance(shift, list):
        others = len(data.info.classes) - 1
        shift = [(1 - shift) / others] * others + [shift]
    if len(shift) != len(data.info.classes) or min(shift) <= 0 or abs(sum(shift) - 1) > TYPED_SUM_TOLERANCE:
        raise InputError(
            f"{suite.path}: train_prevalence of {data.info.name} must be {len(data.info.classes)} positive shares "
            "that sum to 1, one for each class in sorted order."
        )
    return tuple(shift)


def _key(experiment: Experiment, method: Method, is_timed: bool) -> str:
    circumstances = machine() if is_timed else None, own_source_digest(), library_versions()
    return digest(experiment.identity, method.info.name, method.digest, *circumstances)
