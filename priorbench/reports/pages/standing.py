"""Says where the user's own methods stand among their rivals."""

import numpy as np
from scipy import stats

from priorbench.common.wording import counted, listing
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.pages.leads import significance, with_unit
from priorbench.reports.tables.scores import Scores
from priorbench.results import MethodInfo
from priorbench.results.measures import MEASURES

_MOST_NAMED = 6


def write(scores: Scores, chapter: Chapter) -> None:
    metric = chapter.ranked_by or scores.section.leading_metric
    own = [info.name for info in scores.section.methods if _is_the_users(info)]
    if not 0 < len(own) < len(scores.methods) or metric not in MEASURES or not scores.with_metric(metric):
        return
    findings = []
    placed: set[str] = set()
    for at, (classifier, rivals) in enumerate(scores.by_classifier().items()):
        sharing: dict[tuple[str, ...], list[str]] = {}  # by the datasets on which they have every result
        for info in map(scores.section.method, filter(own.__contains__, rivals)):
            if info.without(info.swept) not in placed:  # a sweep's first classifier stands for all
                placed.add(info.without(info.swept))
                sharing.setdefault(_datasets(scores, metric, [info.name]), []).append(info.name)
        for datasets, methods in sharing.items():
            scope = f" over {classifier}" * bool(at)
            if len(datasets) < len(_datasets(scores, metric, rivals)):
                scope += f" on the {counted(len(set(scores.stems(scores.only(datasets).conditions))), 'dataset')}"
                scope += " that it has results for"
            if datasets:
                findings += _places(scores.only(datasets), metric, methods, rivals, scope)
            else:
                findings.append(f"There is no complete result to rank your {listing(methods, _MOST_NAMED)} by.")
    after = max(map(chapter.findings.index, chapter.conclusion), default=-1) + 1
    chapter.findings[after:after] = findings
    chapter.conclusion += findings


def _is_the_users(info: MethodInfo) -> bool:
    return info.is_own and not info.entry.startswith("priorbench.studies.")


def _datasets(scores: Scores, metric: str, methods: list[str]) -> tuple[str, ...]:
    """Those on which one of the methods has every result."""
    names = dict.fromkeys(one.dataset for one in scores.conditions)
    return tuple(name for name in names if scores.only([name]).complete(metric, methods)[1])


def _places(scores: Scores, metric: str, own: list[str], rivals: list[str], scope: str) -> list[str]:
    """The places of `own`, by the mean that names the winner, and how far the best of them is behind that."""
    measure = MEASURES[metric]
    by_ratios = measure.is_quantification_error
    conditions, whole, means = (scores.for_ratios if by_ratios else scores.complete)(metric, rivals)
    ranked = [method for method in own if method in whole]
    if len(whole) < 2 or not ranked:
        return []
    overall = dict(zip(whole, stats.gmean(means) if by_ratios else means.mean(axis=0), strict=True))
    losses = {method: float(f"{measure.sign * value:.9g}") for method, value in overall.items()}
    place = {method: 1 + sum(other < loss for other in losses.values()) for method, loss in losses.items()}
    best, *others = sorted(ranked, key=place.__getitem__)
    is_shared = list(place.values()).count(place[best]) > 1
    text = f"Your {best} is {'joint ' * is_shared}{_ordinal(place[best])} of {len(whole)} by {measure.noun}{scope}"
    if others:
        text += f", and your {listing((f'{one} {_ordinal(place[one])}' for one in others), _MOST_NAMED)}"
    winner = whole[int(np.argmin(list(losses.values())))]
    if place[best] == 1 or (place[best] == 2 and not scope):  # the winner's sentence compares those two
        return [f"{text}."]
    kind = " as a geometric mean" * (by_ratios and len(conditions) > 1)
    gap = f"{winner} has {with_unit(measure, overall[winner])}{kind}, against {with_unit(measure, overall[best])}"
    return [f"{text}. {gap} for {best}{significance(scores, metric, winner, best, rivals)}"]


def _ordinal(number: int) -> str:
    suffix = "th" if number % 100 in (11, 12, 13) else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"
