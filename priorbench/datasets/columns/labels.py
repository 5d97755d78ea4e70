"""Turn a target column into class codes. Categorical features use the same merging of spellings."""

import re
from collections import defaultdict
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.common.wording import GuessNote, counted, listing, quoted, setting
from priorbench.datasets.formats.cells import spellings
from priorbench.datasets.formats.numbers import TCGA_GAPS, canonical_number
from priorbench.datasets.formats.options import fold
from priorbench.errors import InputError

NO_VALUE = frozenset({"", "?", "nan", "#n/a", "<na>", "\\n", *TCGA_GAPS})
NO_VALUE_OR_A_NAME = frozenset({"na", "n/a", "n.a.", "none", "null", ".", "-", "--", "–", "—"})
_MANY_CLASSES = 20
_MOST_CODES = 1000


class Labels(NamedTuple):
    codes: np.ndarray  # -1 for a row without a label
    classes: tuple[str, ...]
    notes: list[str]


def label_vector(y: Any, rows: int, if_transposed: str = " Is X transposed?") -> pd.Series:
    """Return `y` as a Series of `rows` labels. `if_transposed` ends the error message about a wrong length."""
    if not isinstance(y, pd.Series | pd.Categorical):
        dtype = object if isinstance(y, list | tuple) else None
        y = np.asarray(y.toarray() if sparse.issparse(y) else y, dtype=dtype)
        if y.ndim == 2 and 1 in y.shape:
            y = y.ravel()
        if y.ndim != 1:
            raise InputError(f"the labels have shape {y.shape}, but one a row is needed. For one-hot rows take argmax.")
        # pandas can index neither float16 nor a foreign byte order.
        y = y.astype(np.float64) if y.dtype == np.float16 else y.astype(y.dtype.newbyteorder("="))
    if len(y) != rows:
        raise InputError(f"X has {counted(rows, 'row')}, but there are {counted(len(y), 'label')}.{if_transposed}")
    return pd.Series(y)


def _loosely(text: str) -> str:
    """Normalise a value like `fold`, and also remove a full stop after a word."""
    return re.sub(r"(?<=\w)\.$", "", fold(text))


def places(texts: list[str], levels: tuple[str, ...]) -> np.ndarray:
    """Return each text's position among the levels, or -1. An exact match is preferred to a normalised one."""

    def plain(text: str) -> str:
        return canonical_number(text.strip()) or _loosely(text)

    loose = {plain(level): position for position, level in enumerate(levels)}
    exact = {str(level): position for position, level in enumerate(levels)}
    return np.array([exact.get(text.strip(), loose.get(plain(text), -1)) for text in texts], dtype=np.int64)


def marked_missing(texts: list[str], missing: tuple[str, ...], usual: frozenset[str]) -> set[str]:
    """Return those texts that mean a missing value: blanks, the user's `missing` and the `usual` words."""
    words = {"", *map(fold, missing), *usual}
    return {text for text in texts if fold(text) in words}


def merge_spellings(
    rows: np.ndarray, texts: list[str], absent: set[str], *, exact: bool
) -> tuple[np.ndarray, tuple[str, ...], list[list[str]]]:
    """Encode a column, given as `spellings` returns it, so that variants such as "Yes" and "yes " get one code.

    Return each row's code (-1 for the texts in `absent`), the sorted names of the codes, and the groups of variants.
    A group is named by its commonest spelling. With `exact`, variants are merged only if outer spaces alone differ.
    """
    sizes = np.bincount(rows, minlength=len(texts))
    used = [texts[i] for i in np.argsort(-sizes, kind="stable") if sizes[i] and texts[i] not in absent]
    numbers = {text: canonical_number(text.strip()) for text in used}
    all_numbers = all(numbers.values())
    groups = defaultdict(list)
    for text in numbers:
        groups[numbers[text] if all_numbers else _loosely(text)].append(text)
    name_of = {}
    for key, group in groups.items():
        for text in group:
            if exact:
                name_of[text] = text.strip()
            elif all_numbers:
                name_of[text] = str(key)
            else:
                name_of[text] = " ".join(group[0].split())
    if all_numbers:
        names = sorted(set(name_of.values()), key=lambda name: (Decimal(canonical_number(name) or 0), name))
    else:
        names = sorted(set(name_of.values()), key=lambda name: (fold(name), name))
    code_of = {name: code for code, name in enumerate(names)}
    codes = np.array([code_of[name_of[text]] if text in name_of else -1 for text in texts], dtype=np.int64)
    variants = [group for group in groups.values() if len(group) > 1]
    return codes[rows], tuple(names), variants


def describe_merges(column: str, groups: list[list[str]], exact: bool) -> list[str]:
    if not groups:
        return []
    found = listing(" = ".join(map(repr, group)) for group in groups)
    if exact:
        return [f"{column!r} has values that look alike, kept apart unless only outer spaces differ: {found}"]
    return [f"{column!r}: spellings read as one value: {found}; {setting('categorical', [column])} keeps them apart"]


def encode_labels(
    values: object,
    column: str,
    where: Callable[[int], str],
    *,
    missing: tuple[str, ...],
    declared: bool,
    order: tuple[str, ...],
) -> Labels:
    """Encode a target column as class codes, and check that it holds classes.

    `declared` means that the user or the file's format declares the values to be categories, to be taken as written.
    `where` describes a row's position for messages.
    """
    rows, texts = spellings(values)
    absent, doubtful = _absent_labels(texts, missing, declared)
    doubtful = [text for text in doubtful if fold(text) not in map(fold, order)]
    unclear = [text for text in doubtful if fold(text) != "none" and text.strip() != "Na"]  # Na is sodium
    numbers = {text: canonical_number(text.strip()) for text in texts if text not in absent}
    if not declared and not order and all(numbers.values()):
        unclear = _codes_for_no_label(numbers)
    if unclear and "+" not in texts:
        first = where(int(np.argmax(rows == texts.index(unclear[0]))))
        raise InputError(
            f"the target {column!r} has {unclear[0]!r} in {first}, "
            f"which may be a class or mean that the row has no label. Set {setting('missing', unclear)} to leave such "
            f"rows out, or {setting('categorical', [column])} if it is a class."
        )
    exact = declared or (all(numbers.values()) and _have_telling_zeros(column, numbers))
    codes, classes, merged = merge_spellings(rows, texts, absent, exact=exact)
    notes = describe_merges(column, merged, exact)
    if doubtful:
        notes.append(
            f"{column!r}: {quoted(doubtful)} is read as a class; "
            f"set {setting('missing', [doubtful[0].strip()])} if it means that the row has no label"
        )
    unlabelled = np.flatnonzero(codes < 0)
    if len(unlabelled):
        words = dict.fromkeys(repr(texts[i]) if texts[i].strip() else "empty" for i in rows[unlabelled])
        notes.append(
            f"dropped {counted(len(unlabelled), 'row')} without a label ({listing(words)}): "
            f"{listing((where(int(row)) for row in unlabelled), 5)}"
        )
    if len(classes) < 2:
        found = f"a single class, {classes[0]!r}" if classes else "no labels"
        raise InputError(f"the target {column!r} has {found}; at least two classes are needed. Is it the right column?")
    if not declared:
        notes += _check_is_classes(column, classes, np.bincount(codes[codes >= 0]))
    return Labels(codes, classes, notes)


def _absent_labels(texts: list[str], missing: tuple[str, ...], declared: bool) -> tuple[set[str], list[str]]:
    """Return the spellings that mean "no label", and those that might but are kept as classes."""
    absent = marked_missing(texts, missing, frozenset() if declared else NO_VALUE)
    if declared:
        return absent, []
    doubtful = [text for text in texts if fold(text) in NO_VALUE_OR_A_NAME and text not in absent]
    others = set(texts) - absent - set(doubtful)
    if len(others) > 1 and all(canonical_number(text.strip()) or fold(text) in ("true", "false") for text in others):
        return absent | set(doubtful), []
    return absent, doubtful


def _codes_for_no_label(numbers: dict[str, str | None]) -> list[str]:
    """Return the labels such as -9 and -999 that are the only negative ones. A plain -1 is a usual class."""
    negative = [text for text, number in numbers.items() if str(number).startswith("-")]
    are_nines = all(re.fullmatch("-9+", str(numbers[text])) for text in negative)
    return negative if are_nines and len(numbers) - len(negative) >= 2 else []


def _have_telling_zeros(column: str, numbers: dict[str, str | None]) -> bool:
    """Return whether the labels are codes such as 1.9 and 1.10. Ask if two are one number, as 1.1 and 1.10 are."""
    if len(numbers) > _MOST_CODES:
        return False
    first: dict[str | None, str] = {}
    for text, number in numbers.items():
        other = first.setdefault(number, text)
        digits = [
            re.sub(r"[.,]0*$|[^\d.,]", "", one.strip()).replace(",", ".").removeprefix("0.") for one in (other, text)
        ]
        if digits[0].lstrip(".") != digits[1].lstrip(".") and "e" not in (other + text).lower():
            raise InputError(
                f"the target {column!r} has {other!r} and {text!r}, which may be one number or two codes. Set "
                f"{setting('categorical', [column])} if they are two classes, or else write them alike."
            )
    fractions = {text.strip().partition(".")[2] for text in numbers}
    return len(set(map(len, fractions))) > 1 and any(re.fullmatch(r"\d*[1-9]0", digits) for digits in fractions)


def _check_is_classes(column: str, classes: tuple[str, ...], sizes: np.ndarray) -> list[str]:
    """Refuse a target that is continuous or an identifier, and return notes on a borderline one."""
    rows = int(sizes.sum())
    distinct = len(classes)
    numbers = [number for number in map(canonical_number, classes) if number]
    fractional = any("." in number for number in numbers)
    mostly_numbers = len(numbers) > distinct / 2
    many = distinct > _MANY_CLASSES
    mostly_unique = distinct > rows / 2 and (distinct > 5 or fractional)
    looks_continuous = many and mostly_numbers and (fractional or np.median(sizes) <= 2)
    if mostly_unique or looks_continuous:
        kind = "is continuous or an identifier" if mostly_numbers else "looks like an identifier or free text"
        raise InputError(
            f"the target {column!r} {kind}: {distinct:,} different values in {counted(rows, 'row')}, such as "
            f"{quoted(classes[:3])}. Classes are needed: bin the values, or set {setting('target', 'COLUMN')}. "
            f"If they are classes, set {setting('categorical', [column])}."
        )
    if mostly_numbers and len(numbers) < distinct:
        words = [name for name in classes if not canonical_number(name)]
        advice = f"{setting('missing', words[:1])} leaves its rows out"
        return [f"{column!r}: among numeric classes, {quoted(words)} is read as a class too; {advice}"]
    if mostly_numbers and (many or fractional):
        return [GuessNote(f"{column!r}: its {distinct} different numbers are read as unordered classes")]
    return []
