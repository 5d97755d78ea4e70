"""Each kernel beside the least that its work could take: its multiply-adds at BLAS's pace, or one look at its rows."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from priorbench.core.ard import ARDClassifier
from priorbench.core.kernels.quantify.emq import MIN_PASSES
from priorbench.core.protocols import UPP
from priorbench.core.quantifiers import EMQ, LEIP, PACC, KDEyML
from priorbench.core.quantifiers.counting import class_shares, mean_posteriors
from priorbench.core.quantifiers.inputs import check_bags, check_posteriors
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.timing import interleaved_medians
from priorbench.suites.spec.catalogue import DOCUMENTED_ARD
from priorbench.suites.speed.measuring import Check, Row, compared, each_thread_count, largest_difference

_SIDE = 512
_N_BAGS = 1000
Floor = tuple[str, Callable[[], object], float]  # its name, a call, and how many such calls it is


def _multiply_adds(count: float, dtype: type = np.float64) -> Floor:
    square: np.ndarray = np.ones((_SIDE, _SIDE), dtype)
    return "its multiply-adds in BLAS", partial(np.matmul, square, square, out=square.copy()), count / _SIDE**3


def _beside(work: Callable[[], object], floor: Floor, check: Check) -> Iterator[Row]:
    name, call, times = floor
    for threads in each_thread_count():
        call()
        ours, least = interleaved_medians([work, call], 0.3)
        yield compared(threads, [ours, least * times], name, check, shown_as="cost")


def ard(experiment: Experiment) -> Iterator[Row]:
    """A step takes two products of X with weights and one with residuals."""
    X = experiment.split.X_train
    y = experiment.split.y_train
    model = ARDClassifier(**DOCUMENTED_ARD, random_state=0)
    check = largest_difference(model.fit(X.astype(np.float32), y).coef_, model.fit(X, y).coef_, 1e-3, "a weight")
    return _beside(partial(model.fit, X, y), _multiply_adds(3 * X.size * model.max_iter, np.float32), check)


def _quantifier(kind: Any, floor: Callable[[Any, np.ndarray, int], Floor], experiment: Experiment) -> Iterator[Row]:
    split = experiment.split
    shared = experiment.posteriors(LogisticRegression(max_iter=1000))
    fitted = kind().fit_posteriors(shared.validation(), split.y_train)
    pool = check_posteriors(shared.of(split.test_pool), split.n_classes)
    bags = check_bags(UPP(1000, _N_BAGS).bags(split.y_test), len(pool.top))
    work = partial(fitted.aggregate_bags, pool.posteriors, bags)
    check = largest_difference(work()[-1], fitted.aggregate(pool.posteriors[bags[-1]]), 1e-6, "a prevalence")
    return _beside(work, floor(pool, bags, len(split.y_train)), check)


def _fewest_passes(pool: Any, bags: np.ndarray, n_validation: int) -> Floor:
    distinct = sum(len(np.unique(bag)) for bag in bags)
    return _multiply_adds(2 * MIN_PASSES * distinct * pool.posteriors.shape[1])


def _counting(pool: Any, bags: np.ndarray, n_validation: int) -> Floor:
    return "counting the bags' top classes", partial(class_shares, pool.top, bags, pool.posteriors.shape[1]), 1


def _summing(pool: Any, bags: np.ndarray, n_validation: int) -> Floor:
    return "summing the bags' rows", partial(mean_posteriors, pool.posteriors, bags), 1


def _distances(pool: Any, bags: np.ndarray, n_validation: int) -> Floor:
    return _multiply_adds(pool.posteriors.size * n_validation)


emq = partial(_quantifier, EMQ, _fewest_passes)
leip = partial(_quantifier, LEIP, _counting)
pacc = partial(_quantifier, PACC, _summing)
kdey_ml = partial(_quantifier, KDEyML, _distances)
