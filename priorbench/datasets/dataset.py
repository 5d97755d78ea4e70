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
    """A classification dataset: its rows and labels, where they came from, and what was done to them.

    Get one from `Store.load`, `read_file`, `from_memory` or `sparse_truth`.

    Parameters
    ----------
    name : str
        The name that tables and messages use.
    X : ndarray, CSR matrix or DataFrame of shape (n_samples, n_features)
        The features, as float64 with NaN for a missing value. It is a DataFrame if there are categories or text.
    y : ndarray of shape (n_samples,)
        The class codes, from 0 to n_classes - 1.
    classes : tuple of str
        The name of each class, in the order of the codes.
    feature_names : tuple of str, default=None
        The names of the columns of `X`, if it has any.
    is_posteriors : bool, default=False
        Whether `X` holds a classifier's posteriors, with one column for each class.
    text_column : str, default=None
        The column of `X` that holds documents.
    dense_vocabulary : int, default=None
        If set, the documents become a dense TF-IDF matrix of this many words. Otherwise the matrix is sparse.
    true_coef : ndarray of shape (n_features,), default=None
        The true weights of generated data.
    source : str, default="memory"
        Which copy of the data was used, such as "file: train.csv".
    sha256 : str, default=""
        The hash of the file. If empty, it is set to `fingerprint`.
    citation : str, default=""
        Whom to credit for the data.
    caveat : str, default=""
        A warning to show beside any result on this data.
    notes : tuple of str, default=()
        What was dropped or reinterpreted while reading.
    dropped_classes : tuple of str, default=()
        The classes that `drop_rare_classes` removed.
    schema : Schema, default=None
        The columns, categories and classes, with which `read_like` and `memory_like` read further data.
    aside : dict of str to ndarray, default={}
        Columns that are not features, such as a group or a time, each with one value for each row.
    has_declared_order : bool, default=False
        Whether the key `order` or an ordered Categorical gave the order of `classes`. See also `is_ordered`.
    encoder : callable, default=None
        If set, it turns the documents into embeddings, which take the place of TF-IDF.
    """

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
    schema: Any = field(default=None, repr=False)
    aside: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    has_declared_order: bool = False
    encoder: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        if not self.sha256:
            object.__setattr__(self, "sha256", self.fingerprint)

    @property
    def is_ordered(self) -> bool:
        """Whether `classes` runs from the lowest to the highest: by a declared order, or because they are numbers."""
        numbers = pd.to_numeric([str(name).replace(",", ".") for name in self.classes], errors="coerce")
        return self.has_declared_order or bool((numbers[1:] >= numbers[:-1]).all())

    @property
    def learns_words(self) -> bool:
        """Whether its features rest on a vocabulary, which is learnt from the training rows."""
        return self.text_column is not None and self.encoder is None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that a result can depend on: X, y, the classes, the column roles and `aside`."""
        text_position = None if self.text_column is None else list(self.X.columns).index(self.text_column)
        roles = [self.X.shape, self.classes, self.is_posteriors, text_position, self.dense_vocabulary]
        if self.has_declared_order:
            roles.append("ordered")
        digest = hashlib.sha256(json.dumps(roles).encode())
        digest.update(_buffer(self.y, "<i8"))
        if sparse.issparse(self.X):
            digest.update(_buffer(self.X.indptr, "<i8"))
            digest.update(_buffer(self.X.indices, "<i8"))
            digest.update(_buffer(self.X.data, "<f8"))
        elif isinstance(self.X, pd.DataFrame):
            for _, column in self.X.items():
                if pd.api.types.is_float_dtype(column):
                    digest.update(_buffer(column, "<f8"))
                else:
                    cells = column.to_numpy(dtype=object, na_value=None).tolist()
                    digest.update(json.dumps(cells).encode())
            for name in text_columns(self.X) if self.encoder else ():
                digest.update(_buffer(self.encoder(self.X[name]), "<f4"))
        else:
            digest.update(_buffer(self.X, "<f8"))
        for name, values in sorted(self.aside.items()):
            kind = values.dtype.kind
            if kind in "OU":
                digest.update(json.dumps([name, values.tolist()]).encode())
            else:
                digest.update(json.dumps([name, kind]).encode())
                numbers = values.astype("M8[us]") if kind == "M" else values
                digest.update(_buffer(numbers, "<f8"))
        return digest.hexdigest()

    def describe(self) -> str:
        """Return a few lines that give the number of rows, the column types, the class sizes and the notes."""
        sizes = np.bincount(self.y, minlength=len(self.classes))
        classes = listing((f"{name} ({size:,})" for name, size in zip(self.classes, sizes, strict=True)), 30)
        lines = [
            f"{self.name}: {counted(len(self.y), 'row')} ({self.source})",
            f"  columns: {self._describe_columns()}",
            f"  {len(self.classes)} {'ordered ' * self.has_declared_order}classes: {classes}",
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
                texts = text_columns(self.X)
                parts.append(f"{len(texts)} text ({listing(texts)})")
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
    """Return the names of the numeric columns and the names of the categorical columns."""
    numeric = [name for name, dtype in frame.dtypes.items() if pd.api.types.is_float_dtype(dtype)]
    categorical = [name for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)]
    return numeric, categorical


def text_columns(frame: pd.DataFrame) -> list[str]:
    """Return the names of the columns of documents."""
    numeric, categorical = column_roles(frame)
    return list(frame.columns.difference([*numeric, *categorical], sort=False))


def take_rows(X: Any, rows: ArrayLike) -> Any:
    """Select rows by position.

    Parameters
    ----------
    X : ndarray, CSR matrix or DataFrame
        The data.
    rows : array-like of int
        The positions of the rows, from 0.

    Returns
    -------
    X_rows : ndarray, CSR matrix or DataFrame
        Those rows, in the type of `X`.
    """
    return X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]


def keep_columns(posteriors: np.ndarray, kept: np.ndarray, notes: list[str]) -> np.ndarray:
    """Keep the posteriors of the classes marked in `kept`, and rescale each row to sum to 1."""
    posteriors = np.ascontiguousarray(posteriors[:, kept])
    emptied = posteriors.sum(axis=1) == 0
    if emptied.any():
        posteriors[emptied] = 1.0
        notes.append(f"{counted(int(emptied.sum()), 'row')} had posteriors only on dropped classes; now uniform")
    return posteriors / posteriors.sum(axis=1, keepdims=True)


def drop_rare_classes(dataset: Dataset, min_class_size: int) -> Dataset:
    """Remove the classes that have too few rows, together with those rows.

    Parameters
    ----------
    dataset : Dataset
        The data, which is not changed.
    min_class_size : int
        The fewest rows that a class may have. At least two classes must remain.

    Returns
    -------
    dataset : Dataset
        The remaining rows, with their classes numbered from 0 and a note that names the dropped ones.
        Posteriors are rescaled to sum to 1 over the remaining classes.
    """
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
    new_codes = np.cumsum(kept, dtype=np.int64) - 1
    schema = dataset.schema
    if schema is not None:
        schema = replace(schema, dropped_classes=schema.dropped_classes + gone)
    return replace(
        dataset,
        X=X,
        y=new_codes[dataset.y[rows]],
        classes=tuple(name for name, keep in zip(dataset.classes, kept, strict=True) if keep),
        feature_names=None if dataset.is_posteriors else dataset.feature_names,
        notes=(*dataset.notes, *notes),
        dropped_classes=gone,
        schema=schema,
        aside={name: values[rows] for name, values in dataset.aside.items()},
    )
