"""What the suites about LEIP add: its lead over EMQ, its paper's claim, and the published label-shift table."""

from itertools import permutations

import numpy as np
from scipy import stats

from priorbench.common.wording import counted
from priorbench.reports.pages import quantifiers
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.pivot import pivot
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.table import Table
from priorbench.reports.tables.verdicts import ERROR_FLOOR
from priorbench.results.measures import MEASURES
from priorbench.results.table_options import TableOptions
from priorbench.studies.published import published

_SAME_MAGNITUDE = 2.0


def write(scores: Scores, chapter: Chapter, metric: str = "mae") -> None:
    quantifiers.write(scores, chapter, metric)
    chapter.findings[1:1] = _leip_against_emq(scores, metric)


def write_label_shift(scores: Scores, chapter: Chapter) -> None:
    chapter.add(_beside_published(scores))
    for info in scores.section.datasets:
        options = TableOptions(
            rows=["method"],
            columns=["protocol"],
            methods=scores.methods,
            datasets=[info.name],
            test="bags",  # these splits share most of their test rows, so a test across them tells nothing
            name=f"weight-mse_{info.name}",
            title=f"Weight MSE on {info.name}",
        )
        chapter.add(pivot(scores, "weight_mse", options))
    write(scores, chapter, "weight_mse")
    chapter.conclude(*_reproduced(scores), *_claim_of_the_paper(scores))
    chapter.add(_leip_by_calibration(scores))


def _ratios(scores: Scores, conditions: list[Condition], first: str, second: str, metric: str) -> np.ndarray:
    means = np.array([[scores.mean(one, method, metric) for method in (first, second)] for one in conditions])
    means = means.reshape(len(conditions), 2).clip(ERROR_FLOOR)
    ratios = means[:, 0] / means[:, 1]
    return ratios[np.isfinite(ratios)]


def _leip_against_emq(scores: Scores, metric: str) -> list[str]:
    ratios = _ratios(scores, scores.for_ratios(metric)[0], "leip", "emq", metric)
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


def _with_published(scores: Scores) -> list[tuple[str, str, float, float]]:
    """Method, protocol, our figure and the published one."""
    return [
        (method, protocol, ours, theirs)
        for method, by_protocol in published()["label_shift"].items()
        for protocol, theirs in by_protocol.items()
        if np.isfinite(ours := scores.mean(Condition("cifar10-vgg", protocol), method, "median_weight_mse"))
    ]


def _reproduced(scores: Scores) -> list[str]:
    pairs = _with_published(scores)
    if not pairs:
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
    """For each calibration, the ratio of weight MSEs under each protocol."""
    conditions = [one for one in scores.conditions if one.dataset == dataset]
    return {
        str(leip.factors.get("calib", "uncalibrated")): _ratios(scores, conditions, leip.name, emq.name, "weight_mse")
        for leip, emq in permutations(scores.section.methods, 2)
        if (leip.family, emq.family) == ("leip", "emq")
        and leip.factors == emq.factors
        and set(leip.factors) <= {"calib", "classifier"}
        and not leip.chosen_classifier
    }


def _leip_by_calibration(scores: Scores) -> Table:
    found = {info.name: _leip_over_emq(scores, info.name) for info in scores.section.datasets}
    rows = [
        [dataset, *(f"{stats.gmean(ratios):.2f}" if ratios.size else NO_VALUE for ratios in by_calibration.values())]
        for dataset, by_calibration in found.items()
        if by_calibration
    ]
    columns = next(iter(found.values()))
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
