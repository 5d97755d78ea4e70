"""Loads the data and lays out a run's tasks, so that every mistake in the input shows before any work starts."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from priorbench.datasets import Dataset, Store, drop_rare_classes, read_file
from priorbench.errors import DatasetUnavailable, InputError
from priorbench.results import DatasetInfo, Section, Status, TaskEntry
from priorbench.suites import speed
from priorbench.suites.environment import library_versions, machine
from priorbench.suites.files import SuiteFile
from priorbench.suites.identity import digest, own_source_digest
from priorbench.suites.methods import Method
from priorbench.suites.sampling import protocols_for
from priorbench.suites.schema import READER_KEYS, DatasetSpec, SyntheticSpec
from priorbench.suites.selection import Selection, dataset_name
from priorbench.suites.tasks import Batch, Setting, Task

Data = Dataset | SyntheticSpec | None


@dataclass
class Plan:
    sections: list[Section] = field(default_factory=list)
    batches: list[Batch] = field(default_factory=list)


class Planner:
    def __init__(self, store: Store, notify: Callable[[str], None]) -> None:
        self.store, self.notify = store, notify
        self._catalogue: dict[tuple[str, bool], Dataset | DatasetUnavailable] = {}

    def plan(self, selections: list[Selection]) -> Plan:
        plan = Plan()
        for selection in selections:
            section = _empty_section(selection, taken=[other.name for other in plan.sections])
            for source in selection.datasets:
                plan.batches += self._plan_dataset(selection, source, section)
            plan.sections.append(section)
        return plan

    def _plan_dataset(self, selection: Selection, source: DatasetSpec | Dataset, section: Section) -> list[Batch]:
        name, suite = dataset_name(source), selection.suite
        methods = selection.methods
        if section.kind == "speed":
            methods = [method for method in methods if name in speed.datasets_of(method.info.name)]
            if not methods:
                return []

        def settle(status: Status, reason: str) -> list[Batch]:
            section.tasks += [
                TaskEntry(dataset=name, method=m.info.name, status=status, reason=reason) for m in methods
            ]
            return []

        try:
            data = self._load(source, suite)
        except DatasetUnavailable as error:
            section.datasets.append(DatasetInfo(name=name))
            return settle(Status.UNAVAILABLE, str(error))
        section.datasets.append(_describe(name, data))
        batches = []
        for split in range(suite.spec.splits):
            setting = _setting(suite, source, data, split)
            if section.kind == "quantification" and not setting.protocols:
                return settle(Status.NOT_APPLICABLE, "no protocol of the suite is for this number of classes")
            batch = Batch(name, data, setting, (), selection.timed_against)
            tasks = tuple(Task(_key(batch, method), method) for method in methods)
            batches.append(dataclasses.replace(batch, tasks=tasks))
            section.tasks += [TaskEntry(dataset=name, method=t.method.info.name, split=split, key=t.key) for t in tasks]
        return batches

    def _load(self, source: DatasetSpec | Dataset, suite: SuiteFile) -> Data:
        least = suite.spec.min_class_size
        if isinstance(source, Dataset):
            dataset = source
        elif source.synthetic is not None:
            if source.synthetic.informative > source.synthetic.features:
                raise InputError(f"{suite.path}: 'informative' is above 'features'. Lower it.")
            return source.synthetic
        elif suite.spec.kind == "speed" and source.name == speed.NO_DATASET:
            return None
        else:
            dataset, least = self._read(source, suite), source.min_class_size or least
        dataset = drop_rare_classes(dataset, least) if least else dataset
        if isinstance(source, Dataset) or source.path or source.openml:
            self.notify(dataset.describe())
        return dataset

    def _read(self, source: DatasetSpec, suite: SuiteFile) -> Dataset:
        columns: dict[str, Any] = {"target": source.target, "text_column": source.text_column}
        if source.path is not None:
            options = source.model_dump(include=set(READER_KEYS), exclude_none=True)
            path = suite.path.parent / Path(source.path).expanduser()
            return read_file(path, name=dataset_name(source), **columns, **options)
        if source.openml is not None:
            return self.store.load_openml(source.openml, **columns)
        wanted = (str(source.name), suite.spec.layout == "documented" or suite.spec.kind == "speed")
        if wanted not in self._catalogue:
            try:
                self._catalogue[wanted] = self.store.load(wanted[0], documented=wanted[1])
            except DatasetUnavailable as error:  # remembered, so that a download is not tried once for each suite
                self._catalogue[wanted] = error
        if isinstance(found := self._catalogue[wanted], DatasetUnavailable):
            raise found
        return found


def _empty_section(selection: Selection, taken: list[str]) -> Section:
    suite, spec = selection.suite, selection.suite.spec
    if suite.path.stem in taken:
        raise InputError(f"Two suite files are called '{suite.path.stem}'. Rename one, or run them apart.")
    assert spec.kind is not None
    shown = {"splits", "seed", "test_size", "timed_against"} | (
        {"folds", "classifier"} if spec.kind == "quantification" else set()
    )
    return Section(
        name=suite.path.stem,
        suite=suite.suite,
        title=spec.title or suite.suite,
        kind=spec.kind,
        layout=spec.layout or spec.kind,
        settings=spec.model_dump(mode="json", include=shown, exclude_none=True, by_alias=True)
        | {"protocols": [table.model_dump(exclude_none=True) for table in spec.protocol]},
        methods=[method.info for method in selection.methods],
    )


def _describe(name: str, data: Data) -> DatasetInfo:
    if data is None:
        return DatasetInfo(name=name)
    if isinstance(data, SyntheticSpec):
        return DatasetInfo(
            name=name,
            rows=data.rows,
            features=data.features,
            classes=["0", "1"],
            source="generated",
            citation=f"Synthetic: {data.informative} non-zero logistic weights, correlation {data.correlation:g}",
            informative=data.informative,
        )
    return DatasetInfo(
        name=name,
        rows=len(data.y),
        features=data.X.shape[1],
        classes=list(data.classes),
        source=data.source,
        sha256=data.sha256,
        citation=data.citation,
        caveat=data.caveat,
        notes=list(data.notes),
    )


def _setting(suite: SuiteFile, source: DatasetSpec | Dataset, data: Data, split: int) -> Setting:
    spec = suite.spec
    n_classes = len(data.classes) if isinstance(data, Dataset) else 2
    shift = source.train_prevalence if isinstance(source, DatasetSpec) else None
    if shift is not None and (len(shift) != n_classes or min(shift) <= 0 or abs(sum(shift) - 1) > 1e-6):
        raise InputError(
            f"{suite.path}: train_prevalence of {dataset_name(source)} must be {n_classes} positive shares that sum "
            "to 1, one for each class in sorted order."
        )
    setting = Setting(
        kind=str(spec.kind),
        split=split,
        seed=spec.seed,
        literal_seed=spec.literal_seed,
        test_size=spec.test_size,
        scale=spec.scale,
        folds=spec.folds,
        interval_bags=spec.interval_bags,
        train_prevalence=None if shift is None else tuple(shift),
        protocols=(),
    )
    if spec.kind != "quantification":
        return setting
    rows = len(data.y) if isinstance(data, Dataset) else 0  # so that datasets do not share their prevalences
    seeded = tuple(
        (label, dataclasses.replace(protocol, random_state=setting.seed_for(repr(protocol), rows)))
        for label, protocol in protocols_for(suite, dataset_name(source), n_classes).items()
    )
    return dataclasses.replace(setting, protocols=seeded)


def _key(batch: Batch, method: Method) -> str:
    return digest(
        batch.dataset_name,
        batch.data.fingerprint if isinstance(batch.data, Dataset) else repr(batch.data),
        repr(batch.setting),
        method.info.name,
        method.digest,
        batch.timed_against and batch.timed_against.digest,
        machine() if batch.runs_alone else None,
        own_source_digest(),
        library_versions(),
    )
