"""Adds to a dataset what its design needs: the rows of a test file, and columns that are no features."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import counted, quoted
from priorbench.datasets import Dataset, memory_like, read_like, take_rows
from priorbench.datasets.columns.aside import check_complete, parse_aside
from priorbench.datasets.columns.labels import NO_VALUE, label_vector, places
from priorbench.datasets.columns.schema import Rows
from priorbench.datasets.dataset import file_sha256
from priorbench.datasets.formats import cells
from priorbench.datasets.formats.options import Options, find_column, fold
from priorbench.errors import InputError
from priorbench.suites.experiments.grouping import column_of, value_names
from priorbench.suites.experiments.splitters import IS_TEST


class NoLabels(InputError):
    """No test row has a label."""


def set_aside(dataset: Dataset, name: str, key: str) -> Dataset:
    """For data that was loaded with this column among its features."""
    X = dataset.X
    aside = list(dataset.aside)
    features = list(X.columns if isinstance(X, pd.DataFrame) else dataset.feature_names or ())
    at = find_column([*aside, *features], name, key) - len(aside)
    if at < 0:
        return dataset
    values = _parsed(name, column_of(dataset, name, key))
    others = np.delete(np.arange(len(features)), at)
    return replace(
        dataset,
        X=X.iloc[:, others] if isinstance(X, pd.DataFrame) else X[:, others],
        feature_names=dataset.feature_names and tuple(features[other] for other in others),
        aside=dataset.aside | {features[at]: values},
        schema=None,  # it describes the columns as they were
    )


def with_columns(dataset: Dataset, columns: Mapping[str, Any]) -> Dataset:
    """With a caller's own values for each row."""
    for name, values in columns.items():
        if np.shape(values) != dataset.y.shape:
            raise InputError(
                f"{name} must name a column, or hold a value for each of the {len(dataset.y):,} labelled rows; "
                f"its shape is {np.shape(values)}."
            )
        dataset = replace(dataset, aside=dataset.aside | {name: _parsed(name, values)})
    return dataset


def _parsed(name: str, values: Any) -> np.ndarray:
    parsed = parse_aside(name, cells.column_of(pd.Series(values).infer_objects()), Options(), [])
    check_complete(name, parsed, lambda row: f"row {row + 1}")
    return parsed


def with_test_part(dataset: Dataset, column: str, value: str | int) -> Dataset:
    """Mark the rows that have this `value` in a `column` which is set aside. The mark takes the column's place."""
    aside = dict(dataset.aside)
    cells = value_names(aside.pop(list(aside)[find_column(list(aside), column, "test_where")]))
    is_test = np.array(cells) == str(value)
    if is_test.all() or not is_test.any():
        raise InputError(
            f"{dataset.name}: {'every' if is_test.any() else 'no'} row has '{value}' in '{column}', whose values are "
            f"{quoted(sorted(set(cells)))}. Correct test_where."
        )
    return replace(dataset, aside=aside | {IS_TEST: is_test.astype(float)})


def with_test_rows(
    dataset: Dataset, test: Any, origin: str = "the test data", labels_path: Path | None = None
) -> Dataset:
    """`test` is a file, a DataFrame with the target, or (X, y). Its rows come last, marked in `aside`."""
    is_file = isinstance(test, str | os.PathLike)
    origin = Path(test).name if is_file else origin
    if dataset.schema is None:
        raise InputError(f"{dataset.name} cannot take a test file. Give the training rows as a file or a DataFrame.")
    rows = (
        read_like(test, dataset.schema, labels_path=labels_path) if is_file else _rows_in_memory(test, dataset, origin)
    )
    if rows.y is None or not (rows.y >= 0).any():
        raise NoLabels(
            f"{origin} has no labels to test on. Give it the column {dataset.schema.target!r}, or estimate the "
            "shares of unlabelled rows with `priorbench estimate`."
        )
    kept = np.flatnonzero(rows.y >= 0)
    lacking = dataset.aside.keys() - rows.aside.keys()
    if lacking:
        raise InputError(f"{origin} has no column {quoted(sorted(lacking))}, which the training rows have. Add it.")
    for name, values in rows.aside.items():
        check_complete(name, values, lambda row: f"{origin}: row {row + 1}", rows.y >= 0)
    checksum = f" (SHA-256 {file_sha256(Path(test).expanduser())[:12]})" if is_file else ""
    notes = [f"{counted(len(kept), 'test row')} from {origin}{checksum}", *(f"{origin}: {note}" for note in rows.notes)]
    left_out = len(rows.y) - len(kept)
    if left_out:
        notes.append(f"{origin}: left out {counted(left_out, 'row')} without a label, or of a dropped class")
    aside = {name: _joined_values(values, rows.aside[name][kept]) for name, values in dataset.aside.items()}
    return replace(
        dataset,
        X=_stacked(dataset.X, take_rows(rows.X, kept)),
        y=np.concatenate([dataset.y, rows.y[kept]]),
        aside=aside | {IS_TEST: np.repeat([0.0, 1.0], [len(dataset.y), len(kept)])},
        notes=(*dataset.notes, *notes),
    )


def _rows_in_memory(test: Any, dataset: Dataset, origin: str) -> Rows:
    try:
        if not isinstance(test, tuple):
            return memory_like(test, dataset.schema)
        if len(test) != 2:
            raise InputError("give a file, a DataFrame with the target column, or (X, y).")
        rows = memory_like(test[0], dataset.schema, labels=False)
        which, texts = cells.spellings(label_vector(test[1], rows.X.shape[0]))
        known = places(texts, dataset.schema.all_classes)
        unknown = [text for text, at in zip(texts, known, strict=True) if at < 0 and fold(text) not in NO_VALUE]
        if unknown:
            raise InputError(f"it has the class {quoted(unknown)}, but training only {quoted(dataset.classes)}.")
        return rows._replace(y=places(texts, dataset.classes)[which])
    except InputError as error:
        raise InputError(f"{origin}: {error}") from None


def _joined_values(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.dtype.kind == second.dtype.kind:
        return np.concatenate([first, second])
    return np.array(value_names(first) + value_names(second))


def _stacked(first: Any, second: Any) -> Any:
    if sparse.issparse(first):
        return sparse.vstack([first, second], format="csr")
    if not isinstance(first, pd.DataFrame):
        return np.concatenate([first, second])
    both = pd.concat([first, second], ignore_index=True)
    for name in first.select_dtypes("category"):
        both[name] = pd.api.types.union_categoricals([first[name], second[name]])
    return both
