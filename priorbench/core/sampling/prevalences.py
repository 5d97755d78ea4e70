"""Functions of a labelled pool: its classes, the true prevalences of its bags, and shifted subsamples."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from priorbench.common.tolerances import TYPED_SUM_TOLERANCE
from priorbench.common.wording import name_classes
from priorbench.core.kernels.quantify.bags import count_classes
from priorbench.core.kernels.runtime.jit import as_input


def class_codes(labels: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The sorted distinct labels, and each row's position among them."""
    values = np.asarray(labels)
    if values.ndim != 1 or not values.size:
        raise ValueError(f"labels must be a non-empty vector with one label for each row, got shape {values.shape}")
    missing = np.flatnonzero(pd.isna(values))
    if missing.size:
        raise ValueError(f"{len(missing)} labels are missing, the first in row {missing[0]}; drop those rows")
    try:
        return np.unique(values, return_inverse=True)
    except TypeError as error:
        raise ValueError(f"labels of mixed types cannot be sorted ({error}); convert them to one type") from None


def bag_prevalences(labels: ArrayLike, bags: ArrayLike, n_classes: int | None = None) -> np.ndarray:
    """Compute the true prevalence of each class in each bag.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        The label of each row of the pool.
    bags : array-like of shape (n_bags, bag_size)
        Row numbers in the pool.
    n_classes : int or None, default=None
        Needed only if the pool lacks a class. The labels must then be coded from 0 to `n_classes` − 1.

    Returns
    -------
    ndarray of shape (n_bags, n_classes)
        The prevalences, with the classes in sorted order.
    """
    classes, codes = class_codes(labels)
    if n_classes is None:
        n_classes = len(classes)
    elif n_classes != len(classes):
        if classes.dtype.kind not in "iu" or classes[0] < 0 or classes[-1] >= n_classes:
            raise ValueError(
                f"the pool has {len(classes)} distinct labels, not {n_classes}; code them from 0 to {n_classes - 1}"
            )
        codes = classes[codes]
    bags = np.asarray(bags)
    if bags.ndim != 2 or bags.dtype.kind not in "iu" or not bags.shape[1]:
        raise ValueError(f"bags must be an integer array (n_bags, bag_size), got {bags.dtype} of shape {bags.shape}")
    if bags.size and (bags.min() < 0 or bags.max() >= len(codes)):
        raise ValueError(f"bags name rows {bags.min()} to {bags.max()}, but the pool has rows 0 to {len(codes) - 1}")
    counts = np.zeros((len(bags), n_classes), np.intp)
    count_classes(as_input(codes, np.intp), as_input(bags, np.intp), counts)
    return counts / bags.shape[1]


def bags_from_quapy(protocol: Any) -> np.ndarray:
    """Return the bags that a QuaPy protocol yields.

    This borrows NumPy's global generator and restores it, so do not call it from several threads.

    Parameters
    ----------
    protocol : QuaPy protocol
        An APP, UPP, NPP, DirichletProtocol or ProtocolFromIndex.

    Returns
    -------
    ndarray of shape (n_bags, bag_size)
        Row numbers in `protocol.data`.
    """
    import quapy
    from quapy.protocol import OnLabelledCollectionProtocol, ProtocolFromIndex

    if isinstance(protocol, ProtocolFromIndex):
        bags = list(protocol.indexes)
    elif getattr(type(protocol), "sample", None) is OnLabelledCollectionProtocol.sample:
        # QuaPy draws from NumPy's global generator, so that is borrowed and put back.
        state = np.random.get_state()  # noqa: NPY002
        environment = dict(quapy.environ)
        try:
            with quapy.util.temp_seed(protocol.random_state):
                bags = list(protocol.samples_parameters())
        finally:
            np.random.set_state(state)  # noqa: NPY002
            quapy.environ.pop("_R_SEED", None)
            quapy.environ.update(environment)
    else:
        raise ValueError(
            f"{type(protocol).__name__} does not draw rows from one collection; use QuaPy's APP, UPP, NPP, "
            "DirichletProtocol or ProtocolFromIndex, or evaluate it with quapy.evaluation"
        )
    if len({len(bag) for bag in bags}) != 1:
        raise ValueError("the protocol must yield bags of one size; for others use quapy.evaluation")
    rows = np.arange(len(protocol.data))
    return np.array([rows[np.asarray(bag)] for bag in bags])


def shift_training(labels: ArrayLike, prevalence: ArrayLike, random_state: int = 0) -> np.ndarray:
    """Draw the largest subsample, without replacement, that has the given class prevalences.

    Parameters
    ----------
    labels : array-like of shape (n_rows,)
        The label of each row of the pool.
    prevalence : array-like of shape (n_classes,)
        The wanted prevalences, with the classes in sorted order.
    random_state : int, default=0
        The seed.

    Returns
    -------
    ndarray
        The subsample's row numbers, sorted.
    """
    classes, codes = class_codes(labels)
    shares = np.asarray(prevalence, dtype=np.float64)
    if shares.shape != classes.shape or not (shares >= 0).all() or abs(shares.sum() - 1) > TYPED_SUM_TOLERANCE:
        raise ValueError(
            f"the training prevalence must be {len(classes)} shares that sum to 1, one for each of the sorted "
            f"classes, got {shares.tolist()}"
        )
    sizes = np.bincount(codes)
    wanted = shares > 0
    counts = np.rint(shares * np.min(sizes[wanted] / shares[wanted])).astype(np.intp)
    lost = np.flatnonzero(wanted & (counts == 0))
    if lost.size:
        raise ValueError(
            f"a share of {shares[lost[0]]:g} leaves {name_classes(classes[lost[:1]].tolist())} no row in a "
            f"subsample of {counts.sum()}; raise its share or use more data"
        )
    rng = np.random.default_rng(random_state)
    kept = [rng.choice(np.flatnonzero(codes == k), count, replace=False) for k, count in enumerate(counts)]
    return np.sort(np.concatenate(kept))
