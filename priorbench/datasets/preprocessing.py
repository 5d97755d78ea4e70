"""The steps from a dataset's rows to a numeric matrix, to be fitted on training rows only."""

from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS, TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

from priorbench.datasets import limits
from priorbench.datasets.dataset import Dataset, column_roles, text_columns
from priorbench.datasets.words import terms

MAX_DENSE_LEVELS = 1000


def make_preprocessor(dataset: Dataset, *, scale: bool = True) -> Pipeline | ColumnTransformer:
    """Make the transformer that turns rows of `dataset.X` into a numeric matrix.

    As the columns require, it imputes medians, one-hot encodes categories and turns documents into TF-IDF features
    or embeddings.

    Parameters
    ----------
    dataset : Dataset
        The data whose column types decide the steps.
    scale : bool, default=True
        Whether to standardise numeric columns, embeddings and dense TF-IDF features. A sparse matrix is scaled but not
        centred, and posteriors are left as they are.

    Returns
    -------
    preprocessor : Pipeline or ColumnTransformer
        An unfitted transformer, to be fitted on training rows only.
    """
    X = dataset.X
    if isinstance(X, pd.DataFrame):
        return _for_frame(dataset, scale)
    is_sparse = sparse.issparse(X)
    values = X.data if is_sparse else X
    steps = _numeric_steps(values, scale and not dataset.is_posteriors, centre=not is_sparse)
    names = "one-to-one" if dataset.feature_names is None else partial(_fixed_names, np.array(dataset.feature_names))
    return make_pipeline(*steps, FunctionTransformer(feature_names_out=names))


class Embed(TransformerMixin, BaseEstimator):
    """Turns a column of documents into their embeddings. It learns nothing from the rows."""

    def __init__(self, encoder: Any) -> None:
        self.encoder = encoder

    def fit(self, X: pd.Series, y: Any = None) -> Self:
        self.names_ = np.array([f"{X.name}_{at}" for at in range(self.encoder(X.iloc[:1]).shape[1])], dtype=object)
        return self

    def transform(self, X: pd.Series) -> np.ndarray:
        return self.encoder(X).astype(np.float64)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        return self.names_


def dense_tfidf(vocabulary: int, *, without: tuple[str, ...] = ()) -> Pipeline:
    return make_pipeline(
        TfidfVectorizer(max_features=vocabulary, stop_words=sorted(ENGLISH_STOP_WORDS.union(without))),
        FunctionTransformer(_to_dense, feature_names_out=_same_names),
    )


def _numeric_steps(values: np.ndarray, scale: bool, *, centre: bool = True) -> list[Any]:
    steps = []
    if np.isnan(values.sum()):  # the sum finds a NaN without a mask as large as the data
        # Empty columns are kept, so that every split has the same width.
        steps.append(SimpleImputer(strategy="median", keep_empty_features=True))
    if scale:
        steps.append(StandardScaler(with_mean=centre))
    return steps


def _for_frame(dataset: Dataset, scale: bool) -> ColumnTransformer:
    frame = dataset.X
    numeric, categorical = column_roles(frame)
    sparse_text = dataset.learns_words and dataset.dense_vocabulary is None
    levels = [f"{name}_{level}" for name in categorical for level in frame[name].cat.categories]
    is_sparse = sparse_text or len(levels) > min(MAX_DENSE_LEVELS, limits.MAX_DENSE_CELLS / len(frame))
    parts: list[tuple[str, Any, Any]] = []
    if numeric:
        steps = _numeric_steps(frame[numeric].to_numpy(), scale)
        parts.append(("number", make_pipeline(*steps) if steps else "passthrough", numeric))
    if categorical:
        parts.append(("category", OneHotEncoder(handle_unknown="ignore", sparse_output=is_sparse), categorical))
    texts = text_columns(frame)
    for at, name in enumerate(texts, 1):
        parts.append(("word" if at == len(texts) else f"word{at}", _text_steps(dataset, scale), name))
    names_may_clash = (bool(texts) and len(parts) > 1) or not set(numeric).isdisjoint(levels)
    transformer = ColumnTransformer(parts, sparse_threshold=1.0, verbose_feature_names_out=names_may_clash)
    if is_sparse:
        return make_pipeline(transformer, FunctionTransformer(_to_csr, feature_names_out=_same_names))
    return transformer


def _text_steps(dataset: Dataset, scale: bool) -> Any:
    if dataset.encoder is not None:
        dense = Embed(dataset.encoder)
    elif dataset.dense_vocabulary is not None:
        dense = dense_tfidf(dataset.dense_vocabulary)
    else:
        return TfidfVectorizer(tokenizer=terms, token_pattern=None)
    return make_pipeline(dense, StandardScaler()) if scale else dense


def _to_dense(X: Any) -> np.ndarray:
    return X.toarray()


def _to_csr(X: Any) -> sparse.csr_matrix:
    return sparse.csr_matrix(X)


def _same_names(_transformer: Any, names: Any) -> Any:
    return names


def _fixed_names(names: np.ndarray, _transformer: Any, _input_names: Any) -> np.ndarray:
    return names
