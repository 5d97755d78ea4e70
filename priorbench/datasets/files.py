"""Read a user's file into a Dataset, or into the columns of an existing one."""

import inspect
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from priorbench.datasets.columns.inference import dataset_from_cells
from priorbench.datasets.columns.matrices import dataset_from_arrays
from priorbench.datasets.columns.schema import Rows, Schema
from priorbench.datasets.dataset import Dataset, file_sha256
from priorbench.datasets.formats.cells import Arrays, Cells
from priorbench.datasets.formats.folder import files_in, joined
from priorbench.datasets.formats.known import read_cells
from priorbench.datasets.formats.label_files import with_labels
from priorbench.datasets.formats.options import READER_KEYS, Options
from priorbench.datasets.formats.text import without_compression
from priorbench.errors import InputError


def read_file(
    path: str | os.PathLike[str],
    *,
    target: str | None = None,
    text_column: str | None = None,
    name: str | None = None,
    aside: Sequence[str] = (),
    **keys: Any,
) -> Dataset:
    """Read a labelled dataset from a table, such as a CSV, xlsx or Parquet file, or from a file of arrays.

    Parameters
    ----------
    path : str or path-like
        The file, or a folder of tables with the same columns. A text file may be compressed with gzip, bzip2 or xz.
    target : str, default=None
        The column or array of labels. In a table it is by default the last column.
    text_column : str, default=None
        A column of documents, to be turned into TF-IDF features. In a table of documents and labels alone, it is found.
    name : str, default=None
        The dataset's name. By default it is the file's name without its suffixes.
    aside : sequence of str, default=()
        Columns, such as a group or a time, that go into `Dataset.aside` and are not used as features.
    **keys : dict
        The reader's keys, which are listed under Other Parameters. The reader detects what they leave open.

    Returns
    -------
    dataset : Dataset
        The data. Its `notes` say what was dropped or reinterpreted.

    Raises
    ------
    InputError
        If the file cannot be read, or can be read in more than one way.
    """
    for key in keys:
        if key not in READER_KEYS:
            raise TypeError(f"read_file() got an unexpected keyword argument {key!r}")
    path = Path(path).expanduser()
    with faults_of(path):
        options = Options.from_keys(target=target, text_column=text_column, aside=aside, **keys)
        name = name or Path(without_compression(path.name)).stem
        content = read_content(path, options)
        if isinstance(content, Cells):
            dataset = dataset_from_cells(content, options, name)
        else:
            dataset = dataset_from_arrays(content, options, name)
        if path.is_dir():
            return replace(dataset, source=f"folder: {path.name}")
        return replace(dataset, source=f"file: {path.name}", sha256="" if options.labels_path else file_sha256(path))


def read_content(path: Path, options: Options) -> Cells | Arrays:
    """Read a file or a folder, with the labels of `labels_path` if there is one."""
    if options.labels_path is None:
        return _read_folder(path, options) if path.is_dir() else read_cells(path, options)
    found = read_content(path, replace(options, labels_path=None, target=None, expected=options.expected or ()))
    labels_path = Path(options.labels_path).expanduser()
    with faults_of(labels_path):
        return with_labels(found, labels_path, options.target)


def _read_folder(folder: Path, options: Options) -> Cells:
    parts = {}
    for file in files_in(folder):
        with faults_of(Path(file.name)):
            parts[file.name] = read_cells(file, options)
    return joined(parts)


def _with_reader_keys(docstring: str | None) -> str:
    """Add a section that lists the reader's keys to a docstring."""
    lines = [inspect.cleandoc(docstring or ""), "", "Other Parameters", "----------------"]
    for name, key in READER_KEYS.items():
        kind = "list of str" if key.annotation == list[str] else key.annotation.__name__
        lines.append(f"{name} : {kind}, default={key.default!r}")
        lines.append(f"    {key.help}")
    return "\n".join(lines)


read_file.__doc__ = _with_reader_keys(read_file.__doc__)


def read_like(
    path: str | os.PathLike[str],
    schema: Schema,
    *,
    aside: Sequence[str] | None = None,
    labels: bool = True,
    raw_aside: bool = False,
    labels_path: str | os.PathLike[str] | None = None,
) -> Rows:
    """Read another file into the columns, categories and classes of a labelled dataset.

    Parameters
    ----------
    path : str or path-like
        The file, with or without labels. Its format may differ from that of the labelled file.
    schema : Schema
        The `schema` of the labelled dataset.
    aside : sequence of str, default=None
        Columns to return beside `X`, which the file must have. By default they are those that the labelled dataset
        set aside, as far as this file has them.
    labels : bool, default=True
        Whether to read the labels. If False, the target column is ignored.
    raw_aside : bool, default=False
        Whether to return the columns of `aside` as text, as they are written.
    labels_path : str or path-like, default=None
        A file of this file's labels, as for `read_file`.

    Returns
    -------
    rows : Rows
        A named tuple of `X`, `y` (None without labels), `notes` and `aside`.
    """
    path = Path(path).expanduser()
    with faults_of(path):
        options = schema.options_for_others(aside)
        if labels_path is None:
            content = read_cells(path, options)
        else:
            content = read_content(path, replace(options, target=schema.target, labels_path=str(labels_path)))
        return schema.apply(content, aside=aside, labels=labels, raw_aside=raw_aside)


@contextmanager
def faults_of(path: Path) -> Iterator[None]:
    """Start the block's errors with the file's path. An error that is no fault of the file passes, with a note."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except MemoryError:
        raise InputError(f"{path}: there is not enough memory to read it. Use a sample of the rows.") from None
    except PermissionError:
        raise InputError(f"{path}: permission to read it was denied.") from None
    except OSError as error:
        raise InputError(f"{path}: the system cannot read it ({error.strerror or error}).") from error
    except Exception as error:
        error.add_note(f"priorbench failed while reading {path}. Please report this.")
        raise
