"""A series matrix of the Gene Expression Omnibus, which has a sample in each column."""

import csv
from collections import defaultdict

import numpy as np
import pyarrow as pa

from priorbench.common.wording import quoted, setting
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError

_DESCRIPTIONS = {"!Sample_geo_accession": "sample", "!Sample_title": "title", "!Sample_source_name_ch1": "source name"}


def read_series_matrix(file: TextFile, options: Options) -> Cells:
    """The probes are the features. Each characteristic of the samples is a column that a key can name."""
    described = {}
    traits: dict[str, dict[int, str]] = defaultdict(dict)
    rows = (row for row in csv.reader(file.lines(), delimiter="\t") if any(row))
    for name, *values in rows:
        if name == "ID_REF":
            break
        if name in _DESCRIPTIONS:
            described[_DESCRIPTIONS[name]] = values
        elif name.startswith("!Sample_characteristics"):
            for sample, cell in enumerate(values):  # the samples need not list theirs in one order
                key, colon, value = cell.partition(":")
                if cell:
                    traits[key.strip() if colon else "characteristic"][sample] = value.strip() if colon else cell
    else:
        raise InputError("it has no row ID_REF, with which the table of a series matrix starts. Download it again.")
    size = len(values)
    columns = described | {key: [found.get(at, "") for at in range(size)] for key, found in traits.items()}
    names = list(columns)
    annotations = dict.fromkeys(names, "it describes the samples")
    arrays = [pa.array(column, pa.large_string()) for column in columns.values()]
    for name, *values in rows:
        if name == "!series_matrix_table_end":
            break
        names.append(name)
        arrays.append(pa.array(values, pa.large_string()))
        limits.check_dense_size(size, len(names))
    else:
        raise InputError("it ends before !series_matrix_table_end, so it is cut short. Download it again.")
    for name, array in zip(names, arrays, strict=True):
        if len(array) != size:
            raise InputError(f"the row {name!r} has {len(array):,} values for {size:,} samples. Download it again.")
    if options.target is None and options.expected is None:
        raise InputError(f"the samples' characteristics are {quoted(traits)}. Set {setting('target', 'NAME')} to one.")
    return Cells(names, arrays, np.arange(1, size + 1), "sample", list(file.notes), annotations=annotations)
