"""The features that a classifier selects, by name."""

from collections import Counter, defaultdict

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.reports.tables.cells import NO_VALUE, Cell
from priorbench.reports.tables.numbers import significant
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results import DatasetInfo, MethodInfo

_SHOWN = 25
_STAND_INS = 2
_MAX_RIVALS = 3

Selections = dict[str, list[list[float]]]  # feature -> its weight and bounds on each split that selected it


def stored_names(fit: dict[str, np.ndarray]) -> dict[int, str]:
    """Position -> name, for the selected and the weightiest features. Records of format 1 have none."""
    return dict(zip(fit["named"].tolist(), fit["names"].tolist(), strict=True)) if "names" in fit else {}


def _selections(scores: Scores, dataset: str, method: str) -> tuple[Selections, int]:
    """With the number of splits. A fit that keeps every feature makes no selection, and does not count."""
    found: Selections = defaultdict(list)
    n_splits = 0
    for outcome in scores.finished(dataset, method):
        fit = outcome.arrays("named", "names", "support", "coef", "interval")
        if "names" in fit and not fit["support"].all():
            n_splits += 1
            for name, at in {name: at for at, name in stored_names(fit).items() if fit["support"][at]}.items():
                bounds = fit["interval"][at] if "interval" in fit else (np.nan, np.nan)
                found[name].append([fit["coef"][at] if "coef" in fit else np.nan, *bounds])
    return found, n_splits


def _stand_ins(scores: Scores, dataset: str, method: str) -> dict[str, str]:
    """Feature -> its near-copies, those that the most splits found first."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in scores.finished(dataset, method):
        for feature, copy in outcome.arrays("stand_ins").get("stand_ins", ()):
            found[str(feature)][str(copy)] += 1
    return {
        feature: listing((name for name, _ in copies.most_common(_STAND_INS))) + ", …" * (len(copies) > _STAND_INS)
        for feature, copies in found.items()
    }


def _has_intervals(selections: Selections) -> bool:
    return any(np.isfinite(splits[0][1]) for splits in selections.values())


def selected_features(scores: Scores, info: DatasetInfo) -> Table | None:
    """What one method selects, beside how often its rivals do. None where each split has other data.

    The method is the user's own, or else the sparsest of those with intervals, or else the sparsest.
    """
    if info.informative is not None:
        return None
    found = {method: _selections(scores, info.name, method) for method in scores.methods}
    selectors = [method for method in scores.section.methods if found[method.name][0]]
    if not selectors:
        return None

    def preference(method: MethodInfo) -> tuple[bool, bool, int]:
        selections = found[method.name][0]
        return not method.is_own, not _has_intervals(selections), sum(map(len, selections.values()))

    method = min(selectors, key=preference)
    rivals = [other.name for other in selectors if other is not method][:_MAX_RIVALS]
    selections, n_splits = found[method.name]
    medians = {name: np.median(splits, axis=0) for name, splits in selections.items()}
    order = sorted(selections, key=lambda name: (-len(selections[name]), -abs(np.nan_to_num(medians[name][0]))))
    stand_ins = _stand_ins(scores, info.name, method.name)
    rows: list[list[str]] = []
    for name in order[:_SHOWN]:
        weight = [NO_VALUE if np.isnan(value) else significant(value) for value in medians[name]]
        counts = [len(found[selector][0].get(name, ())) for selector in (method.name, *rivals)]
        rows.append([name, *weight, *(Cell(str(count), count) for count in counts), stand_ins.get(name, NO_VALUE)])
    columns = ["feature", "weight", "95% from", "95% to", f"splits of {n_splits}"]
    columns += [f"{rival}, splits of {found[rival][1]}" for rival in rivals]
    columns.append("stand-ins")
    kept = [at for at in range(len(columns)) if any(row[at] is not NO_VALUE for row in rows)]
    caption = f"{len(rows)} of the {counted(len(order), 'feature')} selected on any split, the most often first."
    if 1 in kept:
        caption += (
            " Weights and their bounds are medians over the splits that selected the feature, for the features as "
            f"the classifier saw them; a positive weight favours class {info.classes[-1]}."
        )
    if len(columns) - 1 in kept:
        caption += " A stand-in is a near-copy of the feature, and may be the relevant one of the two."
    return Table(
        f"features_{info.name}",
        f"Features that {method.name} selects on {info.name}",
        [columns[at] for at in kept],
        [[row[at] for at in kept] for row in rows],
        caption,
        leading=len(scores.section.datasets) == 1,
    )
