import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorbench.core.kernels.quantify.tiles import empty_tiles, fill_tiles
from priorbench.core.kernels.runtime.lanes import LANES

pytestmark = pytest.mark.interpreted


@given(seed=st.integers(0, 1000), n_classes=st.integers(1, 20), size=st.integers(1, 90))
def test_tiles_hold_a_bags_distinct_rows_and_their_counts(seed, n_classes, size):
    rng = np.random.default_rng(seed)
    pool, bag = rng.random((70, n_classes)), rng.integers(0, 70, size).astype(np.uint64)
    tiles = empty_tiles(len(pool), size, n_classes)
    padded = LANES * fill_tiles(pool, bag, tiles.values, tiles.repeats, tiles.rows, tiles.draws)
    rows = tiles.values[: padded * n_classes].reshape(-1, n_classes, LANES).swapaxes(1, 2).reshape(padded, n_classes)
    distinct = list(dict.fromkeys(bag.tolist()))
    np.testing.assert_array_equal(rows[: len(distinct)], pool[distinct])
    assert tiles.repeats[:padded].tolist() == [(bag == row).sum() for row in distinct] + [0] * (padded - len(distinct))
