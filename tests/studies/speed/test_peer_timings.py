"""The benchmarks of RLLS, BayesianCC, FM and SORD, at a small size."""

import numpy as np
import pytest

from priorbench.studies.speed import rivals
from tests.studies.speed.test_speed import experiment, run_benchmark  # noqa: F401


@pytest.mark.parametrize(
    ("name", "peer"), [("rlls", "cvxpy"), ("fm", "mlquantify"), ("sord", "mlquantify"), ("bayes-cc", "numpyro")]
)
def test_the_rivals_agree_with_their_peers(experiment, monkeypatch, name, peer):  # noqa: F811
    pytest.importorskip(peer)
    monkeypatch.setattr(rivals, "_SAMPLED_BAGS", 1)
    assert {row["agrees"] for row in run_benchmark(name, experiment)[0].values.values()} == {1}


@pytest.mark.parametrize(("shift", "scale", "agrees"), [(0, 1, True), (0.5, 1, False), (0, 0.5, False)])
def test_the_check_of_samplers_notices_another_mean_or_spread(shift, scale, agrees):
    ours, theirs = np.random.default_rng(0).standard_normal((2, 2000, 3))
    gap = rivals._largest_gap((shift + scale * ours, theirs), [np.full(3, 2000)] * 2)
    assert (gap < rivals._STANDARD_ERRORS) == agrees
