"""Infer the schema of a labelled table from its cells. Every tabular source goes through these checks."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.aside import check_complete
from priorbench.datasets.columns.labels import Labels, encode_labels
from priorbench.datasets.columns.layouts import Columns, Feature
from priorbench.datasets.columns.order import in_order, order_of
from priorbench.datasets.columns.posteriors import check_distributions, hint_of_posteriors, match_classes
from priorbench.datasets.columns.roles import RoleFinder, is_free_text
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Cells, find_target, spellings
from priorbench.datasets.formats.options import Options, find_column, has_name
from priorbench.errors import InputError


def dataset_from_cells(cells: Cells, options: Options, name: str) -> Dataset:
    """Infer a table's schema, and apply it to the table itself to make a Dataset."""
    schema, labelled = infer_schema(cells, options)
    X, y, notes, aside = schema.apply(labelled)
    assert y is not None
    for key, values in aside.items():
        check_complete(key, values, labelled.where)
    assert isinstance(schema.layout, Columns)
    features = schema.layout.features
    declared = options.order or order_of(cells.with_distinct_names().columns_named([schema.target])[0])
    if options.posteriors:
        other = [feature.name for feature in features if feature.role != "number"]
        if other:
            raise InputError(f"posteriors are numbers, but {quoted(other)} is not. Set {setting('drop', other)}.")
        check_distributions(X, labelled.where)
        labels, order = match_classes(X, Labels(y, schema.classes, notes), declared, schema.layout.names)
        y = labels.codes
        notes = labels.notes
        layout = Columns(tuple(features[column] for column in order))
        schema = replace(schema, all_classes=labels.classes, layout=layout, is_posteriors=True)
        X = np.ascontiguousarray(X[:, order])
    elif options.posteriors is None:
        notes += hint_of_posteriors(X, len(schema.classes))
    dataset = Dataset(
        name,
        X,
        y,
        schema.classes,
        feature_names=None if schema.is_posteriors else schema.layout.names,
        is_posteriors=schema.is_posteriors,
        text_column=schema.text_column,
        notes=tuple(notes),
        schema=schema,
        aside=aside,
    )
    return in_order(dataset, declared)


def infer_schema(cells: Cells, options: Options) -> tuple[Schema, Cells]:
    """Decide which column is the target, and how each other column is read.

    Return the schema and the cells to apply it to. Those have only the labelled rows and the columns in use, and carry
    all the notes. Columns that had to be parsed here stay parsed, so that the work is not done twice.
    """
    if not len(cells.positions):
        raise InputError("there are no rows of data.")
    notes: list[str] = []
    aside = {find_column(cells.names, column, "") for column in options.aside}
    dropped = {find_column(cells.names, column, "drop") for column in options.drop}
    categorical = {find_column(cells.names, column, "categorical") for column in options.categorical}
    numeric = {find_column(cells.names, column, "numeric") for column in options.numeric} - aside
    named = cells.declared_target if options.target is None else options.target
    text = None if options.text_column is None else find_column(cells.names, options.text_column, "text_column")
    used = set(range(len(cells.names))) - aside - dropped
    if text is None and len(used) == 2:  # documents and their labels, in either order
        free = (i for i in used - categorical if not has_name([cells.names[i]], named or ""))
        text = next((i for i in free if is_free_text(cells.columns[i])), None)
        if text is not None:
            notes.append(f"{cells.names[text]!r} is read as documents")
    target = find_target(cells.names, named, notes, {*aside, text})
    if target in aside:
        raise InputError(f"column {cells.names[target]!r} is the target, so it cannot also divide the rows.")
    cells = cells.with_distinct_names()
    names = cells.names
    for position in (target, text):
        if position is not None and (target == text or position in dropped):
            raise InputError(
                f"column {names[position]!r} is named by two of target, text_column and drop. Give it one role."
            )
    both = numeric & {*categorical, *dropped, target}
    if both:
        raise InputError(f"column {names[min(both)]!r} is named by numeric, but has another role. Give it one.")
    dropped = dropped - aside
    if dropped:
        notes.append(f"dropped {quoted(names[i] for i in sorted(dropped))}, as asked")

    declared = options.posteriors or target in categorical or isinstance(cells.columns[target], pd.Categorical)
    labels = encode_labels(
        cells.columns[target], names[target], cells.where, missing=options.missing, declared=declared
    )
    cells = cells.take(np.flatnonzero(labels.codes >= 0))
    y = labels.codes[labels.codes >= 0]

    finder = RoleFinder(options)
    candidates = {
        names[i]: column for i, column in enumerate(cells.columns) if i not in (target, text, *dropped, *aside)
    }
    features = finder.find(cells, candidates, {names[i] for i in categorical}, {names[i] for i in numeric})
    notes = cells.notes + notes + labels.notes + finder.notes + _copies_of_target(features, y)
    if text is not None:
        if not any(re.search(r"[^\W\d]\w", document) for document in spellings(cells.columns[text])[1]):
            raise InputError(f"{setting('text_column', names[text])} holds no words. Is it the right column?")
        features[Feature(names[text], "text")] = cells.columns[text]
    if not features:
        raise InputError(f"no feature is left beside the target {names[target]!r}. {'; '.join(finder.notes)}".strip())
    columns = [*features.values(), pd.Categorical.from_codes(y, pd.Index(labels.classes, dtype=object))]
    columns += [cells.columns[i] for i in aside]
    kept = [*(one.name for one in features), names[target], *(names[i] for i in aside)]
    positional = () if cells.has_header else tuple(names)
    schema = Schema(options, names[target], labels.classes, Columns(tuple(features)), positional_names=positional)
    return schema, replace(cells, names=kept, columns=columns, notes=notes, has_header=True)


def _copies_of_target(features: dict[Feature, Any], y: np.ndarray) -> list[str]:
    """Return a note on features that repeat the target, since they make every method look perfect."""
    n_classes = int(y.max()) + 1
    if len(y) < 10 * n_classes:
        return []
    example_of_class = np.unique(y, return_index=True)[1]
    copies = []
    for feature, column in features.items():
        values = column.codes if isinstance(column, pd.Categorical) else column
        examples = values[example_of_class]
        if (values == examples[y]).all() and len(np.unique(examples)) == n_classes:
            copies.append(feature.name)
    if not copies:
        return []
    return [f"{quoted(copies)} repeats the target, so scores will be perfect; {setting('drop', copies)} removes it"]
