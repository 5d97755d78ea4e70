"""The layout of a labelled dataset's features, as named columns or as a matrix, and reading other data into it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import counted, quoted
from priorbench.datasets import limits
from priorbench.datasets.columns.labels import places
from priorbench.datasets.columns.scales import Scale, on_scale
from priorbench.datasets.columns.values import parse_categories, parse_documents, parse_numbers
from priorbench.datasets.formats.cells import Arrays, Cells, Column, spellings
from priorbench.datasets.formats.numbers import canonical_number
from priorbench.datasets.formats.options import Options, fold_name
from priorbench.datasets.words import are_sentences
from priorbench.errors import InputError


class Feature(NamedTuple):
    """A named column and how it is read. The role "truth" is a column of true and false, which become 1 and 0."""

    name: str
    role: Literal["number", "truth", "category", "text"]
    levels: tuple[str, ...] = ()
    exact: bool = False  # its categories are taken as written
    scale: Scale | None = None  # of its numbers, which another file must share

    def fit(self, column: Column) -> float:
        """Return the share of a column's cells that could be this feature's."""
        rows, texts = spellings(column)
        if self.role == "text":
            return float(are_sentences([texts[at] for at in rows[:200]]))
        if self.role == "number":
            values = np.array([canonical_number(text.strip()) or "nan" for text in texts], dtype=float)[rows]
            return float(np.mean(~np.isnan(values))) * (self.scale.fit(values) if self.scale else 1)
        return float(np.mean(places(texts, self.levels or ("false", "true"))[rows] >= 0))


@dataclass(frozen=True)
class Columns:
    """The layout of a table, whose features are found by name."""

    features: tuple[Feature, ...]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(feature.name for feature in self.features)

    def read(self, found: Cells | Arrays, options: Options, notes: list[str]) -> Any:
        """Return X with these features: an array if all are numeric, and otherwise a DataFrame."""
        if isinstance(found, Arrays):
            if any(feature.role not in ("number", "truth") for feature in self.features):
                raise InputError("it holds a matrix, where a table with named columns is needed. Save it as CSV.")
            return Matrix(len(self.features), self.names).read(found, options, notes)
        columns = dict(zip(self.names, found.columns_named(self.names), strict=True))
        numeric = {one.name: columns[one.name] for one in self.features if one.role == "number"}
        spelt = {one.name: one.scale.spelling for one in self.features if one.scale}
        values: dict[str, Any] = parse_numbers(numeric, found, options, notes, spelt)
        not_numeric = numeric.keys() - values.keys()
        if not_numeric:
            raise InputError(f"column {min(not_numeric)!r} must hold numbers, as it does in the labelled data.")
        X = {}
        for feature in self.features:
            if feature.scale:
                X[feature.name] = on_scale(
                    feature.name, values[feature.name], numeric[feature.name], feature.scale, notes
                )
            elif feature.role == "number":
                X[feature.name] = values[feature.name]
            else:
                X[feature.name] = _convert(feature, columns[feature.name], options, notes)
        if all(isinstance(column, np.ndarray) for column in X.values()):
            return np.column_stack(list(X.values()))
        return pd.DataFrame(X, copy=False)


def _convert(feature: Feature, column: Column, options: Options, notes: list[str]) -> Any:
    """Convert a column of documents, truth values or categories, with the levels of the labelled data."""
    if feature.role == "text":
        return parse_documents(column)
    levels = ("false", "true") if feature.role == "truth" else feature.levels
    found = parse_categories(feature.name, column, options, [], exact=feature.exact)
    accepted = (*levels, "0", "1") if feature.role == "truth" else levels
    known = places(list(found.categories), accepted)
    codes = np.append(known, -1)[found.codes]  # a missing value has the code -1, and so picks the appended -1
    unseen = list(found.categories[known < 0])
    if unseen:
        cells = counted(int(found.isin(unseen).sum()), "cell")
        notes.append(f"{feature.name!r}: {cells} with a value that the labelled data lacks: {quoted(unseen)}")
    if feature.role == "truth":
        return np.where(codes < 0, np.nan, codes % 2)
    # An unseen level stays a level, so that it is not taken for a missing value.
    is_unseen = found.isin(unseen)
    codes[is_unseen] = len(levels) + pd.Index(unseen).get_indexer(found[is_unseen])
    return pd.Categorical.from_codes(codes, pd.Index([*levels, *unseen], dtype=object))


@dataclass(frozen=True)
class Matrix:
    """The layout of a numeric matrix, whose features are found by position unless both sides have names."""

    width: int
    names: tuple[str, ...] = ()
    is_sparse: bool = False
    first_index: int | None = None  # 0 or 1 for svmlight; a new file without a feature 0 does not show which
    left_out: tuple[int, ...] = ()  # the columns that would give the classes away

    def read(self, found: Cells | Arrays, options: Options, notes: list[str]) -> Any:
        """Return X with this width, and sparse only if the labelled data was sparse."""
        if isinstance(found, Cells):
            names = self.names or tuple(found.names)
            X = Columns(tuple(Feature(name, "number") for name in names)).read(found, options, notes)
        else:
            X = float_matrix(self._from_indices(found, notes) if found.first_index is not None else found)
            if self.names and found.feature_names and found.feature_names != self.names:
                position = {fold_name(name): at for at, name in enumerate(found.feature_names)}
                absent = [name for name in self.names if fold_name(name) not in position]
                if absent:
                    raise InputError(f"it lacks the features {quoted(absent)} of the labelled data. Add them.")
                X = X[:, [position[fold_name(name)] for name in self.names]]
        if X.shape[1] != self.width:
            raise InputError(
                f"it has {counted(X.shape[1], 'feature')}, but the labelled data has {self.width:,}. "
                "Give it the same ones, in the same order."
            )
        if self.is_sparse:
            return without_columns(sparse.csr_matrix(X), self.left_out)
        limits.check_dense_size(*X.shape)
        X = X.toarray() if sparse.issparse(X) else X
        return without_columns(X, self.left_out)

    def _from_indices(self, found: Arrays, notes: list[str]) -> Arrays:
        """Number an svmlight file's features as the labelled data does, and pad or cut it to that width."""
        assert found.first_index is not None
        X = found.X
        shift = 0 if self.first_index is None else found.first_index - self.first_index
        if shift < 0:
            raise InputError("it has a feature 0, but the labelled data counts its features from 1. Number them alike.")
        shape = (X.shape[0], max(self.width, X.shape[1] + shift))
        X = sparse.csr_matrix((X.data, X.indices + shift, X.indptr), shape)
        beyond = int((X.indices >= self.width).sum())
        if beyond:
            notes.append(f"left out {counted(beyond, 'value')} of features that the labelled data lacks")
        return found._replace(X=X[:, : self.width])


def float_matrix(arrays: Arrays) -> Any:
    """Check X and copy it to float64, C-ordered or as canonical CSR, so that equal content gives equal results."""
    X = arrays.X
    if len(X.shape) != 2 or 0 in X.shape:
        raise InputError(f"X must be a matrix of rows × features, with at least one of each; got shape {X.shape}.")
    if X.dtype.kind not in "biuf":
        raise InputError(f"X must hold real numbers; got {X.dtype}. For columns of words, use a table.")
    if sparse.issparse(X):
        limits.check_sparse_width(X.shape[1])
        X = sparse.csr_matrix(X, dtype=np.float64, copy=True)
        X.check_format(full_check=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        X = sparse.csr_matrix((X.data, X.indices, X.indptr), shape=X.shape)  # narrows the indices, as liblinear needs
    else:
        limits.check_dense_size(*X.shape)
        X = np.array(X, dtype=np.float64, order="C")
    infinite = np.isinf(X.data if sparse.issparse(X) else X)
    if infinite.any():
        first = int(infinite.argmax())
        row = np.searchsorted(X.indptr, first, side="right") - 1 if sparse.issparse(X) else first // X.shape[1]
        raise InputError(f"X has an infinite value in {arrays.where(int(row))}. Replace it with a number or NaN.")
    return X


def without_columns(X: Any, positions: tuple[int, ...]) -> Any:
    """A dense or CSR matrix without the columns at `positions`."""
    if not positions:
        return X
    return X[:, np.delete(np.arange(X.shape[1]), positions)] if sparse.issparse(X) else np.delete(X, positions, axis=1)
