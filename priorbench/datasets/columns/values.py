"""Parse a column's cells as numbers, categories or documents."""

import re
from collections import Counter
from collections.abc import Mapping
from types import MappingProxyType

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import counted, listing, quoted
from priorbench.datasets.columns.labels import NO_VALUE, describe_merges, marked_missing, merge_spellings
from priorbench.datasets.formats import numbers
from priorbench.datasets.formats.cells import Cells, Column, spellings
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options
from priorbench.errors import InputError

_NO_CATEGORY = NO_VALUE | {"na", "n/a", "n.a.", "null"}


def parse_numbers(
    columns: dict[str, Column],
    cells: Cells,
    options: Options,
    notes: list[str],
    labelled: Mapping[str, tuple[str, str]] = MappingProxyType({}),
) -> dict[str, np.ndarray]:
    """Parse those of `columns` that hold numbers, and leave the others out of the result.

    The columns are read together, because one of them can show which decimal mark another one uses. For a new
    file, `labelled` has the `Scale.spelling` of the labelled data's columns.
    """

    def number_columns(texts: dict[str, pa.Array]) -> list[numbers.NumberColumn]:
        trimmed = ((name, pc.utf8_trim_whitespace(text)) for name, text in texts.items())
        found = (numbers.as_number_column(name, text, options, cells.where) for name, text in trimmed)
        return [column for column in found if column is not None]

    parsed = {
        name: column for name, column in columns.items() if isinstance(column, np.ndarray) and column.dtype == float
    }
    texts = {name: text for name, text in columns.items() if isinstance(text, pa.Array)}
    plain = {}
    if cells.dot_is_usual and options.decimal != "," and (".", ",") not in labelled.values():
        tried = {name: numbers.plain_floats(pc.utf8_trim_whitespace(text)) for name, text in texts.items()}
        plain = {name: floats for name, floats in tried.items() if floats is not None}
    written = number_columns({name: text for name, text in texts.items() if name not in plain})
    if any(_may_have_decimal_comma(column) for column in written):
        # The plain columns may then settle the decimal mark, or be ambiguous themselves.
        written = number_columns(texts)
        plain = {}
    evidence = {column.marks[0] for column in written if len(column.marks) == 1}
    reinterpreted: dict[str, list[str]] = {}
    for column in written:
        spelling = labelled.get(column.name, ("", ""))
        mark = numbers.choose_mark(column, evidence, spelling, cells.dot_is_usual, cells.where)
        parsed[column.name] = numbers.to_floats(column, mark)
        if column.has_marks and mark == ",":
            reinterpreted.setdefault("',' is read as the decimal mark", []).append(column.name)
        elif numbers.mask(pc.match_substring(column.cells, ",")).any():
            reinterpreted.setdefault("',' is read as separating thousands", []).append(column.name)
        if column.unit:
            reinterpreted.setdefault(f"the unit {column.unit!r} is ignored", []).append(column.name)
    notes += [f"{what} in {quoted(names, 4)}" for what, names in reinterpreted.items()]
    words = sum((column.missing_words for column in written), Counter[str]())
    if words:
        tally = listing(f"{word!r} ({counted(times, 'cell')})" for word, times in words.items())
        notes.append(f"read as missing in numeric columns: {tally}")
    return {name: _finite(name, values, cells, options) for name, values in (parsed | plain).items()}


def _may_have_decimal_comma(column: numbers.NumberColumn) -> bool:
    return "." not in column.marks or (len(column.marks) == 2 and column.has_marks)


def _finite(name: str, values: np.ndarray, cells: Cells, options: Options) -> np.ndarray:
    """Replace the user's codes for a missing value, such as -999, with NaN, and refuse infinite values."""
    codes = [float(number) for number in map(canonical_number, options.missing) if number]
    if codes:
        values = np.where(np.isin(values, codes), np.nan, values)
    if np.isinf(values).any():
        raise InputError(
            f"column {name!r} has an infinite value in {cells.where(int(np.isinf(values).argmax()))}. "
            "Replace it with a number, or leave the cell empty."
        )
    return values


def parse_categories(name: str, column: Column, options: Options, notes: list[str], *, exact: bool) -> pd.Categorical:
    """Parse a column as categories. Unless `exact`, similar spellings merge, and words such as "n/a" are missing."""
    rows, texts = spellings(column)
    absent = marked_missing(texts, options.missing, frozenset() if exact else _NO_CATEGORY)
    codes, levels, merged = merge_spellings(rows, texts, absent, exact=exact)
    notes += describe_merges(name, merged, exact)
    words = sorted(text for text in absent if text.strip())
    if words:
        notes.append(f"{name!r}: {quoted(words)} is read as missing, which is a category of its own")
    return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))


def parse_documents(column: Column) -> pd.Series:
    rows, texts = spellings(column)
    documents = np.array([re.sub(r"\r\n?", "\n", text).strip() for text in texts], dtype=object)
    return pd.Series(documents[rows], dtype=object)
