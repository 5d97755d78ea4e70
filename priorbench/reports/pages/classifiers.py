"""Classifiers over repeated splits."""

import numpy as np

from priorbench.reports import plots
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.pages.leads import ranking_caption, significance
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.features import selected_features
from priorbench.reports.tables.numbers import duration, fixed, show
from priorbench.reports.tables.pivot import standard_table
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.statistics import mean_jaccard
from priorbench.reports.tables.table import Table
from priorbench.results.measures import MEASURES

_SUMMARISED = ("accuracy", "log_loss", "auc", "calibration_error")


def write(scores: Scores, chapter: Chapter) -> None:
    chapter.findings += _winner(scores, "accuracy") + _winner(scores, "log_loss")
    chapter.add(_summary(scores), shows_datasets=False)
    add_metric_tables(scores, chapter, leading=("accuracy", "log_loss", "n_selected"))
    caption = "Accuracy behind the best method's. Ticks are datasets, and marks their mean."
    chapter.plot("against-best", caption, plots.plot_against_best, scores, leading=True)
    add_ranking_plot(scores, chapter, "accuracy")
    chapter.plot(
        "error-against-time",
        "Error rate against the time of one fit, both averaged over datasets.",
        plots.plot_error_against_time,
        scores,
    )
    caption = "Accuracy against confidence on the test rows. Below the diagonal a classifier is overconfident."
    chapter.plot("reliability", caption, plots.plot_panels, scores, plot=plots.plot_reliability)


def add_metric_tables(scores: Scores, chapter: Chapter, leading: tuple[str, ...] = ()) -> None:
    scored = [name for name, measure in MEASURES.items() if measure.of_predictions]
    for metric in ("support_f1", "n_false_selected", "weight_coverage", *scored, "n_selected", "fit_seconds"):
        chapter.add(standard_table(scores, metric, leading=metric in leading, keep_failed=metric == "accuracy"))
    chapter.add(_stability(scores))
    for info in scores.section.datasets:
        chapter.add(selected_features(scores, info), shows_datasets=bool(info.caveat))


def add_ranking_plot(scores: Scores, chapter: Chapter, metric: str, methods: list[str] | None = None) -> None:
    caption = "Average ranks over datasets. A bar joins methods that Nemenyi's test cannot tell apart."
    chapter.plot("critical-difference", caption, plots.plot_critical_difference, scores, metric=metric, methods=methods)


def _winner(scores: Scores, metric: str) -> list[str]:
    _, methods, means = scores.complete(metric)
    if len(methods) < 2:
        return []
    measure = MEASURES[metric]
    overall = means.mean(axis=0)
    first, second = np.argsort(measure.sign * overall, kind="stable")[:2]
    what, unit = ("highest mean accuracy", "%") if metric == "accuracy" else ("lowest mean log-loss", "")
    return [
        f"{methods[first]} has the {what}: {show(measure, overall[first])}{unit} against "
        f"{show(measure, overall[second])}{unit} for {methods[second]}. "
        + significance(scores, metric, methods[first], methods[second], scores.methods)
    ]


def _summary(scores: Scores) -> Table:
    conditions, methods, accuracy = scores.complete("accuracy")
    ranking = scores.ranking("accuracy")
    rows = []
    for at, method in enumerate(methods):
        means = {name: [scores.mean(one, method, name) for one in conditions] for name in (*_SUMMARISED, "fit_seconds")}
        cells = [show(MEASURES[name], float(np.mean(means[name]))) for name in _SUMMARISED]
        shortfall = 100 * np.max(accuracy.max(axis=1) - accuracy[:, at])
        rank = fixed(ranking.average_ranks[method], 2) if ranking else NO_VALUE
        rows.append([method, *cells, fixed(shortfall, 1), rank, duration(float(np.mean(means["fit_seconds"])))])
    columns = [
        "method",
        "accuracy (%)",
        "log-loss",
        "AUC",
        "calibration error",
        "worst shortfall",
        "average rank",
        "mean fit",
    ]
    caption = (
        "Means over datasets and splits. The shortfall is in points of accuracy below the best method on a dataset. "
        + ranking_caption(scores, "accuracy", scores.methods)
    )
    return Table("summary", "Summary", columns, rows, caption)


def _stability(scores: Scores) -> Table | None:
    datasets = [info.name for info in scores.section.datasets if info.informative is None]
    overlap = {}
    for method in scores.methods:
        for dataset in datasets:
            selections = [one.arrays("selected_ids").get("selected_ids") for one in scores.finished(dataset, method)]
            overlap[dataset, method] = mean_jaccard([ids for ids in selections if ids is not None])
    methods = [method for method in scores.methods if any(np.isfinite(overlap[name, method]) for name in datasets)]
    if not methods:
        return None
    rows: list[list[str]] = [[name, *(fixed(overlap[name, method], 2) for method in methods)] for name in datasets]
    caption = "Mean Jaccard overlap of the features selected on two splits: 1 is the same selection every time."
    return Table("stability", "Stability of the selection", ["dataset", *methods], rows, caption, leading=False)
