"""Simple estimates of a bag's shares, which trust label shift to different degrees."""

from typing import NamedTuple

import numpy as np

from priorbench.core.kernels.quantify.emq import run_passes
from priorbench.core.kernels.quantify.rows import sum_rows
from priorbench.core.kernels.quantify.tiles import empty_tiles
from priorbench.core.kernels.runtime.jit import as_input
from priorbench.core.kernels.runtime.threads import for_each_range
from priorbench.core.quantifiers.base.inputs import range_length
from priorbench.core.quantifiers.methods.counting import class_shares

VIEWS = ("pcc", "cc", "2 EM passes", "8 EM passes", "recentred pcc")
_PCC, _CC, _SHORT_EM, _LONG_EM, _RECENTRED = range(len(VIEWS))
_LOG_FLOOR = 1e-4
_SHARE_FLOOR = 1e-12  # so that no row has a likelihood of 0 in an EM pass


class Rows(NamedTuple):
    """A pool's posteriors, with their logarithms and top classes."""

    posteriors: np.ndarray
    logs: np.ndarray
    top: np.ndarray

    @classmethod
    def of(cls, posteriors: np.ndarray) -> "Rows":
        floored = as_input(np.maximum(posteriors, _SHARE_FLOOR), np.float64)
        logs = as_input(np.log(floored + _LOG_FLOOR), np.float64)
        return cls(floored, logs, floored.argmax(axis=1).astype(np.uint32))


def views_of(rows: Rows, bags: np.ndarray, source: np.ndarray, mean_logs: np.ndarray) -> np.ndarray:
    """Return each of VIEWS for each bag, as (views, bags, classes).

    The recentred PCC first moves the bag's mean log-posteriors to the training rows' `mean_logs`. So it sees only how
    the rows differ from each other, and no drift that moves them all alike.
    """
    n_bags, size = bags.shape
    views = np.zeros((len(VIEWS), n_bags, len(source)))
    views[_CC] = class_shares(rows.top, bags, len(source))

    def run(start: int, stop: int) -> None:
        own = bags[start:stop]
        found = views[:, start:stop]
        tiles = empty_tiles(len(rows.top), size, len(source))
        weights = np.empty_like(found[_PCC])
        converged = np.zeros(len(own), np.bool_)

        def advance(view: int, priors: np.ndarray, passes: int) -> None:
            found[view] = priors
            run_passes(rows.posteriors, own, source, 0.0, 0.0, 1.0, 0, passes, found[view], weights, converged, tiles)

        advance(_PCC, source, 1)
        advance(_SHORT_EM, found[_PCC], 1)
        advance(_LONG_EM, found[_SHORT_EM], 6)
        sum_rows(rows.logs, own, found[_RECENTRED])
        advance(_RECENTRED, source * np.exp(mean_logs - found[_RECENTRED] / size), 1)

    for_each_range(run, n_bags, range_length(size * (len(source) + 8)))
    return views
