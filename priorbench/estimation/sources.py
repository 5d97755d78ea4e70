"""The new files, folders and tables in memory: their names, and their rows."""

import os
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.datasets import memory_like
from priorbench.datasets.columns.aside import as_written
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.files import faults_of
from priorbench.datasets.formats.cells import Arrays, Cells, cells_from_frame
from priorbench.datasets.formats.folder import files_in
from priorbench.datasets.formats.known import read_cells
from priorbench.datasets.formats.options import has_name
from priorbench.errors import InputError

_MOST_SHOWN_FEATURES = 1000  # of a matrix; nobody labels a row by more numbers than these


@dataclass(eq=False)
class Source:
    """One file or table of new rows."""

    name: str
    X: Any
    by: dict[str, np.ndarray]  # each column that makes the bags, as it is written
    cells: Cells  # what a person needs to label a row, which is all but the target
    notes: list[str]
    has_labels: bool
    groups: np.ndarray | None = None  # each row's value of the labelled data's group column, as it is written

    @cached_property
    def row_hashes(self) -> np.ndarray:
        """Of each row's features, so that they do not depend on how the file was saved."""
        if not sparse.issparse(self.X):
            return pd.util.hash_pandas_object(pd.DataFrame(self.X), index=False).to_numpy()
        entries = pd.util.hash_array(pd.util.hash_array(self.X.data) + self.X.indices.astype(np.uint64))
        return np.diff(np.append(np.uint64(0), entries.cumsum())[self.X.indptr])


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_source(name: str, given: Any, schema: Schema, by: Sequence[str], group: str | None = None) -> Source:
    """Read a path, or data in memory, by the labelled data's columns."""
    found: Cells | Arrays | None
    if is_path(given):
        path = Path(given).expanduser()
        with faults_of(path):
            found = read_cells(path, schema.options_for_others(by))
            rows = schema.apply(found, aside=by, labels=False, raw_aside=True)
    else:
        rows = memory_like(given, schema, aside=by, labels=False, raw_aside=True)
        found = cells_from_frame(given) if isinstance(given, pd.DataFrame) and not sparse.issparse(rows.X) else None
    if not rows.X.shape[0]:
        raise InputError("there are no rows of data.")
    cells = found.with_distinct_names() if isinstance(found, Cells) else _cells_of(rows.X, schema)
    is_named_alike = cells.has_header or len(cells.names) == len(schema.positional_names)
    has_labels = getattr(found, "y", None) is not None
    if is_named_alike and has_name(cells.names, schema.target):
        has_labels = bool((as_written(cells.columns_named([schema.target])[0]) != "").any())
        cells = cells.without([schema.target])
    has_groups = group is not None and is_named_alike and has_name(cells.names, group)
    groups = as_written(cells.columns_named([str(group)])[0]) if has_groups else None
    return Source(name, rows.X, rows.aside, cells, list(rows.notes), has_labels, groups)


def _cells_of(X: Any, schema: Schema) -> Cells:
    if isinstance(X, pd.DataFrame):
        return cells_from_frame(X)
    is_shown = not sparse.issparse(X) and X.shape[1] <= _MOST_SHOWN_FEATURES
    columns = list(X.T) if is_shown else []
    names = schema.classes if schema.is_posteriors else schema.layout.names
    return Cells([names[at] if names else f"x{at}" for at in range(len(columns))], columns, np.arange(X.shape[0]))


def named_sources(new: Any, others: Sequence[Path | None]) -> dict[str, Any]:
    """Bag name -> a path, or data in memory. A folder stands for its files, but for the `others`."""
    if isinstance(new, Mapping):
        return {str(name): source for name, source in new.items()}
    sources = list(new) if isinstance(new, list | tuple) else [new]
    paths: dict[Path, Path] = {}
    for path in (Path(source).expanduser() for source in sources if is_path(source)):
        files = [file for file in files_in(path) if file.resolve() not in others] if path.is_dir() else []
        paths |= {file.resolve(): file for file in files or [path]}
    times = Counter(path.name for path in paths.values())
    named: dict[str, Any] = {path.name if times[path.name] == 1 else str(path): path for path in paths.values()}
    return named | {f"table {at}": source for at, source in enumerate(sources, 1) if not is_path(source)}
