"""A section's results along one factor of its sweep."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from priorbench.measures import MEASURES
from priorbench.reports.scores import Condition, Scores
from priorbench.reports.verdicts import Evidence
from priorbench.results.manifest import swept_values

Level = int | float | str


class Step(NamedTuple):
    """The methods at one value of the factor, averaged over the other factors. A method that failed has NaN."""

    means: dict[str, float]
    evidence: Evidence
    n_classes: int


def along(scores: Scores, factor: str, metric: str) -> dict[str, dict[Level, Step]]:
    """Case -> value -> step. A case is a dataset, with its protocol where there are several.

    Methods on different classifiers stay apart, unless the classifier is the factor.
    """
    found: dict[tuple[str, str], dict[Level, dict[str, list[tuple[Condition, str]]]]] = defaultdict(dict)
    for condition in scores.conditions:
        for method in scores.methods if condition.protocol else ():
            points = scores.section.points(condition.dataset, method, condition.protocol)
            level = swept_values(points).get(factor)
            if level is not None:
                protocol = points["protocol"].stem if "protocol" in points else condition.protocol
                name = points["method"].stem if factor == "classifier" else method
                case = found[scores.section.dataset(condition.dataset).stem, protocol]
                case.setdefault(level, {}).setdefault(name, []).append((condition, method))
    has_several = len({dataset for dataset, _ in found}) < len(found)
    return {
        f"{dataset}, {protocol}" if has_several else dataset: {
            level: _step(scores, metric, steps[level]) for level in scores.section.sweep[factor] if level in steps
        }
        for (dataset, protocol), steps in found.items()
    }


def _step(scores: Scores, metric: str, cells: dict[str, list[tuple[Condition, str]]]) -> Step:
    means = {name: float(np.mean([scores.mean(*cell, metric) for cell in own])) for name, own in cells.items()}
    values = {}
    for name, own in cells.items():
        each = [scores.evidence(condition, metric, [method]) for condition, method in own]
        parts = [one.values[method] for one, (_, method) in zip(each, own, strict=True) if method in one.values]
        if len(parts) == len(own) and len(set(map(len, parts))) == 1:
            values[name] = np.mean(parts, axis=0)
    n_classes = len(scores.section.dataset(own[0][0].dataset).classes)
    return Step(means, Evidence(MEASURES[metric], each[0].design, each[0].unit, values), n_classes)
