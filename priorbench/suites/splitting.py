"""One split of a dataset, prepared on its training rows alone."""

import copy
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from priorbench.core.protocols import shift_training
from priorbench.datasets import Dataset, make_preprocessor, sparse_truth, take_rows
from priorbench.suites.schema import SyntheticSpec
from priorbench.suites.tasks import Setting


def require_class_sizes(dataset: Dataset, labels: np.ndarray, least: int, where: str, setting: Setting) -> None:
    sizes = np.bincount(labels, minlength=len(dataset.classes))
    if (rare := np.flatnonzero(sizes < least)).size:
        named = ", ".join(f"'{dataset.classes[k]}' ({sizes[k]})" for k in rare)
        enough = int(max(setting.folds / (1 - setting.test_size), 1 / setting.test_size)) + 2
        raise ValueError(
            f"too few rows of class {named} in {where}: {least} needed. "
            f"Set min_class_size = {enough} in the suite file to drop rare classes, or merge them"
        )


def divide_rows(dataset: Dataset, setting: Setting) -> tuple[np.ndarray, np.ndarray]:
    """Training and test rows, stratified. Raises ValueError, naming the class, when one is too rare."""
    y = dataset.y
    require_class_sizes(dataset, y, 2, "the dataset", setting)
    train, test = train_test_split(
        np.arange(len(y)), test_size=setting.test_size, stratify=y, random_state=setting.seed_for("split")
    )
    if setting.train_prevalence is not None:
        train = train[shift_training(y[train], setting.train_prevalence, setting.seed_for("shift"))]
    require_class_sizes(dataset, y[train], 1, "the training rows", setting)
    if setting.kind == "quantification":
        require_class_sizes(dataset, y[test], 1, "the test rows", setting)
        if not dataset.is_posteriors:
            require_class_sizes(
                dataset, y[train], setting.folds, "the training rows, which are cut into folds", setting
            )
    return train, test


class Split:
    def __init__(self, data: Dataset | SyntheticSpec, setting: Setting) -> None:
        self.setting = setting
        if isinstance(data, Dataset):
            self.dataset = data
            train, test = divide_rows(data, setting)
        else:
            self.dataset = sparse_truth(
                data.rows + data.test_rows,
                data.features,
                data.informative,
                correlation=data.correlation,
                seed=setting.seed_for("truth", data.model_dump()),
                name="synthetic",
            )
            train, test = np.split(np.arange(len(self.dataset.y)), [data.rows])
        self.n_classes = len(self.dataset.classes)
        self.y_train, self.y_test = self.dataset.y[train], self.dataset.y[test]
        self._preprocessor = make_preprocessor(self.dataset, scale=setting.scale)
        self.X_train = self._preprocessor.fit_transform(take_rows(self.dataset.X, train))
        self.X_test = self._preprocessor.transform(take_rows(self.dataset.X, test))
        self.train_rows, self.test_rows = train, test

    @cached_property
    def feature_names(self) -> np.ndarray:
        return np.asarray(self._preprocessor.get_feature_names_out(), dtype=object)

    @cached_property
    def true_coef(self) -> np.ndarray:
        """The true weights in the units of the prepared features."""
        scale = self.dataset.X[self.train_rows].std(axis=0) if self.setting.scale else 1.0
        return np.asarray(self.dataset.true_coef) * scale

    def private_copy(self, estimator: Any) -> tuple[Any, Any, np.ndarray, np.ndarray]:
        """X_train, X_test, y_train and y_test that `estimator` may overwrite without harm to the next task."""
        rows = (self.X_train, self.X_test, self.y_train, self.y_test)
        return rows if type(estimator).__module__.startswith("priorbench.") else copy.deepcopy(rows)


def with_seed(estimator: Any, seed: int) -> Any:
    """Set every random_state that is still None, also inside a pipeline."""
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if unset := [key for key, value in params.items() if key.split("__")[-1] == "random_state" and value is None]:
        estimator.set_params(**dict.fromkeys(unset, seed))
    return estimator
