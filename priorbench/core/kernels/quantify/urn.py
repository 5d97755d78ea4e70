"""Draws bags of known class counts from labelled rows that are themselves only a sample."""

import numpy as np

from priorbench.core.kernels.runtime.jit import kernel


@kernel()
def draw_from_urns(
    starts: np.ndarray, counts: np.ndarray, sizes: np.ndarray, uniforms: np.ndarray, bags: np.ndarray
) -> None:
    """Fill bag b with `counts[b, k]` of the row numbers from `starts[k]` to `starts[k + 1]`, by Pólya's urn.

    A draw repeats an earlier one as often as if the class were known through `sizes[k]` rows only.
    """
    for b in range(len(bags)):
        first = 0
        for k in range(len(sizes)):
            available = starts[k + 1] - starts[k]
            for drawn in range(counts[b, k]):
                place = uniforms[b, first + drawn] * (drawn + sizes[k])
                if place < drawn:
                    bags[b, first + drawn] = bags[b, first + int(place)]
                else:
                    fresh = int((place - drawn) / sizes[k] * available)
                    bags[b, first + drawn] = starts[k] + min(fresh, available - 1)
            first += counts[b, k]
