"""LEIP. No fastmath here: one rounding flips a label.

A row's corrected top class is decided in up to four steps. Most rows lead by more than any weight can undo, and are
not read at all. The others are multiplied by count / source prior, unnormalised: first their few largest values, and
all only if the rest could still win. Only a near-tie, or a winner whose count is floored, is worked out in the full
arithmetic of the definition, rounded as NumPy rounds it.
"""

import numpy as np

from priorbench.core.kernels.quantify.rows import CLEAR_LEAD
from priorbench.core.kernels.runtime.jit import kernel, wide

FLOOR = 1e-12
_CLOSE = 1 / CLEAR_LEAD
_ONE_LEADER = 1 << 32  # one sum counts the leaders in its high bits, and names a sole leader in its low bits
SHORTLIST = 4
_DIGIT_BITS = 8
_BUCKETS = 1 << _DIGIT_BITS


@kernel()
def _numpy_sum(values: np.ndarray) -> float:
    """The sum in NumPy's order of additions, for up to 128 values."""
    whole = len(values) - len(values) % 8
    a = b = c = d = e = f = g = h = 0.0
    for i in range(0, whole, 8):
        a = a + values[i]
        b = b + values[i + 1]
        c = c + values[i + 2]
        d = d + values[i + 3]
        e = e + values[i + 4]
        f = f + values[i + 5]
        g = g + values[i + 6]
        h = h + values[i + 7]
    total = ((a + b) + (c + d)) + ((e + f) + (g + h))
    for i in range(whole, len(values)):
        total += values[i]
    return total


@kernel()
def _label_by_definition(
    posteriors: np.ndarray, row: int, counts: np.ndarray, total: float, source: np.ndarray, scratch: np.ndarray
) -> int:
    for k in range(len(counts)):
        share = counts[k] / total
        scratch[k] = share if share > FLOOR else FLOOR
    total = _numpy_sum(scratch)
    for k in range(len(counts)):
        scratch[k] = posteriors[row, k] * (scratch[k] / total / source[k])
    total = _numpy_sum(scratch)
    total = total if total > FLOOR else FLOOR
    best = -1.0
    label = 0
    for k in range(len(counts)):
        if scratch[k] / total > best:
            best = scratch[k] / total
            label = k
    return label


@kernel()
def fill_shortlists(posteriors: np.ndarray, values: np.ndarray, classes: np.ndarray) -> None:
    """Write each row's SHORTLIST + 1 largest values, falling, and their classes, into zeros."""
    for row in range(len(posteriors)):
        for k in range(posteriors.shape[1]):
            value = posteriors[row, k]
            place = SHORTLIST
            if value > values[row, place]:
                while place > 0 and value > values[row, place - 1]:
                    values[row, place] = values[row, place - 1]
                    classes[row, place] = classes[row, place - 1]
                    place -= 1
                values[row, place] = value
                classes[row, place] = k


@kernel(inline=True)
def _weigh(counts: np.ndarray, source: np.ndarray, n_rows: int, weights: np.ndarray) -> tuple[float, float]:
    """Returns the largest weight, and a count above any that the definition floors, now or after `n_rows` more."""
    floored = FLOOR * CLEAR_LEAD * (_numpy_sum(counts) + n_rows)
    heaviest = 0.0
    for k in range(len(counts)):
        weights[k] = (counts[k] if counts[k] > floored else floored) / source[k]
        heaviest = weights[k] if weights[k] > heaviest else heaviest
    return heaviest, floored


@kernel()
def label_rows(
    posteriors: np.ndarray,
    top: np.ndarray,
    rivalry: np.ndarray,
    short_values: np.ndarray,
    short_classes: np.ndarray,
    rows: np.ndarray,
    source: np.ndarray,
    counts: np.ndarray,
    incremental: bool,
    labels: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Label `rows` under the prior that `counts` gives. If `incremental`, each label is counted before the next.

    The shortlists may be empty.
    """
    heaviest, floored = _weigh(counts, source, len(rows), weights)
    for i in range(len(rows)):
        row = rows[i]
        label = np.uint64(top[row])
        if len(short_values):  # without a branch: who leads cannot be predicted
            lead = 0.0
            second = short_values[row, SHORTLIST] * heaviest
            for place in range(SHORTLIST):
                rival = np.uint64(short_classes[row, place])
                product = short_values[row, place] * weights[rival]
                label = rival if product > lead else label
                second = max(second, min(product, lead))
                lead = max(product, lead)
            is_clear = second < lead * _CLOSE
        else:
            is_clear = rivalry[row] * heaviest < weights[label]
        if not (is_clear and counts[label] > floored):
            # Non-negative floats sort as their bits do, and a maximum of integers vectorises without fastmath.
            best = np.int64(0)
            for k in range(len(counts)):
                score = np.float64(posteriors[row, k] * weights[k]).view(np.int64)
                best = score if score > best else best
            close = np.int64(best).view(np.float64) * _CLOSE
            leaders = 0
            for k in range(len(counts)):
                leaders += k + _ONE_LEADER if posteriors[row, k] * weights[k] >= close else 0
            label = np.uint64(leaders - _ONE_LEADER)
            if not (label < _ONE_LEADER and counts[label] > floored):
                label = np.uint64(_label_by_definition(posteriors, row, counts, _numpy_sum(counts), source, scratch))
        labels[i] = label
        if incremental:
            counts[label] += 1.0
            weights[label] = counts[label] / source[label]
            heaviest = weights[label] if weights[label] > heaviest else heaviest


@kernel(inline=True)
def _precedes(posteriors: np.ndarray, confidence: np.ndarray, first: int, second: int) -> bool:
    if confidence[first] != confidence[second]:
        return confidence[first] > confidence[second]
    k = 0
    while k < posteriors.shape[1] - 1 and posteriors[first, k] == posteriors[second, k]:
        k += 1
    return posteriors[first, k] > posteriors[second, k]


@kernel()
def finish_order(
    posteriors: np.ndarray, confidence: np.ndarray, coarse: np.ndarray, rows: np.ndarray, spare: np.ndarray
) -> None:
    """Merge-sort each run of equal `coarse` keys: by falling confidence, then by falling values."""
    start = 0
    while start < len(rows):
        stop = start + 1
        while stop < len(rows) and coarse[stop] == coarse[start]:
            stop += 1
        width = 1
        while width < stop - start:
            middle = start + width
            while middle < stop:
                if _precedes(posteriors, confidence, rows[middle], rows[middle - 1]):
                    for i in range(width):
                        spare[i] = rows[middle - width + i]
                    left = 0
                    right = middle
                    while left < width:
                        target = right - width + left
                        if (
                            right < stop
                            and right < middle + width
                            and _precedes(posteriors, confidence, rows[right], spare[left])
                        ):
                            rows[target] = rows[right]
                            right += 1
                        else:
                            rows[target] = spare[left]
                            left += 1
                middle += 2 * width
            width *= 2
        start = stop


@kernel()
def _radix_sort(ranks: np.ndarray, size: int, bits: int, spare: np.ndarray, starts: np.ndarray) -> None:
    for shift in range(0, bits, _DIGIT_BITS):
        for digit in range(_BUCKETS):
            starts[digit] = 0
        for i in range(size):
            spare[i] = ranks[i]
            starts[(ranks[i] >> shift) & (_BUCKETS - 1)] += 1
        position = 0
        for digit in range(_BUCKETS):
            count = starts[digit]
            starts[digit] = position
            position += count
        for i in range(size):
            digit = (spare[i] >> shift) & (_BUCKETS - 1)
            ranks[starts[digit]] = spare[i]
            starts[digit] += 1


@kernel()
def split_bags(
    top: np.ndarray,
    confidence: np.ndarray,
    order: np.ndarray,
    rank: np.ndarray,
    bits: int,
    bags: np.ndarray,
    tau: float,
    below: int,
    fraction: float,
    confident: np.ndarray,
    doubtful: np.ndarray,
    n_doubtful: np.ndarray,
    spare: np.ndarray,
    buckets: np.ndarray,
) -> None:
    """Count each bag's confident rows by class, and list the others from most to least confident.

    `order` sorts the pool's rows that way, and `rank`, of `bits` bits, is its inverse. If `below` is not negative, the
    threshold is not `tau` but lies `fraction` of the way from the bag's confidence number `below`, counted upwards
    from 0, to the next.
    """
    size = bags.shape[1]
    shift = bits - _DIGIT_BITS if bits > _DIGIT_BITS else 0
    for bag in range(len(bags)):
        rows = doubtful[bag]
        for digit in range(_BUCKETS):
            buckets[digit] = 0
        for i in range(size):
            row = bags[bag, i]
            spare[i] = rank[row]
            buckets[rank[row] >> shift] += 1
            confident[bag, top[row]] += 1
        # Only the buckets that reach the threshold need sorting.
        digit = (len(order) - 1) >> shift
        reached = 0
        while digit > 0:
            reached += buckets[digit]
            if reached > below + 1 if below >= 0 else confidence[order[digit << shift]] >= tau:
                break
            digit -= 1
        kept = wide(0)
        for i in range(size):
            rows[kept] = spare[i]
            kept += wide(spare[i]) >= digit << shift
        _radix_sort(rows, kept, bits, spare, buckets)
        if below >= 0:
            low = confidence[order[rows[kept - 1 - below]]]
            high = confidence[order[rows[kept - 2 - below]]] if below + 1 < size else low
            tau = interpolate(low, high, fraction)
        found = 0
        for i in range(kept):
            row = order[rows[i]]
            if confidence[row] < tau:
                rows[found] = row
                confident[bag, top[row]] -= 1
                found += 1
        n_doubtful[bag] = found


@kernel(inline=True)
def interpolate(low: float, high: float, fraction: float) -> float:
    """Interpolate linearly from `low` to `high`, with the same rounding as `np.quantile`."""
    return low + (high - low) * fraction if fraction < 0.5 else high - (high - low) * (1.0 - fraction)


@kernel()
def label_bags(
    posteriors: np.ndarray,
    top: np.ndarray,
    rivalry: np.ndarray,
    short_values: np.ndarray,
    short_classes: np.ndarray,
    bags: np.ndarray,
    doubtful: np.ndarray,
    n_doubtful: np.ndarray,
    prior: np.ndarray,
    source: np.ndarray,
    counts: np.ndarray,
    tallies: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Add each bag's doubtful rows to its `counts`, and tally its final labels, on top of its confident rows' classes.

    `labels` has a row for each bag if they are wanted, and otherwise one, as scratch.
    """
    pool = posteriors, top, rivalry, short_values, short_classes
    for bag in range(len(bags)):
        rows = doubtful[bag]
        running = counts[bag]
        final = labels[min(bag, len(labels) - 1)]
        tally = tallies[bag]
        first = 0
        n_rows = n_doubtful[bag]
        if n_rows == bags.shape[1]:  # no confident row: the first is corrected with the source prior itself
            running[_label_by_definition(posteriors, rows[0], prior, 1.0, source, scratch)] += 1.0
            first = 1
        for i in range(n_rows):
            tally[top[rows[i]]] += 1
        for incremental in (True, False):
            if not incremental:  # only the rows whose class could change
                heaviest, floored = _weigh(running, source, 0, weights)
                for k in range(len(running)):
                    scratch[k] = weights[k] if running[k] > floored and len(labels) < len(bags) else 0.0
                first = 0
                n_rows = 0
                for i in range(len(rows)):
                    rows[np.uint64(n_rows)] = row = bags[bag, i]
                    n_rows += wide(not rivalry[row] * heaviest < scratch[top[row]])
            label_rows(*pool, rows[first:n_rows], source, running, incremental, final, weights, scratch)
        for i in range(n_rows):
            tally[top[rows[i]]] -= 1
            tally[final[i]] += 1
