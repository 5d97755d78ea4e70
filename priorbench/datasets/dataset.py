"""Labelled rows, with their origin and what was done to them."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from priorbench.common.wording import counted, listing
from priorbench.errors import InputError


@dataclass(frozen=True, eq=False)
class Dataset:
    """A classification dataset. docs/datasets.md describes the fields."""

    name: str
    X: Any = field(repr=False)
    y: np.ndarray = field(repr=False)
    classes: tuple[str, ...]
    feature_names: tuple[str, ...] | None = field(default=None, repr=False)
    is_posteriors: bool = False
    text_column: str | None = None
    dense_vocabulary: int | None = None
    true_coef: np.ndarray | None = field(default=None, repr=False)
    source: str = "memory"
    sha256: str = ""
    citation: str = ""
    caveat: str = ""
    notes: tuple[str, ...] = ()
    dropped_classes: tuple[str, ...] = ()
    schema: Any = field(default=None, repr=False)  # what `read_like` applies to another file
    aside: dict[str, np.ndarray] = field(default_factory=dict, repr=False)  # no features: a group, a time

    def __post_init__(self) -> None:
        if not self.sha256:
            object.__setattr__(self, "sha256", self.fingerprint)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of all that a result can depend on: X, y, the classes, the columns' roles and those set aside."""
        text_position = None if self.text_column is None else list(self.X.columns).index(self.text_column)
        roles = [self.X.shape, self.classes, self.is_posteriors, text_position, self.dense_vocabulary]
        digest = hashlib.sha256(json.dumps(roles).encode())
        digest.update(_buffer(self.y, "<i8"))
        if sparse.issparse(self.X):
            for part, dtype in ((self.X.indptr, "<i8"), (self.X.indices, "<i8"), (self.X.data, "<f8")):
                digest.update(_buffer(part, dtype))
        elif isinstance(self.X, pd.DataFrame):
            for _, column in self.X.items():
                if pd.api.types.is_float_dtype(column):
                    digest.update(_buffer(column, "<f8"))
                else:
                    digest.update(json.dumps(column.to_numpy(dtype=object, na_value=None).tolist()).encode())
        else:
            digest.update(_buffer(self.X, "<f8"))
        for name, values in sorted(self.aside.items()):
            is_text = values.dtype.kind in "OU"
            digest.update(json.dumps([name, values.tolist() if is_text else values.dtype.kind]).encode())
            if not is_text:
                digest.update(_buffer(values.astype("M8[us]") if values.dtype.kind == "M" else values, "<f8"))
        return digest.hexdigest()

    def describe(self) -> str:
        """What was understood: rows, column types, classes with their counts, and the notes."""
        sizes = np.bincount(self.y, minlength=len(self.classes))
        classes = listing((f"{name} ({size:,})" for name, size in zip(self.classes, sizes, strict=True)), 30)
        lines = [
            f"{self.name}: {counted(len(self.y), 'row')} ({self.source})",
            f"  columns: {self._describe_columns()}",
            f"  {len(self.classes)} classes: {classes}",
        ]
        if self.aside:
            lines.append(f"  set aside: {listing(self.aside)}")
        lines += [f"  note: {note}" for note in self.notes]
        if self.caveat:
            lines.append(f"  caveat: {self.caveat}")
        return "\n".join(lines)

    def _describe_columns(self) -> str:
        width = self.X.shape[1]
        if self.is_posteriors:
            return f"{width:,} ready-made posteriors"
        if sparse.issparse(self.X):
            parts = [f"{width:,} numeric, sparse"]
            missing = np.isnan(self.X.data).sum()
        elif isinstance(self.X, pd.DataFrame):
            numeric, categorical = column_roles(self.X)
            parts = [f"{len(numeric):,} numeric"] if numeric else []
            missing = self.X.isna().to_numpy().sum()
            if categorical:
                parts.append(f"{len(categorical):,} categorical ({listing(categorical)})")
            if self.text_column is not None:
                parts.append(f"1 text ({self.text_column})")
        else:
            parts = [f"{width:,} numeric"]
            missing = np.isnan(self.X).sum()
        return ", ".join(parts) + (f"; {counted(int(missing), 'missing value')}" if missing else "")


def _buffer(values: ArrayLike, dtype: str) -> memoryview:
    return np.ascontiguousarray(values, dtype=dtype).data


def file_sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def column_roles(frame: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The names of the numeric and of the categorical columns."""
    return (
        [name for name, dtype in frame.dtypes.items() if pd.api.types.is_float_dtype(dtype)],
        [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)],
    )


def take_rows(X: Any, rows: ArrayLike) -> Any:
    """Rows by position, from an array, a CSR matrix or a DataFrame."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def keep_columns(posteriors: np.ndarray, kept: np.ndarray, notes: list[str]) -> np.ndarray:
    posteriors = np.ascontiguousarray(posteriors[:, kept])
    emptied = posteriors.sum(axis=1) == 0
    if emptied.any():
        posteriors[emptied] = 1.0
        notes.append(f"{counted(int(emptied.sum()), 'row')} had posteriors only on dropped classes; now uniform")
    return posteriors / posteriors.sum(axis=1, keepdims=True)


def drop_rare_classes(dataset: Dataset, min_class_size: int) -> Dataset:
    """Leave out the classes with fewer than `min_class_size` rows, and name them in a note."""
    sizes = np.bincount(dataset.y, minlength=len(dataset.classes))
    kept = sizes >= min_class_size
    if kept.all():
        return dataset
    if kept.sum() < 2:
        raise InputError(
            f"{dataset.name}: min_class_size = {min_class_size} leaves fewer than two classes. "
            f"The second largest has {counted(np.sort(sizes)[-2], 'row')}; use at most that."
        )
    rows = np.flatnonzero(kept[dataset.y])
    X = take_rows(dataset.X, rows)
    dropped = ", ".join(f"{dataset.classes[k]} ({counted(sizes[k], 'row')})" for k in np.flatnonzero(~kept))
    notes = [f"min_class_size = {min_class_size} dropped {counted(int((~kept).sum()), 'class')}: {dropped}"]
    if dataset.is_posteriors:
        X = keep_columns(X, kept, notes)
    gone = tuple(name for name, keep in zip(dataset.classes, kept, strict=True) if not keep)
    return replace(
        dataset,
        X=X,
        y=(np.cumsum(kept, dtype=np.int64) - 1)[dataset.y[rows]],
        classes=tuple(name for name, keep in zip(dataset.classes, kept, strict=True) if keep),
        feature_names=None if dataset.is_posteriors else dataset.feature_names,
        notes=(*dataset.notes, *notes),
        dropped_classes=gone,
        schema=dataset.schema and replace(dataset.schema, dropped_classes=dataset.schema.dropped_classes + gone),
        aside={name: values[rows] for name, values in dataset.aside.items()},
    )
