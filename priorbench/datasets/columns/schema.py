"""What a table's columns mean, in a form that can be applied to another table."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from priorbench.datasets.columns.labels import NO_VALUE
from priorbench.datasets.columns.values import parse_categories, parse_documents, parse_numbers
from priorbench.datasets.formats.cells import Cells, Column, spellings
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options, find_column, fold, fold_name
from priorbench.errors import InputError
from priorbench.wording import counted, quoted


class Feature(NamedTuple):
    name: str
    role: Literal["number", "truth", "category", "text"]
    levels: tuple[str, ...] = ()
    exact: bool = False  # its categories are taken as written


class Rows(NamedTuple):
    """`y` is None for a table without the target, and -1 in a row without a label."""

    X: Any
    y: np.ndarray | None
    notes: list[str]


@dataclass(frozen=True)
class Schema:
    options: Options
    target: str
    classes: tuple[str, ...]
    features: tuple[Feature, ...]

    def apply(self, cells: Cells) -> Rows:
        """Columns are found by name, and categories and classes by any spelling that the reader accepts."""
        cells = cells.with_distinct_names()
        notes, known = list(cells.notes), dict(zip(cells.names, cells.columns, strict=True))

        def column(name: str) -> Column:
            return known[name if name in known else cells.names[find_column(cells.names, name, "the feature")]]

        numeric = {one.name: column(one.name) for one in self.features if one.role == "number"}
        values: dict[str, Any] = parse_numbers(numeric, cells, self.options, notes)
        if words := numeric.keys() - values.keys():
            raise InputError(f"column {min(words)!r} must hold numbers, as it does in the labelled data.")
        X = {
            one.name: values[one.name] if one.role == "number" else self._convert(one, column(one.name), notes)
            for one in self.features
        }
        has_labels = fold_name(self.target) in map(fold_name, cells.names)
        y = self._labels(column(self.target), cells) if has_labels else None
        is_numeric = all(isinstance(feature, np.ndarray) for feature in X.values())
        return Rows(np.column_stack(list(X.values())) if is_numeric else pd.DataFrame(X), y, notes)

    def _convert(self, feature: Feature, column: Column, notes: list[str]) -> Any:
        if feature.role == "text":
            return parse_documents(column)
        levels = ("false", "true") if feature.role == "truth" else feature.levels
        found = parse_categories(feature.name, column, self.options, [], exact=feature.exact)
        places = _places(list(found.categories), (*levels, "0", "1") if feature.role == "truth" else levels)
        codes = np.append(places, -1)[found.codes]
        unseen = list(found.categories[places < 0])
        if unseen:
            cells = counted(int(found.isin(unseen).sum()), "cell")
            notes.append(f"{feature.name!r}: {cells} hold values that the labelled data lacks: {quoted(unseen)}")
        if feature.role == "truth":
            return np.where(codes < 0, np.nan, codes % 2)
        # An unseen level stays a level, so that it is not taken for a missing value.
        codes[found.isin(unseen)] = len(levels) + pd.Index(unseen).get_indexer(found[found.isin(unseen)])
        return pd.Categorical.from_codes(codes, pd.Index([*levels, *unseen], dtype=object))

    def _labels(self, column: Column, cells: Cells) -> np.ndarray:
        rows, texts = spellings(column)
        codes, absent = _places(texts, self.classes), NO_VALUE | set(map(fold, self.options.missing))
        for position in np.flatnonzero(codes < 0):
            if fold(texts[position]) not in absent:
                raise InputError(
                    f"{cells.where(int(np.argmax(rows == position)))} has the class {texts[position]!r}, but the "
                    f"labelled data has only {quoted(self.classes)}. Correct it, or set missing to leave it out."
                )
        return codes[rows]


def _places(texts: list[str], levels: tuple[str, ...]) -> np.ndarray:
    """Each text's position among the levels, or -1. An exact match wins."""

    def plain(text: str) -> str:
        return canonical_number(text.strip()) or fold(text)

    loose, exact = ({form(level): at for at, level in enumerate(levels)} for form in (plain, str))
    return np.array([exact.get(text.strip(), loose.get(plain(text), -1)) for text in texts], dtype=np.int64)
