"""Take lists and records apart: a vector is a column for each place, and a record a column for each key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LISTS = (list, tuple, np.ndarray)
NESTED = (*LISTS, dict)
_NUMBER = r"([-+]?[\d.]+(e[-+]?\d+)?|nan|null)"
_LIST_IN_TEXT = rf"""(?i)^\s*(\[\s*({_NUMBER}([,\s]+{_NUMBER})*|'[^']*'|"[^"]*")?\s*\]\s*)?$"""


def parts_of_objects(name: str, values: Sequence[Any]) -> dict[str, Any]:
    """Return the plain columns in a column of Python objects, by dotted names. One that has no such form is None."""
    values = [value if isinstance(value, NESTED) or not _is_null(value) else None for value in values]
    nested = [value for value in values if isinstance(value, NESTED)]
    if not nested:
        return {name: np.array(values, dtype=object)}
    if all(isinstance(value, LISTS) and len(value) <= 1 for value in nested):
        return parts_of_objects(name, [next(iter(one), None) if isinstance(one, LISTS) else one for one in values])
    present = [value for value in values if value is not None and (not isinstance(value, NESTED) or len(value))]
    if all(isinstance(value, dict) for value in present):
        parts: dict[str, Any] = {}
        for key in dict.fromkeys(key for record in present for key in record):
            parts |= parts_of_objects(
                f"{name}.{key}", [one.get(key) if isinstance(one, dict) else None for one in values]
            )
        return parts
    try:
        vectors = np.array(present, dtype=float)
    except (TypeError, ValueError):  # words, or lists of several lengths
        return {name: None}
    matrix = np.full((len(values), vectors[0].size), np.nan)
    matrix[[value is not None and len(value) > 0 for value in values]] = vectors.reshape(len(present), -1)
    return {f"{name}.{place}": column for place, column in enumerate(matrix.T)}


def _is_null(value: object) -> bool:
    return value is None or (isinstance(value, float) and np.isnan(value))


def parts_of_text(name: str, cells: pa.Array) -> dict[str, Any]:
    """Do the same for lists that are written out, as in [0.4, 1.2] or ['spam']. Other text stays as it is."""
    if not any(cell.startswith("[") for cell in cells[:5].to_pylist() if cell):
        return {name: cells}
    if not pc.all(pc.match_substring_regex(cells, _LIST_IN_TEXT)).as_py():
        return {name: cells}
    inner = pc.utf8_trim(cells, "[] \t\n")
    if pc.any(pc.match_substring_regex(inner, "^['\"]")).as_py():
        return {name: pc.utf8_trim(inner, "'\"")}
    items = pc.split_pattern_regex(inner, r"[,\s]+")
    lengths = np.diff(items.offsets)
    is_filled = pc.not_equal(inner, "").to_numpy(zero_copy_only=False)
    width = int(lengths.max())
    if width == 1:
        return {name: inner}
    if (lengths[is_filled] != width).any():
        return {name: None}
    starts = items.offsets.to_numpy()[:-1]
    return {f"{name}.{place}": items.values.take(starts + place * is_filled) for place in range(width)}
