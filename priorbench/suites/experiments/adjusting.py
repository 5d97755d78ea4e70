"""The columns that a classifier is adjusted for, such as age and batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from priorbench.common.wording import setting, suggest
from priorbench.datasets import Dataset
from priorbench.datasets.formats.options import find_column, has_name
from priorbench.errors import InputError


def find_covariates(dataset: Dataset, wanted: Sequence[str]) -> tuple[str, ...]:
    """The names of these features as the dataset spells them."""
    if not wanted:
        return ()
    X = dataset.X
    features = list(X.columns if isinstance(X, pd.DataFrame) else dataset.feature_names or ())
    features = [name for name in features if name != dataset.text_column]
    for name in wanted:
        if has_name(list(dataset.aside), name):
            raise InputError(
                f"adjust names '{name}', which is set aside. As a group, its markers are discounted already. "
                "Name it in adjust to predict within its values, or as the group to predict for new ones."
            )
        if not has_name(features, name):
            raise InputError(
                f"adjust names '{name}', which is no feature of {dataset.name}.{suggest(name, features, or_list=False)}"
                f" If it is a column of dates or identifiers, set {setting('categorical', [name])}."
            )
    return tuple(dict.fromkeys(features[find_column(features, name, "adjust")] for name in wanted))


def covariate_columns(dataset: Dataset, covariates: Sequence[str], prepared: np.ndarray) -> np.ndarray:
    """Their positions among the names of the `prepared` features, where a category has a column for each level."""
    plain = set()
    prefixed: set[str] = set()
    for name in covariates:
        is_category = isinstance(dataset.X, pd.DataFrame) and isinstance(dataset.X[name].dtype, pd.CategoricalDtype)
        own = [f"{name}_{level}" for level in (*dataset.X[name].cat.categories, "nan")] if is_category else [name]
        plain.update(own)
        prefixed.update(f"{'category' if is_category else 'number'}__{one}" for one in own)
    found = [at for at, name in enumerate(prepared) if name in prefixed] if covariates else []
    return np.array(found or [at for at, name in enumerate(prepared if covariates else ()) if name in plain], np.intp)


def own_covariates(classifier: Any) -> list[Any] | None:
    """What its argument `adjust` lists, or None if it has no such argument."""
    params = classifier.get_params(deep=False) if hasattr(classifier, "get_params") else {}
    if "adjust" not in params:
        return None
    own = params["adjust"]
    return [] if own is None else [own] if isinstance(own, str) else list(own)


def adjusted(classifier: Any, dataset: Dataset, covariates: Sequence[str], prepared: np.ndarray) -> Any:
    """Hand a classifier that takes `adjust` the numbers of the dataset's covariates and of those that it names."""
    own = own_covariates(classifier)
    if own is not None and (own or covariates):
        named = find_covariates(dataset, [name for name in own if isinstance(name, str)])
        columns = covariate_columns(dataset, (*covariates, *named), prepared).tolist()
        classifier.set_params(adjust=sorted({*columns, *(at for at in own if not isinstance(at, str))}))
    return classifier
