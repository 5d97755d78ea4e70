"""Tables that a user designs: any metric, with any of the run's factors as rows and columns."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from pydantic import ValidationError

from priorbench.common.wording import listing, suggest
from priorbench.errors import InputError
from priorbench.measures import MEASURES
from priorbench.reports.cells import NO_VALUE, Cell
from priorbench.reports.scores import Condition, Scores, apart_from_classifier
from priorbench.reports.table import Table
from priorbench.reports.text import for_file_name, show
from priorbench.reports.verdicts import mean_and_rank, rank_cells
from priorbench.results import MethodInfo, Results
from priorbench.table_options import TableOptions

Key = tuple[str, ...]  # a row's or a column's value of each of its fields


class _Entry(NamedTuple):
    condition: Condition
    method: str
    fields: dict[str, Any]


def table_of(results: Results, suite: str | None = None, **keywords: Any) -> Table:
    """From the first of the run's suites that has the metric, unless `suite` names one."""
    _require_known("option", keywords, TableOptions.model_fields)
    try:
        options = TableOptions(**keywords)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise InputError(f"The table's {first['loc'][0]}: {first['msg'].removeprefix('Value error, ')}") from None
    sections = results.manifest.sections
    _require_known("suite", [suite] if suite else [], [name for one in sections for name in (one.name, one.suite)])
    for section in sections:
        scores = Scores(results, section)
        metric = options.metric or section.leading_metric
        if suite in (None, section.name, section.suite) and metric in MEASURES and scores.with_metric(metric):
            return replace(designed(scores, options), caveats=scores.footnotes(options.datasets))
    recorded = {name for one in results.outcomes for values in one.record.values.values() for name in values}
    raise InputError(
        f"The run has no values of {options.metric or 'its leading metric'}{f' in {suite}' if suite else ''}. "
        f"It has: {listing(sorted(recorded & MEASURES.keys()), 30) or 'none'}."
    )


def designed(scores: Scores, options: TableOptions) -> Table:
    metric = options.metric or scores.section.leading_metric
    measure = MEASURES[metric]
    _require_known("method", options.methods or (), scores.methods)
    infos = scores.section.datasets
    _require_known("dataset", options.datasets or (), [name for info in infos for name in (info.name, info.stem)])
    datasets = [info.name for name in options.datasets or () for info in infos if name in (info.name, info.stem)]
    if options.test == "bags" and not (measure.of_rows or (measure.of_bags and measure.over_bags is np.mean)):
        raise InputError(f"{metric} is no mean over bags or test rows, so it has no such test. Use test = 'splits'.")
    scores = scores.only(datasets) if datasets else scores
    methods = list(dict.fromkeys(options.methods or scores.with_metric(metric)))
    if not methods:
        raise InputError(f"No method has a value of {metric}. Choose a metric that this suite records.")
    rows, columns = _axes(scores, options)
    entries = _entries(scores, methods, rows + columns)
    if datasets:
        entries.sort(key=lambda entry: datasets.index(entry.condition.dataset))
    across, down = (rows, columns) if "method" in rows else (columns, rows)
    placed: dict[Key, dict[Key, list[_Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        placed[_key(entry, down)][_key(entry, across)].append(entry)
    lines = _ordered(entries, down)
    rivals = _ordered(entries, across)
    grid = [_line(scores, metric, options, placed[line], rivals) for line in lines]
    closing = _closing(scores, metric, options, [placed[line] for line in lines], grid)
    caption = scores.caption(metric, options.test)
    if any(len(group) > 1 for line in placed.values() for group in line.values()):
        caption += " Cells are averaged over what the rows and columns do not name, and such cells are not tested."
    if "method" in rows:
        headings = [*rows, *(_heading(columns, line) for line in lines), *closing]
        body = [[*key, *cells] for key, *cells in zip(rivals, *grid, *closing.values(), strict=True)]
        footer = []
    else:
        headings = [*rows, *(_heading(columns, key) for key in rivals)]
        body = [[*line, *cells] for line, cells in zip(lines, grid, strict=True)]
        footer = [[name, *[""] * (len(rows) - 1), *cells] for name, cells in closing.items()]
    return Table(
        for_file_name(options.name or metric.replace("_", "-")),
        options.title or measure.title,
        headings,
        body,
        caption,
        len(rows),
        footer=footer,
        intervals=options.intervals,
        shade=options.shade,
    )


def _require_known(noun: str, given: Iterable[str], known: Iterable[str]) -> None:
    valid = list(known)
    for name in given:
        if name not in valid:
            raise InputError(f"A table cannot have the {noun} '{name}'.{suggest(name, valid)}")


def _axes(scores: Scores, options: TableOptions) -> tuple[list[str], list[str]]:
    """An axis that is not given takes the methods, or else the datasets and their protocols."""
    given = [*(options.rows or ()), *(options.columns or ())]
    cases = [name for name in ["dataset", *["protocol"] * scores.has_several_protocols] if name not in given]
    columns = options.columns or (cases if "method" in given else ["method"])
    rows = options.rows or (cases if "method" in columns else ["method"])
    if not rows or not columns or len({*rows, *columns}) < len(rows + columns) or "method" not in rows + columns:
        raise InputError("A table needs rows and columns, with 'method' among them and no name twice.")
    return rows, columns


def _entries(scores: Scores, methods: list[str], shown: list[str]) -> list[_Entry]:
    infos = {info.name: info for info in scores.section.methods}
    own_classifier = scores.section.settings.get("classifier")
    entries = []
    for condition in scores.conditions:
        records = (one.record for method in scores.methods for one in scores.finished(condition.dataset, method))
        of_bags = next((record.factors[condition.protocol] for record in records if record.factors), {})
        of_methods = {name for info in infos.values() for name in info.factors}
        common = {name: value for name, value in of_bags.items() if name not in of_methods} | condition._asdict()
        for method in methods:
            fields: dict[str, Any] = {"classifier": own_classifier if isinstance(own_classifier, str) else "suite's"}
            fields |= common | infos[method].factors | {"method": _without(infos[method], shown, infos.values())}
            for column, point in scores.section.points(condition.dataset, method, condition.protocol).items():
                rest = {name: value for name, value in point.values.items() if name not in shown}
                fields |= point.values | {column: _qualified(point.stem, rest)}
            entries.append(_Entry(condition, method, fields))
    _require_known("row or column", shown, {name for entry in entries for name in entry.fields})
    return entries


def _without(info: MethodInfo, shown: list[str], infos: Iterable[MethodInfo]) -> str:
    """A method's name, without the factors that have rows or columns of their own."""
    if not info.factors.keys() & set(shown):
        return info.name
    if info.factors.keys() & set(shown) == {"classifier"}:
        for twin in infos:
            if not twin.classifier and apart_from_classifier(twin) == apart_from_classifier(info):
                return twin.name
    stem = info.family if info.factors.keys() & {"classifier", "calib", "variant"} & set(shown) else info.stem
    return _qualified(stem, {name: value for name, value in info.factors.items() if name not in shown})


def _qualified(stem: str, factors: dict[str, Any]) -> str:
    return f"{stem}[{','.join(f'{name}={value}' for name, value in factors.items())}]" if factors else stem


def _key(entry: _Entry, fields: list[str]) -> Key:
    return tuple(str(entry.fields.get(name, NO_VALUE)) for name in fields)


def _ordered(entries: list[_Entry], fields: list[str]) -> list[Key]:
    """Numbers by size, and anything else in the order of the run."""
    seen = {name: list(dict.fromkeys(_key(entry, [name]) for entry in entries)) for name in fields}

    def place(entry: _Entry) -> list[tuple[bool, float]]:
        return [
            (False, value)
            if isinstance(value := entry.fields.get(name), int | float)
            else (True, seen[name].index(_key(entry, [name])))
            for name in fields
        ]

    return list(dict.fromkeys(_key(entry, fields) for entry in sorted(entries, key=place)))


def _heading(fields: list[str], key: Key) -> str:
    named = ("dataset", "protocol", "method", "classifier")
    return ", ".join(value if name in named else f"{name}={value}" for name, value in zip(fields, key, strict=True))


def _rival_groups(placed: dict[Key, list[_Entry]]) -> dict[tuple[Condition, ...], list[Key]]:
    """Cells are rivals when they were measured under the same conditions."""
    groups = defaultdict(list)
    for key, entries in placed.items():
        methods = {entry.method for entry in entries}
        if len(methods) > 1:
            raise InputError(f"{listing(sorted(methods))} would share a cell. Choose among them with `methods`.")
        groups[tuple(entry.condition for entry in entries)].append(key)
    return groups


def _line(
    scores: Scores, metric: str, options: TableOptions, placed: dict[Key, list[_Entry]], rivals: list[Key]
) -> list[Any]:
    cells: dict[Key, Any] = {}
    for conditions, keys in _rival_groups(placed).items():
        methods = [placed[key][0].method for key in keys]
        found: list[Any]
        if len(conditions) == 1:
            found = scores.cells(conditions[0], metric, methods, digits=options.digits, test=options.test)
        else:
            means = [float(np.mean([scores.centre(one, method, metric) for one in conditions])) for method in methods]
            found = [show(MEASURES[metric], mean, digits=options.digits) for mean in means]
            rank_cells(MEASURES[metric], found)
        cells |= dict(zip(keys, found, strict=True))
    return [cells.get(key, NO_VALUE) for key in rivals]


def _closing(
    scores: Scores, metric: str, options: TableOptions, lines: list[dict[Key, list[_Entry]]], grid: list[list[Cell]]
) -> dict[str, list[Cell]]:
    """The means and ranks, where all the cells of a line are rivals."""
    if any(len(_rival_groups(line)) > 1 for line in lines):
        return {}
    measure = MEASURES[metric]
    means = np.array([[cell.value for cell in line] for line in grid], dtype=float) / measure.factor
    covered = [set(scores.stems(next(iter(_rival_groups(line))))) for line in lines]
    datasets = [min(names) if len(names) == 1 else str(at) for at, names in enumerate(covered)]
    return mean_and_rank(measure, means, datasets, grid, options.digits)
