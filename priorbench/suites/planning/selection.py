"""Applies a run's flags to its suites."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from priorbench.datasets import CATALOGUE, Dataset
from priorbench.errors import InputError
from priorbench.results import MethodInfo
from priorbench.suites.planning.kind import Kind, kind_of
from priorbench.suites.planning.methods import packaged
from priorbench.suites.spec.files import SuiteFile, validated
from priorbench.suites.spec.importing import modules_beside
from priorbench.suites.spec.schema import DatasetSpec, MethodSpec
from priorbench.suites.tasks import Method
from priorbench.wording import suggest


@dataclass(frozen=True)
class Overrides:
    own_data: Sequence[Dataset] = ()
    dataset_names: Sequence[str] | None = None
    method_names: Sequence[str] | None = None
    own_methods: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    # These describe the caller's own data, or where there is none, the suites' datasets.
    test: Any = None  # a file, a DataFrame with the target column, or (X, y)
    group: Any = None  # a column's name, or a value for each row
    time: Any = None
    reader_keys: Mapping[str, Any] = field(default_factory=dict)

    @property
    def aside(self) -> list[str]:
        """The columns that own data must be read without."""
        return [column for column in (self.group, self.time) if isinstance(column, str)]


@dataclass(frozen=True)
class Selection:
    suite: SuiteFile
    kind: Kind
    datasets: list[DatasetSpec | Dataset]
    methods: list[Method]


def dataset_name(source: DatasetSpec | Dataset) -> str:
    if source.name is not None:
        return source.name
    assert isinstance(source, DatasetSpec)
    if truth := source.synthetic:
        correlated = f"-r{truth.correlation:g}" if truth.correlation else ""
        return f"{truth.rows}x{truth.features}-k{truth.informative}{correlated}"
    return Path(source.path.removesuffix(".gz")).stem if source.path else f"openml-{source.openml}"


def select(suites: list[SuiteFile], overrides: Overrides, kinds: Mapping[str, Kind]) -> list[Selection]:
    """A name that a suite lists narrows the suites. One that none lists is added from the catalogue where it fits."""
    listed = [_as_listed(_with_settings(suite, overrides.settings), kinds) for suite in suites]
    dataset_names = {dataset_name(source) for one in listed for source in one.datasets}
    method_names = {name for one in listed for method in one.methods for name in _answers_to(method)}
    known_methods = {name for one in listed for name in one.kind.catalogue if one.kind.is_open}
    overrides = dataclasses.replace(
        overrides,
        dataset_names=_separated(overrides.dataset_names, dataset_names),
        method_names=_separated(overrides.method_names, method_names),
    )
    added_datasets = _additions("dataset", overrides.dataset_names, dataset_names, set(CATALOGUE))
    added_methods = _additions("method", overrides.method_names, method_names, known_methods)
    chosen = [
        dataclasses.replace(
            one,
            datasets=_datasets(one, overrides, added_datasets),
            methods=_methods(one, overrides, added_methods),
        )
        for one in listed
    ]
    chosen = [one for one in chosen if one.datasets and one.methods]
    if not chosen:
        raise InputError(
            "Nothing to run: no suite has both a dataset and a method. Add [[dataset]] and [[method]] tables, "
            "or check --data, --datasets and --methods."
        )
    for name in overrides.own_methods.keys() - {method.info.name for one in chosen for method in one.methods}:
        raise InputError(f"Method '{name}' fits none of the suites. Run classifiers and quantifiers in their own kind.")
    for one in chosen:
        _require_distinct("dataset", [dataset_name(source) for source in one.datasets], "name", one.suite)
        _require_distinct("method", [method.info.name for method in one.methods], "label", one.suite)
    return chosen


def _with_settings(suite: SuiteFile, settings: Mapping[str, Any]) -> SuiteFile:
    checked = validated({"kind": "classification", **settings}, "the run's options")
    return SuiteFile(suite.path, suite.spec.model_copy(update={key: getattr(checked, key) for key in settings}))


def _as_listed(suite: SuiteFile, kinds: Mapping[str, Kind]) -> Selection:
    kind = kind_of(suite, kinds)
    with modules_beside(suite.path.parent):
        methods = [method for table in suite.spec.method for method in kind.methods(table, suite)]
    return Selection(suite, kind, list(suite.spec.dataset), methods)


def _answers_to(method: Method) -> set[str]:
    return {method.info.name, method.info.stem}


def _separated(given: Sequence[str] | None, known: set[str]) -> list[str] | None:
    """The names in comma-separated lists. A known name may hold commas of its own."""
    if given is None:
        return None
    pieces, names = [piece for text in given for piece in text.split(",")], []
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


def _datasets(listed: Selection, overrides: Overrides, added: list[str]) -> list[DatasetSpec | Dataset]:
    if overrides.dataset_names is None and not overrides.own_data:
        return listed.datasets
    kept = [source for source in listed.datasets if dataset_name(source) in (overrides.dataset_names or ())]
    if not listed.kind.is_open:
        return kept
    return [*kept, *(DatasetSpec(name=name) for name in added), *overrides.own_data]


def _methods(listed: Selection, overrides: Overrides, added: list[str]) -> list[Method]:
    if overrides.method_names is None and not overrides.own_methods:
        return listed.methods
    suite, kind = listed.suite, listed.kind
    methods = [method for method in listed.methods if _answers_to(method) & set(overrides.method_names or ())]
    with modules_beside(suite.path.parent):
        for name in added:
            if kind.is_open and name in kind.catalogue:
                methods += kind.methods(MethodSpec(name=name), suite)
        for name, estimator in overrides.own_methods.items():
            if (recipe := kind.adopt(name, estimator, suite)) is not None:
                title = getattr(estimator, "__name__", type(estimator).__name__)
                methods.append(packaged(MethodInfo(name=name, description=title, base=title, stem=name), recipe, suite))
    return methods


def _require_distinct(noun: str, names: list[str], key: str, suite: SuiteFile) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{suite.path}: two {noun}s are called '{name}'. Give each its own '{key}'.")
