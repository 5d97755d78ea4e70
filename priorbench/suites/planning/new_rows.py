"""Reads a test file without labels, whose rows are to be classified."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from priorbench.datasets import Dataset, memory_like
from priorbench.datasets.columns.aside import as_written
from priorbench.datasets.columns.schema import Schema
from priorbench.datasets.files import faults_of
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.frames import cells_from_frame
from priorbench.datasets.formats.known import read_cells
from priorbench.datasets.formats.options import fold_name
from priorbench.suites.experiments.data import NewRows


def read_new_rows(test: Any, dataset: Dataset) -> tuple[NewRows, list[str]]:
    """The rows of a file, a DataFrame or a matrix, and the reader's notes."""
    schema = dataset.schema
    if isinstance(test, str | os.PathLike):
        path = Path(test).expanduser()
        with faults_of(path):
            content = read_cells(path, schema.options_for_others(()))
            rows = schema.apply(content, aside=(), labels=False)
        found = _identifier(content, schema) if isinstance(content, Cells) else None
    else:
        test = test[0] if isinstance(test, tuple) else test
        rows = memory_like(test, schema, aside=(), labels=False)
        found = None
        if isinstance(test, pd.DataFrame):
            index = str(test.index.name or "index"), np.array(list(map(str, test.index)))
            found = _identifier(cells_from_frame(test), schema) or index
    name, ids = found or ("row", np.arange(1, rows.X.shape[0] + 1).astype(str))
    return NewRows(rows.X, name, ids), rows.notes


def _identifier(cells: Cells, schema: Schema) -> tuple[str, np.ndarray] | None:
    """Of the columns that are no features, the first with the most distinct values, as it is written."""
    if not (cells.has_header and schema.layout.names):
        return None
    # In a transposed file, the first heading is that of the features' names.
    names = ["sample", *cells.names[1:]] if cells.has_row_names and schema.options.transpose else cells.names
    used = {fold_name(name) for name in (*schema.layout.names, schema.target)}
    others = zip(cells.names, names, cells.columns, strict=True)
    written = [(shown or "id", as_written(column)) for name, shown, column in others if fold_name(name) not in used]
    written = [(name, values) for name, values in written if (values != "").any()]
    return max(written, key=lambda one: len(np.unique(one[1])), default=None)
