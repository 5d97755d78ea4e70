"""The contract of a quantifier: what one offers is asked of it, and it is called in public ways alone."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.sampling.folds import fit_with_units, takes_groups
from priorbench.core.sampling.units import are_independent
from priorbench.datasets import Dataset, take_rows
from priorbench.suites.experiments import quapy_classes

# What a quantifier can give beside estimates, and the attribute that shows it.
_OFFERS = {
    "intervals": "interval_bags",
    "corrected_labels": "corrects_labels",
    "lock_out": "locked_out",
    "shift_test": "shift_test_bags",
}


def is_quantifier(estimator: Any) -> bool:
    """Whether it is surely one. With just `fit` and `predict`, it is of the kind that it is run as."""
    return (
        quapy_classes.inherits(estimator, "BaseQuantifier")
        or hasattr(estimator, "aggregate")
        or learns_from_bags(estimator)
    )


def learns_from_bags(quantifier: Any) -> bool:
    return hasattr(quantifier, "fit_bags")


def needs_unseen_bags(quantifier: Any) -> bool:
    """Whether `fit_bags` needs rows that `fit` did not see. It does unless it says otherwise."""
    return bool(getattr(quantifier, "needs_unseen_bags", True))


def offers(quantifier: Any) -> tuple[str, ...]:
    """What it gives beside estimates, when a pool is classified once for all its bags."""
    return tuple(offer for offer, attribute in _OFFERS.items() if getattr(quantifier, attribute, False))


def is_for_two_classes(quantifier: Any) -> bool:
    return quapy_classes.inherits(quantifier, "BinaryQuantifier")


def shares_classifier(quantifier: Any) -> bool:
    """Whether a classifier's outputs are all that it needs. Otherwise it is fitted on the rows."""
    if hasattr(quantifier, "shares_classifier"):
        return bool(quantifier.shares_classifier)
    return quapy_classes.shares_classifier(quantifier)


def shares_folds(quantifier: Any) -> bool:
    """Whether it can work from the suite's cross-validated posteriors: it has no `val_split` but QuaPy's defaults."""
    return shares_classifier(quantifier) and getattr(quantifier, "val_split", None) in (None, 5)


def needs_validation(quantifier: Any) -> bool:
    """Whether it reads validation rows. It does unless it says that it needs none, and asks for none."""
    return not hasattr(quantifier, "needs_validation") or quantifier.needs_validation() or bool(quantifier.val_split)


def may_hold_out(quantifier: Any) -> bool:
    """Whether it may validate a classifier on a part of the rows that it is fitted on."""
    return getattr(quantifier, "has_classifier", True) and needs_validation(quantifier)


def brings_fitted_parts(quantifier: Any) -> bool:
    has_rows = isinstance(getattr(quantifier, "val_split", 0), tuple)
    return has_rows or getattr(quantifier, "fit_classifier", True) is False


def with_order(quantifier: Any, dataset: Dataset) -> Any:
    """Say what the class codes mean to one that `takes_order`, since it would take any numbers for an order."""
    if getattr(quantifier, "takes_order", False) and quantifier.order is not False:
        if quantifier.order is not None:
            codes = {name: code for code, name in enumerate(dataset.classes)}
            quantifier.order = [codes.get(str(name), name) for name in quantifier.order]
        elif not dataset.is_ordered:
            quantifier.order = False
    return quantifier


@dataclass(frozen=True)
class Fitted:
    """Any fitted quantifier as the runner calls it: `prepare` once for a pool, then `estimate` on bags of its rows."""

    quantifier: Any
    prepare: Callable[[Any, np.ndarray | None], Any]  # from a pool's rows and their units
    estimate: Callable[[Any, np.ndarray], Any]
    offers: tuple[str, ...] = ()

    def details(self) -> dict[str, str]:
        found = {"calib": getattr(self.quantifier, "calib", None), "choice": getattr(self.quantifier, "choice_", None)}
        return {key: str(value) for key, value in found.items() if value}

    def calibrate(self, posteriors: np.ndarray) -> np.ndarray:
        return getattr(self.quantifier, "calibrate", np.asarray)(posteriors)


def fit_on_posteriors(
    quantifier: Any, posteriors: np.ndarray, labels: np.ndarray, units: np.ndarray, features: Any = None
) -> Fitted:
    """Fit an aggregative quantifier's correction alone. Its pools are posteriors too."""
    if not hasattr(quantifier, "fit_posteriors"):
        quapy_classes.fit_on_posteriors(quantifier, posteriors, labels)
        return _aggregating(quantifier, quantifier.classify)
    quantifier.fit_posteriors(posteriors, labels, np.arange(posteriors.shape[1]), features=features, groups=units)
    return _aggregating(quantifier, _reader_of_posteriors(quantifier))


def fit_on_labels(quantifier: Any, labels: np.ndarray, n_classes: int) -> Fitted:
    """Fit a quantifier that needs no validation rows. Its pools are posteriors."""
    quantifier.classifier = PrecomputedPosteriors(np.arange(n_classes))
    quantifier.fit(np.broadcast_to(1 / n_classes, (len(labels), n_classes)), labels)
    return _aggregating(quantifier, _reader_of_posteriors(quantifier))


def fit_on_features(quantifier: Any, X: Any, y: np.ndarray, units: np.ndarray, *, are_posteriors: bool) -> Fitted:
    """Fit a quantifier on the rows themselves. Its pools are rows too."""
    if are_posteriors and hasattr(quantifier, "classifier"):
        quantifier.classifier = PrecomputedPosteriors(np.arange(X.shape[1]))
    if (
        getattr(quantifier, "val_split", None) is not None
        and not takes_groups(quantifier)
        and not are_independent(units)
    ):
        warnings.warn(
            f"{type(quantifier).__name__} makes its own validation split, which does not keep groups whole; "
            "remove val_split to use the suite's folds, or give its fit the argument groups",
            stacklevel=1,
        )
    return as_fitted(fit_with_units(quantifier, X, y, units))


def as_fitted(quantifier: Any) -> Fitted:
    """A quantifier that has been fitted. Its pools are what its `predict` takes."""
    # The pool is classified once only where predict is known to be aggregate after classify.
    if quapy_classes.keeps_steps(quantifier, "predict"):
        return _aggregating(quantifier, quantifier.classify)
    return Fitted(quantifier, lambda X, units: X, lambda X, bags: [quantifier.predict(take_rows(X, b)) for b in bags])


def _reader_of_posteriors(quantifier: Any) -> Callable[[Any], Any]:
    """Posteriors serve as they are, unless a subclass's own `aggregate` expects what `classify` gives."""
    return quantifier.classify if getattr(quantifier, "loops_over_aggregate", False) else np.asarray


def _aggregating(quantifier: Any, classify: Callable[[Any], Any]) -> Fitted:
    """All bags in one call, if it offers that."""

    def prepare(X: Any, units: np.ndarray | None) -> Any:
        return quantifier.prepare(classify(X), groups=units) if hasattr(quantifier, "prepare") else classify(X)

    def one_by_one(pool: Any, bags: np.ndarray) -> list[Any]:
        return [quantifier.aggregate(pool[bag]) for bag in bags]

    return Fitted(quantifier, prepare, getattr(quantifier, "aggregate_bags", one_by_one), offers(quantifier))
