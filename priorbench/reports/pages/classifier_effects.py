"""Separates what the classifier does to an error from what the quantifier does."""

import numpy as np
from scipy import stats

from priorbench.common.wording import counted
from priorbench.reports.tables.numbers import fixed, show
from priorbench.reports.tables.scores import Scores, apart_from_classifier
from priorbench.reports.tables.table import Table
from priorbench.results.measures import MEASURES


def _errors(scores: Scores, metric: str) -> tuple[list[str], list[str], np.ndarray]:
    """The quantifiers that ran over several classifiers, the classifiers, and their geometric mean errors."""
    groups = scores.by_classifier()
    _, whole, means = scores.for_ratios(metric)
    overall = dict(zip(whole, stats.gmean(means), strict=True)) if whole else {}
    keys = {info.name: apart_from_classifier(info) for info in scores.section.methods}
    first, *others = ({keys[name]: name for name in methods if name in overall} for methods in groups.values())
    shared = [key for key in first if any(key in group for group in others)]
    errors = [[overall.get(group.get(key, ""), np.nan) for group in (first, *others)] for key in shared]
    own = scores.section.settings.get("classifier")
    classifiers = [name or (own if isinstance(own, str) else "the suite's") for name in groups]
    stems = {info.name: info.without(info.swept) for info in scores.section.methods}
    return [stems[first[key]] for key in shared], classifiers, np.array(errors).reshape(len(shared), len(groups))


def table(scores: Scores, metric: str) -> Table | None:
    quantifiers, (first, *others), errors = _errors(scores, metric)
    measure = MEASURES[metric]
    rows: list[list[str]] = [
        [name, *(show(measure, error) for error in row), *(fixed(ratio, 2) for ratio in row[1:] / row[0])]
        for name, row in zip(quantifiers, errors, strict=True)
    ]
    columns = ["quantifier", first, *others, *(f"{other} over {first}" for other in others)]
    caption = (
        "Geometric means over datasets. Along a row only the classifier changes, and down a column only the quantifier."
    )
    return Table("by-classifier", f"{measure.title} by classifier", columns, rows, caption) if rows else None


def findings(scores: Scores, metric: str) -> list[str]:
    _, (first, *others), errors = _errors(scores, metric)
    effects = []
    for other, ratios in zip(others, (errors[:, 1:] / errors[:, :1]).T, strict=True):
        known = ratios[np.isfinite(ratios)]
        if known.size:
            effects.append(f"{stats.gmean(known):.2f} with {other} ({counted(len(known), 'quantifier')})")
    if not effects:
        return []
    return [f"In place of {first}, another classifier multiplies the {MEASURES[metric].noun} by {', '.join(effects)}."]
