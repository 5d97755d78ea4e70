"""Spreads a [sweep] over training sets and classifiers. Protocols take their share in protocols.py."""

import dataclasses
from collections.abc import Callable, Iterator
from typing import Any

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.results import Point
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.protocols import protocol_keys, swept_value
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.parameters import grid
from priorbench.suites.spec.schema import EstimatorSpec, SweepSpec
from priorbench.suites.tasks import Method

MAX_RESULTS = 100_000
_OF_TRAINING = ("train_size", "train_prevalence")
Level = int | float | str


def check(suite: SuiteFile, kind: Kind) -> None:
    spec = suite.spec
    valid = set(_OF_TRAINING)
    if spec.sweep.factors and (not kind.is_open or spec.layout not in (None, "drift")):
        raise InputError(f"{suite.path}: the tables of this layout have no room for a [sweep]. Remove one of them.")
    if "protocol" in kind.own_keys:
        valid |= {"classifier", *protocol_keys(suite)}
    unknown = [key for key in spec.sweep.factors if key not in valid]
    if unknown:
        raise InputError(
            f"{suite.path}: this suite has no '{unknown[0]}' to sweep.{suggest(unknown[0], valid)} "
            "To vary a method's parameter, give a list in its params."
        )
    for factor, values in levels(spec.sweep).items():
        if len(set(values)) < len(values):
            raise InputError(f"{suite.path}: in [sweep], two values of '{factor}' mean the same. Remove one.")


def require_modest(suite: SuiteFile, n_datasets: int, n_methods: int) -> None:
    """`n_methods` counts each once, whatever its classifier."""
    size = suite.spec.sweep.size
    splits = suite.spec.splits
    if size > 1 and (total := size * n_datasets * n_methods * splits) > MAX_RESULTS:
        raise InputError(
            f"{suite.path}: the sweep makes {total:,} results ({size:,} combinations × {n_datasets} datasets × "
            f"{n_methods} methods × {splits} splits), above the limit of {MAX_RESULTS:,}. List fewer values."
        )


def levels(sweep: SweepSpec) -> dict[str, list[Level]]:
    found = {key: [level(key, value) for value in values] for key, values in sweep.factors.items()}
    return {key: values if any(isinstance(v, str) for v in values) else sorted(values) for key, values in found.items()}


def level(factor: str, value: Any) -> Level:
    """A swept value as results.csv shows it."""
    if isinstance(value, EstimatorSpec):
        name = value.name or str(value.import_path).partition(":")[2].lower()
        return f"{name}[{','.join(f'{k}={v}' for k, v in value.params.items())}]" if value.params else name
    if factor == "train_prevalence" and isinstance(value, list) and len(value) == 2:
        return value[1]
    return swept_value(value)


def training_points(sweep: SweepSpec, dataset: str) -> Iterator[tuple[str, Point | None, dict[str, Any]]]:
    """For each training set: the dataset's name in tables, its point, and the values as they were given."""
    order = levels(sweep)
    choices = {
        key: sorted(values, key=lambda value: order[key].index(level(key, value)))
        for key, values in sweep.factors.items()
        if key in _OF_TRAINING
    }
    for given in grid(choices):
        shown = {key: level(key, value) for key, value in given.items()}
        name = f"{dataset}[{','.join(f'{key}={value}' for key, value in shown.items())}]"
        yield (name, Point(stem=dataset, values=shown), given) if given else (dataset, None, given)


def over_classifiers(suite: SuiteFile, make: Callable[[SuiteFile], list[Method]]) -> list[Method]:
    """What `make` gives with each swept classifier as the suite's. A method that does not use that comes once."""
    classifiers = suite.spec.sweep.classifier
    if not classifiers:
        return make(suite)

    def made_with(classifier: Any) -> list[Method]:
        return make(SuiteFile(suite.path, suite.spec.model_copy(update={"classifier": classifier})))

    made = list(map(made_with, classifiers))
    methods = []
    contrast = made[1] if made[1:] else made_with("knn" if level("", classifiers[0]) == "logreg" else "logreg")
    for other, *variants in zip(contrast, *made, strict=True):
        if other.digest == variants[0].digest:
            methods.append(variants[0])
        else:
            methods += [_on(level("", one), method) for one, method in zip(classifiers, variants, strict=True)]
    return methods


def _on(classifier: Level, method: Method) -> Method:
    info = method.info
    values = {"classifier": classifier}
    point = Point(stem=info.name, values=values)
    changes = {"name": f"{info.name}+{classifier}", "factors": info.factors | values, "point": point}
    return dataclasses.replace(method, info=info.model_copy(update=changes | values))
