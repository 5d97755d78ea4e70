"""What a fitted classifier says of its features: weights, a selection and credible sets, as arrays for its record."""

import hashlib
from typing import Any

import numpy as np
from sklearn.multiclass import OneVsRestClassifier
from sklearn.utils import _safe_indexing

from priorbench.suites.experiments.split import Split

_ZERO_WEIGHT = 1e-6
_MAX_STORED_WEIGHTS = 200_000
_NAMED_WEIGHTS = 30
_MAX_NAMED_SUPPORT = 1000  # on few features, a method that selects may keep them all
_WEIGHT_ARRAYS = {"coef": "coef_", "variance": "coef_sigma2_", "importance": "feature_importances_"}


def feature_columns(model: Any, X: Any, names: np.ndarray, covariates: np.ndarray) -> dict[str, np.ndarray]:
    """The columns of features.csv. With more than two classes, a feature has those of its weightiest class."""
    is_covariate = np.isin(np.arange(len(names)), covariates)
    columns = {
        "name": names.astype(str),
        "selected": np.asarray(_support(model)) & ~is_covariate,
        "covariate": is_covariate,
    }
    weights = _weights(model)
    if hasattr(model, "conditional_coef_"):
        weights = np.atleast_2d(model.conditional_coef_)
    if weights is not None and weights.shape[1] == len(names):
        inclusion = np.atleast_2d(getattr(model, "inclusion_probability_", 1.0))
        at = np.abs(weights * inclusion).argmax(axis=0), np.arange(len(names))
        columns |= {"weight": weights[at], "class": at[0] + (len(weights) == 1)}
        interval = _interval(model)
        if interval is not None:
            columns["low"], columns["high"] = interval.reshape(*weights.shape, 2)[at].T
        if hasattr(model, "inclusion_probability_"):
            columns["inclusion_probability"] = inclusion[at]
    if len(getattr(model, "classes_", ())) == 2 and hasattr(model, "get_stand_ins"):
        columns["stand_ins"] = _stand_ins(model, X, names)
    if hasattr(model, "credible_sets"):
        sets = model.credible_sets(0.95)
        columns["set_sizes"] = np.array([len(one) for one in sets], dtype=np.int64)
        columns["set_members"] = np.array([member for one in sets for member in one], dtype=np.int64)
    if hasattr(model, "is_spread_"):
        columns |= {"is_spread": model.is_spread_, "dense_share": np.mean(model.dense_share_)}
    return {name: np.asarray(column) for name, column in columns.items()}


def _support(model: Any) -> np.ndarray | None:
    """The features that the model keeps, or None when it has no such notion."""
    if isinstance(model, OneVsRestClassifier):
        parts = [part for part in map(_support, model.estimators_) if part is not None]
        return np.any(parts, axis=0) if parts else None
    if hasattr(model, "get_support"):
        return np.asarray(model.get_support())
    if hasattr(model, "coef_"):
        return (np.abs(np.atleast_2d(model.coef_)) > _ZERO_WEIGHT).any(axis=0)
    return None


def _weights(model: Any) -> np.ndarray | None:
    """Classes by features, with one row for two classes."""
    parts = model.estimators_ if isinstance(model, OneVsRestClassifier) else [model]
    return np.vstack([part.coef_ for part in parts]) if all(hasattr(part, "coef_") for part in parts) else None


def _interval(model: Any) -> np.ndarray | None:
    """The bounds of the weights, along a last axis: its own 95% interval, or else about two standard deviations."""
    if hasattr(model, "credible_interval"):
        return np.asarray(model.credible_interval(0.95))
    if hasattr(model, "coef_sigma2_") and hasattr(model, "coef_"):
        reach = 1.959964 * np.sqrt(model.coef_sigma2_)
        return np.stack([model.coef_ - reach, model.coef_ + reach], axis=-1)
    return None


def _selects(model: Any, split: Split) -> bool:
    """Whether its support is a choice. A dense model also gives a constant feature the weight 0."""
    weights = _weights(model)
    if hasattr(model, "get_support") or weights is None:
        return True
    unused = _safe_indexing(split.X_train, np.flatnonzero(~weights.any(axis=0)), axis=1)
    return bool(unused.shape[1] and (unused.max(axis=0) - unused.min(axis=0)).max() > 0)


def score_features(model: Any, split: Split, covariates: np.ndarray, arrays: dict[str, np.ndarray]) -> dict[str, float]:
    """Add the model's selection and weights to `arrays`, and return their measures. No covariate counts as selected."""
    support = _support(model)
    if support is None or support.shape != (split.X_train.shape[1],):
        return {}
    support = support & ~np.isin(np.arange(len(support)), covariates)
    metrics = {"n_selected": float(support.sum())}
    arrays["support"] = support
    if _selects(model, split):
        # A vocabulary differs between splits, so selections are compared by the features' hashed names.
        hashes = [hashlib.sha256(str(name).encode()).digest()[:8] for name in split.feature_names[support]]
        arrays["selected_ids"] = np.frombuffer(b"".join(hashes), dtype="<u8")
    if split.n_classes == 2 and len(support) <= _MAX_STORED_WEIGHTS:
        arrays |= {
            name: np.ravel(getattr(model, source)) for name, source in _WEIGHT_ARRAYS.items() if hasattr(model, source)
        }
        if hasattr(model, "conditional_coef_"):  # which its intervals are about
            arrays["coef"] = np.where(support, model.conditional_coef_, model.coef_)
        if hasattr(model, "elbo_history_"):
            arrays["elbo"] = np.asarray(model.elbo_history_, dtype=np.float64)
        interval = _interval(model)
        if interval is not None:
            arrays["interval"] = interval.reshape(-1, 2)
        if hasattr(model, "get_stand_ins") and split.dataset.true_coef is None:
            arrays["stand_ins"] = _stand_ins(model, split.X_train, split.feature_names)
    arrays |= _names_to_show(arrays, split)
    if "importance" in arrays:
        metrics["n_top_fifth"] = float(np.sum(arrays["importance"] > np.percentile(arrays["importance"], 80)))
    if split.dataset.true_coef is not None:
        arrays["true_coef"] = split.true_coef
        metrics |= _score_recovery(split.true_coef, support, arrays.get("interval"))
        if hasattr(model, "credible_sets"):
            sets = model.credible_sets(0.95)
            arrays["set_sizes"] = np.array([len(one) for one in sets], dtype=np.int64)
            metrics |= _score_sets(split.true_coef, sets)
    return metrics


def _names_to_show(arrays: dict[str, np.ndarray], split: Split) -> dict[str, np.ndarray]:
    """The names of the selected and the weightiest features. A whole vocabulary would outweigh the record."""
    shown = arrays["support"] & ("selected_ids" in arrays or len(arrays["support"]) <= _MAX_NAMED_SUPPORT)
    for weights in (arrays[name] for name in ("coef", "importance") if name in arrays):
        if weights.shape == shown.shape:
            shown[np.argsort(-np.abs(weights), kind="stable")[:_NAMED_WEIGHTS]] = True
    return {"named": np.flatnonzero(shown), "names": np.array([str(name) for name in split.feature_names[shown]], str)}


def _stand_ins(model: Any, X: Any, names: np.ndarray) -> np.ndarray:
    """Pairs of names: a selected feature, and one of its closest near-copies."""
    found = model.get_stand_ins(X)
    pairs = [(feature, copy) for feature, copies in found.items() for copy in list(copies)[:_NAMED_WEIGHTS]]
    return names[np.array(pairs, dtype=np.intp).reshape(-1, 2)].astype(str)


def _score_recovery(truth: np.ndarray, support: np.ndarray, interval: np.ndarray | None) -> dict[str, float]:
    relevant = truth != 0
    metrics = {"n_false_selected": float(np.sum(support & ~relevant))}
    if relevant.any():
        metrics["support_f1"] = 2 * np.sum(support & relevant) / (support.sum() + relevant.sum())
        if interval is not None:
            metrics["weight_coverage"] = np.mean(((interval[:, 0] <= truth) & (truth <= interval[:, 1]))[relevant])
    return metrics


def _score_sets(truth: np.ndarray, sets: list[np.ndarray]) -> dict[str, float]:
    found = {int(member) for one in sets for member in one if truth[member]}
    metrics = {"n_sets": len(sets), "n_true_sets": sum(truth[one].any() for one in sets), "n_true_in_sets": len(found)}
    return {name: float(value) for name, value in metrics.items()}
