"""Sets a table as one LaTeX float that fits the line."""

import re

from priorbench.reports.escapes import for_file_name, for_latex
from priorbench.reports.tables.cells import Cell
from priorbench.reports.tables.grid import Grid

_LINE_CHARACTERS = 80  # of \small type in the article class
_PAGE_LINES = 36
_PARAGRAPH_CHARACTERS = 40  # longer text wraps
_DEEPEST_SHADE = 35  # percent of orange


def as_float(table: Grid) -> str:
    intervals = table.shows_intervals()
    widths = [
        max(1, *(max(len(row[at]), 0.7 * len(row[at].interval) * intervals) for row in table.cells), 1)
        for at in range(len(table.columns))
    ]
    is_tight = sum(widths[table.text_columns :]) + min(sum(widths[: table.text_columns]), 24) + 2 * len(widths) > 90
    paragraphs = _paragraph_widths(widths)
    has_marks = any(cell.mark for row in table.cells for cell in row)

    def text(at: int, cell: Cell) -> str:
        if at in paragraphs:
            return rf"\parbox[t]{{{paragraphs[at]:.2f}\linewidth}}{{\raggedright {for_latex(cell)}\strut}}"
        if at < table.text_columns:
            return rf"\textbf{{{for_latex(cell)}}}" if cell.is_best else for_latex(cell)
        return _figure(cell, is_tight=is_tight, intervals=intervals, shade=table.shade)

    lines = [" & ".join(text(at, cell) for at, cell in enumerate(row)) + r" \\" for row in table.cells]
    if table.footer:
        lines.insert(len(table.rows), r"\midrule")
    layout = "".join("l" if at < table.text_columns or at in paragraphs else "r" for at in range(len(widths)))
    height = sum(
        max([1 + intervals, *(len(row[at]) / (share * _LINE_CHARACTERS) for at, share in paragraphs.items())])
        for row in table.cells
    )
    is_tall = height > _PAGE_LINES
    caption = f"{table.title}. {table.explained(intervals)}".strip()
    if table.shade and table.is_shaded:
        caption += " A deeper shade is further from the best."
    footnotes = rf"\par\smallskip{{\footnotesize {for_latex(' '.join(table.caveats))}\par}}"
    parts = [
        r"% Needs \usepackage{booktabs,graphicx}" + (r" and \usepackage[table]{xcolor}" if table.shade else ""),
        r"\begin{table}[htbp]",
        r"\centering",
        rf"\caption{{{for_latex(caption)}}}",
        rf"\label{{tab:{for_file_name(table.name)}}}",
        rf"\smallskip\small\setlength{{\tabcolsep}}{{{3 if is_tight else 5}pt}}",
        r"\resizebox{!}{\ifdim\height>0.75\textheight0.75\textheight\else\height\fi}{%" if is_tall else "",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}[b]{{@{{}}{layout}{'' if has_marks or table.shade else '@{}'}}}",
        r"\toprule",
        " & ".join(_headings(table, widths, is_tight)) + r" \\",
        r"\midrule",
        *lines,
        r"\bottomrule",
        r"\end{tabular}}}" if is_tall else r"\end{tabular}}",
        footnotes if table.caveats else "",
        r"\end{table}",
    ]
    return "\n".join(filter(None, parts)) + "\n"


def _paragraph_widths(widths: list[float]) -> dict[int, float]:
    """Column -> its share of the line, for the columns whose text wraps."""
    long = [at for at, width in enumerate(widths) if width > _PARAGRAPH_CHARACTERS]
    others = sum(width + 2 for at, width in enumerate(widths) if at not in long) / _LINE_CHARACTERS
    return dict.fromkeys(long, max(0.35, (0.97 - others) / max(1, len(long))))


def _figure(cell: Cell, *, is_tight: bool, intervals: bool, shade: bool) -> str:
    def number(text: str) -> str:
        escaped = for_latex(re.sub(r"(?<![\d,])0(?=\.\d{3})", "", text) if is_tight else text)
        return re.sub(r"(?<![\w}-])-(?=[\d.])", "$-$", escaped)

    text = rf"\textbf{{{number(cell)}}}" if cell.is_best else number(cell)
    if cell.mark:
        text += rf"\rlap{{\textsuperscript{{{for_latex(cell.mark)}}}}}"  # hangs out, so that digits stay aligned
    if intervals and cell.interval:
        text = rf"\begin{{tabular}}[t]{{@{{}}r@{{}}}}{text}\\[-2pt]\scriptsize{number(cell.interval)}\end{{tabular}}"
    depth = round(_DEEPEST_SHADE * cell.distance) if shade else 0
    return rf"\cellcolor{{orange!{depth}}}{text}" if depth else text


def _headings(table: Grid, widths: list[float], is_tight: bool) -> list[str]:
    """Level if the line has room, else with their words stacked, else upright."""
    labels = [for_latex(heading) for heading in table.columns[: table.text_columns]]
    headings = table.columns[table.text_columns :]
    room = widths[table.text_columns :]

    def excess(lengths: list[int]) -> float:
        return sum(max(0, length - width) for length, width in zip(lengths, room, strict=True))

    spare = max(0.0, _LINE_CHARACTERS - sum(widths) - 2 * len(widths))
    words = [re.sub(r"(?<=\w-)(?=\w\w\w)|(?<=\w)(?=\+)", " ", heading).split() or [""] for heading in headings]
    if excess([len(heading) for heading in headings]) <= spare:
        return labels + [for_latex(heading) for heading in headings]
    if not is_tight or excess([max(map(len, parts)) for parts in words]) <= 8:
        stacked = (r"\\".join(map(for_latex, parts)) for parts in words)
        return labels + [rf"\begin{{tabular}}[b]{{@{{}}r@{{}}}}{lines}\end{{tabular}}" for lines in stacked]
    return labels + [rf"\multicolumn{{1}}{{c}}{{\rotatebox{{90}}{{{for_latex(one)}}}}}" for one in headings]
