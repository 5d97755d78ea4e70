"""One section's values, arranged for comparison, and the tables that compare methods."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from priorbench.measures import MEASURES
from priorbench.reports import statistics
from priorbench.reports.table import NO_VALUE, Strong, Table
from priorbench.reports.text import show, significant
from priorbench.results import Outcome, Results, Section, Status
from priorbench.wording import counted

BEST, TIED = "*", "†"


class Condition(NamedTuple):
    dataset: str
    protocol: str


class Scores:
    def __init__(self, results: Results, section: Section) -> None:
        self.results, self.section = results, section
        self.splits: int = max(info.splits.count for info in section.datasets)
        self.methods = [method.name for method in section.methods]
        self._outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        protocols: dict[str, dict[str, None]] = {info.name: {} for info in section.datasets}
        for outcome in results.of(section):
            self._outcomes[outcome.dataset, outcome.method].append(outcome)
            protocols[outcome.dataset] |= dict.fromkeys(outcome.record.values)
        self.conditions = [Condition(name, label) for name, labels in protocols.items() for label in labels or [""]]

    def finished(self, dataset: str, method: str) -> list[Outcome]:
        return [outcome for outcome in self._outcomes.get((dataset, method), []) if outcome.ok]

    def values(self, condition: Condition, method: str, metric: str) -> np.ndarray:
        """One value for each split that has one."""
        found = (one.record.values.get(condition.protocol, {}) for one in self.finished(condition.dataset, method))
        return np.array([metrics[metric] for metrics in found if metric in metrics])

    def mean(self, condition: Condition, method: str, metric: str) -> float:
        """NaN unless every split has a value, since a mean over the splits that survived is not comparable."""
        values = self.values(condition, method, metric)
        return float(values.mean()) if len(values) == self.n_splits(condition.dataset) else np.nan

    def absence(self, dataset: str, method: str) -> str:
        """What a table shows in place of a value."""
        statuses = [one.record.status for one in self._outcomes.get((dataset, method), []) if not one.ok]
        return NO_VALUE if not statuses else "n/a" if statuses[0] is Status.NOT_APPLICABLE else statuses[0].value

    def overlap(self, dataset: str) -> float:
        return self.section.dataset(dataset).splits.overlap

    def n_splits(self, dataset: str) -> int:
        return next((info.splits.count for info in self.section.datasets if info.name == dataset), 1)

    def label(self, condition: Condition) -> str:
        return (
            f"{condition.dataset}, {condition.protocol}"
            if self.section.kind == "quantification" and condition.protocol
            else condition.dataset
        )

    def on_suite_classifier(self) -> list[str]:
        """The quantifiers to compare with each other. One on another classifier is compared with its own kind."""
        own = [info.name for info in self.section.methods if not info.classifier]
        return [info.name for info in self.section.methods if not info.classifier or info.base not in own]

    def with_metric(self, metric: str, methods: Sequence[str] | None = None) -> list[str]:
        chosen = self.methods if methods is None else methods
        return [method for method in chosen if any(self.values(one, method, metric).size for one in self.conditions)]

    def complete(
        self, metric: str, methods: Sequence[str] | None = None
    ) -> tuple[list[Condition], list[str], np.ndarray]:
        """The conditions that ran, the methods with every value there, and their means, conditions by methods."""
        chosen = list(self.methods if methods is None else methods)
        means = np.array([[self.mean(one, method, metric) for method in chosen] for one in self.conditions])
        ran = ~np.isnan(means).all(axis=1)
        whole = ~np.isnan(means[ran]).any(axis=0) & ran.any()
        conditions = [one for one, keep in zip(self.conditions, ran, strict=True) if keep]
        return conditions, [method for method, keep in zip(chosen, whole, strict=True) if keep], means[ran][:, whole]

    def differs(self, condition: Condition, metric: str, methods: Sequence[str], reference: str) -> dict[str, bool]:
        """For each method, all of which have every split, whether it can be told from `reference`."""
        values = np.array([self.values(condition, method, metric) for method in methods])
        found = statistics.distinguishable(values, methods.index(reference), self.overlap(condition.dataset))
        return dict(zip(methods, found.tolist(), strict=True))

    def _marks(self, condition: Condition, metric: str, methods: Sequence[str]) -> dict[str, str]:
        sign = MEASURES[metric].sign
        losses = {m: round(sign * mean, 12) for m in methods if not np.isnan(mean := self.mean(condition, m, metric))}
        if not sign or self.n_splits(condition.dataset) < statistics.MIN_SPLITS or len(losses) < 2:
            return {}
        best = min(losses, key=losses.__getitem__)
        differs = self.differs(condition, metric, list(losses), best)
        return {m: BEST if loss == losses[best] else TIED for m, loss in losses.items() if not differs[m]}

    def ranking(self, metric: str, methods: Sequence[str] | None = None) -> statistics.Ranking | None:
        """A dataset counts once, however many protocols it has."""
        conditions, whole, means = self.complete(metric, methods)
        if len(whole) < 2:
            return None
        ranks = stats.rankdata((MEASURES[metric].sign * means).round(12), axis=1)
        datasets = np.array([one.dataset for one in conditions])
        by_dataset = np.array([ranks[datasets == name].mean(axis=0) for name in dict.fromkeys(datasets)])
        return statistics.rank_methods(by_dataset, whole)

    def cells(self, condition: Condition, metric: str, methods: Sequence[str]) -> list[str]:
        measure, marks = MEASURES[metric], self._marks(condition, metric, methods)
        cells: list[str] = []
        for method in methods:
            values = self.values(condition, method, metric)
            if not values.size:
                cells.append(self.absence(condition.dataset, method))
                continue
            has_interval = len(values) >= statistics.MIN_SPLITS
            centre = np.median(values) if MEASURES[metric].is_time else values.mean()
            text = show(
                measure,
                centre,
                statistics.half_width(values, self.overlap(condition.dataset)) if has_interval else None,
            )
            if len(values) < (planned := self.n_splits(condition.dataset)):
                text += f" ({len(values)} of {planned})"
            cells.append(Strong(text + marks[method]) if method in marks else text)
        return cells

    def caption(self, metric: str) -> str:
        if MEASURES[metric].is_time:
            return f"Median over {counted(self.splits, 'split')}, without compilation."
        if self.splits < statistics.MIN_SPLITS:
            return (
                f"Mean over {counted(self.splits, 'split')}: too few splits for intervals or tests, so nothing is "
                f"marked. They need {statistics.MIN_SPLITS}."
            )
        marks = f" {BEST} is the best, and {TIED} cannot be told from it (paired, Holm-corrected, 5%)."
        return f"Mean over {self.splits} splits, with its 95% interval.{marks if MEASURES[metric].sign else ''}"

    def table(
        self, metric: str, methods: Sequence[str] | None = None, *, leading: bool = False, keep_failed: bool = False
    ) -> Table | None:
        """Conditions by methods, or None when no method has the metric."""
        chosen = (
            list(self.methods if methods is None else methods) if keep_failed else self.with_metric(metric, methods)
        )
        if not chosen:
            return None
        rows = [[self.label(condition), *self.cells(condition, metric, chosen)] for condition in self.conditions]
        return Table(
            metric.replace("_", "-"),
            MEASURES[metric].title,
            ["dataset", *chosen],
            rows,
            self.caption(metric),
            leading=leading,
        )


def describe_test(ranking: statistics.Ranking) -> str:
    datasets = counted(ranking.n_datasets, "dataset")
    if ranking.p_value is None or ranking.critical_difference is None:
        return f"{datasets}: too few for a Friedman test, which needs {statistics.MIN_DATASETS}"
    return (
        f"Friedman test over {datasets}: p = {significant(ranking.p_value, 2)}, and average ranks must differ by "
        f"{ranking.critical_difference:.2f} to count"
    )
