"""The normal numbers of `RandomState.randn`, in bulk and in float32.

NumPy turns four words of the Mersenne Twister into a point of the square [-1, 1)², rejects it outside the unit disc,
and scales it into two normals (Marsaglia's polar method). Here each of those stages is a loop over many points.
The rejection is decided in float64, so the same words are used up as in NumPy.
"""

import math
from typing import Any

import numpy as np

from priorbench.core.kernels.runtime.fast_math import log
from priorbench.core.kernels.runtime.jit import kernel, subroutine, wide
from priorbench.core.kernels.runtime.simd import LANES, aligned_zeros, at_least, load, sqrt, store

_WORDS = 624
_LAG = 397
_BATCH = 512  # points whose intermediate values fit the first-level cache
_X, _Y, _RADIUS2, _RADIUS2_ERROR, _SCALE = range(5)


class NormalStream:
    """Continues the stream of a Mersenne Twister `RandomState`, given as its `get_state()`."""

    def __init__(self, state: Any) -> None:
        _, key, self._position, has_spare, spare = state
        self._key = np.array(key, np.uint32)
        # The second number of a pair, when only the first was asked for: as `fill` gives it, and as NumPy keeps it.
        self._spare = (spare, spare) if has_spare else None
        self._words = aligned_zeros(4 * _BATCH).view(np.uint32)
        self._points = aligned_zeros(5 * _BATCH)
        self._inside = np.zeros(_BATCH, np.uint32)

    def fill(self, out: np.ndarray) -> None:
        """Write the next numbers into a flat, contiguous float32 array."""
        if self._spare and len(out):
            out[0] = self._spare[0]
            out = out[1:]
            self._spare = None
        if len(out):
            self._position, *spare = _fill(out, self._key, self._position, self._words, self._points, self._inside)
            self._spare = (spare[0], spare[1]) if len(out) % 2 else None

    def state(self) -> tuple[str, np.ndarray, int, int, float]:
        """What `get_state()` would be had NumPy drawn the same numbers."""
        return "MT19937", self._key, self._position, int(bool(self._spare)), self._spare[1] if self._spare else 0.0


@kernel(inline=True)
def _twisted(word: Any, following: Any, lagged: Any) -> Any:
    joined = np.uint32((word & np.uint32(0x80000000)) | (following & np.uint32(0x7FFFFFFF)))
    return lagged ^ (joined >> np.uint32(1)) ^ ((following & np.uint32(1)) * np.uint32(0x9908B0DF))


@subroutine
def _twist(key: np.ndarray) -> None:
    for i in range(_WORDS - _LAG):
        key[i] = _twisted(key[i], key[i + 1], key[i + _LAG])
    for i in range(_WORDS - _LAG, _WORDS - 1):
        key[i] = _twisted(key[i], key[i + 1], key[i + _LAG - _WORDS])
    key[_WORDS - 1] = _twisted(key[_WORDS - 1], key[0], key[_LAG - 1])


@subroutine
def _temper(key: np.ndarray, words: np.ndarray) -> None:
    for i in range(len(key)):
        word = key[i]
        word = np.uint32(word ^ (word >> np.uint32(11)))
        word = np.uint32(word ^ ((word << np.uint32(7)) & np.uint32(0x9D2C5680)))
        word = np.uint32(word ^ ((word << np.uint32(15)) & np.uint32(0xEFC60000)))
        words[i] = word ^ (word >> np.uint32(18))


@kernel(inline=True)
def _coordinate(high: Any, low: Any) -> float:
    return np.int32(high >> np.uint32(5)) * 2.0**-26 + np.int32(low >> np.uint32(6)) * 2.0**-52 - 1.0


@subroutine
def _place_points(words: np.ndarray, count: int, points: np.ndarray, inside: np.ndarray) -> None:
    for i in range(count):
        x = _coordinate(words[4 * i], words[4 * i + 1])
        y = _coordinate(words[4 * i + 2], words[4 * i + 3])
        radius2 = x * x + y * y
        points[_X * _BATCH + i] = x
        points[_Y * _BATCH + i] = y
        points[_RADIUS2 * _BATCH + i] = radius2
        points[_RADIUS2_ERROR * _BATCH + i] = radius2 - np.float32(radius2)
        inside[i] = (radius2 < 1.0) & (radius2 > 0.0)
    for i in range(0, count, LANES):
        rounded = at_least(load(points, _RADIUS2 * _BATCH + i), 1e-35)
        reciprocal = 1.0 / rounded
        # Near the circle the logarithm is tiny, and what float32 dropped from its argument matters.
        logarithm = log(rounded) + load(points, _RADIUS2_ERROR * _BATCH + i) * reciprocal
        store(points, _SCALE * _BATCH + i, sqrt(at_least(-2.0 * logarithm * reciprocal, 0.0)))


@kernel()
def _fill(
    out: np.ndarray, key: np.ndarray, position: int, words: np.ndarray, points: np.ndarray, inside: np.ndarray
) -> tuple[int, float, float]:
    """Fill `out`; return the position in `key`, and the last pair's second number as rounded here and by NumPy."""
    filled = 0
    while filled < len(out):
        # No more points than pairs still wanted, so the generator never runs ahead. An odd last number waits its turn.
        count = max(1, min(_BATCH, (len(out) - filled) // 2))
        drawn = 0
        while drawn < 4 * count:
            if position >= _WORDS:
                _twist(key)
                position = 0
            taken = min(_WORDS - position, 4 * count - drawn)
            _temper(key[position : position + taken], words[drawn:])
            position = position + taken
            drawn = drawn + taken
        _place_points(words, count, points, inside)
        if filled == len(out) - 1:
            out[filled] = points[_SCALE * _BATCH] * points[_Y * _BATCH]
            filled += int(inside[0])
            continue
        slot = np.uint64(filled)
        for i in range(count):  # a rejected point is overwritten by the next: no branch to mispredict
            out[slot] = points[_SCALE * _BATCH + i] * points[_Y * _BATCH + i]
            out[slot + np.uint64(1)] = points[_SCALE * _BATCH + i] * points[_X * _BATCH + i]
            slot += np.uint64(2) * inside[i]
        filled = wide(slot)
    x = _coordinate(words[0], words[1])
    y = _coordinate(words[2], words[3])
    radius2 = x * x + y * y
    exact = math.sqrt(-2.0 * math.log(radius2) / radius2) * x if len(out) % 2 else 0.0
    return position, points[_SCALE * _BATCH] * points[_X * _BATCH], exact
