"""Quantifiers on data that drifts, against the baseline of assuming that nothing has changed."""

import numpy as np

from priorbench.common.wording import listing
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.pivot import standard_table
from priorbench.reports.tables.scores import Condition, Scores

BASELINE = "mlpe"
UNCORRECTED = "pcc"


def write(scores: Scores, chapter: Chapter) -> None:
    """No summary over datasets: the baseline's error can be zero, and the datasets drift in unlike ways."""
    for condition in scores.conditions:
        chapter.findings += _finding(scores, condition)
    for metric in ("mae", "mrae", "shift_rejected", "coverage"):
        leading = metric in ("mae", "shift_rejected")
        chapter.add(standard_table(scores, metric, leading=leading, keep_failed=metric == "mae"))


def _finding(scores: Scores, condition: Condition) -> list[str]:
    errors = {method: mean for method in scores.methods if not np.isnan(mean := scores.mean(condition, method, "mae"))}
    if len(errors) < 2:
        return []
    others = sorted(errors.keys() - {BASELINE}, key=lambda method: (errors[method], method))
    best = f"{others[0]} ({errors[others[0]]:.3f})"
    if BASELINE not in errors:
        text = f"the lowest MAE is that of {best}."
    elif errors[BASELINE] < 1e-9:
        text = f"the shares never change, so all error comes from the features' shift. It is least for {best}."
    elif better := [method for method in others if errors[method] < errors[BASELINE]]:
        count = f"{len(better)} of {len(others)} methods"
        text = f"the training shares have an MAE of {errors[BASELINE]:.3f}. Lower is that of {count}, led by {best}."
    else:
        text = f"no method has a lower MAE than the training shares ({errors[BASELINE]:.3f}). Nearest is {best}."
    plain = errors.get(UNCORRECTED)
    if plain:
        worse = [f"{method} ({errors[method] / plain:.1f}×)" for method in others if errors[method] > 2 * plain]
        if worse:
            text += f" More than twice the error of {UNCORRECTED}: {listing(worse)}."
    tested = [one for one in others if not np.isnan(scores.mean(condition, one, "shift_rejected"))]
    if tested:
        text += f" The shift test fires on {scores.mean(condition, tested[0], 'shift_rejected'):.0%} of the bags."
    return [f"On {scores.label(condition)}, {text}"]
