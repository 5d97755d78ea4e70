"""Numbers as people write them: either decimal mark, grouped digits, units, and words for a missing value."""

import re
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import setting
from priorbench.datasets.formats.options import Options
from priorbench.errors import InputError

_MISSING = ("", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", ".", "-", "--", "–", "—")
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_UNIT = r"[%$€£¥]"
_NUMBER = re.compile(r"[+-]?(\d{1,40}([.,]\d{0,40})?|[.,]\d{1,40})(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－", "0123456789.,+-")


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{group}'’]|{_SPACE})\d{{3}})+)"
    return rf"(?i)^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_WHOLE_OR_THOUSANDS = r"^[+-]?(\d+|[1-9]\d{0,2}[.,]\d{3})$"
_GROUP_MARK = {".": ",", ",": "."}


class NumberColumn(NamedTuple):
    """A column of numbers whose decimal mark may still depend on the rest of the file."""

    name: str
    cells: pa.Array  # null where missing
    marks: tuple[str, ...]  # the decimal marks under which every cell is a number
    has_marks: bool
    missing_words: Counter[str]
    unit: str = ""
    reading: tuple[str, np.ndarray] | None = None  # a mark and the values under it, if already known


def mask(values: pa.Array) -> np.ndarray:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def is_missing_number(cells: pa.Array, options: Options) -> pa.Array:
    words = pa.array([*_MISSING, *(word.strip().lower() for word in options.missing)], cells.type)
    return pc.is_in(pc.utf8_lower(cells), words)


def looks_numeric(cells: pa.Array) -> np.ndarray:
    bare = _without_decoration(cells)
    return mask(pc.match_substring_regex(bare, f"({_PATTERNS['.']})|({_PATTERNS[',']})"))


def plain_floats(cells: pa.Array) -> np.ndarray | None:
    """The quick way, for a column that holds nothing but numbers as a program writes them."""
    try:
        pc.cast(cells[:100], pa.float64())  # a cast goes on after a failure, and is slow on every word
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def as_number_column(name: str, cells: pa.Array, options: Options, where: Callable[[int], str]) -> NumberColumn | None:
    """None for a column of words. A column of numbers with some words in it is an error."""
    missing = is_missing_number(cells, options)
    words = Counter(word for word in cells.filter(missing).to_pylist() if word)
    cells = pc.if_else(missing, None, cells)
    simple = _simple_column(name, cells, words, options)
    if simple:
        return simple
    present = mask(cells.is_valid())
    bare = _without_decoration(cells)
    fits = {mark: mask(pc.match_substring_regex(bare, pattern)) for mark, pattern in _PATTERNS.items()}
    numeric = fits["."] | fits[","]
    stray = np.flatnonzero(present & ~numeric)
    if len(stray) > numeric.sum() and not _is_numbers_and_one_word(cells, numeric, stray):
        return None
    if len(stray):
        value = cells[stray[0]].as_py()[:60]
        others = f" (and {len(stray) - 1:,} more)" if len(stray) > 1 else ""
        raise InputError(
            f"column {name!r} holds numbers, but {where(stray[0])} has {value!r}{others}. Correct it; or set "
            f"{setting('missing', [value])} if it means a missing value"
            + (f", or {setting('categorical', [name])} for categories." if options.expected is None else ".")
        )
    allowed = (options.decimal,) if options.decimal else (".", ",")
    marks = tuple(mark for mark in allowed if (fits[mark] == present).all())
    if not marks:
        usual = max(allowed, key=lambda mark: fits[mark].sum())
        row = int(np.flatnonzero(present & ~fits[usual])[0])
        raise InputError(
            f"column {name!r} is read with the decimal mark {usual!r}, but {where(row)} has {cells[row].as_py()!r}. "
            "Write all its numbers with one decimal mark."
        )
    has_marks = bool(mask(pc.match_substring_regex(bare, "[.,]")).any())
    return NumberColumn(name, bare, marks, has_marks, words, _common_unit(name, cells, where))


def _simple_column(name: str, cells: pa.Array, words: Counter[str], options: Options) -> NumberColumn | None:
    """The usual case, without most of the patterns: nothing but digits and at most one kind of mark."""
    values = plain_floats(pc.replace_substring(cells, ",", "."))
    if values is None:
        return None
    found = [mark for mark in ".," if pc.any(pc.match_substring(cells, mark)).as_py()]
    if not found:
        marks = (options.decimal,) if options.decimal else (".", ",")
        return NumberColumn(name, cells, marks, False, words, reading=(marks[0], values))
    if len(found) > 1 or options.decimal not in (None, *found):
        return None
    may_be_thousands = not options.decimal and pc.all(pc.match_substring_regex(cells, _WHOLE_OR_THOUSANDS)).as_py()
    marks = (".", ",") if may_be_thousands else (found[0],)
    return NumberColumn(name, cells, marks, True, words, reading=(found[0], values))


def _is_numbers_and_one_word(cells: pa.Array, numeric: np.ndarray, stray: np.ndarray) -> bool:
    """Measurements among which one or two placeholders, such as "not measured", are the majority."""
    return len(cells.take(stray).unique()) <= 2 and len(cells.filter(numeric).unique()) >= 5


def _without_decoration(cells: pa.Array) -> pa.Array:
    if not mask(pc.match_substring_regex(cells, rf"{_UNIT}|[−–('！-～]|-$")).any():
        return cells
    cells = pa.array([cell and cell.translate(_FULL_WIDTH) for cell in cells.to_pylist()], cells.type)
    for pattern, replacement in (
        ("^'", ""),  # a spreadsheet's mark for a number kept as text
        ("[−–]", "-"),
        (rf"{_SPACE}?{_UNIT}{_SPACE}?", ""),
        (r"^\((.+)\)$", r"-\1"),
        (r"^([\d.,]+)-$", r"-\1"),
    ):
        cells = pc.replace_substring_regex(cells, pattern, replacement, max_replacements=1)
    return cells


def _common_unit(name: str, cells: pa.Array, where: Callable[[int], str]) -> str:
    if not mask(pc.match_substring_regex(cells, _UNIT)).any():
        return ""
    units = pc.replace_substring_regex(cells, f"[^{_UNIT[1:]}", "")
    tally = Counter(units.drop_null().to_pylist())
    usual = tally.most_common(1)[0][0]
    if len(tally) > 1:
        row = int(np.flatnonzero(mask(pc.not_equal(units, usual)))[0])
        raise InputError(
            f"column {name!r} mixes units: {where(row)} has {cells[row].as_py()!r}, while most cells have "
            f"{repr(usual) if usual else 'none'}. Write them all in one unit."
        )
    return usual


def to_floats(column: NumberColumn, mark: str) -> np.ndarray:
    if column.reading and column.reading[0] == mark:
        return column.reading[1]
    digits = pc.replace_substring_regex(column.cells, rf"^\+|[{_GROUP_MARK[mark]}'’]|{_SPACE}", "")
    return pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()).to_numpy(zero_copy_only=False)


def choose_mark(column: NumberColumn, evidence: set[str], dot_is_usual: bool, where: Callable[[int], str]) -> str:
    """Settle whether 1,234 and 1.234 are thousands, from the marks that the file's other columns must have."""
    if len(column.marks) == 1 or not column.has_marks:
        return column.marks[0]
    if len(evidence) == 1:
        return next(iter(evidence))
    if dot_is_usual and not evidence and not mask(pc.match_substring(column.cells, ",")).any():
        return "."
    row = int(np.flatnonzero(mask(pc.match_substring_regex(column.cells, "[.,]")))[0])
    raise InputError(
        f"column {column.name!r} is ambiguous: in {column.cells[row].as_py()!r} ({where(row)}) the mark may separate "
        f"decimals or thousands. Set {setting('decimal', '.')} or {setting('decimal', ',')}."
    )


def canonical_number(text: str) -> str | None:
    """One spelling for 1, +1, 1.0 and 1,0; None for a word."""
    text = text.replace("−", "-")
    if not _NUMBER.fullmatch(text):
        return None
    digits = format(Decimal(text.replace(",", ".")), "f")
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits
