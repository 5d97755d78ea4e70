"""Decide whether a table's first row names its columns."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.datasets.formats.numbers import is_missing_number, looks_numeric, mask
from priorbench.datasets.formats.options import Options, fold, fold_name

_MOST_CELLS = 200_000
_MOST_VOTERS = 200


def names_a_column(cells: list[str], options: Options) -> bool:
    """Return whether the row holds a column name that the user gave, or that the labelled file has."""
    known = (options.target, options.text_column, *options.aside, *(options.expected or ()))
    names = {fold_name(name) for name in known if name and not name.isdecimal()}
    return bool(names) and not names.isdisjoint(map(fold_name, cells))


def is_header(first: list[str], below: list[list[str]], options: Options) -> bool | None:
    """Return whether the row `first` is a header, or None if the rows `below` do not settle it."""
    below = [cells for cells in below if len(cells) >= len(first) and cells != first]
    below = below[: max(50, _MOST_CELLS // len(first))]
    has_expected_names = options.expected and set(options.expected) <= set(map(str.strip, first))
    if not below or names_a_column(first, options) or has_expected_names:
        return True

    # A word above a column of numbers is a name, unless it occurs in that column too.
    heads = pc.utf8_trim_whitespace(pa.array(first))
    body = pc.utf8_trim_whitespace(pa.array([cell for cells in below[:50] for cell in cells[: len(first)]]))
    numeric_cells = looks_numeric(body).reshape(-1, len(first))
    gaps = mask(is_missing_number(body, options)).reshape(-1, len(first))
    numeric = numeric_cells.sum(axis=0) > (~numeric_cells & ~gaps).sum(axis=0)
    filled = ~mask(is_missing_number(heads, options))
    word = ~looks_numeric(heads) & filled
    if any(all(cells[j] != first[j] for cells in below) for j in np.flatnonzero(word & numeric)):
        return True

    # A column of few values, such as the labels, votes for a header if its first cell is none of those values.
    # Such a column, or one that starts with a word, votes for data if its first cell occurs again below.
    voters = np.flatnonzero(filled)
    voters = np.union1d(voters[: _MOST_VOTERS // 2], voters[-_MOST_VOTERS // 2 :])
    tallies = {j: Counter(fold(cells[j]) for cells in below) for j in voters}
    few_values = [j for j in voters if list(tallies[j].values()).count(1) <= 0.05 * len(below)]
    for_header = [j for j in few_values if fold(first[j]) not in tallies[j]]
    for_data = [j for j in voters if (word[j] or j in few_values) and fold(first[j]) in tallies[j]]
    numbers = [first[j].strip().replace(",", ".") for j in np.flatnonzero(numeric & filled)]

    without_index = first if first[0].strip() else first[1:]
    if len(first) > 2 and _counts_up(without_index):  # pandas names columns 0, 1, 2 and so on
        could_be_data = len(below) >= 10 and len(for_data) == len(voters)
        return None if could_be_data else True
    if word[for_header].any() and len(numbers) > 2 and _are_monotonic(numbers):  # such as wavelengths and "class"
        return True
    if len(for_data) > len(for_header):
        return False
    if not word.any():  # a rare value among numbers is likelier than a header without a word
        return None if len(for_header) > len(for_data) + 1 else False
    if len(for_header) > max(1, len(for_data)):
        return True
    if for_data or (for_header and not _are_monotonic(numbers)):
        return None
    return _are_monotonic(numbers)


def _counts_up(cells: list[str]) -> bool:
    texts = [cell.strip() for cell in cells]
    return any(texts == [str(start + step) for step in range(len(texts))] for start in (0, 1))


def _are_monotonic(texts: list[str]) -> bool:
    try:
        steps = np.diff(np.array(texts, dtype=float))
    except ValueError:
        return False
    return bool((steps > 0).all() or (steps < 0).all())
