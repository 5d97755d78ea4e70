import pytest

from priorbench.suites.speed import floors
from tests.suites.speed.test_speed import experiment  # noqa: F401


@pytest.mark.parametrize("name", ["ard", "emq", "leip", "pacc", "kdey_ml"])
def test_a_kernel_stands_beside_its_floor(experiment, monkeypatch, name):  # noqa: F811
    monkeypatch.setattr(floors, "interleaved_medians", lambda calls, _: [3.0, 1.0])
    monkeypatch.setattr(floors, "_N_BAGS", 5)
    row = next(getattr(floors, name)(experiment))
    expected = {"ard": 3 * 398 * 30 * 200 / 512**3, "kdey_ml": 171 * 398 * 2 / 512**3, "leip": 1, "pacc": 1}
    assert (row.values["agrees"], row.values["ours_seconds"], row.details["shown_as"]) == (1, 3, "cost")
    if name in expected:
        assert row.values["peer_seconds"] == pytest.approx(expected[name])
    else:
        assert 0 < row.values["peer_seconds"] <= 2 * 12 * 5 * 171 * 2 / 512**3
