"""Classifies a split once, for all the quantifiers that share the classifier."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from priorbench.core.folds import fitted_copy, predict_out_of_fold
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.split import Pool, Split
from priorbench.suites.experiments.timing import timed


class ReadyMade:
    """The posteriors of a dataset that holds them. They are copies, so that no method can spoil the next one's."""

    seconds = 0.0

    def __init__(self, split: Split) -> None:
        self.split = split

    def validation(self) -> np.ndarray:
        return self.split.X_train.copy()

    def of(self, pool: Pool) -> np.ndarray:
        return pool.features().copy()


class Classified(ReadyMade):
    """A classifier's posteriors: cross-validated for the training rows, and from a fit on all of those for pools."""

    def __init__(self, split: Split, prototype: Any) -> None:
        self.split, self.prototype = split, prototype
        self._done: dict[object, tuple[Any, list[Warning]]] = {}
        self._global_state: Any = np.random.RandomState(split.seeds("classifier")).get_state()

    def validation(self) -> np.ndarray:
        def cross_validate() -> np.ndarray:
            classifier, X, y = self._inputs()
            return self._checked(predict_out_of_fold(classifier, "predict_proba", X, y, self.split.folds()), len(y))

        return self._once("validation", cross_validate).copy()

    def of(self, pool: Pool) -> np.ndarray:
        def classify() -> np.ndarray:
            [X] = adapter.private_copy(self.prototype, pool.features())
            return self._checked(model.predict_proba(X), X.shape[0])

        model = self._once("model", lambda: fitted_copy(*self._inputs()))
        return self._once(("pool", pool.key), classify).copy()

    def _inputs(self) -> tuple[Any, ...]:
        split = self.split
        classifier = adapter.for_classes(self.prototype, split.n_classes, split.seeds("classifier"))
        return adapter.with_posteriors(classifier), *adapter.private_copy(self.prototype, split.X_train, split.y_train)

    def _checked(self, posteriors: Any, n_rows: int) -> np.ndarray:
        return adapter.checked_distributions(posteriors, (n_rows, self.split.n_classes), "posteriors")

    def _once(self, key: object, work: Callable[[], Any]) -> Any:
        """Every sharer gets the warnings. Only the first does the work, which so has a global seed of its own."""
        if key not in self._done:
            outer = np.random.get_state()  # noqa: NPY002
            np.random.set_state(self._global_state)  # noqa: NPY002
            try:
                with warnings.catch_warnings(record=True) as caught:
                    value, seconds = timed(work)
                self._global_state = np.random.get_state()  # noqa: NPY002
            finally:
                np.random.set_state(outer)  # noqa: NPY002
            self._done[key] = value, [entry.category(str(entry.message)) for entry in caught]
            self.seconds += seconds
        value, warned = self._done[key]
        for warning in warned:
            warnings.warn(warning, stacklevel=1)
        return value
