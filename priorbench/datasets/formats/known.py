"""The formats that are read: how each is recognised, and which keys apply to it."""

import re
import zipfile
from collections.abc import Callable
from dataclasses import fields
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from priorbench.common.wording import setting, suggest
from priorbench.datasets import limits
from priorbench.datasets.formats.arff import read_arff
from priorbench.datasets.formats.arrays import read_lone_array, read_mat, read_npz
from priorbench.datasets.formats.cells import Arrays, Cells
from priorbench.datasets.formats.delimited import read_delimited
from priorbench.datasets.formats.options import Options
from priorbench.datasets.formats.parquet import read_parquet
from priorbench.datasets.formats.svmlight import read_svmlight
from priorbench.datasets.formats.text import TextFile, without_compression
from priorbench.datasets.formats.workbook import read_workbook
from priorbench.errors import InputError


class Format(NamedTuple):
    """A text format has the key `encoding`, and its reader takes a TextFile; any other takes the path.

    `signature` matches a text's first line of content, a zip's names a line each, or other files' first bytes.
    """

    read: Callable[[Any, Options], Cells | Arrays]
    keys: tuple[str, ...]
    signature: str
    suffixes: tuple[str, ...] = ()


_LABELS = ("target", "categorical", "missing", "posteriors")
_ARRAYS = (*_LABELS, "aside", "transpose")
_COLUMNS = (*_LABELS, "aside", "text_column", "drop", "numeric")
_ROWS = (*_COLUMNS, "decimal", "header", "skip_rows", "transpose")
_SVMLIGHT_LINE = r"([+-]?[\d.]+\s+)?(qid|\d+):[^\s,;|]+(\s+\d+:[^\s,;|]+)*\s*(#.*)?$"
FORMATS = {
    "Parquet": Format(read_parquet, (*_COLUMNS, "decimal"), "PAR1\x15", (".parquet",)),
    "mat": Format(read_mat, _ARRAYS, "MATLAB [57]", (".mat",)),
    "xlsx": Format(read_workbook, (*_ROWS, "sheet"), r"(.*\n)*xl/workbook\.xml\n"),
    "npz": Format(read_npz, _ARRAYS, r"(.*\.npy\n)+\Z"),
    "npy": Format(read_lone_array, _ARRAYS, "\x93NUMPY", (".npy",)),
    "ARFF": Format(read_arff, (*_COLUMNS, "encoding"), "(?i)@relation", (".arff",)),
    "svmlight": Format(read_svmlight, (*_LABELS, "encoding"), _SVMLIGHT_LINE, (".svm", ".svmlight", ".libsvm")),
    "CSV": Format(read_delimited, (*_ROWS, "delimiter", "encoding", "quoting"), ""),
}
_NOT_READ = (".ods", ".json", ".jsonl", ".pkl", ".pickle", ".h5", ".feather", ".zip")


def read_cells(path: Path, options: Options) -> Cells | Arrays:
    if not path.is_file():
        if path.exists():
            raise InputError("this is a folder or a stream, not a file. Name a data file.")
        beside = [entry.name for entry in islice(path.parent.glob("*"), 2000)]
        raise InputError(f"there is no such file.{suggest(path.name, beside, or_list=False)}")
    limits.check_file_size(path.stat().st_size)
    name, source = _recognise(path, options)
    for option in fields(options) if options.expected is None else ():  # a new file may have another format
        if option.name not in (*FORMATS[name].keys, "format") and getattr(options, option.name) != option.default:
            if option.name == "aside":
                raise InputError(f"{name} files have no column {options.aside[0]!r}. Use a table, or .npz.")
            raise InputError(f"the key {option.name} does not apply to {name} files. Remove it.")
    return FORMATS[name].read(source, options)


def _recognise(path: Path, options: Options) -> tuple[str, Path | TextFile]:
    """The content counts too, because files get renamed."""
    if options.format is not None:
        names = {name.lower(): name for name in FORMATS} | {"tsv": "CSV", "libsvm": "svmlight"}
        name = names.get(str(options.format).lower())
        if name is None:
            raise InputError(f"{setting('format', options.format)} is unknown.{suggest(str(options.format), names)}")
        return name, TextFile(path, options.encoding) if "encoding" in FORMATS[name].keys else path
    suffix = Path(without_compression(path.name.lower())).suffix

    def matching(start: str, *, is_text: bool) -> str | None:
        known = {name: one for name, one in FORMATS.items() if ("encoding" in one.keys) == is_text}
        by_content = next((name for name, one in known.items() if re.match(one.signature, start)), None)
        return next((name for name, one in known.items() if suffix in one.suffixes), by_content)

    with path.open("rb") as stream:
        start = stream.read(8).decode("latin1")
    is_archive = start.startswith(("PK\x03\x04", "\xd0\xcf\x11\xe0"))
    if start.startswith("PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            start = "".join(f"{member}\n" for member in archive.namelist())
    name = matching(start, is_text=False)
    if name:
        return name, path
    if is_archive or suffix in _NOT_READ:
        raise InputError(
            f"this format is not read. Use {', '.join(FORMATS)}, with no password; unpack an archive first. "
            f"If it is one of those under another name, set {setting('format', 'csv')} or the like."
        )
    file = TextFile(path, options.encoding)
    content = (text for line in file.lines() if (text := line.strip()) and text[0] not in "#%")
    first = next((text for text in content if not re.fullmatch(r"[+-]?[\d.]+(\s*#.*)?", text)), "")  # past lone labels
    return str(matching(first, is_text=True)), file
