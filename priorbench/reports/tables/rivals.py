"""The cells of methods that ran under the same conditions, and the caption that explains them."""

from collections.abc import Sequence

import numpy as np

from priorbench.common.wording import counted
from priorbench.reports.tables.cells import Cell
from priorbench.reports.tables.numbers import show
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.statistics import MIN_SPLITS
from priorbench.reports.tables.verdicts import Evidence, mark_ties, rank_cells
from priorbench.results.measures import Metric, measure_of


def rival_cells(
    scores: Scores,
    conditions: Sequence[Condition],
    metric: Metric,
    methods: Sequence[str],
    *,
    digits: int | None = None,
    test: str | None = None,
) -> list[Cell]:
    """A cell for each method: its mean over the conditions, with its interval and its mark against the others."""
    measure = measure_of(metric)
    evidence = gather_evidence(scores, conditions, metric, methods, None if test == "none" else test)
    n_classes = max(2, len(scores.section.dataset(conditions[0].dataset).classes))
    complete = {}
    incomplete = {}
    for method in methods:
        centre = float(np.mean([scores.centre(condition, method, metric) for condition in conditions]))
        if np.isnan(centre):
            incomplete[method] = _incomplete_cell(scores, conditions, metric, method, digits)
        else:
            bounds = evidence.interval(method, n_classes) if evidence else None
            complete[method] = show(measure, centre, bounds, digits)
    rank_cells(measure, list(complete.values()))
    if evidence and test != "none":
        mark_ties(evidence, complete)
    cells = complete | incomplete
    return [cells[method] for method in methods]


def _incomplete_cell(
    scores: Scores, conditions: Sequence[Condition], metric: Metric, method: str, digits: int | None
) -> Cell:
    condition = next(one for one in conditions if np.isnan(scores.mean(one, method, metric)))
    values = scores.values(condition, method, metric)
    if len(conditions) > 1 or not values.size:
        return scores.absence(condition.dataset, method)
    mean = show(measure_of(metric), values.mean(), digits=digits)
    # Its number stays out of a CSV, where nothing would tell it from a mean over all splits.
    return Cell(f"{mean} ({len(values)} of {scores.n_splits(condition.dataset)})", np.nan)


def gather_evidence(
    scores: Scores, conditions: Sequence[Condition], metric: Metric, methods: Sequence[str], test: str | None = None
) -> Evidence | None:
    """The paired values of the methods that have every split. `test` overrides the unit that the splitter asks for.

    Several conditions are averaged within each split. There is no evidence where they have no splits in common.
    """
    measure = measure_of(metric)
    design = scores.section.dataset(conditions[0].dataset).splits
    complete = [
        method for method in methods if not any(np.isnan(scores.mean(one, method, metric)) for one in conditions)
    ]
    if len(set(scores.stems(conditions))) > 1:
        return None
    if (test or design.unit) == "splits":
        means = {
            method: np.mean([scores.values(one, method, metric) for one in conditions], axis=0) for method in complete
        }
        return Evidence(measure, design, "splits", means)
    if len(conditions) > 1:
        return None
    within = {method: _within_splits(scores, conditions[0], metric, method) for method in complete}
    known = {method: values for method, values in within.items() if values is not None}
    return Evidence(measure, design, "bags" if measure.of_bags else "test rows", known)


def _within_splits(scores: Scores, condition: Condition, metric: Metric, method: str) -> np.ndarray | None:
    """A value for each bag or test row of every split, where the measure is their mean."""
    measure = measure_of(metric)
    if not measure.is_a_mean:
        return None
    parts = []
    for outcome in scores.finished(condition.dataset, method):
        raw = outcome.raw(condition.protocol)
        values = None if raw is None else measure.each(raw)
        if values is None:
            return None
        parts.append(values)
    return np.concatenate(parts)


def caption_for(scores: Scores, metric: Metric, test: str | None = None) -> str:
    """What a table's cells are means over, and what their uncertainty is over."""
    measure = measure_of(metric)
    designs = [scores.section.dataset(condition.dataset).splits for condition in scores.conditions]
    splits = " or ".join(dict.fromkeys(design.description or counted(design.count, "split") for design in designs))
    protocols = dict.fromkeys(condition.protocol for condition in scores.conditions if condition.protocol)
    if protocols and scores.section.has("estimates") and not scores.has_several_protocols:
        splits += f", with bags from {' or '.join(protocols)}"
    if measure.is_time:
        return f"Median over {splits}, without compilation."
    caption = f"Mean over {splits}." if scores.splits > 1 else f"On {splits}."
    units = [design.unit if test in (None, "none") else test for design in designs]
    counts = [design.count for design, unit in zip(designs, units, strict=True) if unit == "splits"]
    if test != "none" and counts and min(counts) < MIN_SPLITS:
        caption += f" Intervals and marks need {MIN_SPLITS} splits."
    if "bags" in units and measure.is_a_mean:
        caption += f" Uncertainty is over {'bags' if measure.of_bags else 'test rows'}, not over training sets."
    return caption
