"""Reads to-label.csv back, as a spreadsheet may have saved, sorted or shortened it."""

import io
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from priorbench.common.wording import quoted, suggest
from priorbench.core.quantifiers.uncertainty.labelled_sample import SKIPPED
from priorbench.datasets.columns.labels import places
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.files import faults_of
from priorbench.datasets.formats.options import fold_name, has_name
from priorbench.datasets.formats.text import TextFile, reporting_damage
from priorbench.errors import InputError
from priorbench.estimation.sources import is_path

PLACE_COLUMNS = ("bag", "file", "row")
OTHER = "(other)"  # for a row of none of the classes
UNSURE = "(unsure)"  # for a row whose class the user cannot tell
UNDECIDED = SKIPPED - 1


def label_heading(schema: Schema) -> str:
    return f"{schema.target} (label)" if has_name(PLACE_COLUMNS, schema.target) else schema.target


@dataclass(frozen=True)
class Answers:
    """The lines of a filled file.

    A label is a class's position, one past the last for OTHER, UNDECIDED for UNSURE, or SKIPPED if it is blank.
    """

    name: str
    table: pd.DataFrame  # its cells as text, indexed by their line in a spreadsheet
    lines_of: dict[str, np.ndarray]  # for each source, the positions in `table` of its rows
    rows: np.ndarray  # from 0
    labels: np.ndarray

    @classmethod
    def read(cls, given: Any, schema: Schema, sources: Collection[str], notes: list[str]) -> Self:
        """From a path or a DataFrame. The `bag` column is not read, since a spreadsheet turns 007 into 7."""
        path = Path(given).expanduser() if is_path(given) else Path("labels")
        with faults_of(path):
            table = _table(path) if is_path(given) else given.astype(object).reset_index(drop=True)
            table = table.map(lambda cell: "" if pd.isna(cell) else str(cell).strip()).set_axis(table.index + 2)
            table = table[(table != "").any(axis=1)]
            files, numbers, words = (_column(table, name) for name in ("file", "row", label_heading(schema)))
            rows = pd.to_numeric(numbers, errors="coerce")
            for line in table.index[~(rows >= 1) | (rows % 1 != 0)]:
                raise InputError(
                    f"line {line} has {numbers[line]!r} as its row. Restore its number, or delete the line."
                )
            labels = _labels(words, schema)
            names = tuple(sources)
            owners = _places(files, names)
            if not (labels != SKIPPED).any():
                raise InputError(f"no label is filled in. Write each row's class in the column {words.name!r}.")
            unknown = files[(owners < 0) & (labels != SKIPPED)].unique()
            if not (labels[owners >= 0] != SKIPPED).any():
                raise InputError(
                    f"its labels are for {quoted(unknown)}, but the new data is {quoted(names)}. Name those."
                )
        if len(unknown):
            notes.append(f"the labels for {quoted(unknown)} are not used, since the new data has no such file")
        lines_of = {names[at]: lines for at, lines in table.groupby(owners).indices.items() if at >= 0}
        return cls(str(path), table, lines_of, rows.to_numpy(np.int64) - 1, labels)

    def fault(self, at: int, text: str) -> InputError:
        return InputError(f"{self.name}: line {self.table.index[at]} {text}")


@reporting_damage()
def _table(path: Path) -> pd.DataFrame:
    if not path.is_file():
        raise InputError("there is no such file. Name the to-label.csv that you filled in.")
    if path.suffix.lower() == ".xlsx":
        return pd.read_excel(path, dtype=object, keep_default_na=False)
    lines = list(TextFile(path, None).lines())
    separator = max(
        ",;\t", key=lambda mark: ("row" in lines[0].lower().replace('"', "").split(mark), lines[0].count(mark))
    )
    text = io.StringIO("".join(lines))
    return pd.read_csv(
        text, sep=separator, dtype=object, keep_default_na=False, skip_blank_lines=False, index_col=False
    )


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    for heading in table.columns:
        if fold_name(str(heading)) == fold_name(name):
            return table[heading]
    raise InputError(
        f"it lacks the column {name!r}. Fill in the to-label.csv that estimate wrote, and keep its header."
    )


def _places(cells: pd.Series, names: tuple[str, ...]) -> np.ndarray:
    """Each cell's position among `names`, or -1. An apostrophe may still guard it from being taken for a formula."""
    codes, texts = pd.factorize(cells)
    as_is = places(list(texts), names)
    return np.where(as_is < 0, places([text.removeprefix("'") for text in texts], names), as_is)[codes]


def _labels(words: pd.Series, schema: Schema) -> np.ndarray:
    classes = schema.classes
    found = _places(words, (*classes, OTHER, UNSURE, *schema.dropped_classes))
    for line, word in words[(found < 0) & (words != "")].items():
        raise InputError(
            f"line {line} has the label {word!r}, which is no class.{suggest(word, classes)} "
            f"For a row of none of the classes, write {OTHER}, and if you cannot tell, {UNSURE}."
        )
    return np.select([found < 0, found == len(classes) + 1], [SKIPPED, UNDECIDED], np.minimum(found, len(classes)))
