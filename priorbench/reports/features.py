"""The features that a classifier selects, by name."""

from collections import Counter, defaultdict

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.reports.cells import NO_VALUE, Cell
from priorbench.reports.plots.style import is_own
from priorbench.reports.scores import Scores
from priorbench.reports.table import Table
from priorbench.reports.text import significant
from priorbench.results import DatasetInfo

_SHOWN = 25
_STAND_INS = 2
_PREFERRED = ("adaptive-ard", "ard")
_L1 = ("l1-cv", "l1")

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


def selected_features(scores: Scores, info: DatasetInfo) -> Table | None:
    """For one method that selects: the user's own, else an ARD, else any. None where each split has other data."""
    if info.informative is not None:
        return None
    methods = sorted(scores.section.methods, key=lambda one: (not is_own(one), *(one.family != f for f in _PREFERRED)))
    for method in methods:
        selections, n_splits = _selections(scores, info.name, method.name)
        if selections:
            break
    else:
        return None
    l1 = next((one.name for family in _L1 for one in methods if one.family == family and one is not method), None)
    by_l1, l1_splits = _selections(scores, info.name, l1) if l1 else ({}, 0)
    medians = {name: np.median(splits, axis=0) for name, splits in selections.items()}
    order = sorted(selections, key=lambda name: (-len(selections[name]), -abs(np.nan_to_num(medians[name][0]))))
    stand_ins = _stand_ins(scores, info.name, method.name)
    rows: list[list[str]] = []
    for name in order[:_SHOWN]:
        weight = [NO_VALUE if np.isnan(value) else significant(value) for value in medians[name]]
        counts = [len(selections[name]), *([len(by_l1.get(name, ()))] if l1_splits else [])]
        rows.append([name, *weight, *(Cell(str(count), count) for count in counts), stand_ins.get(name, NO_VALUE)])
    columns = ["feature", "weight", "95% from", "95% to", f"splits of {n_splits}"]
    columns += [*([f"{l1}, splits of {l1_splits}"] if l1_splits else []), "stand-ins"]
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
