"""Infer the schema of a labelled table from its cells. Every tabular source goes through these checks."""

from dataclasses import replace
from itertools import groupby

import numpy as np
import pandas as pd

from priorbench.common.wording import quoted, setting
from priorbench.datasets.columns.aside import as_written, check_complete
from priorbench.datasets.columns.labels import Labels, encode_labels
from priorbench.datasets.columns.layouts import Columns, Feature
from priorbench.datasets.columns.leaks import copies_of_target, refuse_if_determined
from priorbench.datasets.columns.order import in_order, order_of
from priorbench.datasets.columns.posteriors import check_distributions, hint_of_posteriors, match_classes
from priorbench.datasets.columns.roles import RoleFinder, is_free_text
from priorbench.datasets.columns.scales import scales_of
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.dataset import Dataset
from priorbench.datasets.formats.cells import Cells, Column, find_target, spellings
from priorbench.datasets.formats.options import Options, find_column, has_name
from priorbench.datasets.words import terms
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
    keep = {find_column(cells.names, column, "keep") for column in options.keep} - aside - dropped
    named = cells.declared_target if options.target is None else options.target
    text = None if options.text_column is None else find_column(cells.names, options.text_column, "text_column")
    unnamed = set(range(len(cells.names))) - aside - dropped - categorical - numeric - keep - {text}
    annotations = {i for i in unnamed if cells.names[i] in cells.annotations}
    annotations -= {i for i in annotations if named and has_name([cells.names[i]], named)}
    for reason, group in groupby(sorted(annotations), lambda i: cells.annotations[cells.names[i]]):
        notes.append(f"dropped {quoted(cells.names[i] for i in group)}: {reason}")
    used = set(range(len(cells.names))) - aside - dropped - annotations
    targets = {i for i in used if named and has_name([cells.names[i]], named)}
    uses_all_text = text is None and not options.posteriors if options.free_text is None else options.free_text
    found = _find_documents(cells, used, categorical | numeric | targets, bool(named)) if uses_all_text else []
    notes += [f"{cells.names[i]!r} is read as documents" for i in found if i != text]
    texts = sorted({*found} if text is None else {*found, text})
    parts = {i for i in used if cells.names[i] in cells.parts}
    taken = {*aside, *texts, *annotations}
    target = find_target(cells.names, named, notes, taken | parts if used - parts - taken else taken)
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
        cells.columns[target],
        names[target],
        cells.where,
        missing=options.missing,
        declared=declared,
        order=options.order,
    )
    cells = cells.take(np.flatnonzero(labels.codes >= 0))
    y = labels.codes[labels.codes >= 0]

    finder = RoleFinder(options, has_documents=bool(texts))
    others = used - {target, *texts}
    candidates = {names[i]: cells.columns[i] for i in sorted(others)}
    kept = {names[i] for i in keep}
    features = finder.find(cells, candidates, {names[i] for i in categorical}, {names[i] for i in numeric}, kept)
    if not options.posteriors:
        features = _without_leaks(features, y, [cells.columns[i] for i in aside], kept, finder.notes)
    doubtful = [one.name for one in features if one.name in finder.doubtful]
    if doubtful:
        raise InputError(
            f"the column {quoted(doubtful)} may count time or rows, which would mislead on later data. Set "
            f"{setting('drop', doubtful)} if so, or {setting('numeric', doubtful)} if it is a measurement."
        )
    notes = cells.notes + notes + labels.notes + finder.notes
    for text in texts:
        if not any(not term.isdecimal() for document in spellings(cells.columns[text])[1] for term in terms(document)):
            raise InputError(f"{setting('text_column', names[text])} holds no words. Is it the right column?")
        features[Feature(names[text], "text")] = cells.columns[text]
    if not features:
        raise InputError(f"no feature is left beside the target {names[target]!r}. {'; '.join(finder.notes)}".strip())
    columns = [*features.values(), pd.Categorical.from_codes(y, pd.Index(labels.classes, dtype=object))]
    columns += [cells.columns[i] for i in aside]
    in_use = [*(one.name for one in features), names[target], *(names[i] for i in aside)]
    positional = () if cells.has_header else tuple(names)
    layout = Columns(tuple(features) if options.posteriors else _with_scales(features, candidates, y, kept))
    schema = Schema(options, names[target], labels.classes, layout, positional_names=positional)
    return schema, replace(cells, names=in_use, columns=columns, notes=notes, has_header=True)


def _without_leaks(
    features: dict[Feature, Column], y: np.ndarray, aside: list[Column], kept: set[str], notes: list[str]
) -> dict[Feature, Column]:
    """Leave out the features that repeat the target, and refuse those that determine it, unless they are `kept`."""
    columns = {feature.name: column for feature, column in features.items()}
    suspects = {name: column for name, column in columns.items() if name not in kept}
    copies = copies_of_target(suspects, y, len(suspects))
    if copies:
        notes.append(f"dropped {quoted(copies)}: it repeats the target; {setting('keep', copies)} keeps it")
    others = {name: column for name, column in columns.items() if name not in copies}
    refuse_if_determined(others, y, map(as_written, aside), kept)
    return {feature: column for feature, column in features.items() if feature.name in others}


def _with_scales(
    features: dict[Feature, Column], written: dict[str, Column], y: np.ndarray, kept: set[str]
) -> tuple[Feature, ...]:
    numbers = {one.name: values for one, values in features.items() if one.role == "number" and one.name not in kept}
    scales = scales_of(numbers, written, y, has_documents=any(one.role == "text" for one in features))
    return tuple(feature._replace(scale=scales.get(feature.name)) for feature in features)


def _find_documents(cells: Cells, used: set[int], excluded: set[int], has_target: bool) -> list[int]:
    """Return the columns of free text. The last one is the target, unless that is named or is the only other column."""
    free = [at for at in sorted(used - excluded) if is_free_text(cells.columns[at])]
    if has_target or max(used, default=-1) not in free:
        return free
    if len(free) > 1 or len(used) == 2:
        return free[:-1] or free
    others = {str(cells.names[at]): cells.columns[at] for at in used - {free[0]}}
    finder = RoleFinder(Options(), has_documents=True)
    try:
        features = finder.find(cells, others, set(), set(), set())
    except InputError:  # it is raised again once the roles are known, if the column is then a feature
        return []
    varying = [
        one for one, values in features.items() if len(pd.unique(values)) > 1 and one.name not in finder.doubtful
    ]
    return free if len(varying) <= 1 else []
