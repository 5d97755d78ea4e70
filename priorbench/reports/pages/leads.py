"""Sentences on whether one method's lead over the others is significant."""

from collections.abc import Sequence

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.reports.tables.numbers import show, significant
from priorbench.reports.tables.rivals import gather_evidence
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.significance import LEVEL, signed_rank_p_value
from priorbench.reports.tables.statistics import MIN_DATASETS, MIN_DATASETS_FOR_A_LEAD, MIN_SPLITS, Ranking
from priorbench.reports.tables.verdicts import ERROR_FLOOR
from priorbench.results.measures import MEASURES, Measure


def significance(scores: Scores, metric: str, first: str, second: str, methods: Sequence[str]) -> str:
    """The end of a sentence that says `first` is better than `second` on average: whether that is significant.

    With several datasets it is a sentence of its own, on the test across those and on the tests within each.
    """
    measure = MEASURES[metric]
    conditions, complete, means = scores.complete(metric, methods)
    if measure.is_quantification_error:
        means = np.log(means.clip(ERROR_FLOOR))
    leads = measure.sign * (means[:, complete.index(second)] - means[:, complete.index(first)])
    across = _across_datasets(scores.stems(conditions), leads)
    within = _within_datasets(scores, dict(zip(conditions, leads, strict=True)), metric, first, second, complete)
    return f". {across}; {within}." if across else f"; {within}."


def _across_datasets(datasets: np.ndarray, leads: np.ndarray) -> str:
    by_dataset = np.array([leads[datasets == name].mean() for name in dict.fromkeys(datasets)])
    if len(by_dataset) < 2:
        return ""
    count = f"It leads on {np.sum(by_dataset > 1e-12)} of {counted(len(by_dataset), 'dataset')}"
    if len(by_dataset) < MIN_DATASETS_FOR_A_LEAD:
        return f"{count}, too few for a test across datasets"
    p_value = signed_rank_p_value(by_dataset)
    verdict = "significant" if p_value < LEVEL and np.median(by_dataset) > 0 else "not significant"
    return f"{count}, which is {verdict} (Wilcoxon, p = {significant(p_value, 2)})"


def _within_datasets(
    scores: Scores, leads: dict[Condition, float], metric: str, first: str, second: str, methods: Sequence[str]
) -> str:
    tested = {}
    confirmed = {}
    for condition, lead in leads.items():
        evidence = gather_evidence(scores, [condition], metric, methods)
        if evidence and evidence.can_test and first in evidence.values:
            tested[condition] = evidence
            # The better of the two is the reference, as the best is in the table.
            better, worse = (first, second) if lead > 0 else (second, first)
            if evidence.p_values(better).get(worse, 1.0) < LEVEL:
                confirmed[condition] = lead
    if not tested:
        return f"nothing is tested across splits, since that needs {MIN_SPLITS}"
    across = " or ".join(dict.fromkeys(evidence.unit for evidence in tested.values()))
    if across != "splits":
        across += " (which holds for the given split only)"
    if not confirmed:
        return f"across {across}, the difference is not significant{' on any dataset' * (len(tested) > 1)}"
    if len(leads) == 1:
        return f"across {across}, the difference is significant"
    places = {
        "better": [_place(scores, condition) for condition, lead in confirmed.items() if lead > 0],
        "worse": [_place(scores, condition) for condition, lead in confirmed.items() if lead < 0],
    }
    verdicts = [f"{word} on {listing(names, 3)}" for word, names in places.items() if names]
    return f"across {across}, it is significantly {', and '.join(verdicts)}"


def _place(scores: Scores, condition: Condition) -> str:
    """A name without a comma, to stand in a list."""
    return f"{condition.dataset} ({condition.protocol})" if scores.has_several_protocols else condition.dataset


def alone(scores: Scores, metric: str, methods: Sequence[str] | None = None) -> list[str]:
    """The finding where only one method has every result."""
    _, whole, means = scores.complete(metric, methods)
    measure = MEASURES[metric]
    return [f"The mean {measure.noun} of {name} is {with_unit(measure, means.mean())}." for name in whole]


def with_unit(measure: Measure, value: float) -> str:
    return show(measure, value) + "%" * (measure.factor == 100)


def ranking_caption(scores: Scores, metric: str, methods: Sequence[str]) -> str:
    ranking = scores.ranking(metric, methods)
    caption = f"Ranks are by {MEASURES[metric].noun}. {_describe_test(ranking)}." if ranking else ""
    complete = scores.complete(metric, methods)[1]
    left_out = [method for method in methods if method not in complete]
    if left_out:
        caption += f" Left out for lack of a value on some dataset or split: {listing(left_out, 12)}."
    return caption


def _describe_test(ranking: Ranking) -> str:
    datasets = counted(ranking.n_datasets, "dataset")
    if ranking.p_value is None:
        return f"{datasets}: too few for a test of the ranks, which needs {MIN_DATASETS}"
    test = f"{ranking.test} over {datasets}: p = {significant(ranking.p_value, 2)}"
    if ranking.critical_difference is None:
        return f"{test}, so the ranks {'differ' if ranking.differs else 'do not differ'} significantly"
    ranks = ranking.average_ranks.values()
    if max(ranks) - min(ranks) <= ranking.critical_difference:
        return f"{test}, so the ranks differ, but Nemenyi's test cannot say which do"
    return f"{test}, and average ranks must differ by {ranking.critical_difference:.2f} to count"
