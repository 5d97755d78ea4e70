"""TF-IDF weights for the training rows of an estimator that makes its own validation folds.

A new document loses the words that training never saw, and its other words then weigh more. A training row that is
merely held out keeps all of its own, so a classifier is far less sure of it than of a new one.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline

_HELD_OUT = 0.2  # the share of the rows in one of five folds


def as_if_held_out(X: Any, preprocessor: Any) -> Any:
    """Weight each row's words as a vocabulary that was learnt without its fold would, on average over folds.

    `X` is what `preprocessor` made of the rows that it was fitted on. It is returned as it is unless it has sparse
    TF-IDF columns, which are then its last. Words that no other row has stay, for the fits that learn from this row.
    """
    columns = preprocessor[0] if isinstance(preprocessor, Pipeline) else preprocessor
    vectoriser = getattr(columns, "named_transformers_", {}).get("word")
    if not isinstance(vectoriser, TfidfVectorizer):
        return X
    first = X.shape[1] - len(vectoriser.idf_)
    words = X[:, first:].tocoo()
    others = np.bincount(words.col)[words.col] - 1
    idf = 1 + np.log(X.shape[0] / (1 + np.maximum(others, 1)))
    weights = words.data * idf / vectoriser.idf_[words.col]
    chance_known = 1 - _HELD_OUT**others
    lengths = np.sqrt(np.bincount(words.row, chance_known * weights**2))
    words.data = weights / np.where(lengths > 0, lengths, 1)[words.row]
    return sparse.hstack([X[:, :first], words], "csr")
