"""Turns a suite's [[protocol]] tables into protocols."""

import dataclasses

from priorbench.core import protocols
from priorbench.errors import InputError
from priorbench.suites.files import SuiteFile, suggest
from priorbench.suites.schema import ProtocolSpec

_CLASSES: dict[str, type[protocols.Protocol]] = {
    "app": protocols.APP,
    "upp": protocols.UPP,
    "npp": protocols.NPP,
    "dirichlet": protocols.Dirichlet,
    "tweak-one": protocols.TweakOne,
}
_DEFAULTS = [ProtocolSpec(name="app", classes="two"), ProtocolSpec(name="upp", classes="more")]


def protocols_for(suite: SuiteFile, dataset: str, n_classes: int) -> dict[str, protocols.Protocol]:
    """Label -> protocol, sorted by label, for those that apply to this many classes."""
    specs = [spec for spec in suite.spec.protocol or _DEFAULTS if spec.applies_to(n_classes)]
    labels = [_label(spec, with_size=False) for spec in specs]
    labels = [_label(spec, with_size=labels.count(label) > 1) for spec, label in zip(specs, labels, strict=True)]
    built = {}
    for label, spec in zip(labels, specs, strict=True):
        if label in built:
            raise InputError(f"{suite.path}: two protocols are called '{label}'. Give each its own 'label'.")
        params = spec.model_dump(exclude={"name", "label", "classes"}, exclude_none=True)
        valid = {field.name for field in dataclasses.fields(_CLASSES[spec.name])} - {"random_state"}
        for key in params.keys() - valid:
            raise InputError(f"{suite.path}: protocol '{spec.name}' has no key '{key}'. {suggest(key, valid)}")
        try:
            built[label] = _CLASSES[spec.name](**params)
            built[label].count(n_classes)
        except ValueError as error:
            raise InputError(f"Protocol '{label}' on {dataset}: {error}.") from error
    return dict(sorted(built.items()))


def _label(spec: ProtocolSpec, *, with_size: bool) -> str:
    if spec.label:
        return spec.label
    shown = {"alpha": spec.alpha, "rho": spec.rho, "bag_size": spec.bag_size if with_size else None}
    parts = [
        f"{key}={value if isinstance(value, list) else format(value, 'g')}"
        for key, value in shown.items()
        if value is not None
    ]
    return f"{spec.name}({', '.join(parts)})" if parts else spec.name
