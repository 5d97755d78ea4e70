"""CSV and TSV files."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain, islice

from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.header import SAMPLE_ROWS, Line, cells_from_rows, is_blank
from priorbench.datasets.formats.options import Options, has_name
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError

# A tie goes to the earlier one: commas inside cells are common, tabs and semicolons are not.
_DELIMITERS = ("\t", ";", "|", ",")
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)


def read_delimited(file: TextFile, options: Options) -> Cells:
    with _long_cells():
        head = list(islice(file.lines(), SAMPLE_ROWS))
        hint = _EXCEL_HINT.fullmatch(head[0]) if head else None
        delimiter = options.delimiter or (hint[1] if hint else _detect_delimiter(head, options.target))
        file.check_dense_size(delimiter)
        rows = _rows(file.lines(), delimiter)
        table = cells_from_rows(islice(rows, 1 if hint else 0, None), options, "line", pad=False)
    if len(table.names) == 1 and options.expected is None:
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


def _rows(lines: Iterable[str], delimiter: str) -> Iterator[Line]:
    if delimiter == " ":
        lines = (line.strip() + "\n" for line in lines)
    # Strict reading would refuse `"a" ,b`, so only rows of several lines get it, where a stray quote hides data.
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in chain(lines, ["\n"]):  # the extra line draws a quote left open in the last row into the check
            consumed.append(line)
            yield line

    number = 1
    for cells in csv.reader(remembered(), delimiter=delimiter, skipinitialspace=True):
        if len(consumed) > 1 and _has_stray_quote(consumed, delimiter, len(cells)):
            raise InputError(
                f'a quote (") that opens in line {number} is not closed there, and swallows the rows below. '
                'Close it, or put the whole cell in quotes and double the quotes inside ("").'
            )
        yield number, cells
        number += len(consumed)
        consumed.clear()


def _has_stray_quote(lines: list[str], delimiter: str, width: int) -> bool:
    try:
        list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return delimiter == "\t" and all(line.count("\t") == width - 1 > 0 for line in lines)


def _detect_delimiter(head: list[str], target: str | None) -> str:
    """The one that splits most rows into the same number of cells, preferring one that makes the target a cell."""

    def merit(delimiter: str) -> tuple[bool, float]:
        lines = [line.strip() for line in head] if delimiter == " " else head
        rows = [cells for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True) if not is_blank(cells)]
        widths = Counter(map(len, rows))
        agreement = max((times for width, times in widths.items() if width > 1), default=0) / max(1, len(rows))
        return target is not None and any(len(cells) > 1 and has_name(cells, target) for cells in rows[:20]), agreement

    merits = {delimiter: merit(delimiter) for delimiter in _DELIMITERS}
    best = max(merits, key=merits.__getitem__)
    return " " if merits[best] < (False, 0.3) and merit(" ")[1] > 0.8 else best
