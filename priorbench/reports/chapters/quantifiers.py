"""Quantifiers under prevalence protocols."""

from collections import Counter

import numpy as np
from scipy import stats

from priorbench.measures import MEASURES
from priorbench.reports import plots
from priorbench.reports.chapters.chapter import ERROR_FLOOR, Chapter, ranking_caption, significance
from priorbench.reports.chapters.classifiers import add_ranking_plot
from priorbench.reports.scores import Scores
from priorbench.reports.table import NO_VALUE, Table
from priorbench.reports.text import duration, significant
from priorbench.wording import counted, listing


def write(scores: Scores, chapter: Chapter, metric: str = "mae") -> None:
    methods = scores.on_suite_classifier()
    chapter.findings += _winner(scores, metric, methods) + _intervals_finding(scores)
    chapter.findings += [
        f"{info.name}: min_class_size dropped {counted(len(dropped), 'class')}: {listing(dropped)}."
        for info in scores.section.datasets
        if (dropped := info.dropped_classes)
    ]
    chapter.add(_summary(scores, metric, methods))
    for error in [name for name, measure in MEASURES.items() if measure.of_bags]:
        leading = metric == "mae" and error in ("mae", "mrae")
        chapter.add(scores.table(error, methods, leading=leading, keep_failed=error == "mae"))
    chapter.add(_by_classifier(scores, methods))
    chapter.add(scores.table("locked_out", methods, leading=metric == "mae"))
    chapter.add(_corrected_accuracy(scores, methods))
    chapter.add(_intervals(scores))
    for name in ("coverage", "interval_width", "bag_seconds", "fit_seconds"):
        chapter.add(scores.table(name, methods))
    chapter.add(_choices(scores))
    _add_plots(scores, chapter, metric, methods)


def _add_plots(scores: Scores, chapter: Chapter, metric: str, methods: list[str]) -> None:
    panels = {
        "diagonal": (
            plots.plot_diagonal,
            "Estimated against true prevalence, averaged in bins. Unbiased lies on the diagonal.",
        ),
        "error-by-shift": (
            plots.plot_error_by_shift,
            "Error against the distance of a bag's prevalence from the training one.",
        ),
        "bias": (plots.plot_bias, "Signed error of one class's estimate: quartiles, and the 5th and 95th percentiles."),
        "reliability": (
            plots.plot_reliability,
            "Accuracy against confidence on the pool, for each classifier and calibration.",
        ),
    }
    for name, (plot, caption) in panels.items():
        chapter.plot(name, caption, plots.plot_panels, scores, plot=plot)
    add_ranking_plot(scores, chapter, metric, methods)
    caption = "Error against time per bag, as geometric means over datasets."
    chapter.plot("error-against-time", caption, plots.plot_error_against_time, scores)
    chapter.plot(
        "intervals",
        "Coverage against width of 95% intervals. Small marks are datasets, and large ones their mean.",
        plots.plot_interval_coverage,
        scores,
    )


def _relative(means: np.ndarray) -> np.ndarray:
    overall = stats.gmean(means.clip(ERROR_FLOOR), axis=0)
    return overall / overall.min()


def _winner(scores: Scores, metric: str, methods: list[str]) -> list[str]:
    _, whole, means = scores.complete(metric, methods)
    if len(whole) < 2:
        return []
    relative = _relative(means)
    first, second = np.argsort(relative, kind="stable")[:2]
    return [
        f"{whole[first]} has the lowest {MEASURES[metric].noun}: as a geometric mean, {1 / relative[second]:.2f} of "
        f"that of {whole[second]}, which comes next. "
        + significance(scores, metric, whole[first], whole[second], methods)
    ]


def _intervals_finding(scores: Scores) -> list[str]:
    _, methods, coverage = scores.complete("coverage")
    covered = [
        f"{method} {share:.0%}" for method, share in zip(methods, coverage.mean(axis=0) if methods else [], strict=True)
    ]
    return [f"Coverage of 95% intervals, averaged over datasets: {', '.join(covered)}."] if covered else []


def _summary(scores: Scores, metric: str, methods: list[str]) -> Table:
    conditions, whole, means = scores.complete(metric, methods)
    ranking, title = scores.ranking(metric, methods), MEASURES[metric].noun
    rows = []
    if whole:
        relative, worst = (
            _relative(means),
            (means.clip(ERROR_FLOOR) / means.clip(ERROR_FLOOR).min(axis=1, keepdims=True)).max(axis=0),
        )
        mrae, per_bag, fit = (scores.complete(name, whole)[2] for name in ("mrae", "bag_seconds", "fit_seconds"))
        rows = [
            [
                whole[at],
                significant(stats.gmean(means[:, at].clip(ERROR_FLOOR))),
                f"{relative[at]:.2f}",
                f"{worst[at]:.2f}",
                significant(stats.gmean(mrae[:, at].clip(ERROR_FLOOR))),
                f"{ranking.average_ranks[whole[at]]:.2f}" if ranking else NO_VALUE,
                duration(stats.gmean(per_bag[:, at])),
                duration(fit[:, at].max()),
            ]
            for at in np.argsort(relative, kind="stable")
        ]
    columns = ["method", title, "over the best", "worst case", "MRAE", "average rank", "time per bag", "longest fit"]
    caption = (
        f"Geometric means over {counted(len(conditions), 'case')} of dataset and protocol. The worst case is the "
        f"largest ratio to the best {title} in a case. A fit's time leaves out the shared classifier. "
    )
    return Table("summary", "Summary", columns, rows, caption + ranking_caption(scores, metric, methods))


def _by_classifier(scores: Scores, methods: list[str]) -> Table | None:
    others = [info for info in scores.section.methods if info.name not in methods]
    bases = list(dict.fromkeys(info.base for info in others))
    side_by_side = [name for base in bases for name in (base, *(info.name for info in others if info.base == base))]
    table = scores.table("mae", [name for name in side_by_side if name in scores.methods], keep_failed=True)
    if table is None:
        return None
    caption = f"A name without a classifier uses the suite's own. {table.caption}"
    return Table("by-classifier", "MAE by classifier", table.columns, table.rows, caption)


def _corrected_accuracy(scores: Scores, methods: list[str]) -> Table | None:
    table = scores.table("corrected_accuracy", methods)
    if table is None:
        return None
    before = [scores.cells(one, "accuracy", table.columns[1:2])[0] for one in scores.conditions]
    rows = [[row[0], cell, *row[1:]] for row, cell in zip(table.rows, before, strict=True)]
    return Table(
        table.name, table.title, ["dataset", "uncorrected", *table.columns[1:]], rows, table.caption, leading=False
    )


def _intervals(scores: Scores) -> Table:
    _, methods, coverage = scores.complete("coverage")
    width = scores.complete("interval_width", methods)[2] if methods else coverage
    rows = [
        [
            method,
            f"{100 * coverage[:, at].mean():.1f}",
            f"{100 * coverage[:, at].min():.1f}",
            f"{width[:, at].mean():.4f}",
        ]
        for at, method in enumerate(methods)
    ]
    caption = "Over classes, bags, splits and datasets. A biased estimator covers less often than it promises."
    return Table(
        "intervals",
        "95% intervals",
        ["method", "coverage (%)", "on the worst dataset (%)", "mean width"],
        rows,
        caption,
    )


def _choices(scores: Scores) -> Table:
    rows = []
    for info in scores.section.datasets:
        for method in scores.methods:
            made = Counter(one.record.details.get("choice") for one in scores.finished(info.name, method))
            rows += [[info.name, method, choice, str(count)] for choice, count in made.most_common() if choice]
    columns = ["dataset", "method", "choice", "splits"]
    return Table("choices", "Chosen on validation data", columns, rows, text_columns=3, leading=False)
