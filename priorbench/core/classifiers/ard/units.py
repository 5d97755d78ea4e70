"""Brings ARDClassifier's features to the unit scale that its prior and step size assume."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import StandardScaler
from sklearn.utils import assert_all_finite, gen_batches

from priorbench.errors import InputError

_ROUNDING = 1e-5
_VALUES_PER_BLOCK = 1 << 16
_FEWEST_BLOCK_ROWS = 32
_LARGE_SCALE = 10.0
_SMALL_SCALE = 1e-3
_LARGEST_GRADIENT = 1e17  # Adam squares it, and float32 ends at 3e38


class FeatureScaleWarning(UserWarning):
    """Features are far from the unit scale that ARDClassifier's prior and step size assume."""


class Survey(NamedTuple):
    """For each column: its usual value, the number of rows with another, its sum, and its sum of squares."""

    usual: np.ndarray
    unusual: np.ndarray
    sums: np.ndarray
    squares: np.ndarray


def is_standardised(X: Any, survey: Survey) -> bool:
    """Whether every column is 0, or has unit variance and, unless X is sparse, a mean of 0."""
    n_rows = X.shape[0]
    means = survey.sums / n_rows
    variances = survey.squares / n_rows - means**2
    has_unit_variance = (variances > 1 - 1 / n_rows - _ROUNDING) & (variances < 1 + _ROUNDING)  # by n or by n - 1
    is_centred = sparse.issparse(X) or np.abs(means) < _ROUNDING
    is_standard = has_unit_variance & is_centred
    # The survey is in float32, where a column in tiny units is 0 too.
    return bool(np.all(is_standard | (survey.squares < _ROUNDING**2))) and _are_zero(X, np.flatnonzero(~is_standard))


def _are_zero(X: Any, columns: np.ndarray) -> bool:
    return not len(columns) or not abs(X[:, columns]).max()


class Units(NamedTuple):
    """A standardised feature is (x - centre) / scale."""

    centre: np.ndarray
    scale: np.ndarray

    @classmethod
    def of(cls, X: Any) -> "Units":
        assert_all_finite(X, estimator_name="ARDClassifier", input_name="X")
        scaler = StandardScaler(with_mean=False)
        if sparse.issparse(X):
            scaler.fit(X.astype(np.float64))
        else:
            for rows in _blocks(X):
                scaler.partial_fit(np.ascontiguousarray(X[rows], np.float64))  # so that sums keep one order
        if not np.isfinite(scaler.var_).all():
            raise InputError(f"Column {np.isfinite(scaler.var_).argmin()} of X is too large to square. Rescale it.")
        is_constant = np.sqrt(scaler.var_) != scaler.scale_
        scale = np.where(is_constant & (scaler.mean_ != 0), np.abs(scaler.mean_), scaler.scale_)
        return cls(np.zeros_like(scale) if sparse.issparse(X) else scaler.mean_, scale)

    def standardised(self, X: Any) -> Any:
        """A float32 copy of X. The arithmetic is in float64, so that a column far from 0 keeps its digits."""
        if sparse.issparse(X):
            values = (X.data / self.scale[X.indices]).astype(np.float32)
            return sparse.csr_array((values, X.indices, X.indptr), shape=X.shape)
        copy = np.empty(X.shape, np.float32)
        for rows in _blocks(X):
            copy[rows] = (X[rows] - self.centre) / self.scale
        return copy


def _blocks(X: np.ndarray) -> list[slice]:
    return list(gen_batches(len(X), max(_VALUES_PER_BLOCK // X.shape[1], _FEWEST_BLOCK_ROWS)))


def check_scale(X: Any, survey: Survey) -> None:
    """Refuse columns that would overflow, and warn of those that are far from unit scale."""
    squares = survey.squares
    unusual = survey.unusual
    n_rows = X.shape[0]
    scales = np.sqrt(squares / n_rows)
    largest = int(scales.argmax())
    if not float(scales[largest]) * n_rows < _LARGEST_GRADIENT:  # bounds the gradient, by Cauchy-Schwarz
        assert_all_finite(X, estimator_name="ARDClassifier", input_name="X")
        raise InputError(
            f"Column {largest} of X is too large for ARDClassifier's float32 arithmetic. Leave standardize=True."
        )
    # Constant and mostly constant columns, such as rare words, are small by nature.
    faint = np.flatnonzero((scales < _SMALL_SCALE) & (2 * unusual > n_rows))
    if scales[largest] > _LARGE_SCALE:
        fault = f"column {largest} has a root mean square of {scales[largest]:.3g}, which makes the steps too coarse"
    elif len(faint):
        fault = f"column {faint[0]} has a root mean square of {scales[faint[0]]:.3g}, so the prior all but ignores it"
    elif squares.sum() < _SMALL_SCALE**2 * max(unusual.sum(), 1):
        fault = "the values are all close to 0, so the prior all but ignores them"
    else:
        return
    warnings.warn(
        f"ARDClassifier expects features of about unit scale, but {fault}. "
        "Leave standardize=True, and pass a dense array if a column lies far from 0: sparse input is not centred.",
        FeatureScaleWarning,
        stacklevel=4,
    )
