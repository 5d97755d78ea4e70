"""ARDClassifier beside the published package, logistic regression, and the memory bus."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression

from priorbench.core.classifiers.ard import ARDClassifier
from priorbench.core.kernels.ard.passes import streaming_read
from priorbench.datasets import sparse_truth
from priorbench.studies.speed.measuring import (
    Check,
    Row,
    compared,
    each_thread_count,
    import_peer,
    largest_difference,
    peak_bytes,
)
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.timing import interleaved_medians
from priorbench.suites.spec.catalogue import DOCUMENTED_ARD

_DOCUMENTED: dict[str, Any] = DOCUMENTED_ARD | {"random_state": 42}
_LARGE = (50_000, 1000)


def _training_rows(experiment: Experiment) -> tuple[np.ndarray, np.ndarray]:
    return experiment.split.X_train, experiment.split.y_train


def against_published(experiment: Experiment) -> Iterator[Row]:
    package, peer = import_peer("ard_classifier", "ard-classifier")
    X, y = _training_rows(experiment)
    ours = ARDClassifier(**_DOCUMENTED)
    theirs = package.ARDClassifier(**_DOCUMENTED)
    # The peer's sigmoid overflows harmlessly, and its warnings would be recorded as ours.
    fits = [partial(ours.fit, X, y), partial(np.errstate(over="ignore", invalid="ignore")(theirs.fit), X, y)]
    for fit in fits:  # the peer's optimiser is compiled too, by JAX
        fit()
    for threads in each_thread_count():
        seconds = interleaved_medians(fits, 2)
        check = largest_difference(ours.coef_, theirs.coef_, 1e-3, "a weight")
        yield compared(threads, seconds, peer, check, note="ard-classifier's JAX part is not held to one thread.")


def against_logistic_regression(experiment: Experiment) -> Iterator[Row]:
    X, y = _training_rows(experiment)
    fits = [partial(model.fit, X, y) for model in (ARDClassifier(**_DOCUMENTED), LogisticRegression(max_iter=1000))]
    for threads in each_thread_count():
        ours, theirs = (fit().predict(X) for fit in fits)
        # The models differ, so this shows only that both learnt the same rows.
        check = Check(float(np.mean(ours != theirs)), 0.2, "the share of training labels")
        yield compared(threads, interleaved_medians(fits), "LogisticRegression", check, shown_as="cost")


def step_against_memory(experiment: Experiment) -> Iterator[Row]:
    data = sparse_truth(*_LARGE, 20, seed=experiment.setting.seeds.seed, name="large")
    single = data.X.astype(np.float32)

    def fit(steps: int, X: np.ndarray = single) -> None:
        ARDClassifier(**_DOCUMENTED).set_params(max_iter=steps).fit(X, data.y)

    def read(times: int) -> None:
        for _ in range(times):
            streaming_read(single)

    for threads in each_thread_count():
        fit(2, data.X)
        check = largest_difference(
            streaming_read(single) / single.size, single.mean(dtype=float), 1e-6, "the mean entry"
        )
        # The difference of two fits leaves out what a fit does once.
        long, short, reads = interleaved_medians([partial(fit, 60), partial(fit, 10), partial(read, 50)], 10)
        yield compared(
            threads,
            [(long - short) / 50, reads / 50],
            "one read of the matrix",
            check,
            shown_as="cost",
            note="Its peer's memory is one float32 copy of X; ours is the peak of a fit on float64 input.",
            ours_bytes=peak_bytes(partial(fit, 2, data.X)),
            peer_bytes=single.nbytes,
        )
