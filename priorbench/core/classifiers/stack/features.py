"""Turns a caller's X into a matrix that every learner of the stack accepts."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, OneHotEncoder, StandardScaler

_FARTHEST = 30.0  # standard deviations; no learner can use more, and single precision must hold it
_WORDS_OF_A_TEXT = 3  # on average; shorter cells are categories


def as_table(X: Any) -> pd.DataFrame | None:
    """X as a table if it holds text: a sequence of documents, or a DataFrame with other columns than numbers."""
    if isinstance(X, pd.DataFrame):
        return None if all(map(pd.api.types.is_numeric_dtype, X.dtypes)) else X
    is_sequence = isinstance(X, list | tuple) or (isinstance(X, np.ndarray | pd.Series) and X.ndim == 1)
    return pd.DataFrame({"text": list(X)}) if is_sequence and any(isinstance(cell, str) for cell in X) else None


def table_encoder(table: pd.DataFrame, all_text: bool) -> ColumnTransformer:
    """Numbers and dates as they are, TF-IDF for texts, and indicators for categories."""
    parts: list[tuple[str, Any, Any]] = []
    for place, (_, column) in enumerate(table.items()):
        if pd.api.types.is_numeric_dtype(column):
            parts.append((str(place), FunctionTransformer(_as_numbers), [place]))
        elif pd.api.types.is_datetime64_any_dtype(column):
            parts.append((str(place), FunctionTransformer(_as_days), place))
        elif all_text or _as_text(column).str.count(r"\w\w+").mean() >= _WORDS_OF_A_TEXT:
            words = TfidfVectorizer(sublinear_tf=True, token_pattern=r"\w+")
            parts.append((str(place), make_pipeline(FunctionTransformer(_as_text), words), place))
        else:
            levels = OneHotEncoder(handle_unknown="ignore")
            parts.append((str(place), make_pipeline(FunctionTransformer(_as_text), levels), [place]))
    return ColumnTransformer(parts, sparse_threshold=0.1)


def learns_words(encoder: ColumnTransformer) -> bool:
    return any(isinstance(part, TfidfVectorizer) for part in encoder.get_params().values())


def _as_text(cells: Any) -> Any:
    return cells.astype("string").fillna("").astype(object)


def _as_numbers(cells: pd.DataFrame) -> np.ndarray:
    return cells.to_numpy(np.float64, na_value=np.nan)


def _as_days(dates: pd.Series) -> np.ndarray:
    since_epoch = pd.to_datetime(dates, utc=True) - pd.Timestamp(0, tz="UTC")
    return (since_epoch / pd.Timedelta(days=1)).to_numpy()[:, None]


class Scaler:
    """Fills missing values and scales the columns. New rows are made sparse or dense, as the training rows were."""

    def __init__(self, X: Any) -> None:
        self.is_sparse = sparse.issparse(X)
        self.imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(X) if not self.is_sparse else None
        self.scaler = (MaxAbsScaler() if self.is_sparse else StandardScaler()).fit(self._filled(X))

    def __call__(self, X: Any) -> Any:
        scaled = self.scaler.transform(self._filled(X))
        values = scaled.data if self.is_sparse else scaled
        values.clip(-_FARTHEST, _FARTHEST, out=values)
        return scaled.astype(np.float32)

    def _filled(self, X: Any) -> Any:
        if self.imputer is not None:
            return self.imputer.transform(X.toarray() if sparse.issparse(X) else X)
        X = sparse.csr_array(X)
        return sparse.csr_array((np.nan_to_num(X.data), X.indices, X.indptr), shape=X.shape)
