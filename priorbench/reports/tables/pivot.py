"""The one way from a suite's values to a table: any measure, with any factors as its rows and columns."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from priorbench.common.wording import listing
from priorbench.errors import InputError
from priorbench.reports.escapes import for_file_name
from priorbench.reports.tables.cells import NO_VALUE, Cell
from priorbench.reports.tables.entries import Entry, Key, condition_factors, entries_of, grouped
from priorbench.reports.tables.rivals import caption_for, rival_cells
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.table import Table
from priorbench.reports.tables.verdicts import mean_and_rank
from priorbench.results.factors import CLASSIFIER
from priorbench.results.manifest import BASE_METHOD
from priorbench.results.measures import Metric, measure_of
from priorbench.results.table_options import TableOptions
from priorbench.results.where import in_words, wanted_levels

_SELF_EXPLAINING = ("dataset", "protocol", "method", BASE_METHOD, CLASSIFIER)  # a heading needs only their level
_OF_METHODS = {"method", BASE_METHOD}

# A line is a row or a column. Its cells are rivals where they were measured under the same conditions.
Rivals = dict[tuple[Condition, ...], dict[Key, str]]  # conditions -> place in the line -> method


def pivot(scores: Scores, metric: Metric, options: TableOptions, averaged_over: Collection[str] = ()) -> Table:
    """The table that `options` describe. Cases that lack a factor of its rows or columns are left out.

    Bold and marks run along the rows if a row holds rivals, and down the columns otherwise.
    """
    measure = measure_of(metric)
    datasets = [info.name for info in options.chosen_datasets(scores.section)]
    scores = scores.only(datasets).where(options.where)
    conditions = sorted(scores.conditions, key=lambda condition: datasets.index(condition.dataset))
    methods = [info.name for info in options.chosen_methods(scores.section) if info.name in scores.methods]
    if options.methods is None:
        methods = scores.best_first(metric, scores.with_metric(metric))
    fixed = [
        key for key, given in options.where.items() if key in scores.section.sweep and not wanted_levels(given)[1:]
    ]
    entries = entries_of(scores, conditions, methods, options.factors, [*averaged_over, *fixed])
    if not entries:
        raise InputError(f"None of its methods has a value of {measure.noun} on its datasets.")
    if options.against and not any(options.against in scores.section.method(one.method).aliases for one in entries):
        raise InputError(f"'{options.against}' has no cell in this table. Name another method, or other factors.")
    rows, columns = _axes(entries, options)
    by_row = _lines(entries, rows, columns)
    by_column = _lines(entries, columns, rows)
    is_along_rows = _holds_rivals(by_row) or not _holds_rivals(by_column)
    lines, places = (by_row, by_column) if is_along_rows else (by_column, by_row)
    cells = [_cells(scores, metric, options, line, list(places)) for line in lines.values()]
    closing = _closing(scores, metric, options, list(lines.values()), cells)

    headings = [*rows, *(_heading(columns, key) for key in by_column)]
    footer: list[list[str]] = []
    if is_along_rows:
        footer = [[name, *[""] * (len(rows) - 1), *line] for name, line in closing.items()]
    else:
        headings += closing
        cells = [list(row) for row in zip(*cells, *closing.values(), strict=True)]
    is_ambiguous = _holds_rivals(by_row) and _holds_rivals(by_column)
    return Table(
        name=for_file_name(options.name or (metric if isinstance(metric, str) else measure.title).replace("_", "-")),
        title=options.title or _title(scores, metric),
        columns=headings,
        rows=[[*map(str, key), *row] for key, row in zip(by_row, cells, strict=True)],
        caption=caption_for(scores, metric, options.test) + _averaging(scores, lines) + _narrowing(options),
        text_columns=len(rows),
        footer=footer,
        intervals=options.intervals,
        shade=options.shade,
        best_of="row" if is_ambiguous else "",
    )


def standard_table(
    scores: Scores,
    metric: str,
    methods: Sequence[str] | None = None,
    *,
    leading: bool = False,
    keep_failed: bool = False,
    max_columns: float = np.inf,
) -> Table | None:
    """Datasets by methods, or the reverse if that has more than `max_columns` and gets narrower. None if empty."""
    chosen = list(scores.methods if methods is None else methods)
    if not keep_failed:
        chosen = scores.with_metric(metric, chosen)
    left_out = [method for method in chosen if not scores.applies(method)] if any(map(scores.applies, chosen)) else []
    chosen = scores.best_first(metric, [method for method in chosen if method not in left_out])
    if not chosen:
        return None
    is_too_wide = len(chosen) > max(max_columns, len(scores.conditions) + 2)
    options = TableOptions(methods=chosen, rows=["method"] if is_too_wide else None)
    table = pivot(scores, metric, options)
    note = f" Not applicable here: {listing(left_out, 12)}." if left_out else ""
    return replace(table, leading=leading, caption=table.caption + note)


def _title(scores: Scores, metric: Metric) -> str:
    measure = measure_of(metric)
    return (
        measure.title.replace("intervals", f"{scores.level} intervals")
        if "intervals" in measure.needs
        else measure.title
    )


def _axes(entries: list[Entry], options: TableOptions) -> tuple[list[str], list[str]]:
    """The factors of the rows and of the columns. An axis that is not given takes the methods, or else the datasets."""
    conditions = [factor for factor in condition_factors(entries) if factor not in options.factors]
    names_methods = _OF_METHODS & set(options.factors)
    columns = options.columns or (conditions if names_methods else ["method"])
    rows = options.rows or (conditions if _OF_METHODS & set(columns) else ["method"])
    if not rows or not columns:
        raise InputError("A table needs both rows and columns. Move a factor from one to the other.")
    # Conditions may be averaged, but methods never are.
    if any(len({entry.method for entry in cell}) > 1 for cell in grouped(entries, rows + columns).values()):
        if BASE_METHOD not in options.factors:
            return [*rows, "method"], columns
        # On the other axis, each method would meet its own base method alone.
        rows, columns = (["method" if one == BASE_METHOD else one for one in axis] for axis in (rows, columns))
    return rows, columns


def _lines(entries: list[Entry], factors: list[str], across: list[str]) -> dict[Key, Rivals]:
    lines: dict[Key, Rivals] = {}
    for key, members in grouped(entries, factors).items():
        lines[key] = defaultdict(dict)
        for place, cell in grouped(members, across).items():
            conditions = tuple(entry.condition for entry in cell)
            lines[key][conditions][place] = cell[0].method
    return lines


def _holds_rivals(lines: dict[Key, Rivals]) -> bool:
    return any(len(methods) > 1 for line in lines.values() for methods in line.values())


def _cells(scores: Scores, metric: Metric, options: TableOptions, line: Rivals, places: list[Key]) -> list[Cell]:
    cells: dict[Key, Cell] = {}
    for conditions, methods in line.items():
        found = rival_cells(
            scores,
            conditions,
            metric,
            list(methods.values()),
            digits=options.digits,
            test=options.test,
            against=options.against,
        )
        cells |= zip(methods, found, strict=True)
    return [cells.get(place, NO_VALUE) for place in places]


def _closing(
    scores: Scores, metric: Metric, options: TableOptions, lines: list[Rivals], cells: list[list[Cell]]
) -> dict[str, list[Cell]]:
    """The mean and the rank over the lines, where each line is one group of rivals under conditions of its own."""
    conditions = [group for line in lines for group in line]
    if len(conditions) > len(lines) or len(set(conditions)) < len(conditions):
        return {}
    measure = measure_of(metric)
    means = np.array([[cell.value for cell in line] for line in cells], dtype=float) / measure.factor
    datasets = [", ".join(sorted(set(scores.stems(group)))) for group in conditions]
    in_ratios = None
    if measure.is_quantification_error:
        in_ratios = np.array([not any(map(scores.has_exact_method, group)) for group in conditions])
    return mean_and_rank(measure, means, datasets, cells, options.digits, in_ratios)


def _averaging(scores: Scores, lines: dict[Key, Rivals]) -> str:
    """A sentence for the caption, if a cell holds more than one condition."""
    averaged = [conditions for line in lines.values() for conditions in line if len(conditions) > 1]
    if not averaged:
        return ""
    sentence = " Cells are averaged over what the rows and columns do not name."
    if any(len(set(scores.stems(conditions))) > 1 for conditions in averaged):
        sentence += " Means over datasets are not tested."
    return sentence


def _narrowing(options: TableOptions) -> str:
    return f" With {in_words(options.where)}." if options.where else ""


def _heading(factors: list[str], key: Key) -> str:
    pairs = zip(factors, key, strict=True)
    return ", ".join(str(level) if factor in _SELF_EXPLAINING else f"{factor}={level}" for factor, level in pairs)
