"""Lays out a run's tasks, so that every mistake in the input shows before any work starts."""

from dataclasses import dataclass, field

from priorbench.datasets import Dataset
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.results import DatasetInfo, Section, Status, TaskEntry
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Setting
from priorbench.suites.identity import Seeds, digest, own_source_digest
from priorbench.suites.planning.selection import Selection, dataset_name
from priorbench.suites.planning.sources import Loader, splitter_for
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import DatasetSpec
from priorbench.suites.tasks import Batch, Method, Task
from priorbench.tolerances import TYPED_SUM_TOLERANCE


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


def _plan_dataset(selection: Selection, source: DatasetSpec | Dataset, section: Section, loader: Loader) -> list[Batch]:
    name, suite, kind, spec = dataset_name(source), selection.suite, selection.kind, selection.suite.spec
    if not (methods := [method for method in selection.methods if kind.applies(method, name)]):
        return []
    splitter, info = splitter_for(source, spec), DatasetInfo(name=name)
    design = splitter.design(spec.splits, Seeds(spec.seed, literal=spec.literal_seed))
    try:
        info = (data := kind.data(name, lambda: loader.load(source, suite))).info
        shift, sources = _train_prevalence(source, data, suite), kind.bag_sources(suite, data)
    except (DatasetUnavailable, NotApplicable) as reason:
        status = Status.NOT_APPLICABLE if isinstance(reason, NotApplicable) else Status.UNAVAILABLE
        section.tasks += [
            TaskEntry(dataset=name, method=m.info.name, status=status, reason=str(reason)) for m in methods
        ]
        return []
    finally:
        section.datasets.append(info.model_copy(update={"splits": design}))
    batches, alone = [], kind.runs_alone(spec)
    for split in range(design.count):
        setting = Setting(Seeds(spec.seed, split, spec.literal_seed), splitter, spec.scale, shift)
        experiment = Experiment(data, setting, sources)
        tasks = tuple(Task(_key(experiment, method, alone), method) for method in methods)
        batches.append(Batch(experiment, tasks, alone))
        section.tasks += [TaskEntry(dataset=name, method=t.method.info.name, split=split, key=t.key) for t in tasks]
    return batches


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
                table.model_dump(exclude_none=True, exclude={"within"} if not table.within else None)
                for table in spec.protocol
            ]
        }
        | ({"tables": [table.model_dump(exclude_unset=True) for table in spec.table]} if spec.table else {}),
        methods=[method.info for method in selection.methods],
    )


def _train_prevalence(source: DatasetSpec | Dataset, data: Data, suite: SuiteFile) -> tuple[float, ...] | None:
    if not isinstance(source, DatasetSpec) or (shift := source.train_prevalence) is None:
        return None
    if len(shift) != len(data.info.classes) or min(shift) <= 0 or abs(sum(shift) - 1) > TYPED_SUM_TOLERANCE:
        raise InputError(
            f"{suite.path}: train_prevalence of {data.info.name} must be {len(data.info.classes)} positive shares "
            "that sum to 1, one for each class in sorted order."
        )
    return tuple(shift)


def _key(experiment: Experiment, method: Method, is_timed: bool) -> str:
    circumstances = machine() if is_timed else None, own_source_digest(), library_versions()
    return digest(experiment.identity, method.info.name, method.digest, *circumstances)
