"""A table of finished text, and its forms: Markdown, LaTeX, HTML, CSV and a DataFrame."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from priorbench.reports import latex
from priorbench.reports.cells import NO_VALUE, Cell, Strong, as_cell
from priorbench.reports.text import for_csv, for_markdown

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["NO_VALUE", "Strong", "Table"]

_MAX_COLUMNS_WITH_INTERVALS = 6
_NUMBER = re.compile(r"[+-]?\d[\d,]*(\.\d+)?(e[+-]\d+)?")


@dataclass(frozen=True, repr=False)
class Table:
    name: str
    title: str
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1  # the leading columns, set flush left; the others hold figures
    leading: bool = True  # printed in the terminal, and unfolded in the HTML report
    caveats: tuple[str, ...] = ()  # footnotes about the data; they travel with the table into every format
    footer: list[list[str]] = field(default_factory=list)  # rows under a rule, such as means and ranks
    intervals: bool | None = None  # None: where the format has room for them
    shade: bool = False  # in LaTeX, where it takes another package

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """The rows, and then the footer."""
        return [[as_cell(text) for text in row] for row in (*self.rows, *self.footer)]

    @property
    def is_shaded(self) -> bool:
        return any(cell.distance for row in self.cells for cell in row)

    def shows_intervals(self, room: float = _MAX_COLUMNS_WITH_INTERVALS) -> bool:
        """`room` is the number of columns with intervals that a format can hold."""
        wanted = len(self.columns) - self.text_columns <= room if self.intervals is None else self.intervals
        return wanted and any(cell.interval for row in self.cells for cell in row)

    def explained(self, intervals: bool, best: str = "Bold") -> str:
        """The caption, followed by what the cells' brackets and marks mean."""
        cells = [cell for row in self.cells for cell in row]
        parts = [
            self.caption,
            "Brackets hold 95% intervals." * intervals,
            f"{best} is the best." * any(cell.is_best and not isinstance(cell, Strong) for cell in cells),
            *dict.fromkeys(sentence for cell in sorted(cells, key=lambda one: one.mark) for sentence in cell.legend),
        ]
        return " ".join(filter(None, parts))

    def transposed(self, corner: str) -> "Table":
        """For a table with one column of text. The footer becomes the last columns."""
        header, *rows = (list(line) for line in zip(self.columns, *self.rows, *self.footer, strict=True))
        return replace(self, columns=[corner, *header[1:]], rows=rows, footer=[])

    def to_markdown(self) -> str:
        intervals = self.shows_intervals()

        def text(cell: Cell) -> str:
            value = (f"**{for_markdown(cell)}**" if cell.is_best else for_markdown(cell)) + cell.mark
            return f"{value} {cell.interval}" if intervals and cell.interval else value

        rule = [":--" if at < self.text_columns else "--:" for at in range(len(self.columns))]
        lines = [map(for_markdown, self.columns), rule, *(map(text, row) for row in self.cells)]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        footnotes = f"<sub>{for_markdown(' '.join(self.caveats))}</sub>" if self.caveats else ""
        return "\n\n".join(filter(None, [grid, for_markdown(self.explained(intervals)), footnotes])) + "\n"

    def to_latex(self) -> str:
        """One float, labelled tab:NAME, that fits the line. Its first line names the packages that it needs."""
        return latex.as_float(self)

    def _data_columns(self) -> Iterator[tuple[str, list[str | float]]]:
        """Text as text and figures as numbers, and then the bounds of each column that has intervals."""
        columns = [(heading, [row[at] for row in self.cells]) for at, heading in enumerate(self.columns)]
        for at, (heading, cells) in enumerate(columns):
            yield str(heading), [str(cell) if at < self.text_columns else _number(cell) for cell in cells]
        for heading, cells in columns if self.intervals is not False else ():
            if any(cell.bounds for cell in cells):
                for side, word in enumerate(("low", "high")):
                    yield f"{heading} {word}", [cell.bounds[side] if cell.bounds else math.nan for cell in cells]

    def to_frame(self) -> "pd.DataFrame":
        """Unrounded numbers, indexed by the columns of text."""
        import pandas as pd

        headings, columns = zip(*self._data_columns(), strict=True)
        frame = pd.DataFrame(dict(enumerate(columns))).set_index(list(range(self.text_columns)))
        return frame.rename_axis(headings[: self.text_columns]).set_axis(headings[self.text_columns :], axis=1)

    def to_csv(self) -> str:
        text = io.StringIO()
        lines = zip(*([heading, *column] for heading, column in self._data_columns()), strict=True)
        csv.writer(text, lineterminator="\n").writerows(
            [for_csv(one) if isinstance(one, str) else "" if math.isnan(one) else f"{one:.10g}" for one in line]
            for line in lines
        )
        return text.getvalue()

    def _repr_html_(self) -> str:
        from priorbench.reports.html import templates

        return templates().get_template("one-table.html").render(table=self)

    def __repr__(self) -> str:
        return self.to_markdown()


def _number(cell: Cell) -> str | float:
    if cell.value is not None:
        return cell.value
    return float(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else str(cell) or math.nan
