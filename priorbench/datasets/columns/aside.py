"""Columns that are set aside: they are not features, but say where a row belongs, such as its patient or week."""

import re
import warnings
from collections.abc import Callable
from decimal import Decimal

import numpy as np
import pandas as pd

from priorbench.datasets.columns.values import parse_categories
from priorbench.datasets.formats.cells import Column
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options
from priorbench.errors import InputError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]\d\d?:\d\d.*)?$"
)
_YEAR_AND_MONTH = rf"(?i)^((19|20)\d\d[-/]\d\d?|\d\d?/\d{{4}}|{_MONTH}[- ]\d{{4}})$"


def parse_aside(name: str, column: Column, options: Options, notes: list[str]) -> np.ndarray:
    """Parse a column as floats, datetime64 or text. A missing value becomes NaN, NaT or the empty text."""
    if isinstance(column, np.ndarray):
        return column
    found = parse_categories(name, column, options, notes, exact=isinstance(column, pd.Categorical))
    levels = list(found.categories)
    numbers = [canonical_number(level) for level in levels]
    if all(number and abs(Decimal(number)) < 2**53 for number in numbers):  # longer ids would merge as floats
        return np.array([*numbers, "nan"], dtype=float)[found.codes]
    dates = _as_dates(name, levels, notes)
    if dates is None:
        return np.array([*levels, ""])[found.codes]
    return np.append(dates, dates.dtype.type("NaT"))[found.codes]


def is_missing(values: np.ndarray) -> np.ndarray:
    return values == "" if values.dtype.kind == "U" else pd.isna(values)


def check_complete(name: str, values: np.ndarray, where: Callable[[int], str], among: np.ndarray | bool = True) -> None:
    """Raise InputError if a value is missing in any of the rows that the mask `among` selects."""
    gaps = np.flatnonzero(is_missing(values) & among)
    if len(gaps):
        raise InputError(f"{where(int(gaps[0]))} has no value for {name!r}, which every row needs. Fill it in.")


def _as_dates(name: str, texts: list[str], notes: list[str]) -> np.ndarray | None:
    """Parse the texts as dates. Return None if they are not dates, or if day and month could be swapped."""
    are_months = all(re.match(_YEAR_AND_MONTH, text) for text in texts)
    if not are_months and not all(re.match(DATE, text) for text in texts):
        return None
    readings = []
    for day_first in _day_orders(texts):
        try:
            with warnings.catch_warnings(action="ignore"):
                dates = pd.to_datetime(texts, format="mixed", dayfirst=day_first, utc=True)
        except ValueError:
            continue
        readings.append(dates.tz_localize(None).to_numpy("datetime64[us]"))
    if not readings or (readings[0] != readings[-1]).any():
        notes.append(f"{name!r} is kept as text, as its days and months are unclear; write dates like 2024-01-31")
        return None
    days = readings[0].astype("datetime64[M]" if are_months else "datetime64[D]")
    return days if (days == readings[0]).all() else readings[0]


def _day_orders(texts: list[str]) -> list[bool]:
    """Return the values of pandas' `dayfirst` under which all the dates are valid."""
    matches = [re.match(r"(\d\d?)([-/.])(\d\d?)[-/.]", text) for text in texts]
    starts = [match.groups() for match in matches if match]
    if not starts:
        return [False]
    orders = []
    if all(int(second) <= 12 for _, _, second in starts):
        orders.append(True)
    if all(int(first) <= 12 and separator != "." for first, separator, _ in starts):  # dots imply the day first
        orders.append(False)
    return orders
