"""The supported file formats, and how each is recognised."""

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
from priorbench.datasets.formats.conventions import with_conventions
from priorbench.datasets.formats.delimited import read_delimited
from priorbench.datasets.formats.frames import read_fasttext, read_json, read_spss, read_stata
from priorbench.datasets.formats.geo import read_series_matrix
from priorbench.datasets.formats.options import Options, keys_for
from priorbench.datasets.formats.parquet import read_parquet
from priorbench.datasets.formats.svmlight import read_svmlight
from priorbench.datasets.formats.text import TextFile, reporting_damage, without_compression
from priorbench.datasets.formats.workbook import read_workbook
from priorbench.errors import InputError


class Format(NamedTuple):
    """A file format. Its `read` takes a TextFile if `encoding` is among its `keys`, and otherwise the path.

    `signature` is a regular expression for the start of the file. That is the first line of content of a text, the
    names of the members of a zip archive (one a line), or the first bytes of any other file.
    """

    read: Callable[[Any, Options], Cells | Arrays]
    keys: tuple[str, ...]  # the fields of Options that apply to it
    signature: str
    suffixes: tuple[str, ...] = ()

    @property
    def is_text(self) -> bool:
        return "encoding" in self.keys


_SVMLIGHT_LINE = r"([+-]?[\d.]+\s+)?(qid|\d+):[^\s,;|]+(\s+\d+:[^\s,;|]+)*\s*(#.*)?$"
_LABEL_ONLY = r"[+-]?[\d.]+(\s*#.*)?"
_ZIP_START = "PK\x03\x04"
_OLD_OFFICE_START = "\xd0\xcf\x11\xe0"
_ARRAYS = keys_for("file", "arrays")
_COLUMNS = keys_for("file", "columns")
_ROWS = keys_for("file", "columns", "rows")
FORMATS = {
    "Parquet": Format(read_parquet, _COLUMNS + keys_for("Parquet"), "PAR1\x15", (".parquet",)),
    "mat": Format(read_mat, _ARRAYS, "MATLAB [57]", (".mat",)),
    "xlsx": Format(read_workbook, _ROWS + keys_for("xlsx"), r"(.*\n)*xl/workbook\.xml\n"),
    "npz": Format(read_npz, _ARRAYS, r"(.*\.npy\n)+\Z"),
    "npy": Format(read_lone_array, _ARRAYS, "\x93NUMPY", (".npy",)),
    "Stata": Format(read_stata, _COLUMNS, "<stata_d", (".dta",)),
    "SPSS": Format(read_spss, _COLUMNS, r"\$FL[23]", (".sav", ".zsav")),
    "JSON": Format(
        read_json, _COLUMNS + keys_for("text"), r'\[?\s*\{\s*"[^"]*"\s*:.*[}\],]$', (".jsonl", ".ndjson", ".json")
    ),
    "ARFF": Format(read_arff, _COLUMNS + keys_for("text"), "(?i)@relation", (".arff",)),
    "svmlight": Format(read_svmlight, keys_for("file", "text"), _SVMLIGHT_LINE, (".svm", ".svmlight", ".libsvm")),
    "fastText": Format(read_fasttext, _COLUMNS + keys_for("text"), r"__label__[^\s,;]+ "),
    "GEO": Format(read_series_matrix, (*_COLUMNS, *keys_for("text"), "transpose"), "!Series_"),
    "CSV": Format(read_delimited, _ROWS + keys_for("text", "CSV"), ""),  # last, because it matches any text
}
_NOT_READ = (".ods", ".pkl", ".pickle", ".h5", ".feather", ".zip")


def read_cells(path: Path, options: Options) -> Cells | Arrays:
    """Recognise the file's format, and read the file with that format's reader."""
    name, source = recognise(path, options)
    if options.expected is None:  # a new file inherits the labelled file's keys, though its format may differ
        _check_keys_apply(options, name)
    found = FORMATS[name].read(source, options)
    return with_conventions(found) if isinstance(found, Cells) else found


def _check_keys_apply(options: Options, format_name: str) -> None:
    applicable = FORMATS[format_name].keys
    for option in fields(options):
        if option.name in applicable or getattr(options, option.name) == option.default:
            continue
        if option.name == "aside":
            raise InputError(f"{format_name} files have no column {options.aside[0]!r}. Use a table, or .npz.")
        raise InputError(f"the key {option.name} does not apply to {format_name} files. Remove it.")


def recognise(path: Path, options: Options) -> tuple[str, Path | TextFile]:
    """Return the format's name and the input of its reader. The content counts too, because files get renamed."""
    if not path.is_file():
        if path.exists():
            raise InputError("this is a folder or a stream, not a file. Name a data file.")
        beside = [entry.name for entry in islice(path.parent.glob("*"), 2000)]
        raise InputError(f"there is no such file.{suggest(path.name, beside, or_list=False)}")
    limits.check_file_size(path.stat().st_size)
    if options.format is not None:
        names = {name.lower(): name for name in FORMATS} | {"tsv": "CSV", "jsonl": "JSON", "libsvm": "svmlight"}
        name = names.get(str(options.format).lower())
        if name is None:
            raise InputError(f"{setting('format', options.format)} is unknown.{suggest(str(options.format), names)}")
        source = TextFile(path, options.encoding) if FORMATS[name].is_text else path
        return name, source
    suffix = Path(without_compression(path.name.lower())).suffix

    def matching(start: str, *, is_text: bool) -> str | None:
        candidates = {name: one for name, one in FORMATS.items() if one.is_text == is_text}
        by_suffix = next((name for name, one in candidates.items() if suffix in one.suffixes), None)
        by_content = next((name for name, one in candidates.items() if re.match(one.signature, start)), None)
        return by_suffix or by_content

    with path.open("rb") as stream:
        start = stream.read(8).decode("latin1")
    is_archive = start.startswith((_ZIP_START, _OLD_OFFICE_START))
    if start.startswith(_ZIP_START):
        with reporting_damage(), zipfile.ZipFile(path) as archive:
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
    return str(matching(_first_content(file), is_text=True)), file


def _first_content(file: TextFile) -> str:
    """Return the first line that can show the format: one that is not blank, a comment or a label alone."""
    for line in file.lines():
        text = line.strip()
        if text and text[0] not in "#%" and not re.fullmatch(_LABEL_ONLY, text):
            return text
    return ""
