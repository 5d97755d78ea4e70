"""One suite's values, looked up by dataset, protocol and method."""

import copy
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from priorbench.common.wording import listing
from priorbench.reports.tables import significance, statistics
from priorbench.reports.tables.cells import NO_VALUE, Cell
from priorbench.reports.tables.verdicts import ERROR_FLOOR, ranks_by_dataset
from priorbench.results import MethodInfo, Outcome, Run, Section, Status
from priorbench.results.factors import CLASSIFIER
from priorbench.results.measures import Metric, measure_of
from priorbench.results.where import Where, choose

_EXACT = 1e-6  # an MAE that is only a solver's rounding


class Condition(NamedTuple):
    """Where methods are measured. Under one condition, all see the same splits and bags."""

    dataset: str
    protocol: str


class Scores:
    """The values of one section of a run."""

    def __init__(self, run: Run, section: Section) -> None:
        self.run = run
        self.section = section
        self.splits: int = max(info.splits.count for info in section.datasets)
        self.methods = [method.name for method in section.methods]
        self._datasets = {info.name: info for info in section.datasets}
        self._outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
        self._values: dict[tuple[Condition, str, Metric], np.ndarray] = {}
        self._bias_shares: dict[tuple[Condition, str], float] = {}
        protocols: dict[str, dict[str, None]] = {info.name: {} for info in section.datasets}
        for outcome in run.of(section):
            self._outcomes[outcome.dataset, outcome.method].append(outcome)
            protocols[outcome.dataset] |= dict.fromkeys(outcome.record.values)
        self.conditions = [Condition(name, label) for name, labels in protocols.items() for label in labels or [""]]

    def only(self, datasets: Collection[str]) -> "Scores":
        """The same scores, for these datasets alone. A name without a sweep's levels stands for all of them."""
        part = copy.copy(self)
        part.conditions = [one for one in self.conditions if self.is_called(one.dataset, datasets)]
        return part

    def is_called(self, dataset: str, names: Collection[str]) -> bool:
        return dataset in names or self._datasets[dataset].stem in names

    def where(self, levels: Where | None) -> "Scores":
        """The same scores, for the cases that have these levels."""
        if not levels:
            return self
        chosen = choose(self.section, list(self.conditions), levels)
        part = copy.copy(self)
        part.conditions = [Condition(*one) for one in chosen.conditions]
        part.methods = [method for method in self.methods if method in chosen.methods]
        return part

    def finished(self, dataset: str, method: str) -> list[Outcome]:
        return [outcome for outcome in self._outcomes.get((dataset, method), []) if outcome.ok]

    def values(self, condition: Condition, method: str, metric: Metric) -> np.ndarray:
        """One value for each split that has one."""
        key = (condition, method, metric)
        if key not in self._values:
            found = [outcome.value(condition.protocol, metric) for outcome in self.finished(condition.dataset, method)]
            self._values[key] = np.array([value for value in found if value is not None])
        return self._values[key]

    def mean(self, condition: Condition, method: str, metric: Metric) -> float:
        """NaN unless every split has a value, since a mean over the splits that survived is not comparable."""
        values = self.values(condition, method, metric)
        return float(values.mean()) if len(values) == self.n_splits(condition.dataset) else np.nan

    def centre(self, condition: Condition, method: str, metric: Metric) -> float:
        """What a table shows: the mean, or the median of times."""
        mean = self.mean(condition, method, metric)
        is_time = measure_of(metric).is_time and not np.isnan(mean)
        return float(np.median(self.values(condition, method, metric))) if is_time else mean

    def bias_share(self, condition: Condition, method: str) -> float:
        """See `significance.bias_share`. It is 1 for bags that are groups or times, whose errors can be related."""
        if (condition, method) not in self._bias_shares:
            share = 1.0
            if not self._datasets[condition.dataset].protocol(condition.protocol).bag_names:
                splits = [one.prevalences(condition.protocol) for one in self.finished(condition.dataset, method)]
                n_bags = min(len(true) for true, _ in splits)
                share = significance.bias_share(*np.stack([np.stack(one)[:, :n_bags] for one in splits], axis=1))
            self._bias_shares[condition, method] = share
        return self._bias_shares[condition, method]

    def absence(self, dataset: str, method: str) -> Cell:
        """What a table shows in place of a value."""
        statuses = [one.record.status for one in self._outcomes.get((dataset, method), []) if not one.ok]
        if not statuses:
            return Cell(NO_VALUE)
        return Cell("n/a" if statuses[0] is Status.NOT_APPLICABLE else statuses[0].value, np.nan)

    def applies(self, method: str) -> bool:
        """False if every task of it, on these datasets, said that it does not apply."""
        statuses = {one.record.status for at in self.conditions for one in self._outcomes.get((at.dataset, method), [])}
        return statuses != {Status.NOT_APPLICABLE}

    def best_first(self, metric: Metric, methods: Sequence[str]) -> list[str]:
        """Under a single condition, the methods in the order of the measure. Otherwise as they are."""
        sign = measure_of(metric).sign
        if len(self.conditions) > 1 or not sign:
            return list(methods)
        losses = [sign * self.centre(self.conditions[0], method, metric) for method in methods]
        return [methods[at] for at in np.argsort(losses, kind="stable")]

    def n_splits(self, dataset: str) -> int:
        return self._datasets[dataset].splits.count if dataset in self._datasets else 1

    def stems(self, conditions: Sequence[Condition]) -> np.ndarray:
        """The dataset behind each condition. A sweep's variants of one are a single piece of evidence."""
        return np.array([self._datasets[one.dataset].stem for one in conditions])

    @property
    def level(self) -> str:
        """That of the quantifiers' intervals, such as "95%"."""
        return f"{100 * self.section.settings.get('level', 0.95):g}%"

    @property
    def has_several_protocols(self) -> bool:
        """Whether some dataset has more than one."""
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
        shown = [info for info in self.section.methods if info.name in self.methods]
        used = {info.chosen_classifier for info in shown}
        first = next((str(level) for level in self.section.sweep.get(CLASSIFIER, ()) if level in used), "")
        for info in sorted(shown, key=lambda one: (one.chosen_classifier or first) != first):
            groups[info.chosen_classifier or first].append(info)
        twins = [apart_from_classifier(info) for info in shown]
        for classifier, infos in list(groups.items())[1:]:
            if len(infos) == 1 and twins.count(apart_from_classifier(infos[0])) == 1:
                next(iter(groups.values())).extend(groups.pop(classifier))
        return {classifier: [info.name for info in infos] for classifier, infos in groups.items()}

    def on_suite_classifier(self) -> list[str]:
        return next(iter(self.by_classifier().values()), [])

    def with_metric(self, metric: Metric, methods: Sequence[str] | None = None) -> list[str]:
        """The methods that have a value of it anywhere."""
        chosen = self.methods if methods is None else methods
        return [method for method in chosen if any(self.values(one, method, metric).size for one in self.conditions)]

    def complete(
        self, metric: Metric, methods: Sequence[str] | None = None
    ) -> tuple[list[Condition], list[str], np.ndarray]:
        """The conditions that ran, the methods with every value there, and their means, conditions by methods."""
        chosen = list(self.methods if methods is None else methods)
        means = np.array([[self.mean(one, method, metric) for method in chosen] for one in self.conditions])
        means = means.reshape(len(self.conditions), len(chosen))
        ran = ~np.isnan(means).all(axis=1)
        whole = ~np.isnan(means[ran]).any(axis=0) & ran.any()
        conditions = [one for one, keep in zip(self.conditions, ran, strict=True) if keep]
        return conditions, [method for method, keep in zip(chosen, whole, strict=True) if keep], means[ran][:, whole]

    def for_ratios(
        self, metric: Metric, methods: Sequence[str] | None = None
    ) -> tuple[list[Condition], list[str], np.ndarray]:
        """As `complete`, without the conditions under which some method is exact, unless that leaves none.

        A ratio to an error of zero would decide a geometric mean alone.
        """
        conditions, whole, means = self.complete(metric, methods)
        kept = [at for at, one in enumerate(conditions) if not self.has_exact_method(one)] or range(len(conditions))
        return [conditions[at] for at in kept], whole, means[kept].clip(ERROR_FLOOR)

    def has_exact_method(self, condition: Condition) -> bool:
        return any(self.mean(condition, method, "mae") < _EXACT for method in self.methods)

    def ranking(self, metric: Metric, methods: Sequence[str] | None = None) -> statistics.Ranking | None:
        """The ranks of the methods that have every value. A dataset counts once, however many protocols it has."""
        conditions, whole, means = self.complete(metric, methods)
        if len(whole) < 2:
            return None
        return statistics.rank_methods(ranks_by_dataset(measure_of(metric), means, self.stems(conditions)), whole)

    def footnotes(self, datasets: Collection[str] | None = None) -> tuple[str, ...]:
        """What a reader must know about the data: the datasets' caveats, and the classes that were dropped."""
        infos = [info for info in self.section.datasets if not datasets or {info.name, info.stem} & set(datasets)]
        infos = list({info.stem: info for info in infos}.values())
        dropped = [f"{info.stem} ({len(info.dropped_classes):,})" for info in infos if info.dropped_classes]
        caveats: dict[str, list[str]] = defaultdict(list)
        for info in infos:
            caveats[info.caveat].append(info.stem)
        notes = [f"{listing(names)}: {caveat}" for caveat, names in caveats.items() if caveat]
        return (*notes, f"Rare classes were dropped from {listing(dropped)}.") if dropped else tuple(notes)


def apart_from_classifier(info: MethodInfo) -> tuple[str, str]:
    """A key that is equal for one quantifier, with one setting, over different classifiers."""
    return info.entry, repr(sorted(item for item in info.factors.items() if item[0] != CLASSIFIER))
