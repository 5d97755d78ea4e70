"""Which rows belong together: those with one value in a column, and exact copies."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from priorbench.datasets import Dataset
from priorbench.datasets.formats.options import find_column

_DEALS = 50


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


def joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The smallest groups that cut no group of either coding."""
    size = first.max() + second.max() + 2
    links = sparse.coo_matrix((np.ones(len(first)), (first, first.max() + 1 + second)), shape=(size, size))
    return connected_components(links, directed=False)[1][first]


def strata(groups: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For each group, the rank of the rarest class in it. Spreading each stratum evenly spreads the rare classes."""
    pairs = np.unique(groups * (y.max() + 1) + y)
    group, label = np.divmod(pairs, y.max() + 1)
    rank = np.bincount(label).argsort(kind="stable").argsort()
    found = np.full(groups.max() + 1, len(rank))
    np.minimum.at(found, group, rank[label])
    return found


def dealt(groups: np.ndarray, y: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """Up to `count` folds of whole groups, dealt in turn by stratum and size."""
    groups = coded(groups)[0]
    rng = np.random.default_rng(0)
    order = np.lexsort((-np.bincount(groups), strata(groups, y)))
    for _ in range(_DEALS):
        fold = (order.argsort() % count)[groups]
        if all(np.ptp(fold[y == label]) for label in np.unique(y)):
            break
        order = rng.permutation(order)  # one fold held all of a class, which the others could then not learn
    return [(np.flatnonzero(fold != at), np.flatnonzero(fold == at)) for at in range(fold.max() + 1)]


def with_group_folds(classifier: Any, y: np.ndarray, groups: np.ndarray | None) -> Any:
    """Makes a classifier that cross-validates itself, by a `cv` parameter, keep groups whole on these very rows."""
    if groups is not None and hasattr(classifier, "get_params"):
        own = classifier.get_params(deep=False).get("cv", "no such parameter")
        is_counted = isinstance(own, int) or (own is None and not type(classifier).__name__.startswith("Ridge"))
        if is_counted and type(classifier).__module__.startswith("sklearn") and len(np.unique(groups)) > 1:
            classifier.set_params(cv=dealt(groups, y, own or 5))
    return classifier
