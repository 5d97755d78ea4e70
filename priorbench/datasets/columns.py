"""Decide what each feature column is: numbers, categories, or something to leave out."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.datasets import numbers
from priorbench.datasets.labels import (
    NO_VALUE,
    canonical_number,
    describe_merges,
    marked_missing,
    merge_spellings,
    spellings,
)
from priorbench.datasets.options import Options
from priorbench.datasets.wording import count, listing, quoted
from priorbench.errors import InputError

# Floats, text still to be understood, declared categories, or dates as a datetime64 array.
Column: TypeAlias = np.ndarray | pa.Array | pd.Categorical

_NO_CATEGORY = NO_VALUE | {"na", "n/a", "n.a.", "null"}
_ID_NAME = re.compile(r"(?i:(.*[\W_])?(id|uuid|identifier)|index|idx|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z](Id|ID)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE = (
    r"(?i)^(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d{4}|\d\d)"
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})([ t]\d\d?:\d\d.*)?$"
)
_QUANTITY = re.compile(r"[+-]?\d[\d.,]* ?[^\d]{1,8}")
_DATES = "dates; convert them to numbers to use them"
_ROWS_TO_JUDGE_UNIQUENESS = 10


class _NotAFeature(Exception):
    """The column is left out; the message is the reason."""


def _are_quantities(levels: list[str]) -> bool:
    return len(levels) > 4 and all(map(_QUANTITY.fullmatch, levels))


@dataclass
class ColumnReader:
    """Reads a table's feature columns, gathering notes on what it reinterprets or leaves out."""

    options: Options
    where: Callable[[int], str]
    dot_is_usual: bool
    notes: list[str] = field(default_factory=list)

    def read(self, columns: dict[str, Column], categorical: set[str]) -> dict[str, np.ndarray | pd.Categorical]:
        parsed = self._parse_numbers({name: column for name, column in columns.items() if name not in categorical})
        features = {}
        left_out: dict[str, list[str]] = {}
        for position, (name, column) in enumerate(columns.items()):
            try:
                if name in parsed:
                    features[name] = self._numeric(name, parsed[name], is_first=position == 0)
                elif name in categorical:
                    features[name] = self._categories(name, column, exact=True)
                elif isinstance(column, np.ndarray):
                    raise _NotAFeature(_DATES)
                else:
                    features[name] = self._words(name, column)
            except _NotAFeature as reason:
                left_out.setdefault(str(reason), []).append(name)
        self.notes += [f"dropped {quoted(names)}: {reason}" for reason, names in left_out.items()]
        return features

    def _parse_numbers(self, columns: dict[str, Column]) -> dict[str, np.ndarray]:
        parsed = {
            name: column for name, column in columns.items() if isinstance(column, np.ndarray) and column.dtype == float
        }
        texts = {name: pc.utf8_trim_whitespace(cells) for name, cells in columns.items() if isinstance(cells, pa.Array)}
        plain = {}
        if self.dot_is_usual and self.options.decimal != ",":
            plain = {
                name: floats for name, cells in texts.items() if (floats := numbers.plain_floats(cells)) is not None
            }
        written = self._number_columns({name: cells for name, cells in texts.items() if name not in plain})
        if any("." not in column.marks or (len(column.marks) == 2 and column.has_marks) for column in written):
            written, plain = self._number_columns(texts), {}  # the plain columns are evidence too, or in doubt too
        evidence = {column.marks[0] for column in written if len(column.marks) == 1}
        reinterpreted: dict[str, list[str]] = {}
        for column in written:
            mark = numbers.choose_mark(column, evidence, self.dot_is_usual, self.where)
            parsed[column.name] = numbers.to_floats(column, mark)
            if column.has_marks and mark == ",":
                reinterpreted.setdefault("',' is read as the decimal mark", []).append(column.name)
            elif numbers.mask(pc.match_substring(column.cells, ",")).any():
                reinterpreted.setdefault("',' is read as separating thousands", []).append(column.name)
            if column.unit:
                reinterpreted.setdefault(f"the unit {column.unit!r} is ignored", []).append(column.name)
        self.notes += [f"{what} in {quoted(names, 4)}" for what, names in reinterpreted.items()]
        words = sum((column.missing_words for column in written), Counter[str]())
        if words:
            tally = listing(f"{word!r} ({count(times, 'cell')})" for word, times in words.items())
            self.notes.append(f"read as missing in numeric columns: {tally}")
        return parsed | plain

    def _number_columns(self, texts: dict[str, pa.Array]) -> list[numbers.NumberColumn]:
        found = (numbers.as_number_column(name, cells, self.options, self.where) for name, cells in texts.items())
        return [column for column in found if column is not None]

    def _numeric(self, name: str, values: np.ndarray, *, is_first: bool) -> np.ndarray:
        codes = [float(number) for word in self.options.missing if (number := canonical_number(word))]
        if codes:
            values = np.where(np.isin(values, codes), np.nan, values)
        if np.isinf(values).any():
            raise InputError(
                f"column {name!r} has an infinite value in {self.where(int(np.isinf(values).argmax()))}. "
                "Replace it with a number, or leave the cell empty."
            )
        if np.isnan(values).all():
            raise _NotAFeature("empty")
        steps = np.diff(values)  # mostly 1 in a row counter, more where rows were removed
        counts_rows = (
            len(values) >= _ROWS_TO_JUDGE_UNIQUENESS
            and (steps >= 1).all()
            and np.median(steps) == 1
            and values[0] % 1 == 0
        )
        if counts_rows and is_first and values[0] in (0, 1, 2):
            raise _NotAFeature("an identifier (it numbers the rows)")
        if (_ID_NAME.fullmatch(name) or name == "(unnamed 1)") and (np.nan_to_num(values) % 1 == 0).all():
            if len(np.unique(values)) >= 0.9 * len(values):
                raise _NotAFeature("an identifier (nearly every row has its own value)")
            self.notes.append(f'{name!r} may be an identifier, but is used as a number; drop = ["{name}"] removes it')
        elif counts_rows:
            self.notes.append(f'{name!r} numbers the rows, but is used as a feature; drop = ["{name}"] removes it')
        return values

    def _words(self, name: str, column: pa.Array | pd.Categorical) -> np.ndarray | pd.Categorical:
        declared, notes_before = isinstance(column, pd.Categorical), len(self.notes)
        categories = self._categories(name, column, exact=declared)
        levels = list(categories.categories)
        if levels and {level.lower() for level in levels} <= {"true", "false"}:
            truth = np.array([level.lower() == "true" for level in levels] + [np.nan])
            return truth[categories.codes]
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
        return categories

    def _reason_against(self, name: str, levels: list[str], filled_rows: int) -> str:
        if not levels:
            return "empty"
        if numbers.mask(pc.match_substring_regex(pa.array(levels), _DATE)).mean() >= 0.9:
            return _DATES
        if len(levels) < 0.5 * filled_rows or (
            filled_rows < _ROWS_TO_JUDGE_UNIQUENESS and not _ID_NAME.fullmatch(name)
        ):
            return ""
        if np.mean([level.count(" ") for level in levels]) >= 3:
            return f'free text; set text_column = "{name}" to use its words'
        if _are_quantities(levels):
            return f"numbers with a unit, such as {levels[0]!r}; remove the unit to use them"
        if len(levels) >= 0.9 * filled_rows:
            return "an identifier (nearly every row has its own value); the key categorical or text_column keeps it"
        return ""

    def _categories(self, name: str, column: Column, *, exact: bool) -> pd.Categorical:
        rows, texts = spellings(column)
        absent = marked_missing(texts, self.options.missing, frozenset() if exact else _NO_CATEGORY)
        codes, levels, merged = merge_spellings(rows, texts, absent, exact=exact)
        self.notes += describe_merges(name, merged, exact)
        if words := sorted(text for text in absent if text.strip()):
            self.notes.append(f"{name!r}: {quoted(words)} is read as missing, which is a category of its own")
        return pd.Categorical.from_codes(codes, pd.Index(levels, dtype=object))
