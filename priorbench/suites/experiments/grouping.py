"""The rows that share a value in a column, such as a patient or a week."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.core.sampling.parts import dealt
from priorbench.core.sampling.units import are_independent
from priorbench.datasets import Dataset
from priorbench.datasets.formats.options import find_column


def column_of(dataset: Dataset, name: str, key: str) -> np.ndarray:
    """The values of a column that was set aside, or else of a feature, as they were read. `key` is who asks."""
    aside = list(dataset.aside)
    X = dataset.X
    features = list(X.columns if isinstance(X, pd.DataFrame) else dataset.feature_names or ())
    at = find_column([*aside, *features], name, key) - len(aside)
    if at < 0:
        return dataset.aside[aside[at]]
    if isinstance(X, pd.DataFrame):
        return X.iloc[:, at].to_numpy()
    return X[:, [at]].toarray().ravel() if sparse.issparse(X) else X[:, at]


def coded(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the sorted distinct values, or -1 for a missing one, and those values."""
    return pd.factorize(values, sort=True)


def value_name(value: object) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)


def value_names(values: np.ndarray) -> list[str]:
    if values.dtype.kind == "M":
        return np.datetime_as_string(values, unit="auto").tolist()
    return list(map(value_name, values.tolist()))


def members(dataset: Dataset, name: str, key: str, rows: np.ndarray) -> dict[str, np.ndarray]:
    """Each value of a column, in rising order, with the positions among `rows` that have it."""
    codes, values = coded(column_of(dataset, name, key)[rows])
    order = codes.argsort(kind="stable")
    parts = np.split(order, np.searchsorted(codes[order], np.arange(len(values))))[1:]
    return dict(zip(value_names(values), parts, strict=True))


def with_group_folds(classifier: Any, y: np.ndarray, units: np.ndarray) -> Any:
    """Makes a classifier that cross-validates itself, by a `cv` parameter, keep units whole on these very rows."""
    if not are_independent(units) and hasattr(classifier, "get_params"):
        own = classifier.get_params(deep=False).get("cv", "no such parameter")
        is_counted = isinstance(own, int) or (own is None and not type(classifier).__name__.startswith("Ridge"))
        if is_counted and type(classifier).__module__.startswith("sklearn") and len(np.unique(units)) > 1:
            classifier.set_params(cv=dealt(units, y, own or 5))
    return classifier
