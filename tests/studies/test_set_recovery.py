"""Signals planted in a real matrix, and the table of their credible sets."""

import numpy as np
import pytest

from priorbench.datasets.synthetic import planted_truth
from priorbench.errors import InputError
from tests.harness import run_suite, values
from tests.logistic import logistic
from tests.reports.runs import findings, table

REAL = {"matrix": "breast-cancer", "rows": 150, "test_rows": 20, "features": 20, "informative": 2}


def run(out, *synthetic, **keys):
    suite = {"kind": "classification", "layout": "recovery", "splits": 3, "method": [{"name": "adaptive-ard"}]}
    return run_suite(suite | {"dataset": [{"synthetic": one} for one in synthetic]} | keys, out=out)


def test_planted_labels_follow_the_true_weights_within_batches():
    matrix = np.random.default_rng(0).normal(5, 3, (4000, 12))
    data = planted_truth(matrix, 4000, 10, 2, weight=1.5, repeats=1, batches=3, seed=0)
    fitted = logistic(C=1e4, max_iter=500).fit(np.c_[data.X[:, :-1], np.eye(3)[data.X[:, -1].astype(int)]], data.y)
    np.testing.assert_allclose(fitted.coef_[0, :10], data.true_coef[:10], atol=0.2)
    assert np.ptp(fitted.coef_[0, 10:]) > 2


def test_the_table_counts_the_sets_of_each_setting(tmp_path):
    methods = [{"name": "adaptive-ard"}, {"name": "l1", "datasets": ["200x10-k2"]}]
    gaussian = {"rows": 200, "features": 10, "informative": 2}
    noise = REAL | {"informative": 0, "repeats": 3, "batches": 2}
    results = run(tmp_path, REAL, noise, gaussian, method=methods)
    assert {one.dataset for one in results.outcomes if one.method == "l1"} == {"200x10-k2"}
    rows = table(results, "sets")
    sets, true_sets = (values(results, name, dataset="breast-cancer-k2").sum() for name in ("n_sets", "n_true_sets"))
    assert int(rows["breast-cancer-k2"]["sets"]) == sets > 0
    assert int(rows["breast-cancer-k2"]["that hold a true feature (%)"]) == round(100 * true_sets / sets)
    assert rows["Gaussian"]["median size"] == "1"
    assert "gives a set in 0 of 3 fits" in findings(results)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rows": 560}, "has 569 rows"),
        ({"correlation": 0.5}, "of its own"),
        ({"matrix": None, "repeats": 2}, "name it"),
    ],
)
def test_an_impossible_planting_is_refused(tmp_path, changes, message):
    with pytest.raises(InputError, match=message):
        run(tmp_path, REAL | changes)
