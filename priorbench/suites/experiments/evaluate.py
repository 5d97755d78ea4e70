"""The one loop over bags. A test, a search, a back-test and `estimate` all evaluate a quantifier here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priorbench.suites.experiments import contract, quapy_classes
from priorbench.suites.experiments.answers import checked_estimates, find_failing_bag, naming_the_bag
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.split import Pool
from priorbench.suites.experiments.timing import spent_on, timed

Arrays = dict[str, np.ndarray]


class PreparedPool(NamedTuple):
    """A pool after the work that all of its bags share."""

    pool: Pool
    inputs: Any  # what the quantifier's `predict` takes
    predicted: np.ndarray | None  # the classifier's label for each row, if the quantifier reads posteriors
    state: Any  # what the quantifier made of the pool
    seconds: float


@dataclass
class FittedMethod:
    """A fitted quantifier, with the way from a pool to what it reads."""

    fitted: contract.Fitted
    inputs: Callable[[Pool], Any]
    fit_seconds: float = 0.0
    reads_posteriors: bool = False  # or else features
    owns_classifier: bool = False  # then its fit's time includes a classifier's
    _last: PreparedPool | None = field(default=None, init=False, repr=False)

    def prepare(self, pool: Pool, purpose: str) -> PreparedPool:
        """The last pool is kept, since several protocols draw from it."""
        if self._last is None or self._last.pool is not pool:
            inputs = self.inputs(pool)
            predicted = inputs.argmax(axis=1) if self.reads_posteriors and pool.labels is not None else None
            outputs, reading = timed(partial(self.fitted.classify, inputs), purpose)
            state, seconds = timed(partial(self.fitted.prepare, outputs, pool.units), purpose)
            if not self.owns_classifier:
                seconds += reading
            self._last = PreparedPool(pool, inputs, predicted, state, seconds)
        return self._last


class Check(NamedTuple):
    """Something to find out about bags beside their shares, such as their intervals."""

    run: Callable[[Any, PreparedPool, Bags], Arrays]  # from the quantifier, to arrays with an entry for each bag
    positions: np.ndarray | None = None  # of the bags to check; by default all
    timing: str = ""  # the name to keep its seconds under


class Evaluation(NamedTuple):
    """`arrays` has `true`, `estimated` and `sizes`, and what the checks gave."""

    arrays: Arrays
    seconds: dict[str, float]


def evaluate(
    method: FittedMethod,
    chunks: Iterable[Bags],
    checks: Sequence[Check] = (),
    purpose: str = "method",
    *,
    scores_labels: bool = False,
    name: Callable[[int], str] = "bag {}".format,
) -> Evaluation:
    """Estimate the shares of every bag, and run the checks. The time is booked under `purpose`.

    `scores_labels` adds `corrected_accuracy`. An error gets a note with the `name` of its bag, from the bag's position.
    """
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    pool_seconds: dict[str, float] = {}
    done = 0
    for bags in _booked_as_drawing(iter(chunks)):
        with naming_the_bag(bags, done, name), quapy_classes.in_this_process(method.fitted.quantifier):
            prepared = method.prepare(bags.pool, purpose)
            pool_seconds[bags.pool.key] = prepared.seconds
            found, taken = _estimates(method.fitted, prepared, bags, purpose, scores_labels)
            seconds["estimate_seconds"] += taken
            for check in checks:
                chosen = _chosen(bags, check.positions, done)
                if len(chosen.rows):
                    more, taken = timed(partial(check.run, method.fitted.quantifier, prepared, chosen), "measures")
                    found |= more
                    if check.timing:
                        seconds[check.timing] += taken
        for key, array in found.items():
            parts[key].append(array)
        done += len(bags.rows)
    seconds["pool_seconds"] = sum(pool_seconds.values())
    seconds["bag_seconds"] = (seconds.pop("estimate_seconds") + seconds["pool_seconds"]) / done
    return Evaluation({key: np.concatenate(arrays) for key, arrays in parts.items()}, dict(seconds))


def _estimates(
    fitted: contract.Fitted, prepared: PreparedPool, bags: Bags, purpose: str, scores_labels: bool
) -> tuple[Arrays, float]:
    """A chunk's arrays, and the seconds of its estimates. Those leave the labels out, which few methods give."""
    labels = bags.pool.labels if scores_labels else None
    estimate = partial(fitted.estimate, prepared.state)
    try:
        if labels is None:
            answer, seconds = timed(partial(estimate, bags.rows), purpose)
        else:
            work = partial(fitted.estimate_and_label, prepared.inputs, prepared.state, bags.rows)
            (answer, corrected), seconds = timed(work, purpose)
    except Exception as error:
        find_failing_bag(error, estimate, bags.rows)
        raise
    sizes = np.full(len(bags.rows), bags.rows.shape[1])
    arrays = {"true": bags.true, "estimated": checked_estimates(answer, bags), "sizes": sizes}
    if labels is not None:
        with spent_on("measures"):
            arrays["corrected_accuracy"] = (corrected() == labels[bags.rows]).mean(axis=1)
    return arrays, seconds


def _chosen(bags: Bags, positions: np.ndarray | None, start: int) -> Bags:
    """Those bags of a chunk that are at `positions`, when the chunk begins at `start`."""
    if positions is None:
        return bags
    picked = positions[(positions >= start) & (positions < start + len(bags.rows))] - start
    return Bags(bags.pool, bags.rows[picked], bags.true[picked])


def _booked_as_drawing(chunks: Iterator[Bags]) -> Iterator[Bags]:
    while True:
        with spent_on("bags"):
            bags = next(chunks, None)
        if bags is None:
            return
        yield bags
