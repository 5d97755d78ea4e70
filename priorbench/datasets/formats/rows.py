"""Find the table in rows of cells, past titles, blank rows and footers. CSV files and worksheets share this."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import Doubt, counted, listing, setting
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.header import is_header, names_a_column
from priorbench.datasets.formats.numbers import looks_numeric, mask
from priorbench.datasets.formats.options import Options, fold
from priorbench.datasets.formats.orientation import label_row, refuse_if_transposed
from priorbench.errors import InputError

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
        raise InputError("the file is empty." if not options.skip_rows else "skip_rows leaves nothing. Lower it.")
    if options.transpose is None and options.expected is None:
        refuse_if_transposed([cells for _, cells in sample], options)
    by_rows = replace(options, target=None) if options.transpose else options
    start = _first_row_of_table(sample, by_rows) if options.skip_rows is None else 0
    advice = f"{setting('skip_rows', 0)} skips none"
    notes = [f"skipped {counted(start, unit)} above the table, from {_excerpt(sample[0][1])}; {advice}"] * (start > 0)
    (first_number, first) = sample[start]
    body = sample[start + 1 :]
    below = [cells for _, cells in body]
    has_row_names = not pad and options.header is not False and _lacks_first_heading(sample[start], below, unit)
    first = ["", *first] if has_row_names else first
    width = max(_used_width(cells) for cells in [first, *below]) if pad else len(first)
    first = first + [""] * (width - len(first))
    if options.transpose:
        table = [first[:width], *(cells for _, cells in _data_rows(chain(body, rows), [], width, unit, pad, notes))]
        return _transposed(table, options, notes)
    has_header = _decide_header((first_number, first), below, options, unit, notes)
    if has_header:
        names = [" ".join(cell.replace("\ufeff", "").split()) for cell in first[:width]]
        names[0] = re.sub(r"^# ?(?=.)", "", names[0])  # numpy.savetxt writes its header as a comment
    else:
        names = [f"column {position}" for position in range(1, width + 1)]
        body = sample[start:]
        first = []
    columns, positions = gather(_data_rows(chain(body, rows), first, width, unit, pad, notes), width)
    used = [
        position
        for position, column in enumerate(columns)
        if (first and names[position]) or mask(pc.not_equal(pc.utf8_trim_whitespace(column), "")).any()
    ]
    columns = [columns[i] for i in used]
    return Cells([names[i] for i in used], columns, positions, unit, notes, True, has_header, has_row_names)


def _lacks_first_heading(first: Line, below: list[list[str]], unit: str) -> bool:
    """R writes no heading above its row names, which are distinct, and words or whole numbers."""
    (number, cells) = first
    lengths = set(map(len, below))
    if lengths == {len(cells) + 1} and all(row[-1].strip() for row in below):
        names = [row[0].strip() for row in below]
        numbers = [name for name, is_number in zip(names, looks_numeric(pa.array(names)), strict=True) if is_number]
        if not numbers or (all(map(str.isdecimal, numbers)) and len(set(names)) == len(names)):
            return True
        raise InputError(f"the header in {unit} {number} has one name too few. Give every column a name.")
    return False


def _decide_header(first: Line, below: list[list[str]], options: Options, unit: str, notes: list[str]) -> bool:
    (number, cells) = first
    yes = setting("header", True)
    no = setting("header", False)
    found = is_header(cells, below, options) if options.header is None else options.header
    if found is None:
        raise InputError(
            f"{unit} {number} may be a header or data: {_excerpt(cells)}. Set {yes} if it names the columns, or {no}."
        )
    agree = unit == "line" and len(below) > 2 and len(set(map(len, below))) == 1
    if agree and (len(below[0]) < _used_width(cells) or all(_used_width(row) > len(cells) for row in below)):
        raise InputError(
            f"line {number} has {counted(len(cells), 'cell')}, but the lines below have {len(below[0])}. Correct "
            f"it, or set {setting('skip_rows', number)} if it is a title."
        )
    if options.header is None and not found:
        notes.append(f"{unit} {number} looks like data, not a header, so columns are named by position; see {yes}")
    elif options.header is None and options.expected is None:
        notes.append(Doubt(f"{unit} {number} is read as the header; {no} reads it as data"))
    return found


def _transposed(table: list[list[str]], options: Options, notes: list[str]) -> Cells:
    if options.target is None and (at := label_row(table, options)) is not None:
        table.append(table.pop(at))  # where the target is looked for
    columns = enumerate(map(list, zip(*table, strict=True)), 1)
    cells = cells_from_rows(columns, replace(options, transpose=False, skip_rows=0), "column", pad=True)
    return replace(cells, notes=notes + cells.notes, has_row_names=True)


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
    if not options.transpose and start + 2 < len(sample) and fills[start] < fills[start + 1]:
        above, below = (looks_numeric(pa.array(cells)).any() for _, cells in sample[start + 1 : start + 3])
        if (
            below
            and not above
            and is_header(sample[start + 1][1], [cells for _, cells in sample[start + 2 :]], options)
        ):
            start += 1  # a title of several cells, such as "Exported, 3 May"
    if options.target is not None or options.expected:
        for position, (_, cells) in enumerate(sample[:20]):
            if (
                fills[position] > 1
                and (position >= start or len(cells) >= usual_length)
                and names_a_column(cells, replace(options, text_column=None, aside=()))
            ):
                return position if position < start or _are_titles(sample[start:position]) else start
    return start


def _are_titles(rows: list[Line]) -> bool:
    return len(rows) <= 5 and not any(looks_numeric(pa.array(cells)).mean() >= 0.5 for _, cells in rows)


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
        f"If the columns were split at the wrong character, set {setting('delimiter', 'CHARACTER')}."
    )


def gather(rows: Iterable[Line], width: int) -> tuple[list[pa.Array], np.ndarray]:
    """The columns. Cells move to Arrow in blocks, where each takes a fifth of a Python string's memory."""
    parts: list[list[pa.Array]] = [[] for _ in range(width)]
    block: list[str] = []
    positions = array("q")

    def store() -> None:
        limits.check_dense_size(len(positions), width)
        for position, part in enumerate(parts):
            part.append(pa.array(block[position::width], pa.large_string()))
        block.clear()

    for number, cells in rows:
        block += cells
        positions.append(number)
        if len(block) >= _BLOCK_CELLS:
            store()
    store()
    parts.reverse()
    return [pa.concat_arrays(parts.pop()) for _ in range(width)], np.array(positions)
