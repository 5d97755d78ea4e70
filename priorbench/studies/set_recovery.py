"""How often credible sets hold a true feature, where the truth is known."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.table import Table


class Tally(NamedTuple):
    """One method's counts over some fits."""

    fits: int
    fits_with_a_set: int
    true_features: int
    sets: int
    true_sets: int
    found: int  # true features that are in a set
    selected: int
    true_selected: int


def _tally(scores: Scores, conditions: Collection[Condition], method: str) -> Tally:
    totals = np.zeros(len(Tally._fields), dtype=np.int64)
    for condition in conditions:
        sets = scores.values(condition, method, "n_sets")
        true_sets, found, selected, false = (
            int(scores.values(condition, method, name).sum())
            for name in ("n_true_sets", "n_true_in_sets", "n_selected", "n_false_selected")
        )
        true_features = len(sets) * (scores.section.dataset(condition.dataset).informative or 0)
        fits = len(sets), int(np.count_nonzero(sets))
        totals += Tally(*fits, true_features, int(sets.sum()), true_sets, found, selected, selected - false)
    return Tally(*totals.tolist())


def _is_noise(scores: Scores, condition: Condition) -> bool:
    return not scores.section.dataset(condition.dataset).informative


def findings(scores: Scores, planted: Collection[str]) -> list[str]:
    sentences = []
    for method in scores.with_metric("n_sets"):
        for where, is_planted in (("real matrices", True), ("Gaussian data", False)):
            conditions = [one for one in scores.conditions if (one.dataset in planted) == is_planted]
            tally = _tally(scores, [one for one in conditions if not _is_noise(scores, one)], method)
            if tally.sets:
                sentences.append(
                    f"In {where}, {tally.true_sets / tally.sets:.0%} of {method}'s {tally.sets:,} credible sets hold a "
                    f"true feature, and {tally.found / tally.true_features:.0%} of the true features are in a set."
                )
        noise = _tally(scores, [one for one in scores.conditions if _is_noise(scores, one)], method)
        if noise.fits:
            sentences.append(f"Without a true feature, it gives a set in {noise.fits_with_a_set} of {noise.fits} fits.")
    return sentences


def _percent(part: int, whole: int) -> str:
    return fixed(100 * part / whole, 0) if whole else NO_VALUE


def table(scores: Scores, planted: Collection[str]) -> Table:
    """A row for each real matrix's setting, and one each for the Gaussian ones with and without a signal."""
    lots = {one.dataset: [one] for one in scores.conditions if one.dataset in planted}
    for condition in scores.conditions:
        if condition.dataset not in planted:
            lots.setdefault("Gaussian, k0" if _is_noise(scores, condition) else "Gaussian", []).append(condition)
    methods = scores.with_metric("n_sets")
    rows: list[list[str]] = []
    for method in methods:
        for name, conditions in lots.items():
            tally = _tally(scores, conditions, method)
            fits = [
                one.arrays("set_sizes")
                for condition in conditions
                for one in scores.finished(condition.dataset, method)
            ]
            sizes = [size for fit in fits for size in fit.get("set_sizes", ())]
            row = [
                name + f", {method}" * (len(methods) > 1),
                str(tally.fits),
                _percent(tally.fits_with_a_set, tally.fits),
                str(tally.sets),
            ]
            if tally.true_features:
                row += [_percent(tally.true_sets, tally.sets), fixed(np.median(sizes), 0) if sizes else NO_VALUE]
                row += [_percent(tally.found, tally.true_features), _percent(tally.true_selected, tally.selected)]
            rows.append(row + [NO_VALUE] * (8 - len(row)))
    columns = ["dataset", "fits", "with a set (%)", "sets", "that hold a true feature (%)", "median size"]
    columns += ["true features in a set (%)", "selected features that are true (%)"]
    caption = (
        "A name gives the matrix and its true features (k). With x, each patient has that many noisy rows. With b, "
        "that many batches move the outcome and a tenth of the features, and are adjusted for."
    )
    return Table("sets", "Credible sets at 95%", columns, rows, caption)
