"""One suite's part of a report."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from matplotlib.figure import Figure

from priorbench.reports.escapes import for_file_name
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[[], Figure]
    leading: bool = False  # it answers the suite's question, so it opens the HTML report and has all formats


@dataclass
class Chapter:
    name: str
    title: str
    caveats: tuple[str, ...] = ()
    findings: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    plots: list[Plot] = field(default_factory=list)
    conclusion: list[str] = field(default_factory=list)  # the findings that the terminal prints
    ranked_by: str = ""  # the measure, where it is not the suite's leading one

    @property
    def main_table(self) -> Table | None:
        return next((table for table in self.tables if table.leading), None)

    def conclude(self, *findings: str) -> None:
        """Keep findings that no reader should miss."""
        self.findings += findings
        self.conclusion += findings

    def add(self, table: Table | None, *, shows_datasets: bool = True) -> None:
        """Keep a table that has rows, under a name that is safe for a file."""
        if table is not None and table.rows:
            name = for_file_name(f"{self.name}_{table.name}")
            self.tables.append(dataclasses.replace(table, name=name, caveats=self.caveats if shows_datasets else ()))

    def plot(
        self,
        name: str,
        caption: str,
        draw: Callable[..., Figure],
        scores: Scores,
        *,
        leading: bool = False,
        **options: Any,
    ) -> None:
        """Keep a plot, to be drawn as `draw(run, suite=..., **options)`."""
        drawing = partial(draw, scores.run, suite=scores.section.name, **options)
        self.plots.append(Plot(for_file_name(f"{self.name}_{name}"), caption, drawing, leading))


ChapterWriter = Callable[[Scores, Chapter], None]
