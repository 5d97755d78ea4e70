"""What the user said about a table. The names are the suite file's keys, and messages quote them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self
from unicodedata import normalize

from priorbench.common.wording import quoted, setting, suggest
from priorbench.errors import InputError

# The keys that describe a file. `target` and `text_column` have flags of their own, and apply to other sources too.
READER_KEYS: dict[str, Any] = {
    "drop": list[str],
    "categorical": list[str],
    "numeric": list[str],
    "missing": list[str],
    "delimiter": str,
    "decimal": str,
    "encoding": str,
    "sheet": str,
    "header": bool,
    "skip_rows": int,
    "quoting": bool,
    "format": str,
    "transpose": bool,
    "posteriors": bool,
}


@dataclass(frozen=True)
class Options:
    """None leaves a question to the reader."""

    target: str | None = None
    text_column: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None
    header: bool | None = None
    skip_rows: int | None = None
    quoting: bool | None = None
    format: str | None = None
    transpose: bool | None = None
    posteriors: bool | None = None
    aside: tuple[str, ...] = ()
    expected: tuple[str, ...] | None = None  # for a file that is read like another: that one's features

    @classmethod
    def from_keys(cls, **keys: Any) -> Self:
        given = {key: value for key, value in keys.items() if value is not None}
        for key, value in given.items():
            if READER_KEYS.get(key) == list[str] or key == "aside":
                given[key] = as_strings(value)
        if given.get("delimiter") in ("\\t", "tab"):
            given["delimiter"] = "\t"
        if "target" in given:
            given["target"] = str(given["target"])
        return cls(**given)

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ","; got {self.decimal!r}.')
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f'delimiter must be one character, such as ";" or "\\t"; got {self.delimiter!r}.')
        if self.skip_rows is not None and (not isinstance(self.skip_rows, int) or self.skip_rows < 0):
            raise InputError(f"skip_rows must be a number of rows, 0 or more; got {self.skip_rows!r}.")
        for key, kind in READER_KEYS.items():
            if kind is bool and getattr(self, key) not in (None, True, False):
                raise InputError(f"{key} must be true or false; got {getattr(self, key)!r}.")


def parse_reader_keys(pairs: Iterable[str]) -> dict[str, Any]:
    """The values of `--read KEY=VALUE`. A list is given by repeating its key."""
    keys: dict[str, Any] = {}
    for pair in pairs:
        key, equals, text = pair.partition("=")
        key = key.strip().replace("-", "_")
        if key in ("target", "text_column"):
            raise InputError(f"--read {pair}: that key has a flag of its own, --{key.replace('_', '-')}.")
        if key not in READER_KEYS:
            raise InputError(f"--read {pair}: {key!r} is not a key of the reader.{suggest(key, READER_KEYS)}")
        kind = READER_KEYS[key]
        word = text.strip().lower()
        if not equals or (kind is bool and word not in ("true", "false")) or (kind is int and not word.isdecimal()):
            form = {bool: f"true or {key}=false", int: "NUMBER"}.get(kind, "VALUE")
            raise InputError(f"--read {pair}: write {key}={form}.")
        if kind == list[str]:
            keys.setdefault(key, []).append(text)
        else:
            keys[key] = word == "true" if kind is bool else kind(text)
    return keys


def as_strings(values: object) -> tuple[str, ...]:
    """One value or several, so that `drop="id"` does not mean the columns i and d."""
    return tuple(map(str, values)) if isinstance(values, list | tuple | set) else (str(values),)


def fold(text: str) -> str:
    """What is left of a name when letter case, spacing and invisible marks are ignored."""
    return " ".join(normalize("NFKC", text).replace("\u200b", "").replace("\ufeff", "").casefold().split())


def fold_name(name: str) -> str:
    return "".join(fold(name).replace("_", " ").replace("-", " ").split())


def has_name(names: Iterable[str], name: str) -> bool:
    return fold_name(name) in map(fold_name, names)


def find_column(names: Sequence[str], wanted: str, key: str) -> int:
    """The position of the column that the option `key` names; an exact match wins."""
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
