import numpy as np

from priorbench.reports.tables.comparison import compare_runs
from priorbench.results import Record, Status
from tests.reports.runs import scored, store

NOISE = np.array([0.01, -0.01, 0.005, -0.005, 0.0])


def changes(tmp_path, before, after, **second):
    runs = [
        store(tmp_path / name, {("d", method): splits for method, splits in tasks.items()}, **options)
        for name, tasks, options in (("a", before, {}), ("b", after, second))
    ]
    return {table.name: table.rows for table in compare_runs(*runs)}


def test_on_the_same_splits_any_change_beyond_rounding_counts(tmp_path):
    before = {"same": scored(0.9 + NOISE), "moved": scored(0.9 + NOISE)}
    found = changes(tmp_path, before, {"same": scored(0.9 + NOISE + 1e-12), "moved": scored(0.901 + NOISE)})
    assert found["metrics"] == [["suite, d, moved, holdout", "accuracy", "0.9000", "0.9010", "+0.001"]]
    assert found["timings"] == found["tasks"] == found["environment"] == []


def test_on_other_splits_a_change_must_exceed_their_scatter(tmp_path):
    before = {"near": scored(0.9 + NOISE), "far": scored(0.9 + NOISE)}
    found = changes(tmp_path, before, {"near": scored(0.903 - NOISE), "far": scored(0.7 + NOISE)}, seed=1)
    assert [row[0] for row in found["metrics"]] == ["suite, d, far, holdout"]
    assert found["environment"] == [["suite: seed", "0", "1"]]


def test_a_timing_counts_when_it_is_large_and_consistent(tmp_path):
    after = {"slower": [3.0, 3.1, 3.2], "erratic": [0.9, 3.0, 3.0], "slight": [1.2, 1.3, 1.3]}
    before = {method: [Record(values={"holdout": {"fit_seconds": 1.0}})] * 3 for method in after}
    after = {method: [Record(values={"holdout": {"fit_seconds": s}}) for s in after[method]] for method in after}
    assert changes(tmp_path, before, after)["timings"] == [
        ["suite, d, slower, holdout", "fit_seconds", "1.00 s", "3.10 s", "3.10×"]
    ]


def test_statuses_and_versions_that_differ_are_listed(tmp_path):
    after = {"a": [Record(status=Status.TIMEOUT)], "new": scored([0.5])}
    found = changes(tmp_path, {"a": scored([0.9])}, after, environment={"numpy": "9.0"})
    assert found["tasks"] == [["suite, d, a", "ok", "timeout"], ["suite, d, new", "–", "ok"]]
    assert found["environment"] == [["numpy", "–", "9.0"]]
