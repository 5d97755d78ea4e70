"""Keeps a classifier that was fitted beforehand from being scored on rows that it may have seen."""

import io
from collections.abc import Callable, Iterable
from types import ModuleType
from typing import Any

import cloudpickle
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from priorbench.errors import InputError
from priorbench.suites.tasks import Method


class FrozenMethod(Method):
    """A method with a part that was fitted beforehand, and so knows the features in their own units."""


class PrefittedMethod(FrozenMethod):
    """A method with a part that has learnt from labels, and that no split fits again."""


class _Search(cloudpickle.Pickler):
    """Pickling visits all that a worker would get: pipelines, grids, attributes and closures."""

    def __init__(self, whole: Any, is_wanted: Callable[[Any], bool]) -> None:
        super().__init__(io.BytesIO())
        self.is_wanted = is_wanted
        self.found = False
        self.dump(whole)

    def reducer_override(self, part: Any) -> Any:
        self.found = self.found or self.is_wanted(part)
        return super().reducer_override(part)


def _learns_from_labels(part: Any) -> bool:
    if isinstance(part, type | ModuleType) or not hasattr(part, "fit"):
        return False
    needs_labels = isinstance(part, BaseEstimator) and get_tags(part).target_tags.required
    return needs_labels or isinstance(part, SelectorMixin) or hasattr(part, "predict")


def _is_frozen_learner(part: Any) -> bool:
    return isinstance(part, FrozenEstimator) and _Search(part.estimator, _learns_from_labels).found


def method_class(recipe: Any) -> type[Method]:
    if not _Search(recipe, lambda part: isinstance(part, FrozenEstimator)).found:
        return Method
    return PrefittedMethod if _Search(recipe, _is_frozen_learner).found else FrozenMethod


def refuse_prefitted(methods: Iterable[Method], dataset: str) -> None:
    """For a dataset whose test rows are split off its own rows."""
    for method in methods:
        if isinstance(method, PrefittedMethod):
            raise InputError(
                f"Method '{method.info.name}' holds a fitted model inside FrozenEstimator, which may have been trained "
                f"on the test rows of {dataset}. Pass it unfitted, or give test rows that it has not seen as a "
                "separate file: test_path in a suite file, --test, or test= in Python."
            )
