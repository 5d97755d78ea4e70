"""Parse numbers as people write them: either decimal mark, grouped digits, units, and words for a missing value."""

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

TCGA_GAPS = ("[not available]", "[not evaluated]", "[not applicable]", "[unknown]", "[discrepancy]")
_SIGNS_OF_A_GAP = ("", "?", ".", "-", "--", "–", "—")
_MISSING = (*_SIGNS_OF_A_GAP, "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", *TCGA_GAPS)
_SPACE = r"[ \x{a0}\x{202f}\x{2009}]"
_UNIT = r"[%$€£¥]"
_NUMBER = re.compile(r"[+-]?(\d{1,40}([.,]\d{0,40})?|[.,]\d{1,40})(e[+-]?\d{1,2})?", re.IGNORECASE | re.ASCII)
_FULL_WIDTH = str.maketrans("０１２３４５６７８９．，＋－", "0123456789.,+-")


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(([{group}'’]|{_SPACE})\d{{3}})+)"
    return rf"(?i)^[+-]?(({whole}([{decimal}]\d*)?|[{decimal}]\d+)(e[+-]?\d+)?|inf|infinity)$"


_PATTERNS = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}
_WHOLE_OR_THOUSANDS = r"^[+-]?(\d+|[1-9]\d{0,2}[.,]\d{3})$"
OTHER_MARK = {".": ",", ",": "."}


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
    """Convert Arrow booleans to a NumPy mask, in which null is False."""
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def is_missing_number(cells: pa.Array, options: Options) -> pa.Array:
    words = pa.array([*_MISSING, *(word.strip().lower() for word in options.missing)], cells.type)
    return pc.is_in(pc.utf8_lower(cells), words)


def looks_numeric(cells: pa.Array) -> np.ndarray:
    """Return a mask of the cells that are numbers under either decimal mark."""
    bare = _without_decoration(cells)
    return mask(pc.match_substring_regex(bare, f"({_PATTERNS['.']})|({_PATTERNS[',']})"))


def plain_floats(cells: pa.Array) -> np.ndarray | None:
    """Convert a column quickly if it holds only numbers as a program writes them, and otherwise return None."""
    try:
        pc.cast(cells[:100], pa.float64())  # try a few cells first, since a failing cast is slow and does not stop
        return pc.cast(cells, pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def as_number_column(name: str, cells: pa.Array, options: Options, where: Callable[[int], str]) -> NumberColumn | None:
    """Parse a column as numbers, or return None if it holds words. A few words among numbers are an error."""
    missing = is_missing_number(cells, options)
    words = Counter(word for word in cells.filter(missing).to_pylist() if word)
    cells = pc.if_else(missing, None, cells)
    simple = _simple_column(name, cells, words, options)
    if simple:
        return simple
    if not looks_numeric(cells.unique()).any():  # categories have few distinct values to look at
        return None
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
    """Parse the usual column quickly: only digits and at most one kind of mark. Return None for any other."""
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
    """Return whether the column holds measurements and one or two placeholders, such as "not measured"."""
    return len(cells.take(stray).unique()) <= 2 and len(cells.filter(numeric).unique()) >= 5


def _without_decoration(cells: pa.Array) -> pa.Array:
    """Remove currency and percent signs, and rewrite forms such as (2.5), 2.5- and full-width digits."""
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


def unit_in(text: str) -> str:
    """Return the first currency or percent sign in the text, if there is one."""
    found = re.search(_UNIT, text)
    return found[0] if found else ""


def _common_unit(name: str, cells: pa.Array, where: Callable[[int], str]) -> str:
    """Return the currency or percent sign that all cells share, if any. Mixed units are an error."""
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
    digits = pc.replace_substring_regex(column.cells, rf"^\+|[{OTHER_MARK[mark]}'’]|{_SPACE}", "")
    return pc.cast(pc.replace_substring(digits, ",", "."), pa.float64()).to_numpy(zero_copy_only=False)


def number_column_as(cells: pa.Array, mark: str) -> np.ndarray:
    """Parse the cells with this decimal mark. One that is no such number becomes NaN."""
    bare = _without_decoration(cells)
    fitting = pc.if_else(pc.match_substring_regex(bare, _PATTERNS[mark]), bare, None)
    return to_floats(NumberColumn("", fitting, (mark,), True, Counter()), mark)


def choose_mark(
    column: NumberColumn, evidence: set[str], spelling: tuple[str, str], dot_is_usual: bool, where: Callable[[int], str]
) -> str:
    """Return the column's decimal mark.

    For cells such as 1,234, `evidence` has the marks of other columns. Failing that, `spelling` has the mark of such
    cells in the labelled file, and the decimal mark there.
    """
    if len(column.marks) == 1 or not column.has_marks:
        return column.marks[0]
    if len(evidence) == 1:
        return next(iter(evidence))
    if spelling[0] and not evidence and mask(pc.match_substring(column.cells, spelling[0])).any():
        return spelling[1]
    if dot_is_usual and not evidence and not mask(pc.match_substring(column.cells, ",")).any():
        return "."
    row = int(np.flatnonzero(mask(pc.match_substring_regex(column.cells, "[.,]")))[0])
    raise InputError(
        f"column {column.name!r} is ambiguous: in {column.cells[row].as_py()!r} ({where(row)}) the mark may separate "
        f"decimals or thousands. Set {setting('decimal', '.')} or {setting('decimal', ',')}."
    )


def canonical_number(text: str) -> str | None:
    """Return one spelling for equal numbers such as 1, +1, 1.0 and 1,0, or None if the text is no number."""
    text = text.replace("−", "-")
    if not _NUMBER.fullmatch(text):
        return None
    digits = format(Decimal(text.replace(",", ".")), "f")
    digits = digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "0" if digits == "-0" else digits
