"""The labelled data: reading it, and refusing data that nothing can be learnt from."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr
from scipy.stats import rankdata

from priorbench.common.wording import counted, listing, quoted, setting, suggest
from priorbench.datasets import READER_KEYS, Dataset, from_memory, read_file, take_rows
from priorbench.datasets.files import faults_of, read_content
from priorbench.datasets.formats.cells import Cells, cells_from_frame, spellings
from priorbench.datasets.formats.folder import files_in
from priorbench.datasets.formats.options import Options, as_strings, has_name
from priorbench.errors import InputError
from priorbench.estimation.sources import is_path

FOLDS = 5
_USEFUL_AUC = 0.65  # passes without the test, which a few rows cannot satisfy
_CHANCE = 0.005  # that a classifier of pure noise passes for one that has learnt something


def read_labelled(
    source: Any, target: str | None, by: Sequence[str], aside: list[str], keys: dict[str, Any]
) -> Dataset:
    """A file, a DataFrame or a pair (X, y). `by` names new rows' bags, so it cannot tell their classes."""
    for key in keys.keys() - {*READER_KEYS, "text_column"}:
        raise InputError(f"estimate has no argument {key!r}.{suggest(key, READER_KEYS)}")
    if not is_path(source) and not isinstance(source, tuple) and target is None:
        raise InputError('name the column of labels, as in target="label", or pass a pair (X, y).')
    exact = as_strings(keys.get("categorical") or ())
    dropped = as_strings(keys.get("drop") or ())
    own = [name for name in by if not has_name([*aside, *dropped], name)]
    cells = _cells(source, {"target": target, "aside": aside, **keys}) if own else None
    present = [name for name in own if cells is not None and has_name(cells.names, name)]
    # The labelled data may lack a column of `by`, which a key could then not name.
    keys = keys | {"drop": [*dropped, *present], "categorical": [name for name in exact if not has_name(own, name)]}
    if is_path(source):
        dataset = read_file(source, target=target, aside=aside, **keys)
    else:
        X, y = source if isinstance(source, tuple) else (source, target)
        dataset = from_memory(X, y, name="labelled", aside=aside, **keys)
    notes = [f"the new rows are divided by {quoted(present)}, so that is no feature"] if present else []
    schema = replace(dataset.schema, options=replace(dataset.schema.options, categorical=exact))
    return replace(dataset, schema=schema, notes=(*dataset.notes, *notes))


def _cells(source: Any, keys: dict[str, Any]) -> Cells | None:
    """All the columns of the labelled data, if it is a table."""
    if not is_path(source):
        table = source[0] if isinstance(source, tuple) else source
        return cells_from_frame(table) if isinstance(table, pd.DataFrame) else None
    path = Path(source).expanduser()
    with faults_of(path):
        first = next(iter(files_in(path)), path) if path.is_dir() and not keys.get("labels_path") else path
        found = read_content(first, Options.from_keys(**keys))
    return found if isinstance(found, Cells) else None


def shuffled(dataset: Dataset, seed: int) -> Dataset:
    """Folds follow the rows' order, so in a file that is sorted by site they would each lack some sites."""
    order = np.random.default_rng(seed).permutation(len(dataset.y))
    aside = {name: values[order] for name, values in dataset.aside.items()}
    return replace(dataset, X=take_rows(dataset.X, order), y=dataset.y[order], aside=aside)


def check(dataset: Dataset, classifier: str | None) -> None:
    sizes = np.bincount(dataset.y, minlength=len(dataset.classes))
    rare = np.flatnonzero(sizes < FOLDS)
    if len(rare):
        named = listing(f"{dataset.classes[k]!r} has {counted(sizes[k], 'row')}" for k in rare)
        raise InputError(
            f"{dataset.name}: each class needs {FOLDS} labelled rows, but {named}. Label more, merge classes, or "
            f"leave those out with {setting('min_class_size', FOLDS)}."
        )
    if dataset.is_posteriors and classifier:
        raise InputError(f"{dataset.name} holds posteriors, so no classifier is fitted. Name none.")


def default_classifier(dataset: Dataset) -> str:
    """One column of categories, such as another model's labels, leaves the stack nothing to find but chance."""
    X = dataset.X
    is_one_category = isinstance(X, pd.DataFrame) and X.shape[1] == 1 and dataset.text_column is None
    return "logreg" if is_one_category else "stack"


def has_learnt(posteriors: np.ndarray, y: np.ndarray) -> bool:
    """Whether some class's rows rank higher in its out-of-fold posterior than by chance (Mann and Whitney's test)."""
    ranks = rankdata(posteriors, axis=0) - (len(y) + 1) / 2
    sizes = np.bincount(y)
    sums = np.bincount(y, ranks[np.arange(len(y)), y])
    # Each fold's fit has seen the other folds' rows, which doubles the variance.
    variances = 2 * ranks.var(axis=0) * sizes * (len(y) - sizes) / (len(y) - 1)
    tests = 1 if len(sizes) == 2 else len(sizes)
    aucs = 0.5 + sums / (sizes * (len(y) - sizes))
    return bool(aucs.mean() >= _USEFUL_AUC or tests * ndtr(-(sums / np.sqrt(variances + 1e-12)).max()) < _CHANCE)


def nothing_learnt(dataset: Dataset, source: Any) -> str:
    """The message for that, with the likeliest cause."""
    said = f"the classifier learnt nothing: it predicts {dataset.schema.target!r} no better than chance. "
    unused = _unused_columns(dataset, source)
    used = dataset.schema.layout.names
    longest = max(unused, key=unused.__getitem__, default=None)
    if longest is not None and unused[longest] >= 12 and dataset.text_column is None:
        if has_name(dataset.schema.options.drop, longest):
            return said + f"The likely cause is that the text in {longest!r} was dropped. Do not drop it."
        return (
            said + f"The likely cause is that {longest!r} is not read as text. Set {setting('text_column', longest)}."
        )
    if used:
        said += f"It had the columns {quoted(used)}" + (f", but not {quoted(unused)}. " if unused else ". ")
    return said + "Check the target, add a column that tells the classes apart, or label more rows."


def _unused_columns(dataset: Dataset, source: Any) -> dict[str, float]:
    """The mean length of the values in each column that was left out, or whose values hardly ever repeat."""
    schema = dataset.schema
    cells = _cells(source, vars(schema.options))
    if cells is None:
        return {}
    features = getattr(schema.layout, "features", ())
    used = [schema.target, *dataset.aside, *(one.name for one in features if 2 * len(one.levels) < len(dataset.y))]
    return {
        name: 0.0 if isinstance(column, np.ndarray) else float(np.mean([len(text) for text in spellings(column)[1]]))
        for name, column in zip(cells.names, cells.columns, strict=True)
        if features and not has_name(used, name)
    }
