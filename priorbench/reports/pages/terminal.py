"""Prints a run's conclusion, and tables, within 100 columns, and without styles when piped."""

import json
import re
import sys
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import rich.table
from pydantic import BaseModel, TypeAdapter
from rich import box
from rich.console import Console
from rich.text import Text

from priorbench.common.wording import counted
from priorbench.reports.escapes import one_line

# A repeated run prints a stored summary, and needs none of these.
if TYPE_CHECKING:
    from priorbench.reports.pages.document import Report
    from priorbench.reports.tables.table import Table

SUMMARY_FILE = "terminal.json"
_WIDTH = 100
_BEST = "*"
_MAX_COLUMNS_WITH_INTERVALS = 3
_RULED_HEADER = box.Box("    \n    \n -- \n    \n    \n    \n    \n    \n", ascii=True)


class Paragraph(BaseModel):
    text: str
    style: str = ""
    is_item: bool = False


class Columns(BaseModel):
    """A table's cells as they are printed."""

    headings: list[str]
    rows: list[list[str]]
    labels: int
    bold: list[tuple[int, int]]  # row and column


Part = Paragraph | Columns
_PARTS = TypeAdapter(list[Part])
_GAP = Paragraph(text="")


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


def _print_columns(console: Console, table: Columns) -> None:
    bold = set(table.bold)
    for position, block in enumerate(_blocks([table.headings, *table.rows], table.labels, console.width)):
        grid = rich.table.Table(box=_RULED_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
        for at in block:
            heading = table.headings[at]
            if at < table.labels:
                grid.add_column(Text(heading), overflow="fold")
            else:  # a figure is never broken, so its heading wraps instead
                width = max(1, *(Text(one).cell_len for one in (*heading.split(), *(row[at] for row in table.rows))))
                grid.add_column(
                    Text(heading), justify="right", width=min(width, console.width // 2 - 2), overflow="fold"
                )
        for number, row in enumerate(table.rows):
            grid.add_row(*(Text(row[at], style="bold" if (number, at) in bold else "") for at in block))
        if position:
            console.print()
        console.print(grid)


def _print(parts: Sequence[Part]) -> None:
    console = _console()
    for part in parts:
        if isinstance(part, Columns):
            _print_columns(console, part)
        else:
            first, later = ("- ", "  ") if part.is_item else ("", "")
            text = textwrap.fill(
                one_line(part.text),
                console.width,
                initial_indent=first,
                subsequent_indent=later,
                break_on_hyphens=False,
            )
            console.print(Text(text, style=part.style))


def _table_parts(table: "Table", said: set[str]) -> Iterator[Part]:
    """Its caption leaves out the sentences in `said`, and adds its own to those."""
    yield _GAP
    yield Paragraph(text=table.title, style="bold")
    intervals = table.shows_intervals(_MAX_COLUMNS_WITH_INTERVALS)
    rows = [
        [
            # Marks stand in front, so that digits stay aligned.
            f"{cell.mark}{_BEST * cell.is_best}{one_line(cell)}"
            + f" {cell.interval}" * bool(intervals and cell.interval)
            for cell in row
        ]
        for row in table.cells
    ]
    bold = [(number, at) for number, row in enumerate(table.cells) for at, cell in enumerate(row) if cell.is_best]
    if rows:
        yield Columns(headings=list(map(one_line, table.columns)), rows=rows, labels=table.text_columns, bold=bold)
    sentences = [one for one in re.split(r"(?<=\.) ", table.explained(intervals, _BEST)) if one and one not in said]
    said.update(sentences)
    if sentences:
        yield Paragraph(text=" ".join(sentences), style="dim")


def print_tables(tables: Sequence["Table"]) -> None:
    _print([part for table in tables for part in _table_parts(table, set())])


def _report_parts(report: "Report", details: bool) -> Iterator[Part]:
    said: set[str] = set()
    for chapter in report.chapters:
        if details:
            findings = chapter.findings
            tables = [table for table in chapter.tables if table.leading]
        else:
            findings = chapter.conclusion
            is_closing = chapter is report.chapters[-1]
            tables = [chapter.main_table] if chapter.main_table and (findings or not is_closing) else []
        if not (findings or tables):
            continue
        yield _GAP
        yield Paragraph(text=f"== {chapter.title} ==", style="bold cyan")
        yield from (Paragraph(text=finding, is_item=details) for finding in findings)
        for table in tables:
            yield from _table_parts(table, said)
        if chapter.caveats:
            yield Paragraph(text=" ".join(chapter.caveats), style="dim")


def summary(report: "Report") -> bytes:
    """Each chapter's conclusion and main table, in the form that `print_summary` takes and a run folder keeps."""
    return json.dumps([part.model_dump() for part in _report_parts(report, details=False)]).encode()


def print_summary(content: bytes) -> None:
    _print(_PARTS.validate_python(json.loads(content)))


def print_details(report: "Report") -> None:
    _print(list(_report_parts(report, details=True)))


def print_path(folder: Path, n_warned: int, *, details: bool) -> None:
    warnings = f", and the warnings of {counted(n_warned, 'task')}" * bool(n_warned)
    more = "" if details else " (--details prints more here)"
    _print([_GAP, Paragraph(text=f"All tables and figures{warnings}{more}:")])
    _console().print(one_line(str(folder / "report.html")), soft_wrap=True)
