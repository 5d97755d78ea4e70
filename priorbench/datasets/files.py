"""Read a user's file: its cells, their schema and its rows. Report any fault with the file's name."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from priorbench.datasets.columns.inference import dataset_from_cells
from priorbench.datasets.columns.matrices import dataset_from_arrays
from priorbench.datasets.columns.schema import Rows, Schema
from priorbench.datasets.dataset import Dataset, file_sha256
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.known import read_cells
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.text import without_compression
from priorbench.errors import InputError


def read_file(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    text_column: str | None = None,
    name: str | None = None,
    drop: Sequence[str] = (),
    categorical: Sequence[str] = (),
    missing: Sequence[str] | None = None,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    numeric: Sequence[str] = (),
    header: bool | None = None,
    skip_rows: int | None = None,
    quoting: bool | None = None,
    format: str | None = None,
    transpose: bool | None = None,
    posteriors: bool | None = None,
    aside: Sequence[str] = (),
) -> Dataset:
    """Read CSV, TSV, xlsx, Parquet, ARFF, svmlight, .mat or .npz. docs/datasets.md describes the arguments."""
    keys = {key: value for key, value in locals().items() if key not in ("path", "name")}
    path = Path(path).expanduser()
    with faults_of(path):
        options = Options.from_keys(**keys)
        name = name or Path(without_compression(path.name)).stem
        found = read_cells(path, options)
        dataset = (
            dataset_from_cells(found, options, name)
            if isinstance(found, Cells)
            else dataset_from_arrays(found, options, name)
        )
        return replace(dataset, source=f"file: {path.name}", sha256=file_sha256(path))


def read_like(
    path: str | os.PathLike[str], schema: Schema, *, aside: Sequence[str] | None = None, labels: bool = True
) -> Rows:
    """Another file's rows, with or without labels, in the columns and classes of a dataset's `schema`.

    `aside` names columns to return beside X; by default those of the dataset that the file has. `labels=False` ignores
    whatever stands in the place of labels.
    """
    path = Path(path).expanduser()
    with faults_of(path):
        return schema.apply(read_cells(path, schema.options_for_others(aside)), aside=aside, labels=labels)


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: there is not enough memory to read it. Use a sample of the rows.") from None
    except PermissionError:
        raise InputError(f"{path}: permission to read it was denied.") from None
    except Exception as error:  # every format's library has its own errors for a damaged file
        raise InputError(
            f"{path}: the file cannot be read ({type(error).__name__}: {error}). "
            "It may be damaged or cut short; save or copy it again."
        ) from error
