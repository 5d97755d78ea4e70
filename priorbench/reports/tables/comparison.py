"""What changed between two runs, beyond noise."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import stats

from priorbench.reports.tables.cells import NO_VALUE
from priorbench.reports.tables.numbers import duration, ratio, significant
from priorbench.reports.tables.significance import LEVEL
from priorbench.reports.tables.statistics import MIN_SPLITS
from priorbench.reports.tables.table import Table
from priorbench.results import Run

_ROUNDING = 1e-6
_TIMING_FACTOR = 1.5
_TIMING_FLOOR_SECONDS = 0.01
_MEMORY_FACTOR = 1.1

Key = tuple[str, str, str, str, str]  # section, dataset, method, protocol, metric


def _values(results: Run) -> dict[Key, dict[int, float]]:
    found: dict[Key, dict[int, float]] = defaultdict(dict)
    for one in results.outcomes:
        for protocol, metrics in one.record.values.items():
            for metric, value in metrics.items():
                found[one.section.name, one.dataset, one.method, protocol, metric][one.split] = value
    return found


def _statuses(results: Run) -> dict[tuple[str, str, str], str]:
    found: dict[tuple[str, str, str], set[str]] = defaultdict(set)
    for one in results.outcomes:
        found[one.section.name, one.dataset, one.method].add(one.record.status.value)
    return {task: ", ".join(sorted(statuses)) for task, statuses in found.items()}


def _welch(first: np.ndarray, second: np.ndarray) -> float:
    """The p-value for two sets of splits that were drawn independently."""
    if np.ptp(first) == np.ptp(second) == 0:
        return float(first[0] == second[0])
    summaries = (value for side in (first, second) for value in (side.mean(), side.std(ddof=1), len(side)))
    return float(stats.ttest_ind_from_stats(*summaries, equal_var=False).pvalue)


def _timing_changed(metric: str, first: np.ndarray, second: np.ndarray) -> bool:
    low, high = sorted([np.median(first), np.median(second)])
    if metric.endswith("_bytes"):
        return high > _MEMORY_FACTOR * low
    # The speed suite's figures are medians of many rounds. Others are single readings, of a thousand bags or a fit.
    of_a_bag = dict.fromkeys(("bag_seconds", "predict_seconds"), _TIMING_FLOOR_SECONDS / 1000)
    floor = {"ours_seconds": 0, "peer_seconds": 0, **of_a_bag}.get(metric, _TIMING_FLOOR_SECONDS)
    apart = first.max() < second.min() or second.max() < first.min()
    return apart and high > _TIMING_FACTOR * low and high - low > floor


def _circumstances(results: Run) -> dict[str, Any]:
    found: dict[str, Any] = dict(results.manifest.environment)
    for section in results.manifest.sections:
        found |= {f"{section.name}: {key}": value for key, value in section.settings.items()}
        found |= {f"{section.name}: hash of {info.name}": info.sha256[:12] for info in section.datasets}
    return found


def _differences(before: dict[Any, Any], after: dict[Any, Any]) -> list[list[str]]:
    return [
        [key if isinstance(key, str) else ", ".join(key), str(before.get(key, NO_VALUE)), str(after.get(key, NO_VALUE))]
        for key in before | after
        if before.get(key) != after.get(key)
    ]


def compare_runs(before: Run, after: Run) -> list[Table]:
    values = _values(before), _values(after)
    splits = [
        {(one.name, info.name): info.splits.identity for one in run.manifest.sections for info in one.datasets}
        for run in (before, after)
    ]
    shared = [key for key in values[0] if key in values[1]]
    timings: list[list[str]] = []
    changed: list[tuple[Key, np.ndarray, np.ndarray]] = []
    resampled: list[tuple[Key, np.ndarray, np.ndarray]] = []
    for key in shared:
        same_splits = splits[0][key[:2]] == splits[1][key[:2]]
        common = sorted(values[0][key].keys() & values[1][key].keys())
        first, second = (
            np.array([run[key][split] for split in (common if same_splits and common else run[key])]) for run in values
        )
        if key[-1].endswith(("_seconds", "_bytes")):
            if _timing_changed(key[-1], first, second):
                a = np.median(first)
                b = np.median(second)
                show = duration if key[-1].endswith("_seconds") else significant
                timings.append([", ".join(key[:4]), key[4], show(a), show(b), ratio(b / a) if a else NO_VALUE])
        elif not same_splits or not common:
            resampled.append((key, first, second))
        elif not np.allclose(first, second, rtol=_ROUNDING, atol=1e-12):
            changed.append((key, first, second))
    testable = [one for one in resampled if min(len(one[1]), len(one[2])) >= MIN_SPLITS]
    if testable:
        adjusted = stats.false_discovery_control([_welch(first, second) for _, first, second in testable])
        changed += [one for one, p in zip(testable, adjusted, strict=True) if p < LEVEL]
    metrics = [
        [", ".join(key[:4]), key[4], significant(a.mean(), 4), significant(b.mean(), 4), f"{b.mean() - a.mean():+.3g}"]
        for key, a, b in changed
    ]
    rule = (
        "On the same splits any change beyond rounding counts; on other splits, one that a t-test finds at a 5% "
        "false discovery rate."
    )
    untested = len(resampled) - len(testable)
    if untested:
        rule += f" {untested} values are from other splits, and too few of them to judge."
    pace = f"A timing counts when its median changed by {_TIMING_FACTOR:g}× or more and no two splits overlap."
    tables = [
        Table(
            "metrics",
            "Metrics that changed",
            ["task", "metric", "A", "B", "change"],
            metrics,
            f"{len(shared)} values are in both runs. {rule}",
            2,
        ),
        Table("timings", "Timings that changed", ["task", "timing", "A", "B", "B over A"], timings, pace, 2),
        Table(
            "tasks",
            "Tasks whose status changed",
            ["task", "A", "B"],
            _differences(_statuses(before), _statuses(after)),
            text_columns=3,
        ),
        Table(
            "environment",
            "Environment and settings that differ",
            ["item", "A", "B"],
            _differences(_circumstances(before), _circumstances(after)),
            text_columns=3,
        ),
    ]
    return [table if table.rows else replace(table, title=f"{table.title}: none") for table in tables]
