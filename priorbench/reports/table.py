"""A table of finished text, and its Markdown, CSV and LaTeX forms."""

import csv
import io
from collections.abc import Callable
from dataclasses import dataclass

from priorbench.reports.text import for_csv, for_latex, for_markdown

NO_VALUE = "–"
_LATEX_PAGE_CHARACTERS = 95


class Strong(str):
    """A cell to show in bold, where the format has bold."""


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: list[str]
    rows: list[list[str]]
    caption: str = ""
    text_columns: int = 1  # the leading columns, set flush left; the others hold figures
    leading: bool = True  # printed in the terminal, and unfolded in the HTML report
    caveats: tuple[str, ...] = ()  # about the data; they travel with the table into every format

    @property
    def full_caption(self) -> str:
        return " ".join([self.caption, *self.caveats]).strip()

    def _lines(self, escape: Callable[[str], str], bold: str) -> list[list[str]]:
        return [
            [bold % escape(cell) if isinstance(cell, Strong) else escape(cell) for cell in row]
            for row in (self.columns, *self.rows)
        ]

    def in_blocks(self, width: int) -> list["Table"]:
        """Tables of at most `width` characters a line, each with the leading columns and some of the others."""
        needed = [
            2 + max(*(len(word) for word in heading.split() or [""]), *(len(row[at]) for row in self.rows), 1)
            for at, heading in enumerate(self.columns)
        ]
        labels = list(range(self.text_columns))
        room = width - min(sum(needed[: self.text_columns]), width // 2)
        blocks: list[list[int]] = [[]]
        for at in range(self.text_columns, len(self.columns)):
            if blocks[-1] and sum(needed[column] for column in [*blocks[-1], at]) > room:
                blocks.append([])
            blocks[-1].append(at)
        return [
            Table(
                self.name,
                self.title,
                [self.columns[at] for at in labels + block],
                [[row[at] for at in labels + block] for row in self.rows],
                text_columns=self.text_columns,
            )
            for block in blocks
        ]

    def to_markdown(self) -> str:
        header, *body = self._lines(for_markdown, "**%s**")
        rule = [":--" if at < self.text_columns else "--:" for at in range(len(header))]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in (header, rule, *body))
        return f"{grid}\n\n{for_markdown(self.full_caption)}\n" if self.full_caption else f"{grid}\n"

    def to_csv(self) -> str:
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(self._lines(for_csv, "%s"))
        return text.getvalue()

    def to_latex(self) -> str:
        """Floats that need only the booktabs package. A wide table continues in further floats."""
        first, *others = self.in_blocks(_LATEX_PAGE_CHARACTERS)
        floats = [first._latex_float(f"{self.title}. {self.full_caption}".strip())]
        return "\n".join(floats + [block._latex_float(f"{self.title}, continued.") for block in others])

    def _latex_float(self, caption: str) -> str:
        header, *body = self._lines(for_latex, r"\textbf{%s}")
        lengths = [max(len(row[at]) for row in (self.columns, *self.rows)) for at in range(len(header))]
        if sum(lengths) + 2 * len(lengths) > _LATEX_PAGE_CHARACTERS:
            stacked = [r"\shortstack[r]{" + r"\\".join(heading.split()) + "}" for heading in header]
            header = header[: self.text_columns] + stacked[self.text_columns :]
        columns = "".join(
            "r" if at >= self.text_columns else "l" if length < 40 else r"p{0.3\linewidth}"
            for at, length in enumerate(lengths)
        )
        lines = [
            r"\begin{table}[htbp]",
            r"\centering\footnotesize",
            rf"\caption{{{for_latex(caption)}}}",
            rf"\begin{{tabular}}{{{columns}}}",
            r"\toprule",
            " & ".join(header) + r" \\",
            r"\midrule",
            *(" & ".join(line) + r" \\" for line in body),
            r"\bottomrule",
            r"\end{tabular}",
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"
