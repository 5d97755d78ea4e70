"""What a table holds, whatever format it is written in."""

from dataclasses import dataclass, field
from functools import cached_property

from priorbench.reports.tables.cells import Cell, Strong, as_cell

_MAX_COLUMNS_WITH_INTERVALS = 6


@dataclass(frozen=True, repr=False)
class Grid:
    """Rows of finished text under a title, with a caption."""

    name: str
    title: str
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1  # the first columns, set flush left; the others hold figures
    leading: bool = True  # printed in the terminal, and unfolded in the HTML report
    caveats: tuple[str, ...] = ()  # footnotes about the data; they travel with the table into every format
    footer: list[list[str]] = field(default_factory=list)  # rows under a rule, such as means and ranks
    intervals: bool | None = None  # None: where the format has room for them
    shade: bool = False  # in LaTeX, where it takes another package
    best_of: str = ""  # "row" or "column", where both hold rivals and the caption must say which the bold is for

    @cached_property
    def cells(self) -> list[list[Cell]]:
        """The rows, and then the footer."""
        return [[as_cell(text) for text in row] for row in (*self.rows, *self.footer)]

    @property
    def is_shaded(self) -> bool:
        return any(cell.distance for row in self.cells for cell in row)

    def shows_intervals(self, room: float = _MAX_COLUMNS_WITH_INTERVALS) -> bool:
        """Whether to print intervals, in a format that has `room` for so many columns with them."""
        fits = len(self.columns) - self.text_columns <= room
        wanted = fits if self.intervals is None else self.intervals
        return wanted and any(cell.interval for row in self.cells for cell in row)

    def explained(self, intervals: bool, best: str = "Bold") -> str:
        """The caption, followed by what the cells' brackets and marks mean."""
        cells = [cell for row in self.cells for cell in row]
        sentences = [self.caption]
        if intervals:
            sentences.append("Brackets hold 95% intervals.")
        if any(cell.is_best and not isinstance(cell, Strong) for cell in cells):
            sentences.append(f"{best} is the best in its {self.best_of}." if self.best_of else f"{best} is the best.")
        for cell in sorted(cells, key=lambda cell: cell.mark):
            sentences += cell.legend
        return " ".join(dict.fromkeys(filter(None, sentences)))
