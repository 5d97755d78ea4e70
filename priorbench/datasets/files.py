"""Read a user's file: find its format, and report any fault with the file's name."""

import os
import re
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from itertools import islice
from pathlib import Path

from priorbench.datasets import limits
from priorbench.datasets.arff import read_arff
from priorbench.datasets.array_files import read_mat, read_npz, read_svmlight
from priorbench.datasets.dataset import Dataset, file_sha256
from priorbench.datasets.delimited import read_delimited
from priorbench.datasets.options import Options, as_strings
from priorbench.datasets.table import Table, dataset_from_table, table_from_frame
from priorbench.datasets.text import TextFile
from priorbench.datasets.wording import suggestion
from priorbench.datasets.workbook import read_workbook
from priorbench.errors import InputError

_FORMAT_OF_SUFFIX = {".arff": "ARFF", ".svm": "svmlight", ".svmlight": "svmlight", ".libsvm": "svmlight"}
_NOT_READ = (".ods", ".json", ".jsonl", ".pkl", ".pickle", ".npy", ".h5", ".feather", ".bz2", ".xz", ".zip")
_SVMLIGHT_LINE = re.compile(r"[+-]?[\d.]+(\s+(qid|\d+):\S+)+\s*(#.*)?")
_COLUMN_KEYS = ("target", "text_column", "drop", "categorical", "missing")
_KEYS_OF_FORMAT = {
    "CSV": (*_COLUMN_KEYS, "delimiter", "decimal", "encoding"),
    "xlsx": (*_COLUMN_KEYS, "decimal", "sheet"),
    "Parquet": (*_COLUMN_KEYS, "decimal"),
    "ARFF": (*_COLUMN_KEYS, "encoding"),
    "svmlight": ("target", "categorical", "encoding"),
    "mat": ("target", "categorical"),
    "npz": ("target", "categorical"),
}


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
) -> Dataset:
    """Read CSV, TSV, xlsx, Parquet, ARFF, svmlight, .mat or .npz. docs/datasets.md describes the arguments."""
    path = Path(path).expanduser()
    with faults_of(path):
        options = Options(
            None if target is None else str(target),
            text_column,
            as_strings(drop),
            as_strings(categorical),
            as_strings(() if missing is None else missing),
            "\t" if delimiter in ("\\t", "tab") else delimiter,
            decimal,
            encoding,
            sheet,
        )
        dataset = read_with_options(path, options, name or Path(re.sub(r"(?i)\.gz$", "", path.name)).stem)
        return replace(dataset, source=f"file: {path.name}", sha256=file_sha256(path))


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


def read_with_options(path: Path, options: Options, name: str) -> Dataset:
    if not path.is_file():
        if path.exists():
            raise InputError("this is a folder or a stream, not a file. Name a data file.")
        beside = [entry.name for entry in islice(path.parent.glob("*"), 2000)]
        raise InputError(f"there is no such file.{suggestion(path.name, beside)}")
    limits.check_file_size(path.stat().st_size)
    kind = _binary_format(path)
    if kind is None:
        file = TextFile(path, options.encoding)
        kind = _text_format(path, file)
    for option in fields(options):
        if option.name not in _KEYS_OF_FORMAT[kind] and getattr(options, option.name) != option.default:
            raise InputError(f"the key {option.name} does not apply to {kind} files. Remove it.")
    match kind:
        case "npz":
            return read_npz(path, options, name)
        case "mat":
            return read_mat(path, options, name)
        case "svmlight":
            return read_svmlight(file, options, name)
        case "ARFF":
            return read_arff(file, options, name)
        case "xlsx":
            return dataset_from_table(read_workbook(path, options), options, name)
        case "Parquet":
            return dataset_from_table(_read_parquet(path), options, name)
    return dataset_from_table(read_delimited(file, options), options, name)


def _binary_format(path: Path) -> str | None:
    """The content decides, because files get renamed; None for text."""
    with path.open("rb") as stream:
        head = stream.read(8)
    if head.startswith(b"PAR1\x15") or path.suffix.lower() == ".parquet":
        return "Parquet"
    if path.suffix.lower() == ".mat" or head.startswith((b"MATLAB 5", b"MATLAB 7")):
        return "mat"
    if head.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            members = archive.namelist()
        if "xl/workbook.xml" in members:
            return "xlsx"
        if all(member.endswith(".npy") for member in members):
            return "npz"
    if head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")) or path.suffix.lower() in _NOT_READ:
        raise InputError(
            "this format is not read. Use CSV or TSV (also gzipped), xlsx without a password, Parquet, ARFF, "
            "svmlight, .mat or .npz; unpack an archive first."
        )
    return None


def _text_format(path: Path, file: TextFile) -> str:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in _FORMAT_OF_SUFFIX:
        return _FORMAT_OF_SUFFIX[suffix]
    first = next((text for line in file.lines() if (text := line.strip()) and text[0] not in "#%"), "")
    if first.lower().startswith("@relation"):
        return "ARFF"
    return "svmlight" if _SVMLIGHT_LINE.fullmatch(first) else "CSV"


def _read_parquet(path: Path) -> Table:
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
    table = table_from_frame(frame.reset_index(named_index) if named_index else frame)
    table.positions += 1
    return table
