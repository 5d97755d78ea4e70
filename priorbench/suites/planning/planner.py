"""Lays out a run's tasks, so that every mistake in the input shows before any work starts."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from priorbench.common.tolerances import TYPED_SUM_TOLERANCE
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.results import DatasetInfo, Section, Status, TaskEntry
from priorbench.results.factors import leak_warnings
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.data import Data, Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Setting
from priorbench.suites.identity import Seeds, digest, own_source_digest
from priorbench.suites.planning import cases
from priorbench.suites.planning.prefitted import FrozenMethod, refuse_prefitted
from priorbench.suites.planning.selection import Selection, Source, dataset_name
from priorbench.suites.planning.sources import Loader, splitter_for
from priorbench.suites.planning.survey import survey
from priorbench.suites.planning.tables import check_tables
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.tasks import Batch, Method, Task


@dataclass
class Plan:
    """A run's tasks: as the manifest lists them, and as workers get them."""

    sections: list[Section] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)


def make_plan(selections: list[Selection], loader: Loader) -> Plan:
    plan = Plan()
    for selection in selections:
        section = _empty_section(selection, taken=[other.name for other in plan.sections])
        for source in selection.datasets:
            plan.batches += _plan_dataset(selection, source, section, loader)
        check_tables(selection, section)
        section.separate_factor_names()
        plan.sections.append(section)
    return plan


def _plan_dataset(selection: Selection, source: Source, section: Section, loader: Loader) -> list[Batch]:
    """Add a dataset's cases to the section, and return their batches: one for each training set and split."""
    name = dataset_name(source)
    suite = selection.suite
    kind = selection.kind
    methods = selection.methods_on(name)
    if not methods:
        return []
    splitter = splitter_for(source, suite)
    wanted = source.splits or suite.spec.splits
    seeds = Seeds(suite.spec.seed, literal=suite.spec.literal_seed)
    info = DatasetInfo(name=name)
    try:
        data = kind.data(name, lambda: loader.load(source, suite))
        info = data.info
        protocols = kind.protocols(suite, data)
    except (DatasetUnavailable, NotApplicable) as reason:
        section.datasets.append(info.model_copy(update={"splits": splitter.design(wanted, seeds)}))
        section.tasks += _without_work(name, methods, reason)
        return []
    if data.new_rows is not None:  # they test nothing, so the labelled rows are split as usual
        source = source.model_copy(update={"test": None, "test_path": None})
        splitter = splitter_for(source, suite)
    for method in methods:
        if method.info.needs_order:
            info.require_order(f"Method '{method.info.name}'")
    if not source.is_fixed:
        refuse_prefitted(methods, name)
    if isinstance(data, Loaded):
        _check_keys(source, data, bool(protocols), suite)
        with _mistakes_of(name):
            splitter = splitter.fitted_to(data.dataset, wanted, seeds)
    design = splitter.design(wanted, seeds)
    bag_sources = {protocol.info.name: protocol.source for protocol in protocols}
    swept = [_train_prevalence(one, data, suite) for one in suite.spec.sweep.factors.get("train_prevalence", ())]
    batches = []
    for point in cases.swept(suite.spec.sweep, cases.TRAINING_FACTORS):
        shift = _train_prevalence(point.values.get("train_prevalence", source.train_prevalence), data, suite)
        first = Setting(
            seeds,
            splitter,
            train_prevalence=shift,
            swept_prevalences=tuple(filter(None, swept)),
            train_size=point.values.get("train_size"),
            max_train_rows=suite.spec.max_train_rows,
            prepares_each_part=not suite.spec.prepare_on_all_rows,
        )
        settings = [replace(first, seeds=replace(seeds, split=split)) for split in range(design.count)]
        case = _at(point, info)
        with _mistakes_of(case.name):
            found = survey(source, data, settings, protocols)
        identity = {
            "data": digest(data.identity, repr(data.development)),
            "splits": digest(repr(first)),
            "bags": digest(repr(bag_sources)),
            "scaling": str(suite.spec.scale),
        }
        section.datasets.append(case.model_copy(update=found | {"splits": design, "identity": identity}))
        for split, setting in enumerate(settings):
            for scale, sharing in _by_scale(methods, suite).items():
                experiment = Experiment(data, replace(setting, scale=scale), bag_sources)
                batches.append(_batch(experiment, sharing, kind.runs_alone(suite.spec)))
                section.tasks += _entries(batches[-1], case.name, split)
    for warning in leak_warnings(section.datasets[-1:]) if source.is_users else ():
        loader.notify(warning)
    return batches


def _by_scale(methods: list[Method], suite: SuiteFile) -> dict[bool, list[Method]]:
    """The methods by whether their features are standardised. A frozen model's are not, unless the suite says so."""
    groups: dict[bool, list[Method]] = {}
    for method in methods:
        keeps_units = isinstance(method, FrozenMethod) and "scale" not in suite.spec.model_fields_set
        groups.setdefault(suite.spec.scale and not keeps_units, []).append(method)
    return groups


def _entries(batch: Batch, dataset: str, split: int) -> list[TaskEntry]:
    return [TaskEntry(dataset=dataset, method=task.method.info.name, split=split, key=task.key) for task in batch.tasks]


def _at(point: cases.Point, info: DatasetInfo) -> DatasetInfo:
    """The dataset with one training set of the sweep."""
    changes = {
        "name": info.spell(info.stem, point.in_name),
        "factors": info.factors | point.levels,
        "in_name": point.in_name,
        "swept": list(point.values),
    }
    return info.model_copy(update=changes)


def _without_work(dataset: str, methods: list[Method], reason: Exception) -> list[TaskEntry]:
    status = Status.NOT_APPLICABLE if isinstance(reason, NotApplicable) else Status.UNAVAILABLE
    return [TaskEntry(dataset=dataset, method=one.info.name, status=status, reason=str(reason)) for one in methods]


def _batch(experiment: Experiment, methods: list[Method], is_timed: bool) -> Batch:
    """A task's key hashes all that its numbers depend on."""
    shared = digest(experiment.identity, machine() if is_timed else None, own_source_digest(), library_versions())
    tasks = tuple(Task(digest(shared, method.info.name, method.digest), method) for method in methods)
    return Batch(experiment, tasks, is_timed)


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
    suite = selection.suite
    spec = suite.spec
    if suite.path.stem in taken:
        raise InputError(f"Two suite files are called '{suite.path.stem}'. Rename one, or run them apart.")
    shown = {"splits", "seed", "test_size"} | selection.kind.own_keys - {"protocol", "interval_bags"}
    settings = selection.written.model_dump(mode="json", include=shown, exclude_none=True, by_alias=True)
    settings["protocols"] = [
        {"name": one.name, "classes": one.classes} | one.model_dump(exclude_unset=True) for one in spec.protocol
    ]
    if spec.table:
        settings["tables"] = [table.model_dump(exclude_unset=True) for table in spec.table]
    return Section(
        name=suite.path.stem,
        suite=suite.suite,
        title=spec.title or suite.suite,
        kind=str(spec.kind),
        layout=spec.layout or str(spec.kind),
        leading_metric=selection.kind.leading_metric,
        settings=settings,
        sweep=cases.levels(spec.sweep),
        methods=[method.info for method in selection.methods],
    )


def _train_prevalence(shift: list[float] | float | None, data: Data, suite: SuiteFile) -> tuple[float, ...] | None:
    """The training rows' shares of all classes. One number is the last class's, and the others share the rest."""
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
