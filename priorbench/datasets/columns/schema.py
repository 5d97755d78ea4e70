"""The schema of a labelled dataset, with which further files are read into the same columns and classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.aside import as_written, parse_aside
from priorbench.datasets.columns.labels import NO_VALUE, label_vector, places
from priorbench.datasets.columns.layouts import Columns, Matrix
from priorbench.datasets.columns.posteriors import check_distributions
from priorbench.datasets.dataset import keep_columns
from priorbench.datasets.formats.cells import Arrays, Cells, column_of, spellings
from priorbench.datasets.formats.options import Options, find_column, fold, fold_name
from priorbench.errors import InputError


class Rows(NamedTuple):
    """Data that was read with a schema.

    `y` is None if the data has no labels. It is -1 in a row whose label is missing or belongs to a dropped class.
    """

    X: Any
    y: np.ndarray | None
    notes: list[str]
    aside: dict[str, np.ndarray]


@dataclass(frozen=True)
class Schema:
    """The reader's keys, target, classes and feature layout of a labelled dataset.

    `all_classes` includes the `dropped_classes`, so that rows of those are still recognised in another file.
    """

    options: Options
    target: str
    all_classes: tuple[str, ...]
    layout: Columns | Matrix
    is_posteriors: bool = False
    positional_names: tuple[str, ...] = ()  # all the columns of a file without a header
    dropped_classes: tuple[str, ...] = ()
    posterior_columns: tuple[int, ...] = ()  # the layout's column for each class, where an order moved them

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(name for name in self.all_classes if name not in self.dropped_classes)

    @property
    def text_column(self) -> str | None:
        features = self.layout.features if isinstance(self.layout, Columns) else ()
        return next((feature.name for feature in features if feature.role == "text"), None)

    @property
    def _has_only_documents(self) -> bool:
        return self.layout.names == (self.text_column,)

    def options_for_others(self, aside: Sequence[str] | None) -> Options:
        """Return the options for reading another file, which tell the reader what columns to expect."""
        return replace(
            self.options,
            header=False if self.positional_names else self.options.header,
            aside=self.options.aside if aside is None else tuple(aside),
            expected=() if self.positional_names else self.layout.names,
            only_documents=self._has_only_documents,
            labels_path=None,
        )

    def apply(
        self, found: Cells | Arrays, *, aside: Sequence[str] | None = None, labels: bool = True, raw_aside: bool = False
    ) -> Rows:
        """Convert a reader's output to the columns and classes of the labelled data.

        Columns are found by name, and categories and classes by any spelling that the reader accepts. `aside` names
        columns that must be present. By default they are the labelled data's, as far as `found` has them.
        With `raw_aside`, they are returned as text, as they are written.
        """
        if isinstance(found, Cells):
            found = self._named(found.with_distinct_names())
            available = dict(zip(found.names, found.columns, strict=True))
        else:
            available = dict(found.aside)
        notes = list(found.notes)
        names = list(available)
        present = set(map(fold_name, names))

        if aside is None:
            aside = [name for name in self.options.aside if fold_name(name) in present]
        aside_names = {name: names[find_column(names, name, "")] for name in aside}
        aside_values = {}
        for name, name_in_file in aside_names.items():
            column = available[name_in_file] if isinstance(found, Cells) else column_of(available[name_in_file])
            aside_values[name] = as_written(column) if raw_aside else parse_aside(name, column, self.options, notes)

        if isinstance(found, Cells):
            usual = (self.target,) if isinstance(self.layout, Columns) else (self.target, "y", "label", "labels")
            target = next((name for name in usual if fold_name(name) in present), None)
            y = None if target is None else found.columns_named([target])[0]
            if not self.layout.names:
                # The labelled matrix had no feature names, so every remaining column is taken as a feature.
                not_features = list(aside_names.values())
                if target:
                    not_features.append(target)
                found = found.without(not_features)
        X = self.layout.read(found, self.options, notes)
        if isinstance(found, Arrays):
            y = None if found.y is None or not labels else label_vector(found.y, X.shape[0])
        kept = np.array([name not in self.dropped_classes for name in self.all_classes])
        if self.is_posteriors:
            check_distributions(X, found.where)
            if self.posterior_columns:
                X = np.ascontiguousarray(X[:, self.posterior_columns])
            if not kept.all():
                X = keep_columns(X, kept, notes)
        if y is None or not labels:
            return Rows(X, None, notes, aside_values)
        new_codes = np.where(kept, np.cumsum(kept) - 1, -1)
        new_codes = np.append(new_codes, -1)  # a row without a label has the code -1, and so picks this entry
        return Rows(X, new_codes[self._codes(y, found)], notes, aside_values)

    def _named(self, cells: Cells) -> Cells:
        """Name the columns of a file without a header like those of the labelled file. The target may be absent."""
        if cells.has_header:
            return cells
        if self._has_only_documents and len(cells.names) == 1:
            return replace(cells, names=list(self.layout.names))
        if not self.positional_names:
            return cells
        names = list(self.positional_names)
        without_target = [name for name in names if name != self.target]
        width = len(cells.names)
        if width == len(without_target):
            return replace(cells, names=without_target)
        if width >= len(names):
            rows, texts = spellings(cells.columns[names.index(self.target)])
            is_class = places(texts, self.all_classes) >= 0
            has_labels = len(np.unique(rows[~is_class[rows]])) <= 1 or is_class[rows].mean() > 0.5
            if width == len(names) and (has_labels or names[-1] == self.target):
                return replace(cells, names=names)
            chosen = names if has_labels else without_target
            extra = [f"column {at}" for at in range(len(names) + 1, len(names) + 1 + width - len(chosen))]
            found = replace(cells, names=[*chosen, *extra])
            # With the labelled file's width, something else may stand in the labels' place.
            gain = self._fit(found) - self._fit(replace(cells, names=names)) if width == len(names) else 1
            if gain < -0.1:
                return replace(cells, names=names)
            if len(extra) == 1 and gain > 0.1:
                return replace(found, notes=[*cells.notes, f"its last column, {extra[0]!r}, is no feature"])
        raise InputError(
            f"its {width} columns cannot be matched with the {len(names)} of the labelled data, which has no header. "
            "Give it the same columns in the same order, with or without the labels."
        )

    def _fit(self, cells: Cells) -> float:
        """Return how much like the labelled features the columns of these names are, from 0 to 1."""
        assert isinstance(self.layout, Columns)
        columns = cells.columns_named(self.layout.names)
        return float(np.mean([one.fit(column) for one, column in zip(self.layout.features, columns, strict=True)]))

    def _codes(self, labels: Any, found: Cells | Arrays) -> np.ndarray:
        """Return each label's position in `all_classes`, or -1 if it is missing. An unknown class is an error."""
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
