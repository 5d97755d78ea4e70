"""A failure says where it happened, and `debug` lets a debugger get there."""

import os
import sys
import textwrap

import numpy as np
import pytest
from typer.testing import CliRunner

import priorbench
from priorbench.cli import app
from priorbench.errors import InputError
from tests.harness import reasons, write_suite
from tests.suites.experiments.designs import blobs, save

MINE = """\
import os

import numpy as np

import priorbench


def is_high(rows):
    return rows[:, -1].mean() > 0.6


def raises(posteriors):
    if is_high(posteriors):
        return np.linalg.inv(np.zeros((2, 2)))
    return posteriors.mean(axis=0)


def gives_nan(posteriors):
    return posteriors.mean(axis=0) * (np.nan if is_high(posteriors) else 1)


class Batched(priorbench.SoftQuantifier):
    def estimate_bags(self, state, bags):
        assert not any(is_high(state[bag]) for bag in bags), "too high"
        return state[bags].mean(axis=1)


class OnRows:
    def __init__(self, limit=5):
        self.limit = limit

    def fit(self, X, y):
        pass

    def predict(self, X):
        return [0.5, 0.5] if X.mean() < self.limit else [1.0]


def stops(posteriors):
    breakpoint(os.getpid())
    return posteriors.mean(axis=0)
"""


def line_of(text):
    return next(at for at, line in enumerate(MINE.splitlines(), 1) if text in line)


@pytest.fixture
def suite(tmp_path):
    """Of the bags, which are sites, only 's08' has mostly the second class."""
    (tmp_path / "mine.py").write_text(MINE)
    train = blobs(200, apart=6)
    test = blobs(100, apart=6, shares=(0.9, 0.1)).assign(site=[f"s{at // 10:02}" for at in range(100)])
    test.iloc[80:90, :4] = train[train.label == 1][:10].to_numpy() + np.array([0.01, 0.01, 0.01, 0])
    save(tmp_path, train=train.assign(site="old"), test=test)

    def text(method, keys="", protocol='name = "groups", column = "site"'):
        return textwrap.dedent(f"""
            kind = "quantification"
            scale = false
            dataset = [{{ path = "train.csv", test_path = "test.csv", target = "label", aside = ["site"] }}]
            method = [{{ import = "mine:{method}", label = "mine" {keys} }}, {{ name = "cc" }}]
            protocol = [{{ {protocol} }}]
        """)

    return text


@pytest.mark.parametrize(
    ("method", "error", "line"),
    [
        ("raises", "LinAlgError: Singular", "np.linalg.inv"),
        ("gives_nan", "invalid prevalence vector [nan nan]", "def gives_nan"),
        ("Batched", "AssertionError: too high", "assert not any"),
        ("OnRows", "shape (1,), expected (2,)", "def predict"),
    ],
)
def test_a_failure_names_the_bag_and_the_users_line(run, suite, tmp_path, capsys, method, error, line):
    results = run(suite(method))
    reason = reasons(results)["mine"]
    assert error in reason
    assert "in bag 's08' of groups(column=site), with 10 rows, true shares [0., 1.]" in reason
    place = f" mine.py, line {line_of(line)}, in"
    assert place in reason
    assert place in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    results.show()
    assert "'s08'" in capsys.readouterr().out


def test_a_drawn_bag_is_named_by_its_position_in_the_results(run, suite):
    results = run(suite("raises", protocol='name = "app", bag_size = 20, n_prevalences = 3, repeats = 2'))
    [first] = [at for at, true in enumerate(results.outcomes[1].prevalences("app")[0]) if true[1] > 0.6][:1]
    assert f"in bag {first} of app" in reasons(results)["mine"]


def test_a_failure_while_tuning_names_the_setting_too(run, suite):
    reason = reasons(run(suite("OnRows", ", tune = { limit = [100, -100] }")))["mine"]
    assert "in validation bag 0," in reason
    assert "tuning failed at limit=-100" in reason


def test_an_error_at_import_names_its_line(run, suite, tmp_path):
    (tmp_path / "mine.py").write_text("x = 1\ny = x / 0\n")
    with pytest.raises(InputError, match=r"ZeroDivisionError: .*mine\.py, line 2"):
        run(suite("raises"))


def test_debug_stops_at_the_first_error_and_raises_it_as_it_is(suite, tmp_path):
    path = list(sys.path)
    with pytest.raises(AssertionError, match="too high") as caught:
        priorbench.run(write_suite(tmp_path, suite("Batched")), out=tmp_path / "out", debug=True)
    assert caught.traceback[-1].name == "estimate_bags"
    assert caught.value.__notes__[-1] == "in mine on train, split 0"
    assert not list((tmp_path / "out" / "records").glob("*.npz"))
    assert sys.path == path


def test_debug_reaches_a_breakpoint_in_the_calling_process(run, suite, monkeypatch):
    stops = []
    monkeypatch.setattr(sys, "breakpointhook", stops.append)
    assert not run(suite("stops"), debug=True, workers=True).failures
    assert stops == [os.getpid()] * 10


def test_the_flag_keeps_the_traceback_of_any_error(suite, tmp_path):
    (tmp_path / "mine.py").write_text("def reads(posteriors):\n    open('no such file')\n")
    arguments = ["run", str(write_suite(tmp_path, suite("reads"))), "--out", str(tmp_path / "out"), "--debug"]
    assert isinstance(CliRunner().invoke(app, arguments).exception, FileNotFoundError)


@pytest.mark.parametrize("option", [{"timeout": 5}, {"scheduler": "tcp://127.0.0.1:1"}])
def test_debug_refuses_what_needs_other_processes(option):
    with pytest.raises(InputError, match="in this process"):
        priorbench.run("quick", debug=True, **option)
