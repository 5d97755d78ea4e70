"""What selected features are worth: their accuracy alone, and whether another split selects the same."""

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.reports.pages.leads import with_unit
from priorbench.reports.tables.features import UNSTABLE, selectors, stability
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results.measures import MEASURES


def majority_accuracy(scores: Scores, dataset: str) -> float:
    """That of always answering the largest training class, as the classifier `majority` does. NaN if not recorded."""
    by_split = {
        outcome.split: outcome.record.details.get("majority_accuracy", np.nan)
        for method in scores.methods
        for outcome in scores.finished(dataset, method)
    }
    return float(np.mean(list(by_split.values()))) if len(by_split) == scores.n_splits(dataset) else np.nan


def findings(scores: Scores) -> list[str]:
    """For one dataset, all about its leading selector. For several, only where that is unstable."""
    leaders = {info.name: found[0] for info in scores.section.datasets if (found := selectors(scores, info))}
    unstable = {name: one for name, one in leaders.items() if one.stability < UNSTABLE}
    if len(scores.conditions) > 1:
        named = [f"{one.method} on {name}" for name, one in unstable.items()]
        return [f"The selection of features is unstable for {listing(named, 3)}."] if named else []
    sentences = [_alone(scores, one.method) for one in leaders.values()]
    for one in unstable.values():
        sentences.append(
            f"The selection by {one.method} is unstable: two splits have {one.stability:.0%} of their selected "
            f"features in common, and the most frequent is selected by {one.most_often} of {one.n_splits} splits."
        )
    return list(filter(None, sentences))


def _alone(scores: Scores, method: str) -> str:
    [condition] = scores.conditions
    full, alone, count = (
        scores.mean(condition, method, name) for name in ("accuracy", "selected_accuracy", "n_selected")
    )
    if np.isnan(alone):
        return ""
    accuracy = MEASURES["accuracy"]
    features = counted(scores.finished(condition.dataset, method)[0].record.details["features"], "feature")
    return (
        f"{method} scores {with_unit(accuracy, full)} when fitted to all {features}; the {round(count, 1):g} that "
        f"it selects on average score {with_unit(accuracy, alone)} alone, and the majority class scores "
        f"{with_unit(accuracy, majority_accuracy(scores, condition.dataset))}."
    )


def stability_table(scores: Scores) -> Table | None:
    datasets = [info.name for info in scores.section.datasets if info.informative is None]
    overlap = {(name, method): stability(scores, name, method) for name in datasets for method in scores.methods}
    methods = [method for method in scores.methods if any(np.isfinite(overlap[name, method]) for name in datasets)]
    if not methods:
        return None
    rows: list[list[str]] = [[name, *(fixed(overlap[name, method], 2) for method in methods)] for name in datasets]
    caption = (
        "Mean Jaccard overlap of the features selected on two splits: 1 is the same selection every time, and "
        f"below {UNSTABLE} it is called unstable."
    )
    return Table("stability", "Stability of the selection", ["dataset", *methods], rows, caption, leading=False)
