"""Estimates for bags in which more than the shares has changed."""

import numpy as np
import pandas as pd
import pytest

from priorbench import ShareEstimator
from priorbench.errors import InputError
from priorbench.estimation.trials import Trial
from tests.estimation.customers import customers, of_yes

LOGREG = {"target": "label", "classifier": "logreg"}


def wide(n_rows, share, seed, drift=0.0):
    """Six columns that each say a little about the class. `drift` moves them in turn up and down."""
    rng = np.random.default_rng(seed)
    is_yes = np.arange(n_rows) < share * n_rows
    X = rng.normal(0.5 * is_yes[:, None] + drift * np.array([1, -1, 1, -1, 1, 0]), size=(n_rows, 6))
    return pd.DataFrame(X, columns=list("abcdef")).assign(label=np.where(is_yes, "yes", "no"))


def test_an_unconfirmed_bag_keeps_less_of_the_adjustment_the_further_it_has_drifted():
    new = {"sound": wide(3000, 0.1, 1), "mild": wide(3000, 0.1, 2, 0.12), "far": wide(3000, 0.5, 3, 0.8)}
    found, named = (
        of_yes(ShareEstimator(wide(6000, 0.5, 0), **LOGREG, method=method).apply(new).frame())
        for method in (None, "auto")
    )
    assert found.basis.to_dict() == {"sound": "label shift", "mild": "unconfirmed", "far": "unconfirmed"}
    kept = (found.estimate - found.pcc) / (named.estimate - named.pcc)
    assert (kept["sound"], 0.3 < kept["mild"] < 1, abs(kept["far"]) < 0.05) == (1, True, True)
    assert abs(found.estimate["far"] - 0.5) < abs(named.estimate["far"] - 0.5) / 2


def test_drifted_posteriors_are_hedged_too():
    def posteriors(rows, scale=1.0, offset=0.0):
        yes = 1 / (1 + np.exp(-scale * (2 * rows.calls - 2) - offset))
        return pd.DataFrame({"p_no": 1 - yes, "p_yes": yes, "label": rows.label})

    model = ShareEstimator(posteriors(customers(2000, 0.5, 0)), target="label", posteriors=True)
    found = of_yes(model.apply(posteriors(customers(2000, 0.5, 1), 0.3, 0.5)).frame()).iloc[0]
    assert (found.basis, found.estimate) == ("unconfirmed", pytest.approx(found.pcc, abs=0.005))


def test_bag_trained_wins_a_back_test_where_part_of_a_change_is_drift():
    def sites(numbers):
        shares = {site: np.random.default_rng(site).uniform(0.2, 0.8) for site in numbers}
        parts = [customers(200, share, site, gap=1.0).assign(site=site) for site, share in shares.items()]
        return pd.concat(part.assign(calls=part.calls + 1.5 * (part.label == "yes").mean()) for part in parts), shares

    model = ShareEstimator(sites(range(20))[0], **LOGREG, group="site")
    new, shares = sites(range(20, 30))
    found = of_yes(model.apply(new, by="site").frame())
    assert model.method == "bag-trained"
    assert abs(found.estimate - list(shares.values())).mean() < 0.6 * abs(found.pcc - list(shares.values())).mean()
    assert found.low.isna().all()


def test_the_least_error_wins_but_auto_replaces_a_bag_trained_that_is_barely_better():
    steady = np.full((4, 2), 0.1)
    uneven = steady * [[0], [0], [1], [2]]
    assert Trial({"auto": steady, "bag-trained": steady, "pcc": uneven}, 100, "").best == "pcc"
    assert Trial({"auto": steady, "bag-trained": 0.9 * steady, "pcc": steady}, 100, "").best == "bag-trained"
    assert Trial({"auto": steady, "bag-trained": 0.97 * steady, "pcc": steady}, 100, "").best == "auto"


def test_contexts_serves_new_bags_of_known_sites_without_being_told_the_site():
    def at_site(n_rows, share, site, seed):
        rows = customers(n_rows, share, seed)
        return rows.assign(calls=rows.calls + 2 * site, spend=rows.spend + site)

    labelled = pd.concat(at_site(500, 0.5, site, site).assign(site=f"s{site}") for site in range(3))
    model = ShareEstimator(labelled, **LOGREG, method="contexts", group="site")
    found = of_yes(model.apply({"first": at_site(500, 0.8, 0, 7), "last": at_site(500, 0.1, 2, 8)}).frame())
    assert found.estimate.tolist() == pytest.approx([0.8, 0.1], abs=0.06)
    assert model.trial.mae("contexts") < model.trial.mae("auto") / 2
    with pytest.raises(InputError, match="contexts needs the labelled rows' sites"):
        ShareEstimator(labelled, **LOGREG, method="contexts")
