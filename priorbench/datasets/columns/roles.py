"""Decide what each feature column is: numbers, categories, or something to leave out."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.dates import DATE
from priorbench.datasets.columns.layouts import Feature
from priorbench.datasets.columns.values import parse_categories, parse_numbers
from priorbench.datasets.formats.cells import Cells, Column
from priorbench.datasets.formats.numbers import canonical_number, mask
from priorbench.datasets.formats.options import Options
from priorbench.errors import InputError

_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|identifier)|index|idx|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z](Id|ID)")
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


def _are_sentences(levels: list[str]) -> bool:
    return bool(np.mean([level.count(" ") for level in levels]) >= 3)


def is_free_text(column: Column) -> bool:
    """Return whether a column holds documents: mostly distinct texts of several words each."""
    if not isinstance(column, pa.Array) or len(column) < _ROWS_TO_JUDGE_UNIQUENESS:
        return False
    texts = column.drop_null().unique()
    return len(texts) >= 0.5 * len(column) and _are_sentences([text.strip() for text in texts[:1000].to_pylist()])


def _are_quantities(levels: list[str]) -> bool:
    """Return whether the values are numbers with a unit, such as "12 kg"."""
    return len(levels) > 4 and all(map(_QUANTITY.fullmatch, levels))


@dataclass
class RoleFinder:
    """Decides the role of each feature column, and collects notes on what it reinterprets or leaves out."""

    options: Options
    notes: list[str] = field(default_factory=list)

    def find(
        self, cells: Cells, columns: dict[str, Column], categorical: set[str], numeric: set[str]
    ) -> dict[Feature, Column]:
        """Return the features among `columns`, each with its parsed values.

        `categorical` and `numeric` name the columns whose role the user gave.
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
                    if name not in numeric:
                        self._check_numbers(name, parsed[name], name in counters)
                    features[Feature(name, "number")] = parsed[name]
                elif name in categorical:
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
        if np.isnan(values).all():
            raise _NotAFeature("empty")
        keeping = f"{setting('numeric', [name])} keeps it"
        if is_counter:
            raise _NotAFeature(f"an identifier (it numbers the rows); {keeping}")
        has_id_name = _ID_NAME.fullmatch(name) or name == "(unnamed 1)"
        if has_id_name and (np.nan_to_num(values) % 1 == 0).all():
            if len(np.unique(values)) >= 0.9 * len(values):
                raise _NotAFeature(f"an identifier (nearly every row has its own value); {keeping}")
            self.notes.append(
                f"{name!r} may be an identifier, but is used as a number; {setting('drop', [name])} removes it"
            )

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
        if mask(pc.match_substring_regex(pa.array(levels), DATE)).mean() >= 0.9:
            return _DATES
        has_many_repeats = len(levels) < 0.5 * filled_rows
        is_too_short_to_judge = filled_rows < _ROWS_TO_JUDGE_UNIQUENESS and not _ID_NAME.fullmatch(name)
        if has_many_repeats or is_too_short_to_judge:
            return ""
        if _are_sentences(levels):
            return f"free text; set {setting('text_column', name)} to use its words"
        if _are_quantities(levels):
            return f"numbers with a unit, such as {levels[0]!r}; remove the unit to use them"
        if len(levels) >= 0.9 * filled_rows:
            return f"an identifier (nearly every row has its own value); {setting('categorical', [name])} keeps it"
        return ""
