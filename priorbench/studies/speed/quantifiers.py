"""The quantifiers beside QuaPy's, on the same posteriors and bags."""

import dataclasses
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from priorbench.core import quantifiers
from priorbench.core.kernels.runtime.blas import one_blas_thread
from priorbench.core.protocols import UPP
from priorbench.studies.speed.agreement import against_quapy, answer_of, worst_of
from priorbench.studies.speed.measuring import Check, Row, compared, each_thread_count, import_peer, largest_difference
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quapy_classes import fit_on_posteriors
from priorbench.suites.experiments.split import Split
from priorbench.suites.experiments.timing import interleaved_medians, timed

_N_BAGS = 1000
_PEER_SECONDS_A_ROUND = 1.0
_FEWEST_PEER_BAGS = 6
_COMPARED = ("CC", "PCC", "ACC", "PACC", "EMQ", "KDEyML", "LEIP")
_ALL = (*_COMPARED, "BBSEhard", "BBSEsoft")
_SCALED_UP = (
    f"A peer that needs over a second for {_N_BAGS} bags is timed and checked on as many as fit in a second, at least "
    f"{_FEWEST_PEER_BAGS}, and scaled up."
)


class Posteriors(NamedTuple):
    validation: np.ndarray
    pool: np.ndarray


def _classified(experiment: Experiment) -> tuple[Split, Posteriors]:
    """Afresh at each call, since it is a part of what some benchmarks time."""
    fresh = dataclasses.replace(experiment)
    shared = fresh.posteriors(LogisticRegression(max_iter=1000))
    with one_blas_thread():  # as in a suite: scikit-learn's fit is many times slower with two pools of threads
        return fresh.split, Posteriors(shared.validation(), shared.of(fresh.split.test_pool))


def _built(module: Any, name: str) -> Any:
    """With its defaults, but for the one method that draws random numbers: both sides must draw the same."""
    return getattr(module, name)(**({"random_state": 0} if name == "KDEyHD" else {}))


def _fit_ours(name: str, posteriors: Posteriors, labels: np.ndarray) -> Any:
    return _built(quantifiers, name).fit_posteriors(posteriors.validation, labels)


def _fit_quapy(name: str, posteriors: Posteriors, labels: np.ndarray) -> tuple[Any, str]:
    module, peer = import_peer("quapy.method.aggregative", "QuaPy")
    return fit_on_posteriors(_built(module, name), posteriors.validation, labels), peer


def _affordable(aggregate: Callable[[np.ndarray], Any], bags: np.ndarray) -> np.ndarray:
    """The bags that a peer is timed on. It takes them one by one, so its time for all is in proportion."""
    aggregate(bags[0])
    seconds = timed(lambda: [aggregate(bag) for bag in bags[:2]])[1] / 2
    return bags[: max(_FEWEST_PEER_BAGS, int(_PEER_SECONDS_A_ROUND / seconds))]


def _checked_runs(
    ours: Callable[[], np.ndarray], check: Callable[[np.ndarray], Check], *theirs: Callable[[], object]
) -> Iterator[tuple[int, list[float], Check]]:
    """At each thread count, the seconds of ours and of each of `theirs`, and the check of our answer."""
    checked = np.empty(0)
    verdict = None
    for threads in each_thread_count():
        answer = ours()
        if verdict is None or not np.array_equal(answer, checked):  # a check costs as much as a round
            checked = answer
            verdict = check(answer)
        yield threads, interleaved_medians([ours, *theirs], 0.5), verdict


def _batched(
    name: str,
    experiment: Experiment,
    fit_peer: Callable[..., tuple[Any, str]] = _fit_quapy,
    check: Callable = against_quapy,
) -> Iterator[Row]:
    split, posteriors = _classified(experiment)
    ours = _fit_ours(name, posteriors, split.y_train)
    (theirs, peer) = fit_peer(name, posteriors, split.y_train)
    inputs = theirs.classify(posteriors.pool) if fit_peer is _fit_quapy else posteriors.pool
    return _on_bags(experiment, partial(ours.aggregate_bags, posteriors.pool), theirs, inputs, peer, check)


def _on_features(name: str, experiment: Experiment) -> Iterator[Row]:
    module, peer = import_peer("quapy.method.non_aggregative", "QuaPy")
    split = experiment.split
    ours, theirs = (_built(one, name).fit(split.X_train, split.y_train) for one in (quantifiers, module))
    pool = split.test_pool.features()
    return _on_bags(experiment, partial(ours.aggregate_bags, pool), theirs, pool, peer, against_quapy)


def _on_bags(
    experiment: Experiment, ours: Callable, theirs: Any, inputs: np.ndarray, peer: str, check: Callable
) -> Iterator[Row]:
    """Our time includes the work on the pool. The peer's rows are gathered from `inputs` outside its time."""
    bags = UPP(1000, _N_BAGS, random_state=experiment.setting.seeds.seed).bags(experiment.split.y_test)
    answer = answer_of(theirs)
    some = inputs[_affordable(lambda bag: answer(inputs[bag]), bags)]
    for threads, (seconds, part), verdict in _checked_runs(
        partial(ours, bags),
        lambda estimates: check(theirs, some, estimates[: len(some)]),
        lambda: [answer(rows) for rows in some],
    ):
        yield compared(threads, [seconds, part * len(bags) / len(some)], peer, verdict, note=_SCALED_UP)


leip = partial(_batched, "LEIP")
emq = partial(_batched, "EMQ")
pacc = partial(_batched, "PACC")
kdey_ml = partial(_batched, "KDEyML")
hdy = partial(_batched, "HDy")
dys = partial(_batched, "DyS")
smm = partial(_batched, "SMM")
dmy = partial(_batched, "DMy")
kdey_hd = partial(_batched, "KDEyHD")
kdey_cs = partial(_batched, "KDEyCS")
t50 = partial(_batched, "T50")
max_threshold = partial(_batched, "MAX")
x_threshold = partial(_batched, "X")
ms = partial(_batched, "MS")
ms2 = partial(_batched, "MS2")
hdx = partial(_on_features, "DMx")


def edy(experiment: Experiment) -> Iterator[Row]:
    import_peer("quadprog", "quadprog")  # QuaPy asks for it only at the first bag
    return _batched("EDy", experiment)


def edx(experiment: Experiment) -> Iterator[Row]:
    import_peer("quadprog", "quadprog")
    return _on_features("EDx", experiment)


def emq_against_mlquantify(experiment: Experiment) -> Iterator[Row]:
    module, peer = import_peer("mlquantify.likelihood", "mlquantify")

    def fit(_: str, posteriors: Posteriors, labels: np.ndarray) -> tuple[Any, str]:
        quantifier = module.EMQ()
        quantifier.train_predictions_ = posteriors.validation
        quantifier.train_labels_ = labels
        return quantifier, peer

    def check(quantifier: Any, bags: np.ndarray, estimates: np.ndarray) -> Check:
        answers = [list(one.values()) if isinstance(one, dict) else one for one in map(quantifier.aggregate, bags)]
        # It is timed as it comes, and then makes from 7 to 100 passes where we make from 12 to 1000.
        return largest_difference(estimates, answers, 5e-3, "a prevalence (the peer stops sooner)")

    return _batched("EMQ", experiment, fit, check)


def _ten_times(quantifier: Any, inputs: np.ndarray) -> np.ndarray:
    """One call is too short for the clock."""
    for _ in range(10):
        estimate = quantifier.aggregate(inputs)
    return estimate[None]


def one_bag(experiment: Experiment) -> Iterator[Row]:
    split, posteriors = _classified(experiment)
    rows = posteriors.pool[UPP(100, 1, random_state=experiment.setting.seeds.seed).bags(split.y_test)[0]]
    for name in _ALL:
        theirs, peer = _fit_quapy(name, posteriors, split.y_train)
        inputs = theirs.classify(rows)
        calls = [partial(_ten_times, one, inputs) for one in (_fit_ours(name, posteriors, split.y_train), theirs)]
        for threads, seconds, check in _checked_runs(calls[0], partial(against_quapy, theirs, [inputs]), calls[1]):
            yield compared(threads, [each / 10 for each in seconds], peer, check, variant=name)


def whole_comparison(experiment: Experiment) -> Iterator[Row]:
    """Both sides fit one classifier, cross-validate it once and classify the pool once. Only we draw the bags."""
    protocol = UPP(500, _N_BAGS, random_state=experiment.setting.seeds.seed)

    def ours() -> np.ndarray:
        split, posteriors = _classified(experiment)
        bags = protocol.bags(split.y_test)
        fitted = [_fit_ours(name, posteriors, split.y_train) for name in _COMPARED]
        return np.array([one.aggregate_bags(posteriors.pool, bags) for one in fitted])

    def fit_theirs() -> tuple[list[tuple[Any, np.ndarray]], np.ndarray]:
        split, posteriors = _classified(experiment)
        fitted = [_fit_quapy(name, posteriors, split.y_train)[0] for name in _COMPARED]
        return [(one, one.classify(posteriors.pool)) for one in fitted], split.y_test

    def aggregate(bag: np.ndarray) -> list[np.ndarray]:
        return [one.aggregate(pool[bag]) for one, pool in classified]

    def check(estimates: np.ndarray) -> Check:
        pairs = zip(classified, estimates[:, : len(some)], strict=True)
        return worst_of([against_quapy(one, pool[some], own) for (one, pool), own in pairs])

    classified, labels = fit_theirs()
    some = _affordable(aggregate, protocol.bags(labels))
    peer = import_peer("quapy", "QuaPy")[1]
    for threads, (seconds, fitting, part), verdict in _checked_runs(
        ours, check, fit_theirs, lambda: [aggregate(bag) for bag in some]
    ):
        yield compared(threads, [seconds, fitting + part * _N_BAGS / len(some)], peer, verdict, note=_SCALED_UP)
