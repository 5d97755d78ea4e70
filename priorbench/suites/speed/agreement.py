"""Whether our estimate of a bag is as right as QuaPy's. Every measure here is 0 but for rounding when it is."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from priorbench.suites.speed.measuring import Check

_ROUNDING = 1e-9
_OPTIMISED = ("ACC", "PACC", "KDEyML", "BBSEhard", "BBSEsoft")


class _StablySorted(np.ndarray):
    def argsort(self, *_: Any, **__: Any) -> np.ndarray:
        return np.asarray(self).argsort(kind="stable")


def with_our_tie_order(rows: np.ndarray) -> np.ndarray:
    """The same bag, such that QuaPy's LEIP takes rows of equal confidence in our order and not in an arbitrary one."""
    return rows[np.lexsort(-rows.T[::-1])].view(_StablySorted)


def _losses(peer: Any, inputs: np.ndarray, estimates: np.ndarray) -> np.ndarray:
    """What the peer's optimiser minimises, from the peer's own fit, for each of `estimates`."""
    if hasattr(peer, "mix_densities"):
        densities = np.array([peer.pdf(density, inputs, peer.kernel) for density in peer.mix_densities])
        return -np.log(estimates @ densities + 1e-12).mean(axis=1)
    observed = (peer.cc if hasattr(peer, "cc") else peer.pcc).aggregate(inputs)
    if hasattr(peer, "Pte_cond_estim_"):
        explained = estimates @ peer.Pte_cond_estim_.T
    else:  # BBSE's weights lost their scale when the estimate was normalised, so each gets its best one
        explained = (estimates / peer.train_prevalence_) @ peer.confusion.T
        explained *= (explained @ observed / (explained**2).sum(axis=1))[:, None]
    return np.linalg.norm(explained - observed, axis=1)


def _gap(peer: Any, inputs: np.ndarray, ours: np.ndarray) -> float:
    name = type(peer).__name__
    theirs = peer.aggregate(with_our_tie_order(inputs) if name == "LEIP" else inputs)
    if name not in _OPTIMISED:
        return np.abs(ours - theirs).max()
    # QuaPy's optimiser can stop anywhere short of the optimum, so the estimates themselves cannot be compared.
    our_loss, their_loss = _losses(peer, inputs, np.array([ours, theirs.clip(0) / theirs.clip(0).sum()]))
    return np.max([our_loss - their_loss, abs(ours.sum() - 1), abs(ours.clip(None, 0)).max()])


def against_quapy(peer: Any, bags: Sequence[np.ndarray] | np.ndarray, estimates: np.ndarray) -> Check:
    """`bags` are the inputs of the fitted `peer`'s `aggregate`, and `estimates` are ours for the same bags."""
    gaps = [_gap(peer, inputs, ours) for inputs, ours in zip(bags, estimates, strict=True)]
    of = "the excess of our loss" if type(peer).__name__ in _OPTIMISED else "a prevalence"
    return Check(float(np.max(gaps)), _ROUNDING, of)


def worst_of(checks: Sequence[Check]) -> Check:
    difference = float(np.max([check.difference for check in checks]))
    return Check(difference, _ROUNDING, " or ".join(dict.fromkeys(check.of for check in checks)))
