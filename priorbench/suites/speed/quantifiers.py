"""The quantifiers beside QuaPy's, on the same posteriors and bags."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from priorbench.core import quantifiers
from priorbench.core.protocols import UPP
from priorbench.suites.posteriors import Posteriors, SharedPosteriors, fit_on_posteriors
from priorbench.suites.speed.measuring import Row, compared, each_thread_count, import_peer, largest_difference
from priorbench.suites.splitting import Split
from priorbench.suites.tasks import Batch
from priorbench.suites.timing import interleaved_medians, timed

_N_BAGS = 1000
_PEER_SECONDS_A_ROUND = 2.0
_SOLVER_SLACK = 5e-3  # QuaPy's optimiser stops this far from the optimum
_TOLERANCE = {"LEIP": 1e-12, "EMQ": 1e-9, "CC": 1e-12, "PCC": 1e-9} | dict.fromkeys(
    ("ACC", "PACC", "KDEyML", "BBSEhard", "BBSEsoft"), _SOLVER_SLACK
)
_COMPARED = ("CC", "PCC", "ACC", "PACC", "EMQ", "KDEyML", "LEIP")


def _classified(batch: Batch) -> tuple[Split, Posteriors]:
    assert batch.data is not None
    split = Split(batch.data, batch.setting)
    return split, SharedPosteriors(split).of(LogisticRegression(max_iter=1000))


def _fit_ours(name: str, posteriors: Posteriors, labels: np.ndarray) -> Any:
    return fit_on_posteriors(getattr(quantifiers, name)(), posteriors.validation, labels)


def _fit_quapy(name: str, posteriors: Posteriors, labels: np.ndarray) -> tuple[Any, str]:
    module, peer = import_peer("quapy.method.aggregative", "QuaPy")
    return fit_on_posteriors(getattr(module, name)(), posteriors.validation, labels), peer


def _affordable(aggregate: Callable[[np.ndarray], Any], bags: np.ndarray) -> tuple[np.ndarray, str]:
    """The bags that a peer is timed on. It takes them one by one, so its time for all is in proportion."""
    aggregate(bags[0])
    seconds = timed(lambda: [aggregate(bag) for bag in bags[:3]])[1] / 3
    count = int(np.clip(_PEER_SECONDS_A_ROUND / seconds, min(20, len(bags)), len(bags)))
    note = "A peer that needs over two seconds a round is timed and checked on the first bags, and scaled up."
    return bags[:count], note if count < len(bags) else ""


def _has_ties(posteriors: np.ndarray) -> bool:
    """Whether different rows have equal confidence below 1, which QuaPy's LEIP takes in arbitrary order."""
    confidence = np.unique(posteriors, axis=0).max(axis=1)
    confidence = confidence[confidence < 1]
    return len(np.unique(confidence)) < len(confidence)


def _batched(
    name: str, batch: Batch, fit_peer: Callable[..., tuple[Any, str]] = _fit_quapy, tolerance: float = 0
) -> Iterator[Row]:
    split, posteriors = _classified(batch)
    bags = UPP(1000, _N_BAGS, random_state=batch.setting.seed).bags(split.y_test)
    ours = partial(_fit_ours(name, posteriors, split.y_train).aggregate_bags, posteriors.pool, bags)
    quantifier, peer = fit_peer(name, posteriors, split.y_train)
    tolerance = tolerance or (5e-3 if name == "LEIP" and _has_ties(posteriors.pool) else _TOLERANCE[name])
    some, note = _affordable(lambda bag: quantifier.aggregate(posteriors.pool[bag]), bags)
    gathered = posteriors.pool[some]  # outside the peer's time

    def theirs() -> list[np.ndarray]:
        return [quantifier.aggregate(rows) for rows in gathered]

    answers = theirs()
    for threads in each_thread_count():
        check = largest_difference(ours()[: len(some)], answers, tolerance, "a prevalence")
        seconds, part = interleaved_medians([ours, theirs])
        yield compared(threads, [seconds, part * len(bags) / len(some)], peer, check, note=note)


leip = partial(_batched, "LEIP")
emq = partial(_batched, "EMQ")
pacc = partial(_batched, "PACC")
kdey_ml = partial(_batched, "KDEyML")


class _MlquantifyEMQ:
    def __init__(self, module: Any, posteriors: Posteriors, labels: np.ndarray) -> None:
        self.call = partial(module.EMQ().aggregate, train_predictions=posteriors.validation, train_labels=labels)

    def aggregate(self, rows: np.ndarray) -> np.ndarray:
        estimate = self.call(rows)
        return np.array(list(estimate.values())) if isinstance(estimate, dict) else estimate


def emq_against_mlquantify(batch: Batch) -> Iterator[Row]:
    module, peer = import_peer("mlquantify.likelihood", "mlquantify")
    # It may stop after 7 passes, where QuaPy's makes 12.
    return _batched("EMQ", batch, lambda _, *data: (_MlquantifyEMQ(module, *data), peer), _SOLVER_SLACK)


def one_bag(batch: Batch) -> Iterator[Row]:
    split, posteriors = _classified(batch)
    rows = posteriors.pool[UPP(100, 1, random_state=batch.setting.seed).bags(split.y_test)[0]]
    for name, tolerance in _TOLERANCE.items():
        theirs, peer = _fit_quapy(name, posteriors, split.y_train)
        calls = [
            partial(one.aggregate, one.classify(rows)) for one in (_fit_ours(name, posteriors, split.y_train), theirs)
        ]
        for threads in each_thread_count():
            check = largest_difference(calls[0](), calls[1](), tolerance, "a prevalence")
            # Ten calls in a row, since one is too short for the clock.
            seconds = interleaved_medians([lambda call=call: [call() for _ in range(10)] for call in calls], 0.5)
            yield compared(threads, [each / 10 for each in seconds], peer, check, variant=name)


def whole_comparison(batch: Batch) -> Iterator[Row]:
    """Both sides fit one classifier, cross-validate it once and classify the pool once."""
    protocol = UPP(500, _N_BAGS, random_state=batch.setting.seed)

    def ours() -> np.ndarray:
        split, posteriors = _classified(batch)
        bags = protocol.bags(split.y_test)
        fitted = [_fit_ours(name, posteriors, split.y_train) for name in _COMPARED]
        return np.stack([one.aggregate_bags(posteriors.pool, bags) for one in fitted], axis=1)

    def fit_theirs() -> tuple[list[tuple[Any, np.ndarray]], np.ndarray]:
        split, posteriors = _classified(batch)
        fitted = [_fit_quapy(name, posteriors, split.y_train)[0] for name in _COMPARED]
        return [(one, one.classify(posteriors.pool)) for one in fitted], split.y_test

    def aggregate(bag: np.ndarray) -> list[np.ndarray]:
        return [one.aggregate(pool[bag]) for one, pool in classified]

    classified, labels = fit_theirs()
    some, note = _affordable(aggregate, protocol.bags(labels))
    answers = [aggregate(bag) for bag in some]
    peer = import_peer("quapy", "QuaPy")[1]
    for threads in each_thread_count():
        check = largest_difference(ours()[: len(some)], answers, _SOLVER_SLACK, "a prevalence")
        seconds, fitting, part = interleaved_medians([ours, fit_theirs, lambda: [aggregate(bag) for bag in some]])
        yield compared(threads, [seconds, fitting + part * _N_BAGS / len(some)], peer, check, note=note)
