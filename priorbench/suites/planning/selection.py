"""Applies a run's flags to its suites."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import Field

from priorbench.common.wording import suggest
from priorbench.datasets import CATALOGUE, Dataset
from priorbench.datasets.formats.text import without_compression
from priorbench.errors import InputError
from priorbench.results import MethodInfo
from priorbench.suites.experiments.adapter import is_function
from priorbench.suites.experiments.contract import is_quantifier
from priorbench.suites.planning.kind import Kind, kind_of
from priorbench.suites.planning.methods import Candidate, packaged
from priorbench.suites.spec.files import SuiteFile, validated
from priorbench.suites.spec.importing import modules_beside
from priorbench.suites.spec.objects import with_imported_values
from priorbench.suites.spec.schema import DatasetSpec, MethodSpec, SuiteSpec
from priorbench.suites.tasks import Method

MAX_SWEPT_RESULTS = 100_000


@dataclass(frozen=True)
class Overrides:
    """What a run's flags, or the keywords of `run`, change in its suites."""

    own_data: Sequence[Dataset] = ()
    read_with: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # see `Source`; by a dataset's name
    dataset_names: Sequence[str] | None = None
    method_names: Sequence[str] | None = None
    own_methods: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # These describe the caller's own data, or where there is none, the suites' datasets.
    test: Any = None  # a file, a DataFrame with the target column, or (X, y)
    group: Any = None  # a column's name, or a value for each row
    time: Any = None
    encoder: Any = None
    adjust: Sequence[str] = ()
    reader_keys: Mapping[str, Any] = field(default_factory=dict)


class Source(DatasetSpec):
    """A [[dataset]], with what only a caller in Python can give."""

    dataset: Any = None
    test: Any = None
    columns: dict[str, Any] = Field(default_factory=dict)  # name -> a value for each row
    read_with: dict[str, Any] = Field(default_factory=dict)  # the keys of a [[dataset]] that gave `dataset`

    @property
    def named_columns(self) -> list[tuple[str, str]]:
        """Those that are no features, each with the key that names it."""
        named = [("group", self.group), ("time", self.time), *(("aside", name) for name in self.aside)]
        named += [("test_where", name) for name in self.test_where or ()]
        return [(key, name) for key, name in named if name is not None]

    @property
    def is_fixed(self) -> bool:
        """Whether what it is tested on is given, and not chosen by a splitter."""
        return self.test is not None or bool(self.test_path or self.test_where or self.samples)

    @property
    def is_users(self) -> bool:
        return self.dataset is not None or bool(self.path or self.openml)


class MethodTable(NamedTuple):
    """What some methods came from: a [[method]] table as it was written, or else a caller's object and its name."""

    spec: MethodSpec | None
    name: str = ""
    given: Any = None


@dataclass(frozen=True)
class Selection:
    """What a run takes of one suite, and what the suite's file lists."""

    suite: SuiteFile
    kind: Kind
    datasets: list[Source]
    methods: list[Method]
    listed_datasets: list[str]
    listed_methods: list[MethodInfo]
    written: SuiteSpec  # the suite, before its values were imported
    tables: list[tuple[MethodTable, list[MethodInfo]]]  # each with all the methods of its grid

    def methods_on(self, dataset: str) -> list[Method]:
        """Those that the suite's kind and their tables' key `datasets` let run on it."""
        limited = [(table.spec.datasets, infos) for table, infos in self.tables if table.spec and table.spec.datasets]
        elsewhere = {info.name for datasets, infos in limited if dataset not in datasets for info in infos}
        return [one for one in self.methods if one.info.name not in elsewhere and self.kind.applies(one, dataset)]


def dataset_name(source: DatasetSpec) -> str:
    if source.name is not None:
        return source.name
    truth = source.synthetic
    if truth and truth.matrix:
        design = f"-x{truth.repeats}" * (truth.repeats > 1) + f"-b{truth.batches}" * (truth.batches > 0)
        return f"{truth.matrix}-k{truth.informative}{design}"
    if truth:
        correlated = f"-r{truth.correlation:g}" if truth.correlation else ""
        return f"{truth.rows}x{truth.features}-k{truth.informative}{correlated}"
    return Path(without_compression(source.path)).stem if source.path else f"openml-{source.openml}"


def select(suites: list[SuiteFile], overrides: Overrides, kinds: Mapping[str, Kind]) -> list[Selection]:
    """A name that a suite lists narrows the suites. One that none lists is added from the catalogue where it fits."""
    listed = [_as_listed(_with_settings(suite, overrides.settings), kinds) for suite in suites]
    dataset_names = {name for one in listed for name in one.listed_datasets}
    method_names = {name for one in listed for info in one.listed_methods for name in info.aliases}
    known_methods = {name for one in listed for name in one.kind.catalogue if one.kind.is_open}
    overrides = dataclasses.replace(
        overrides,
        dataset_names=_separated(overrides.dataset_names, dataset_names),
        method_names=_separated(overrides.method_names, method_names),
    )
    added_datasets = _additions("dataset", overrides.dataset_names, dataset_names, set(CATALOGUE))
    added_methods = _additions("method", overrides.method_names, method_names, known_methods)
    chosen = []
    for one in listed:
        datasets = _datasets(one, overrides, added_datasets)
        methods, tables = _methods(one, overrides, added_methods, _own_methods(one, listed, overrides))
        if datasets and methods:
            chosen.append(dataclasses.replace(one, datasets=datasets, methods=methods, tables=tables))
    _check(chosen, overrides)
    return chosen


def _check(chosen: list[Selection], overrides: Overrides) -> None:
    if not chosen:
        raise InputError(
            "Nothing to run: no suite has both a dataset and a method. Add [[dataset]] and [[method]] tables, "
            "or check --data, --datasets and --methods."
        )
    placed = {name for one in chosen for method in one.methods for name in method.info.aliases}
    for name in overrides.own_methods.keys() - placed:
        raise InputError(f"Method '{name}' fits none of the suites. Run classifiers and quantifiers in their own kind.")
    if overrides.test is not None and len({dataset_name(source) for one in chosen for source in one.datasets}) > 1:
        raise InputError("Test rows belong to one dataset, but the run has several. Give the training rows as --data.")
    adjusts = any(source.adjust for one in chosen for source in one.datasets)
    if adjusts and all(one.suite.spec.kind != "classification" for one in chosen):
        raise InputError("adjust is for selecting features, which quantifiers do not. Remove it, or run `classifiers`.")
    for one in chosen:
        _require_modest_sweep(one)
        _require_distinct("dataset", [dataset_name(source) for source in one.datasets], "name", one.suite)
        _require_distinct("method", [method.info.name for method in one.methods], "label", one.suite)


def _require_modest_sweep(selection: Selection) -> None:
    spec = selection.suite.spec
    n_datasets = len(selection.datasets)
    n_methods = len({method.info.without(method.info.swept) for method in selection.methods})
    total = spec.sweep.size * n_datasets * n_methods * spec.splits
    if spec.sweep.size > 1 and total > MAX_SWEPT_RESULTS:
        raise InputError(
            f"{selection.suite.path}: the sweep makes {total:,} results ({spec.sweep.size:,} combinations × "
            f"{n_datasets} datasets × {n_methods} methods × {spec.splits} splits), above the limit of "
            f"{MAX_SWEPT_RESULTS:,}. List fewer values."
        )


def _with_settings(suite: SuiteFile, settings: Mapping[str, Any]) -> SuiteFile:
    checked = validated({"kind": "classification", **settings}, "the run's options")
    changes = {key: getattr(checked, key) for key in settings}
    unset = dict.fromkeys(changes.keys() & {"splits", "keep_copies_together"})  # a flag also beats a dataset's own key
    datasets = [table.model_copy(update=unset) for table in suite.spec.dataset]
    return dataclasses.replace(suite, spec=suite.spec.model_copy(update=changes | {"dataset": datasets}))


def _as_listed(suite: SuiteFile, kinds: Mapping[str, Kind]) -> Selection:
    kind = kind_of(suite, kinds)
    names = [dataset_name(table) for table in suite.spec.dataset]
    for name in {name for table in suite.spec.protocol for name in table.datasets} - set(names):
        raise InputError(f"{suite.path}: a protocol is for '{name}', which is no [[dataset]].{suggest(name, names)}")
    for name in {name for table in suite.spec.method for name in table.datasets} - set(names):
        raise InputError(f"{suite.path}: a method is for '{name}', which is no [[dataset]].{suggest(name, names)}")
    written = suite.spec
    methods = []
    tables = []
    with modules_beside(suite.folder), suite.objects.importable():
        suite = dataclasses.replace(suite, spec=with_imported_values(written))
        for table, as_written in zip(suite.spec.method, written.method, strict=True):
            grid = kind.listed(table, suite)
            methods += [packaged(one, suite) for one in _only(table, grid, suite)]
            tables.append((MethodTable(as_written), [one.info for one in grid]))
    sources = [
        Source.model_construct(**dict(table), **suite.data.get(name, {}))
        for name, table in zip(names, suite.spec.dataset, strict=True)
    ]
    return Selection(suite, kind, sources, methods, names, [method.info for method in methods], written, tables)


def _only(table: MethodSpec, grid: list[Candidate], suite: SuiteFile) -> list[Candidate]:
    """Those of a table's methods that its key `only` names."""
    known = {name for one in grid for name in one.info.aliases}
    for name in set(table.only or ()) - known:
        raise InputError(f"{suite.path}: 'only' names '{name}', which its table does not make.{suggest(name, known)}")
    return [one for one in grid if table.only is None or one.info.aliases & set(table.only)]


def _separated(given: Sequence[str] | None, known: set[str]) -> list[str] | None:
    """The names in comma-separated lists. A known name may hold commas of its own."""
    if given is None:
        return None
    pieces = [piece for text in given for piece in text.split(",")]
    names = []
    while pieces:
        end = max((n for n in range(1, len(pieces) + 1) if ",".join(pieces[:n]).strip() in known), default=1)
        names.append(",".join(pieces[:end]).strip())
        del pieces[:end]
    return list(filter(None, names))


def _additions(noun: str, wanted: Sequence[str] | None, listed: set[str], known: set[str]) -> list[str]:
    added = [name for name in dict.fromkeys(wanted or ()) if name not in listed]
    for name in added:
        if name not in known:
            raise InputError(f"Unknown {noun} '{name}' for these suites.{suggest(name, listed | known)}")
    return added


def _datasets(listed: Selection, overrides: Overrides, added: list[str]) -> list[Source]:
    kept = listed.datasets
    if overrides.dataset_names is not None or overrides.own_data:
        kept = [source for source in kept if dataset_name(source) in (overrides.dataset_names or ())]
    if not listed.kind.is_open:
        return kept
    kept = [*kept, *(Source(name=name) for name in added)]
    if not overrides.own_data:
        return [_described(source, overrides, overrides.reader_keys) for source in kept]
    for data in overrides.own_data:
        source = Source(name=data.name, dataset=data, read_with=overrides.read_with.get(data.name, {}))
        kept.append(_described(source, overrides, {}))
    return kept


def _described(source: Source, overrides: Overrides, reader_keys: Mapping[str, Any]) -> Source:
    """With the run's test rows, group, time, covariates, encoder and reader keys in place of its own."""
    if overrides.encoder is not None:
        source = source.model_copy(update={"encoder": overrides.encoder})
    given = {key: value for key, value in (("group", overrides.group), ("time", overrides.time)) if value is not None}
    columns = {key: value for key, value in given.items() if not isinstance(value, str)}
    changes = {**reader_keys, **given, **{key: key for key in columns}}
    if overrides.adjust:
        changes["adjust"] = list(overrides.adjust)
    if not changes and overrides.test is None:
        return source
    keys = source.model_dump(include=set(DatasetSpec.model_fields) - {"encoder"}, exclude_none=True) | changes
    keys["encoder"] = source.encoder  # a dump would take an object apart
    if overrides.test is not None:
        keys |= {"test_path": None, "test_labels_path": None}
    origin = f"the run's options, applied to {dataset_name(source)}"
    [table] = validated({"kind": "classification", "dataset": [keys]}, origin).dataset
    return Source.model_construct(
        **dict(table),
        dataset=source.dataset,
        read_with=source.read_with,
        test=source.test if overrides.test is None else overrides.test,
        columns={key: values for key, values in source.columns.items() if key not in given} | columns,
    )


def _own_methods(selection: Selection, everything: list[Selection], overrides: Overrides) -> Mapping[str, Any]:
    """In a run of both kinds, an object with just `fit` and `predict` is taken for a classifier."""
    if selection.suite.spec.kind != "quantification" or all(
        one.suite.spec.kind != "classification" for one in everything
    ):
        return overrides.own_methods
    return {name: one for name, one in overrides.own_methods.items() if is_function(one) or is_quantifier(one)}


def _methods(
    listed: Selection, overrides: Overrides, added: list[str], own: Mapping[str, Any]
) -> tuple[list[Method], list[tuple[MethodTable, list[MethodInfo]]]]:
    if overrides.method_names is None and not overrides.own_methods:
        return listed.methods, listed.tables
    suite = listed.suite
    kind = listed.kind
    methods = [method for method in listed.methods if method.info.aliases & set(overrides.method_names or ())]
    more = [MethodTable(MethodSpec(name=name)) for name in added if kind.is_open and name in kind.catalogue]
    more += [MethodTable(None, name, estimator) for name, estimator in own.items()]
    tables = list(listed.tables)
    with modules_beside(suite.folder), suite.objects.importable():
        for table in more:
            grid = kind.listed(table.spec, suite) if table.spec else kind.adopted(table.name, table.given, suite)
            methods += [packaged(one, suite) for one in grid]
            tables.append((table, [one.info for one in grid]))
    return methods, tables


def _require_distinct(noun: str, names: list[str], key: str, suite: SuiteFile) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{suite.path}: two {noun}s are called '{name}'. Give each its own '{key}'.")
