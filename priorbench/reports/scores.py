"""One section's values, arranged for comparison, and the tables that compare methods."""

import copy
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from priorbench.common.wording import counted, listing
from priorbench.measures import MEASURES, Estimates, Measure, Predictions
from priorbench.reports import statistics
from priorbench.reports.cells import NO_VALUE, Cell
from priorbench.reports.table import Table
from priorbench.reports.text import show, significant
from priorbench.reports.verdicts import Evidence, mark_ties, mean_and_rank, rank_cells, ranks_by_dataset
from priorbench.results import MethodInfo, Outcome, Results, Section, Status


class Condition(NamedTuple):
    dataset: str
    protocol: str


class Scores:
    def __init__(self, results: Results, section: Section) -> None:
        self.results = results
        self.section = section
        self.splits: int = max(info.splits.count for info in section.datasets)
        self.methods = [method.name for method in section.methods]
        self._datasets = {info.name: info for info in section.datasets}
        self._outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        self._values: dict[tuple[Condition, str, str], np.ndarray] = {}
        protocols: dict[str, dict[str, None]] = {info.name: {} for info in section.datasets}
        for outcome in results.of(section):
            self._outcomes[outcome.dataset, outcome.method].append(outcome)
            protocols[outcome.dataset] |= dict.fromkeys(outcome.record.values)
        self.conditions = [Condition(name, label) for name, labels in protocols.items() for label in labels or [""]]

    def only(self, datasets: Collection[str]) -> "Scores":
        part = copy.copy(self)
        part.conditions = [one for one in self.conditions if one.dataset in datasets]
        return part

    def finished(self, dataset: str, method: str) -> list[Outcome]:
        return [outcome for outcome in self._outcomes.get((dataset, method), []) if outcome.ok]

    def values(self, condition: Condition, method: str, metric: str) -> np.ndarray:
        """One value for each split that has one."""
        key = (condition, method, metric)
        if key not in self._values:
            found = (one.record.values.get(condition.protocol, {}) for one in self.finished(condition.dataset, method))
            self._values[key] = np.array([metrics[metric] for metrics in found if metric in metrics])
        return self._values[key]

    def mean(self, condition: Condition, method: str, metric: str) -> float:
        """NaN unless every split has a value, since a mean over the splits that survived is not comparable."""
        values = self.values(condition, method, metric)
        return float(values.mean()) if len(values) == self.n_splits(condition.dataset) else np.nan

    def centre(self, condition: Condition, method: str, metric: str) -> float:
        """What a table shows: the mean, or the median of times."""
        mean = self.mean(condition, method, metric)
        is_time = MEASURES[metric].is_time and not np.isnan(mean)
        return float(np.median(self.values(condition, method, metric))) if is_time else mean

    def absence(self, dataset: str, method: str) -> Cell:
        """What a table shows in place of a value."""
        statuses = [one.record.status for one in self._outcomes.get((dataset, method), []) if not one.ok]
        word = NO_VALUE if not statuses else "n/a" if statuses[0] is Status.NOT_APPLICABLE else statuses[0].value
        return Cell(word, np.nan)

    def n_splits(self, dataset: str) -> int:
        return self._datasets[dataset].splits.count if dataset in self._datasets else 1

    def stems(self, conditions: Sequence[Condition]) -> np.ndarray:
        """The dataset behind each condition. A sweep's variants of one are a single piece of evidence."""
        return np.array([self._datasets[one.dataset].stem for one in conditions])

    @property
    def has_several_protocols(self) -> bool:
        """On some dataset."""
        return len({one.dataset for one in self.conditions}) < len(self.conditions)

    def label(self, condition: Condition) -> str:
        """The dataset, and the protocol where a dataset has several."""
        return ", ".join(filter(None, condition)) if self.has_several_protocols else condition.dataset

    def by_classifier(self) -> dict[str, list[str]]:
        """The methods to compare with each other: those on one classifier. The suite's own is "", and comes first.

        A method that is alone on its classifier, and has no twin on another, joins the first group.
        """
        groups: dict[str, list[MethodInfo]] = defaultdict(list)
        # Where the classifier is swept, the methods that need none stand with the first.
        first = str(self.section.sweep.get("classifier", [""])[0])
        for info in sorted(self.section.methods, key=lambda one: (one.classifier or first) != first):
            groups[info.classifier or first].append(info)
        twins = [apart_from_classifier(info) for info in self.section.methods]
        for classifier, infos in list(groups.items())[1:]:
            if len(infos) == 1 and twins.count(apart_from_classifier(infos[0])) == 1:
                next(iter(groups.values())).extend(groups.pop(classifier))
        return {classifier: [info.name for info in infos] for classifier, infos in groups.items()}

    def on_suite_classifier(self) -> list[str]:
        return next(iter(self.by_classifier().values()), [])

    def with_metric(self, metric: str, methods: Sequence[str] | None = None) -> list[str]:
        chosen = self.methods if methods is None else methods
        return [method for method in chosen if any(self.values(one, method, metric).size for one in self.conditions)]

    def complete(
        self, metric: str, methods: Sequence[str] | None = None
    ) -> tuple[list[Condition], list[str], np.ndarray]:
        """The conditions that ran, the methods with every value there, and their means, conditions by methods."""
        chosen = list(self.methods if methods is None else methods)
        means = np.array([[self.mean(one, method, metric) for method in chosen] for one in self.conditions])
        means = means.reshape(len(self.conditions), len(chosen))
        ran = ~np.isnan(means).all(axis=1)
        whole = ~np.isnan(means[ran]).any(axis=0) & ran.any()
        conditions = [one for one, keep in zip(self.conditions, ran, strict=True) if keep]
        return conditions, [method for method, keep in zip(chosen, whole, strict=True) if keep], means[ran][:, whole]

    def evidence(self, condition: Condition, metric: str, methods: Sequence[str], test: str | None = None) -> Evidence:
        """The values of the methods that have every split. `test` overrides the unit that the splitter asks for."""
        measure = MEASURES[metric]
        design = self._datasets[condition.dataset].splits
        whole = [method for method in methods if not np.isnan(self.mean(condition, method, metric))]
        if (test or design.unit) != "bags":
            return Evidence(measure, design, "splits", {one: self.values(condition, one, metric) for one in whole})
        values: dict[str, np.ndarray] = {}
        for method in whole:
            parts = [_within(one, condition.protocol, measure) for one in self.finished(condition.dataset, method)]
            known = [part for part in parts if part is not None]
            if len(known) == len(parts):
                values[method] = np.concatenate(known)
        return Evidence(measure, design, "bags" if measure.of_bags else "test rows", values)

    def ranking(self, metric: str, methods: Sequence[str] | None = None) -> statistics.Ranking | None:
        """A dataset counts once, however many protocols it has."""
        conditions, whole, means = self.complete(metric, methods)
        if len(whole) < 2:
            return None
        return statistics.rank_methods(ranks_by_dataset(MEASURES[metric], means, self.stems(conditions)), whole)

    def cells(
        self,
        condition: Condition,
        metric: str,
        methods: Sequence[str],
        *,
        digits: int | None = None,
        test: str | None = None,
    ) -> list[str]:
        """The methods' cells, as rivals. They bring their intervals, marks and legend into any table."""
        measure = MEASURES[metric]
        dataset = condition.dataset
        evidence = self.evidence(condition, metric, methods, None if test == "none" else test)
        n_classes = max(2, len(self._datasets[dataset].classes))
        whole = {}
        others = {}
        for method in methods:
            if not np.isnan(centre := self.centre(condition, method, metric)):
                whole[method] = show(measure, centre, evidence.interval(method, n_classes), digits)
            elif (values := self.values(condition, method, metric)).size:
                # Its number stays out of a CSV, where nothing would tell it from a mean over all splits.
                text = f"{show(measure, values.mean(), digits=digits)} ({len(values)} of {self.n_splits(dataset)})"
                others[method] = Cell(text, np.nan)
            else:
                others[method] = self.absence(dataset, method)
        rank_cells(measure, list(whole.values()))
        if test != "none":
            mark_ties(evidence, whole)
        return [(whole | others)[method] for method in methods]

    def caption(self, metric: str, test: str | None = None) -> str:
        designs = [self._datasets[one.dataset].splits for one in self.conditions]
        splits = " or ".join(dict.fromkeys(one.description or counted(one.count, "split") for one in designs))
        if self.section.kind == "quantification" and not self.has_several_protocols:
            protocols = dict.fromkeys(one.protocol for one in self.conditions if one.protocol)
            splits += f", with bags from {' or '.join(protocols)}" * bool(protocols)
        measure = MEASURES[metric]
        if measure.is_time:
            return f"Median over {splits}, without compilation."
        units = [(None if test == "none" else test) or one.unit for one in designs]
        caption = f"Mean over {splits}." if self.splits > 1 else f"On {splits}."
        if any(u == "splits" and one.count < statistics.MIN_SPLITS for u, one in zip(units, designs, strict=True)):
            caption += f" Intervals and marks need {statistics.MIN_SPLITS} splits." * (test != "none")
        if "bags" in units and (measure.of_rows or (measure.of_bags and measure.over_bags is np.mean)):
            caption += f" Uncertainty is over {'bags' if measure.of_bags else 'test rows'}, not over training sets."
        return caption

    def footnotes(self, datasets: Collection[str] | None = None) -> tuple[str, ...]:
        infos = [info for info in self.section.datasets if not datasets or {info.name, info.stem} & set(datasets)]
        infos = list({info.stem: info for info in infos}.values())
        dropped = [f"{info.stem} ({len(info.dropped_classes):,})" for info in infos if info.dropped_classes]
        caveats: dict[str, list[str]] = defaultdict(list)
        for info in infos:
            caveats[info.caveat].append(info.stem)
        notes = [f"{listing(names)}: {caveat}" for caveat, names in caveats.items() if caveat]
        return (*notes, f"Rare classes were dropped from {listing(dropped)}.") if dropped else tuple(notes)

    def table(
        self, metric: str, methods: Sequence[str] | None = None, *, leading: bool = False, keep_failed: bool = False
    ) -> Table | None:
        """Conditions by methods, over their mean and rank. None when no method has the metric."""
        measure = MEASURES[metric]
        chosen = (
            list(self.methods if methods is None else methods) if keep_failed else self.with_metric(metric, methods)
        )
        if not chosen:
            return None
        rows = [[self.label(condition), *self.cells(condition, metric, chosen)] for condition in self.conditions]
        means = np.array([[self.centre(one, method, metric) for method in chosen] for one in self.conditions])
        closing = mean_and_rank(measure, means, self.stems(self.conditions).tolist(), rows)
        footer = [[name, *cells] for name, cells in closing.items()]
        name = metric.replace("_", "-")
        columns = ["dataset", *chosen]
        return Table(name, measure.title, columns, rows, self.caption(metric), leading=leading, footer=footer)


def apart_from_classifier(info: MethodInfo) -> tuple[str, str]:
    """Equal for twins: one quantifier, with one setting, over different classifiers."""
    return info.base, repr(sorted(item for item in info.factors.items() if item[0] != "classifier"))


def _within(outcome: Outcome, protocol: str, measure: Measure) -> np.ndarray | None:
    """A value for each bag or test row, where the measure is their mean."""
    if measure.of_rows:
        stored = outcome.arrays("labels", "predicted", "posteriors")
        return measure.of_rows(Predictions(stored["labels"], stored["predicted"], stored.get("posteriors"), None))
    if not measure.of_bags or measure.over_bags is not np.mean:
        return None
    at = list(outcome.record.values).index(protocol)
    true, estimated, train, *sizes = outcome.arrays(
        f"true_{at}", f"estimated_{at}", "train_prevalence", f"sizes_{at}"
    ).values()
    if measure.is_smoothed and not sizes:  # format 1 stored none
        return None
    return measure.of_bags(Estimates.of(true, estimated, train, sizes[0] if sizes else np.full(len(true), np.nan)))


def describe_test(ranking: statistics.Ranking) -> str:
    datasets = counted(ranking.n_datasets, "dataset")
    if ranking.p_value is None or ranking.critical_difference is None:
        return f"{datasets}: too few for a Friedman test, which needs {statistics.MIN_DATASETS}"
    return (
        f"Friedman test over {datasets}: p = {significant(ranking.p_value, 2)}, and average ranks must differ by "
        f"{ranking.critical_difference:.2f} to count"
    )
