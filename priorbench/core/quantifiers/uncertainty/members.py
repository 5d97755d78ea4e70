"""Bags of any sizes, as the shift test takes them."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse


class Members(NamedTuple):
    """The row numbers of all bags in turn, the bag of each, and the bags' sizes."""

    rows: np.ndarray
    owners: np.ndarray
    sizes: np.ndarray

    @classmethod
    def of(cls, bags: Sequence[np.ndarray] | np.ndarray) -> Self:
        sizes = np.array([len(rows) for rows in bags])
        return cls(np.concatenate(list(bags)).astype(np.intp), np.arange(len(sizes)).repeat(sizes), sizes)

    def matrix(self, pool_size: int) -> sparse.csr_array:
        """Return how often each bag holds each row of the pool."""
        return sparse.csr_array((np.ones(len(self.rows)), (self.owners, self.rows)), (len(self.sizes), pool_size))

    def means(self, values: np.ndarray) -> np.ndarray:
        """Return each bag's mean of the `values`, which have an entry for each of `rows`."""
        return np.bincount(self.owners, values) / self.sizes
