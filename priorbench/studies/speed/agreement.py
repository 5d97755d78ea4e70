"""Whether our estimate of a bag is as right as QuaPy's. Every measure here is 0 but for rounding when it is."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any
from unittest import mock

import numpy as np

from priorbench.studies.speed.measuring import Check, import_peer

_ROUNDING = 1e-9
_MATCHED = ("DMy", "DMx", "KDEyHD", "KDEyCS")
_OPTIMISED = ("ACC", "PACC", "KDEyML", "BBSEhard", "BBSEsoft", *_MATCHED)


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


def answer_of(peer: Any) -> Callable[[np.ndarray], np.ndarray]:
    """The peer's call for one bag: of its classifier's output, or of features if it has no classifier."""
    return getattr(peer, "aggregate", None) or peer.predict


def _answer_and_losses(peer: Any, inputs: np.ndarray) -> tuple[np.ndarray, Callable[[np.ndarray], Iterable[float]]]:
    if type(peer).__name__ not in _MATCHED:
        return peer.aggregate(inputs), partial(_losses, peer, inputs)
    functional = import_peer("quapy.functional", "QuaPy")[0]
    with mock.patch.object(functional, "optim_minimize", wraps=functional.optim_minimize) as optimiser:
        answer = answer_of(peer)(inputs)
    return answer, partial(map, optimiser.call_args.args[0])  # the very function that it minimised


def _is_optimised(peer: Any) -> bool:
    return type(peer).__name__ in _OPTIMISED and getattr(peer, "search", "optim_minimize") == "optim_minimize"


def _gap(peer: Any, inputs: np.ndarray, ours: np.ndarray) -> float:
    if not _is_optimised(peer):
        theirs = answer_of(peer)(with_our_tie_order(inputs) if type(peer).__name__ == "LEIP" else inputs)
        return np.abs(ours - theirs).max()
    theirs, losses = _answer_and_losses(peer, inputs)
    # QuaPy's optimiser can stop anywhere short of the optimum, so the estimates themselves cannot be compared.
    our_loss, their_loss = losses(np.array([ours, theirs.clip(0) / theirs.clip(0).sum()]))
    return np.max([our_loss - their_loss, abs(ours.sum() - 1), abs(ours.clip(None, 0)).max()])


def against_quapy(peer: Any, bags: Sequence[np.ndarray] | np.ndarray, estimates: np.ndarray) -> Check:
    """`bags` are the inputs of the fitted `peer`'s `aggregate`, and `estimates` are ours for the same bags."""
    gaps = [_gap(peer, inputs, ours) for inputs, ours in zip(bags, estimates, strict=True)]
    of = "the excess of our loss" if _is_optimised(peer) else "a prevalence"
    return Check(float(np.max(gaps)), _ROUNDING, of)


def worst_of(checks: Sequence[Check]) -> Check:
    difference = float(np.max([check.difference for check in checks]))
    return Check(difference, _ROUNDING, " or ".join(dict.fromkeys(check.of for check in checks)))
