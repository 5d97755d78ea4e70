"""The two results of a format's reader: `Cells` for a table, and `Arrays` for a matrix with its labels."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import MappingProxyType
from typing import Any, NamedTuple, TypeAlias
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa

from priorbench.common.wording import GuessNote, quoted, setting, suggest
from priorbench.datasets import limits
from priorbench.datasets.formats.nested import NESTED, parts_of_objects, parts_of_text
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options, find_column, fold_name, has_name
from priorbench.errors import InputError

# Floats, text still to be understood, declared categories, or dates as a datetime64 array.
Column: TypeAlias = np.ndarray | pa.Array | pd.Categorical


class Arrays(NamedTuple):
    """A matrix and its labels as a file holds them, before any check. `where` describes a row for messages."""

    X: Any
    y: Any  # None without labels
    is_posteriors: bool = False
    feature_names: tuple[str, ...] | None = None
    notes: tuple[str, ...] = ()
    aside: Mapping[str, Any] = MappingProxyType({})
    first_index: int | None = None  # what an svmlight file calls the first column of X
    where: Callable[[int], str] = "row {}".format


@dataclass
class Cells:
    """A table's named columns as a file holds them, before their roles are decided."""

    names: list[str]
    columns: list[Column]
    positions: np.ndarray  # each row's number in its source, for messages
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    dot_is_usual: bool = True  # False where 1.234 may well mean a thousand and more
    has_header: bool = True
    has_row_names: bool = False  # the first column names the rows, if its values are distinct words
    declared_target: str | None = None
    annotations: dict[str, str] = field(default_factory=dict)  # why a column is no feature, unless a key names it
    parts: frozenset[str] = frozenset()  # of vectors and records, which are not the default target

    def where(self, row: int) -> str:
        """Describe a row's position in its source, as in "line 12"."""
        return f"{self.unit} {self.positions[row]}"

    def with_distinct_names(self) -> "Cells":
        """Return a copy in which empty and repeated column names have the column's position added."""
        distinct: dict[str, None] = {}
        for position, name in enumerate(self.names, 1):
            name = name or f"(unnamed {position})"
            while name in distinct:
                name = f"{name} (column {position})"
            distinct[name] = None
        repeated = [name for name, times in Counter(self.names).items() if name and times > 1]
        note = f"several columns share the name {quoted(repeated)}; the later ones have their position added"
        return replace(self, names=list(distinct), notes=[*self.notes, note] if repeated else self.notes)

    def unnested(self, options: Options) -> "Cells":
        """Return a copy in which lists and records are plain columns. They are text, or arrays of objects."""
        names, columns = [], []
        annotations = dict(self.annotations)
        for whole, column in zip(self.names, self.columns, strict=True):
            for name, part in _parts(whole, column, options).items():
                if part is None:
                    if options.expected is None and has_name([options.target or "", *options.aside], name):
                        raise InputError(f"column {name!r} has several values in a row. Give each row one.")
                    annotations[name] = "lists of words, or of unequal length"
                    part = np.full(len(self.positions), np.nan)
                names.append(name)
                columns.append(column_of(part) if isinstance(part, np.ndarray) and part.dtype == object else part)
        parts = frozenset(names) - set(self.names)
        return replace(self, names=names, columns=columns, annotations=annotations, parts=parts)

    def _positions(self, wanted: Sequence[str]) -> list[int]:
        exact = {name: at for at, name in enumerate(self.names)}
        loose = set(map(fold_name, self.names))
        absent = [name for name in wanted if fold_name(name) not in loose]
        if absent:
            spare = set(self.names) - set(wanted)
            raise InputError(
                f"it lacks the column{'s' * (len(absent) > 1)} {quoted(absent)} of the labelled data."
                f"{suggest(absent[0], spare, or_list=False)} Its columns are: {quoted(self.names, 40)}."
            )
        return [exact[name] if name in exact else find_column(self.names, name, "") for name in wanted]

    def columns_named(self, names: Sequence[str]) -> list[Column]:
        return [self.columns[position] for position in self._positions(names)]

    def without(self, names: Sequence[str]) -> "Cells":
        kept = sorted(set(range(len(self.names))) - set(self._positions(names)))
        return replace(self, names=[self.names[i] for i in kept], columns=[self.columns[i] for i in kept])

    def take(self, rows: np.ndarray) -> "Cells":
        if len(rows) == len(self.positions):
            return self
        return replace(self, columns=[column.take(rows) for column in self.columns], positions=self.positions[rows])


def _parts(name: str, column: Column, options: Options) -> dict[str, Any]:
    """Take a column apart, unless a key names it as a whole."""
    if isinstance(column, np.ndarray) and column.dtype == object:
        parts = {name: None} if has_name(options.drop, name) else parts_of_objects(name, column.tolist())
    elif not isinstance(column, pa.Array):
        return {name: column}
    else:
        parts = parts_of_text(name, column)
        if parts.get(name) is column or has_name([*options.categorical, *options.drop], name):
            return {name: column}
        # Intervals such as [0, 10] are categories.
        are_intervals = len(parts) == 2 and len(column.unique()) <= len(column) / 2 and not options.expected
        if are_intervals or (name not in parts and has_name([*(options.expected or ()), options.target or ""], name)):
            return {name: column}
    expected = set(options.expected or ())
    if f"{name}.0" in expected and f"{name}.{len(parts) - 1}" not in expected:
        raise InputError(
            f"the vectors in {name!r} are longer than in the labelled data. Make them alike, or set "
            f"{setting('drop', [name])}."
        )
    return parts


def column_of(values: Any) -> Column:
    """Convert any pandas column to a `Column`. Integers too large for a float become text."""
    series = pd.Series(values)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return pd.Categorical(series)
    if series.dtype.kind in "mM":
        return series.to_numpy(dtype=f"{series.dtype.kind}8[us]")
    kind = pd.api.types.infer_dtype(series, skipna=True)
    if kind in ("floating", "integer", "integer-na", "mixed-integer-float"):
        floats = series.to_numpy(dtype=np.float64, na_value=np.nan)
        if kind == "floating" or not (np.abs(floats) >= 2**53).any():
            return floats
    try:
        rows, texts = spellings(series)
    except TypeError:
        raise InputError(f"column {series.name!r} holds lists or other nested values. Give each a column.") from None
    return pa.array(texts, pa.large_string()).take(rows)


def cells_from_frame(frame: pd.DataFrame, options: Options | None = None) -> Cells:
    limits.check_dense_size(*frame.shape)
    columns = [column.to_numpy() if _is_nested(column) else column_of(column) for _, column in frame.items()]
    return Cells([str(name) for name in frame.columns], columns, np.arange(len(frame))).unnested(options or Options())


def _is_nested(column: pd.Series) -> bool:
    may_be = column.dtype == object or isinstance(column.dtype, pd.ArrowDtype)
    return may_be and any(issubclass(kind, NESTED) for kind in set(map(type, column.to_numpy())))


def find_target(names: list[str], target: str | None, notes: list[str], taken: Collection[int | None] = ()) -> int:
    """Return the position of the target: the column named, or else the last one that is not `taken`."""
    if target is not None:
        return find_column(names, target, "target")
    last = max(set(range(len(names))) - set(taken), default=0)
    which = "last column" if last == len(names) - 1 else "last free column"
    notes.append(GuessNote(f"no target was named, so the {which}, {names[last]!r}, is the target"))
    return last


def spellings(values: object) -> tuple[np.ndarray, list[str]]:
    """Return each row's index into a list of the distinct values as text, and that list.

    The list ends with the empty text, which stands for a missing value.
    """
    if isinstance(values, pa.Array):  # without a Python string for each row
        encoded = values.dictionary_encode()
        texts = [*map(_as_text, encoded.dictionary.to_pylist()), ""]
        indices = encoded.indices.fill_null(len(texts) - 1)
        return indices.to_numpy().astype(np.intp), texts
    if not isinstance(values, np.ndarray):
        values = np.asarray(values, dtype=object)
    codes, distinct = pd.factorize(values)
    texts = [*map(_as_text, distinct), ""]
    return np.where(codes < 0, len(distinct), codes), texts


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float | np.floating):
        return canonical_number(str(value)) or str(value)
    return normalize("NFC", str(value))
