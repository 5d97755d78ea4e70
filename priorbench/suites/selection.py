"""Applies a run's flags to its suites."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from priorbench.datasets import CATALOGUE, Dataset
from priorbench.errors import InputError
from priorbench.suites import catalogue, speed
from priorbench.suites.files import SuiteFile, suggest, validated
from priorbench.suites.importing import modules_beside
from priorbench.suites.methods import Method, inherits, method_from_object, methods_from_spec
from priorbench.suites.schema import DatasetSpec, MethodSpec


@dataclass(frozen=True)
class Overrides:
    own_data: Sequence[Dataset] = ()
    dataset_names: Sequence[str] | None = None
    method_names: Sequence[str] | None = None
    own_methods: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Selection:
    suite: SuiteFile
    datasets: list[DatasetSpec | Dataset]
    methods: list[Method]
    timed_against: Method | None


def dataset_name(source: DatasetSpec | Dataset) -> str:
    if source.name is not None:
        return source.name
    assert isinstance(source, DatasetSpec)
    if truth := source.synthetic:
        correlated = f"-r{truth.correlation:g}" if truth.correlation else ""
        return f"{truth.rows}x{truth.features}-k{truth.informative}{correlated}"
    return Path(source.path.removesuffix(".gz")).stem if source.path else f"openml-{source.openml}"


def select(suites: list[SuiteFile], overrides: Overrides) -> list[Selection]:
    """A name that a suite lists narrows the suites. One that none lists is added from the catalogue where it fits."""
    listed = [_as_listed(_with_settings(suite, overrides.settings)) for suite in suites]
    dataset_names = {dataset_name(source) for one in listed for source in one.datasets}
    method_names = {name for one in listed for method in one.methods for name in _answers_to(method)}
    known_methods = {name for one in listed for name in catalogue.BY_KIND.get(str(one.suite.spec.kind), ())}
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


def _as_listed(suite: SuiteFile) -> Selection:
    spec = suite.spec
    if spec.kind == "speed":
        return Selection(suite, list(spec.dataset), [speed.method_for(str(case.name)) for case in spec.method], None)
    with modules_beside(suite.path.parent):
        methods = [method for table in spec.method for method in methods_from_spec(table, suite)]
    by_name = {method.info.name: method for method in methods}
    if spec.timed_against is not None and spec.timed_against not in by_name:
        raise InputError(f"{suite.path}: timed_against names no method. {suggest(spec.timed_against, by_name)}")
    return Selection(suite, list(spec.dataset), methods, by_name.get(spec.timed_against or ""))


def _answers_to(method: Method) -> set[str]:
    """Its own name, and the name of the grid that it is a point of."""
    return {method.info.name, method.info.name.partition("[")[0]}


def _additions(noun: str, wanted: Sequence[str] | None, listed: set[str], known: set[str]) -> list[str]:
    added = [name for name in dict.fromkeys(wanted or ()) if name not in listed]
    for name in added:
        if name not in known:
            raise InputError(f"Unknown {noun} '{name}' for these suites. {suggest(name, listed | known)}")
    return added


def _datasets(listed: Selection, overrides: Overrides, added: list[str]) -> list[DatasetSpec | Dataset]:
    if overrides.dataset_names is None and not overrides.own_data:
        return listed.datasets
    kept = [source for source in listed.datasets if dataset_name(source) in (overrides.dataset_names or ())]
    if listed.suite.spec.kind == "speed":
        return kept
    return [*kept, *(DatasetSpec(name=name) for name in added), *overrides.own_data]


def _methods(listed: Selection, overrides: Overrides, added: list[str]) -> list[Method]:
    if overrides.method_names is None and not overrides.own_methods:
        return listed.methods
    suite, kind = listed.suite, str(listed.suite.spec.kind)
    methods = [method for method in listed.methods if _answers_to(method) & set(overrides.method_names or ())]
    if kind == "speed":
        return methods
    with modules_beside(suite.path.parent):
        for name in added:
            if name in catalogue.BY_KIND[kind]:
                methods += methods_from_spec(MethodSpec(name=name), suite)
        for name, estimator in overrides.own_methods.items():
            quantifies = inherits(estimator, "BaseQuantifier")
            if quantifies == (kind == "quantification"):
                methods.append(method_from_object(name, estimator, suite))
    return methods


def _require_distinct(noun: str, names: list[str], key: str, suite: SuiteFile) -> None:
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"{suite.path}: two {noun}s are called '{name}'. Give each its own '{key}'.")
