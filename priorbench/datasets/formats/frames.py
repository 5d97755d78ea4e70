"""The formats that pandas reads in one call: JSON records, Stata and SPSS."""

import io
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from priorbench.common.wording import quoted
from priorbench.datasets.formats.cells import Cells, cells_from_frame
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError


def read_json(file: TextFile, options: Options) -> Cells:
    """Read JSON Lines, or an array of records."""
    text = "".join(file.lines()).strip()
    is_lines = not text.startswith("[")
    frame = pd.read_json(io.StringIO(text), lines=is_lines, dtype=False, convert_axes=False, precise_float=True)
    nested = [name for name, column in frame.items() if column.dtype == object and column.map(_is_nested).any()]
    if len(nested) == frame.shape[1]:
        raise InputError("it holds no records of plain values. Save one record a line, with a key for each column.")
    table = _numbered(frame.drop(columns=nested), "record")
    table.notes += file.notes
    if nested and options.expected is None:
        table.notes.append(f"dropped {quoted(nested)}: lists or nested records")
    return table


def read_stata(path: Path, options: Options) -> Cells:
    return _with_value_labels(pd.read_stata(path))


def read_spss(path: Path, options: Options) -> Cells:
    if find_spec("pyreadstat") is None:
        raise InputError("SPSS files need an extra. Run `pip install 'priorbench[spss]'`, or save the file as CSV.")
    return _with_value_labels(pd.read_spss(path))


def _is_nested(value: object) -> bool:
    return isinstance(value, list | dict)


def _with_value_labels(frame: pd.DataFrame) -> Cells:
    """A column in which only some values have labels, such as an age with "refused", is read like written cells."""
    categories = frame.select_dtypes("category")
    partly = [name for name, column in categories.items() if column.cat.categories.inferred_type != "string"]
    return _numbered(frame.astype(dict.fromkeys(partly, object)), "row")


def _numbered(frame: pd.DataFrame, unit: str) -> Cells:
    table = cells_from_frame(frame)
    table.positions += 1
    table.unit = unit
    return table
