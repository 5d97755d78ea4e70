"""A run on hosts that share only the installation, one of which is lost."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import priorbench
from tests.harness import numbers
from tests.suites.execution.hosts import network
from tests.suites.execution.processes import wait_for

ROOT = Path(__file__).parents[3]
FILES = {
    "suites/suite.toml": """
kind = "quantification"
splits = 6
dataset = [{ path = "rows.csv" }]
protocol = [{ name = "upp", n_bags = 20, bag_size = 50 }]
method = [{ name = "pacc" }, { name = "beside", import = "beside:Shrunk" }]
""",
    "suites/beside.py": """
import os, time
from pathlib import Path
from sklearn.base import BaseEstimator
from sklearn.naive_bayes import GaussianNB

class Shrunk(BaseEstimator):
    def fit(self, X, y):
        if os.environ.get("DOOMED"):
            Path("busy").touch()
            time.sleep(120)
        self.model_ = GaussianNB().fit(X, y)
        return self

    def predict(self, X):
        from tools.shrinking import shrink

        return shrink(self.model_.predict_proba(X).mean(axis=0))
""",
    "suites/tools/__init__.py": "",
    "suites/tools/shrinking.py": "def shrink(shares):\n    return 0.9 * shares + 0.05\n",
    "mine.py": "def mean(posteriors):\n    return posteriors.mean(axis=0)\n",
    "job.py": """
import sys
from pathlib import Path
from mine import mean
from tests.harness import run_suite

def run(out, **options):
    suite = Path(__file__).parent / "suites" / "suite.toml"
    return run_suite(suite, methods=["pacc", "beside", mean], out=out, **options)

if __name__ == "__main__":
    run(sys.argv[1], scheduler=sys.argv[2])
""",
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The user's data and code, which only the host that starts the run can see."""
    home = tmp_path / "home"
    for name, text in FILES.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    y = np.arange(400) % 2
    X = np.random.default_rng(0).normal(y[:, None], size=(400, 3))
    pd.DataFrame(X, columns=list("abc")).assign(label=y).to_csv(home / "suites" / "rows.csv", index=False)
    monkeypatch.syspath_prepend(home)
    yield home
    for name in ("mine", "tools", "tools.shrinking"):
        sys.modules.pop(name, None)


@pytest.mark.no_cover
def test_separate_hosts_give_the_numbers_of_a_local_run_although_one_is_lost(home, tmp_path, monkeypatch, capsys):
    pytest.importorskip("distributed", reason="needs the extra 'dask'")
    monkeypatch.setenv("DASK_DISTRIBUTED__COMM__TIMEOUTS__TCP", "11s")  # the least that Dask takes; 30 by default
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    dask = [sys.executable, "-m", "dask"]
    out = home / "run"
    with network(4, tmp_path) as (client, scheduler, survivor, doomed):
        address = f"tcp://{scheduler.address}:8786"
        scheduler.start(*dask, "scheduler", "--host", scheduler.address, "--no-dashboard", own=home)
        for host, variables in ((survivor, {}), (doomed, {"DOOMED": "1"})):
            options = ["--host", host.address, "--nthreads", "1", "--no-dashboard"]
            host.start(*dask, "worker", address, *options, own=home, **variables)
        for host in (survivor, doomed):
            host.wait_until_it_says("Registered to")
            assert not host.sees(home / "suites").exists()
        client.start(sys.executable, home / "job.py", out, address)
        wait_for(lambda: doomed.sees(home / "busy").exists() or client.process.poll() is not None)
        assert client.process.poll() is None, client.log.read_text()
        doomed.lose()
        assert client.process.wait(240) == 0, client.log.read_text()
    spread = priorbench.load_results(out)
    assert not {(one.method, one.record.reason) for one in spread.failures}
    run = runpy.run_path(home / "job.py")["run"]
    run(out)
    assert "0 tasks to run, 18 reused" in capsys.readouterr().err
    assert numbers(spread) == numbers(run(tmp_path / "local"))
    (home / "suites" / "tools" / "shrinking.py").write_text("def shrink(shares):\n    return shares\n")
    run(out)
    assert f"'beside' runs again: the file {home}/suites/tools/shrinking.py has changed" in capsys.readouterr().err
