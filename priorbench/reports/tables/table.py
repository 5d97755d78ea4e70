"""A table of finished text, and its forms: Markdown, LaTeX, HTML, CSV and a DataFrame."""

import csv
import io
import math
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from priorbench.errors import InputError
from priorbench.reports.escapes import for_csv, for_markdown
from priorbench.reports.html import templates
from priorbench.reports.tables import latex
from priorbench.reports.tables.cells import Cell
from priorbench.reports.tables.grid import Grid

_NUMBER = re.compile(r"[+-]?\d[\d,]*(\.\d+)?(e[+-]\d+)?")


class Table(Grid):
    """A table for a paper, as `Results.table` gives it. Printing it shows its Markdown."""

    def to_markdown(self) -> str:
        """Write it as Markdown, with its caption and footnotes."""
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
        """Write it as one float, labelled tab:NAME, that fits the line. Its first line names its packages."""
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

    def to_frame(self) -> pd.DataFrame:
        """Give its unrounded numbers, indexed by the columns of text."""
        headings, columns = zip(*self._data_columns(), strict=True)
        frame = pd.DataFrame(dict(enumerate(columns))).set_index(list(range(self.text_columns)))
        return frame.rename_axis(headings[: self.text_columns]).set_axis(headings[self.text_columns :], axis=1)

    def p_values(self) -> pd.DataFrame:
        """Give the p-value behind each rival's mark: against the method named by `against`, or else the best.

        Returns
        -------
        DataFrame
            Laid out as the table, without the method named by `against`. The p-values are two-sided, and adjusted
            for the number of rivals. What was not tested, such as the best itself, is NaN.
        """
        found = [[cell.p_value for cell in row[self.text_columns :]] for row in self.cells]
        is_rival = np.not_equal(np.array(found, dtype=object), np.array(None))
        if not is_rival.any():
            raise InputError("This table has no rivals to test. Make one of two methods or more with `Results.table`.")
        frame = pd.DataFrame(found, self.to_frame().index, list(map(str, self.columns[self.text_columns :])), float)
        return frame.loc[is_rival.any(axis=1), is_rival.any(axis=0)]

    def to_csv(self) -> str:
        """Write its unrounded numbers as CSV."""
        columns = [[heading, *column] for heading, column in self._data_columns()]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        for line in zip(*columns, strict=True):
            writer.writerow(map(_csv_field, line))
        return text.getvalue()

    def _repr_html_(self) -> str:
        return templates().get_template("one-table.html").render(table=self)

    def __repr__(self) -> str:
        return self.to_markdown()


def _number(cell: Cell) -> str | float:
    if cell.value is not None:
        return cell.value
    return float(cell.replace(",", "")) if _NUMBER.fullmatch(cell) else str(cell) or math.nan


def _csv_field(value: str | float) -> str:
    if isinstance(value, str):
        return for_csv(value)
    return "" if math.isnan(value) else f"{value:.10g}"
