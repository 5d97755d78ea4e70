"""The very bags that QuaPy's UPP draws from a seed, so that published figures can be matched without importing it."""

from functools import lru_cache

import numpy as np


def quapy_upp_bags(labels: np.ndarray, bag_size: int, n_bags: int, seed: int = 0) -> np.ndarray:
    """Rows as (n_bags, bag_size), read-only. The labels are codes from 0, and every class has a row."""
    return _bags(np.asarray(labels, dtype=np.int64).tobytes(), bag_size, n_bags, seed)


@lru_cache(2)  # every method of a split asks for the same test bags, and the same tuning bags
def _bags(packed_labels: bytes, bag_size: int, n_bags: int, seed: int) -> np.ndarray:
    labels = np.frombuffer(packed_labels, np.int64)
    rng = np.random.RandomState(seed)
    sizes = np.bincount(labels)
    by_class = labels.argsort(kind="stable")
    starts = sizes.cumsum() - sizes
    cuts = np.sort(rng.rand(n_bags, len(sizes) - 1))
    shares = np.hstack([1 - cuts, cuts]) if len(sizes) == 2 else np.diff(cuts, prepend=0, append=1)
    bags = np.empty((n_bags, bag_size), np.intp)
    for bag, wanted in zip(bags, shares, strict=True):
        counts = np.rint(bag_size * wanted).astype(np.intp)
        lacking = bag_size - counts.sum()
        if lacking > 0:
            np.add.at(counts, rng.choice(len(sizes), lacking, p=wanted), 1)
        while counts.sum() > bag_size:
            label = rng.choice(len(sizes), p=wanted)
            counts[label] = max(counts[label] - 1, 0)
        bag[:] = by_class[starts.repeat(counts) + rng.randint(sizes.repeat(counts))]
        rng.shuffle(bag)
    bags.flags.writeable = False
    return bags
