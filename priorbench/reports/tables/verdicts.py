"""Turns methods' values into cells: means, intervals, the best, its ties, and the distance of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy import stats

from priorbench.reports.tables import significance, statistics
from priorbench.reports.tables.cells import Cell, as_cell
from priorbench.reports.tables.numbers import fixed, show
from priorbench.reports.tables.significance import LEVEL
from priorbench.results import SplitDesign
from priorbench.results.measures import Measure

ERROR_FLOOR = 1e-12  # keeps the logarithm of an error finite
TIED = "†"
BETTER = "↑"
WORSE = "↓"
GEOMETRIC = "geometric mean"
TIMES = "successive times"
_DEEPEST_RATIO = 4.0  # of an error to the best one; for a share the deepest shade is at _DEEPEST_GAP
_DEEPEST_GAP = 0.15


@dataclass(frozen=True)
class Evidence:
    """Paired values of several methods under one condition: one for each split, or for each bag or test row."""

    measure: Measure
    design: SplitDesign
    unit: str  # "splits", "bags", "test rows", "groups of test rows" or TIMES
    values: dict[str, np.ndarray]
    bias_shares: dict[str, float] = field(default_factory=dict)  # how far the splits' overlap counts; else fully

    @property
    def can_test(self) -> bool:
        return len(self.values) > 1 and all(len(one) >= statistics.MIN_SPLITS for one in self.values.values())

    def interval(self, method: str, n_classes: int) -> tuple[float, float] | None:
        if method not in self.values or self.measure.is_time:
            return None
        overlap = self.design.overlap if self.unit == "splits" else 0.0
        return statistics.interval(self.values[method], overlap, self.measure.ceiling(n_classes))

    def p_values(self, reference: str, *, is_picked: bool = True) -> dict[str, float]:
        """Each other method's against `reference`, adjusted for their number, and for picking that as the best."""
        values = np.array(list(self.values.values()))
        at = list(self.values).index(reference)
        if self.unit == "splits":
            overlap = self.design.overlap * np.array([self.bias_shares.get(method, 1.0) for method in self.values])
            vast = significance.VAST_RATIO ** (2 if self.measure.is_squared else 1)
            found = significance.across_splits(values, at, overlap, as_ratios=self.measure.is_error, vast=vast)
        else:
            found = significance.within_a_split(values, at)
        adjusted = significance.adjusted(found, at, is_picked=is_picked)
        return {method: float(p) for method, p in zip(self.values, adjusted, strict=True) if method != reference}

    def has_power(self, reference: str, *, is_picked: bool = True) -> bool:
        """Whether the test would notice if all rivals were far worse than they are."""
        is_share = self.measure.sign < 0
        worse = {name: one - _DEEPEST_GAP if is_share else one * _DEEPEST_RATIO for name, one in self.values.items()}
        handicapped = replace(self, values=worse | {reference: self.values[reference]})
        return min(handicapped.p_values(reference, is_picked=is_picked).values()) < LEVEL

    @property
    def lack(self) -> str:
        """Why it has no power. With more test rows than training rows, the overlap outweighs any number of splits."""
        shares_rows = self.unit == "splits" and self.design.overlap > 1
        return f"the {self.unit} {'share too many rows' if shares_rows else 'are too few'}"

    @property
    def test(self) -> str:
        level = "at 5% for all rivals together"
        if self.unit == "splits":
            scale = " of ratios" * self.measure.is_error
            overlap = ", corrected for their overlap" * bool(self.design.overlap)
            return f"Tests are paired t-tests{scale} across splits{overlap}, {level}."
        is_signs = np.unique(list(self.values.values())).size <= 2
        name = "exact sign tests" if is_signs else "Wilcoxon's"
        scope = "this one split" if self.design.count == 1 else "these splits"
        return f"Tests are {name} over {self.unit}, {level}, and hold for {scope} only."


def rank_cells(measure: Measure, cells: Sequence[Cell]) -> None:
    """Mark the best of rival cells, and shade the others by their distance from it."""
    losses = {
        at: round(measure.sign * cell.value / measure.factor, 12)
        for at, cell in enumerate(cells)
        if cell.value is not None and np.isfinite(cell.value)
    }
    if not measure.sign or len(set(losses.values())) < 2:
        return
    least = min(losses.values())
    for at, loss in losses.items():
        if measure.is_error:
            distance = np.log(max(loss, ERROR_FLOOR) / max(least, ERROR_FLOOR)) / np.log(_DEEPEST_RATIO)
        else:  # a count has no natural scale
            distance = (loss - least) / (_DEEPEST_GAP if measure.sign < 0 else max(losses.values()) - least)
        cells[at].is_best = loss == least
        cells[at].distance = min(1.0, float(distance))


def mark_ties(evidence: Evidence, cells: dict[str, Cell]) -> None:
    """After `rank_cells`, mark those that cannot be told from the best. A test without power gives no bold or marks."""
    best = next((method for method, cell in cells.items() if cell.is_best), None)
    if best is None:
        return
    if best not in evidence.values or not evidence.can_test:
        if evidence.unit == "splits":
            _remove_bold(cells)
        elif evidence.unit == TIMES:
            cells[best].legend = (
                f"Neighbouring times err alike, so marks need {statistics.MIN_SPLITS} splits to test across.",
            )
        else:
            cells[best].legend = (f"This measure has no test over these {evidence.unit}.",)
        return
    p_values = _tested(evidence, cells, best, is_picked=True)
    for method, p_value in p_values.items():
        if p_value >= LEVEL and not cells[method].is_best:
            cells[method].mark = TIED
            cells[method].legend = (f"{TIED} cannot be told from the best, which does not show that it is as good.",)


def mark_against(evidence: Evidence, cells: dict[str, Cell], reference: str, name: str) -> None:
    """After `rank_cells`, mark those that are significantly better or worse than `reference`, called `name`."""
    if not evidence.measure.sign or reference not in evidence.values or not evidence.can_test:
        return
    p_values = _tested(evidence, cells, reference, is_picked=False)
    if p_values:
        arrows = f"{BETTER} is significantly better than {name}, and {WORSE} significantly worse."
        cells[reference].legend = (arrows, *cells[reference].legend)
    for method, p_value in p_values.items():
        if p_value < LEVEL:
            gap = evidence.values[method].mean() - evidence.values[reference].mean()
            cells[method].mark = WORSE if evidence.measure.sign * gap > 0 else BETTER


def _tested(evidence: Evidence, cells: dict[str, Cell], reference: str, *, is_picked: bool) -> dict[str, float]:
    """Give each rival's cell its p-value, and return those. None are returned if the test has no power."""
    p_values = evidence.p_values(reference, is_picked=is_picked)
    for method, p_value in p_values.items():
        cells[method].p_value = p_value
    if min(p_values.values()) < LEVEL or evidence.has_power(reference, is_picked=is_picked):
        cells[reference].legend = (evidence.test,)
        return p_values
    _remove_bold(cells)
    cells[reference].legend = (f"Where nothing is bold or marked, {evidence.lack} to show even a large difference.",)
    return {}


def _remove_bold(cells: dict[str, Cell]) -> None:
    for cell in cells.values():
        cell.is_best = False


def mean_and_rank(
    measure: Measure,
    means: np.ndarray,
    datasets: Sequence[str],
    above: Sequence[Sequence[str]],
    digits: int | None = None,
    in_ratios: np.ndarray | None = None,
) -> dict[str, list[Cell]]:
    """Closing rows for rival columns of `means`. A dataset's rows count once in the ranks.

    They have bold only if some row `above` them has. With `in_ratios`, a mask of the rows, the bold mean is their
    geometric mean, by which the findings rank quantifiers.
    """
    ran = ~np.isnan(means).all(axis=1)
    means = means[ran]
    names = np.array(datasets)[ran]
    if len(means) < 2:
        return {}
    overall = means.mean(axis=0)
    rows = {"mean": [show(measure, value, digits=digits) for value in overall]}
    if in_ratios is None:
        rank_cells(measure, rows["mean"])
    else:
        kept = means[in_ratios[ran]] if in_ratios[ran].any() else means
        geometric = np.where(np.isnan(overall), np.nan, np.exp(np.log(kept.clip(ERROR_FLOOR)).mean(axis=0)))
        rows[GEOMETRIC] = [show(measure, value, digits=digits) for value in geometric]
        rank_cells(measure, rows[GEOMETRIC])
        if len(kept) < len(means):
            rows[GEOMETRIC][0].legend = (f"The {GEOMETRIC} leaves out the cases in which some method is exact.",)
    if measure.sign and (whole := np.isfinite(overall)).sum() > 1:
        ranks = np.full(len(overall), np.nan)
        ranks[whole] = stats.rankdata(ranks_by_dataset(measure, means[:, whole], names), axis=1).mean(axis=0)
        rows["rank"] = [Cell(fixed(rank, 1)) for rank in ranks]
        for cell in rows["rank"]:
            cell.is_best = bool(cell.value == np.nanmin(ranks) < np.nanmax(ranks))
    has_bold = any(as_cell(cell).is_best for row in above for cell in row)
    for cell in (cell for row in rows.values() for cell in row):
        cell.is_best &= has_bold
    return rows


def ranks_by_dataset(measure: Measure, means: np.ndarray, datasets: np.ndarray) -> np.ndarray:
    """Each method's rank on each dataset, averaged over that dataset's rows of `means`."""
    ranks = stats.rankdata((measure.sign * means).round(12), axis=1)
    return np.array([ranks[datasets == name].mean(axis=0) for name in dict.fromkeys(datasets)]).round(12)
