"""The suites on generated data: support recovery and scaling."""

import numpy as np

from priorbench.reports import plots
from priorbench.reports.chapters import classifiers
from priorbench.reports.chapters.chapter import Chapter, published
from priorbench.reports.scores import Scores
from priorbench.reports.table import NO_VALUE, Table
from priorbench.reports.text import duration, ratio


def write_recovery(scores: Scores, chapter: Chapter) -> None:
    _, methods, f1 = scores.complete("support_f1")
    if not methods:
        classifiers.write(scores, chapter)
        return
    spans = [f"{method} {f1[:, at].min():.2f} to {f1[:, at].max():.2f}" for at, method in enumerate(methods)]
    chapter.findings.append(f"Support F1 over the settings: {'; '.join(spans)}.")
    _, methods, coverage = scores.complete("weight_coverage")
    spans = [f"{m} {coverage[:, at].min():.0%} to {coverage[:, at].max():.0%}" for at, m in enumerate(methods)]
    if spans:
        chapter.findings.append(f"Share of the non-zero weights that 95% intervals cover: {'; '.join(spans)}.")
    rows = []
    for condition in scores.conditions:
        theirs = published()["recovery"].get(condition.dataset)
        if theirs:
            row = [condition.dataset]
            for metric, suffix, factor in (("n_selected", "_selected", 1), ("accuracy", "", 100)):
                for method, key in (("ard", "ard"), ("l1-cv", "l1")):
                    ours = factor * scores.mean(condition, method, metric)
                    row += [
                        f"{ours:.1f}" if np.isfinite(ours) else scores.absence(condition.dataset, method),
                        str(theirs[key + suffix]),
                    ]
            rows.append(row)
    columns = [
        f"{m} {what} {part}"
        for what in ("selected", "accuracy")
        for m in ("ard", "l1-cv")
        for part in ("ours", "publ.")
    ]
    caption = (
        "A dataset's name gives its rows, features, non-zero weights (k) and correlation (r). The published table "
        "names no generator, so ours stands beside it and does not claim to match."
    )
    chapter.add(Table("published", "Support recovery, ours and published", ["dataset", *columns], rows, caption))
    classifiers.add_metric_tables(scores, chapter, leading=("support_f1", "n_false_selected", "weight_coverage"))
    caption = "Support F1 behind the best method's. Ticks are settings, and marks their mean."
    chapter.plot("against-best", caption, plots.plot_against_best, scores, leading=True, metric="support_f1")
    classifiers.add_weight_plots(scores, chapter)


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
    chapter.add(scores.table("accuracy", leading=True, keep_failed=True))
    chapter.add(scores.table("fit_seconds", leading=not rows))
    chapter.plot(
        "scalability",
        "Fit time and accuracy against the size of the training data.",
        plots.plot_scalability_comparison,
        scores,
        leading=True,
    )
