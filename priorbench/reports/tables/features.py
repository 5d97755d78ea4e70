"""The features that a classifier selects, by name."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pandas as pd

from priorbench.common.wording import counted, listing
from priorbench.reports.tables.cells import NO_VALUE, Cell
from priorbench.reports.tables.credible_sets import stored_sets
from priorbench.reports.tables.numbers import fixed, significant
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.statistics import mean_jaccard
from priorbench.reports.tables.table import Table
from priorbench.results import DatasetInfo, MethodInfo, Run

UNSTABLE = 0.5  # a mean Jaccard overlap
_SHOWN = 25
_STAND_INS = 2
_MAX_RIVALS = 3
_WORTH_LISTING = 0.05  # an inclusion probability

_ESTIMATES = ["weight", "low", "high"]
_OF_ALL_ROWS = ["name", *_ESTIMATES, "inclusion_probability", "selected", "class", "covariate"]


@dataclass(frozen=True)
class Selector:
    """What one method selects on one dataset."""

    method: str
    is_own: bool
    by_split: dict[str, list[list[float]]]  # feature -> its weight and bounds on each split that selected it
    n_splits: int
    stability: float
    has_sets: bool

    def count(self, feature: str) -> int:
        return len(self.by_split.get(feature, ()))

    @property
    def most_often(self) -> int:
        return max(map(self.count, self.by_split), default=0)

    @property
    def preference(self) -> tuple[bool, bool, bool, bool, int]:
        """The user's own comes first, then one with sets, the sparsest of those with intervals, and the sparsest."""
        has_intervals = any(np.isfinite(splits[0][1]) for splits in self.by_split.values())
        is_silent = not (self.by_split or self.has_sets)
        return is_silent, not self.is_own, not self.has_sets, not has_intervals, sum(map(self.count, self.by_split))


def stored_names(fit: dict[str, np.ndarray]) -> dict[int, str]:
    """Position -> name, for the selected and the weightiest features. Records of format 1 have none."""
    return dict(zip(fit["named"].tolist(), fit["names"].tolist(), strict=True)) if "names" in fit else {}


def interval_name(method: MethodInfo, n_classes: int) -> str:
    """What a weight's bounds may be called. Only adaptive ARD's, for two classes, are known to keep their level."""
    is_adaptive = method.entry == "adaptive-ard" or method.entry.endswith("AdaptiveARDClassifier")
    return "a 95% interval" if is_adaptive and n_classes == 2 else "about ±2σ of the approximate posterior"


def stability(scores: Scores, dataset: str, method: str) -> float:
    """The mean Jaccard overlap of two splits' selections."""
    stored = [one.arrays("selected_ids") for one in scores.finished(dataset, method)]
    return mean_jaccard([arrays["selected_ids"] for arrays in stored if arrays])


def selectors(scores: Scores, info: DatasetInfo) -> list[Selector]:
    """The methods that select features, the one to report first. There are none where each split has other data."""
    found = []
    for method in scores.section.methods if info.informative is None else ():
        outcomes = scores.finished(info.name, method.name)
        fits = [one.arrays("selected_ids", "named", "names", "support", "coef", "interval") for one in outcomes]
        fits = [fit for fit in fits if "names" in fit]
        if not any("selected_ids" in fit for fit in fits):
            continue
        by_split = defaultdict(list)
        for fit in fits:
            for name, at in {name: at for at, name in stored_names(fit).items() if fit["support"][at]}.items():
                bounds = fit["interval"][at] if "interval" in fit else (np.nan, np.nan)
                by_split[name].append([fit["coef"][at] if "coef" in fit else np.nan, *bounds])
        overlap = mean_jaccard([fit["selected_ids"] for fit in fits if "selected_ids" in fit])
        has_sets = bool(outcomes[0].arrays("all_rows_set_sizes"))
        found.append(Selector(method.name, method.is_own, dict(by_split), len(fits), overlap, has_sets))
    return sorted(found, key=lambda one: one.preference)


def _on_all_rows(scores: Scores, info: DatasetInfo, selector: Selector) -> pd.DataFrame | None:
    """A row for each feature that matters in the fit on all rows, or that a split selected. The surest first."""
    for outcome in scores.finished(info.name, selector.method)[:1]:
        arrays = outcome.arrays(*(f"all_rows_{column}" for column in _OF_ALL_ROWS))
        if arrays:
            frame = pd.DataFrame({name.removeprefix("all_rows_"): array for name, array in arrays.items()})
            frame = frame.reindex(columns=_OF_ALL_ROWS)
            frame["class"] = frame["class"].map(dict(enumerate(info.classes)))
            frame["share_of_splits"] = [selector.count(name) / selector.n_splits for name in frame["name"].tolist()]
            sets = stored_sets(scores, info.name, selector.method)
            numbers = pd.Series(0 if sets is None else sets.numbers(), frame.index, dtype="Int64")
            frame.insert(1, "set", numbers.where(numbers > 0))
            is_covariate = frame.pop("covariate").eq(True)
            is_likely = (numbers > 0) | (frame["inclusion_probability"] >= _WORTH_LISTING)
            frame = frame[(frame["selected"] | is_likely | (frame["share_of_splits"] > 0)) & ~is_covariate]
            order = ["selected", "inclusion_probability", "share_of_splits", "weight"]
            return frame.sort_values(order, key=abs, ascending=False, kind="stable")
    return None


def feature_list(run: Run) -> pd.DataFrame | None:
    """The content of features.csv. None if no method selects features."""
    frames = []
    for section in run.manifest.sections:
        scores = Scores(run, section)
        for info in section.datasets if section.has("predictions") else ():
            for selector in selectors(scores, info):
                frame = _on_all_rows(scores, info, selector)
                if frame is not None:
                    frames.append(frame.assign(method=selector.method, dataset=info.name, suite=section.suite))
    return pd.concat(frames, ignore_index=True) if frames else None


def _stand_ins(scores: Scores, dataset: str, method: str) -> dict[str, str]:
    """Feature -> its near-copies, those that the most fits found first."""
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for outcome in scores.finished(dataset, method):
        for feature, copy in chain(*outcome.arrays("stand_ins", "all_rows_stand_ins").values()):
            found[str(feature)][str(copy)] += 1
    return {
        feature: listing((name for name, _ in copies.most_common(_STAND_INS))) + ", …" * (len(copies) > _STAND_INS)
        for feature, copies in found.items()
    }


def _estimates(scores: Scores, info: DatasetInfo, selector: Selector) -> tuple[dict[str, list[float]], str]:
    """Each selected feature's weight, bounds and inclusion probability, and a sentence on where those come from."""
    frame = _on_all_rows(scores, info, selector)
    if frame is None:
        medians = {name: [*np.median(splits, axis=0), np.nan] for name, splits in selector.by_split.items()}
        return medians, "Weights and their bounds are medians over the splits that selected the feature"
    shown = frame[frame["selected"] | (frame["share_of_splits"] > 0)]
    values = shown[[*_ESTIMATES, "inclusion_probability"]].to_numpy().tolist()
    return dict(
        zip(shown["name"], values, strict=True)
    ), "features.csv has them all. Weights are of one fit on all rows"


def selected_features(scores: Scores, info: DatasetInfo) -> Table | None:
    """What the leading selector selects, beside how often its rivals do."""
    found = selectors(scores, info)[: 1 + _MAX_RIVALS]
    if not found:
        return None
    leader, *rivals = found
    estimates, origin = _estimates(scores, info, leader)
    order = sorted(estimates, key=lambda name: (-leader.count(name), -abs(np.nan_to_num(estimates[name][0]))))
    stand_ins = _stand_ins(scores, info.name, leader.method)
    rows: list[list[str]] = []
    for name in order[:_SHOWN]:
        *weight, inclusion = estimates[name]
        numbers = [NO_VALUE if np.isnan(value) else significant(value) for value in weight]
        counts = [Cell(str(one.count(name)), one.count(name)) for one in found]
        rows.append([name, *numbers, fixed(inclusion, 2), *counts, stand_ins.get(name, NO_VALUE)])
    columns = ["feature", "weight", "low", "high", "inclusion probability", f"splits of {leader.n_splits}"]
    columns += [f"{rival.method}, splits of {rival.n_splits}" for rival in rivals]
    columns.append("stand-ins")
    kept = [at for at in range(len(columns)) if any(row[at] is not NO_VALUE for row in rows)]
    is_unstable = leader.stability < UNSTABLE
    caption = "The selection is unstable, so other rows would give another list. " * is_unstable
    caption += f"{len(rows)} of the {counted(len(order), 'feature')} that any fit selected, the most often first."
    if 1 in kept:
        favoured = f"class {info.classes[-1]}" if len(info.classes) == 2 else "the class that features.csv names"
        caption += f" {origin}, for the features as the classifier saw them; a positive weight favours {favoured}."
    if 2 in kept:
        caption += f" Low and high bound {interval_name(scores.section.method(leader.method), len(info.classes))}"
        caption += (
            ", given that the feature is in a sparse model. An unselected one's is extended to 0" * leader.has_sets
            + "."
        )
    if len(columns) - 1 in kept:
        caption += " A stand-in is a near-copy of the feature, and may be the relevant one of the two."
    return Table(
        f"features_{info.name}",
        f"Features that {leader.method} selects on {info.name}",
        [columns[at] for at in kept],
        [[row[at] for at in kept] for row in rows],
        caption,
        leading=len(scores.section.datasets) == 1 and not (is_unstable or leader.has_sets),
    )
