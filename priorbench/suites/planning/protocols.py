"""Turns a suite's [[protocol]] tables into sources of bags, one for each point of a sweep."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.results import Point
from priorbench.suites.experiments.bags import PROTOCOLS, BagSource, bag_source, keys_of
from priorbench.suites.experiments.data import Data
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.parameters import grid
from priorbench.suites.spec.schema import ProtocolSpec

SAMPLES = "samples"
_DEFAULTS = [ProtocolSpec(name="app", classes="two"), ProtocolSpec(name="upp", classes="more")]
_IN_LABELS = ("alpha", "rho", "column", "class_shift")


class _Built(NamedTuple):
    spec: ProtocolSpec
    shown: dict[str, Any]  # in its label
    variants: list[tuple[dict[str, Any], BagSource]]  # by their swept values


def bag_sources(suite: SuiteFile, data: Data) -> dict[str, BagSource]:
    """Label -> source, for those that apply to the data. Sorted by label, and within a sweep by value."""
    return {label: source for label, source, _ in _labelled(suite, data)}


def protocol_points(suite: SuiteFile, data: Data) -> dict[str, Point]:
    return {label: point for label, _, point in _labelled(suite, data) if point.values}


def protocol_keys(suite: SuiteFile) -> set[str]:
    return {key for spec in suite.spec.protocol or _DEFAULTS for key in _types(spec, suite)}


def swept_value(value: Any) -> int | float | str:
    return value if type(value) in (int, float, str) else json.dumps(value, ensure_ascii=False, default=str)


def _labelled(suite: SuiteFile, data: Data) -> Iterator[tuple[str, BagSource, Point]]:
    built = [_build(spec, suite, data) for spec in _applicable(suite, data)]
    short = [_label(one.spec, one.shown) for one in built]
    stems = {}
    for label, one in zip(short, built, strict=True):
        swept, source = one.variants[0]
        if short.count(label) > 1 and "bag_size" in source.factors.keys() - swept.keys():
            one.shown["bag_size"] = source.factors["bag_size"]
        label = _label(one.spec, one.shown)
        if label in stems:
            raise InputError(f"{suite.path}: two protocols are called '{label}'. Give each its own 'label'.")
        stems[label] = one
    for stem, one in sorted(stems.items()):
        for swept, source in one.variants:
            yield _label(one.spec, one.shown, swept), source, Point(stem=stem, values=swept)


def _applicable(suite: SuiteFile, data: Data) -> list[ProtocolSpec]:
    """One that the dataset cannot serve is a mistake, unless the suite has other datasets that it may be for."""
    name, specs = data.info.name, suite.spec.protocol or ([ProtocolSpec(name=SAMPLES)] if data.samples else _DEFAULTS)
    for spec in specs:
        _arguments(spec, spec.model_extra or {}, suite)
    specs = [spec for spec in specs if spec.applies_to(name, len(data.info.classes))]
    usable = [spec for spec in specs if (data.samples if spec.name == SAMPLES else data.has_test_rows)]
    if data.samples and SAMPLES not in (spec.name for spec in specs):
        raise InputError(f'{suite.path}: {name} has samples, which no protocol uses. Add one with name = "samples".')
    if len(usable) < len(specs) and (len(suite.spec.dataset) < 2 or not usable):
        wrong = next(spec.name for spec in specs if spec not in usable)
        keys = "samples and prevalences" if wrong == SAMPLES else "test_path, as its other rows are all trained on"
        raise InputError(f"{suite.path}: for protocol '{wrong}', {name} needs {keys}. Add that to its [[dataset]].")
    return usable


def _build(spec: ProtocolSpec, suite: SuiteFile, data: Data) -> _Built:
    if spec.name == SAMPLES:
        return _Built(spec, {}, [({}, data.samples)])
    choices = {key: values for key, values in suite.spec.sweep.factors.items() if key in _types(spec, suite)}
    fixed = {key: value for key, value in _arguments(spec, spec.model_extra or {}, suite).items() if key not in choices}
    shown = {key: fixed[key] for key in _IN_LABELS if key in fixed}
    shown |= {"within": data.column if spec.within is True else spec.within} if spec.within else {}
    variants = []
    for point in grid({key: _in_order(values) for key, values in choices.items()}):
        arguments = fixed | _arguments(spec, point, suite)
        swept = {k: swept_value(v) for k, v in point.items()}
        try:
            variants.append((swept, bag_source(spec.name, arguments, data, spec.within)))
        except (ValueError, TypeError) as error:
            label = _label(spec, {key: value for key, value in shown.items() if value is not None}, swept)
            raise InputError(f"Protocol '{label}' on {data.info.name}: {error}.") from error
    return _Built(spec, shown, variants)


def _in_order(values: list[Any]) -> list[Any]:
    return sorted(values) if all(type(value) in (int, float) for value in values) else values


def _types(spec: ProtocolSpec, suite: SuiteFile) -> dict[str, Any]:
    if spec.name == SAMPLES:
        if spec.within:
            raise InputError(f"{suite.path}: samples are bags already. Remove 'within' from that protocol.")
        return {}
    if spec.name not in PROTOCOLS:
        raise InputError(f"{suite.path}: unknown protocol '{spec.name}'.{suggest(spec.name, [*PROTOCOLS, SAMPLES])}")
    return keys_of(PROTOCOLS[spec.name])


def _arguments(spec: ProtocolSpec, given: dict[str, Any], suite: SuiteFile) -> dict[str, Any]:
    types = _types(spec, suite)
    arguments = {}
    for key, value in given.items():
        if key not in types:
            valid = [*types, *ProtocolSpec.model_fields]
            raise InputError(f"{suite.path}: protocol '{spec.name}' has no key '{key}'.{suggest(key, valid)}")
        try:
            arguments[key] = TypeAdapter(types[key]).validate_python(value, strict=True)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("Input should", "it should")
            raise InputError(f"{suite.path}: in protocol '{spec.name}', '{key}' is {value!r}: {problem}.") from None
    return arguments


def _label(spec: ProtocolSpec, shown: dict[str, Any], swept: dict[str, Any] | None = None) -> str:
    parts = [] if spec.label else [f"{key}={_short(value)}" for key, value in shown.items()]
    parts += [f"{key}={value}" for key, value in (swept or {}).items()]
    name = spec.label or spec.name
    return f"{name}({', '.join(parts)})" if parts else name


def _short(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return format(value, "g") if isinstance(value, int | float) else str(value)
