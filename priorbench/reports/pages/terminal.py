"""Prints tables within 100 columns, and without styles when piped."""

import sys
import textwrap
from collections.abc import Sequence

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from priorbench.reports.escapes import one_line
from priorbench.reports.pages.document import Report
from priorbench.reports.tables.cells import Cell
from priorbench.reports.tables.table import Table
from priorbench.results import Run

_WIDTH = 100
_BEST = "*"
_MAX_COLUMNS_WITH_INTERVALS = 3
_RULED_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def _console() -> Console:
    on_terminal = sys.stdout.isatty()
    width = min(_WIDTH, Console().width) if on_terminal else _WIDTH
    return Console(width=width, force_terminal=on_terminal, markup=False, highlight=False, emoji=False)


def _blocks(lines: list[list[str]], labels: int, width: int) -> list[list[int]]:
    """The columns of blocks of at most `width` characters a line, each with the labels and some of the others."""
    header, *rows = lines
    needed = [
        2 + max(*map(len, heading.split()), *(len(row[at]) for row in rows), 1) for at, heading in enumerate(header)
    ]
    room = width - min(sum(needed[:labels]), width // 2)
    blocks: list[list[int]] = [[]]
    for at in range(labels, len(header)):
        if blocks[-1] and sum(needed[column] for column in [*blocks[-1], at]) > room:
            blocks.append([])
        blocks[-1].append(at)
    return [[*range(labels), *block] for block in blocks]


def _print_table(console: Console, table: Table) -> None:
    console.print(Text(f"\n{one_line(table.title)}", style="bold"))
    intervals = table.shows_intervals(_MAX_COLUMNS_WITH_INTERVALS)

    def text(cell: Cell) -> str:
        mark = cell.mark + (_BEST if cell.is_best else "")
        marked = mark + one_line(cell)  # in front, so that digits stay aligned
        return f"{marked} {cell.interval}" if intervals and cell.interval else marked

    rows = [[text(cell) for cell in row] for row in table.cells]
    blocks = _blocks([table.columns, *rows], table.text_columns, console.width) if rows else []
    for position, block in enumerate(blocks):
        grid = rich.table.Table(box=_RULED_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for at in block:
            heading = one_line(table.columns[at])
            if at < table.text_columns:
                grid.add_column(Text(heading), overflow="fold")
            else:  # a figure is never broken, so its heading wraps instead
                width = max(1, *(Text(one).cell_len for one in (*heading.split(), *(row[at] for row in rows))))
                grid.add_column(
                    Text(heading), justify="right", width=min(width, console.width // 2 - 2), overflow="fold"
                )
        for row, cells in zip(rows, table.cells, strict=True):
            grid.add_row(*(Text(row[at], style="bold" if cells[at].is_best else "") for at in block))
        if position:
            console.print()
        console.print(grid)
    caption = table.explained(intervals, _BEST)
    if caption:
        console.print(Text(one_line(caption), style="dim"))


def print_tables(tables: Sequence[Table]) -> None:
    console = _console()
    for table in tables:
        _print_table(console, table)


def print_report(results: Run, report: Report) -> None:
    console = _console()
    for chapter in report.chapters:
        shown = [table for table in chapter.tables if table.leading]
        if shown:
            console.print(Text(f"\n== {one_line(chapter.title)} ==", style="bold cyan"))
        for table in shown:
            _print_table(console, table)
        if chapter.findings:
            console.print()
        for finding in chapter.findings:
            console.print(textwrap.fill(one_line(finding), console.width, initial_indent="- ", subsequent_indent="  "))
        if chapter.caveats:
            console.print(Text(one_line(" ".join(chapter.caveats)), style="dim"))
    warned = sum(bool(outcome.record.warnings) for outcome in results.outcomes)
    console.print(f"\nAll tables and figures{f', and the warnings of {warned} tasks' if warned else ''}:")
    console.print(one_line(str(results.path / "report.html")), overflow="fold")
