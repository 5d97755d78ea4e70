"""Lays X out for ARDClassifier's kernels, and checks the scale of its columns on the way."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from priorbench.core.kernels.ard.columns import list_unusual, survey_columns
from priorbench.core.kernels.ard.passes import TILE_ROWS, DenseRows, SparseRows
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.simd import LANES, aligned_zeros, padded
from priorbench.errors import InputError

_CACHED_VALUES = 1 << 21  # up to here, the speed of aligned rows is worth a padded copy
_WIDEST_TILE = 128  # a tile is read twice, the second time from the first-level cache
_PART_VALUES = 1 << 16
_MOST_PARTS = 64
_FEWEST_PART_ROWS = 32
_SMALLEST_WORTH_COMPRESSING = 1 << 19
# Costs are measured in dense values.
_SPARSE_ENTRY_COST = 16
_ROW_COST = 16

_LARGE_SCALE = 10.0
_SMALL_SCALE = 1e-3
_LARGEST_GRADIENT = 1e17  # Adam squares it, and float32 ends at 3e38


class FeatureScaleWarning(UserWarning):
    """Features are far from the unit scale that ARDClassifier's prior and step size assume."""


class Matrix(NamedTuple):
    """X less `offsets` (one for each column), in float32, as either `dense` or `sparse` rows.

    `bounds` cuts the rows into the parts that threads share. `cost` measures a pass, in dense values.
    """

    dense: DenseRows | None
    sparse: SparseRows | None
    offsets: np.ndarray
    bounds: np.ndarray
    cost: int


def prepare(X: Any) -> Matrix:
    """Lay out a validated array or CSR matrix, whose values need not have been checked for NaN."""
    with np.errstate(over="ignore", invalid="ignore"):  # _check_scale says more than NumPy would
        return _from_csr(X) if sparse.issparse(X) else _from_array(X)


def _from_array(X: np.ndarray) -> Matrix:
    n_rows, n_features = X.shape
    is_small = padded(n_rows) * padded(n_features) <= _CACHED_VALUES
    is_narrow = n_features <= _WIDEST_TILE
    stride = padded(n_features) if is_small and not is_narrow else n_features
    if not (is_small or is_narrow) and X.dtype == np.float32 and X.flags.c_contiguous:
        flat = X.reshape(-1)
    else:
        block_rows = TILE_ROWS if is_narrow else LANES
        padded_rows = n_rows + -n_rows % block_rows
        flat = aligned_zeros(padded_rows * stride + LANES)
        flat[: n_rows * stride].reshape(n_rows, stride)[:, :n_features] = X

    usual, squares = np.zeros((2, n_features), np.float32)
    unusual = np.zeros(n_features, np.int32)
    survey_columns(as_input(flat[: n_rows * stride].reshape(n_rows, stride), np.float32), usual, unusual, squares)
    _check_scale(X, squares, unusual)

    # Standardised word counts and one-hot codes are sparse but for an offset.
    n_unusual = int(unusual.sum())
    if X.size > _SMALLEST_WORTH_COMPRESSING and (n_unusual + n_rows) * _SPARSE_ENTRY_COST < X.size:
        source = flat[: n_rows * stride].reshape(n_rows, stride) if is_small else X
        del flat  # frees a large copy before the compressed one is made
        return _compressed(source, usual, n_unusual)
    if is_narrow:
        return _tiled(flat, n_rows, n_features)

    flat = as_input(flat, np.float32)
    n_blocks = padded(n_rows) // LANES
    tail_start = padded(n_rows)
    n_parts = _part_count(min(n_rows * stride // _PART_VALUES, n_rows // _FEWEST_PART_ROWS))
    bounds = np.arange(n_parts + 1) * n_blocks // n_parts * LANES
    if not is_small:
        tail_start = max(n_rows * stride - LANES, 0) // (LANES * stride) * LANES
        bounds = np.unique(np.append(bounds, tail_start))
    tail = flat[tail_start * stride :]
    missing = (padded(n_rows) - tail_start) * stride + LANES - len(tail)
    if missing > 0:
        tail = as_input(np.pad(tail, (0, missing)), np.float32)
    rows = DenseRows(flat, tail, tail_start, stride, exceeds_cache=not is_small, is_tiled=False)
    return Matrix(rows, None, np.zeros(n_features, np.float32), bounds, padded(n_rows) * padded(stride))


def _tiled(flat: np.ndarray, n_rows: int, n_features: int) -> Matrix:
    """Transpose each tile of `flat`, our own row-major copy of X, in place."""
    n_tiles = -(-n_rows // TILE_ROWS)
    tiles = flat[: n_tiles * TILE_ROWS * n_features].reshape(n_tiles, TILE_ROWS, n_features)
    for slab in np.array_split(tiles, 1 + tiles.size // _PART_VALUES):
        slab[:] = slab.transpose(0, 2, 1).copy().reshape(slab.shape)
    cost = n_tiles * TILE_ROWS * (n_features + _ROW_COST)
    n_parts = _part_count(min(cost // _PART_VALUES, n_tiles))
    body = as_input(flat, np.float32)
    rows = DenseRows(body, body, 0, n_features, exceeds_cache=False, is_tiled=True)
    bounds = np.arange(n_parts + 1) * n_tiles // n_parts * TILE_ROWS
    return Matrix(rows, None, np.zeros(n_features, np.float32), bounds, cost)


def _compressed(X: np.ndarray, usual: np.ndarray, n_unusual: int) -> Matrix:
    values = np.zeros(n_unusual + 1, np.float32)
    columns = np.zeros(n_unusual + 1, np.uint32)
    starts = np.zeros(len(X) + 1, np.uint64)
    step = 1 + _PART_VALUES // X.shape[1]
    for row in range(0, len(X), step):
        list_unusual(as_input(X[row : row + step], np.float32), usual, values, columns, starts[row:])
    return _sparse_matrix(values, columns, starts, usual)


def _from_csr(X: Any) -> Matrix:
    n_features = X.shape[1]
    # The kernels check no bounds, and SciPy does not look at indices that it is handed.
    X = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    values = as_input(X.data, np.float32)
    squares = np.bincount(X.indices, np.square(values), n_features)
    _check_scale(X, squares, np.bincount(X.indices[values != 0], minlength=n_features))
    return _sparse_matrix(values, X.indices, X.indptr, np.zeros(n_features, np.float32))


def _sparse_matrix(values: np.ndarray, columns: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> Matrix:
    n_rows = len(starts) - 1
    n_entries = int(starts[-1])
    starts = np.append(starts, np.full(padded(n_rows) - n_rows, starts[-1]))
    rows = SparseRows(as_input(values, np.float32), as_input(columns, np.uint32), as_input(starts, np.uint64))
    cost = _SPARSE_ENTRY_COST * (n_entries + n_rows)
    # Each part has a gradient of its own to clear and add, so it must hold several entries for each column.
    n_parts = _part_count(min(cost // (2 * _PART_VALUES), n_entries // (4 * len(offsets))))
    cuts = LANES * np.searchsorted(starts[::LANES], np.arange(n_parts) * n_entries // n_parts)
    return Matrix(None, rows, offsets, np.unique(np.append(cuts, padded(n_rows))), cost)


def _part_count(most: int) -> int:
    """Return a power of two, which threads share evenly. It depends only on the data, so sums keep one order."""
    return 1 << (min(max(most, 1), _MOST_PARTS).bit_length() - 1)


def _check_scale(X: Any, squares: np.ndarray, unusual: np.ndarray) -> None:
    """Refuse or warn, given each column's sum of squares and its number of rows that are not at its usual value."""
    n_rows = X.shape[0]
    scales = np.sqrt(squares / n_rows)
    largest = int(scales.argmax())
    if not float(scales[largest]) * n_rows < _LARGEST_GRADIENT:  # bounds the gradient, by Cauchy-Schwarz
        assert_all_finite(X, estimator_name="ARDClassifier", input_name="X")
        raise InputError(
            f"Column {largest} of X is too large for ARDClassifier's float32 arithmetic. "
            "Standardise the features, for example with make_pipeline(StandardScaler(), ARDClassifier())."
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
        f"ARDClassifier expects features of about unit scale, but {fault}. Standardise them, for example with "
        "make_pipeline(StandardScaler(), ARDClassifier()); for sparse input use StandardScaler(with_mean=False).",
        FeatureScaleWarning,
        stacklevel=5,
    )
