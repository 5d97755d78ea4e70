"""Whether a table's first row names its columns."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.datasets.formats.numbers import is_missing_number, looks_numeric, mask
from priorbench.datasets.formats.options import Options, fold, fold_name

_MOST_CELLS = 200_000
_MOST_VOTERS = 200


def names_a_column(cells: list[str], options: Options) -> bool:
    """Whether the row holds a name that the user gave, or that the labelled file has."""
    known = (options.target, options.text_column, *options.aside, *(options.expected or ()))
    return not {fold_name(name) for name in known if name and not name.isdecimal()}.isdisjoint(map(fold_name, cells))


def is_header(first: list[str], below: list[list[str]], options: Options) -> bool | None:
    """None where the rows below do not tell."""
    below = [cells for cells in below if len(cells) >= len(first) and cells != first]
    below = below[: max(50, _MOST_CELLS // len(first))]
    if not below or names_a_column(first, options) or set(options.expected or [None]) <= set(map(str.strip, first)):
        return True
    heads = pc.utf8_trim_whitespace(pa.array(first))
    body = pc.utf8_trim_whitespace(pa.array([cell for cells in below[:50] for cell in cells[: len(first)]]))
    numeric_cells = looks_numeric(body).reshape(-1, len(first))
    gaps = mask(is_missing_number(body, options)).reshape(-1, len(first))
    numeric = numeric_cells.sum(axis=0) > (~numeric_cells & ~gaps).sum(axis=0)
    filled = ~mask(is_missing_number(heads, options))
    word = ~looks_numeric(heads) & filled
    if any(all(cells[j] != first[j] for cells in below) for j in np.flatnonzero(word & numeric)):
        return True
    # A column of few values, such as the labels, votes: its first cell is one of them, or it is a stranger.
    voters = np.flatnonzero(filled)
    voters = np.union1d(voters[: _MOST_VOTERS // 2], voters[-_MOST_VOTERS // 2 :])
    tallies = {j: Counter(fold(cells[j]) for cells in below) for j in voters}
    closed = [j for j in voters if list(tallies[j].values()).count(1) <= 0.05 * len(below)]
    strangers = [j for j in closed if fold(first[j]) not in tallies[j]]
    familiar = [j for j in voters if (word[j] or j in closed) and fold(first[j]) in tallies[j]]
    numbers = [first[j].strip().replace(",", ".") for j in np.flatnonzero(numeric & filled)]
    if len(first) > 2 and _counts_up(first[1:] if not first[0].strip() else first):  # as pandas names columns
        return None if len(below) >= 10 and len(familiar) == len(voters) else True
    if word[strangers].any() and len(numbers) > 2 and _ascend(numbers):  # such as wavelengths, beside the labels' name
        return True
    if len(familiar) > len(strangers):
        return False
    if not word.any():  # a rare value among numbers is likelier than a header without a word
        return None if len(strangers) > len(familiar) + 1 else False
    if len(strangers) > max(1, len(familiar)):
        return True
    if familiar or (strangers and not _ascend(numbers)):
        return None
    return _ascend(numbers)


def _counts_up(cells: list[str]) -> bool:
    texts = [cell.strip() for cell in cells]
    return any(texts == [str(start + step) for step in range(len(texts))] for start in (0, 1))


def _ascend(texts: list[str]) -> bool:
    try:
        steps = np.diff(np.array(texts, dtype=float))
    except ValueError:
        return False
    return bool((steps > 0).all() or (steps < 0).all())
