"""Classifiers over repeated splits."""

from dataclasses import replace

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.reports import plots
from priorbench.reports.pages import selection
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.pages.leads import alone, ranking_caption, significance, with_unit
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.credible_sets import sets_table
from priorbench.reports.tables.features import selected_features
from priorbench.reports.tables.numbers import duration, fixed, show
from priorbench.reports.tables.pivot import standard_table
from priorbench.reports.tables.rivals import caption_for, rival_cells
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results import DatasetInfo
from priorbench.results.measures import MEASURES

_SUMMARISED = ("accuracy", "log_loss", "auc", "calibration_error")
_OVERVIEW = {
    "balanced accuracy": "balanced_accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "features selected": "n_selected",
    "accuracy of those alone": "selected_accuracy",
}
_MAX_CONFUSED_CLASSES = 20


def write(scores: Scores, chapter: Chapter) -> None:
    chapter.conclude(*selection.set_findings(scores))
    chapter.conclude(*(_winner(scores, "accuracy") or alone(scores, "accuracy")), *selection.findings(scores))
    chapter.conclude(*selection.new_row_findings(scores))
    chapter.findings += _winner(scores, "log_loss")
    chapter.add(_overview(scores))
    for info in scores.section.datasets:
        chapter.add(sets_table(scores, info), shows_datasets=bool(info.caveat))
    chapter.add(standard_table(scores, "accuracy", leading=len(scores.conditions) > 1, keep_failed=True))
    chapter.add(_summary(scores), shows_datasets=False)
    add_metric_tables(scores, chapter, leading=("log_loss", "n_selected"), without=("accuracy",))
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


def add_metric_tables(
    scores: Scores, chapter: Chapter, leading: tuple[str, ...] = (), without: tuple[str, ...] = ()
) -> None:
    scored = [name for name, measure in MEASURES.items() if measure.of_predictions and name not in without]
    of_weights = ("support_f1", "n_false_selected", "weight_coverage")
    for metric in (*of_weights, *scored, "n_selected", "selected_accuracy", "fit_seconds"):
        table = standard_table(scores, metric, leading=metric in leading, keep_failed=metric == "accuracy")
        if table and metric in ("sensitivity", "specificity"):
            table = replace(table, caption=f"{table.caption} {_positive_classes(scores)}")
        chapter.add(table)
    chapter.add(selection.stability_table(scores))
    for info in scores.section.datasets:
        chapter.add(selected_features(scores, info), shows_datasets=bool(info.caveat))
    for info in scores.section.datasets:
        chapter.add(_confusion(scores, info), shows_datasets=False)


def _positive_classes(scores: Scores) -> str:
    infos = {info.stem: info for info in scores.section.datasets if len(info.classes) == 2}
    named = [f"'{info.classes[1]}'" + f" in {name}" * (len(infos) > 1) for name, info in infos.items()]
    return f"The positive class is {listing(named, len(named))}." if named else ""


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
    what = f"the {'highest' if measure.sign < 0 else 'lowest'} mean {measure.noun}"
    values = [with_unit(measure, value) for value in overall]
    if values[first] == values[second]:
        tied = [method for method, value in zip(methods, values, strict=True) if value == values[first]]
        return [f"{listing(tied[:-1])} and {tied[-1]} share {what}, {values[first]}."]
    verdict = significance(scores, metric, methods[first], methods[second], scores.methods)
    return [f"{methods[first]} has {what}, {values[first]} against {values[second]} for {methods[second]}{verdict}"]


def _overview(scores: Scores) -> Table | None:
    """Each method's accuracy beside that of its selected features alone, and that of knowing no feature."""
    is_single = len(scores.conditions) == 1
    rows: list[list[str]] = []
    methods = scores.best_first("accuracy", list(filter(scores.applies, scores.methods)))
    for condition in scores.conditions:
        accuracies = rival_cells(scores, [condition], "accuracy", methods)
        majority = show(MEASURES["accuracy"], selection.majority_accuracy(scores, condition.dataset))
        for method, accuracy in zip(methods, accuracies, strict=True):
            others = [show(MEASURES[name], scores.mean(condition, method, name)) for name in _OVERVIEW.values()]
            rows.append([condition.dataset, method, accuracy, *others, majority])
    columns = ["dataset", "method", "accuracy", *_OVERVIEW, "majority"]
    kept = [at for at in range(is_single, len(columns)) if at < 3 or any(row[at] != NO_VALUE for row in rows)]
    caption = f"{caption_for(scores, 'accuracy')} Accuracies are in percent. {_positive_classes(scores)}".strip()
    if scores.with_metric("selected_accuracy"):
        caption += (
            " Features are selected on each split's training rows, and tested alone by a logistic regression."
            " The majority always answers the largest training class."
        )
    return Table(
        "overview",
        f"Accuracy on held-out rows of {scores.conditions[0].dataset}" if is_single else "Accuracy in detail",
        [columns[at] for at in kept],
        [[row[at] for at in kept] for row in rows],
        caption,
        text_columns=2 - is_single,
        leading=is_single,
        intervals=None if is_single else False,
    )


def _confusion(scores: Scores, info: DatasetInfo) -> Table | None:
    n_classes = len(info.classes)
    if info.informative is not None or n_classes > _MAX_CONFUSED_CLASSES:
        return None
    rows: list[list[str]] = []
    for method in scores.methods:
        splits = [one.arrays("labels", "predicted") for one in scores.finished(info.name, method)]
        if len(splits) == info.splits.count and all(len(one) == 2 for one in splits):
            counts = np.zeros((n_classes, n_classes))
            for one in splits:
                np.add.at(counts, (one["labels"], one["predicted"]), 1)
            rows += [
                [method, name, *(fixed(n, 0) for n in row)] for name, row in zip(info.classes, counts, strict=True)
            ]
    return Table(
        f"confusion_{info.name}",
        f"Confusion matrices on {info.name}",
        ["method", "true class", *(f"called {name}" for name in info.classes)],
        rows,
        f"Test rows, summed over {counted(info.splits.count, 'split')}.",
        text_columns=2,
        leading=len(scores.section.datasets) == 1,
    )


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
