"""What a labelled file's content means, in a form that can be applied to another file."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.aside import parse_aside
from priorbench.datasets.columns.labels import NO_VALUE, label_vector, places
from priorbench.datasets.columns.layouts import Columns, Matrix
from priorbench.datasets.columns.posteriors import check_distributions
from priorbench.datasets.dataset import keep_columns
from priorbench.datasets.formats.cells import Arrays, Cells, column_of, spellings
from priorbench.datasets.formats.options import Options, find_column, fold, fold_name
from priorbench.errors import InputError


class Rows(NamedTuple):
    """`y` is None for a file without labels, and -1 in a row that has none, or that of a dropped class."""

    X: Any
    y: np.ndarray | None
    notes: list[str]
    aside: dict[str, np.ndarray]


@dataclass(frozen=True)
class Schema:
    options: Options
    target: str
    all_classes: tuple[str, ...]
    layout: Columns | Matrix
    is_posteriors: bool = False
    positional_names: tuple[str, ...] = ()  # all the columns of a file without a header
    dropped_classes: tuple[str, ...] = ()

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.all_classes if name not in self.dropped_classes)

    @property
    def text_column(self) -> str | None:
        features = self.layout.features if isinstance(self.layout, Columns) else ()
        return next((feature.name for feature in features if feature.role == "text"), None)

    def options_for_others(self, aside: Sequence[str] | None) -> Options:
        """The keys for another file, whose header need not be guessed."""
        return replace(
            self.options,
            header=False if self.positional_names else self.options.header,
            aside=self.options.aside if aside is None else tuple(aside),
            expected=() if self.positional_names else self.layout.names,
        )

    def apply(self, found: Cells | Arrays, *, aside: Sequence[str] | None = None, labels: bool = True) -> Rows:
        """Columns are found by name, and categories and classes by any spelling that the reader accepts.

        `aside` names columns that must be there. By default they are the labelled file's, as far as they are.
        """
        found = self._named(found.with_distinct_names()) if isinstance(found, Cells) else found
        notes = list(found.notes)
        others = dict(zip(found.names, found.columns, strict=True)) if isinstance(found, Cells) else dict(found.aside)
        present = set(map(fold_name, others))
        wanted = [name for name in self.options.aside if fold_name(name) in present] if aside is None else aside
        aside_names = {name: list(others)[find_column(list(others), name, "")] for name in wanted}
        beside = {
            name: parse_aside(
                name, others[own] if isinstance(found, Cells) else column_of(others[own]), self.options, notes
            )
            for name, own in aside_names.items()
        }
        if isinstance(found, Cells):
            usual = (self.target,) if isinstance(self.layout, Columns) else (self.target, "y", "label", "labels")
            target = next((name for name in usual if fold_name(name) in present), None)
            y = None if target is None else found.columns_named([target])[0]
            if not self.layout.names:
                found = found.without([*aside_names.values(), *([target] if target else [])])
        X = self.layout.read(found, self.options, notes)
        if isinstance(found, Arrays):
            y = None if found.y is None or not labels else label_vector(found.y, X.shape[0])
        kept = np.array([name not in self.dropped_classes for name in self.all_classes])
        if self.is_posteriors:
            check_distributions(X, found.where)
            X = X if kept.all() else keep_columns(X, kept, notes)
        if y is None or not labels:
            return Rows(X, None, notes, beside)
        return Rows(X, np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self._codes(y, found)], notes, beside)

    def _named(self, cells: Cells) -> Cells:
        """Without a header, a file that lacks the labels has the columns after them one place earlier."""
        if not self.positional_names or cells.has_header:
            return cells
        for names in (self.positional_names, [name for name in self.positional_names if name != self.target]):
            if len(names) == len(cells.names):
                return replace(cells, names=list(names))
        raise InputError(
            f"it has {len(cells.names)} columns, but the labelled data has {len(self.positional_names)} and no header. "
            "Give it the same columns in the same order, with or without the labels."
        )

    def _codes(self, labels: Any, found: Cells | Arrays) -> np.ndarray:
        rows, texts = spellings(labels)
        codes = places(texts, self.all_classes)
        absent = NO_VALUE | set(map(fold, self.options.missing))
        for position in np.flatnonzero(codes < 0):
            if fold(texts[position]) not in absent:
                raise InputError(
                    f"{found.where(int(np.argmax(rows == position)))} has the class {texts[position]!r}, but the "
                    f"labelled data has only {quoted(self.all_classes)}. Correct it, or set "
                    f"{setting('missing', [texts[position]])} to leave it out."
                )
        return codes[rows]
