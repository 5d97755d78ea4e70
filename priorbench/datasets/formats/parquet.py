"""Parquet files."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa

from priorbench.common.wording import listing
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.frames import numbered
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.text import reporting_damage

_WHOLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}  # beside a null, long ids would become floats


def read_parquet(path: Path, options: Options) -> Cells:
    from pyarrow import parquet

    with reporting_damage(), parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_dense_size(about.num_rows, about.num_columns)
        limits.check_decompressed_size(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
        frame = file.read().to_pandas(types_mapper=_WHOLE.get)
        schema = file.schema_arrow
        hub = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    for column in (schema.pandas_metadata or {}).get("columns", ()):
        # Parquet itself remembers only categories of strings.
        if column["pandas_type"] == "categorical" and column["name"] in frame.columns:
            frame[column["name"]] = frame[column["name"]].astype("category")
    notes = []
    for name, feature in hub.get("info", {}).get("features", {}).items():
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" and name in frame.columns:
            frame[name] = frame[name].mask(frame[name].isin([-1]))
            classes = listing(f"{code} = {word}" for code, word in enumerate(feature.get("names", ())))
            notes.append(f"the file declares the classes of {name!r}, {classes}, so -1 is no label")
    named_index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return numbered(frame.reset_index(named_index) if named_index else frame, options, notes)
