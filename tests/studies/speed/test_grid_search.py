from dataclasses import replace
from types import SimpleNamespace

from priorbench.datasets import Store
from priorbench.studies.speed import grid_search
from priorbench.studies.suite_files import SUITES
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.split import Setting
from priorbench.suites.experiments.splitters import RandomSplits
from priorbench.suites.identity import Seeds
from priorbench.suites.spec.schema import ProtocolSpec


def test_both_sides_run_the_same_experiment(monkeypatch):
    [suite] = SUITES.load("uci")
    tuning = suite.spec.tuning.model_copy(update={"n_bags": 4, "classifier": {"C": [0.001, 1.0]}})
    protocol = ProtocolSpec(name="quapy-upp", bag_size=50, n_bags=5)
    small = replace(suite, spec=suite.spec.model_copy(update={"tuning": tuning, "protocol": [protocol]}))
    monkeypatch.setattr(grid_search, "SUITES", SimpleNamespace(load=lambda name: [small]))
    monkeypatch.setattr(grid_search, "each_thread_count", lambda: [1])
    experiment = Experiment(
        Loaded("wine", Store().load("wine")), Setting(Seeds(42, literal=True), RandomSplits(5, 0.3))
    )
    [row] = grid_search.em_column(experiment)
    assert row.details["difference"] < 1e-9
