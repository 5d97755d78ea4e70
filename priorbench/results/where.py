"""`where`: the part of a suite's cases that has given levels of some factors."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from priorbench.common.wording import listing, suggest
from priorbench.errors import InputError
from priorbench.results.factors import Level, Part, as_level
from priorbench.results.manifest import BASE_METHOD, Section

Where = Mapping[str, Any]  # a factor -> a level, or a list of levels
ANY_LEVEL = ""  # of a dataset that was not loaded


class Chosen(NamedTuple):
    conditions: list[tuple[str, str]]  # a dataset and a protocol each
    methods: list[str]


def wanted_levels(given: Any) -> list[Level]:
    """The levels that a value of `where` names. A list may also be one level, such as a training prevalence."""
    plain = given.tolist() if isinstance(given, np.generic | np.ndarray) else given
    if isinstance(plain, list | tuple | set | range):
        return [level for one in plain for level in wanted_levels(one)] + [as_level(list(plain))]
    return [as_level(plain)]


def choose(section: Section, conditions: list[tuple[str, str]], where: Where) -> Chosen:
    """Narrow a section's conditions and methods. Raises InputError for a factor or a level that it lacks.

    A method without a factor stays, since its results hold at every level. A protocol without it goes, since its bags
    are not those that were asked for.
    """
    if not isinstance(where, Mapping):
        raise InputError(f"'where' is {where!r}. Give a factor and its level, such as {{'bag_size': 500}}.")
    of_conditions = {}
    for name, protocol in conditions:
        dataset = section.dataset(name)
        of_conditions[name, protocol] = _levels("protocol", dataset.protocol(protocol)) | _levels("dataset", dataset)
    of_methods: dict[str, dict[str, list[Level]]] = {
        info.name: _levels("method", info) | {"method": list(info.aliases), BASE_METHOD: [info.stem]}
        for info in section.methods
    }
    everything: list[dict[str, list[Level]]] = [*of_conditions.values(), *of_methods.values()]
    for factor, given in where.items():
        known = list(dict.fromkeys(level for levels in everything for level in levels.get(factor, ())))
        if not known:
            factors = {name for levels in everything for name in levels}
            raise InputError(f"'where' names '{factor}', which is no factor here.{suggest(str(factor), factors)}")
        wanted = wanted_levels(given)
        if not ({wanted[-1], ANY_LEVEL} & set(known) or set(wanted[:-1] or wanted) <= set(known)):
            raise InputError(f"'where' asks for {factor} = {given!r}, but its levels are {listing(known, 20)}.")
        accepted = {*wanted, ANY_LEVEL}
        is_of_methods = any(factor in levels for levels in of_methods.values())
        of_methods = {key: one for key, one in of_methods.items() if accepted & set(one.get(factor, accepted))}
        of_conditions = {
            key: one
            for key, one in of_conditions.items()
            if accepted & set(one.get(factor, accepted if is_of_methods else ()))
        }
    if not of_conditions or not of_methods:
        raise InputError(f"No result has {in_words(where)} together. Leave one of them out of 'where'.")
    return Chosen(list(of_conditions), list(of_methods))


def _levels(column: str, part: Part) -> dict[str, list[Level]]:
    """All that selects a part: the level of each factor, and under `column` its names."""
    names: list[Level] = [part.without(part.swept), part.name, part.stem]
    return {factor: [level] for factor, level in part.factors.items()} | ({column: names} if part.name else {})


def in_words(where: Where) -> str:
    def levels(given: Any) -> str:
        wanted = wanted_levels(given)
        return " or ".join(map(str, wanted[:-1] or wanted))

    return ", ".join(f"{factor} = {levels(given)}" for factor, given in where.items())
