"""The suites on generated data: support recovery and scaling."""

import numpy as np

from priorbench.reports import plots
from priorbench.reports.pages import classifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.numbers import duration, ratio
from priorbench.reports.tables.pivot import standard_table
from priorbench.reports.tables.scores import Scores
from priorbench.reports.tables.table import Table
from priorbench.results.factors import PLANTED
from priorbench.studies import ard_plots, set_recovery
from priorbench.studies.published import published

# The heading, our method and metric, the key of the published figure, and the factor between the two.
_RECOVERY_COLUMNS = (
    ("ard selected", "ard", "n_selected", "ard_selected", 1),
    ("l1-cv selected", "l1-cv", "n_selected", "l1_selected", 1),
    ("ard accuracy", "ard", "accuracy", "ard", 100),
    ("l1-cv accuracy", "l1-cv", "accuracy", "l1", 100),
)


def write_recovery(scores: Scores, chapter: Chapter) -> None:
    planted = {info.name for info in scores.section.datasets if info.source == PLANTED}
    gaussian = scores.only([info.name for info in scores.section.datasets if info.name not in planted])
    chapter.conclude(*set_recovery.findings(scores, planted))
    chapter.add(set_recovery.table(scores, planted))
    if gaussian.conditions:
        _write_support(gaussian, chapter)


def _write_support(scores: Scores, chapter: Chapter) -> None:
    _, methods, f1 = scores.complete("support_f1")
    if not methods:
        ard_plots.write_classifiers(scores, chapter)
        return
    spans = [f"{method} {f1[:, at].min():.2f} to {f1[:, at].max():.2f}" for at, method in enumerate(methods)]
    chapter.conclude(f"Support F1 over the settings: {'; '.join(spans)}.")
    _, methods, coverage = scores.complete("weight_coverage")
    spans = [f"{m} {coverage[:, at].min():.0%} to {coverage[:, at].max():.0%}" for at, m in enumerate(methods)]
    if spans:
        chapter.findings.append(f"Share of the non-zero weights that 95% intervals cover: {'; '.join(spans)}.")
    chapter.add(_beside_published_recovery(scores))
    leading = ("support_f1", "n_false_selected", "weight_coverage")
    classifiers.add_metric_tables(scores, chapter, leading, without=("balanced_accuracy", "sensitivity", "specificity"))
    caption = "Support F1 behind the best method's. Ticks are settings, and marks their mean."
    chapter.plot("against-best", caption, plots.plot_against_best, scores, leading=True, metric="support_f1")
    ard_plots.add_weight_plots(scores, chapter)


def _beside_published_recovery(scores: Scores) -> Table:
    rows = []
    for condition in scores.conditions:
        theirs = published()["recovery"].get(condition.dataset)
        if not theirs:
            continue
        row = [condition.dataset]
        for _, method, metric, key, factor in _RECOVERY_COLUMNS:
            ours = factor * scores.mean(condition, method, metric)
            row.append(f"{ours:.1f}" if np.isfinite(ours) else scores.absence(condition.dataset, method))
            row.append(str(theirs[key]))
        rows.append(row)
    columns = [f"{heading} {side}" for heading, *_ in _RECOVERY_COLUMNS for side in ("ours", "publ.")]
    caption = (
        "A dataset's name gives its rows, features, non-zero weights (k) and correlation (r). The published table "
        "names no generator, so ours stands beside it and does not claim to match."
    )
    return Table("published", "Support recovery, ours and published", ["dataset", *columns], rows, caption)


def write_scaling(scores: Scores, chapter: Chapter) -> None:
    rows = []
    overheads = []
    for condition in scores.conditions:
        info = scores.section.dataset(condition.dataset)
        ours, baseline = (scores.mean(condition, "ard", name) for name in ("fit_seconds", "baseline_fit_seconds"))
        if np.isfinite(ours / baseline):
            theirs = published()["scaling"].get(f"{info.rows}x{info.features}")
            shown = (
                [duration(theirs["ard_seconds"]), duration(theirs["logreg_seconds"]), ratio(theirs["overhead"])]
                if theirs
                else [NO_VALUE] * 3
            )
            overheads.append(ours / baseline)
            rows.append(
                [
                    f"{info.rows:,} × {info.features:,}",
                    duration(ours),
                    duration(baseline),
                    ratio(ours / baseline),
                    *shown,
                ]
            )
    if overheads:
        chapter.findings.append(
            f"An ARD fit takes from {ratio(min(overheads))} to {ratio(max(overheads))} the time of logistic regression."
        )
    columns = [f"{what} {part}" for part in ("ours", "publ.") for what in ("ard", "logreg", "overhead")]
    caption = (
        "Interleaved medians on one thread. The publication gives neither hardware nor a step count, so compare "
        "only the overheads."
    )
    chapter.add(Table("published", "Fit time, ours and published", ["rows × features", *columns], rows, caption))
    chapter.add(standard_table(scores, "accuracy", leading=True, keep_failed=True))
    chapter.add(standard_table(scores, "fit_seconds", leading=not rows))
    chapter.plot(
        "scalability",
        "Fit time and accuracy against the size of the training data.",
        ard_plots.plot_scalability_comparison,
        scores,
        leading=True,
    )
