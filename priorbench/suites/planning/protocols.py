"""Turns a suite's [[protocol]] tables into sources of bags."""

from typing import Any

from pydantic import TypeAdapter, ValidationError

from priorbench.errors import InputError
from priorbench.suites.experiments.bags import PROTOCOLS, BagSource, bag_source, keys_of
from priorbench.suites.experiments.data import Data
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import ProtocolSpec
from priorbench.wording import suggest

_DEFAULTS = [ProtocolSpec(name="app", classes="two"), ProtocolSpec(name="upp", classes="more")]
_IN_LABELS = ("alpha", "rho")


def bag_sources(suite: SuiteFile, data: Data) -> dict[str, BagSource]:
    """Label -> source, sorted by label, for those that apply to the data's number of classes."""
    built = []
    for spec in suite.spec.protocol or _DEFAULTS:
        arguments = _arguments(spec, suite)
        if spec.applies_to(len(data.info.classes)):
            shown = {key: arguments[key] for key in _IN_LABELS if key in arguments}
            try:
                built.append((spec, shown, bag_source(spec.name, arguments, data)))
            except (ValueError, TypeError) as error:
                raise InputError(f"Protocol '{_label(spec, shown)}' on {data.info.name}: {error}.") from error
    short = [_label(spec, shown) for spec, shown, _ in built]
    sources = {}
    for label, (spec, shown, source) in zip(short, built, strict=True):
        if short.count(label) > 1 and "bag_size" in source.factors:
            label = _label(spec, shown | {"bag_size": source.factors["bag_size"]})
        if label in sources:
            raise InputError(f"{suite.path}: two protocols are called '{label}'. Give each its own 'label'.")
        sources[label] = source
    return dict(sorted(sources.items()))


def _arguments(spec: ProtocolSpec, suite: SuiteFile) -> dict[str, Any]:
    if spec.name not in PROTOCOLS:
        raise InputError(f"{suite.path}: unknown protocol '{spec.name}'.{suggest(spec.name, PROTOCOLS)}")
    types, arguments = keys_of(PROTOCOLS[spec.name]), {}
    for key, value in (spec.model_extra or {}).items():
        if key not in types:
            valid = [*types, *ProtocolSpec.model_fields]
            raise InputError(f"{suite.path}: protocol '{spec.name}' has no key '{key}'.{suggest(key, valid)}")
        try:
            arguments[key] = TypeAdapter(types[key]).validate_python(value, strict=True)
        except ValidationError as error:
            problem = error.errors()[0]["msg"].replace("Input should", "it should")
            raise InputError(f"{suite.path}: in protocol '{spec.name}', '{key}' is {value!r}: {problem}.") from None
    return arguments


def _label(spec: ProtocolSpec, shown: dict[str, Any]) -> str:
    parts = [f"{key}={format(value, 'g') if isinstance(value, int | float) else value}" for key, value in shown.items()]
    return spec.label or (f"{spec.name}({', '.join(parts)})" if parts else spec.name)
