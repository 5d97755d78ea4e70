"""Find the table in rows of cells, past titles, blank rows and footers. CSV files and worksheets share this."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.numbers import is_missing_number, looks_numeric, mask
from priorbench.datasets.formats.options import Options, fold, has_name
from priorbench.errors import InputError
from priorbench.wording import counted, listing

Line = tuple[int, list[str]]  # its number in the file, and its cells

SAMPLE_ROWS = 200
_BLOCK_CELLS = 500_000
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")


def filled(cells: list[str]) -> int:
    return sum(1 for cell in cells if cell.strip())


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def cells_from_rows(rows: Iterable[Line], options: Options, unit: str, *, pad: bool) -> Cells:
    """`pad` says that a short row has empty cells at its end, as in a worksheet, and is not damaged."""
    rows = (row for row in rows if not is_blank(row[1]))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise InputError("the file is empty.")
    start = _first_row_of_table(sample, options)
    notes = [f"skipped {counted(start, unit)} above the table, from {_excerpt(sample[0][1])}"] if start else []
    (first_number, first), below = sample[start], [cells for _, cells in sample[start + 1 :]]
    if not pad and below and all(len(cells) == len(first) + 1 and cells[-1].strip() for cells in below):
        if not _is_counter([cells[0] for cells in below]) and looks_numeric(pa.array([c[0] for c in below])).any():
            raise InputError(f"the header in {unit} {first_number} has one name too few. Give every column a name.")
        first = ["", *first]  # R writes no heading above its row names
    width = max(_used_width(cells) for cells in [first, *below]) if pad else len(first)
    first = first + [""] * (width - len(first))
    if _is_header(first, below, options) if options.header is None else options.header:
        names, body = [" ".join(cell.replace("\ufeff", "").split()) for cell in first[:width]], sample[start + 1 :]
        names[0] = re.sub(r"^# ?(?=.)", "", names[0])  # numpy.savetxt writes its header as a comment
    else:
        names, body = [f"column {position}" for position in range(1, width + 1)], sample[start:]
        notes.append(f"{unit} {first_number} looks like data, not a header, so the columns are named by position")
        first = []
    cells, positions = gather(_data_rows(chain(body, rows), first, width, unit, pad, notes), width)
    columns = [cells.take(np.arange(position, len(cells), width)) for position in range(width)]
    used = [
        position
        for position, column in enumerate(columns)
        if (first and names[position]) or mask(pc.not_equal(pc.utf8_trim_whitespace(column), "")).any()
    ]
    return Cells([names[i] for i in used], [columns[i] for i in used], positions, unit, notes, has_header=bool(first))


def _used_width(cells: list[str]) -> int:
    return next(end for end in range(len(cells), 0, -1) if cells[end - 1].strip())


def _excerpt(cells: list[str]) -> str:
    return repr(" ".join(filter(None, cells))[:40])


def _first_row_of_table(sample: list[Line], options: Options) -> int:
    """The first row about as full as those below it; or a later one that names the target, under further titles."""
    fills = [filled(cells) for _, cells in sample]
    usual_fill = Counter(reversed(fills)).most_common(1)[0][0]
    usual_length = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]
    start = next(
        position
        for position, (_, cells) in enumerate(sample)
        if fills[position] >= usual_fill
        or (fills[position] > max(1, usual_fill / 2) and len(cells) >= usual_length - 1)
        or (usual_fill == 2 and len(cells) == 2 and not cells[0].strip())
    )
    if start + 2 < len(sample) and fills[start] < fills[start + 1]:
        above, below = (looks_numeric(pa.array(cells)).any() for _, cells in sample[start + 1 : start + 3])
        if (
            below
            and not above
            and _is_header(sample[start + 1][1], [cells for _, cells in sample[start + 2 :]], options)
        ):
            start += 1  # a title of several cells, such as "Exported, 3 May"
    if options.target is not None:
        for position, (_, cells) in enumerate(sample[:20]):
            if (
                fills[position] > 1
                and (position >= start or len(cells) >= usual_length)
                and has_name(cells, options.target)
            ):
                return position if position < start or _are_titles(sample[start:position]) else start
    return start


def _are_titles(rows: list[Line]) -> bool:
    return len(rows) <= 5 and not any(looks_numeric(pa.array(cells)).mean() >= 0.5 for _, cells in rows)


def _is_counter(cells: list[str]) -> bool:
    texts = [cell.strip() for cell in cells]
    return any(texts == [str(start + step) for step in range(len(texts))] for start in (0, 1))


def _is_header(first: list[str], below: list[list[str]], options: Options) -> bool:
    """A header has a word above numbers, or at least no cell that looks like the cells under it."""
    below = [cells for cells in below if len(cells) >= len(first) and cells != first][:50]
    if not below or (len(first) > 2 and _is_counter(first[1:] if not first[0].strip() else first)):
        return True
    heads = pc.utf8_trim_whitespace(pa.array(first))
    body = pc.utf8_trim_whitespace(pa.array([cell for cells in below for cell in cells[: len(first)]]))
    numeric_cells = looks_numeric(body).reshape(len(below), -1)
    gaps = mask(is_missing_number(body, options)).reshape(len(below), -1)
    numeric_column = numeric_cells.sum(axis=0) > (~numeric_cells & ~gaps).sum(axis=0)
    word = ~looks_numeric(heads) & ~mask(is_missing_number(heads, options))
    if (word & numeric_column).any():
        return True
    new_words = [j for j in np.flatnonzero(word) if fold(first[j]) not in {fold(cells[j]) for cells in below}]
    if options.target is not None and has_name([first[j] for j in new_words], options.target):
        return True
    if not numeric_column.any():
        return len(new_words) > len(first) / 2
    # Numbers above numbers, such as wavelengths: they are headings if they ascend and a new word stands beside them.
    headings = [first[j].strip().replace(",", ".") for j in np.flatnonzero(numeric_column) if first[j].strip()]
    return bool(new_words) and _ascend(headings)


def _ascend(texts: list[str]) -> bool:
    try:
        steps = np.diff(np.array(texts, dtype=float))
    except ValueError:
        return False
    return bool((steps > 0).all() or (steps < 0).all())


def _data_rows(
    rows: Iterable[Line], header: list[str], width: int, unit: str, pad: bool, notes: list[str]
) -> Iterator[Line]:
    skipped: dict[str, list[int]] = {}
    remarks: list[Line] = []  # lone cells: a footer if no data follows them
    previous: Line | None = None
    least = _used_width(header) if header else width
    for number, cells in rows:
        if header and cells[0] == header[0] and cells[:least] == header[:least]:
            skipped.setdefault("a repeat of the header", []).append(number)
            continue
        if len(cells) != width and (
            (len(cells) > width and not is_blank(cells[width:])) or (len(cells) < least and not pad)
        ):
            if cells[0].lstrip().startswith("#"):
                skipped.setdefault("a comment", []).append(number)
            elif filled(cells) == 1 and not looks_numeric(pa.array(cells)).any():
                remarks.append((number, cells))
            else:
                raise _ragged(number, cells, width, unit)
            continue
        if remarks:
            raise _ragged(*remarks[0], width, unit)
        if previous:
            yield previous
        previous = number, cells if len(cells) == width else (cells + [""] * width)[:width]
    if previous and _is_summary(previous[1]):
        skipped["a summary row"] = [previous[0]]
    elif previous:
        yield previous
    if remarks:
        skipped["text below the table"] = [number for number, _ in remarks]
    notes += [f"skipped {unit} {listing(numbers, 5)}: {what}" for what, numbers in skipped.items()]


def _is_summary(cells: list[str]) -> bool:
    """A row such as "Total, 12, 30,". A data row that starts with the word "average" has its other words too."""
    texts = [cell.strip() for cell in cells if cell.strip()]
    if len(texts) < 2 or not _SUMMARY.fullmatch(fold(texts[0])) or not looks_numeric(pa.array(texts[1:])).all():
        return False
    return "total" in fold(texts[0]) or len(texts) < len(cells)


def _ragged(number: int, cells: list[str], width: int, unit: str) -> InputError:
    return InputError(
        f"{unit} {number} has {counted(len(cells), 'cell')} where the table has {width}: {_excerpt(cells)}. "
        "Complete or remove it, and quote any cell that contains the delimiter. "
        "If the columns were split at the wrong character, set delimiter."
    )


def gather(rows: Iterable[Line], width: int) -> tuple[pa.Array, np.ndarray]:
    """All cells row after row. They move to Arrow in blocks, where each takes a fifth of a Python string's memory."""
    blocks, block, positions = [], [], []
    for number, cells in rows:
        block += cells
        positions.append(number)
        if len(block) >= _BLOCK_CELLS:
            limits.check_dense_size(len(positions), width)
            blocks.append(pa.array(block, pa.large_string()))
            block = []
    limits.check_dense_size(len(positions), width)
    return pa.concat_arrays([*blocks, pa.array(block, pa.large_string())]), np.array(positions)
