"""Fits a classifier and predicts rows that it was not fitted on, in each way that `val_split` can ask for."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.utils import indexable

from priorbench.common.wording import name_classes
from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.quantifiers.base.inputs import check_present, is_number, n_rows
from priorbench.core.sampling.folds import Fold, fitted_copy, predict_out_of_fold, take_part, takes_groups
from priorbench.core.sampling.parts import gathered, unit_folds
from priorbench.core.sampling.units import require_two_units, units_of
from priorbench.errors import InputError

DEFAULT_FOLDS = 5


def _has_two(parts: Any) -> bool:
    return isinstance(parts, tuple | list) and len(parts) == 2


def _names_folds(val_split: Any) -> bool:
    """Whether it is a scikit-learn splitter, or pairs of the rows to fit on and the rows to hold out."""
    if isinstance(val_split, tuple | list):
        return len(val_split) > 0 and all(_has_two(fold) and np.ndim(fold[0]) == 1 for fold in val_split)
    return hasattr(val_split, "get_n_splits")


def is_pair(val_split: Any) -> bool:
    """Return whether `val_split` is a validation set (X, y)."""
    return _has_two(val_split) and not _names_folds(val_split)


def check_val_split(val_split: Any, fit_classifier: bool) -> None:
    if val_split is None or is_pair(val_split):
        return
    in_range = is_number(val_split) and (int(val_split) > 1 if isinstance(val_split, Integral) else 0 < val_split < 1)
    if not (in_range or _names_folds(val_split)):
        raise InputError(
            "val_split must be a number of folds (2 or more), a fraction between 0 and 1, a pair (X, y), a "
            f"splitter, a list of folds (training rows, held-out rows) or None, not {val_split!r:.80}"
        )
    if not fit_classifier and val_split != DEFAULT_FOLDS:
        raise InputError(
            f"val_split={val_split!r:.80} would refit the classifier, but fit_classifier is False; pass held-out rows "
            "to fit, or as val_split=(X, y)"
        )


def check_training(X: Any, y: np.ndarray) -> None:
    if n_rows(X) != len(y):
        raise InputError(f"there are {len(y)} training labels for {n_rows(X)} rows; pass one label for each row")
    if (y == y[0]).all():
        raise InputError(
            f"the training labels hold only {name_classes(y[:1].tolist())}; at least two classes are needed"
        )


class Validation(NamedTuple):
    """A classifier's outputs for rows that it was not fitted on, with their labels and units."""

    outputs: Any
    labels: Any
    units: Any
    features: Any = None  # of the rows that the shift test compares a bag with
    training: "Training | None" = None  # if those are the training rows, and not these


@dataclass
class Training:
    """A classifier, the `method` that gives its outputs, and the rows to fit it on."""

    classifier: Any
    method: str
    X: Any
    y: np.ndarray
    groups: Any
    n_jobs: int | None

    @cached_property
    def units(self) -> np.ndarray:
        return units_of(self.X, self.y, self.groups, are_posteriors=isinstance(self.classifier, PrecomputedPosteriors))

    def fit_and_predict(self, val_split: Any, random_state: Any) -> tuple[Any, Validation | None]:
        """Return a fitted copy of the classifier, and its outputs for the rows that `val_split` asks for."""
        check_training(self.X, self.y)
        if is_number(val_split) and not isinstance(val_split, Integral):
            return self._fit_on_part(val_split, random_state)
        fitted = fitted_copy(self.classifier, self.X, self.y, self.units if takes_groups(self.classifier) else None)
        if val_split is None:
            return fitted, None
        if is_pair(val_split):
            return fitted, held_out(fitted, self, val_split)
        if isinstance(val_split, Integral):
            return fitted, self.cross_validated(fitted, int(val_split))
        X, y = indexable(self.X, self.y)
        if hasattr(val_split, "split"):
            val_split = val_split.split(X, y) if self.groups is None else val_split.split(X, y, self.groups)
        return fitted, self._out_of_fold(_checked_folds(val_split, len(y)))

    def cross_validated(self, fitted: Any, n_folds: int = DEFAULT_FOLDS) -> Validation:
        """Return the output for each row from a fit without its unit. `fitted` is the fit on all rows."""
        if getattr(self.classifier, "gives_out_of_fold", False):
            posteriors = fitted.out_of_fold_proba_
            outputs = fitted.classes_[posteriors.argmax(axis=1)] if self.method == "predict" else posteriors
            return self.validation(outputs, slice(None))
        _require_rows(self.y, n_folds, f"{n_folds}-fold validation")
        require_two_units(self.units)
        return self._out_of_fold(unit_folds(self.units, self.y, n_folds))

    def validation(self, outputs: Any, rows: np.ndarray | slice) -> Validation:
        """Return these training `rows` as validation rows, with their `outputs`."""
        return Validation(outputs, self.y[rows], self.units[rows], training=self)

    def _out_of_fold(self, folds: list[Fold]) -> Validation:
        X, y = indexable(self.X, self.y)
        outputs = predict_out_of_fold(self.classifier, self.method, X, y, folds, self.n_jobs, self.units)
        return self.validation(outputs, np.sort(np.concatenate([held for _, held in folds])))

    def _fit_on_part(self, fraction: float, random_state: Any) -> tuple[Any, Validation]:
        X, y = indexable(self.X, self.y)
        _require_rows(y, 2, "a validation fraction")
        if isinstance(random_state, np.random.Generator):
            random_state = int(random_state.integers(2**32))
        n_kept = int((1.0 - fraction) * len(y))
        n_classes = len(np.unique(y))
        if min(n_kept, len(y) - n_kept) < n_classes:
            raise InputError(
                f"val_split={fraction} leaves one side too few rows for {n_classes} classes; move it towards 0.5"
            )
        parts = train_test_split(np.arange(len(y)), train_size=n_kept, stratify=y, random_state=random_state)
        kept, held = gathered(parts, self.units)
        lost = np.setdiff1d(y, y[kept]).tolist()
        if lost:
            raise InputError(f"val_split={fraction} leaves no training row of {name_classes(lost)}; lower it")
        if not len(held):
            raise InputError(f"val_split={fraction} holds out no whole group; raise it, or give a number of folds")
        fitted = fitted_copy(self.classifier, take_part(self.classifier, X, kept, kept), y[kept], self.units[kept])
        return fitted, self.validation(getattr(fitted, self.method)(take_part(self.classifier, X, held, kept)), held)


def held_out(fitted: Any, training: Training, val_split: Any) -> Validation:
    """Return the outputs of a `fitted` classifier for the pair `val_split`, or else for the `training` rows."""
    predict = getattr(fitted, training.method)
    if not is_pair(val_split):
        return training.validation(predict(training.X), slice(None))
    rows = replace(training, X=val_split[0], y=check_present(val_split[1], "validation"), groups=None)
    return Validation(predict(rows.X), rows.y, rows.units, training=training)


def _checked_folds(given: Any, size: int) -> list[Fold]:
    folds = [(np.asarray(kept), np.asarray(held)) for kept, held in given]
    for number, fold in enumerate(folds):
        if not all(rows.ndim == 1 and rows.size and rows.dtype.kind in "iu" for rows in fold):
            raise InputError(f"fold {number} of val_split must be two non-empty lists of row numbers")
        if not all(rows.min() >= 0 and rows.max() < size for rows in fold):
            raise InputError(f"fold {number} of val_split names a row outside the training rows, 0 to {size - 1}")
        both = np.intersect1d(*fold)
        if both.size:
            raise InputError(f"fold {number} of val_split both fits on row {both[0]} and holds it out; choose one")
    return folds


def _require_rows(y: np.ndarray, needed: int, purpose: str) -> None:
    classes, counts = np.unique(y, return_counts=True)
    rare = classes[counts < needed].tolist()
    if rare:
        raise InputError(
            f"{purpose} needs {needed} training rows of each class, but there are fewer of {name_classes(rare)} "
            f"(as few as {counts.min()}); drop or merge rare classes (min_class_size in a suite file), or change "
            "val_split"
        )
