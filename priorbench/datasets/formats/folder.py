"""A folder of files that each hold some of a table's rows, as LeQua's training samples do."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from priorbench.common.wording import GuessNote, counted, quoted
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Arrays, Cells
from priorbench.errors import InputError

_LITTER = ("thumbs.db", "desktop.ini")


def files_in(folder: Path) -> list[Path]:
    """Return the files in natural order, 2 before 10, without hidden ones and those that systems leave behind."""
    files = (path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$")))
    kept = (path for path in files if path.name.lower() not in _LITTER)
    return sorted(kept, key=lambda path: (re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name), path.name))


def joined(parts: dict[str, Cells | Arrays]) -> Cells:
    """Stack the tables of several files, which are given by name. They must have the same columns."""
    tables: dict[str, Cells] = {}
    for name, part in parts.items():
        if not isinstance(part, Cells) or not all(isinstance(column, pa.Array) for column in part.columns):
            raise InputError(f"a folder's files must be CSV or xlsx tables, and {name} is none. Name one data file.")
        tables[name] = part
    if not tables:
        raise InputError("this folder is empty. Name a data file, or a folder of tables.")
    first_name, first = next(iter(tables.items()))
    for name, table in tables.items():
        if table.names != first.names:
            raise InputError(
                f"{name} has the columns {quoted(table.names)}, but {first_name} has {quoted(first.names)}. "
                "Keep only parts of one table in the folder, or name one file."
            )
    positions = np.array([f"{at} of {name}" for name, table in tables.items() for at in table.positions])
    limits.check_dense_size(len(positions), len(first.names))
    pieces = zip(*(table.columns for table in tables.values()), strict=True)
    notes = [f"read the rows of {counted(len(tables), 'file')}"]
    for name, table in tables.items():
        notes += [f"{name}: {note}" for note in table.notes if not isinstance(note, GuessNote)]
    return replace(first, columns=[pa.concat_arrays(piece) for piece in pieces], positions=positions, notes=notes)
