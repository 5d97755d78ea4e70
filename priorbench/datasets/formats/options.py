"""The reader's keys, which say how to read a table, and the matching of column names.

A key is declared once, as a field of `Options`. It has the same name in Python, in a suite file and after `--read`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import lru_cache
from types import MappingProxyType
from typing import Any, Literal, Self
from unicodedata import normalize

from priorbench.common.wording import quoted, setting, suggest
from priorbench.errors import InputError

# The kinds of source that a key can apply to. Each format in known.py is of one kind or of several.
Kind = Literal[
    "file",  # any file
    "arrays",  # a file of named arrays
    "columns",  # a table with named columns
    "rows",  # a table that has to be found among rows of cells, as in a worksheet
    "text",  # a text file
    "CSV",
    "xlsx",
    "Parquet",
    "memory",  # an array or a DataFrame
]


@dataclass(frozen=True)
class ReaderKey:
    """The description of one of the reader's keys.

    Attributes
    ----------
    annotation : type
        The type in which a user gives the value: `str`, `int`, `bool` or `list[str]`.
    default : object
        The value in `Options` when the key is not given: an empty tuple for a list, and otherwise None.
    help : str
        One sentence that says what the key does.
    """

    annotation: Any
    default: Any
    help: str


def _key(annotation: Any, applies_to: tuple[Kind, ...], help: str) -> Any:
    """Declare a field of `Options` as one of the reader's keys."""
    default = () if annotation == list[str] else None
    return field(default=default, metadata={"key": ReaderKey(annotation, default, help), "applies_to": applies_to})


@dataclass(frozen=True)
class Options:
    """How to read a table. The reader detects whatever is left None.

    `target`, `text_column` and `aside` are not among `READER_KEYS`, because callers have arguments of their own for
    them. `expected` is set only when a new file is read like a labelled one, and names the features of that one.
    `only_documents` then says whether documents are its only feature.
    """

    target: str | None = field(default=None, metadata={"applies_to": ("file",)})
    text_column: str | None = field(default=None, metadata={"applies_to": ("columns",)})
    drop: tuple[str, ...] = _key(list[str], ("columns", "memory"), "Columns to leave out.")
    categorical: tuple[str, ...] = _key(
        list[str], ("file", "memory"), "Columns, the target included, whose values are categories exactly as written."
    )
    numeric: tuple[str, ...] = _key(
        list[str], ("columns", "memory"), "Columns of numbers to keep, though they look like identifiers."
    )
    keep: tuple[str, ...] = _key(
        list[str], ("file", "memory"), "Columns to use as they are, though they look like leaks."
    )
    free_text: bool | None = _key(
        bool, ("file", "memory"), "Whether all columns of free text are used. They are, unless text_column names one."
    )
    order: tuple[str, ...] = _key(list[str], ("file", "memory"), "The classes, from the lowest to the highest.")
    date_format: str | None = _key(str, ("file", "memory"), "The form of a time column's dates, such as %d/%m/%y.")
    missing: tuple[str, ...] = _key(
        list[str], ("file", "memory"), "Further values that mean a missing value in every column, such as -999."
    )
    delimiter: str | None = _key(str, ("CSV",), "The character between the cells of a line, or the word tab.")
    decimal: str | None = _key(str, ("rows", "Parquet", "memory"), "The decimal mark, a point or a comma.")
    encoding: str | None = _key(str, ("text",), "The encoding of a text file, such as cp1250.")
    sheet: str | int | None = _key(str, ("xlsx",), "The name of the worksheet to read.")
    header: bool | None = _key(bool, ("rows",), "Whether the first row names the columns.")
    skip_rows: int | None = _key(int, ("rows",), "The number of lines above the table.")
    header_rows: int | None = _key(
        int, ("rows",), "The number of rows of the header, of which the first has the names."
    )
    totals: bool | None = _key(bool, ("rows",), "Whether a last row that looks like totals is skipped.")
    labels_path: str | None = _key(str, ("file",), "A file of the labels: a sample sheet, a CLS file or a list.")
    quoting: bool | None = _key(bool, ("CSV",), "Whether double quotes enclose cells; if false, they are plain text.")
    format: str | None = _key(str, ("file",), "The file's format, such as csv, xlsx, json or svmlight.")
    transpose: bool | None = _key(
        bool, ("rows", "arrays", "memory"), "Whether each column is a sample, as in gene expression tables."
    )
    posteriors: bool | None = _key(bool, ("file", "memory"), "Whether the columns are a classifier's posteriors.")
    aside: tuple[str, ...] = field(default=(), metadata={"applies_to": ("columns", "arrays")})
    expected: tuple[str, ...] | None = None
    only_documents: bool = False

    @classmethod
    def from_keys(cls, **keys: Any) -> Self:
        """Make the options from values as a user gives them, such as one name in place of a list."""
        given = {key: value for key, value in keys.items() if value is not None}
        for option in fields(cls):
            if option.default == () and option.name in given:
                given[option.name] = as_strings(given[option.name])
        if len(given.get("order", ())) == 1:
            given["order"] = tuple(given["order"][0].split(","))
        if given.get("delimiter") in ("\\t", "tab"):
            given["delimiter"] = "\t"
        for key in given.keys() & {"target", "labels_path"}:
            given[key] = str(given[key])
        return cls(**given)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ","; got {self.decimal!r}.')
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f'delimiter must be one character, such as ";" or "\\t"; got {self.delimiter!r}.')
        if self.skip_rows is not None and (not isinstance(self.skip_rows, int) or self.skip_rows < 0):
            raise InputError(f"skip_rows must be a number of rows, 0 or more; got {self.skip_rows!r}.")
        if self.header_rows is not None and (not isinstance(self.header_rows, int) or self.header_rows < 1):
            raise InputError(f"header_rows must be a number of rows, 1 or more; got {self.header_rows!r}.")
        for key, declared in READER_KEYS.items():
            if declared.annotation is bool and getattr(self, key) not in (None, True, False):
                raise InputError(f"{key} must be true or false; got {getattr(self, key)!r}.")


READER_KEYS: Mapping[str, ReaderKey] = MappingProxyType(
    {option.name: option.metadata["key"] for option in fields(Options) if "key" in option.metadata}
)


def keys_for(*kinds: Kind) -> tuple[str, ...]:
    """Return the names of the fields of `Options` that apply to any of these kinds of source."""
    return tuple(option.name for option in fields(Options) if set(kinds) & set(option.metadata.get("applies_to", ())))


def parse_reader_keys(pairs: Iterable[str]) -> dict[str, Any]:
    """Convert the arguments of `--read KEY=VALUE` to keyword arguments of `read_file`.

    Parameters
    ----------
    pairs : iterable of str
        Texts of the form KEY=VALUE. A list is given by repeating its key.

    Returns
    -------
    keys : dict
        Each key with its value, in the type that `READER_KEYS` declares.
    """
    keys: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if key in ("target", "text_column"):
            raise InputError(f"--read {pair}: that key has a flag of its own, --{key.replace('_', '-')}.")
        if key not in READER_KEYS:
            raise InputError(f"--read {pair}: {key!r} is not a key of the reader.{suggest(key, READER_KEYS)}")
        kind = READER_KEYS[key].annotation
        word = text.strip().lower()
        has_wrong_type = (kind is bool and word not in ("true", "false")) or (kind is int and not word.isdecimal())
        if not equals or has_wrong_type:
            form = {bool: f"true or {key}=false", int: "NUMBER"}.get(kind, "VALUE")
            raise InputError(f"--read {pair}: write {key}={form}.")
        if kind == list[str]:
            keys.setdefault(key, []).append(text)
        elif kind is bool:
            keys[key] = word == "true"
        else:
            keys[key] = kind(text)
    return keys


def as_strings(values: object) -> tuple[str, ...]:
    """Make a tuple of one value or of several, so that `drop="id"` does not mean the columns i and d."""
    return tuple(map(str, values)) if isinstance(values, list | tuple | set) else (str(values),)


def fold(text: str) -> str:
    """Normalise a text for comparison, so that letter case, extra spaces and invisible marks do not count."""
    if not text.isascii():
        text = normalize("NFKC", text).replace("\u200b", "").replace("\ufeff", "")
    return " ".join(text.casefold().split())


@lru_cache(maxsize=2**16)  # each of a wide table's names is looked up many times
def fold_name(name: str) -> str:
    """Normalise a column's name like `fold`, and also remove all spaces, underscores and hyphens."""
    return "".join(fold(name).replace("_", " ").replace("-", " ").split())


def has_name(names: Iterable[str], name: str) -> bool:
    return fold_name(name) in map(fold_name, names)


def find_column(names: Sequence[str], wanted: str, key: str) -> int:
    """Return the position of the column `wanted`, preferring an exact match to a normalised one.

    `key` is the reader's key that named the column, for error messages. It may be empty.
    """
    asked = setting(key, wanted) if key else repr(wanted)
    for simplify in (str, fold, fold_name):
        simple = simplify(wanted)
        found = [position for position, name in enumerate(names) if simplify(name) == simple]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{asked} matches {len(found)} columns: {quoted(names[i] for i in found)}. "
                "Spell one exactly, or rename one in the file."
            )
    shown = quoted(names, 40) if len(names) <= 40 else f"{quoted(names[:20], 20)}, ..., {quoted(names[-20:], 20)}"
    raise InputError(f"{asked} is not a column.{suggest(wanted, names, or_list=False)} The columns are: {shown}.")
