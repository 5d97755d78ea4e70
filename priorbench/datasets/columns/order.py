"""Put a dataset's classes in the order that the user or the file declares."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.labels import places
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import spellings
from priorbench.errors import InputError


def order_of(labels: object) -> tuple[str, ...]:
    """Return the categories of an ordered Categorical, lowest first, and an empty tuple for other labels."""
    dtype = getattr(labels, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return tuple(spellings(dtype.categories)[1][:-1])
    return ()


def in_order(dataset: Dataset, order: Sequence[str]) -> Dataset:
    """Number the classes as `order` lists them. The columns of posteriors move with their classes."""
    if not order:
        return dataset
    found = places(list(order), dataset.classes)
    old_codes = found[found >= 0]
    twice = [dataset.classes[code] for code in np.flatnonzero(np.bincount(old_codes) > 1)]
    if twice:
        raise InputError(f"order names {quoted(twice)} more than once. Name each class once, lowest first.")
    unused = [name for name, code in zip(order, found, strict=True) if code < 0]
    lacking = [name for code, name in enumerate(dataset.classes) if code not in old_codes]
    if lacking:
        raise InputError(
            f"order has {quoted(order)}, but lacks the class {quoted(lacking)}. Name every class, lowest first, "
            f"or set {setting('missing', lacking)} to leave those rows out."
        )
    classes = tuple(dataset.classes[code] for code in old_codes)
    notes = [f"no row has {quoted(unused)}, so the order goes on without it"] if unused else []
    schema = replace(dataset.schema, all_classes=classes)
    if dataset.is_posteriors:
        columns = schema.posterior_columns or range(len(classes))
        schema = replace(schema, posterior_columns=tuple(columns[code] for code in old_codes))
    return replace(
        dataset,
        X=np.ascontiguousarray(dataset.X[:, old_codes]) if dataset.is_posteriors else dataset.X,
        y=old_codes.argsort()[dataset.y],
        classes=classes,
        has_declared_order=True,
        sha256="",
        notes=(*dataset.notes, *notes),
        schema=schema,
    )
