"""Prints tables within 100 columns, and without styles when piped."""

import sys
import textwrap
from collections.abc import Sequence

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from priorbench.reports.document import compose
from priorbench.reports.table import Strong, Table
from priorbench.reports.text import one_line
from priorbench.results import Results

_WIDTH = 100
_RULED_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


def _console() -> Console:
    on_terminal = sys.stdout.isatty()
    width = min(_WIDTH, Console().width) if on_terminal else _WIDTH
    return Console(width=width, force_terminal=on_terminal, markup=False, highlight=False, emoji=False)


def _print_table(console: Console, table: Table) -> None:
    console.print(Text(f"\n{one_line(table.title)}", style="bold"))
    for position, block in enumerate(table.in_blocks(console.width) if table.rows else []):
        grid = rich.table.Table(box=_RULED_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for at, heading in enumerate(block.columns):
            if at < block.text_columns:
                grid.add_column(Text(one_line(heading)), overflow="fold")
            else:  # a figure is never broken, so its heading wraps instead
                width = max(1, *(Text(text).cell_len for text in (*heading.split(), *(row[at] for row in block.rows))))
                grid.add_column(
                    Text(one_line(heading)), justify="right", width=min(width, console.width // 2 - 2), overflow="fold"
                )
        for row in block.rows:
            grid.add_row(*(Text(one_line(cell), style="bold" if isinstance(cell, Strong) else "") for cell in row))
        if position:
            console.print()
        console.print(grid)
    if table.caption:
        console.print(Text(one_line(table.caption), style="dim"))


def print_tables(tables: Sequence[Table]) -> None:
    console = _console()
    for table in tables:
        _print_table(console, table)


def print_report(results: Results) -> None:
    console, report = _console(), compose(results)
    for chapter in report.chapters:
        if shown := [table for table in chapter.tables if table.leading]:
            console.print(Text(f"\n== {one_line(chapter.title)} ==", style="bold cyan"))
        for table in shown:
            _print_table(console, table)
        if chapter.findings:
            console.print()
        for finding in chapter.findings:
            console.print(textwrap.fill(one_line(finding), console.width, initial_indent="- ", subsequent_indent="  "))
    warned = sum(bool(outcome.record.warnings) for outcome in results.outcomes)
    console.print(f"\nAll tables and figures{f', and the warnings of {warned} tasks' if warned else ''}:")
    console.print(one_line(str(results.path / "report.html")), overflow="fold")
