"""What the user said about a table. The names are the suite file's keys, and messages quote them."""

from collections.abc import Sequence
from dataclasses import dataclass
from unicodedata import normalize

from priorbench.errors import InputError
from priorbench.wording import quoted, suggest


@dataclass(frozen=True)
class Options:
    target: str | None = None
    text_column: str | None = None
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ","; got {self.decimal!r}.')
        if self.delimiter is not None and (len(self.delimiter) != 1 or self.delimiter in '"\r\n'):
            raise InputError(f'delimiter must be one character, such as ";" or "\\t"; got {self.delimiter!r}.')


def as_strings(values: object) -> tuple[str, ...]:
    """One value or several, so that `drop="id"` does not mean the columns i and d."""
    return tuple(map(str, values)) if isinstance(values, list | tuple | set) else (str(values),)


def fold(text: str) -> str:
    """What is left of a name when letter case, spacing and invisible marks are ignored."""
    return " ".join(normalize("NFKC", text).replace("\u200b", "").replace("\ufeff", "").casefold().split())


def fold_name(name: str) -> str:
    return "".join(fold(name).replace("_", " ").replace("-", " ").split())


def find_column(names: Sequence[str], wanted: str, key: str) -> int:
    """The position of the column that the option `key` names; an exact match wins."""
    for simplify in (str, fold, fold_name):
        simple = simplify(wanted)
        found = [position for position, name in enumerate(names) if simplify(name) == simple]
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(
                f"{key} = {wanted!r} matches {len(found)} columns: {quoted(names[i] for i in found)}. "
                "Spell one exactly, or rename one in the file."
            )
    shown = quoted(names, 40) if len(names) <= 40 else f"{quoted(names[:20], 20)}, ..., {quoted(names[-20:], 20)}"
    raise InputError(
        f"{key} = {wanted!r} is not a column.{suggest(wanted, names, or_list=False)} The columns are: {shown}."
    )
