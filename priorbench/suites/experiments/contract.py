"""The contract of a quantifier: what one offers is asked of it, and it is called in public ways alone."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from priorbench.common.bag_errors import each_bag
from priorbench.core.classifiers.precomputed import PrecomputedPosteriors
from priorbench.core.sampling.folds import fit_with_units, takes_groups
from priorbench.core.sampling.units import are_independent
from priorbench.datasets import Dataset, take_rows
from priorbench.suites.experiments import quapy_classes
from priorbench.suites.experiments.offers import aggregates, label_call, offers, shares_classifier, takes


def is_quantifier(estimator: Any) -> bool:
    """Whether it is surely one. With just `fit` and `predict`, it is of the kind that it is run as."""
    return (
        quapy_classes.inherits(estimator, "BaseQuantifier")
        or hasattr(estimator, "aggregate")
        or learns_from_bags(estimator)
    )


def learns_from_bags(quantifier: Any) -> bool:
    return hasattr(quantifier, "fit_bags")


def takes_contexts(quantifier: Any) -> bool:
    """Whether its `groups` are contexts that recur in new bags, such as sites, in place of units."""
    return bool(getattr(quantifier, "takes_contexts", False))


def needs_unseen_bags(quantifier: Any) -> bool:
    """Whether `fit_bags` needs rows that `fit` did not see. It does unless it says otherwise."""
    return bool(getattr(quantifier, "needs_unseen_bags", True))


def is_for_two_classes(quantifier: Any) -> bool:
    return quapy_classes.inherits(quantifier, "BinaryQuantifier")


def _val_split(quantifier: Any) -> Any:
    return getattr(quapy_classes.unwrapped(quantifier), "val_split", None)


def shares_folds(quantifier: Any) -> bool:
    """Whether it can work from the suite's cross-validated posteriors: it has no `val_split` but QuaPy's defaults."""
    return shares_classifier(quantifier) and _val_split(quantifier) in (None, 5)


def needs_validation(quantifier: Any) -> bool:
    """Whether it reads validation rows. It does unless it says that it needs none, and asks for none."""
    return not hasattr(quantifier, "needs_validation") or quantifier.needs_validation() or bool(_val_split(quantifier))


def has_classifier(quantifier: Any) -> bool:
    """It is taken to have one, unless it says otherwise."""
    return bool(getattr(quantifier, "has_classifier", not quapy_classes.reads_features_alone(quantifier)))


def may_hold_out(quantifier: Any) -> bool:
    """Whether it may validate a classifier on a part of the rows that it is fitted on."""
    return has_classifier(quantifier) and needs_validation(quantifier)


def brings_fitted_parts(quantifier: Any) -> bool:
    has_rows = isinstance(_val_split(quantifier), tuple)
    return has_rows or getattr(quapy_classes.unwrapped(quantifier), "fit_classifier", True) is False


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
    """Any fitted quantifier as the runner calls it: `classify` and `prepare` once for a pool, then `estimate`."""

    quantifier: Any
    classify: Callable[[Any], Any]
    prepare: Callable[[Any, np.ndarray | None], Any]  # from what `classify` gave, and the rows' units
    estimate: Callable[[Any, np.ndarray], Any]  # from what `prepare` gave, and bags of the pool's rows

    @cached_property
    def offers(self) -> tuple[str, ...]:
        return offers(self.quantifier)

    @cached_property
    def _labels_at_once(self) -> bool:
        return label_call(self.quantifier) == "aggregate_and_label"

    def estimate_and_label(self, inputs: Any, state: Any, bags: np.ndarray) -> tuple[Any, Callable[[], np.ndarray]]:
        """The estimates, and a function that gives the rows' corrected labels. `inputs` are what `predict` takes."""
        if self._labels_at_once:
            return self.quantifier.aggregate_and_label(state, bags)
        return self.estimate(state, bags), lambda: np.array(each_bag(partial(self._labels, inputs), bags))

    def _labels(self, inputs: Any, bag: np.ndarray) -> np.ndarray:
        posteriors = np.asarray(self.quantifier.predict_proba(take_rows(inputs, bag)), dtype=np.float64)
        if posteriors.ndim != 2 or len(posteriors) != len(bag) or np.isnan(posteriors).any():
            raise ValueError(
                f"invalid posteriors of shape {posteriors.shape}: predict_proba must give a number for each of the "
                f"{len(bag)} rows and each class"
            )
        return posteriors.argmax(axis=1)

    def details(self) -> dict[str, str]:
        found = {"calib": getattr(self.quantifier, "calib", None), "choice": getattr(self.quantifier, "choice_", None)}
        return {key: str(value) for key, value in found.items() if value}

    def calibrate(self, posteriors: np.ndarray) -> np.ndarray:
        return getattr(self.quantifier, "calibrate", np.asarray)(posteriors)


def fit_on_posteriors(
    quantifier: Any, posteriors: np.ndarray, labels: np.ndarray, units: np.ndarray, features: Any = None
) -> Fitted:
    """Fit an aggregative quantifier's correction alone. Its pools are posteriors too."""
    classes = np.arange(posteriors.shape[1])
    if hasattr(quantifier, "fit_posteriors"):
        quantifier.fit_posteriors(posteriors, labels, classes, features=features, groups=units)
        return _aggregating(quantifier, _reader_of_posteriors(quantifier))
    if quapy_classes.is_aggregative(quantifier):
        quapy_classes.fit_on_posteriors(quantifier, posteriors, labels)
    else:  # whatever folds its `fit` makes, this classifier gives it the suite's posteriors
        quantifier.classifier = PrecomputedPosteriors(classes)
        fit_with_units(quantifier, posteriors, labels, units)
    return _aggregating(quantifier, quantifier.classify)


def fit_on_labels(quantifier: Any, labels: np.ndarray, n_classes: int) -> Fitted:
    """Fit a quantifier that needs no validation rows. Its pools are posteriors."""
    quantifier.classifier = PrecomputedPosteriors(np.arange(n_classes))
    quantifier.fit(np.broadcast_to(1 / n_classes, (len(labels), n_classes)), labels)
    return _aggregating(quantifier, _reader_of_posteriors(quantifier))


def fit_on_features(quantifier: Any, X: Any, y: np.ndarray, units: np.ndarray, *, are_posteriors: bool) -> Fitted:
    """Fit a quantifier on the rows themselves. Its pools are rows too."""
    if are_posteriors and hasattr(quantifier, "classifier"):
        quapy_classes.unwrapped(quantifier).classifier = PrecomputedPosteriors(np.arange(X.shape[1]))
    if _val_split(quantifier) is not None and not takes_groups(quantifier) and not are_independent(units):
        warnings.warn(
            f"{type(quantifier).__name__} makes its own validation split, which does not keep groups whole; "
            "remove val_split to use the suite's folds, or give its fit the argument groups",
            stacklevel=1,
        )
    return as_fitted(fit_with_units(quantifier, X, y, units))


def as_fitted(quantifier: Any) -> Fitted:
    """A quantifier that has been fitted. Its pools are what its `predict` takes."""
    if aggregates(quantifier):
        return _aggregating(quantifier, getattr(quantifier, "classify", _unchanged))
    return Fitted(quantifier, _unchanged, _unchanged, partial(_one_by_one, quantifier.predict))


def _reader_of_posteriors(quantifier: Any) -> Callable[[Any], Any]:
    """Posteriors serve as they are, unless its `aggregate` expects what `classify` gives."""
    return quantifier.classify if getattr(quantifier, "loops_over_aggregate", True) else np.asarray


def _aggregating(quantifier: Any, classify: Callable[[Any], Any]) -> Fitted:
    """All bags in one call, if it offers that."""
    if not hasattr(quantifier, "aggregate_bags"):
        return Fitted(quantifier, classify, _unchanged, partial(_one_by_one, quantifier.aggregate))

    def prepare(outputs: Any, units: np.ndarray | None) -> Any:
        return quantifier.prepare(outputs, groups=units)

    prepares = takes(quantifier, "prepare", "groups")
    return Fitted(quantifier, classify, prepare if prepares else _unchanged, quantifier.aggregate_bags)


def _one_by_one(estimate: Callable[[Any], Any], pool: Any, bags: np.ndarray) -> list[Any]:
    # A copy, since a method may give the same array each time, with new values.
    return each_bag(lambda bag: np.array(estimate(take_rows(pool, bag))), bags)


def _unchanged(rows: Any, units: np.ndarray | None = None) -> Any:
    return rows
