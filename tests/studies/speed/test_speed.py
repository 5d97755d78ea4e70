"""The speed suite's benchmarks at a small size, and their checks on answers known to be wrong."""

import numpy as np
import pytest

from priorbench.core import quantifiers
from priorbench.datasets import Store
from priorbench.studies.speed import BENCHMARKS, ard, growth
from priorbench.studies.speed import quantifiers as benchmarks
from priorbench.studies.speed.agreement import against_quapy, worst_of
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Setting
from priorbench.suites.experiments.splitters import RandomSplits
from priorbench.suites.identity import Seeds
from tests.core.quantifiers.quantifier_twins import fitted, generated, peer


@pytest.mark.parametrize("name", [*benchmarks._ALL, "DMy", "KDEyCS"])
def test_the_check_passes_our_estimates_and_fails_spoilt_ones(name):
    kind, sample = getattr(quantifiers, name), generated(4)
    bags, theirs = sample.bags(3, 200), peer(kind, sample)
    inputs, estimates = theirs.classify(sample.pool)[bags], fitted(kind, sample).aggregate_bags(sample.pool, bags)
    good = against_quapy(theirs, inputs, estimates)
    assert good.difference <= good.tolerance == 1e-9
    for last in 0.99 * estimates[-1] + 0.01 / 4, 1.001 * estimates[-1], np.full(4, np.nan):
        check = worst_of([good, against_quapy(theirs, inputs, np.vstack([estimates[:-1], last]))])
        assert not check.difference <= check.tolerance


@pytest.fixture
def experiment(monkeypatch):
    """Real work at a small size, on a clock by which every contender takes a second."""
    for module in ard, benchmarks, growth:
        monkeypatch.setattr(module, "interleaved_medians", lambda calls, *_: [(call(), 1.0)[1] for call in calls])
    monkeypatch.setattr(benchmarks, "_N_BAGS", 12)
    monkeypatch.setattr(benchmarks, "_PEER_SECONDS_A_ROUND", 0)
    setting = Setting(Seeds(42, literal=True), RandomSplits(5, 0.3))
    return Experiment(Loaded("small", Store().load("breast-cancer")), setting)


def run_benchmark(name, experiment):
    return BENCHMARKS[name].run(experiment)


@pytest.mark.parametrize(
    ("name", "peer_seconds"),
    [("leip", 2), ("emq", 2), ("emq-mlquantify", 2), ("pacc", 2), ("kdey-ml", 2), ("one-bag", 0.1), ("comparison", 3)],
)
def test_benchmarks_agree_and_scale_up_only_the_peers_time_on_bags(experiment, name, peer_seconds):
    if name == "emq-mlquantify":
        pytest.importorskip("mlquantify")
    rows = run_benchmark(name, experiment)[0].values.values()
    assert {(row["agrees"], row["peer_seconds"]) for row in rows} == {(1, peer_seconds)}


@pytest.mark.parametrize("name", ["dys", "dmy", "edy", "kdey-cs", "hdx", "edx", "smm", "t50", "max", "x", "ms2"])
def test_the_baselines_benchmarks_agree(experiment, name):
    if name in ("edy", "edx"):
        pytest.importorskip("quadprog")
    assert {row["agrees"] for row in run_benchmark(name, experiment)[0].values.values()} == {1}


def test_a_benchmark_notices_a_wrong_kernel(experiment, monkeypatch):
    monkeypatch.setattr(quantifiers.EMQ, "estimate_bags", quantifiers.PCC.estimate_bags)
    with pytest.warns(UserWarning, match="answers differ"):
        assert {row["agrees"] for row in run_benchmark("emq", experiment)[0].values.values()} == {0}


@pytest.mark.parametrize(
    ("name", "size", "small"),
    [("leip-large-bag", "_BAG_ROWS", 200_000), ("more-rows", "_FILE_ROWS", 20_000), ("more-bags", "_BAGS", 500)],
)
def test_growth_benchmarks_run_at_both_sizes(experiment, monkeypatch, name, size, small):
    monkeypatch.setattr(growth, size, small)
    record = run_benchmark(name, experiment)[0]
    assert record.values["threads=1"]["ours_bytes"] > record.values["threads=1"]["peer_bytes"]
    assert record.details["threads=1"]["difference"] < 0.05


def test_the_ard_benchmark_agrees_with_the_published_package_unless_a_setting_differs(experiment, monkeypatch):
    pytest.importorskip("ard_classifier")
    assert {row["agrees"] for row in run_benchmark("ard", experiment)[0].values.values()} == {1}
    ours = ard.ARDClassifier
    monkeypatch.setattr(ard, "ARDClassifier", lambda **settings: ours(**settings, lambda_init=1.1))
    with pytest.warns(UserWarning, match="answers differ"):
        assert {row["agrees"] for row in run_benchmark("ard", experiment)[0].values.values()} == {0}


def test_the_overhead_is_shown_as_a_cost(experiment):
    record = run_benchmark("ard-overhead", experiment)[0]
    assert (record.values["threads=1"]["agrees"], record.details["threads=1"]["shown_as"]) == (1, "cost")


def test_a_step_leaves_out_what_a_fit_does_once_and_a_fit_holds_one_copy(experiment, monkeypatch):
    monkeypatch.setattr(ard, "_LARGE", (5000, 1000))
    long_fit, short_fit, fifty_reads = 7.0, 2.0, 4.0
    monkeypatch.setattr(ard, "interleaved_medians", lambda *_: [long_fit, short_fit, fifty_reads])
    row = run_benchmark("ard-step", experiment)[0].values["threads=1"]
    assert (row["agrees"], row["ours_seconds"], row["peer_seconds"]) == (1, 0.1, 0.08)
    assert row["ours_bytes"] < 1.2 * row["peer_bytes"]
