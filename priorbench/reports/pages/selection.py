"""What a list of features is worth: its credible sets, its accuracy alone, and its stability."""

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.reports.pages.leads import with_unit
from priorbench.reports.tables.credible_sets import Sets, leading_sets
from priorbench.reports.tables.features import UNSTABLE, selectors, stability
from priorbench.reports.tables.numbers import fixed
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results.measures import MEASURES

_DESCRIBED_SETS = 3


def majority_accuracy(scores: Scores, dataset: str) -> float:
    """That of always answering the largest training class, as the classifier `majority` does. NaN if not recorded."""
    by_split = {
        outcome.split: outcome.record.details.get("majority_accuracy", np.nan)
        for method in scores.methods
        for outcome in scores.finished(dataset, method)
    }
    return float(np.mean(list(by_split.values()))) if len(by_split) == scores.n_splits(dataset) else np.nan


def set_findings(scores: Scores) -> list[str]:
    """For one dataset, its credible sets and how to read them. For several, only where the signal is spread."""
    found = {info.name: sets for info in scores.section.datasets if (sets := leading_sets(scores, info))}
    if len(scores.conditions) > 1:
        spread = [name for name, sets in found.items() if sets.arrays.get("is_spread")]
        return [f"The signal is spread over many features in {listing(spread)}."] if spread else []
    return [sentence for sets in found.values() for sentence in (_signals(sets), _spread(sets)) if sentence]


def _signals(sets: Sets) -> str:
    covariates = sets.arrays["name"][sets.arrays["covariate"]]
    beyond = f" beyond {listing(covariates, 6)}" if len(covariates) else ""
    if not sets.members:
        return f"{sets.method} finds no signal{beyond} that is sure enough for a 95% credible set of features."
    described = [
        f"{sets.named(one)} alone" if len(one) == 1 else f"one of {len(one):,} features, led by {sets.named(one[:2])}"
        for one in sets.members[:_DESCRIBED_SETS]
    ]
    further = len(sets.members) - len(described)
    return (
        f"{sets.method} finds {counted(len(sets.members), 'signal')}{beyond}, each in a 95% credible set of "
        f"features: {'; '.join(described)}" + f"; and {further} more" * (further > 0) + "."
    )


def _spread(sets: Sets) -> str:
    if sets.arrays.get("is_spread"):
        return (
            "The signal is spread over many features, which together predict better than any few. Sets and inclusion "
            "probabilities assume a sparse signal, so read a listed feature as a marker of it, and not as its cause."
        )
    if sets.members and sets.arrays.get("dense_share", 0.0) > 0.5:
        return (
            "Sets and inclusion probabilities assume that few features carry the signal. These rows cannot rule out "
            f"that many share it: the sparse model makes {1 - sets.arrays['dense_share']:.0%} of the predictions."
        )
    return ""


def new_row_findings(scores: Scores) -> list[str]:
    firsts = [
        one
        for info in scores.section.datasets
        for name in scores.methods
        for one in scores.finished(info.name, name)[:1]
    ]
    count = max((int(one.record.details.get("new_rows", 0)) for one in firsts), default=0)
    return [f"predictions.csv classifies {counted(count, 'new row')}, by a fit on all labelled rows."] if count else []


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
    sets = leading_sets(scores, scores.section.dataset(condition.dataset))
    company = "with the covariates" if sets and sets.arrays["covariate"].any() else "alone"
    features = counted(scores.finished(condition.dataset, method)[0].record.details["features"], "feature")
    return (
        f"{method} scores {with_unit(accuracy, full)} when fitted to all {features}; the {round(count, 1):g} that "
        f"it selects on average score {with_unit(accuracy, alone)} {company}, and the majority class scores "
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
