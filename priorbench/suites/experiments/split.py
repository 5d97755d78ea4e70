"""One split of a dataset, prepared on its training rows alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from priorbench.core.folds import Fold
from priorbench.core.protocols import shift_training
from priorbench.datasets import make_preprocessor, take_rows
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.splitters import Splitter
from priorbench.suites.identity import Seeds


@dataclass(frozen=True)
class Setting:
    """All that decides a split's rows and features, beside the data."""

    seeds: Seeds
    splitter: Splitter
    scale: bool = True
    train_prevalence: tuple[float, ...] | None = None


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows that bags are made of. A classifier sees each pool once, by its `key`."""

    key: str
    features: Callable[[], Any]  # prepared as the training rows were
    labels: np.ndarray | None = None


class Split:
    def __init__(self, data: Data, setting: Setting) -> None:
        self.setting, self.seeds, self.dataset = setting, setting.seeds, data.draw(setting.seeds)
        y, self.n_classes = self.dataset.y, len(self.dataset.classes)
        train, test = setting.splitter.divide(self.dataset, self.seeds)
        if setting.train_prevalence is not None:
            train = train[shift_training(y[train], setting.train_prevalence, self.seeds("shift"))]
        setting.splitter.require(self.dataset, train, 1, "the training rows")
        self.train_rows, self.test_rows, self.y_train, self.y_test = train, test, y[train], y[test]
        self.preprocessor = make_preprocessor(self.dataset, scale=setting.scale)
        self.X_train = self.preprocessor.fit_transform(take_rows(self.dataset.X, train))
        self.X_test = X_test = self.preprocessor.transform(take_rows(self.dataset.X, test))
        self.test_pool = Pool("test", lambda: X_test, self.y_test)
        self.train_prevalence = np.bincount(self.y_train, minlength=self.n_classes) / len(train)

    def folds(self) -> list[Fold]:
        return self.setting.splitter.folds(self.dataset, self.train_rows)

    def tuning_parts(self) -> list[Fold]:
        return self.setting.splitter.tuning_parts(self.dataset, self.train_rows)

    @cached_property
    def feature_names(self) -> np.ndarray:
        return np.asarray(self.preprocessor.get_feature_names_out(), dtype=object)

    @cached_property
    def true_coef(self) -> np.ndarray:
        """The true weights in the units of the prepared features."""
        scale = self.dataset.X[self.train_rows].std(axis=0) if self.setting.scale else 1.0
        return np.asarray(self.dataset.true_coef) * scale
