"""Named columns, from any tabular source, become a Dataset here, under one set of checks."""

import re
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from priorbench.datasets import limits
from priorbench.datasets.columns import Column, ColumnReader
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.labels import encode_labels, spellings
from priorbench.datasets.options import Options, find_column
from priorbench.datasets.wording import quoted
from priorbench.errors import InputError


@dataclass
class Table:
    names: list[str]
    columns: list[Column]
    positions: np.ndarray  # each row's number in its source, for messages
    unit: str = "row"
    notes: list[str] = field(default_factory=list)
    dot_is_usual: bool = True  # False where 1.234 may well mean a thousand and more

    def where(self, row: int) -> str:
        return f"{self.unit} {self.positions[row]}"


def column_of(values: Any) -> Column:
    """Any pandas column as one of the kinds that the checks know."""
    series = pd.Series(values)
    if isinstance(series.dtype, pd.CategoricalDtype):
        return pd.Categorical(series)
    if series.dtype.kind in "mM":
        return series.to_numpy(dtype=f"{series.dtype.kind}8[us]")
    if series.dtype.kind in "iuf":
        floats = series.to_numpy(dtype=np.float64, na_value=np.nan)
        if series.dtype.kind == "f" or not (np.abs(floats) > 2**53).any():
            return floats
    try:
        rows, texts = spellings(series)
    except TypeError:
        raise InputError(f"column {series.name!r} holds lists or other nested values. Give each a column.") from None
    return pa.array(texts, pa.large_string()).take(rows)


def table_from_frame(frame: pd.DataFrame) -> Table:
    limits.check_dense_size(*frame.shape)
    columns = [column_of(column) for _, column in frame.items()]
    return Table([str(name) for name in frame.columns], columns, np.arange(len(frame)))


def find_target(names: list[str], options: Options, notes: list[str]) -> int:
    if options.target is not None:
        return find_column(names, options.target, "target")
    notes.append(f"no target was named, so the last column, {names[-1]!r}, is the target")
    return len(names) - 1


def dataset_from_table(table: Table, options: Options, name: str) -> Dataset:
    if not len(table.positions):
        raise InputError("there are no rows of data.")
    notes = list(table.notes)
    target = find_target(table.names, options, notes)
    text = None if options.text_column is None else find_column(table.names, options.text_column, "text_column")
    dropped = {find_column(table.names, column, "drop") for column in options.drop}
    categorical = {find_column(table.names, column, "categorical") for column in options.categorical}
    names = _distinct_names(table.names, notes)
    if target == text or target in dropped or text in dropped:
        clash = names[target if target == text or target in dropped else text or 0]
        raise InputError(f"column {clash!r} is named by two of target, text_column and drop. Give it one role.")
    if dropped:
        notes.append(f"dropped {quoted(names[i] for i in sorted(dropped))}, as asked")

    declared = target in categorical or isinstance(table.columns[target], pd.Categorical)
    labels = encode_labels(
        table.columns[target], names[target], table.where, missing=options.missing, declared=declared
    )
    labelled = np.flatnonzero(labels.codes >= 0)
    if len(labelled) < len(labels.codes):
        columns = [column.take(labelled) for column in table.columns]
        table = replace(table, columns=columns, positions=table.positions[labelled])
    y = labels.codes[labelled]

    reader = ColumnReader(options, table.where, table.dot_is_usual)
    candidates = {names[i]: column for i, column in enumerate(table.columns) if i not in (target, text, *dropped)}
    features: dict[str, Any] = reader.read(candidates, {names[i] for i in categorical})
    notes += labels.notes + reader.notes + _copies_of_target(features, y)
    if text is not None:
        features[names[text]] = _documents(names[text], table.columns[text])
    if not features:
        raise InputError(f"no feature is left beside the target {names[target]!r}. {'; '.join(reader.notes)}".strip())
    numeric = all(isinstance(feature, np.ndarray) for feature in features.values())
    X = np.column_stack(list(features.values())) if numeric else pd.DataFrame(features)
    text_column = None if text is None else names[text]
    return Dataset(name, X, y, labels.classes, tuple(features), text_column=text_column, notes=tuple(notes))


def _distinct_names(names: list[str], notes: list[str]) -> list[str]:
    distinct: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        name = name or f"(unnamed {position})"
        while name in distinct:
            name = f"{name} (column {position})"
        distinct[name] = None
    if repeated := [name for name, times in Counter(names).items() if name and times > 1]:
        notes.append(f"several columns share the name {quoted(repeated)}; the later ones have their position added")
    return list(distinct)


def _documents(name: str, column: Column) -> pd.Series:
    rows, texts = spellings(column)
    texts = [re.sub(r"\r\n?", "\n", text).strip() for text in texts]
    if not any(re.search(r"[^\W\d]\w", text) for text in texts):
        raise InputError(f"text_column = {name!r} holds no words. Is it the right column?")
    return pd.Series(np.array(texts, dtype=object)[rows], dtype=object)


def _copies_of_target(features: dict[str, Any], y: np.ndarray) -> list[str]:
    """A label kept twice, as a name and as a code, makes every method look perfect."""
    n_classes = int(y.max()) + 1
    if len(y) < 10 * n_classes:
        return []
    example_of_class = np.unique(y, return_index=True)[1]
    copies = []
    for name, feature in features.items():
        values = feature.codes if isinstance(feature, pd.Categorical) else feature
        examples = values[example_of_class]
        if (values == examples[y]).all() and len(np.unique(examples)) == n_classes:
            copies.append(name)
    return (
        [f"{quoted(copies)} repeats the target, so scores will be perfect; the key drop removes it"] if copies else []
    )
