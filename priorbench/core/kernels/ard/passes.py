"""One pass over some rows of X: the log-likelihood's gradient at one draw of the weights, and its value at another.

`weights` holds the two draws as rows. In each, and in `gradient`, the intercept sits just before a vector boundary, so
that the features start on one. Labels are signs: +1, -1, or 0 for the rows that pad the last vector.
"""

from typing import NamedTuple

import numpy as np

from priorbench.core.kernels.runtime.fast_math import exp, log
from priorbench.core.kernels.runtime.jit import as_input, kernel, subroutine
from priorbench.core.kernels.runtime.simd import (
    LANES,
    Vector,
    at_least,
    at_most,
    fma,
    load,
    prefetch,
    push_totals,
    splat,
    store,
    total,
)
from priorbench.core.kernels.runtime.threads import for_each_range

INTERCEPT = LANES - 1
FEATURES = LANES
FOR_GRADIENT = 0
FOR_ELBO = 1
TILE_ROWS = 4 * LANES

_SATURATED = 40.0  # a sigmoid is 0 or 1 from here on; going further would only make slow, subnormal numbers
# Several distant streams keep more cache lines in flight than one does.
_PREFETCH_STREAMS = 8
_READ_STREAMS = 16
_READ_PIECE = 3_000_000


class DenseRows(NamedTuple):
    """Rows `stride` apart. Whole vectors are read, so a row's end spills into the next row, where weights are 0.

    `body` may be the caller's own array, which must not be overrun: the rows from `tail_start` on are read from
    `tail`, which has zeros after them.

    With `is_tiled`, `body` is instead an array (tile, column, TILE_ROWS), for `tiled_pass`.
    """

    body: np.ndarray
    tail: np.ndarray
    tail_start: int
    stride: int
    exceeds_cache: bool
    is_tiled: bool


class SparseRows(NamedTuple):
    """CSR, with empty rows added up to a whole vector."""

    values: np.ndarray
    columns: np.ndarray
    starts: np.ndarray


@subroutine
def _residuals(signs: Vector, logits: Vector) -> Vector:
    """y − sigmoid(logit)."""
    return signs / (1.0 + exp(at_least(at_most(signs * logits, _SATURATED), -_SATURATED)))


@subroutine
def _hinge(signs: Vector, logits: Vector) -> Vector:
    return at_most(signs * logits, 0.0)


@subroutine
def _softening(signs: Vector, logits: Vector) -> Vector:
    """Return the factor s, from 1 to 2, in a row's log-likelihood hinge − log(s). Several can share one logarithm."""
    return fma(signs * signs, exp(at_most(logits, 0.0 - logits)), 1.0)


@subroutine
def _log_likelihoods(signs: Vector, logits: Vector) -> Vector:
    return _hinge(signs, logits) - log(_softening(signs, logits))


@subroutine
def _staggered(count: int, stride: int) -> int:
    """Where in a block the `count`-th vector is, when the block is read as interleaved streams."""
    return count % _PREFETCH_STREAMS * (LANES // _PREFETCH_STREAMS * stride) + count // _PREFETCH_STREAMS * LANES


@subroutine
def dense_pass(
    rows: DenseRows, start: int, stop: int, signs: np.ndarray, weights: np.ndarray, gradient: np.ndarray
) -> float:
    """Add the gradient of rows `start` to `stop` (whole vectors) to `gradient`; return their log-likelihood."""
    X, origin = (rows.body, 0) if start < rows.tail_start else (rows.tail, rows.tail_start)
    stride = rows.stride
    width = weights.shape[1]
    log_likelihood = intercept_gradient = splat(0.0)
    for block in range(start, stop, LANES):
        first = (block - origin) * stride
        # Memory is kept busy throughout by asking for the next block, half in each of the two loops below.
        ahead = first + LANES * stride
        asked = 0
        logits = elbo_logits = splat(0.0)
        for group in range(LANES // 4):
            at = first + 4 * group * stride
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = splat(0.0)
            for j in range(0, stride, LANES):
                if rows.exceeds_cache:
                    prefetch(X, ahead + _staggered(asked, stride))
                    prefetch(X, ahead + _staggered(asked + 1, stride))
                    asked += 2
                u = load(weights, FEATURES + j)
                v = load(weights, width + FEATURES + j)
                x0 = load(X, at + j)
                x1 = load(X, at + stride + j)
                x2 = load(X, at + 2 * stride + j)
                x3 = load(X, at + 3 * stride + j)
                a0 = fma(x0, u, a0)
                a1 = fma(x1, u, a1)
                a2 = fma(x2, u, a2)
                a3 = fma(x3, u, a3)
                b0 = fma(x0, v, b0)
                b1 = fma(x1, v, b1)
                b2 = fma(x2, v, b2)
                b3 = fma(x3, v, b3)
            logits = push_totals(logits, a0, a1, a2, a3)
            elbo_logits = push_totals(elbo_logits, b0, b1, b2, b3)

        block_signs = load(signs, block)
        residuals = _residuals(block_signs, logits + weights[FOR_GRADIENT, INTERCEPT])
        intercept_gradient = intercept_gradient + residuals
        log_likelihood = log_likelihood + _log_likelihoods(block_signs, elbo_logits + weights[FOR_ELBO, INTERCEPT])

        store(gradient, 0, residuals)  # the lanes before the features serve as scratch
        for group in range(LANES // 4):
            at = first + 4 * group * stride
            r0 = splat(gradient[4 * group])
            r1 = splat(gradient[4 * group + 1])
            r2 = splat(gradient[4 * group + 2])
            r3 = splat(gradient[4 * group + 3])
            for j in range(0, stride, LANES):
                if rows.exceeds_cache:
                    prefetch(X, ahead + _staggered(asked, stride))
                    prefetch(X, ahead + _staggered(asked + 1, stride))
                    asked += 2
                four = fma(load(X, at + stride + j), r1, load(X, at + j) * r0)
                four = fma(load(X, at + 3 * stride + j), r3, fma(load(X, at + 2 * stride + j), r2, four))
                store(gradient, FEATURES + j, load(gradient, FEATURES + j) + four)
    gradient[INTERCEPT] = total(intercept_gradient)
    return total(log_likelihood)


@subroutine
def tiled_pass(
    rows: DenseRows,
    start: int,
    stop: int,
    signs: np.ndarray,
    weights: np.ndarray,
    gradient: np.ndarray,
    sums: np.ndarray,
) -> float:
    """`dense_pass` for narrow rows, in whole tiles. A lane is a row, so nothing is added across lanes until the end.

    `sums` has a vector of zeros for each column, and is left so.
    """
    X = rows.body
    n_features = rows.stride
    log_likelihood = intercept_gradient = splat(0.0)
    for tile in range(start, stop, TILE_ROWS):
        a0 = a1 = a2 = a3 = splat(weights[FOR_GRADIENT, INTERCEPT])
        b0 = b1 = b2 = b3 = splat(weights[FOR_ELBO, INTERCEPT])
        for j in range(n_features):
            at = tile * n_features + j * TILE_ROWS
            u = splat(weights[FOR_GRADIENT, FEATURES + j])
            v = splat(weights[FOR_ELBO, FEATURES + j])
            x0 = load(X, at)
            x1 = load(X, at + LANES)
            x2 = load(X, at + 2 * LANES)
            x3 = load(X, at + 3 * LANES)
            a0 = fma(x0, u, a0)
            a1 = fma(x1, u, a1)
            a2 = fma(x2, u, a2)
            a3 = fma(x3, u, a3)
            b0 = fma(x0, v, b0)
            b1 = fma(x1, v, b1)
            b2 = fma(x2, v, b2)
            b3 = fma(x3, v, b3)

        s0 = load(signs, tile)
        s1 = load(signs, tile + LANES)
        s2 = load(signs, tile + 2 * LANES)
        s3 = load(signs, tile + 3 * LANES)
        r0 = _residuals(s0, a0)
        r1 = _residuals(s1, a1)
        r2 = _residuals(s2, a2)
        r3 = _residuals(s3, a3)
        intercept_gradient = intercept_gradient + ((r0 + r1) + (r2 + r3))
        hinges = (_hinge(s0, b0) + _hinge(s1, b1)) + (_hinge(s2, b2) + _hinge(s3, b3))
        softenings = (_softening(s0, b0) * _softening(s1, b1)) * (_softening(s2, b2) * _softening(s3, b3))
        log_likelihood = log_likelihood + (hinges - log(softenings))

        for j in range(n_features):
            at = tile * n_features + j * TILE_ROWS
            four = fma(load(X, at + LANES), r1, fma(load(X, at), r0, load(sums, j * LANES)))
            store(sums, j * LANES, fma(load(X, at + 3 * LANES), r3, fma(load(X, at + 2 * LANES), r2, four)))
    for j in range(n_features):
        gradient[FEATURES + j] = total(load(sums, j * LANES))
        store(sums, j * LANES, splat(0.0))
    gradient[INTERCEPT] = total(intercept_gradient)
    return total(log_likelihood)


@subroutine
def sparse_pass(
    rows: SparseRows, start: int, stop: int, signs: np.ndarray, weights: np.ndarray, gradient: np.ndarray
) -> float:
    """`dense_pass` for CSR rows."""
    values, columns, starts = rows
    features = np.uint64(FEATURES)  # unsigned indices spare a test for negative ones
    log_likelihood = intercept_gradient = splat(0.0)
    elbo_logits = np.empty(LANES, np.float32)
    for block in range(start, stop, LANES):
        for lane in range(LANES):
            logit = weights[FOR_GRADIENT, INTERCEPT]
            elbo_logit = weights[FOR_ELBO, INTERCEPT]
            for k in range(starts[block + lane], starts[block + lane + 1]):
                logit += values[k] * weights[FOR_GRADIENT, features + columns[k]]
                elbo_logit += values[k] * weights[FOR_ELBO, features + columns[k]]
            gradient[lane] = logit
            elbo_logits[lane] = elbo_logit

        block_signs = load(signs, block)
        residuals = _residuals(block_signs, load(gradient, 0))
        intercept_gradient = intercept_gradient + residuals
        log_likelihood = log_likelihood + _log_likelihoods(block_signs, load(elbo_logits, 0))

        store(gradient, 0, residuals)
        for lane in range(LANES):
            residual = gradient[lane]
            for k in range(starts[block + lane], starts[block + lane + 1]):
                gradient[features + columns[k]] += values[k] * residual
    gradient[INTERCEPT] = total(intercept_gradient)
    return total(log_likelihood)


@kernel()
def _sum(values: np.ndarray) -> float:
    length = len(values) // (_READ_STREAMS * LANES) * LANES
    even = odd = splat(0.0)
    for i in range(0, length, LANES):
        for stream in range(0, _READ_STREAMS, 2):
            even = even + load(values, stream * length + i)
            odd = odd + load(values, (stream + 1) * length + i)
    result = total(even + odd)
    for i in range(_READ_STREAMS * length, len(values)):
        result += values[i]
    return result


def streaming_read(X: np.ndarray) -> float:
    """Sum a C-ordered float32 matrix on the kernels' threads. One such read is the floor for a step's time."""
    if X.dtype != np.float32 or not X.flags.c_contiguous:
        raise ValueError("streaming_read needs a C-ordered float32 array; converting one would be timed as reading.")
    values = as_input(X.reshape(-1), np.float32)
    sums = np.zeros(len(values) // _READ_PIECE + 1)

    def read_piece(start: int, stop: int) -> None:
        sums[start // _READ_PIECE] = _sum(values[start:stop])

    for_each_range(read_piece, len(values), _READ_PIECE)
    return float(sums.sum())
