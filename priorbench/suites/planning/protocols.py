"""Turns a suite's [[protocol]] tables into sources of bags, one for each point of a sweep."""

from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.results import ProtocolInfo
from priorbench.results.factors import as_level
from priorbench.suites.experiments.bags import PROTOCOLS, BagSource, bag_source, keys_of
from priorbench.suites.experiments.data import Data
from priorbench.suites.planning import cases
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import ProtocolSpec

SAMPLES = "samples"
_DEFAULTS = [ProtocolSpec(name="app", classes="two"), ProtocolSpec(name="upp", classes="more")]
_IN_NAMES = ("alpha", "rho", "column", "class_shift")


class PlannedProtocol(NamedTuple):
    """A source of bags, and what the manifest says of it."""

    info: ProtocolInfo
    source: BagSource


def planned_protocols(suite: SuiteFile, data: Data) -> list[PlannedProtocol]:
    """Those that apply to the data: sorted by name, and within a sweep by level."""
    tables = [(spec, _cases(spec, suite, data)) for spec in _applicable(suite, data)]
    names = [_unswept_name(protocols) for _, protocols in tables]
    by_name: dict[str, list[PlannedProtocol]] = {}
    for spec, protocols in tables:
        if names.count(_unswept_name(protocols)) > 1 and not spec.label:
            protocols = [_with_bag_size_in_name(protocol) for protocol in protocols]
        name = _unswept_name(protocols)
        if name in by_name:
            raise InputError(f"{suite.path}: two protocols are called '{name}'. Give each its own 'label'.")
        by_name[name] = protocols
    return [protocol for name in sorted(by_name) for protocol in by_name[name]]


def protocol_keys(suite: SuiteFile) -> set[str]:
    """The arguments that the suite's protocols take."""
    return {key for spec in suite.spec.protocol or _DEFAULTS for key in _types(spec, suite)}


def _unswept_name(protocols: list[PlannedProtocol]) -> str:
    info = protocols[0].info
    return info.without(info.swept)


def _with_bag_size_in_name(protocol: PlannedProtocol) -> PlannedProtocol:
    """For protocols that would have the same name without it."""
    info = protocol.info
    if "bag_size" not in info.factors or "bag_size" in info.swept:
        return protocol
    fixed = {key: text for key, text in info.in_name.items() if key not in info.swept}
    in_name = fixed | {"bag_size": f"bag_size={_short(info.factors['bag_size'])}"} | info.in_name
    return protocol._replace(info=info.model_copy(update={"name": info.spell(info.stem, in_name), "in_name": in_name}))


def _applicable(suite: SuiteFile, data: Data) -> list[ProtocolSpec]:
    """The [[protocol]] tables for this dataset.

    One that needs samples or test rows which the dataset lacks is skipped if the suite has other datasets and this one
    keeps a protocol. Otherwise it is an error.
    """
    name = data.info.name
    specs = suite.spec.protocol or ([ProtocolSpec(name=SAMPLES)] if data.samples else _DEFAULTS)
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


def _cases(spec: ProtocolSpec, suite: SuiteFile, data: Data) -> list[PlannedProtocol]:
    """One [[protocol]] table at each point of the sweep."""
    stem = spec.label or spec.name
    if spec.name == SAMPLES:
        return [PlannedProtocol(ProtocolInfo(name=stem), data.samples)]
    given = _arguments(spec, spec.model_extra or {}, suite)
    protocols = []
    for point in cases.swept(suite.spec.sweep, _types(spec, suite)):
        in_name = _fixed_in_name(spec, given, point, data) | point.in_name
        name = ProtocolInfo.spell(stem, in_name)
        arguments = given | _arguments(spec, point.values, suite)
        try:
            source = bag_source(spec.name, arguments, data, spec.within)
        except (ValueError, TypeError) as error:
            raise InputError(f"Protocol '{name}' on {data.info.name}: {str(error).removesuffix('.')}.") from error
        factors = {key: as_level(value) for key, value in source.factors.items() if value is not None}
        info = ProtocolInfo(
            name=name, stem=stem, factors=factors | point.levels, in_name=in_name, swept=list(point.values)
        )
        protocols.append(PlannedProtocol(info, source))
    return protocols


def _fixed_in_name(spec: ProtocolSpec, given: dict[str, Any], point: cases.Point, data: Data) -> dict[str, str]:
    """The arguments that are not swept, but that a protocol's name shows."""
    shown = {key: given[key] for key in _IN_NAMES if key in given and key not in point.values}
    if spec.within:
        shown["within"] = data.column if spec.within is True else spec.within
    return {key: f"{key}={_short(value)}" for key, value in shown.items() if value is not None and not spec.label}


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


def _short(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return format(value, "g") if isinstance(value, int | float) else str(value)
