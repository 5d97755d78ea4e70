"""Quantifiers under prevalence protocols."""

from collections import Counter

import numpy as np
from scipy import stats

from priorbench.reports import plots
from priorbench.reports.chapters.chapter import ERROR_FLOOR, Chapter, published, ranking_caption, significance
from priorbench.reports.chapters.classifiers import add_ranking_plot
from priorbench.reports.measures import MEASURES
from priorbench.reports.scores import Condition, Scores
from priorbench.reports.table import NO_VALUE, Table
from priorbench.reports.text import counted, duration, significant

_ERRORS = ("mae", "mrae", "mse", "mkld", "mnkld", "mnae", "weight_mse")
_SAME_MAGNITUDE = 2.0


def write(scores: Scores, chapter: Chapter, metric: str = "mae") -> None:
    methods = scores.on_suite_classifier()
    chapter.findings += (
        _winner(scores, metric, methods) + _leip_against_emq(scores, metric) + _intervals_finding(scores)
    )
    chapter.findings += [
        f"{info.name}: {note}." for info in scores.section.datasets for note in info.notes if "min_class_size" in note
    ]
    chapter.add(_summary(scores, metric, methods))
    for error in _ERRORS:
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


def write_label_shift(scores: Scores, chapter: Chapter) -> None:
    chapter.add(_beside_published(scores))
    for info in scores.section.datasets:
        conditions = [one for one in scores.conditions if one.dataset == info.name]
        columns = [scores.cells(one, "weight_mse", scores.methods) for one in conditions]
        rows = [list(row) for row in zip(scores.methods, *columns, strict=True)]
        headings = ["method", *(one.protocol for one in conditions)]
        chapter.add(
            Table(f"weight-mse_{info.name}", f"Weight MSE on {info.name}", headings, rows, scores.caption("weight_mse"))
        )
    write(scores, chapter, "weight_mse")
    chapter.findings += _reproduced(scores) + _claim_of_the_paper(scores)
    chapter.add(_leip_by_calibration(scores))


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


def _ratios(scores: Scores, conditions: list[Condition], first: str, second: str, metric: str) -> np.ndarray:
    means = np.array([[scores.mean(one, method, metric) for method in (first, second)] for one in conditions]).clip(
        ERROR_FLOOR
    )
    return (ratios := means[:, 0] / means[:, 1])[np.isfinite(ratios)]


def _leip_against_emq(scores: Scores, metric: str) -> list[str]:
    ratios = _ratios(scores, scores.conditions, "leip", "emq", metric)
    if not ratios.size:
        return []
    finding = (
        f"LEIP's {MEASURES[metric].noun} is {stats.gmean(ratios):.2f} of EMQ's as a geometric mean, and the lower "
        f"in {np.sum(ratios < 1)} of {counted(len(ratios), 'case')}."
    )
    shares = np.nan_to_num([scores.mean(one, "leip", "locked_out") for one in scores.conditions])
    if shares.max() >= 0.005:
        where = scores.label(scores.conditions[shares.argmax()])
        finding += f" It locked a class out of up to {shares.max():.0%} of the bags ({where})."
    return [finding]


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


def _with_published(scores: Scores) -> list[tuple[str, str, float, float]]:
    """Method, protocol, our figure and the published one."""
    return [
        (method, protocol, ours, theirs)
        for method, by_protocol in published()["label_shift"].items()
        for protocol, theirs in by_protocol.items()
        if np.isfinite(ours := scores.mean(Condition("cifar10-vgg", protocol), method, "median_weight_mse"))
    ]


def _reproduced(scores: Scores) -> list[str]:
    if not (pairs := _with_published(scores)):
        return []
    far = [method for method, _, ours, theirs in pairs if not 1 / _SAME_MAGNITUDE <= ours / theirs <= _SAME_MAGNITUDE]
    return [
        f"{len(pairs) - len(far)} of the {len(pairs)} published weight MSEs that ran are matched within a factor of "
        f"{_SAME_MAGNITUDE:g}" + (f"; the misses are of {', '.join(dict.fromkeys(far))}." if far else ".")
    ]


def _beside_published(scores: Scores) -> Table:
    rows = [[*names, f"{ours:.5f}", f"{theirs:.5f}"] for *names, ours, theirs in _with_published(scores)]
    caption = (
        "The median over bags, averaged over splits. Alexandari, Kundaje and Shrikumar (2020) pooled ten CIFAR-10 "
        "networks and cifar10-vgg is one of them, so expect their ordering and magnitude, not their digits. "
        "For uncalibrated emq the weights differ too: ours divide by the labels' prevalence, and the published figures "
        "fit weights that divide by the mean validation posterior."
    )
    columns = ["method", "protocol", "ours", "published"]
    return Table("published", "Median weight MSE, ours and published", columns, rows, caption, text_columns=2)


def _leip_over_emq(scores: Scores, dataset: str) -> dict[str, np.ndarray]:
    """For each calibration's suffix, the ratio of weight MSEs under each protocol."""
    conditions = [one for one in scores.conditions if one.dataset == dataset]
    suffixes = [
        name.removeprefix("leip")
        for name in scores.methods
        if name.startswith("leip") and f"emq{name[4:]}" in scores.methods
    ]
    return {suffix: _ratios(scores, conditions, f"leip{suffix}", f"emq{suffix}", "weight_mse") for suffix in suffixes}


def _leip_by_calibration(scores: Scores) -> Table:
    found = {info.name: _leip_over_emq(scores, info.name) for info in scores.section.datasets}
    rows = [
        [dataset, *(f"{stats.gmean(ratios):.2f}" if ratios.size else NO_VALUE for ratios in by_suffix.values())]
        for dataset, by_suffix in found.items()
        if by_suffix
    ]
    columns = [suffix.lstrip("-") or "uncalibrated" for suffix in next(iter(found.values()))]
    caption = "Under the same calibration, as a geometric mean over protocols. Below 1, LEIP is better."
    return Table("leip-over-emq", "LEIP's weight MSE over EMQ's", ["dataset", *columns], rows, caption)


def _claim_of_the_paper(scores: Scores) -> list[str]:
    counts = []
    for dataset in ("cifar10-vgg", "cifar10", "mnist"):
        if any(one.dataset == dataset for one in scores.conditions):
            ratios = np.concatenate([[], *_leip_over_emq(scores, dataset).values()])
            counts += [f"{np.sum(ratios < 1)} of {len(ratios)} on {dataset}"] if ratios.size else []
    claim = (
        "The LEIP paper claims to beat EM on CIFAR-10 and MNIST. Of the combinations of protocol and calibration "
        f"here, LEIP has the lower weight MSE in {', '.join(counts)}."
    )
    return [claim] if counts else []
