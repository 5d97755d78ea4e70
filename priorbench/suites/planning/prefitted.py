"""Keeps a classifier that was fitted beforehand from being scored on rows that it may have seen."""

import io
from collections.abc import Iterable
from typing import Any

import cloudpickle
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from priorbench.errors import InputError
from priorbench.suites.tasks import Method


class PrefittedMethod(Method):
    """A method with a part that has learnt from labels, and that no split fits again."""


class _Search(cloudpickle.Pickler):
    """Pickling visits all that a worker would get: pipelines, grids, attributes and closures."""

    found = False

    def reducer_override(self, part: Any) -> Any:
        if isinstance(part, FrozenEstimator):
            self.found |= _learns_from_labels(part.estimator)
        return super().reducer_override(part)


def _learns_from_labels(estimator: Any) -> bool:
    if steps := getattr(estimator, "steps", None):
        return any(_learns_from_labels(step) for _, step in steps)
    needs_labels = hasattr(estimator, "__sklearn_tags__") and get_tags(estimator).target_tags.required
    return needs_labels or any(hasattr(estimator, name) for name in ("classes_", "predict_proba"))


def holds_frozen_learner(recipe: Any) -> bool:
    search = _Search(io.BytesIO())
    search.dump(recipe)
    return search.found


def refuse_prefitted(methods: Iterable[Method], dataset: str) -> None:
    """For a dataset whose test rows are split off its own rows."""
    for method in methods:
        if isinstance(method, PrefittedMethod):
            raise InputError(
                f"Method '{method.info.name}' holds a fitted model inside FrozenEstimator, which may have been trained "
                f"on the test rows of {dataset}. Pass it unfitted, or give test rows that it has not seen as a "
                "separate file: test_path in a suite file, --test, or test= in Python."
            )
