"""The one loop over bags. A test, a search, a back-test and `estimate` all evaluate a quantifier here."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from priorbench.suites.experiments import adapter, contract
from priorbench.suites.experiments.bags import Bags
from priorbench.suites.experiments.split import Pool
from priorbench.suites.experiments.timing import spent_on, timed

Arrays = dict[str, np.ndarray]


class PreparedPool(NamedTuple):
    """A pool after the work that all of its bags share."""

    pool: Pool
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
    _last: PreparedPool | None = field(default=None, init=False, repr=False)

    def prepare(self, pool: Pool, purpose: str) -> PreparedPool:
        """The last pool is kept, since several protocols draw from it."""
        if self._last is None or self._last.pool is not pool:
            inputs = self.inputs(pool)
            predicted = inputs.argmax(axis=1) if self.reads_posteriors and pool.labels is not None else None
            state, seconds = timed(partial(self.fitted.prepare, inputs, pool.units), purpose)
            self._last = PreparedPool(pool, predicted, state, seconds)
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
    method: FittedMethod, chunks: Iterable[Bags], checks: Sequence[Check] = (), purpose: str = "method"
) -> Evaluation:
    """Estimate the shares of every bag, and run the checks. The time is booked under `purpose`."""
    parts: dict[str, list[np.ndarray]] = defaultdict(list)
    seconds: dict[str, float] = defaultdict(float)
    pool_seconds: dict[str, float] = {}
    done = 0
    for bags in _booked_as_drawing(iter(chunks)):
        prepared = method.prepare(bags.pool, purpose)
        pool_seconds[bags.pool.key] = prepared.seconds
        answer, taken = timed(partial(method.fitted.estimate, prepared.state, bags.rows), purpose)
        seconds["estimate_seconds"] += taken
        parts["true"].append(bags.true)
        parts["estimated"].append(adapter.checked_distributions(answer, bags.true.shape, "prevalence vector"))
        parts["sizes"].append(np.full(len(bags.rows), bags.rows.shape[1]))
        for check in checks:
            chosen = _chosen(bags, check.positions, done)
            if len(chosen.rows):
                found, taken = timed(partial(check.run, method.fitted.quantifier, prepared, chosen), "measures")
                for name, array in found.items():
                    parts[name].append(array)
                if check.timing:
                    seconds[check.timing] += taken
        done += len(bags.rows)
    seconds["pool_seconds"] = sum(pool_seconds.values())
    seconds["bag_seconds"] = (seconds.pop("estimate_seconds") + seconds["pool_seconds"]) / done
    return Evaluation({name: np.concatenate(arrays) for name, arrays in parts.items()}, dict(seconds))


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
