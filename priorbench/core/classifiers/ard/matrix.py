"""Lays X out for ARDClassifier's kernels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from priorbench.core.classifiers.ard.units import Survey, Units, check_scale, is_standardised
from priorbench.core.kernels.ard.columns import list_unusual, survey_columns
from priorbench.core.kernels.ard.passes import TILE_ROWS, DenseRows, SparseRows
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.simd import LANES, aligned_zeros, padded

_CACHED_VALUES = 1 << 21  # up to here, the speed of aligned rows is worth a padded copy
_WIDEST_TILE = 128  # a tile is read twice, the second time from the first-level cache
_PART_VALUES = 1 << 16
_MOST_PARTS = 64
_FEWEST_PART_ROWS = 32
_SMALLEST_WORTH_COMPRESSING = 1 << 19
# Costs are measured in dense values.
_SPARSE_ENTRY_COST = 16
_ROW_COST = 16


class Matrix(NamedTuple):
    """X less `offsets` (one for each column), in float32, as either `dense` or `sparse` rows.

    `bounds` cuts the rows into the parts that threads share. `cost` measures a pass, in dense values.
    """

    dense: DenseRows | None
    sparse: SparseRows | None
    offsets: np.ndarray
    bounds: np.ndarray
    cost: int
    units: Units | None = None  # if X was standardised


def prepare(X: Any, *, standardize: bool = False) -> Matrix:
    """Lay out a validated array or CSR matrix, whose values need not have been checked for NaN."""
    units = None
    with np.errstate(over="ignore", invalid="ignore"):  # check_scale says more than NumPy would
        values, survey = _surveyed(X)
        if standardize and not is_standardised(X, survey):
            del values
            units = Units.of(X)
            X = units.standardised(X)
            values, survey = _surveyed(X)
        check_scale(X, survey)
    if sparse.issparse(X):
        matrix = _sparse_matrix(values, X.indices, X.indptr, survey.usual)
    elif _is_sparse_but_for_offsets(X, survey):
        del values  # frees a large copy before the compressed one is made
        matrix = _compressed(X, survey.usual, int(survey.unusual.sum()))
    else:
        matrix = _dense(values, *X.shape)
    return matrix._replace(units=units)


def _surveyed(X: Any) -> tuple[np.ndarray, Survey]:
    """The values of X in float32, flat, and what its columns hold."""
    return _surveyed_csr(X) if sparse.issparse(X) else _surveyed_array(X)


def _is_sparse_but_for_offsets(X: np.ndarray, survey: Survey) -> bool:
    """As standardised word counts and one-hot codes are."""
    cost = (int(survey.unusual.sum()) + len(X)) * _SPARSE_ENTRY_COST
    return X.size > _SMALLEST_WORTH_COMPRESSING and cost < X.size


def _layout(n_rows: int, n_features: int) -> tuple[bool, bool, int]:
    """Whether an array of this shape is small, whether it is narrow, and the distance between its rows."""
    is_small = padded(n_rows) * padded(n_features) <= _CACHED_VALUES
    is_narrow = n_features <= _WIDEST_TILE
    return is_small, is_narrow, padded(n_features) if is_small and not is_narrow else n_features


def _surveyed_array(X: np.ndarray) -> tuple[np.ndarray, Survey]:
    n_rows, n_features = X.shape
    is_small, is_narrow, stride = _layout(n_rows, n_features)
    if not (is_small or is_narrow) and X.dtype == np.float32 and X.flags.c_contiguous:
        flat = X.reshape(-1)
    else:
        block_rows = TILE_ROWS if is_narrow else LANES
        padded_rows = n_rows + -n_rows % block_rows
        flat = aligned_zeros(padded_rows * stride + LANES)
        flat[: n_rows * stride].reshape(n_rows, stride)[:, :n_features] = X

    survey = Survey(np.zeros(n_features, np.float32), np.zeros(n_features, np.int32), *np.zeros((2, n_features)))
    survey_columns(as_input(flat[: n_rows * stride].reshape(n_rows, stride), np.float32), *survey)
    return flat, survey


def _dense(flat: np.ndarray, n_rows: int, n_features: int) -> Matrix:
    is_small, is_narrow, stride = _layout(n_rows, n_features)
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


def _surveyed_csr(X: Any) -> tuple[np.ndarray, Survey]:
    n_features = X.shape[1]
    # The kernels check no bounds, and SciPy does not look at indices that it is handed.
    X = sparse.csr_array((X.data, X.indices, X.indptr), shape=X.shape)
    X.check_format(full_check=True)
    values = as_input(X.data, np.float32)
    unusual = np.bincount(X.indices[values != 0], minlength=n_features)
    sums = np.bincount(X.indices, values, n_features)
    squares = np.bincount(X.indices, np.square(values), n_features)
    return values, Survey(np.zeros(n_features, np.float32), unusual, sums, squares)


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
