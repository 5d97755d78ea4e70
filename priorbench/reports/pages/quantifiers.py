"""Quantifiers under prevalence protocols."""

from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from priorbench.common.wording import counted, listing
from priorbench.reports import plots
from priorbench.reports.pages import classifier_effects, intervals
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.pages.classifiers import add_ranking_plot
from priorbench.reports.pages.leads import alone, ranking_caption, significance
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.numbers import duration, fixed, significant
from priorbench.reports.tables.pivot import pivot, standard_table
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results.factors import ORDER
from priorbench.results.measures import MEASURES
from priorbench.results.table_options import TableOptions

_MAX_COLUMNS = 13
_MAX_MAIN_COLUMNS = 8  # with more methods, the summary is the main table
_MAX_LINES = 12  # in one panel
# The summary's heading for each time, and the way from its values over the cases to one.
_TIMES = {
    "bag_seconds": ("time per bag", stats.gmean),
    "fit_seconds": ("longest fit", np.max),
    "predict_seconds": ("per bag, with classifier", stats.gmean),
    "total_fit_seconds": ("fit, with classifier", np.max),
}


def write(scores: Scores, chapter: Chapter, metric: str = "mae") -> None:
    """The findings, tables and plots of a suite of quantifiers, which are ranked by `metric`."""
    chapter.ranked_by = metric
    (_, methods), *other_classifiers = scores.by_classifier().items()
    if not scores.with_metric(metric) and any(
        info.is_samples for one in scores.section.datasets for info in one.protocols
    ):
        chapter.conclude("The samples have no known shares, so there are no errors. The estimates are in submissions/.")
        chapter.add(_table(scores, "bag_seconds"))
        chapter.add(_table(scores, "predict_seconds"))
        return
    chapter.findings += _winner(scores, metric, methods) or alone(scores, metric, methods)
    errors = _table(scores, metric, methods, leading=True, keep_failed=True)
    summary = _summary(scores, metric, methods)
    is_small = sum(map(scores.applies, methods)) <= _MAX_MAIN_COLUMNS or len(scores.conditions) == 1
    for table in [errors, summary] if is_small else [summary, errors]:
        chapter.add(table, shows_datasets=table is errors)
    for error in _other_errors(scores, metric):
        chapter.add(_table(scores, error, methods, leading=(metric, error) == ("mae", "mrae")))
    _add_plots(scores, chapter, metric, methods)
    _add_two_classes(scores, chapter, metric, methods)
    for classifier, rivals in other_classifiers:
        _add_classifier(scores, chapter, metric, classifier, rivals)
    chapter.findings += classifier_effects.findings(scores, metric)
    chapter.add(classifier_effects.table(scores, metric), shows_datasets=False)
    chapter.findings += intervals.findings(scores) + _shift_finding(scores)
    chapter.add(standard_table(scores, "locked_out", methods, leading=metric == "mae"))
    chapter.add(_table(scores, "shift_rejected"))
    chapter.add(_corrected_accuracy(scores, methods))
    chapter.add(intervals.table(scores), shows_datasets=False)
    for name in ("coverage", "joint_coverage", "interval_width", *_TIMES):
        chapter.add(_table(scores, name))
    chapter.add(_choices(scores))


def _other_errors(scores: Scores, metric: str) -> list[str]:
    """Those that the tasks noted, since any other takes a reading of all raw outputs. `Results.table` gives those."""
    noted = {name for one in scores.run.of(scores.section) for values in one.record.values.values() for name in values}
    # With two classes, an error for ordered classes says no more than MAE.
    has_grades = any(len(info.classes) > 2 and ORDER in info.outputs for info in scores.section.datasets)
    return [
        name
        for name, measure in MEASURES.items()
        if measure.is_quantification_error and name in noted - {metric} and (has_grades or ORDER not in measure.needs)
    ]


def _table(scores: Scores, metric: str, methods: list[str] | None = None, **options: bool) -> Table | None:
    max_columns = _MAX_COLUMNS if len(scores.conditions) > 1 else _MAX_MAIN_COLUMNS
    return standard_table(scores, metric, methods, max_columns=max_columns, **options)


def _add_two_classes(scores: Scores, chapter: Chapter, metric: str, methods: list[str]) -> None:
    """Methods for two classes are missing from a summary over all datasets."""
    datasets = [info.name for info in scores.section.datasets if len(info.classes) == 2]
    binary = scores.only(datasets)
    if set(binary.complete(metric, methods)[1]) <= set(scores.complete(metric, methods)[1]):
        return
    chapter.findings += _winner(binary, metric, methods, "On the two-class datasets, ")
    summary = _summary(binary, metric, methods)
    chapter.add(replace(summary, name="summary-two-classes", title="Summary, two classes"), shows_datasets=False)
    caption = "Average ranks over the two-class datasets. A bar joins methods that Nemenyi's test cannot tell apart."
    options: dict[str, Any] = {"metric": metric, "methods": methods, "datasets": datasets}
    chapter.plot("critical-difference-two-classes", caption, plots.plot_critical_difference, scores, **options)


def _add_classifier(scores: Scores, chapter: Chapter, metric: str, classifier: str, methods: list[str]) -> None:
    """The quantifiers over another classifier, among themselves."""
    if len(methods) > 2:
        chapter.findings += _winner(scores, metric, methods, f"Over {classifier}, ")
        summary = _summary(scores, metric, methods)
        chapter.add(
            replace(summary, name=f"summary_{classifier}", title=f"Summary, over {classifier}"), shows_datasets=False
        )
        caption = f"Average ranks over datasets, of the quantifiers over {classifier}."
        name = f"critical-difference_{classifier}"
        chapter.plot(name, caption, plots.plot_critical_difference, scores, metric=metric, methods=methods)
    table = _table(scores, metric, methods, keep_failed=True)
    if table:
        chapter.add(replace(table, name=f"{table.name}_{classifier}", title=f"{table.title}, over {classifier}"))


def _add_plots(scores: Scores, chapter: Chapter, metric: str, methods: list[str]) -> None:
    caption = f"{MEASURES[metric].title} over the best method's. Ticks are datasets, and marks their geometric mean."
    chapter.plot("against-best", caption, plots.plot_against_best, scores, leading=True, metric=metric, methods=methods)
    panels = {
        "diagonal": (
            plots.plot_diagonal,
            "Estimated against true prevalence of one class, averaged in bins. Unbiased lies on the diagonal.",
        ),
        "error-by-shift": (
            plots.plot_error_by_shift,
            "Error against the mean absolute difference between a bag's prevalence and the training one.",
        ),
        "bias": (plots.plot_bias, "Estimate minus truth for one class: quartiles, and the 5th and 95th percentiles."),
    }
    applicable = list(filter(scores.applies, methods))
    shown = _readable(scores, metric, applicable)
    selection = f" Of the {len(applicable)} methods, it has your own and the best of each kind."
    if shown == applicable:
        selection = ""
    for name, (plot, caption) in panels.items():
        chapter.plot(name, caption + selection, plots.plot_panels, scores, plot=plot, methods=shown)
    caption = "Accuracy against confidence on the pool, for each classifier and calibration."
    chapter.plot("reliability", caption, plots.plot_panels, scores, plot=plots.plot_reliability)
    add_ranking_plot(scores, chapter, metric, methods)
    caption = "Error against time per bag, as geometric means over datasets."
    apart = scores.with_metric("predict_seconds", methods)
    if apart and scores.with_metric("bag_seconds", methods):
        caption += f" No time includes a classifier, so it leaves out {listing(apart)}."
    chapter.plot("error-against-time", caption, plots.plot_error_against_time, scores)
    caption = (
        f"Coverage against width of {scores.level} intervals. Small marks are datasets, and large ones their mean."
    )
    chapter.plot("intervals", caption, plots.plot_interval_coverage, scores)


def _readable(scores: Scores, metric: str, methods: list[str]) -> list[str]:
    """As many methods as a panel can show."""
    _, whole, means = scores.for_ratios(metric, methods)
    relative = dict(zip(whole, _relative(means), strict=True)) if whole else {}
    own = {info.name for info in scores.section.methods if info.is_own}
    ordered = sorted(methods, key=lambda method: relative.get(method, np.inf))
    best_of_a_family = {scores.section.method(method).family: method for method in reversed(ordered)}.values()
    kept = sorted(ordered, key=lambda method: (method not in own, method not in best_of_a_family))[:_MAX_LINES]
    return [method for method in methods if method in kept]


def _relative(means: np.ndarray) -> np.ndarray:
    overall = stats.gmean(means, axis=0)
    return overall / overall.min()


def _winner(scores: Scores, metric: str, methods: list[str], scope: str = "") -> list[str]:
    _, whole, means = scores.for_ratios(metric, methods)
    if len(whole) < 2:
        return []
    relative = _relative(means)
    first, second = np.argsort(relative, kind="stable")[:2]
    noun = MEASURES[metric].noun
    less = f"{1 - 1 / relative[second]:.0%}"
    if less == "0%":
        return [f"{scope}{whole[first]} and {whole[second]} share the lowest {noun}, to within 1%."]
    if len(scores.conditions) == 1:
        lead = f"{significant(means[0, first])} against {significant(means[0, second])} for {whole[second]}"
    else:
        lead = f"{less} below that of {whole[second]} as a geometric mean"
    verdict = significance(scores, metric, whole[first], whole[second], methods)
    return [f"{scope}{whole[first]} has the lowest {noun}, {lead}{verdict}"]


def _shift_finding(scores: Scores) -> list[str]:
    conditions, methods, fired = scores.complete("shift_rejected")
    if not methods:
        return []
    worst = fired[:, 0].argmax()
    most = f", and at most {fired[worst, 0]:.0%} ({scores.label(conditions[worst])})" if len(conditions) > 1 else ""
    return [
        f"The shift test of {methods[0]} fires on {fired[:, 0].mean():.0%} of the bags{most}. Where only the class "
        "shares change, that should be about 5% or less."
    ]


def _summary(scores: Scores, metric: str, methods: list[str]) -> Table:
    conditions, whole, means = scores.for_ratios(metric, methods)
    ranking = scores.ranking(metric, methods)
    title = MEASURES[metric].noun
    times = [name for name in _TIMES if scores.with_metric(name, whole)]
    rows: list[list[str]] = []
    if whole:
        relative = _relative(means)
        worst = (means / means.min(axis=1, keepdims=True)).max(axis=0)
        mrae = scores.for_ratios("mrae", whole)[2]
        rows = [
            [
                whole[at],
                significant(stats.gmean(means[:, at])),
                fixed(relative[at], 2),
                fixed(worst[at], 2),
                significant(stats.gmean(mrae[:, at])),
                fixed(ranking.average_ranks[whole[at]], 2) if ranking else NO_VALUE,
                *(_time(scores, name, whole[at]) for name in times),
            ]
            for at in np.argsort(relative, kind="stable")
        ]
    columns = [
        "method",
        title,
        "over the best",
        "worst case",
        "MRAE",
        "average rank",
        *(_TIMES[name][0] for name in times),
    ]
    caption = (
        f"Geometric means over {counted(len(conditions), 'case')} of dataset and protocol. The worst case is the "
        f"largest ratio to the best {title} in a case. Times leave out the classifier. "
    )
    if "total_fit_seconds" in times:
        caption += "Where a method runs a classifier of its own, the times that include it have their own columns. "
    exact = len(scores.complete(metric, methods)[0]) - len(conditions)
    if exact:
        caption += f"The errors leave out {counted(exact, 'case')} where some method is exact, as ratios fail there. "
    return Table("summary", "Summary", columns, rows, caption + ranking_caption(scores, metric, methods))


def _time(scores: Scores, name: str, method: str) -> str:
    seconds = scores.complete(name, [method])[2]
    return duration(_TIMES[name][1](seconds.ravel())) if seconds.size else NO_VALUE


def _corrected_accuracy(scores: Scores, methods: list[str]) -> Table | None:
    table = standard_table(scores, "corrected_accuracy", methods)
    shared = scores.with_metric("accuracy", scores.with_metric("corrected_accuracy", methods))
    if table is None or not shared:
        return table
    labels = table.text_columns
    uncorrected = pivot(scores, "accuracy", TableOptions(methods=shared[:1], rows=table.columns[:labels]))
    rows = [[*before, *after[labels:]] for before, after in zip(uncorrected.rows, table.rows, strict=True)]
    return replace(
        table, columns=[*table.columns[:labels], "uncorrected", *table.columns[labels:]], rows=rows, footer=[]
    )


def _choices(scores: Scores) -> Table:
    rows = []
    for info in scores.section.datasets:
        for method in scores.methods:
            made = Counter(one.record.details.get("choice") for one in scores.finished(info.name, method))
            rows += [[info.name, method, choice, str(count)] for choice, count in made.most_common() if choice]
    columns = ["dataset", "method", "choice", "splits"]
    return Table("choices", "Chosen on validation data", columns, rows, text_columns=3, leading=False)
