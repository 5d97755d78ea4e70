"""Fits one quantifier on one split, and measures it on every protocol's bags."""

import copy
from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np

from priorbench.core import metrics as errors
from priorbench.core.precomputed import PrecomputedPosteriors
from priorbench.core.protocols import Protocol, bag_prevalences
from priorbench.datasets import take_rows
from priorbench.results import Record
from priorbench.suites.classification import checked_distributions, reliability_bins
from priorbench.suites.methods import Recipe, inherits
from priorbench.suites.posteriors import SharedPosteriors, estimate_bags, fit_on_posteriors, is_batched, prepare_pool
from priorbench.suites.splitting import Split, with_seed
from priorbench.suites.tasks import NotApplicable, Output
from priorbench.suites.timing import timed
from priorbench.suites.tuning import choose_parameters, configured


@dataclass(frozen=True)
class _Fitted:
    quantifier: Any
    pool: Any  # what the quantifier aggregates: posteriors, a prepared pool, its own predictions, or the features
    seconds: dict[str, float]
    details: dict[str, Any]
    posteriors: np.ndarray | None = None


def run_quantifier(recipe: Recipe, shared: SharedPosteriors) -> Output:
    split = shared.split
    if split.n_classes > 2 and inherits(recipe.estimator, "BinaryQuantifier"):
        raise NotApplicable(f"{type(recipe.estimator).__name__} handles two classes, not {split.n_classes}")
    fitted = _fit_alone(recipe, split) if recipe.classifier is None else _fit_shared(recipe, shared)
    train_prevalence = np.bincount(split.y_train, minlength=split.n_classes) / len(split.y_train)
    arrays = {"train_prevalence": train_prevalence}
    values: dict[str, dict[str, float]] = {}
    for position, (label, protocol) in enumerate(split.setting.protocols):
        true, estimated, measured = _run_protocol(fitted, protocol, split)
        arrays |= {f"true_{position}": true, f"estimated_{position}": estimated}
        values[label] = _errors(true, estimated, train_prevalence, protocol.bag_size) | measured | fitted.seconds
        if recipe.intervals:
            values[label] |= _run_intervals(fitted, protocol, split, true)
    if fitted.posteriors is not None:
        calibrate = getattr(fitted.quantifier, "calibrate", np.asarray)
        arrays["reliability"] = reliability_bins(calibrate(fitted.posteriors), split.y_test)
    details = {"train_rows": len(split.y_train), "test_rows": len(split.y_test)} | fitted.details
    if calib := getattr(fitted.quantifier, "calib", None):
        details["calib"] = str(calib)
    if choice := getattr(fitted.quantifier, "choice_", None):
        details["choice"] = str(choice)
    return Record(values=values, details=details), arrays


def _fit_shared(recipe: Recipe, shared: SharedPosteriors) -> _Fitted:
    split = shared.split
    chosen, tuning_seconds = timed(lambda: choose_parameters(recipe, shared))
    quantifier, classifier = configured(recipe, chosen, split)
    posteriors = shared.of(classifier)
    quantifier, seconds = timed(lambda: fit_on_posteriors(quantifier, posteriors.validation, split.y_train.copy()))
    pool, pool_seconds = timed(lambda: prepare_pool(quantifier, posteriors.pool))
    return _Fitted(
        quantifier,
        pool,
        {
            "fit_seconds": seconds + tuning_seconds,
            "classifier_seconds": posteriors.seconds,
            "pool_seconds": pool_seconds,
        },
        {"choice": ", ".join(f"{key}={value}" for key, value in chosen.items())} if chosen else {},
        posteriors.pool,
    )


def _fit_alone(recipe: Recipe, split: Split) -> _Fitted:
    """For a quantifier that must see the features."""
    X_train, X_test, y_train, _ = split.private_copy(recipe.estimator)

    def fit() -> Any:
        quantifier = copy.deepcopy(recipe.estimator)
        if split.dataset.is_posteriors and hasattr(quantifier, "classifier"):
            quantifier.classifier = PrecomputedPosteriors(np.arange(split.n_classes))
        with_seed(quantifier, split.setting.seed_for("classifier")).fit(X_train, y_train)
        return quantifier

    quantifier, seconds = timed(fit)
    if _aggregates(quantifier):
        pool, pool_seconds = timed(lambda: quantifier.classify(X_test))
    else:
        pool, pool_seconds = X_test, 0.0
    return _Fitted(quantifier, pool, {"fit_seconds": seconds, "pool_seconds": pool_seconds}, {})


def _aggregates(quantifier: Any) -> bool:
    """Whether predict is known to be aggregate after classify, so that the pool can be classified once."""
    package = quantifier.predict.__module__.partition(".")[0]
    return inherits(quantifier, "AggregativeQuantifier") and package in ("quapy", "priorbench")


def _estimate(fitted: _Fitted, bags: np.ndarray) -> Any:
    if _aggregates(fitted.quantifier):
        return estimate_bags(fitted.quantifier, fitted.pool, bags)
    return [fitted.quantifier.predict(take_rows(fitted.pool, bag)) for bag in bags]


def _run_protocol(fitted: _Fitted, protocol: Protocol, split: Split) -> tuple[np.ndarray, np.ndarray, dict[str, float]]:
    y, quantifier = split.y_test, fitted.quantifier
    shape = (protocol.count(split.n_classes), split.n_classes)
    true, estimated = np.empty(shape), np.empty(shape)
    is_right = None if fitted.posteriors is None else fitted.posteriors.argmax(axis=1) == y
    totals: dict[str, float] = defaultdict(float)
    done = 0
    for bags in protocol.chunks(y):
        here = slice(done, done + len(bags))
        true[here] = bag_prevalences(y, bags, split.n_classes)
        answer, seconds = timed(lambda bags=bags: _estimate(fitted, bags))  # type: ignore[misc]
        estimated[here] = checked_distributions(answer, true[here].shape, "prevalence vector")
        totals["bag_seconds"] += seconds
        if is_right is not None:
            totals["accuracy"] += is_right[bags].mean(axis=1).sum()
        if is_right is not None and is_batched(quantifier) and inherits(quantifier, "CorrectingQuantifier"):
            corrected = quantifier.aggregate_bags(fitted.pool, bags, return_labels=True)[1]
            totals["corrected_accuracy"] += (corrected == y[bags]).mean(axis=1).sum()
        if is_batched(quantifier) and hasattr(quantifier, "locked_out"):
            totals["locked_out"] += (quantifier.locked_out(fitted.pool, bags) & (true[here] > 0)).any(axis=1).sum()
        done += len(bags)
    totals["bag_seconds"] += fitted.seconds["pool_seconds"]
    return true, estimated, {name: float(total) / done for name, total in totals.items()}


def _errors(true: np.ndarray, estimated: np.ndarray, train_prevalence: np.ndarray, bag_size: int) -> dict[str, float]:
    eps = 1 / (2 * bag_size)
    estimated = estimated.clip(0, None)  # optimisers overshoot zero by rounding
    per_bag = {
        "mae": errors.ae(true, estimated),
        "mrae": errors.rae(true, estimated, eps),
        "mse": errors.se(true, estimated),
        "mkld": errors.kld(true, estimated, eps),
        "mnkld": errors.nkld(true, estimated, eps),
        "mnae": errors.nae(true, estimated),
        "weight_mse": errors.weight_mse(true, estimated, train_prevalence),
    }
    means = {name: float(values.mean()) for name, values in per_bag.items()}
    return means | {"median_weight_mse": float(np.median(per_bag["weight_mse"]))}


def _run_intervals(fitted: _Fitted, protocol: Protocol, split: Split, true: np.ndarray) -> dict[str, float]:
    """Intervals cost far more than estimates, so only evenly spaced bags get one."""
    wanted = np.linspace(0, len(true) - 1, min(split.setting.interval_bags, len(true))).round().astype(int)
    picked, done = [], 0
    for bags in protocol.chunks(split.y_test):
        picked.append(bags[wanted[(wanted >= done) & (wanted < done + len(bags))] - done])
        done += len(bags)
    intervals = fitted.quantifier.interval_bags(fitted.posteriors, np.concatenate(picked), level=0.95)
    low, high = intervals[..., 0], intervals[..., 1]
    return {
        "coverage": float(np.mean((low - 1e-12 <= true[wanted]) & (true[wanted] <= high + 1e-12))),
        "interval_width": float(np.mean(high - low)),
    }
