"""Find the table in rows of cells, past titles, blank rows and footers. CSV files and worksheets share this."""

import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from priorbench.common.wording import GuessNote, counted, listing, setting
from priorbench.datasets import limits
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.header import is_header, names_a_column
from priorbench.datasets.formats.margins import (
    FurtherRows,
    ends_with_totals,
    further_header_rows,
    leaves_a_gap,
    marked_target,
)
from priorbench.datasets.formats.numbers import looks_numeric, mask
from priorbench.datasets.formats.options import Options, fold
from priorbench.datasets.formats.orientation import names_features, refuse_if_transposed, samples_in_columns
from priorbench.datasets.formats.plain_lines import PlainLines
from priorbench.errors import InputError

Line = tuple[int, list[str]]  # its number in the file, and its cells

SAMPLE_ROWS = 200
_BLOCK_CELLS = 500_000
_SUMMARY = re.compile(r"(grand |sub)?totals?:?|sum:?|mean:?|average:?")


def filled(cells: list[str]) -> int:
    """Count the cells that are not blank."""
    return len(list(filter(str.strip, cells)))


def is_blank(cells: list[str]) -> bool:
    return not any(map(str.strip, cells))


def cells_from_rows(
    rows: Iterable[Line], options: Options, unit: str, *, pad: bool, plain: PlainLines | None = None
) -> Cells:
    """Find the table among numbered rows, and return its columns.

    `unit` is what messages call a row, such as "line". With `pad`, a short row is completed with empty cells, as a
    worksheet needs. Without it, a short row is an error. `plain` may take lines out of `rows` on their way here.
    """
    rows = (row for row in rows if not is_blank(row[1]))
    sample = list(islice(rows, SAMPLE_ROWS))
    if not sample:
        raise InputError("the file is empty." if not options.skip_rows else "skip_rows leaves nothing. Lower it.")
    if options.transpose is None and options.expected is None:
        refuse_if_transposed([cells for _, cells in sample], options)
    by_rows = replace(options, target=None, aside=(), expected=None) if options.transpose else options
    start = _first_row_of_table(sample, by_rows) if options.skip_rows is None else 0
    notes = []
    if start > 0:
        advice = f"{setting('skip_rows', 0)} skips none"
        notes.append(f"skipped {counted(start, unit)} above the table, from {_excerpt(sample[0][1])}; {advice}")
    first_number, first = sample[start]
    body = sample[start + 1 :]
    below = [cells for _, cells in body]
    has_row_names = not pad and options.header is not False and _lacks_first_heading(sample[start], below, unit)
    if has_row_names:
        first = ["", *first]
    width = max(_used_width(cells) for cells in [first, *below]) if pad else len(first)
    first = first + [""] * (width - len(first))
    if options.transpose:
        data_rows = _data_rows(chain(body, rows), [], width, unit, pad, notes, options)
        samples = samples_in_columns([first[:width], *(cells for _, cells in data_rows)], options, notes)
        header = True if options.header is None and names_features(first[0]) else options.header  # ids may be numbers
        turned = replace(options, transpose=False, skip_rows=0, header=header)
        cells = cells_from_rows(samples, turned, "column", pad=True)
        return replace(cells, notes=notes + cells.notes, has_row_names=True)
    further = (
        FurtherRows(options.header_rows - 1) if options.header_rows else further_header_rows(below, width, options)
    )
    has_header = _decide_header((first_number, first), below[further.number :], options, unit, notes)
    if has_header:
        names = [" ".join(cell.replace("\ufeff", "").split()) for cell in first[:width]]
        names[0] = re.sub(r"^# ?(?=.)", "", names[0])  # numpy.savetxt writes its header as a comment
        body[: further.number] = [(number, (cells + [""] * width)[:width]) for number, cells in body[: further.number]]
    else:
        names = [f"column {position}" for position in range(1, width + 1)]
        body = sample[start:]
        first = []
        further = FurtherRows()
    above = body[: further.number]
    data_rows = chain(above, _data_rows(chain(body[len(above) :], rows), first, width, unit, pad, notes, options))
    if plain:
        plain.expect(width, first)
    columns, positions = gather(data_rows, width)
    if plain:
        positions = plain.merge(columns, positions)
    if above and further.are_data(columns, len(above) - 1):
        above = []
    if above:
        where = f"{unit} {listing(number for number, _ in above)}"
        if not further.is_certain:
            raise InputError(
                f"{where} may be more of the header, or data: {_excerpt(above[0][1])}. Set "
                f"{setting('header_rows', len(above) + 1)} to skip it, or {setting('header_rows', 1)} if it is data."
            )
        notes.append(f"skipped {where}: more of the header; {setting('header_rows', 1)} reads it as data")
        columns, positions = [column[len(above) :] for column in columns], positions[len(above) :]
    target = marked_target(names, [cells for _, cells in above])
    if options.totals is not False and ends_with_totals(columns):
        if options.totals is None and not leaves_a_gap(columns):
            raise InputError(
                f"{unit} {positions[-1]} equals the sums of its columns, and may be totals or data. Set "
                f"{setting('totals', True)} to skip it, or {setting('totals', False)} if it is data."
            )
        notes.append(f"skipped {unit} {positions[-1]}: the totals of the columns; {setting('totals', False)} keeps it")
        columns, positions = [column[:-1] for column in columns], positions[:-1]
    used = [i for i, column in enumerate(columns) if (has_header and names[i]) or _has_values(column)]
    names = [names[i] for i in used]
    columns = [columns[i] for i in used]
    return Cells(
        names,
        columns,
        positions,
        unit,
        notes,
        has_header=has_header,
        has_row_names=has_row_names,
        declared_target=target,
    ).unnested(options)


def _has_values(column: pa.Array) -> bool:
    return bool(mask(pc.not_equal(pc.utf8_trim_whitespace(column), "")).any())


def _lacks_first_heading(first: Line, below: list[list[str]], unit: str) -> bool:
    """Return whether the first column holds row names without a heading, as R writes them."""
    number, cells = first
    lengths = set(map(len, below))
    if lengths == {len(cells) + 1} and all(row[-1].strip() for row in below):
        names = [row[0].strip() for row in below]
        numbers = [name for name, is_number in zip(names, looks_numeric(pa.array(names)), strict=True) if is_number]
        if not numbers or (all(map(str.isdecimal, numbers)) and len(set(names)) == len(names)):
            return True
        raise InputError(f"the header in {unit} {number} has one name too few. Give every column a name.")
    return False


def _decide_header(first: Line, below: list[list[str]], options: Options, unit: str, notes: list[str]) -> bool:
    """Return whether the first row is the header, and note the guess. Raise InputError if that cannot be told."""
    number, cells = first
    yes = setting("header", True)
    no = setting("header", False)
    found = options.header
    if found is None:
        found = (options.header_rows or 1) > 1 or is_header(cells, below, options)
    if found is None:
        raise InputError(
            f"{unit} {number} may be a header or data: {_excerpt(cells)}. Set {yes} if it names the columns, or {no}."
        )
    same_length = unit == "line" and len(below) > 2 and len(set(map(len, below))) == 1
    if same_length and (len(below[0]) < _used_width(cells) or all(_used_width(row) > len(cells) for row in below)):
        raise InputError(
            f"line {number} has {counted(len(cells), 'cell')}, but the lines below have {len(below[0])}. Correct "
            f"it, or set {setting('skip_rows', number)} if it is a title."
        )
    if options.header is None and not found:
        notes.append(f"{unit} {number} looks like data, not a header, so columns are named by position; see {yes}")
    elif options.header is None and options.expected is None:
        notes.append(GuessNote(f"{unit} {number} is read as the header; {no} reads it as data"))
    return found


def _used_width(cells: list[str]) -> int:
    """Return the number of cells up to the last one that is not blank."""
    return next(end for end in range(len(cells), 0, -1) if cells[end - 1].strip())


def _excerpt(cells: list[str]) -> str:
    return repr(" ".join(filter(None, cells))[:40])


def _first_row_of_table(sample: list[Line], options: Options) -> int:
    """Return the position of the table's first row, after any titles.

    That is the first row that is about as full as the usual row, unless a row near it names the target.
    """
    fills = [filled(cells) for _, cells in sample]
    usual_fill = Counter(reversed(fills)).most_common(1)[0][0]
    usual_length = Counter(len(cells) for _, cells in reversed(sample)).most_common(1)[0][0]

    def is_table_row(fill: int, cells: list[str]) -> bool:
        is_nearly_full = fill > max(1, usual_fill / 2) and len(cells) >= usual_length - 1
        is_index_and_one_name = usual_fill == 2 and len(cells) == 2 and not cells[0].strip()
        return fill >= usual_fill or is_nearly_full or is_index_and_one_name

    rows = [cells for _, cells in sample]
    start = next(position for position, cells in enumerate(rows) if is_table_row(fills[position], cells))
    comments = len(list(takewhile(lambda cells: cells[0].startswith("#"), rows[start:])))
    if comments and _is_header_below_comments(rows[start + comments :], comments, usual_fill, options):
        return start + comments
    if not options.transpose and start + 2 < len(rows) and fills[start] < fills[start + 1]:
        second = rows[start + 1]
        rest = rows[start + 2 :]
        if _has_numbers(rest[0]) and not _has_numbers(second) and is_header(second, rest, options):
            start += 1  # the first row was a title of several cells, such as "Exported, 3 May"
    if options.target is not None or options.expected:
        known_names = replace(options, text_column=None, aside=())
        for position, cells in enumerate(rows[:20]):
            may_be_header = fills[position] > 1 and (position >= start or len(cells) >= usual_length)
            if may_be_header and names_a_column(cells, known_names):
                return position if position < start or _are_titles(sample[start:position]) else start
    return start


def _is_header_below_comments(rows: list[list[str]], comments: int, usual_fill: int, options: Options) -> bool:
    """Return whether the first of `rows` is the header. If not, the last comment is, as numpy.savetxt writes it."""
    if len(rows) < 2 or filled(rows[0]) < usual_fill or _has_numbers(rows[0]):
        return False
    is_likely = names_a_column(rows[0], options) or comments > 1
    return is_likely and bool(is_header(rows[0], rows[1:], options))


def _has_numbers(cells: list[str]) -> bool:
    return bool(looks_numeric(pa.array(cells)).any())


def _are_titles(rows: list[Line]) -> bool:
    return len(rows) <= 5 and not any(looks_numeric(pa.array(cells)).mean() >= 0.5 for _, cells in rows)


def _data_rows(
    rows: Iterable[Line], header: list[str], width: int, unit: str, pad: bool, notes: list[str], options: Options
) -> Iterator[Line]:
    """Yield the rows of data, each of `width` cells. Skip and note repeated headers, comments and footers."""
    skipped: dict[str, list[int]] = {}
    remarks: list[Line] = []  # lone cells: a footer if no data follows them
    previous: Line | None = None  # each row is held back once, because the last may be a summary
    starts: set[str] = set()  # the words of a summary that also begin other rows, and so are data
    least = _used_width(header) if header else width
    for number, cells in rows:
        if header and cells[0] == header[0] and cells[:least] == header[:least]:
            skipped.setdefault("a repeat of the header", []).append(number)
            continue
        is_too_long = len(cells) > width and not is_blank(cells[width:])
        is_too_short = len(cells) < least and len(cells) != width and not pad
        if is_too_long or is_too_short:
            if cells[0].lstrip().startswith("#"):
                skipped.setdefault("a comment", []).append(number)
            elif filled(cells) == 1 and not _has_numbers(cells):
                remarks.append((number, cells))
            else:
                raise _ragged(number, cells, width, unit)
            continue
        if remarks:
            raise _ragged(*remarks[0], width, unit)
        if previous:
            if _SUMMARY.fullmatch(previous[1][0].lower()) and all(previous[1]):
                starts.add(previous[1][0])
            yield previous
        if len(cells) != width:
            cells = (cells + [""] * width)[:width]
        previous = (number, cells)
    if previous and options.totals is not False and previous[1][0] not in starts and _is_summary(previous[1]):
        skipped[f"a summary row; {setting('totals', False)} keeps it"] = [previous[0]]
    elif previous:
        yield previous
    if remarks:
        skipped["text below the table"] = [number for number, _ in remarks]
    notes += [f"skipped {unit} {listing(numbers, 5)}: {what}" for what, numbers in skipped.items()]


def _is_summary(cells: list[str]) -> bool:
    """Return whether a row is a summary such as "Total, 12, 30".

    A row that starts with "sum", "mean" or "average" must also have an empty cell, since those words can be data.
    """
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
    """Collect rows into Arrow columns, and return those with the rows' numbers.

    Cells are converted in blocks, because in Arrow each takes a fifth of the memory of a Python string.
    """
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
    parts.reverse()  # each column's blocks are popped, so that they are freed as soon as they are joined
    return [pa.concat_arrays(parts.pop()) for _ in range(width)], np.array(positions)
