"""The error to expect: on bags drawn from the labelled rows, or on their own groups and later times."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from priorbench.common.wording import counted
from priorbench.core.protocols import UPP, FewRowsWarning, bag_prevalences
from priorbench.errors import InputError
from priorbench.estimation.methods import TRIAL_BAGS, NamedRecipe
from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.evaluate import evaluate
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Pool
from priorbench.suites.experiments.splitters import TimeSplits
from priorbench.suites.experiments.validation import ValidationSet, validation_sets

# From the one that trusts label shift most, through the classifier's own view, to the one that ignores the bag.
CANDIDATES = ("auto", "pacc", "bag-trained", "cc", "pcc", "mlpe")
_PERIODS = 3
_TESTED_SHARE = 0.5
_FEWEST_ROWS = 50
_FEWEST_BAGS = 3
_PRICE_OF_INTERVALS = 1.05  # how much more error auto may have than bag-trained, which has none
_BAGS_A_CONTEXT = 10


@dataclass(frozen=True)
class Trial:
    """The errors of some methods on bags whose shares are known."""

    errors: dict[str, np.ndarray]  # method -> (bags, classes)
    bag_size: int  # the median
    description: str

    def mae(self, method: str) -> float:
        return float(np.abs(self.errors[method]).mean())

    @property
    def best(self) -> str:
        """The method with the least error, with two exceptions.

        `auto` has intervals, so it takes the place of `bag-trained` if it is nearly as good. The training shares cannot
        follow a change that the trial lacked, so their lead must be significant.
        """
        chosen = min(self.errors.keys() - {"mlpe"}, key=lambda name: (self.mae(name), name))
        if chosen == "bag-trained" and self.mae("auto") <= _PRICE_OF_INTERVALS * self.mae(chosen):
            chosen = "auto"
        return "mlpe" if "mlpe" in self.errors and self._leads("mlpe", chosen) else chosen

    def _leads(self, rival: str, method: str) -> bool:
        """By a one-sided paired t-test at 5%."""
        leads = (np.abs(self.errors[method]) - np.abs(self.errors[rival])).mean(axis=1)
        return bool(leads.mean() > stdtrit(len(leads) - 1, 0.95) * leads.std(ddof=1) / len(leads) ** 0.5)


def validate(method: NamedRecipe, experiment: Experiment) -> Trial:
    """On bags of all manner of shares, drawn from each half of the rows after a fit on the other."""
    sets = validation_sets(TRIAL_BAGS, experiment)
    return _tried([method], sets, "drawn from the labelled rows with random shares")


def back_test(methods: Sequence[NamedRecipe], experiment: Experiment, time: str | None) -> Trial:
    """On the data's contexts if it has a column of those, else on its later times, and else on its groups."""
    if experiment.data.column is not None:
        how = f"drawn from one {experiment.data.column!r} each with random shares, after a fit on other rows"
        return _tried(methods, list(_known_contexts(experiment, experiment.data.column)), how)
    if time is not None:
        sets = list(_later_times(experiment, time))
        return _tried(methods, sets, f"from the later half of {time!r}, each after a fit on earlier rows")
    sets = list(_other_groups(experiment))
    return _tried(methods, sets, f"by {experiment.setting.splitter.group!r}, each after a fit on other groups")


def _tried(methods: Sequence[NamedRecipe], sets: list[ValidationSet], how: str) -> Trial:
    sizes = [len(bag) for one in sets for chunk in one.chunks() for bag in chunk.rows]
    if len(sizes) < _FEWEST_BAGS:
        raise InputError(
            f"a back-test needs {_FEWEST_BAGS} samples, but there are {len(sizes)} {how}. "
            "Name a column with more values, or none."
        )
    errors = {method.name: np.vstack([_errors(method, one) for one in sets]) for method in methods}
    size = int(np.median(sizes))
    about = "about " if len(set(sizes)) > 1 else ""
    return Trial(errors, size, f"{counted(len(sizes), 'sample')} of {about}{counted(size, 'row')}, {how}")


def _errors(method: NamedRecipe, on: ValidationSet) -> np.ndarray:
    fit = method.recipe.fit(on.experiment, on.rows)
    arrays = evaluate(fit.method, on.chunks()).arrays
    return arrays["estimated"] - arrays["true"]


def _later_times(experiment: Experiment, time: str) -> Iterator[ValidationSet]:
    setting = experiment.setting
    dataset = experiment.split.dataset
    splitter = TimeSplits(setting.splitter.n_folds, _TESTED_SHARE, time=time, group=setting.splitter.group)
    splitter = splitter.fitted_to(dataset, _PERIODS, setting.seeds)
    for at in range(splitter.design(_PERIODS, setting.seeds).count):
        seeds = replace(setting.seeds, split=at)
        period = Experiment(experiment.data, replace(setting, splitter=splitter, seeds=seeds))
        times = grouping.members(dataset, time, "time", period.split.test_rows)
        yield ValidationSet(period, _as_chunks(period.split.test_pool, times, period.split.n_classes))


def _other_groups(experiment: Experiment) -> Iterator[ValidationSet]:
    """The folds keep groups whole, so the posteriors that the final fit needs anyway serve for all of them."""
    split = experiment.split
    for kept, held in split.folds():
        groups = grouping.members(split.dataset, str(split.setting.splitter.group), "group", split.train_rows[held])
        yield ValidationSet(experiment, _as_chunks(split.training_pool(held), groups, split.n_classes), kept)


def _known_contexts(experiment: Experiment, column: str) -> Iterator[ValidationSet]:
    """Bags of all manner of shares, each from one context's rows in one half of the labelled rows."""
    split = experiment.split
    protocol = UPP(experiment.bag_size, _BAGS_A_CONTEXT, random_state=split.seeds("tuning"))
    for kept, held in split.tuning_parts():
        pool = split.training_pool(held)
        labels = split.y_train[held]
        contexts = grouping.members(split.dataset, column, "group", split.train_rows[held]).values()
        with warnings.catch_warnings(action="ignore", category=FewRowsWarning):
            drawn = [rows[protocol.bags(labels[rows])] for rows in contexts if np.ptp(labels[rows])]
        chunks = [Bags(pool, bags, bag_prevalences(labels, bags, split.n_classes)) for bags in drawn]
        yield ValidationSet(experiment, chunks.copy, kept)


def _as_chunks(pool: Pool, groups: dict[str, np.ndarray], n_classes: int) -> Callable[[], list[Bags]]:
    labels = np.asarray(pool.labels)
    chunks = [Bags(pool, rows[None], bag_prevalences(labels, rows[None], n_classes)) for rows in _joined(groups)]
    return lambda: chunks


def _joined(groups: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Small groups join the next ones, or their errors would be those of single rows."""
    bags: list[np.ndarray] = []
    for rows in groups.values():
        if bags and len(bags[-1]) < _FEWEST_ROWS:
            rows = np.concatenate([bags.pop(), rows])
        bags.append(rows)
    return [*bags[:-2], np.concatenate(bags[-2:])] if len(bags[-1]) < _FEWEST_ROWS else bags
