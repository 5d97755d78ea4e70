"""Read dates as people write them. Where day, month and year could change places, every reading is given."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from priorbench.common.wording import setting
from priorbench.errors import InputError

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)|\d{4}年\d\d?月\d\d?日"
    rf"|\d\d?\.?[-/ ]?{_MONTH}[-/ ]?\d{{2,4}}|{_MONTH} \d\d?(st|nd|rd|th)?,? \d{{4}}"
)
_CLOCK = r"\d\d?[:.h]\d\d"
DATE = rf"(?i)^{_WEEKDAY}(({_DAY})((,? +|[t_:]| at ){_CLOCK}.*)?|{_MONTH} +\d\d? {_CLOCK}.* \d{{4}})$"
# Digits and marks in any layout, with a time of day or with a year, month and day among them.
TIMESTAMP = r"(?i)^[\d\W_t]*(\d:\d\d|(19|20)\d\d\W*[01]\d\W*[0-3]\d)[\d\W_tz]*([ap]m)?$"
_YEAR_AND_MONTH = rf"(?i)^((19|20)\d\d[-/](0?[1-9]|1[0-2])|(0?[1-9]|1[0-2])/\d{{4}}|{_MONTH}[- ]\d{{4}})$"
_THREE_NUMBERS = re.compile(r"(\d{1,4})([-/.年])(\d\d?)[-/.月](\d{1,4})日?(?:,? +|[Tt_:]| at |$)(.*)")
_ORDERS = ("dmy", "mdy", "ymd")


def date_readings(texts: Sequence[str]) -> dict[str, np.ndarray]:
    """Return the dates under each order of day, month and year that fits all the texts, by a name such as "dmy"."""
    are_months = all(re.match(_YEAR_AND_MONTH, text) for text in texts)
    if not are_months and not all(re.match(DATE, text) for text in texts):
        return {}
    readings = {}
    tried = []
    for order in _ORDERS:
        rewritten = [_year_first(text, order) for text in texts]
        if None in rewritten or rewritten in tried:
            continue
        tried.append(rewritten)
        dates = _parsed(rewritten, "mixed")
        if not np.isnat(dates).any():
            readings[order] = _coarsened(dates, "M" if are_months else "D")
    return readings


def formatted_dates(texts: Sequence[str], date_format: str) -> np.ndarray:
    """Parse the texts by the user's `date_format`. One that does not fit becomes NaT."""
    if re.fullmatch(r"(%[dmy]){2,3}|(%[dm]){1,2}%Y", date_format):  # a spreadsheet drops the zero of 010223
        width = len(date_format) + 2 * date_format.count("Y")
        texts = [text.zfill(width) for text in texts]
    lacks_year = "%d" in date_format and not re.search("%[yYG]", date_format)  # which Python 3.15 refuses
    try:
        dates = _parsed([text + " 1900" * lacks_year for text in texts], date_format + " %Y" * lacks_year)
    except (ValueError, re.error) as error:
        raise InputError(
            f"{setting('date_format', date_format)} is no format ({error}). Write one like %d/%m/%Y."
        ) from None
    return _coarsened(dates, "D" if re.search("%[dj]", date_format) else "M")


def format_of(text: str, order: str) -> str:
    """Return the `date_format` that reads a date of three numbers, and any time of day after it, in this order."""
    day = re.match(r"(\d+)(\D)(\d+)(\D)(\d+)", text)
    assert day
    codes = [f"%{code}" for code in order]
    if len(day[5]) == 4:
        codes[2] = "%Y"
    clock = text[day.end() :]
    clock = re.sub(r"(?i)(Z|[+-]\d\d:?\d\d)$", "%z", clock)
    clock, halves = re.subn(r"(?i)[ap]m", "%p", clock)
    for code in ("%I" if halves else "%H", "%M", "%S", "%f"):
        clock = re.sub(r"\d+", code, clock, count=1)
    return f"{codes[0]}{day[2]}{codes[1]}{day[4]}{codes[2]}{clock}"


def _year_first(text: str, order: str) -> str | None:
    """Rewrite a date of three numbers as in ISO 8601, or return None if it cannot have this order."""
    found = _THREE_NUMBERS.fullmatch(text)
    if not found:
        return text
    first, separator, second, third, clock = found.groups()
    if len(first) == 4:
        order = "ymd"
    elif separator == "." and (len(third) == 4 or order == "mdy"):  # nobody writes the month first with dots
        order = "dmy"
    part = dict(zip(order, (first, second, third), strict=True))
    if len(part["y"]) not in (2, 4) or len(part["d"]) > 2 or int(part["m"]) > 12 or int(part["d"]) > 31:
        return None
    century = "" if len(part["y"]) == 4 else "19" if int(part["y"]) >= 69 else "20"  # as strptime does
    clock = re.sub(r"^(\d\d?)[.h](\d\d)\.(\d\d)", r"\1:\2:\3", clock)
    clock = re.sub(r"^(\d\d?)[.h]", r"\1:", clock)
    return f"{century}{part['y']}-{part['m']:0>2}-{part['d']:0>2} {clock}".strip()


def _parsed(texts: Sequence[str | None], date_format: str) -> np.ndarray:
    with warnings.catch_warnings(action="ignore"):
        dates = pd.to_datetime(list(texts), format=date_format, utc=True, errors="coerce")
    return dates.tz_localize(None).to_numpy("datetime64[us]")


def _coarsened(dates: np.ndarray, unit: str) -> np.ndarray:
    coarse = dates.astype(f"datetime64[{unit}]")
    return coarse if np.array_equal(coarse, dates, equal_nan=True) else dates
