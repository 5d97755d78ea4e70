"""What a quantifier gives beside estimates, and by which of its calls."""

import inspect
from typing import Any

import numpy as np

from priorbench.suites.experiments import quapy_classes

_STEPS = ("classify", "aggregation_fit", "aggregate")


def shares_classifier(quantifier: Any) -> bool:
    """Whether a classifier's outputs are all that it needs. Otherwise it is fitted on the rows."""
    if hasattr(quantifier, "shares_classifier"):
        return bool(quantifier.shares_classifier)
    if quapy_classes.is_aggregative(quantifier):
        return quapy_classes.shares_classifier(quantifier)
    return all(hasattr(quantifier, name) for name in ("classifier", *_STEPS))


def aggregates(quantifier: Any) -> bool:
    """Whether its `predict` is `aggregate` after `classify`, so that a pool can be classified once for all its bags."""
    if shares_classifier(quantifier):
        return True
    if quapy_classes.is_aggregative(quantifier):
        return quapy_classes.keeps_steps(quantifier, "predict")
    return hasattr(quantifier, "aggregate_bags") or all(hasattr(quantifier, name) for name in _STEPS)


def interval_call(quantifier: Any) -> str | None:
    """The name of the method that gives its intervals."""
    name = _latest(quantifier, "interval_bags", "predict_interval", "predict_conf")
    return None if name == "interval_bags" and not aggregates(quantifier) else name


def label_call(quantifier: Any) -> str | None:
    """The name of the method that gives its rows' corrected labels."""
    name = _latest(quantifier, "estimate_and_label", "predict_proba")
    if name != "estimate_and_label":
        return name
    return "aggregate_and_label" if getattr(quantifier, "corrects_labels", False) and aggregates(quantifier) else None


def offers(quantifier: Any) -> tuple[str, ...]:
    """What it gives beside estimates."""
    found = {
        "intervals": interval_call(quantifier),
        "corrected_labels": label_call(quantifier),
        "lock_out": aggregates(quantifier) and hasattr(quantifier, "locked_out"),
        "shift_test": aggregates(quantifier) and hasattr(quantifier, "shift_test_bags"),
    }
    return tuple(offer for offer, is_there in found.items() if is_there)


def takes(quantifier: Any, call: str | None, argument: str) -> bool:
    """Whether it has this method, and that has this argument."""
    method = getattr(quantifier, call or "", None)
    return callable(method) and argument in inspect.signature(method).parameters


def _latest(quantifier: Any, *names: str) -> str | None:
    """Of the methods that it has, the one of the most derived class: a subclass's own beats an inherited one."""
    classes = type(quantifier).__mro__

    def depth(name: str) -> float:
        return next((at for at, one in enumerate(classes) if name in vars(one)), np.inf)

    return min((name for name in names if hasattr(quantifier, name)), key=depth, default=None)
