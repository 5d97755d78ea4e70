"""Turns methods' values into cells: means, intervals, the best, its ties, and the distance of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from priorbench.reports.tables import statistics
from priorbench.reports.tables.cells import Cell, as_cell
from priorbench.reports.tables.numbers import fixed, show
from priorbench.results import SplitDesign
from priorbench.results.measures import Measure

ERROR_FLOOR = 1e-12  # an error of exactly zero must not decide a geometric mean alone
TIED = "†"
UNDECIDED = "‡"
_DEEPEST_RATIO = 4.0  # of an error to the best one; for a share the deepest shade is at _DEEPEST_GAP
_DEEPEST_GAP = 0.15


@dataclass(frozen=True)
class Evidence:
    """Paired values of several methods under one condition: one for each split, or for each bag or test row."""

    measure: Measure
    design: SplitDesign
    unit: str  # "splits", "bags" or "test rows"
    values: dict[str, np.ndarray]

    @property
    def can_test(self) -> bool:
        return len(self.values) > 1 and all(len(one) >= statistics.MIN_SPLITS for one in self.values.values())

    def interval(self, method: str, n_classes: int) -> tuple[float, float] | None:
        if method not in self.values or self.measure.is_time:
            return None
        overlap = self.design.overlap if self.unit == "splits" else 0.0
        return statistics.interval(self.values[method], overlap, self.measure.ceiling(n_classes))

    def differs(self, reference: str) -> dict[str, bool]:
        """For each method, whether it can be told from `reference`."""
        scores = np.array(list(self.values.values()))
        at = list(self.values).index(reference)
        if self.unit == "splits":
            found = statistics.distinguishable(scores, at, self.design.overlap, log=self.measure.is_error)
        else:
            found = statistics.distinguishable_by_ranks(scores, at)
        return dict(zip(self.values, found.tolist(), strict=True))

    @property
    def test(self) -> str:
        if self.unit != "splits":
            scope = "this one split" if self.design.count == 1 else "these splits"
            return f"Tests are Wilcoxon's over {self.unit}, at 5% after Holm's correction, and hold for {scope} only."
        scale = " of logarithms" * self.measure.is_error
        corrections = "Nadeau and Bengio's and Holm's corrections" if self.design.overlap else "Holm's correction"
        return f"Tests are paired t-tests{scale} across splits, at 5% after {corrections}."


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
    """After `rank_cells`. Too few splits for a test get no bold.

    Where the test tells nothing from the best, one mark stands in place of a row of them.
    """
    best = next((method for method, cell in cells.items() if cell.is_best), None)
    if evidence.unit == "splits" and evidence.design.count < statistics.MIN_SPLITS:
        for cell in cells.values():
            cell.is_best = False
    if best not in evidence.values or not evidence.can_test:
        if best and evidence.unit != "splits":
            cells[best].legend = (f"This measure has no test over these {evidence.unit}.",)
        return
    differs = evidence.differs(best)
    cells[best].legend = (evidence.test,)
    if not any(differs.values()):
        # With more test rows than training rows, the correction outweighs any number of splits.
        share_rows = evidence.unit == "splits" and evidence.design.overlap > 1
        lack = "share too many rows" if share_rows else "are too few"
        cells[best].mark = UNDECIDED
        cells[best].legend += (f"{UNDECIDED} The {evidence.unit} {lack} to tell any method from this one.",)
        return
    for method, is_told in differs.items():
        if not is_told and not cells[method].is_best:
            cells[method].mark = TIED
            cells[method].legend = (f"{TIED} cannot be told from the best, which does not show that it is as good.",)


def mean_and_rank(
    measure: Measure,
    means: np.ndarray,
    datasets: Sequence[str],
    above: Sequence[Sequence[str]],
    digits: int | None = None,
) -> dict[str, list[Cell]]:
    """Closing rows for rival columns of `means`. A dataset's rows count once in the ranks.

    They have bold only if some row `above` them has.
    """
    ran = ~np.isnan(means).all(axis=1)
    means = means[ran]
    names = np.array(datasets)[ran]
    if len(means) < 2:
        return {}
    overall = means.mean(axis=0)
    rows = {"mean": [show(measure, value, digits=digits) for value in overall]}
    rank_cells(measure, rows["mean"])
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
