"""Put a time column in its true order, or refuse it if two readings of it order the rows differently."""

import re
from dataclasses import replace

import numpy as np

from priorbench.common.wording import setting
from priorbench.datasets.columns.dates import date_readings, format_of, formatted_dates
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import spellings
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options, find_column, has_name
from priorbench.errors import InputError

_YEAR = r"(?P<year>(19|20)\d\d)"
_YEAR_THEN_PART = re.compile(rf"{_YEAR}(?P<mark>[-_ .,/]?)(?P<word>[A-Za-z]*) ?(?P<part>\d{{1,3}})")
_PART_THEN_YEAR = re.compile(rf"(?P<word>[A-Za-z]*) ?(?P<part>\d\d?)(?P<mark>[-_ .,/]?){_YEAR}")
_WEEKS = 53
# Dates that pass for numbers, but do not sort as numbers.
_DISGUISES = {
    r"\d{7,8}": ("%d%m%Y", "%m%d%Y"),
    r"\d{5,6}": ("%d%m%y", "%m%d%y"),
    r"\d\d?\.\d\d": ("%m.%y", "%d.%m"),
    r"0\d{3}|1[0-2]\d\d": ("%m%y",),
}


def in_time_order(dataset: Dataset, name: str) -> Dataset:
    """Return the dataset with values that sort by time in the column `name`, which must have been set aside."""
    name = list(dataset.aside)[find_column(list(dataset.aside), name, "time")]
    values = dataset.aside[name]
    if values.dtype.kind in "Mm":
        return dataset
    rows, texts = spellings(values)
    options = dataset.schema.options if dataset.schema else Options()
    try:
        times = sortable_times(name, texts[:-1], options)
    except InputError as error:
        raise InputError(f"{dataset.name}: {error}") from None
    is_unchanged = times.dtype.kind == values.dtype.kind == "f"
    return dataset if is_unchanged else replace(dataset, aside=dataset.aside | {name: times[rows]})


def sortable_times(name: str, texts: list[str], options: Options) -> np.ndarray:
    """Return a float, a date or a text such as 2024-W05 for each of the distinct `texts`, which sorts by time."""
    numbers = [canonical_number(text) for text in texts]
    as_numbers = {setting("numeric", [name]): np.array(numbers, dtype=float)} if all(numbers) else {}
    if as_numbers and has_name(options.numeric, name):
        return np.array(numbers, dtype=float)
    _check_octobers(name, texts)
    if options.date_format:
        dates = formatted_dates(texts, options.date_format)
        if np.isnat(dates).any():
            raise InputError(
                f"the time {name!r} holds {texts[np.isnat(dates).argmax()]!r}, which does not fit "
                f"{setting('date_format', options.date_format)}. Correct one of them."
            )
        return dates
    readings = _readings(texts, as_numbers)
    if not readings:
        odd = next((text for text in texts if not text[:1].isdigit()), texts[-1])
        raise InputError(
            f"the time {name!r} holds text such as {odd!r}, whose order in time is unclear. Write numbers or dates "
            f"like 2024-01-31, or give their form, as in {setting('date_format', '%b-%y')} for Jan-24."
        )
    ranks = [np.unique(times, return_inverse=True)[1] for times in readings.values()]
    if any((other != ranks[0]).any() for other in ranks):
        choices = " or ".join(f"{key} (for {times[-1]})" for key, times in readings.items())
        raise InputError(f"the time {name!r} can be put in more than one order. To read {texts[-1]!r}, set {choices}.")
    return next(iter(readings.values()))


def _readings(texts: list[str], as_numbers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Return each way to read all the texts, under the setting that would choose it."""
    dates = date_readings(texts)
    if len(dates) == 1:
        return dates
    if dates:
        example = next(text for text in texts if re.match(r"\d\d?[-/.]\d", text))
        return {setting("date_format", format_of(example, order)): times for order, times in dates.items()}
    # A spreadsheet shortens 01.2020 to 1.202.
    periods = _periods([re.sub(r"^(\d\d?[.,](19|20)\d)$", r"\g<1>0", text) for text in texts], _PART_THEN_YEAR)
    if periods is not None:
        return {"": periods}
    periods = _periods(texts, _YEAR_THEN_PART)
    if periods is not None:
        # No program writes both 2024.9 and 2024.10 for decimal numbers.
        has_tenth = any(re.search(r"[.,]10$", text) for text in texts) and len(set(map(len, texts))) > 1
        if has_tenth or not as_numbers:
            return {"": periods}
        date_format = f"%Y{texts[0][4:].strip('0123456789')}%m"
        are_months = not np.isnat(formatted_dates(texts, date_format)).any()
        return as_numbers | {setting("date_format", date_format) if are_months else "the values as 2024-W05": periods}
    readings = dict(as_numbers)
    for pattern, formats in _DISGUISES.items():
        for date_format in formats if all(re.fullmatch(pattern, text) for text in texts) else ():
            times = formatted_dates(texts, date_format)
            if ((times >= np.datetime64("1900")) & (times < np.datetime64("2100"))).all():
                readings[setting("date_format", date_format)] = times
    return readings


def _periods(texts: list[str], pattern: re.Pattern[str]) -> np.ndarray | None:
    """Rewrite months, weeks or quarters with their years, such as 01.2023 or Q1 2023, as 2023-01 and 2023-Q1."""
    found = [match for match in map(pattern.fullmatch, texts) if match]
    if len(found) < len(texts) or len({match["word"].upper() for match in found}) > 1:
        return None
    word = found[0]["word"].upper()
    parts = [int(match["part"]) for match in found]
    most = _WEEKS if found[0]["mark"] or pattern is _YEAR_THEN_PART else 12
    if not word and not 1 <= min(parts) <= max(parts) <= most:
        return None
    width = max(len(str(max(parts))), 1 if word in ("Q", "H") else 2)
    return np.array([f"{match['year']}-{word}{part:0{width}}" for match, part in zip(found, parts, strict=True)])


def _check_octobers(name: str, texts: list[str]) -> None:
    """Refuse months that were once stored as numbers, which makes 2024.10 the same as 2024.1."""
    if all(re.fullmatch(rf"{_YEAR}[.,]([1-9]|1[0-2])", text) for text in texts):
        months = {text[5:] for text in texts}
        if {"1", "11"} <= months and "10" not in months:
            raise InputError(
                f"the time {name!r} has months such as {texts[-1]!r}, but no month 10, which as a number becomes "
                f"month 1. Write them like 2024-10, or set {setting('numeric', [name])} if they are decimal numbers."
            )
