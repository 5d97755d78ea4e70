"""Decide what each feature column is: numbers, categories, or something to leave out."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.dates import DATE, TIMESTAMP
from priorbench.datasets.columns.layouts import Feature
from priorbench.datasets.columns.leaks import is_sorted
from priorbench.datasets.columns.values import parse_categories, parse_numbers
from priorbench.datasets.formats.cells import Cells, Column
from priorbench.datasets.formats.numbers import canonical_number, mask
from priorbench.datasets.formats.options import Options
from priorbench.datasets.words import are_sentences
from priorbench.errors import InputError

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|identifier)|index|idx|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z](Id|ID)")
_TIME_NAME = re.compile(
    r"(?<!per )\b(year|month|week|day|date|datetime|timestamp|epoch|created|posted|wave)\b|^time$|[a-z] (at|utc)$"
)
# Years, a spreadsheet's day numbers, months and days such as 202401 and 20240131, and Unix times in s and ms.
_TIME_SPANS = ((1950, 2100), (36526, 51136), (195001, 210012), (19500101, 21001231), (6e8, 4e9), (6e11, 4e12))
_UNIX_TIMES = ((9e8, 2.2e9), (9e11, 2.2e12))  # from 1998 to 2039
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d\d){0,3}")
_HALF_HOURS = 48
_QUANTITY = re.compile(r"[+-]?\d[\d.,]* ?[^\d]{1,8}")
_DATES = "dates; convert them to numbers to use them"
_ROWS_TO_JUDGE_UNIQUENESS = 10


class _NotAFeature(Exception):
    """The column is left out; the message is the reason."""


def numbers_the_rows(values: np.ndarray, n_columns: int) -> bool:
    """Return whether a column looks like row numbers, in any order.

    That means distinct whole numbers so close together that real measurements would almost surely have had ties.
    `n_columns` is the number of columns tested, since among many one may have no ties by chance.
    """
    rows = len(values)
    span = np.ptp(values) + 1
    if rows < _ROWS_TO_JUDGE_UNIQUENESS or not rows <= span <= rows**2 or (values % 1).any():
        return False
    ordered = np.sort(values)
    steps = np.diff(ordered)
    if not steps.all():
        return False
    # No distribution over the span avoids ties more often than the uniform one.
    log_chance = np.log1p(-np.arange(rows) / span).sum() + np.log(n_columns)
    ascends_mostly_by_one = np.median(steps) == 1 and (ordered == values).all()
    is_counter = ordered[0] in (0, 1, 2) and (span == rows or ascends_mostly_by_one)
    return bool(is_counter or log_chance < np.log(1e-6))


def _is_serial_number(name: str, values: np.ndarray) -> bool:
    """Return whether whole numbers are surely ids or times: too long for amounts, dates, or long and named so."""
    sizes = np.abs(values)
    if len(values) < _ROWS_TO_JUDGE_UNIQUENESS or sizes.max() < 1e7:
        return False
    if 1e14 <= np.median(sizes) < 2**64:
        return True
    distinct = np.unique(values)
    is_id = bool(_ID_NAME.fullmatch(name)) and len(distinct) >= len(values) / 2
    is_time = _is_named_for_time(name) and _lie_within(values, _UNIX_TIMES)
    return is_id or is_time or all(_COMPACT_DATE.fullmatch(f"{value:.0f}") for value in distinct)


def _is_named_for_time(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", name).lower().strip()
    return bool(_TIME_NAME.search(words) or _ID_NAME.fullmatch(name))


def _lie_within(values: np.ndarray, spans: tuple[tuple[float, float], ...]) -> bool:
    near = [(low, high) for low, high in spans if low <= values[0] <= high]  # nearly always none, which is quick
    return any(low <= values.min() and values.max() <= high for low, high in near) and not (values % 1).any()


def is_free_text(column: Column) -> bool:
    """Return whether a column holds documents: texts of several words, which are mostly distinct or are many."""
    if not isinstance(column, pa.Array) or len(column) < _ROWS_TO_JUDGE_UNIQUENESS:
        return False
    texts = column.drop_null().unique()
    some = [text.strip() for text in texts[:1000].to_pylist()]
    is_varied = len(texts) >= min(0.5 * len(column), max(0.1 * len(column), 20))  # copies of posts are common
    return is_varied and are_sentences(some) and not _are_dates(some)


def _are_dates(levels: list[str]) -> bool:
    """Return whether the values are dates, or many timestamps."""
    pattern = f"{DATE}|{TIMESTAMP}" if len(levels) > _HALF_HOURS else DATE
    return bool(mask(pc.match_substring_regex(pa.array(levels), pattern)).mean() >= 0.9)


def _are_quantities(levels: list[str]) -> bool:
    """Return whether the values are numbers with a unit, such as "12 kg"."""
    return len(levels) > 4 and all(map(_QUANTITY.fullmatch, levels))


@dataclass
class RoleFinder:
    """Decides the role of each feature column, and collects notes on what it reinterprets or leaves out."""

    options: Options
    has_documents: bool
    notes: list[str] = field(default_factory=list)
    doubtful: list[str] = field(default_factory=list)  # columns that may count time, about which the user is asked

    def find(
        self, cells: Cells, columns: dict[str, Column], categorical: set[str], numeric: set[str], kept: set[str]
    ) -> dict[Feature, Column]:
        """Return the features among `columns`, each with its parsed values.

        `categorical` and `numeric` name the columns whose role the user gave, and `kept` those to use in any role.
        """
        maybe_numeric = {name: column for name, column in columns.items() if name not in categorical}
        parsed = parse_numbers(maybe_numeric, cells, self.options, self.notes)
        wrong = numeric - parsed.keys()
        if wrong:
            raise InputError(f"{setting('numeric', [min(wrong)])} names a column that holds no numbers. Remove it.")
        counters = {name for name, values in parsed.items() if numbers_the_rows(values, len(parsed))}
        if len(counters) > max(2, len(parsed) / 2):
            self.notes.append(
                f"{quoted(sorted(counters), 4)} each number the rows; so many are taken for ranks, and used"
            )
            counters = set()
        features: dict[Feature, Column] = {}
        left_out: dict[str, list[str]] = {}
        for name, column in columns.items():
            try:
                if name in parsed:
                    if name not in numeric | kept:
                        self._check_numbers(name, parsed[name], name in counters)
                    features[Feature(name, "number")] = parsed[name]
                elif name in categorical | kept:
                    found = parse_categories(name, column, self.options, self.notes, exact=True)
                    features[Feature(name, "category", tuple(found.categories), exact=True)] = found
                elif isinstance(column, np.ndarray):
                    raise _NotAFeature(_DATES)
                elif cells.has_row_names and name == cells.names[0] and len(column.unique()) == len(column):
                    raise _NotAFeature("the samples' names")
                else:
                    features |= self._words(name, column)
            except _NotAFeature as reason:
                left_out.setdefault(str(reason), []).append(name)
        self.notes += [f"dropped {quoted(names)}: {reason}" for reason, names in left_out.items()]
        return features

    def _check_numbers(self, name: str, values: np.ndarray, is_counter: bool) -> None:
        """Raise _NotAFeature if a numeric column is empty or is an identifier."""
        present = values[~np.isnan(values)]
        if not len(present):
            raise _NotAFeature("empty")
        keeping = f"{setting('numeric', [name])} keeps it"
        if is_counter:
            raise _NotAFeature(f"an identifier (it numbers the rows); {keeping}")
        if present[0] % 1 == 0 and not (present % 1).any() and _is_serial_number(name, present):
            raise _NotAFeature(f"an identifier or a timestamp (its numbers are long and alike); {keeping}")
        if self.has_documents and _is_named_for_time(name):
            raise _NotAFeature(f"it counts time or rows, which would outweigh the documents in later data; {keeping}")
        has_id_name = _ID_NAME.fullmatch(name) or name == "(unnamed 1)"
        if has_id_name and (np.nan_to_num(values) % 1 == 0).all():
            if len(np.unique(values)) >= 0.9 * len(values):
                raise _NotAFeature(f"an identifier (nearly every row has its own value); {keeping}")
            self.notes.append(
                f"{name!r} may be an identifier, but is used as a number; {setting('drop', [name])} removes it"
            )
        may_be_unix = len(present) >= _ROWS_TO_JUDGE_UNIQUENESS and _lie_within(present, _UNIX_TIMES)
        if may_be_unix or (self.has_documents and (_lie_within(present, _TIME_SPANS) or is_sorted(present))):
            self.doubtful.append(name)

    def _words(self, name: str, column: pa.Array | pd.Categorical) -> dict[Feature, Column]:
        """Read a column of words as truth values or as categories, or raise _NotAFeature."""
        declared = isinstance(column, pd.Categorical)
        notes_before = len(self.notes)
        categories = parse_categories(name, column, self.options, self.notes, exact=declared)
        levels = list(categories.categories)
        if levels and {level.lower() for level in levels} <= {"true", "false"}:
            return {Feature(name, "truth"): categories}
        reason = self._reason_against(name, levels, int(categories.notna().sum()))
        if reason:
            del self.notes[notes_before:]
            raise _NotAFeature(reason)
        if not declared and _are_quantities(levels):
            self.notes.append(f"{name!r} is read as categories; to use it as numbers, remove the unit in {levels[0]!r}")
        numeric_levels = [level for level in levels if canonical_number(level)]
        if numeric_levels and not declared:
            self.notes.append(
                f"{name!r} is read as categories, though it also holds numbers: {quoted(numeric_levels, 4)}"
            )
        return {Feature(name, "category", tuple(levels), declared): categories}

    def _reason_against(self, name: str, levels: list[str], filled_rows: int) -> str:
        """Return why a column of words cannot be used as categories, or the empty text if it can."""
        if not levels:
            return "empty"
        if _are_dates(levels):
            return _DATES
        has_many_repeats = len(levels) < 0.5 * filled_rows
        is_too_short_to_judge = filled_rows < _ROWS_TO_JUDGE_UNIQUENESS and not _ID_NAME.fullmatch(name)
        if has_many_repeats or is_too_short_to_judge:
            return ""
        if are_sentences(levels[:1000]):
            return f"free text; set {setting('text_column', name)} to use its words"
        if _are_quantities(levels):
            return f"numbers with a unit, such as {levels[0]!r}; remove the unit to use them"
        if len(levels) >= 0.9 * filled_rows:
            return f"an identifier (nearly every row has its own value); {setting('categorical', [name])} keeps it"
        return ""
