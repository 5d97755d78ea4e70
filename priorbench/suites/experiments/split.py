"""One split of a dataset, prepared on its training rows alone."""

import copy
import weakref
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from priorbench.core.protocols import shift_training
from priorbench.core.sampling.folds import Fold
from priorbench.core.sampling.worth import tested_units
from priorbench.datasets import Dataset, make_preprocessor, take_rows
from priorbench.datasets.gaps import Gaps
from priorbench.datasets.ranges import Ranges
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.splitters import Splitter
from priorbench.suites.identity import Seeds

_MOST_KEPT_VALUES = 2_000_000  # of a fold's features, unless they come from documents, which are slow to read


@dataclass(frozen=True)
class Setting:
    """All that decides a split's rows and features, beside the data."""

    seeds: Seeds
    splitter: Splitter
    scale: bool = True
    train_prevalence: tuple[float, ...] | None = None
    swept_prevalences: tuple[tuple[float, ...], ...] = ()  # all get as many rows as the one that allows the fewest
    train_size: int | float | None = None  # rows, or a share of the training rows
    max_train_rows: int | None = None
    prepares_each_part: bool = True  # or else folds and tuning parts take the features of all training rows

    def rows(self, dataset: Dataset) -> Fold:
        """The training and the test rows."""
        train, test = self.splitter.divide(dataset, self.seeds)
        class_sizes = np.bincount(dataset.y[train], minlength=len(dataset.classes))
        allowed = [_largest_subsample(class_sizes, np.array(shares)) for shares in self.swept_prevalences]
        if self.train_prevalence is not None:
            train = train[shift_training(dataset.y[train], self.train_prevalence, self.seeds("shift"))]
        size = min(len(train), self.max_train_rows or len(train), *allowed)
        if isinstance(self.train_size, int) and self.train_size > size:
            raise ValueError(f"train_size is {self.train_size:,}, but a split has {size:,} training rows. Lower it")
        if self.train_size is not None:
            size = self.train_size if isinstance(self.train_size, int) else round(self.train_size * size)
        if size < len(train):
            train = train[_subsample(dataset.y[train], size, self.seeds("train size"))]
        return train, test


def _largest_subsample(class_sizes: np.ndarray, shares: np.ndarray) -> int:
    """The number of rows that `shift_training` gives."""
    return int(np.rint(shares * np.min(class_sizes / shares)).sum())


def _subsample(y: np.ndarray, size: int, seed: int) -> np.ndarray:
    """Positions with the classes in proportion. With one seed, a smaller sample is part of every larger one."""
    rng = np.random.default_rng(seed)
    sizes = np.bincount(y)
    turn = np.empty(len(y))
    for label in np.flatnonzero(sizes):
        turn[y == label] = rng.permutation(sizes[label]) / sizes[label]
    return np.sort(turn.argsort(kind="stable")[:size])


@dataclass(frozen=True, eq=False)
class Pool:
    """Rows that bags are made of. A classifier sees each pool once, by its `key`."""

    key: str
    features: Callable[[], Any]  # prepared as the training rows were
    labels: np.ndarray | None = None
    training_rows: np.ndarray | None = None  # its positions among the training rows, if it is a part of those
    units: np.ndarray | None = None


class Split:
    """The training and test rows of one split. Their features are prepared when they are first asked for."""

    def __init__(self, data: Data, setting: Setting) -> None:
        self.setting = setting
        self.seeds = setting.seeds
        self.dataset = data.draw(setting.seeds)
        self.data = data
        self.n_classes = len(self.dataset.classes)
        self.development = data.development  # a BagSource for tuning, or None
        self.sample_sizes: dict[str, dict[int, int]] = {}
        self._hold(*setting.rows(self.dataset))
        setting.splitter.require(self.dataset, self.train_rows, 1, "the training rows")

    def _hold(self, train: np.ndarray, test: np.ndarray) -> None:
        y = self.dataset.y
        units = self.setting.splitter.units(self.dataset)
        self.train_rows = train
        self.test_rows = test
        self._fold_features: dict[bytes, Any] = {}
        self.drawn: dict[str, Any] = {}  # bags that all methods share, by their source
        self.y_train = y[train]
        self.y_test = y[test]
        self.units = units[train]
        self.kept_whole = self.setting.splitter.kept_whole(self.dataset)[train]
        split = weakref.proxy(self)  # a cycle would keep the features in memory after the last task
        self.test_pool = Pool("test", lambda: split.X_test, self.y_test, units=units[test])
        self.train_prevalence = np.bincount(self.y_train, minlength=self.n_classes) / len(train)

    @cached_property
    def _prepared(self) -> tuple[Any, Any]:
        preprocessor = make_preprocessor(self.dataset, scale=self.setting.scale)
        return preprocessor, preprocessor.fit_transform(take_rows(self.dataset.X, self.train_rows))

    @property
    def preprocessor(self) -> Any:
        return self._prepared[0]

    @property
    def X_train(self) -> Any:
        return self._prepared[1]

    @cached_property
    def X_test(self) -> Any:
        if not len(self.test_rows):
            return self.X_train[:0]
        return self.preprocessor.transform(take_rows(self.dataset.X, self.test_rows))

    @property
    def noted_size(self) -> dict[str, float]:
        """For a record's values, where the setting leaves training rows out."""
        is_cut = self.setting.train_prevalence is not None or self.setting.train_size is not None
        return {"train_rows": float(len(self.y_train))} if is_cut else {}

    def fold_features(self, kept: np.ndarray) -> Any:
        """The features of all training rows, with the preprocessing fitted on those at the positions `kept` alone."""
        if not self.setting.prepares_each_part:
            return self.X_train
        key = kept.tobytes()
        if key in self._fold_features:
            return self._fold_features[key]
        preprocessor = make_preprocessor(self.dataset, scale=self.setting.scale)
        preprocessor.fit(take_rows(self.dataset.X, self.train_rows[kept]))
        features = preprocessor.transform(take_rows(self.dataset.X, self.train_rows))
        if features.size <= _MOST_KEPT_VALUES or self.dataset.learns_words:
            self._fold_features[key] = features
        return features

    def prepare(self, rows: Any) -> Any:
        """The features of rows from elsewhere, which may have gaps where the dataset has none."""
        return self.preprocessor.transform(self._gaps.filled(rows))

    @cached_property
    def _gaps(self) -> Gaps:
        return Gaps(self._training_data())

    @cached_property
    def ranges(self) -> Ranges:
        return Ranges.of(self._training_data(), tested_units(self.units))

    def _training_data(self) -> Dataset:
        return replace(self.dataset, X=take_rows(self.dataset.X, self.train_rows), y=self.y_train)

    def held_out(self, share: float, seed: int) -> Fold:
        """A kept and a held part of the training rows, as positions: whole groups, or the latest times, are held."""
        return self.setting.splitter.held_out(self.dataset, self.train_rows, share, seed)

    def take(self, train: np.ndarray, test: np.ndarray | None = None) -> "Split":
        """A split of these positions among the training rows. No `test` keeps the test rows and their features."""
        part = copy.copy(self)
        vars(part).pop("ranges", None)
        part._hold(self.train_rows[train], self.test_rows if test is None else self.train_rows[test])
        if test is not None and self.setting.prepares_each_part:
            for name in ("_prepared", "X_test", "_gaps", "feature_names"):
                vars(part).pop(name, None)
        else:
            part._prepared = self.preprocessor, take_rows(self.X_train, train)
            part.X_test = self.X_test if test is None else take_rows(self.X_train, test)
        return part

    def training_pool(self, rows: np.ndarray) -> Pool:
        """These positions among the training rows as a pool. Its posteriors are the cross-validated ones."""
        return Pool("training rows", lambda: take_rows(self.X_train, rows), self.y_train[rows], rows, self.units[rows])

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
