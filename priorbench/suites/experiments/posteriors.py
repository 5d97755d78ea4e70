"""Classifies a split once, for all the quantifiers that share the classifier, in this run and in later ones."""

import hashlib
import inspect
import random
import warnings
from collections.abc import Callable
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

from priorbench.core.sampling.folds import fit_with_units, fitted_copy, predict_out_of_fold
from priorbench.suites import inputs
from priorbench.suites.environment import library_versions
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.grouping import with_group_folds
from priorbench.suites.experiments.posterior_cache import Provenance, SpillingArrays, posterior_cache
from priorbench.suites.experiments.split import Pool, Split
from priorbench.suites.experiments.timing import spent_on, timed
from priorbench.suites.identity import describe, digest, is_foreign, own_source_digest


class Posteriors:
    """A split's posteriors, for a dataset that holds them. Each is a copy, so no method can spoil the next one's."""

    seconds = 0.0

    def __init__(self, split: Split) -> None:
        self.split = split

    def validation(self) -> np.ndarray:
        """Those of the training rows, each from a classifier that has not seen that row."""
        return self.split.X_train.copy()

    def of(self, pool: Pool) -> np.ndarray:
        """Those of a pool's rows."""
        return self._of_new_rows(pool) if pool.training_rows is None else self.validation()[pool.training_rows]

    def _of_new_rows(self, pool: Pool) -> np.ndarray:
        return pool.features().copy()


class ClassifierPosteriors(Posteriors):
    """A classifier's posteriors: cross-validated for the training rows, and from a fit on all of those for new rows.

    Nothing is fitted before it is needed, and no answer depends on what was asked for earlier.
    """

    def __init__(self, split: Split, prototype: Any) -> None:
        self.split = split
        self.prototype = prototype
        self._arrays = SpillingArrays()
        self._provenance: dict[str, Provenance] = {}
        self._seconds: dict[str, float] = {}
        self._fitted: tuple[Any, Provenance] | None = None

    @property
    def seconds(self) -> float:  # type: ignore[override]
        """What the steps so far took, whenever they were done."""
        return sum(self._seconds.values())

    def validation(self) -> np.ndarray:
        def compute() -> tuple[np.ndarray, Provenance]:
            if self._gives_out_of_fold:
                model, provenance = self._model()
                posteriors = model.out_of_fold_proba_
            else:
                posteriors, provenance = self._cross_validate()
            return self._checked(posteriors, len(self.split.y_train)), provenance

        return self._once("validation", compute)

    def _cross_validate(self) -> tuple[np.ndarray, Provenance]:
        split = self.split
        y = split.y_train

        def predict(X: Any, kept: np.ndarray, held: np.ndarray) -> np.ndarray:
            classifier = with_group_folds(self._classifier(), y[kept], split.kept_whole[kept])
            return predict_out_of_fold(classifier, "predict_proba", X, y, [(kept, held)], units=split.units)

        posteriors = np.full((len(y), split.n_classes), np.nan)
        steps = []
        for number, (kept, held) in enumerate(split.folds()):
            with spent_on("data"):
                X = split.fold_features(kept)
            posteriors[np.sort(held)], step = self._step(f"fold {number}", partial(predict, X, kept, held))
            steps.append(step)
        return posteriors, _joined(steps)

    def _of_new_rows(self, pool: Pool) -> np.ndarray:
        name = f"pool {pool.key}"

        def compute() -> tuple[np.ndarray, Provenance]:
            model, of_fit = self._model()
            with spent_on("data"):
                [X] = adapter.private_copy(pool.features())
            posteriors, of_pool = self._step(name, lambda: model.predict_proba(X))
            return self._checked(posteriors, X.shape[0]), _joined([of_fit, of_pool])

        return self._once(name, compute)

    def model(self) -> Any:
        """The classifier as fitted on all training rows."""
        return self._model()[0]

    def fold_models(self) -> tuple[np.ndarray, list[Any]]:
        """Each training row's fold, and for each fold a fitted classifier that has not seen its rows."""
        split = self.split
        X, y = adapter.private_copy(split.X_train, split.y_train)
        if hasattr(self.model(), "fold_fits"):
            return self.model().folds_, self.model().fold_fits(X, y)
        folds = np.empty(len(y), np.intp)
        models = []
        for at, (kept, held) in enumerate(split.folds()):
            folds[held] = at
            classifier = with_group_folds(self._classifier(), y[kept], split.kept_whole[kept])
            models.append(fitted_copy(classifier, X[kept], y[kept], split.units[kept]))
        return folds, models

    @property
    def _gives_out_of_fold(self) -> bool:
        return getattr(self.prototype, "gives_out_of_fold", False) is True

    def _model(self) -> tuple[Any, Provenance]:
        def fit() -> Any:
            split = self.split
            classifier = self._classifier()
            X, y = adapter.private_copy(split.X_train, split.y_train)
            if not self._gives_out_of_fold:
                return fitted_copy(with_group_folds(classifier, y, split.kept_whole), X, y, split.units)
            learns_words = split.setting.prepares_each_part and split.dataset.learns_words
            takes_folds = "fold_features" in inspect.signature(classifier.fit).parameters
            more = {"fold_features": split.fold_features} if learns_words and takes_folds else {}
            return fit_with_units(classifier, X, y, split.units, **more)

        self._fitted = self._fitted or self._step("fit", fit)
        return self._fitted

    def _classifier(self) -> Any:
        """A new, seeded copy of the prototype."""
        split = self.split
        return adapter.with_posteriors(adapter.for_classes(self.prototype, split.n_classes, split.seeds("classifier")))

    def _checked(self, posteriors: Any, n_rows: int) -> np.ndarray:
        return adapter.checked_distributions(posteriors, (n_rows, self.split.n_classes), "posteriors")

    @cached_property
    def _identity(self) -> str:
        split = self.split
        parts = split.train_rows, split.test_rows, split.y_train, split.units
        rows = [hashlib.sha256(np.asarray(part, "<i8").tobytes()).hexdigest() for part in parts]
        ours = own_source_digest(), library_versions()
        return digest(split.dataset.fingerprint, repr(split.setting), rows, describe(self.prototype), *ours)

    @cached_property
    def _is_foreign(self) -> bool:
        return is_foreign(self.prototype)

    def _once(self, name: str, compute: Callable[[], tuple[np.ndarray, Provenance]]) -> np.ndarray:
        """The posteriors with this name: from memory, from the cache, or computed.

        Every method that uses them gets the classifier's warnings, and depends on the files that it read.
        """
        with spent_on("classifier"):
            if name not in self._arrays:
                self._arrays[name], self._provenance[name] = self._cached(digest(self._identity, name), compute)
            posteriors = self._arrays[name]
        provenance = self._provenance[name]
        self._seconds |= provenance.seconds
        inputs.current().adopt(provenance.inputs)
        for category, message in provenance.warnings:
            warnings.warn(_category(category)(message), stacklevel=1)
        return posteriors

    @staticmethod
    def _cached(key: str, compute: Callable[[], tuple[np.ndarray, Provenance]]) -> tuple[np.ndarray, Provenance]:
        stored = posterior_cache.get()
        if stored is None:
            return compute()
        found = stored.get(key)
        if found is None:
            found = compute()
            stored.put(key, *found)
        return found

    def _step(self, name: str, work: Callable[[], Any]) -> tuple[Any, Provenance]:
        """Do and time `work`. It gets a global seed of its own, so it does not matter which method asks first."""

        def seeded() -> Any:
            seed = self.split.seeds("classifier")
            np.random.seed(seed)  # noqa: NPY002
            random.seed(seed)
            return work()

        with spent_on("data"):
            _ = self.split.X_train  # prepared on first use, which is not the classifier's time
        outer = np.random.get_state(), random.getstate()  # noqa: NPY002
        try:
            with warnings.catch_warnings(record=True) as caught:
                value, seconds = timed(seeded, "classifier")
        finally:
            np.random.set_state(outer[0])  # noqa: NPY002
            random.setstate(outer[1])
        warned = list(dict.fromkeys((entry.category.__name__, str(entry.message)) for entry in caught))
        return value, Provenance({name: seconds}, warned, inputs.current().so_far() if self._is_foreign else {})


def _joined(steps: list[Provenance]) -> Provenance:
    """The provenance of several steps. The last one's inputs include those of the earlier ones."""
    seconds = {name: taken for step in steps for name, taken in step.seconds.items()}
    warned = dict.fromkeys(warning for step in steps for warning in step.warnings)
    return Provenance(seconds, list(warned), steps[-1].inputs)


@cache
def _category(name: str) -> type[Warning]:
    """A stored warning has only its category's name, which is all that a record keeps."""
    return type(name, (UserWarning,), {})
