"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import islice

from priorbench.datasets.grid import SAMPLE_ROWS, Row, is_blank, table_from_rows
from priorbench.datasets.options import Options
from priorbench.datasets.table import Table
from priorbench.datasets.text import TextFile
from priorbench.errors import InputError

# A tie goes to the earlier one: commas inside cells are common, tabs and semicolons are not.
_DELIMITERS = ("\t", ";", "|", ",")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(file: TextFile, options: Options) -> Table:
    with _long_cells():
        head = list(islice(file.lines(), SAMPLE_ROWS))
        hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
        delimiter = options.delimiter or (hint[1] if hint else _detect_delimiter(head))
        rows = _rows(file.lines(), delimiter)
        table = table_from_rows(islice(rows, 1 if hint else 0, None), options, "line", pad=False)
    if len(table.names) == 1:
        raise InputError(
            f"only one column was found, {table.names[0][:60]!r}. A table needs features and a target; "
            "if another character separates its columns, set delimiter."
        )
    table.notes[:0] = file.notes
    table.dot_is_usual = delimiter != ";"
    return table


@contextmanager
def _long_cells() -> Iterator[None]:
    """The csv module refuses cells above 128 KiB, which documents exceed; its limit is process-wide."""
    previous = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Row]:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    # Strict reading would refuse `"a" ,b`. A quote that never closes shows instead by swallowing this last line.
    end = "\x1e\x04"

    def lines_then_end() -> Iterator[str]:
        yield from lines
        yield end

    reader = csv.reader(lines_then_end(), delimiter=delimiter, skipinitialspace=True)
    number = 1
    for cells in reader:
        if cells == [end]:
            return
        if reader.line_num > number:
            _check_quotes(cells, number, delimiter, closed=not cells[-1].endswith(end))
        yield number, cells
        number = reader.line_num + 1


def _check_quotes(cells: list[str], number: int, delimiter: str, *, closed: bool) -> None:
    """Refuse a cell of several lines whose lines are whole rows: two stray quotes would hide the rows between them."""
    swallowed = any(
        len(inner := cell.split("\n")[1:-1]) >= (1 if delimiter == "\t" else 3)
        and all(line.count(delimiter) == len(cells) - 1 > 0 for line in inner)
        for cell in cells
    )
    if swallowed or not closed:
        raise InputError(
            f'a quote (") that opens in line {number} is not closed there, and swallows the rows below. '
            'Close it, or put the whole cell in quotes and double the quotes inside ("").'
        )


def _detect_delimiter(head: list[str]) -> str:
    """The one that splits most rows into the same number of cells, more than one."""

    def agreement(delimiter: str) -> float:
        lines = [line.strip() for line in head] if delimiter == " " else head
        rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        widths = Counter(len(cells) for cells in rows if not is_blank(cells))
        return max((times for width, times in widths.items() if width > 1), default=0) / max(1, widths.total())

    scores = {delimiter: agreement(delimiter) for delimiter in _DELIMITERS}
    best = max(scores.values())
    if best < 0.3 and agreement(" ") > 0.8:
        return " "
    return next(delimiter for delimiter, score in scores.items() if score >= 0.9 * best)
