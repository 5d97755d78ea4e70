"""A matrix stored column by column, each column either full or as its departures from its commonest value.

Row j of `table` holds where column j starts in `values`, where it starts in `rows`, and its length. A column as long
as the matrix is full, and has no entries in `rows`. Loops run over slices from 0, which lets them vectorise.
"""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel
from priorbench.core.kernels.runtime.voting import vote


@kernel()
def find_backgrounds(X: np.ndarray, backgrounds: np.ndarray, departures: np.ndarray) -> None:
    """Each column's majority value, if it has one, and how many rows differ from it."""
    vote(X, 1, backgrounds, departures)
    for i in range(X.shape[0]):
        for j in range(X.shape[1]):
            departures[j] += X[i, j] != backgrounds[j]


@kernel()
def pack_dense(X: np.ndarray, backgrounds: np.ndarray, table: np.ndarray, rows: np.ndarray, values: np.ndarray) -> None:
    n_rows, n_columns = X.shape
    filled = np.zeros(n_columns, np.int64)
    for first in range(0, n_rows, 32):  # a band of rows stays in the cache while its columns are read
        for j in range(n_columns):
            start = table[j, 0]
            row_start = table[j, 1]
            count = filled[j]
            background = backgrounds[j]
            full = table[j, 2] == n_rows
            for i in range(first, min(first + 32, n_rows)):
                if full:
                    values[start + i] = X[i, j] - background
                elif X[i, j] != background:
                    values[start + count] = X[i, j] - background
                    rows[row_start + count] = i
                    count += 1
            filled[j] = count


@kernel()
def pack_sparse(
    indptr: np.ndarray, indices: np.ndarray, data: np.ndarray, table: np.ndarray, rows: np.ndarray, values: np.ndarray
) -> None:
    """Copy a CSR matrix without duplicates into the column layout. `values` must hold zeros."""
    n_rows = len(indptr) - 1
    filled = np.zeros(len(table), np.int64)
    for i in range(n_rows):
        for entry in range(indptr[i], indptr[i + 1]):
            j = indices[entry]
            if table[j, 2] == n_rows:
                values[table[j, 0] + i] = data[entry]
            else:
                values[table[j, 0] + filled[j]] = data[entry]
                rows[table[j, 1] + filled[j]] = i
                filled[j] += 1


@kernel(fastmath=True)
def standardise(
    table: np.ndarray, rows: np.ndarray, values: np.ndarray, shares: np.ndarray, origins: np.ndarray, scales: np.ndarray
) -> None:
    """Centre the full columns and divide every column by its standard deviation.

    `shares` are row weights that sum to 1. `origins` comes in as what was subtracted so far, and is kept up to date.
    A column that is constant, up to the last bits of its values, gets the scale 0.
    """
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        at = rows[table[j, 1] :]
        full = len(x) == len(shares)
        base = x[0] if full else 0.0
        reach = 0.0
        for k in range(len(x)):
            x[k] -= base
            reach = max(reach, abs(x[k]))
        origins[j] += base
        if reach <= max(1e-15 * abs(origins[j]), 1e-300):
            scales[j] = 0.0
            continue
        mean = 0.0
        stored = 0.0
        for k in range(len(x)):
            x[k] /= reach  # squares must neither overflow nor vanish
            share = shares[k] if full else shares[at[k]]
            mean += share * x[k]
            stored += share
        second = 0.0 if full else max(1.0 - stored, 0.0) * mean * mean
        for k in range(len(x)):
            second += (shares[k] if full else shares[at[k]]) * (x[k] - mean) * (x[k] - mean)
        scale = np.sqrt(second)
        shift = mean if full else 0.0
        for k in range(len(x)):
            x[k] = (x[k] - shift) / scale
        origins[j] += shift * reach
        scales[j] = scale * reach


@kernel(fastmath=True)
def column_sums(table: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ_i weights_i x_ij and Σ_i weights_i x_ij², as two rows."""
    sums = np.empty((2, len(table)))
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        first = 0.0
        second = 0.0
        if len(x) == len(weights):
            for i in range(len(x)):
                first += weights[i] * x[i]
                second += weights[i] * x[i] * x[i]
        else:
            at = rows[table[j, 1] :]
            for k in range(len(x)):
                first += weights[at[k]] * x[k]
                second += weights[at[k]] * x[k] * x[k]
        sums[0, j] = first
        sums[1, j] = second
    return sums


@kernel(fastmath=True)
def add_product(table: np.ndarray, rows: np.ndarray, values: np.ndarray, coef: np.ndarray, out: np.ndarray) -> None:
    """out_i += Σ_j x_ij coef_j."""
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        weight = coef[j]
        if len(x) == len(out):
            for i in range(len(x)):
                out[i] += weight * x[i]
        else:
            at = rows[table[j, 1] :]
            for k in range(len(x)):
                out[at[k]] += weight * x[k]


@kernel(fastmath=True)
def add_spread(
    table: np.ndarray, rows: np.ndarray, values: np.ndarray, centres: np.ndarray, variances: np.ndarray, out: np.ndarray
) -> None:
    """out_i += Σ_j (x_ij − centres_j)² variances_j."""
    common = 0.0
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        centre = centres[j]
        variance = variances[j]
        if len(x) == len(out):
            for i in range(len(x)):
                out[i] += variance * (x[i] - centre) * (x[i] - centre)
        else:
            at = rows[table[j, 1] :]
            common += variance * centre * centre
            for k in range(len(x)):
                out[at[k]] += variance * x[k] * (x[k] - 2.0 * centre)
    for i in range(len(out)):
        out[i] += common


@kernel()
def unpack(table: np.ndarray, rows: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    """Write column j into row j of the zeroed `out`."""
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        if len(x) == out.shape[1]:
            for i in range(len(x)):
                out[j, i] = x[i]
        else:
            for k in range(len(x)):
                out[j, rows[table[j, 1] + k]] = x[k]


@kernel(fastmath=True)
def centre_and_root(columns: np.ndarray, shares: np.ndarray, roots: np.ndarray, out: np.ndarray) -> None:
    """Row j of `out` is row j of `columns`, less its mean under `shares`, times `roots`."""
    for j in range(len(columns)):
        centre = 0.0
        for i in range(len(shares)):
            centre += shares[i] * columns[j, i]
        for i in range(len(shares)):
            out[j, i] = (columns[j, i] - centre) * roots[i]


@kernel()
def stretch(table: np.ndarray, values: np.ndarray, factors: np.ndarray, n_stored: int) -> np.ndarray:
    """The columns' stored values, one column after another, each times its factor."""
    out = np.empty(n_stored)
    filled = 0
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        own = out[filled:]
        for k in range(len(x)):
            own[k] = factors[j] * x[k]
        filled += len(x)
    return out


@kernel(fastmath=True)
def cross_products(table: np.ndarray, rows: np.ndarray, values: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Σ_i vectors_ki x_ij in row k, and Σ_i vectors_0i x_ij² in a further row. Each column is read once."""
    n_vectors, n_rows = vectors.shape
    sums = np.empty((n_vectors + 1, len(table)))
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        at = rows[table[j, 1] :]
        second = 0.0
        if len(x) == n_rows:
            for i in range(n_rows):
                second += vectors[0, i] * x[i] * x[i]
        else:
            for i in range(len(x)):
                second += vectors[0, at[i]] * x[i] * x[i]
        sums[n_vectors, j] = second
        for k in range(n_vectors):
            first = 0.0
            if len(x) == n_rows:
                for i in range(n_rows):
                    first += vectors[k, i] * x[i]
            else:
                for i in range(len(x)):
                    first += vectors[k, at[i]] * x[i]
            sums[k, j] = first
    return sums


@kernel(fastmath=True)
def unit_squares(
    table: np.ndarray, rows: np.ndarray, values: np.ndarray, weights: np.ndarray, units: np.ndarray, totals: np.ndarray
) -> np.ndarray:
    """Σ over the units of (Σ weights_i (x_ij − the weighted mean))². `totals` holds each unit's weight."""
    squares = np.empty(len(table))
    sums = np.zeros(len(totals))
    whole = 0.0
    of_totals = 0.0
    for g in range(len(totals)):
        whole += totals[g]
        of_totals += totals[g] * totals[g]
    for j in range(len(table)):
        x = values[table[j, 0] : table[j, 0] + table[j, 2]]
        at = rows[table[j, 1] :]
        first = 0.0
        second = 0.0
        mixed = 0.0
        for k in range(len(x)):
            i = k if len(x) == len(weights) else np.int64(at[k])
            term = weights[i] * x[k]
            first += term
            second += term * (2.0 * sums[units[i]] + term)
            mixed += term * totals[units[i]]
            sums[units[i]] += term
        for k in range(len(x)):
            sums[units[k if len(x) == len(weights) else np.int64(at[k])]] = 0.0
        centre = first / whole
        squares[j] = max(second - centre * (2.0 * mixed - centre * of_totals), 0.0)
    return squares
