"""New files that hold rows of the labelled data."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from priorbench import ShareEstimator
from priorbench.estimation.report import findings
from tests.estimation.customers import QUICK, customers

LABELLED = customers(1000, 0.5, 0)  # the rows of the fixture `model`
FRESH = customers(500, 0.1, 1)


def test_labelled_rows_count_by_their_labels_however_the_file_was_saved(model, tmp_path):
    rows = pd.concat([LABELLED[:300], FRESH]).drop(columns="label")
    rows.assign(calls=rows.calls * (1 + 1e-14)).to_csv(tmp_path / "all.csv", index=False)
    found = model.apply([FRESH, tmp_path / "all.csv"])
    both, alone = found.bags
    known = LABELLED.label[:300].value_counts()[["no", "yes"]].to_numpy()
    assert (both.rows, both.known_rows, both.shift_p) == (800, 300, pytest.approx(alone.shift_p))
    assert 800 * both.shares == pytest.approx(known + 500 * alone.shares)
    assert 800 * both.bounds == pytest.approx(known[:, None] + 500 * alone.bounds)
    low, high = found.changes[0].bounds[1]
    assert low < 0.1 - (known[1] + 50) / 800 < high
    assert any("300 rows of 'all.csv'" in line for line in findings(model.summary, found, None))


def test_a_bag_of_labelled_rows_alone_is_exact(model):
    [bag] = model.apply(LABELLED[LABELLED.calls > 1]).bags
    assert bag.basis == "labels"
    assert [bag.shares[1], *bag.bounds[1]] == pytest.approx([LABELLED.label[LABELLED.calls > 1].eq("yes").mean()] * 3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_further_copies_of_a_labelled_row_get_its_held_out_posteriors(form):
    rng = np.random.default_rng(0)
    y = np.arange(200) % 2
    X = rng.normal(size=(200, 150)) + 0.25 * y[:, None]  # so wide that every training row is classified right
    model = ShareEstimator((form(X), y), classifier="logreg", method="pacc")
    [bag] = model.apply(form(X[y == 1].repeat(3, axis=0))).bags
    held_out = model._quantifier.validation_posteriors_[y == 1, 1].mean()
    assert (bag.known_rows, bag.pcc[1]) == (100, pytest.approx((1 + 2 * held_out) / 3))


def answers(n_rows, share, seed, n_columns):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < share
    scores = rng.binomial(4, 0.35 + 0.3 * y[:, None], (n_rows, n_columns))
    return pd.DataFrame(scores).add_prefix("q").assign(label=np.where(y, "yes", "no"))


@pytest.mark.parametrize("n_columns", [1, 3, 5, 7])
def test_rows_that_are_equal_by_chance_are_not_taken_for_labelled_ones(n_columns):
    labelled = answers(300, 0.5, 0, n_columns)
    model = ShareEstimator(labelled, **QUICK)
    new = [answers(n_rows, 0.1, n_rows, n_columns) for n_rows in (100, 500, 3000)]
    assert len(new[-1].merge(labelled.drop(columns="label"))) > 20
    assert [bag.known_rows for bag in model.apply(new).bags] == [0, 0, 0]
    assert model.apply(pd.concat([labelled, new[1]])).bags[0].known_rows == (300 if n_columns > 3 else 0)
