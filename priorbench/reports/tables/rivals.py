"""The cells of methods that ran under the same conditions, and the caption that explains them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from priorbench.common.wording import counted
from priorbench.errors import InputError
from priorbench.reports.tables.cells import Cell
from priorbench.reports.tables.numbers import show
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.statistics import MIN_SPLITS
from priorbench.reports.tables.verdicts import TIMES, Evidence, mark_against, mark_ties, rank_cells
from priorbench.results.factors import SplitDesign
from priorbench.results.measures import Metric, measure_of


def rival_cells(
    scores: Scores,
    conditions: Sequence[Condition],
    metric: Metric,
    methods: Sequence[str],
    *,
    digits: int | None = None,
    test: str | None = None,
    against: str | None = None,
) -> list[Cell]:
    """A cell for each method: its mean over the conditions, with its interval and its mark."""
    measure = measure_of(metric)
    evidence = gather_evidence(scores, conditions, metric, methods, None if test == "none" else test)
    n_classes = _n_classes(scores, conditions)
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
    cells = complete | incomplete
    reference = None if against is None else _named(scores, methods, against)
    for method in cells.keys() - {reference}:
        cells[method].p_value = np.nan
    if evidence and test != "none":
        if against is None:
            mark_ties(evidence, complete)
        elif reference is not None:
            mark_against(evidence, complete, reference, against)
    return [cells[method] for method in methods]


def _named(scores: Scores, methods: Sequence[str], name: str) -> str | None:
    """The one among these rivals that `name` stands for, if any."""
    found = [name] if name in methods else [one for one in methods if name in scores.section.method(one).aliases]
    if len(found) > 1:
        raise InputError(f"A table is against one method, but '{name}' is several. Name one, such as '{found[0]}'.")
    return found[0] if found else None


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
    evidence = _paired_values(scores, conditions, metric, methods, test)
    if evidence is None or evidence.unit != "splits":
        return evidence
    design = evidence.design
    if not (evidence.measure.is_quantification_error and design.overlap and design.count >= MIN_SPLITS):
        return evidence
    shares = {method: max(scores.bias_share(one, method) for one in conditions) for method in evidence.values}
    return replace(evidence, bias_shares=shares)


def interval_of(
    scores: Scores, conditions: Sequence[Condition], metric: Metric, method: str
) -> tuple[float, float] | None:
    """The 95% interval that a table gives this method's mean over the conditions."""
    evidence = _paired_values(scores, conditions, metric, [method], None)
    return evidence.interval(method, _n_classes(scores, conditions)) if evidence else None


def _n_classes(scores: Scores, conditions: Sequence[Condition]) -> int:
    return max(2, len(scores.section.dataset(conditions[0].dataset).classes))


def _paired_values(
    scores: Scores, conditions: Sequence[Condition], metric: Metric, methods: Sequence[str], test: str | None
) -> Evidence | None:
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
    if _is_timeline(scores, conditions[0]):
        return Evidence(measure, design, TIMES, {})
    within = {method: _within_splits(scores, conditions[0], metric, method) for method in complete}
    known = {method: values for method, values in within.items() if values is not None}
    return Evidence(measure, design, _unit_within(scores, conditions[0], metric), known)


def _is_timeline(scores: Scores, condition: Condition) -> bool:
    return scores.section.dataset(condition.dataset).protocol(condition.protocol).is_timeline


def _unit_within(scores: Scores, condition: Condition, metric: Metric) -> str:
    if measure_of(metric).of_bags:
        return "bags"
    firsts = (one for method in scores.methods for one in scores.finished(condition.dataset, method)[:1])
    return "groups of test rows" if any(one.arrays("test_groups") for one in firsts) else "test rows"


def _within_splits(scores: Scores, condition: Condition, metric: Metric, method: str) -> np.ndarray | None:
    """A value for each bag, test row or group of those, of every split, where the measure is their mean."""
    measure = measure_of(metric)
    if not measure.is_a_mean:
        return None
    parts = []
    units = []
    for outcome in scores.finished(condition.dataset, method):
        raw = outcome.raw(condition.protocol)
        values = None if raw is None else measure.each(raw)
        if values is None:
            return None
        parts.append(values)
        if measure.of_rows:
            units += list(outcome.arrays("test_groups", "test_rows").values())[:1]
    values = np.concatenate(parts)
    is_drawn_afresh = len(parts) > 1 and not scores.section.dataset(condition.dataset).splits.overlap
    if not units or is_drawn_afresh:
        return values
    # A row that several splits test on is one piece of evidence, and so is a group. Their mean is that of all rows.
    totals = np.bincount(np.unique(np.concatenate(units), return_inverse=True)[1], values)
    return totals * (len(totals) / len(values))


def _describe_splits(designs: Sequence[SplitDesign]) -> str:
    """Each kind of split once. One that only adds a detail to another is covered by the shorter words."""
    kinds = dict.fromkeys(design.description or counted(design.count, "split") for design in designs)
    return " or ".join(kind for kind in kinds if not any(kind.startswith(f"{other} with ") for other in kinds))


def caption_for(scores: Scores, metric: Metric, test: str | None = None) -> str:
    """What a table's cells are means over, and what their uncertainty is over."""
    measure = measure_of(metric)
    designs = [scores.section.dataset(condition.dataset).splits for condition in scores.conditions]
    splits = _describe_splits(designs)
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
    is_in_time = all(_is_timeline(scores, condition) for condition in scores.conditions)
    if "bags" in units and measure.is_a_mean and not is_in_time:
        caption += f" Uncertainty is over {'bags' if measure.of_bags else 'test rows'}, not over training sets."
    return caption
