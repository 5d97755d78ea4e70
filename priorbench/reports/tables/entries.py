"""A suite's cases with the levels of their factors, as a table or a plot arranges them."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

from priorbench.reports.tables.scores import Condition, Scores
from priorbench.results import Level

Key = tuple[Level, ...]  # a level of each of some factors: a row, a column, a panel or a line


class Entry(NamedTuple):
    """One method under one condition."""

    condition: Condition
    method: str
    levels: dict[str, Level]  # of its factors, and of "dataset", "protocol" and "method"

    def key(self, factors: Sequence[str]) -> Key:
        return tuple(self.levels[factor] for factor in factors)


def entries_of(
    scores: Scores,
    conditions: Sequence[Condition],
    methods: Sequence[str],
    shown: Collection[str],
    averaged_over: Collection[str] = (),
) -> list[Entry]:
    """The cases that have all the factors in `shown`. Their names leave those out, and those in `averaged_over`."""
    entries = []
    for condition in conditions:
        for method in methods:
            levels = scores.section.case(*condition, method).columns(apart={*shown, *averaged_over})
            if levels.keys() >= set(shown):
                entries.append(Entry(condition, method, levels))
    for sharing in grouped(entries, ["method", *shown]).values():
        if len({entry.method for entry in sharing}) > 1:  # only their full names tell them apart
            for entry in sharing:
                entry.levels["method"] = entry.method
    return entries


def condition_factors(entries: Sequence[Entry]) -> list[str]:
    """What names their conditions: the dataset, and the protocol too where a dataset has several."""
    has_several = len(grouped(entries, ["dataset", "protocol"])) > len(grouped(entries, ["dataset"]))
    return ["dataset", "protocol"] if has_several else ["dataset"]


def grouped(entries: Sequence[Entry], factors: Sequence[str]) -> dict[Key, list[Entry]]:
    """The entries at each combination of levels. Numbers come by size, and names in the order of the run."""
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.key(factors)].append(entry)
    positions: list[dict[Level, int]] = [{} for _ in factors]
    for key in groups:
        for position, level in zip(positions, key, strict=True):
            position.setdefault(level, len(position))

    def place(key: Key) -> list[tuple[bool, float]]:
        return [
            (True, position[level]) if isinstance(level, str) else (False, level)
            for position, level in zip(positions, key, strict=True)
        ]

    return {key: groups[key] for key in sorted(groups, key=place)}
