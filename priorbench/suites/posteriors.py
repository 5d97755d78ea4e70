"""Classifies a split once, for all the quantifiers that share the classifier."""

import copy
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import StratifiedKFold, cross_val_predict

from priorbench.core.precomputed import PrecomputedPosteriors
from priorbench.suites.classification import checked_distributions, for_classes
from priorbench.suites.identity import describe, digest
from priorbench.suites.splitting import Split
from priorbench.suites.timing import timed


@dataclass(frozen=True)
class Posteriors:
    validation: np.ndarray  # cross-validated, for the training rows
    pool: np.ndarray  # for the test rows
    seconds: float = 0.0
    warned: tuple[Warning, ...] = ()


class SharedPosteriors:
    def __init__(self, split: Split) -> None:
        self.split = split
        self._by_classifier: dict[str, Posteriors] = {}

    def of(self, classifier: Any) -> Posteriors:
        """Copies, so that no method can spoil the next one's input. Every sharer gets the classifier's warnings."""
        if self.split.dataset.is_posteriors:
            return Posteriors(self.split.X_train.copy(), self.split.X_test.copy())
        key = digest(describe(classifier))
        if key not in self._by_classifier:
            with warnings.catch_warnings(record=True) as caught:
                (validation, pool), seconds = timed(lambda: self._classify(classifier))
            warned = tuple(entry.category(str(entry.message)) for entry in caught)
            self._by_classifier[key] = Posteriors(validation, pool, seconds, warned)
        posteriors = self._by_classifier[key]
        for warning in posteriors.warned:
            warnings.warn(warning, stacklevel=1)
        return copy.deepcopy(posteriors)

    def _classify(self, prototype: Any) -> tuple[np.ndarray, np.ndarray]:
        split = self.split
        X_train, X_test, y, _ = split.private_copy(prototype)
        # Only the task that comes first fits the classifier, so the fit must neither see nor move the global seed.
        state = np.random.get_state()  # noqa: NPY002
        np.random.seed(split.setting.seed_for("classifier"))  # noqa: NPY002
        try:
            classifier = for_classes(prototype, split)
            if not hasattr(classifier, "predict_proba"):
                warnings.warn(f"{type(classifier).__name__} has no predict_proba: Platt scaling is added", stacklevel=1)
                classifier = CalibratedClassifierCV(classifier)
            folds = StratifiedKFold(split.setting.folds)  # the training rows are in random order already
            validation = cross_val_predict(classifier, X_train, y, cv=folds, method="predict_proba")
            pool = classifier.fit(X_train, y).predict_proba(X_test)
        finally:
            np.random.set_state(state)  # noqa: NPY002
        return (
            checked_distributions(validation, (len(y), split.n_classes), "posteriors"),
            checked_distributions(pool, (len(split.y_test), split.n_classes), "posteriors"),
        )


def fit_on_posteriors(quantifier: Any, posteriors: np.ndarray, labels: np.ndarray) -> Any:
    """Fit an aggregative quantifier's correction alone, on posteriors that the classifier did not train on."""
    # Methods that need no validation rows warn when they are given some.
    needs_rows = getattr(quantifier, "calib", None) or not getattr(quantifier, "exact_train_prev", True)
    uses_rows = quantifier.val_split is not None and getattr(quantifier, "tau", None) is None
    quantifier.classifier = PrecomputedPosteriors(np.arange(posteriors.shape[1])).fit(posteriors, labels)
    quantifier.fit_classifier = False
    quantifier.val_split = (posteriors, labels) if needs_rows or uses_rows else None
    quantifier.fit(posteriors, labels)
    return quantifier


def is_batched(quantifier: Any) -> bool:
    """False also for a subclass of ours with its own `aggregate`, which the kernel would pass by."""
    return hasattr(quantifier, "aggregate_bags") and quantifier.aggregate.__module__.startswith("priorbench.")


def prepare_pool(quantifier: Any, posteriors: np.ndarray) -> Any:
    return quantifier.prepare(posteriors) if is_batched(quantifier) else quantifier.classify(posteriors)


def estimate_bags(quantifier: Any, pool: Any, bags: np.ndarray) -> Any:
    """All bags in one call where the quantifier can, else one by one as QuaPy does."""
    if is_batched(quantifier):
        return quantifier.aggregate_bags(pool, bags)
    return [quantifier.aggregate(pool[bag]) for bag in bags]
