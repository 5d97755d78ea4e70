"""RLLS, BayesianCC, FM and SORD beside the packages that they equal."""

import sys
from collections.abc import Iterator
from functools import partial
from importlib import import_module, reload
from importlib.util import find_spec
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from priorbench.core.kernels.quantify.hamiltonian import SETTLED
from priorbench.core.protocols import UPP
from priorbench.studies.speed import quantifiers
from priorbench.studies.speed.measuring import Check, Row, compared, each_thread_count, import_peer, largest_difference
from priorbench.studies.speed.quantifiers import Posteriors
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quapy_classes import fit_on_posteriors
from priorbench.suites.experiments.timing import timed

_SAMPLED_BAGS = 3
_STANDARD_ERRORS = 5
_QUANTILES = (0.025, 0.975)


def _within(tolerance: float, peer: Any, bags: np.ndarray, estimates: np.ndarray) -> Check:
    return largest_difference(estimates, [peer.aggregate(bag) for bag in bags], tolerance, "a prevalence")


def rlls(experiment: Experiment) -> Iterator[Row]:
    import_peer("cvxpy", "cvxpy")
    return quantifiers._batched("RLLS", experiment, check=partial(_within, 1e-3))


def _fit_mlquantify(module: str, name: str, posteriors: Posteriors, labels: np.ndarray) -> tuple[Any, str]:
    """Its `aggregate` fits when it is given validation rows, and keeps that fit for the calls without them."""
    imported, peer = import_peer(f"mlquantify.{module}", "mlquantify")
    quantifier = getattr(imported, name)()
    quantifier.aggregate(posteriors.pool, posteriors.validation, labels)

    def aggregate(bag: np.ndarray) -> Any:
        shares = quantifier.aggregate(bag, None, None)
        return list(shares.values()) if isinstance(shares, dict) else shares

    return SimpleNamespace(aggregate=aggregate), peer


def fm(experiment: Experiment) -> Iterator[Row]:
    return quantifiers._batched("FM", experiment, partial(_fit_mlquantify, "counting"), partial(_within, 1e-3))


def sord(experiment: Experiment) -> Iterator[Row]:
    return quantifiers._batched("SORD", experiment, partial(_fit_mlquantify, "matching"), partial(_within, 1e-9))


def bayes_cc(experiment: Experiment) -> Iterator[Row]:
    diagnostics = import_peer("numpyro.diagnostics", "numpyro")[0]
    import_module("numpyro").enable_validation(False)  # QuaPy's model cannot be traced under its checks of arguments
    if "stan" not in sys.modules and find_spec("stan") is None:
        # QuaPy insists on importing PyStan, a large package that only another of its methods calls.
        sys.modules.update({name: ModuleType(name) for name in ("stan", "stan.common")})
    reload(import_module("quapy.method._bayesian"))  # it looks for its packages once, when it is imported
    module, peer = import_peer("quapy.method.confidence", "QuaPy")
    split, posteriors = quantifiers._classified(experiment)
    ours = quantifiers._fit_ours("BayesianCC", posteriors, split.y_train)
    theirs = fit_on_posteriors(module.BayesianCC(), posteriors.validation, split.y_train)
    bags = UPP(1000, quantifiers._N_BAGS, random_state=experiment.setting.seeds.seed).bags(split.y_test)
    some = theirs.classify(posteriors.pool)[bags[:_SAMPLED_BAGS]]

    def their_draws(predicted: np.ndarray) -> np.ndarray:
        theirs.aggregate(predicted)
        return np.asarray(theirs.get_prevalence_samples())

    their_draws(some[0])  # starts JAX
    drawn, peer_seconds = timed(lambda: [their_draws(bag) for bag in some])
    chains = np.hstack([ours.sample_from_posterior(bag)["P_test(Y)"] for bag in some]), np.hstack(drawn)
    sizes = [diagnostics.effective_sample_size(chain[None]) for chain in chains]
    worth = float(np.mean(sizes[1]))
    ours.set_params(num_samples=round(worth / SETTLED))  # an estimate stops when its draws are worth that many
    check = Check(_largest_gap(chains, sizes), _STANDARD_ERRORS, "standard errors of a mean or a bound")
    note = (
        f"BayesianCC's peer is timed on {_SAMPLED_BAGS} bags and scaled up. Times are for an equal effective sample "
        f"size, the peer's {worth:.0f}."
    )
    for threads in each_thread_count():
        seconds = timed(partial(ours.aggregate_bags, posteriors.pool, bags))[1]
        yield compared(threads, [seconds, peer_seconds * len(bags) / len(some)], peer, check, note=note)


def _largest_gap(chains: tuple[np.ndarray, np.ndarray], sizes: list[np.ndarray]) -> float:
    """Between two samplers' means and 95% bounds, in Monte Carlo errors. Bounds are compared by the mass below them."""
    both = np.vstack(chains)
    # Alternating draws help a mean, but not a tail.
    noise = np.sqrt(sum(1 / np.minimum(size, len(chains[0]) / 2) for size in sizes))
    gaps = [(chains[0].mean(axis=0) - chains[1].mean(axis=0)) / both.std(axis=0)]
    for mass in _QUANTILES:
        ours, theirs = ((chain < np.quantile(both, mass, axis=0)).mean(axis=0) for chain in chains)
        gaps.append((ours - theirs) / np.sqrt(mass * (1 - mass)))
    return float(np.max(np.abs(gaps) / noise))
