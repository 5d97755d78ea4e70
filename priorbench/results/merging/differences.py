"""Finds what keeps two suites' results from standing in one table."""

import math
from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from priorbench.common.wording import listing
from priorbench.results.factors import DatasetInfo
from priorbench.results.manifest import Section
from priorbench.results.run import Outcome

_OF_SPLITS = ("seed", "splits", "test_size")
_NOISE = 0.01  # of a value, between kinds of processor


class Side(NamedTuple):
    """One run's part in a suite."""

    section: Section
    outcomes: list[Outcome]


def differences(first: Side, second: Side) -> Iterator[str]:
    """Each as the end of a sentence that begins with the two runs. The most telling comes first."""
    one, other = first.section, second.section
    yield from _in_keys("splits", *({key: side.settings.get(key) for key in _OF_SPLITS} for side in (one, other)))
    yield from _in_keys("sweeps", one.sweep, other.sweep)
    loaded = [{info.name: info for info in side.datasets if info.source} for side in (one, other)]
    for name in (name for name in loaded[0] if name in loaded[1]):
        yield from _in_dataset(loaded[0][name], loaded[1][name])
    if loaded[0].keys() != loaded[1].keys():  # otherwise their bags have just been compared, however they were spelt
        yield from _in_keys("bags", *({"protocols": side.settings.get("protocols")} for side in (one, other)))
    shared = (one.settings.keys() & other.settings.keys()) - {"tables", "protocols"}
    yield from _in_keys("settings", *({key: side.settings[key] for key in sorted(shared)} for side in (one, other)))
    yield from _in_methods(one, other)
    yield from _in_records(first.outcomes, second.outcomes)


def _in_keys(what: str, one: Mapping[str, Any], other: Mapping[str, Any]) -> Iterator[str]:
    for key in {**one, **other}:
        if one.get(key) != other.get(key):
            yield f"differ in their {what}: {key} is {one.get(key)} in the first and {other.get(key)} in the second"


def _in_dataset(one: DatasetInfo, other: DatasetInfo) -> Iterator[str]:
    def hashes(key: str, meaning: str) -> Iterator[str]:
        if key in one.identity and key in other.identity and one.identity[key] != other.identity[key]:
            yield f"differ in their {key} of {one.name}: {meaning}"

    both = (one, other)
    sizes = {"rows", "features", "classes"}
    yield from _in_keys(f"data of {one.name}", *(info.model_dump(include=sizes) for info in both))
    yield from hashes("data", "the rows have other values, or were read with other keys")
    if not (one.identity and other.identity):
        yield from _in_keys(f"data of {one.name}", *({"the SHA-256": info.sha256[:12]} for info in both))
    designs = (info.splits.model_dump(include={"count", "description", "identity"}) for info in both)
    yield from _in_keys(f"splits of {one.name}", *designs)
    yield from hashes("splits", "the training rows or their folds are chosen with other keys")
    yield from hashes("scaling", "one run standardises the features, and the other does not")
    names = ({"the protocol": listing(protocol.name for protocol in info.protocols)} for info in both)
    yield from _in_keys(f"bags of {one.name}", *names)
    for protocol in one.protocols:
        yield from _in_keys(f"bags of {one.name}", protocol.factors, other.protocol(protocol.name).factors)
    yield from hashes("bags", "they are drawn with other keys, or come from other files")


def _in_methods(one: Section, other: Section) -> Iterator[str]:
    for ours, theirs in product(one.methods, other.methods):
        if ours.name == theirs.name:
            what = f"method {ours.name}"
            shared = sorted(ours.factors.keys() & theirs.factors.keys())
            yield from _in_keys(what, *({key: info.factors[key] for key in shared} for info in (ours, theirs)))
            known = {side.study.definitions.get(ours.name) if side.study else None for side in (one, other)}
            if len(known - {None}) > 1:
                yield f"differ in their {what}: it has other keys or other code. Give one of them another label"


def _in_records(first: list[Outcome], second: list[Outcome]) -> Iterator[str]:
    """What the tasks saw, on each split that both have, and what they gave where both ran the same one."""
    splits = [{(one.dataset, one.split): one for one in side if one.ok} for side in (first, second)]
    for key in (key for key in splits[0] if key in splits[1]):
        one, other = splits[0][key], splits[1][key]
        names = ["test_rows", "train_prevalence", *(f"true_{at}" for at in range(len(one.record.values)))]
        ours, theirs = one.arrays(*names), other.arrays(*names)
        for name in (name for name in ours if name in theirs):
            if ours[name].shape != theirs[name].shape or not np.allclose(ours[name], theirs[name], equal_nan=True):
                what = "bags" if name.startswith("true_") else "splits"
                yield f"differ in their {what} of {one.dataset}: those of split {one.split} hold other rows"
    tasks = {(one.dataset, one.method, one.split): one.record.values for one in first if one.ok}
    for other in (one for one in second if one.ok):
        metric = other.section.leading_metric
        for protocol, values in tasks.get((other.dataset, other.method, other.split), {}).items():
            pair = values.get(metric, math.nan), other.record.values.get(protocol, {}).get(metric, math.nan)
            if not (any(map(math.isnan, pair)) or math.isclose(*pair, rel_tol=_NOISE, abs_tol=1e-9)):
                yield (
                    f"differ in their method {other.method}: on split {other.split} of {other.dataset}, its {metric} "
                    f"is {pair[0]:.4g} in the first and {pair[1]:.4g} in the second. Leave it out of one run"
                )
