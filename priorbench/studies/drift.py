"""Quantifiers on real bags, against the baselines of not adjusting and of assuming that nothing has changed."""

from collections import defaultdict

import numpy as np
from scipy.stats import gmean

from priorbench.common.wording import listing
from priorbench.reports.pages.chapter import Chapter
from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.pivot import standard_table
from priorbench.reports.tables.scores import Condition, Scores
from priorbench.reports.tables.table import Table
from priorbench.results import Outcome
from priorbench.results.measures import SHIFT_TEST_LEVEL
from priorbench.studies.published import published
from priorbench.suites.experiments.labelled_samples import SAMPLE_SIZES

BASELINE = "mlpe"
UNCORRECTED = "pcc"
_HEADLINED = ("bag-trained", "auto", "emq")
# What each dataset's own field reports: a title, a measure and its factor.
_FIELD_MEASURES = {
    "tweets-2": ("KLD", "mkld", 1),
    "tweets-5": ("earth mover's distance", "nmd", 4),
    "autopsy": ("CSMF accuracy", "csmf_accuracy", 1),
}


def write(scores: Scores, chapter: Chapter) -> None:
    """No mean over datasets: the baseline's error can be zero, and the datasets drift in unlike ways."""
    chapter.conclude(*_headline(scores), *_conclusion(scores))
    for condition in scores.conditions:
        chapter.findings += _finding(scores, condition)
    for metric in ("mae", "mrae", "shift_rejected"):
        leading = metric in ("mae", "shift_rejected")
        chapter.add(standard_table(scores, metric, leading=leading, keep_failed=metric == "mae"))
    chapter.add(_field_table(scores))
    chapter.add(_mosquito_table(scores))
    for at, method in enumerate(scores.with_metric("coverage")):
        chapter.add(_coverage_table(scores, method, f"coverage-{method}" if at else "coverage"))


def _headline(scores: Scores) -> list[str]:
    """The errors over PCC's, on the datasets that are tested on their own bags alone."""
    errors = {}
    for info in scores.section.datasets:
        own = [one for one in scores.conditions if one.dataset == info.name]
        if len(own) == 1 and info.protocol(own[0].protocol).bag_names and _errors(scores, own[0]).get(UNCORRECTED):
            errors[info.name] = _errors(scores, own[0])
    if len(errors) < 2:
        return []
    ratios = [
        f"{gmean([own[method] / own[UNCORRECTED] for own in errors.values()]):.2f} for {method}"
        for method in _HEADLINED
        if all(method in own for own in errors.values())
    ]
    if not ratios:
        return []
    where = f"On the real bags of {_in_words(list(errors))}"
    return [f"{where}, the MAE over that of {UNCORRECTED} is {_in_words(ratios)}, as geometric means."]


def _field_table(scores: Scores) -> Table:
    conditions = [one for one in scores.conditions if one.dataset in _FIELD_MEASURES and _errors(scores, one)]
    methods = [method for method in scores.methods if any(method in _errors(scores, one) for one in conditions)]
    rows = []
    for condition in conditions:
        title, metric, factor = _FIELD_MEASURES[condition.dataset]
        means = [factor * scores.mean(condition, method, metric) for method in methods]
        rows.append([condition.dataset, title, *(NO_VALUE if np.isnan(mean) else f"{mean:.3f}" for mean in means)])
    columns = ["dataset", "measure", *methods]
    caption = "More is better for CSMF accuracy, and less for the others."
    return Table("field-measures", "Each field's own measure", columns, rows, caption, text_columns=2, leading=False)


def _mosquito_table(scores: Scores) -> Table:
    rows = []
    for condition in scores.conditions:
        errors = _errors(scores, condition)
        if condition.dataset == "mosquitoes" and condition.protocol.startswith("app") and errors:
            shown = {min(errors, key=errors.__getitem__), "auto", UNCORRECTED} & errors.keys()
            found = [(errors[method], "ours", method) for method in shown]
            found += [(error, "published", method) for method, error in published()["mosquitoes"].items()]
            rows += [[method, source, f"{error:.4f}"] for error, source, method in sorted(found)]
    caption = (
        "Each bag is drawn from one context. The published figures are those of dos Reis, Maletzke, Silva and Batista "
        "(KDD 2018), on other draws."
    )
    columns = ["method", "figure", "MAE"]
    return Table("mosquitoes", "Mosquitoes, beside the published figures", columns, rows, caption, text_columns=2)


def _conclusion(scores: Scores) -> list[str]:
    """Who wins where. With one dataset, its own finding says that."""
    winners = defaultdict(list)
    for condition in scores.conditions:
        errors = _errors(scores, condition)
        if len(errors) > 1:
            winners[min(errors, key=errors.__getitem__)].append(_place(scores, condition))
    if sum(map(len, winners.values())) < 2:
        return []
    parts = [
        f"{'the training shares' if method == BASELINE else method} on {_in_words(labels)}"
        for method, labels in winners.items()
    ]
    return [f"The lowest MAE is that of {'; '.join(parts)}."]


def _place(scores: Scores, condition: Condition) -> str:
    """The dataset, and the protocol if it has several."""
    is_alone = sum(one.dataset == condition.dataset for one in scores.conditions) == 1
    return condition.dataset if is_alone else f"{condition.dataset} with {condition.protocol}"


def _in_words(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _errors(scores: Scores, condition: Condition) -> dict[str, float]:
    means = {method: scores.mean(condition, method, "mae") for method in scores.methods}
    return {method: mean for method, mean in means.items() if not np.isnan(mean)}


def _coverage_table(scores: Scores, method: str, name: str) -> Table:
    rows = []
    for condition in scores.conditions:
        found = [_checked_bags(one, condition.protocol) for one in scores.finished(condition.dataset, method)]
        if found and all(found):
            rows.append([scores.label(condition), *_coverage_cells(found)])
    columns = ["dataset", "bags", "if all got one", "pass the shift test", "on those"]
    columns += [f"with {size} labels" for size in SAMPLE_SIZES]
    caption = (
        f"How often the 95% intervals of {method} hold, with their mean width in brackets. Without labels, only a bag "
        "that passes the shift test gets one."
    )
    return Table(name, "Coverage with and without labels", columns, rows, caption)


def _checked_bags(outcome: Outcome, protocol: str) -> dict[str, np.ndarray]:
    """The raw outputs of the bags that have intervals. Empty if the record lacks one of them."""
    position = list(outcome.record.values).index(protocol)
    names = {f"{name}_{position}": name for name in ("true", "checked", "bounds", "shift_p", "sample_bounds")}
    arrays = {names[stored]: array for stored, array in outcome.arrays(*names).items()}
    return arrays | {"true": arrays["true"][arrays["checked"]]} if len(arrays) == len(names) else {}


def _coverage_cells(splits: list[dict[str, np.ndarray]]) -> list[str]:
    true, bounds, shift_p = (np.concatenate([one[name] for one in splits]) for name in ("true", "bounds", "shift_p"))
    passed = shift_p >= SHIFT_TEST_LEVEL
    cells = [f"{len(true):,}", _held(bounds, true), f"{passed.sum():,}", _held(bounds[passed], true[passed])]
    for at in range(len(SAMPLE_SIZES)):
        samples = [one["sample_bounds"][:, at] for one in splits]
        repeated = [one["true"].repeat(own.shape[1], axis=0) for one, own in zip(splits, samples, strict=True)]
        cells.append(_held(np.concatenate([np.concatenate(own) for own in samples]), np.concatenate(repeated)))
    return cells


def _held(bounds: np.ndarray, true: np.ndarray) -> str:
    if not len(true):
        return "–"
    is_inside = (bounds[..., 0] - 1e-12 <= true) & (true <= bounds[..., 1] + 1e-12)
    return f"{is_inside.mean():.0%} ({np.diff(bounds).mean():.2f})"


def _finding(scores: Scores, condition: Condition) -> list[str]:
    errors = _errors(scores, condition)
    if len(errors) < 2:
        return []
    others = sorted(errors.keys() - {BASELINE}, key=lambda method: (errors[method], method))
    best = f"{others[0]} ({errors[others[0]]:.3f})"
    if BASELINE not in errors:
        text = f"the lowest MAE is that of {best}."
    elif errors[BASELINE] < 1e-9:
        text = f"the shares never change, so all error comes from the features' shift. It is least for {best}."
    elif better := [method for method in others if errors[method] < errors[BASELINE]]:
        count = f"{len(better)} of {len(others)} methods"
        text = f"the training shares have an MAE of {errors[BASELINE]:.3f}. Lower is that of {count}, led by {best}."
    else:
        text = f"no method has a lower MAE than the training shares ({errors[BASELINE]:.3f}). Nearest is {best}."
    plain = errors.get(UNCORRECTED)
    if plain:
        worse = [f"{method} ({errors[method] / plain:.1f}×)" for method in others if errors[method] > 2 * plain]
        if worse:
            text += f" More than twice the error of {UNCORRECTED}: {listing(worse)}."
    tested = [one for one in others if not np.isnan(scores.mean(condition, one, "shift_rejected"))]
    if tested:
        text += f" The shift test fires on {scores.mean(condition, tested[0], 'shift_rejected'):.0%} of the bags."
    return [f"On {_place(scores, condition)}, {text}"]
