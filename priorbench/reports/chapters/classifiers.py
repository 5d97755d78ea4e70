"""Classifiers over repeated splits."""

import numpy as np

from priorbench.measures import MEASURES
from priorbench.reports import plots
from priorbench.reports.chapters.chapter import Chapter, ranking_caption, significance
from priorbench.reports.features import selected_features
from priorbench.reports.scores import Scores
from priorbench.reports.statistics import mean_jaccard
from priorbench.reports.table import NO_VALUE, Table
from priorbench.reports.text import duration, fixed, show

_SUMMARISED = ("accuracy", "log_loss", "auc", "calibration_error")


def write(scores: Scores, chapter: Chapter) -> None:
    chapter.findings += _winner(scores, "accuracy") + _winner(scores, "log_loss")
    chapter.add(_summary(scores), shows_datasets=False)
    add_metric_tables(scores, chapter, leading=("accuracy", "log_loss", "n_selected"))
    caption = "Accuracy behind the best method's. Ticks are datasets, and marks their mean."
    chapter.plot("against-best", caption, plots.plot_against_best, scores, leading=True)
    add_weight_plots(scores, chapter)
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
        chapter.add(scores.table(metric, leading=metric in leading, keep_failed=metric == "accuracy"))
    chapter.add(_stability(scores))
    for info in scores.section.datasets:
        chapter.add(selected_features(scores, info), shows_datasets=bool(info.caveat))


def add_ranking_plot(scores: Scores, chapter: Chapter, metric: str, methods: list[str] | None = None) -> None:
    caption = "Average ranks over datasets. A bar joins methods that Nemenyi's test cannot tell apart."
    chapter.plot("critical-difference", caption, plots.plot_critical_difference, scores, metric=metric, methods=methods)


def add_weight_plots(scores: Scores, chapter: Chapter) -> None:
    chapter.plot(
        "feature-importance",
        "ARD's importances on the first split. The published selection is whatever lies above the 80th percentile.",
        plots.plot_feature_importance_demo,
        scores,
    )
    chapter.plot(
        "sparsity",
        "Weights on the first split, with a marker on each selected feature.",
        plots.plot_sparsity_comparison,
        scores,
    )
    chapter.plot(
        "coefficients", "The largest weights with their 95% intervals.", plots.plot_coefficient_intervals, scores
    )
    chapter.plot("elbo", "The evidence lower bound during a fit on the first split.", plots.plot_elbo, scores)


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
        cells = [
            NO_VALUE if np.isnan(mean := float(np.mean(means[name]))) else show(MEASURES[name], mean)
            for name in _SUMMARISED
        ]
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
    rows = [
        [name, *(NO_VALUE if np.isnan(v := overlap[name, m]) else f"{v:.2f}" for m in methods)] for name in datasets
    ]
    caption = "Mean Jaccard overlap of the features selected on two splits: 1 is the same selection every time."
    return (
        Table("stability", "Stability of the selection", ["dataset", *methods], rows, caption, leading=False)
        if methods
        else None
    )
