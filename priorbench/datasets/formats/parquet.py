"""Parquet files."""

from pathlib import Path

from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells, cells_from_frame
from priorbench.datasets.formats.options import Options


def read_parquet(path: Path, options: Options) -> Cells:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        about = file.metadata
        limits.check_dense_size(about.num_rows, about.num_columns)
        limits.check_decompressed_size(sum(about.row_group(i).total_byte_size for i in range(about.num_row_groups)))
        frame = file.read().to_pandas()
        for column in (file.schema_arrow.pandas_metadata or {}).get("columns", ()):
            # Parquet itself remembers only categories of strings.
            if column["pandas_type"] == "categorical" and column["name"] in frame.columns:
                frame[column["name"]] = frame[column["name"]].astype("category")
    named_index = [name for name in frame.index.names if name is not None and name not in frame.columns]
    table = cells_from_frame(frame.reset_index(named_index) if named_index else frame)
    table.positions += 1
    return table
