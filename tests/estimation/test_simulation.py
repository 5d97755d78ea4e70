"""The quick part of the simulation whose table is in docs/results.md."""

import json
import sys

import pytest

from tests.estimation import simulation


@pytest.mark.parametrize("rows", simulation.ROWS)
def test_intervals_hold_and_sound_bags_are_confirmed(rows):
    keys = [{"features": features, "rows": rows, "size": 300} for features in simulation.FEATURES]
    lines = [key | {"counts": simulation.one_set(**key, seed=10 + at)} for at, key in enumerate(keys)]
    total = simulation.cells(lines).sum()
    assert total.intervals >= 0.9 * total.shares > 0
    assert total.missed <= 0.1 * total.intervals
    assert total.unconfirmed <= 0.1 * total.bags


def test_the_command_resumes(tmp_path, monkeypatch, capsys):
    counts = {"refused": 0, "bags": 5, "unconfirmed": 1, "shares": 10, "intervals": 8, "missed": 2}
    done = []
    monkeypatch.setattr(simulation, "one_set", lambda **key: done.append(key) or [counts] * 2)
    for sets in "12":
        monkeypatch.setattr(sys, "argv", ["simulation", "--sets", sets, "--out", str(tmp_path / "out")])
        simulation.main()
    assert len(done) == len({json.dumps(key) for key in done}) == 2 * 36
    assert "| documents | copied | 25 / 20 |" in capsys.readouterr().out
