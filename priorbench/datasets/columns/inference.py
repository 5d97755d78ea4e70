"""Infers a schema from a labelled table's cells, under one set of checks for every tabular source."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from priorbench.datasets.columns.labels import encode_labels
from priorbench.datasets.columns.roles import RoleFinder
from priorbench.datasets.columns.schema import Feature, Schema
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Cells, find_target, spellings
from priorbench.datasets.formats.options import Options, find_column
from priorbench.errors import InputError
from priorbench.wording import quoted


def dataset_from_cells(cells: Cells, options: Options, name: str) -> Dataset:
    schema, labelled = infer_schema(cells, options)
    X, y, notes = schema.apply(labelled)
    assert y is not None
    names = tuple(feature.name for feature in schema.features)
    text = next((feature.name for feature in schema.features if feature.role == "text"), None)
    return Dataset(name, X, y, schema.classes, names, text_column=text, notes=tuple(notes), schema=schema)


def infer_schema(cells: Cells, options: Options) -> tuple[Schema, Cells]:
    """The schema, and the labelled rows of its columns as far as they were parsed on the way, with all notes."""
    if not len(cells.positions):
        raise InputError("there are no rows of data.")
    notes: list[str] = []
    target = find_target(cells.names, options, notes)
    text = None if options.text_column is None else find_column(cells.names, options.text_column, "text_column")
    dropped = {find_column(cells.names, column, "drop") for column in options.drop}
    categorical = {find_column(cells.names, column, "categorical") for column in options.categorical}
    names = (cells := cells.with_distinct_names()).names
    if target == text or target in dropped or text in dropped:
        clash = names[target if target == text or target in dropped else text or 0]
        raise InputError(f"column {clash!r} is named by two of target, text_column and drop. Give it one role.")
    if dropped:
        notes.append(f"dropped {quoted(names[i] for i in sorted(dropped))}, as asked")

    declared = target in categorical or isinstance(cells.columns[target], pd.Categorical)
    labels = encode_labels(
        cells.columns[target], names[target], cells.where, missing=options.missing, declared=declared
    )
    cells, y = cells.take(np.flatnonzero(labels.codes >= 0)), labels.codes[labels.codes >= 0]

    finder = RoleFinder(options)
    candidates = {names[i]: column for i, column in enumerate(cells.columns) if i not in (target, text, *dropped)}
    features = finder.find(cells, candidates, {names[i] for i in categorical})
    notes = cells.notes + notes + labels.notes + finder.notes + _copies_of_target(features, y)
    if text is not None:
        if not any(re.search(r"[^\W\d]\w", document) for document in spellings(cells.columns[text])[1]):
            raise InputError(f"text_column = {names[text]!r} holds no words. Is it the right column?")
        features[Feature(names[text], "text")] = cells.columns[text]
    if not features:
        raise InputError(f"no feature is left beside the target {names[target]!r}. {'; '.join(finder.notes)}".strip())
    columns = [*features.values(), pd.Categorical.from_codes(y, pd.Index(labels.classes, dtype=object))]
    parsed = replace(cells, names=[*(one.name for one in features), names[target]], columns=columns, notes=notes)
    return Schema(options, names[target], labels.classes, tuple(features)), parsed


def _copies_of_target(features: dict[Feature, Any], y: np.ndarray) -> list[str]:
    """A label kept twice, as a name and as a code, makes every method look perfect."""
    n_classes = int(y.max()) + 1
    if len(y) < 10 * n_classes:
        return []
    example_of_class = np.unique(y, return_index=True)[1]
    copies = []
    for (name, *_), feature in features.items():
        values = feature.codes if isinstance(feature, pd.Categorical) else feature
        examples = values[example_of_class]
        if (values == examples[y]).all() and len(np.unique(examples)) == n_classes:
            copies.append(name)
    return (
        [f"{quoted(copies)} repeats the target, so scores will be perfect; the key drop removes it"] if copies else []
    )
