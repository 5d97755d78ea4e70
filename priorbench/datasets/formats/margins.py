"""Rows that are as wide as the data but are none: further rows of a header, and totals."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.datasets.formats.numbers import is_missing_number, looks_numeric, mask, number_column_as
from priorbench.datasets.formats.options import Options, fold

_MOST_FURTHER_ROWS = 3
_MOST_COLUMNS = 200
_ROWS_TO_JUDGE = 10
_SAMPLE_ROWS = 1000
# What Qualtrics, EcoTaxa and Orange write under a column's name.
_DESCRIPTOR = re.compile(
    r'\{"?importid.*|\[[ft]\]|[cdstimw]|discrete|continuous|string|text|time|class|meta|ignore|weight'
)


class FurtherRows(NamedTuple):
    """The rows below the names that seem to describe the columns, as questions, types and units do."""

    number: int = 0
    is_certain: bool = True  # they hold a program's marks, or words above numbers
    witnesses: tuple[int, ...] = ()  # the columns in which the last of them has a word that the first rows lack

    def are_data(self, columns: list[pa.Array], row: int) -> bool:
        """Return whether such a word, in this `row` of the whole table, occurs further down."""
        return any(pc.index(columns[at][row + 1 :], columns[at][row]).as_py() >= 0 for at in self.witnesses)


def further_header_rows(below: list[list[str]], width: int, options: Options) -> FurtherRows:
    """Find them among the first rows `below` the names."""
    rows = [[fold(cell) for cell in (cells + [""] * width)[: min(width, _MOST_COLUMNS)]] for cells in below]
    most = min(_MOST_FURTHER_ROWS, len(rows) - 1)
    found = FurtherRows()
    if most < 1:
        return found
    data = np.array(rows[most:], dtype=object)
    is_number, is_gap = _numbers_and_gaps(data[:50], options)
    is_numeric = is_number.sum(axis=0) > (~is_number & ~is_gap).sum(axis=0)
    values = [set(column) for column in data.T]
    has_few_values = np.array([len(data) >= _ROWS_TO_JUDGE and len(one) <= len(data) / 4 for one in values])
    for position, cells in enumerate(rows[:most]):
        (numbers,), (gaps,) = _numbers_and_gaps(np.array([cells], dtype=object), options)
        if numbers[is_numeric].any():
            break
        is_new = np.array([cell not in one for cell, one in zip(cells, values, strict=True)])
        is_described = all(_DESCRIPTOR.fullmatch(cell) for cell in cells if cell) and is_new[~gaps].any()
        is_question = np.array([cell.endswith(("?", ":")) or cell.count(" ") > 3 for cell in cells])
        has_evidence = (~gaps & (is_numeric | (has_few_values & is_question))).any() or (
            ~gaps & has_few_values
        ).sum() >= 2
        is_repeated = any(
            cells[at] == other[at]
            for other in rows[position + 1 : most]
            for at in np.flatnonzero(~gaps & has_few_values)
        )
        is_ruled = sum(map(bool, cells)) > 1 and all(set(cell) <= {"-"} for cell in cells)  # a line, or "no unit"
        if is_described or is_ruled or (has_evidence and is_new[~gaps].all() and not is_repeated and len(data) > 1):
            # One word above numbers, beside rare categories, may be a row with a gap.
            has_units = (~gaps & is_numeric).sum() > (~gaps & ~is_numeric).any()
            is_certain = is_ruled or (is_new[~gaps].all() and (is_described or has_units))
            is_certain |= found.number > 0 and found.is_certain
            found = FurtherRows(position + 1, bool(is_certain), tuple(np.flatnonzero(is_new & ~gaps)))
    return found


def marked_target(names: list[str], further: list[list[str]]) -> str | None:
    """Return the column that a further row of the header calls the class, as Orange's does."""
    for cells in further:
        words = list(map(fold, cells[: len(names)]))
        if words.count("class") == 1 and all(_DESCRIPTOR.fullmatch(word) for word in words if word):
            return names[words.index("class")]
    return None


def leaves_a_gap(columns: list[pa.Array]) -> bool:
    """Return whether the last row alone is empty in some column, as totals are under names and labels."""
    blanks = (mask(pc.equal(pc.utf8_trim_whitespace(column), "")) for column in columns)
    return any(blank[-1] and not blank[:-1].any() for blank in blanks)


def ends_with_totals(columns: list[pa.Array]) -> bool:
    """Return whether the last row holds only numbers, of which half or more are the sums of their columns."""
    if not columns or len(columns[0]) < 5:
        return False
    filled = [column for column in columns[:_MOST_COLUMNS] if column[-1].as_py().strip()]
    if not filled or not looks_numeric(pa.array([column[-1].as_py().strip() for column in filled])).all():
        return False
    tried = filled[:6]
    return sum(_ends_with_its_sum(column) for column in tried) >= len(tried) / 2


def _ends_with_its_sum(column: pa.Array) -> bool:
    sample = pc.utf8_trim_whitespace(column[-_SAMPLE_ROWS:])
    for mark in ".,":
        if not _stands_out(number_column_as(sample, mark)):  # spares parsing the whole of nearly every column
            continue
        values = number_column_as(pc.utf8_trim_whitespace(column), mark)
        above = np.nan_to_num(values[:-1])
        decimals = re.search(rf"\{mark}(\d+)", column[-1].as_py())
        rounding = 10.0 ** -len(decimals[1]) * np.sqrt(len(above)) if decimals else 0.5
        is_sum = abs(above.sum() - values[-1]) <= rounding + 1e-9 * abs(values[-1])
        if is_sum and np.count_nonzero(above) > 2 and _stands_out(values):
            return True
    return False


def _stands_out(values: np.ndarray) -> bool:
    """Return whether the last value is much the largest. A total that is not could be one of the values."""
    return bool(np.abs(np.nan_to_num(values[:-1])).max() < abs(values[-1]) / 1.2 < np.inf)


def _numbers_and_gaps(cells: np.ndarray, options: Options) -> tuple[np.ndarray, np.ndarray]:
    flat = pa.array(cells.ravel(), pa.string())
    return looks_numeric(flat).reshape(cells.shape), mask(is_missing_number(flat, options)).reshape(cells.shape)
