"""The bags of new rows: one for each source, or one for each value of some columns."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from priorbench.datasets.columns.aside import name_groups
from priorbench.datasets.formats.options import Options
from priorbench.estimation.sources import Source

_NO_VALUE = "(no value)"
_NUMBERED = re.compile(r"(?P<word>[^\W\d]\D*)(?P<number>\d{1,18})")  # such as w2 or Week 10
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


class Part(NamedTuple):
    """The rows of one source that belong to one bag."""

    source: Source
    rows: np.ndarray


class Bag(NamedTuple):
    key: tuple[str, ...]  # the source's name, or a value of each column
    parts: list[Part]  # by the sources' names, so that the order of the arguments changes no draw

    @property
    def name(self) -> str:
        return " / ".join(self.key)

    @property
    def size(self) -> int:
        return sum(len(part.rows) for part in self.parts)

    def take(self, positions: np.ndarray) -> list[Part]:
        """The rows at these ascending positions in the bag."""
        starts = np.cumsum([0, *(len(part.rows) for part in self.parts)])
        pieces = np.split(positions, positions.searchsorted(starts[1:-1]))
        parts = zip(self.parts, pieces, starts[:-1], strict=True)
        return [Part(part.source, part.rows[piece - start]) for part, piece, start in parts if len(piece)]


def whole(source: Source) -> Bag:
    return Bag((source.name,), [Part(source, np.arange(source.X.shape[0]))])


def divided(sources: Sequence[Source], by: Sequence[str], options: Options, notes: list[str]) -> list[Bag]:
    """A bag for each combination of the columns' values, whichever sources it is in, ordered by the first column."""
    columns = [
        _in_order(name_groups(name, np.concatenate([source.by[name] for source in sources]), options, notes))
        for name in by
    ]
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        combined = codes * len(column.categories) + column.codes
        _, firsts, codes = np.unique(combined, return_index=True, return_inverse=True)
    values = (np.asarray(column[firsts]).tolist() for column in columns)
    bags = [Bag(key, []) for key in zip(*values, strict=True)]
    ends = np.cumsum([source.X.shape[0] for source in sources])
    for source, own in sorted(zip(sources, np.split(codes, ends[:-1]), strict=True), key=lambda pair: pair[0].name):
        order = own.argsort(kind="stable")
        present, starts = np.unique(own[order], return_index=True)
        for code, rows in zip(present, np.split(order, starts[1:]), strict=True):
            bags[code].parts.append(Part(source, rows))
    return bags


def _in_order(values: pd.Categorical) -> pd.Categorical:
    """Months, and names that differ only in their numbers, ascend. The rows without a value come last."""
    names = list(values.categories)
    months = [_month(name) for name in names]
    if all(months):
        turns = np.diff([*months, *months[:1]]) < 0
        if turns.sum() > 1:  # with one turn they are in order already, perhaps over a new year
            names.sort(key=_month)
    else:
        numbered = [_NUMBERED.fullmatch(name) for name in names]
        numbers = {match[0]: int(match["number"]) for match in numbered if match}
        if all(numbered) and len({match["word"].lower() for match in numbered if match}) == 1:
            names.sort(key=numbers.__getitem__)
    return values.set_categories(list(dict.fromkeys([*names, _NO_VALUE]))).fillna(_NO_VALUE)


def _month(name: str) -> int:
    """From 1 to 12, or 0 for anything else."""
    start = name.lower().removesuffix(".")
    return next((number for number, month in enumerate(_MONTHS, 1) if len(start) > 2 and month.startswith(start)), 0)
