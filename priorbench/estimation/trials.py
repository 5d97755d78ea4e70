"""The error to expect: on bags drawn from the labelled rows, or on their own groups and later times."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from priorbench.common.wording import counted
from priorbench.datasets import take_rows
from priorbench.errors import InputError
from priorbench.estimation.methods import TRIAL_BAGS, Method
from priorbench.suites.experiments import grouping
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.rehearsals import rehearsals
from priorbench.suites.experiments.splitters import TimeSplits

# From the one that trusts label shift most, through the classifier's own view, to the one that ignores the bag.
CANDIDATES = ("auto", "pacc", "cc", "pcc", "mlpe")
_PERIODS = 3
_TESTED_SHARE = 0.5
_FEWEST_ROWS = 50
_FEWEST_BAGS = 3


class _Round(NamedTuple):
    """Methods are fitted on `rows` of the experiment's training rows, and tried on `bags` of a pool."""

    experiment: Experiment
    rows: Any
    posteriors: np.ndarray
    features: Any
    labels: np.ndarray
    bags: Sequence[np.ndarray] | np.ndarray

    def errors(self, method: Method) -> np.ndarray:
        fitted = method.fit(self.experiment, self.rows)
        state = fitted.prepare(self.features if method.reads_features else self.posteriors)
        true = [np.bincount(self.labels[bag], minlength=self.posteriors.shape[1]) / len(bag) for bag in self.bags]
        return np.vstack([fitted.estimate(state, bag[None]) for bag in self.bags]) - true


@dataclass(frozen=True)
class Trial:
    errors: dict[str, np.ndarray]  # method -> (bags, classes)
    bag_size: int  # the median
    description: str

    def mae(self, method: str) -> float:
        return float(np.abs(self.errors[method]).mean())

    @property
    def best(self) -> str:
        """The training shares cannot follow a change that the trial lacked, so their lead must be significant."""
        first, *others = sorted(self.errors, key=self.mae)
        if first != "mlpe" or not others:
            return first
        leads = (np.abs(self.errors[others[0]]) - np.abs(self.errors[first])).mean(axis=1)
        is_clear = leads.mean() > stdtrit(len(leads) - 1, 0.95) * leads.std(ddof=1) / len(leads) ** 0.5
        return first if is_clear else others[0]

    def bounds(self, method: str, shares: np.ndarray, n_rows: int) -> np.ndarray:
        """shares ± t √(mean squared error), with the further chance of a bag that is smaller than the trial's."""
        errors = self.errors[method]
        chance = np.maximum(shares * (1 - shares), 1 / n_rows) * max(0.0, 1 / n_rows - 1 / self.bag_size)
        margin = stdtrit(len(errors), 0.975) * np.sqrt(np.square(errors).mean(axis=0) + chance)
        return np.stack([shares - margin, shares + margin], axis=1).clip(0, 1)


def validate(method: Method, experiment: Experiment, classifier: Any) -> Trial:
    """On bags of all manner of shares, drawn from each half of the rows after a fit on the other."""
    shared = experiment.posteriors(classifier)
    rounds = []
    for part in rehearsals(TRIAL_BAGS, experiment):
        for pool, bags, _ in part.chunks():
            labels = np.asarray(pool.labels)
            rounds.append(_Round(experiment, part.rows, part.posteriors(shared, pool), pool.features(), labels, bags))
    return _tried([method], rounds, "drawn from the labelled rows with random shares")


def back_test(methods: Sequence[Method], experiment: Experiment, classifier: Any, time: str | None) -> Trial:
    if time is not None:
        rounds = list(_later_times(experiment, classifier, time))
        return _tried(methods, rounds, f"from the later half of {time!r}, each after a fit on earlier rows")
    rounds = list(_other_groups(experiment, classifier))
    return _tried(methods, rounds, f"by {experiment.setting.splitter.group!r}, each after a fit on other groups")


def _tried(methods: Sequence[Method], rounds: list[_Round], how: str) -> Trial:
    sizes = [len(bag) for one in rounds for bag in one.bags]
    if len(sizes) < _FEWEST_BAGS:
        raise InputError(
            f"a back-test needs {_FEWEST_BAGS} bags, but there are {len(sizes)} {how}. "
            "Name a column with more values, or none."
        )
    errors = {method.name: np.vstack([one.errors(method) for one in rounds]) for method in methods}
    size = int(np.median(sizes))
    about = "about " * (len(set(sizes)) > 1)
    return Trial(errors, size, f"{counted(len(sizes), 'bag')} of {about}{counted(size, 'row')}, {how}")


def _later_times(experiment: Experiment, classifier: Any, time: str) -> Iterator[_Round]:
    setting = experiment.setting
    dataset = experiment.split.dataset
    splitter = TimeSplits(setting.splitter.n_folds, _TESTED_SHARE, time, group=setting.splitter.group)
    splitter = splitter.fitted_to(dataset, _PERIODS, setting.seeds)
    for at in range(splitter.design(_PERIODS, setting.seeds).count):
        period = Experiment(
            experiment.data, replace(setting, splitter=splitter, seeds=replace(setting.seeds, split=at))
        )
        split = period.split
        bags = _joined(grouping.members(dataset, time, "time", split.test_rows))
        posteriors = period.posteriors(classifier).of(split.test_pool)
        yield _Round(period, slice(None), posteriors, split.X_test, split.y_test, bags)


def _other_groups(experiment: Experiment, classifier: Any) -> Iterator[_Round]:
    """The folds keep groups whole, so the posteriors that the final fit needs anyway serve for all of them."""
    split = experiment.split
    posteriors = experiment.posteriors(classifier).validation()
    for kept, held in split.folds():
        groups = grouping.members(split.dataset, str(split.setting.splitter.group), "group", split.train_rows[held])
        features = take_rows(split.X_train, held)
        yield _Round(experiment, kept, posteriors[held], features, split.y_train[held], _joined(groups))


def _joined(groups: dict[str, np.ndarray]) -> list[np.ndarray]:
    """Small groups join the next ones, or their errors would be those of single rows."""
    bags: list[np.ndarray] = []
    for rows in groups.values():
        if bags and len(bags[-1]) < _FEWEST_ROWS:
            rows = np.concatenate([bags.pop(), rows])
        bags.append(rows)
    return [*bags[:-2], np.concatenate(bags[-2:])] if len(bags[-1]) < _FEWEST_ROWS else bags
