"""Columns that are set aside: they are not features, but say where a row belongs, such as its patient or week."""

import re
from collections.abc import Callable
from contextlib import suppress

import numpy as np
import pandas as pd

from priorbench.datasets.columns.dates import DATE, date_readings, formatted_dates
from priorbench.datasets.columns.labels import NO_VALUE, NO_VALUE_OR_A_NAME, describe_merges, marked_missing
from priorbench.datasets.columns.times import sortable_times
from priorbench.datasets.formats.cells import Column, spellings
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options, fold, has_name
from priorbench.errors import InputError

# A number that has no zero to lose, and few enough digits for a float.
_PLAIN_NUMBER = re.compile(r"(?=.{1,15}$)-?(0|[1-9]\d*)([.,](0|\d*[1-9]))?", re.ASCII)


def as_written(column: Column) -> np.ndarray:
    """Return a column's cells as text, without outer spaces. An empty cell is the empty text."""
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        return np.where(np.isnat(column), "", np.datetime_as_string(column, unit="auto"))
    rows, texts = spellings(column)
    return np.array([text.strip() for text in texts])[rows]


def parse_aside(name: str, column: Column, options: Options, notes: list[str]) -> np.ndarray:
    """Parse a column as datetime64, as floats if they keep its spelling, or else as text.

    A missing value becomes NaT, NaN or the empty text.
    """
    if isinstance(column, np.ndarray):
        return column
    codes, levels = _levels(name, as_written(column), options, notes, exact=isinstance(column, pd.Categorical))
    dates = _dates(levels, options)
    if dates is not None:
        return np.append(dates, np.array("NaT", dates.dtype))[codes]
    if all(map(_PLAIN_NUMBER.fullmatch, levels)) and not has_name(options.categorical, name):
        return np.array([*map(canonical_number, levels), "nan"], dtype=float)[codes]
    return np.array([*levels, ""])[codes]


def name_groups(name: str, written: np.ndarray, options: Options, notes: list[str]) -> pd.Categorical:
    """Divide rows by the column `name`, whose cells in all the files together are `written`.

    The categories keep their spelling, except that dates are named like 2024-01-31. Times and numbers ascend, and
    other values stand in the order in which they first occur. A row without a value is NaN.
    """
    codes, levels = _levels(name, written, options, notes, exact=False)
    names = np.array(levels, dtype=str)
    places = np.arange(len(levels))
    dates = _dates(levels, options)
    if dates is not None:
        names = np.datetime_as_string(dates, unit="auto" if dates.dtype == "M8[us]" else None)
        places = dates
    elif levels:
        numbers = list(map(canonical_number, levels))
        if all(numbers):
            places = np.array(numbers, dtype=float)
        with suppress(InputError):  # they need not be times
            places = sortable_times(name, levels, options)
    categories = pd.unique(names[places.argsort(kind="stable")])
    new_codes = np.append(pd.Index(categories).get_indexer(names), -1)
    return pd.Categorical.from_codes(new_codes[codes], pd.Index(categories, dtype=object))


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype.kind == "U" else pd.isna(values)


def check_complete(name: str, values: np.ndarray, where: Callable[[int], str], among: np.ndarray | bool = True) -> None:
    """Raise InputError if a value is missing in any of the rows that the mask `among` selects."""
    gaps = np.flatnonzero(is_missing(values) & among)
    if len(gaps):
        raise InputError(f"{where(int(gaps[0]))} has no value for {name!r}, which every row needs. Fill it in.")


def _levels(
    name: str, written: np.ndarray, options: Options, notes: list[str], *, exact: bool
) -> tuple[np.ndarray, list[str]]:
    """Return each row's code (-1 without a value) and the distinct values, in the order in which they first occur.

    Values that differ only in letter case or spaces are one, under its commonest spelling. So are 7 and 7.0.
    """
    exact = exact or has_name(options.categorical, name)
    rows, distinct = pd.factorize(written)
    texts = distinct.tolist()
    absent = marked_missing(texts, options.missing, frozenset() if exact else NO_VALUE)
    doubtful = marked_missing(texts, (), frozenset() if exact else NO_VALUE_OR_A_NAME)
    others = set(texts) - absent - doubtful
    if others and all(canonical_number(text) or re.match(DATE, text) for text in others):
        absent |= doubtful  # among words, NA may be North America
    variants: dict[str, list[int]] = {}
    for at, text in enumerate(texts):
        if text not in absent:
            key = text if exact else re.sub(r"^(-?\d+)\.0$", r"\1", fold(text))
            variants.setdefault(key, []).append(at)
    sizes = np.bincount(rows)
    codes = np.full(len(texts), -1)
    for code, members in enumerate(variants.values()):
        codes[members] = code
    merged = [[texts[at] for at in members] for members in variants.values() if len(members) > 1]
    notes += describe_merges(name, merged, exact=False)
    return codes[rows], [texts[max(members, key=sizes.__getitem__)] for members in variants.values()]


def _dates(texts: list[str], options: Options) -> np.ndarray | None:
    """Return the texts as dates, or None if they are no dates or have more than one reading."""
    if not texts:
        return None
    if options.date_format:
        dates = formatted_dates(texts, options.date_format)
        if not np.isnat(dates).any():
            return dates
    readings = list(date_readings(texts).values())
    return readings[0] if readings and all((other == readings[0]).all() for other in readings) else None
