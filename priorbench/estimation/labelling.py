"""Draws the rows that a user is asked to label, and settles a bag with their labels.

A bag's rows are put in a random order, which follows from the seed and from the rows' features. So nothing is stored:
a filled file is ours if its rows are the first in that order, however it was sorted. Changed data has another order.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa

from priorbench.core.quantifiers.uncertainty.labelled_sample import SKIPPED, from_labelled_sample
from priorbench.datasets.columns.aside import as_written
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.formats.cells import Column
from priorbench.datasets.formats.options import fold, has_name
from priorbench.errors import InputError
from priorbench.estimation.answers import OTHER, PLACE_COLUMNS, UNDECIDED, UNSURE, Answers, label_heading
from priorbench.estimation.bags import Bag
from priorbench.estimation.shares import LABELS, UNCONFIRMED, BagEstimate
from priorbench.estimation.sources import Source

_CHANGED = (
    "the data has changed since the draw. Use the data file, the columns and the seed that the rows were drawn with, "
    "or label a new sample."
)
_USUAL_ROWS = 100
_MOST_BLANK = 0.1  # of the rows up to the last label, for blanks to pass as slips
_LEAST_KEPT = 0.9  # of the lines of a longer sample than this call's, for it to be recognised
_TELLING_ROWS = 10  # with this many rows left undrawn, another order would not have drawn the same ones


@dataclass
class Labelling:
    """The labels that one call was given, and the rows that it asks for."""

    schema: Schema
    seed: int
    wanted: int | None  # rows of every bag; None draws the usual number, of the unconfirmed ones alone
    answers: Answers | None
    _sheets: list[pd.DataFrame] = field(default_factory=list)
    _asks_for_more: bool = False
    _lines: dict[str, np.ndarray] = field(default_factory=dict)

    def settle(self, found: Sequence[tuple[Bag, BagEstimate, np.ndarray]]) -> list[BagEstimate]:
        """Give each bag's estimate, from its labels if it has some. The array holds its rows' posteriors."""
        settled = []
        asked = defaultdict(list)
        for bag, estimate, posteriors in found:
            lines = np.concatenate([self._lines_of(source)[rows] for source, rows in bag.parts])
            labels = (
                np.full(len(lines), SKIPPED)
                if self.answers is None
                else np.where(lines < 0, SKIPPED, self.answers.labels[lines])
            )
            has_labels = (labels >= 0).any()
            if has_labels or self.wanted or estimate.basis == UNCONFIRMED:
                drawn = self._drawn(bag, lines >= 0)
                self._asks_for_more |= bool((lines[drawn] < 0).any())
                if has_labels:
                    self._verify(bag, drawn, lines, labels)
                    self._ask_about_blanks(bag, labels[drawn])
                    estimate = _from_labels(estimate, labels[drawn], posteriors[drawn])
                owners = np.repeat(np.arange(len(bag.parts)), [len(part.rows) for part in bag.parts])[drawn]
                rows = np.concatenate([part.rows for part in bag.parts])[drawn]
                for at, part in enumerate(bag.parts):
                    turns = np.flatnonzero(owners == at)
                    asked[part.source].append(
                        (np.full(len(turns), bag.name, object), turns, rows[turns], labels[drawn][turns])
                    )
            settled.append(estimate)
        self._sheets += [
            self._sheet(source, *map(np.concatenate, zip(*parts, strict=True))) for source, parts in asked.items()
        ]
        return settled

    def to_label(self, bags: Sequence[BagEstimate]) -> pd.DataFrame | None:
        """The table of to-label.csv, with the labels so far. None if the user has all of its rows already."""
        if not self._asks_for_more:
            return None
        sheet = pd.concat(self._sheets)
        places = {bag.name: at for at, bag in enumerate(bags)}
        sheet = sheet.iloc[np.lexsort((sheet.index, sheet["bag"].map(places)))]
        heading = label_heading(self.schema)
        sheet = sheet[[*sheet.columns.drop(heading), heading]].reset_index(drop=True)
        return sheet.astype(object).where(sheet.notna(), "") if sheet.isna().any(axis=None) else sheet

    def _drawn(self, bag: Bag, is_listed: np.ndarray) -> np.ndarray:
        """The sample's positions in the bag, in the order of the draw. An earlier call may have drawn more."""
        digest = hashlib.sha256(str(self.seed).encode())
        for source, rows in bag.parts:
            digest.update(source.row_hashes[rows].astype("<u8").tobytes())
        # The legacy generator, because NumPy keeps its stream from one release to the next.
        order = np.random.RandomState(np.frombuffer(digest.digest(), "<u4")).permutation(len(is_listed))
        turns = np.flatnonzero(is_listed[order]) + 1
        is_dense = np.arange(1, len(turns) + 1) >= _LEAST_KEPT * turns
        return order[: turns[is_dense].max(initial=self.wanted or _USUAL_ROWS)]

    def _lines_of(self, source: Source) -> np.ndarray:
        """For each row of the source, its position among the answers, or -1."""
        answers = self.answers
        if answers is None or source.name not in answers.lines_of:
            return np.broadcast_to(-1, source.X.shape[0])
        if source.name not in self._lines:
            found = np.full(source.X.shape[0], -1)
            for at in answers.lines_of[source.name]:
                row = answers.rows[at]
                if row >= len(found):
                    raise answers.fault(at, f"is for row {row + 1}, which {source.name} now lacks, so {_CHANGED}")
                if found[row] >= 0:
                    raise answers.fault(
                        at, f"is for the same row as line {answers.table.index[found[row]]}. Delete one."
                    )
                found[row] = at
            self._lines[source.name] = found
        return self._lines[source.name]

    def _verify(self, bag: Bag, drawn: np.ndarray, lines: np.ndarray, labels: np.ndarray) -> None:
        """Refuse rows that the user picked, and data that has changed since the draw."""
        assert self.answers is not None
        strays = np.setdiff1d(lines[lines >= 0], lines[drawn])
        if len(strays):
            raise self.answers.fault(
                strays[0],
                f"is for a row that was not drawn from {bag.name!r} as it is now. Rows that someone picked are no "
                f"random sample, so delete any line that you added. Otherwise {_CHANGED}",
            )
        if len(lines) - len(drawn) < _TELLING_ROWS:
            for source, rows in bag.parts:
                self._compare_cells(source, rows[self._lines_of(source)[rows] >= 0])

    def _ask_about_blanks(self, bag: Bag, labels: np.ndarray) -> None:
        """Refuse blanks that may stand for a class, as when someone marks only the rows that are "yes"."""
        assert self.answers is not None
        end = np.flatnonzero(labels != SKIPPED)[-1] + 1
        blanks = np.count_nonzero(labels[:end] == SKIPPED)
        is_one_class = len(np.unique(labels[labels >= 0])) == 1
        if blanks > (0 if is_one_class else max(1, _MOST_BLANK * end)):
            raise InputError(
                f"{self.answers.name}: of the first {end:,} rows drawn from {bag.name!r}, {blanks:,} have no label or "
                f"were deleted. What do those blanks mean? If they stand for a class, write it in. If you cannot "
                f"tell a row's class, write {UNSURE}. Only the rows after your last label may stay blank."
            )

    def _compare_cells(self, source: Source, rows: np.ndarray) -> None:
        assert self.answers is not None
        lines = self._lines_of(source)[rows]
        for heading, now in self._cells(source, rows).items():
            if heading in self.answers.table:
                for at in lines[_differ(pd.Series(now), self.answers.table[heading].iloc[lines])]:
                    raise self.answers.fault(
                        at,
                        f"has another {heading!r} than its row in {source.name}, so {_CHANGED} "
                        "If only the spreadsheet changed that column, delete the column.",
                    )

    def _cells(self, source: Source, rows: np.ndarray) -> dict[str, np.ndarray]:
        taken = (*PLACE_COLUMNS, label_heading(self.schema))
        return {
            f"{name} (data)" if has_name(taken, name) else name: _as_text(column.take(rows))
            for name, column in zip(source.cells.names, source.cells.columns, strict=True)
        }

    def _sheet(
        self, source: Source, bags: np.ndarray, turns: np.ndarray, rows: np.ndarray, labels: np.ndarray
    ) -> pd.DataFrame:
        words = np.array([*self.schema.classes, OTHER, UNSURE, ""], dtype=object)[labels]
        columns = {"bag": bags, "file": source.name, "row": rows + 1, **self._cells(source, rows)}
        return pd.DataFrame(columns | {label_heading(self.schema): words}, index=turns)


def _from_labels(estimate: BagEstimate, labels: np.ndarray, posteriors: np.ndarray) -> BagEstimate:
    """The sample ends at its last label. OTHER is one more class, to which the classifier gives nothing."""
    end = np.flatnonzero(labels != SKIPPED)[-1] + 1
    labels = np.where(labels == UNDECIDED, SKIPPED, labels)
    used = np.flatnonzero(labels != SKIPPED)
    padded = np.pad(posteriors[:end], ((0, 0), (0, 1)))
    shares, bounds = from_labelled_sample(labels[:end], padded, np.append(estimate.pcc, 0), estimate.rows)
    return estimate._replace(
        shares=shares[:-1], bounds=bounds[:-1], basis=LABELS, labels=len(used), skipped=end - len(used)
    )


def _as_text(column: Column) -> np.ndarray:
    if isinstance(column, np.ndarray) and column.dtype.kind == "f":
        column = pa.array(column, from_pandas=True).cast(pa.string())
    return column.fill_null("").to_numpy(zero_copy_only=False) if isinstance(column, pa.Array) else as_written(column)


def _differ(now: pd.Series, saved: pd.Series) -> np.ndarray:
    """Where cells differ by more than a spreadsheet explains, which rounds numbers and rewrites dates."""
    numbers = [pd.to_numeric(cells.str.replace(",", "."), errors="coerce").to_numpy(float) for cells in (now, saved)]
    is_other_number = np.abs(numbers[0] - numbers[1]) > 0.005 + 0.001 * np.abs(numbers[0])
    words = [np.array([fold(cell).lstrip("'") for cell in cells], dtype=object) for cells in (now, saved)]
    is_plain = now.str.fullmatch(r"(?is)(?!true$|false$)[a-z](\D*|.{20,1000})") & now.map(str.isascii)
    return is_other_number | (is_plain.to_numpy(bool) & (words[0] != words[1]))
