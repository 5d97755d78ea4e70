"""RecurringContexts, on sites at which one class looks as the other does at the next."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from priorbench import AutoQuantifier, RecurringContexts, estimate
from priorbench.errors import InputError
from tests.harness import run_suite, statuses, values


def at_site(site, share, size=400, seed=0):
    y = (np.arange(size) < share * size).astype(int)
    return np.random.default_rng([site, seed]).normal(np.column_stack([2 * (y + site), np.full(size, 2 * site)])), y


X, Y = map(np.concatenate, zip(*(at_site(site, 0.5) for site in range(3)), strict=True))
SITES = np.repeat(["north", "east", "south"], 400)


@pytest.fixture(scope="module")
def fitted():
    return pickle.loads(pickle.dumps(RecurringContexts().fit(X, Y, groups=SITES)))


@pytest.mark.parametrize(("site", "share"), [(0, 0.9), (1, 0.3), (2, 0.0)])
def test_it_finds_the_site_and_the_shares(fitted, site, share):
    bag = at_site(site, share, seed=1)[0]
    assert fitted.predict(bag)[1] == pytest.approx(share, abs=0.05)
    assert fitted.predict_context(bag)[SITES[400 * site]] > 0.8


def test_a_bag_may_mix_sites(fitted):
    bag = np.vstack([at_site(0, 0.9, seed=1)[0], at_site(2, 0.7, seed=1)[0]])
    assert fitted.predict(bag)[1] == pytest.approx(0.8, abs=0.05)
    assert fitted.predict_context(bag)[None] > 0.99


def test_many_bags_equal_one_at_a_time(fitted):
    bags = np.random.default_rng(0).integers(len(X), size=(5, 30))
    assert fitted.aggregate_bags(fitted.classify(X), bags) == pytest.approx(np.array([*map(fitted.predict, X[bags])]))


def test_a_class_that_a_site_hardly_had_is_taken_to_look_as_elsewhere():
    kept = (SITES != "south") | (Y == 0) | (np.arange(len(Y)) == 800)
    quantifier = RecurringContexts().fit(X[kept], Y[kept], groups=SITES[kept])
    bag = np.vstack([at_site(2, 0.0, seed=1)[0], at_site(0, 1.0, seed=1)[0]])
    assert quantifier.predict(bag)[1] == pytest.approx(0.5, abs=0.05)
    south = quantifier.prepare(quantifier.classify(bag)).state[2]
    assert np.mean(south[400:, 1] > south[400:, 0]) > 0.95


def test_ready_made_posteriors_serve_as_features():
    def posteriors(rows):
        return expit((rows[:, :1] - 3) * [-1, 1])

    bag = posteriors(at_site(0, 0.7, 2000, seed=1)[0])
    frame = pd.DataFrame(posteriors(X), columns=["p_0", "p_1"]).assign(label=Y, site=SITES)
    found = estimate(
        frame,
        pd.DataFrame(bag, columns=["p_0", "p_1"]),
        target="label",
        posteriors=True,
        method="contexts",
        group="site",
    )
    assert (
        abs(found.estimate[1] - 0.7) < abs(AutoQuantifier().fit_posteriors(posteriors(X), Y).predict(bag)[1] - 0.7) / 2
    )


@pytest.mark.parametrize(("groups", "message"), [(None, "needs each row's context"), (np.arange(1200), "up to 100")])
def test_it_needs_a_few_contexts(groups, message):
    with pytest.raises(InputError, match=message):
        RecurringContexts().fit(X, Y, groups=groups)


def run(tmp_path, keys, within):
    table = pd.DataFrame(X, columns=["a", "b"]).assign(site=SITES, label=Y)
    shared = table.iloc[[0]].assign(site="east")  # a copy, which makes one unit of two sites
    pd.concat([table, shared]).to_csv(tmp_path / "sites.csv", index=False)
    (tmp_path / "suite.toml").write_text(f"""
        kind = "quantification"
        splits = 1
        dataset = [{{ path = "sites.csv", target = "label", {keys} }}]
        method = [{{ name = "contexts" }}, {{ name = "emq" }}]
        protocol = [{{ name = "upp", n_bags = 10, bag_size = 100, within = {within} }}]
    """)
    return run_suite(tmp_path / "suite.toml", out=tmp_path / "out")


def test_a_suite_hands_it_the_sites(tmp_path):
    results = run(tmp_path, 'aside = ["site"]', "true")
    assert values(results, "mae", method="contexts") < 0.7 * values(results, "mae", method="emq")


@pytest.mark.parametrize("keys", ['group = "site"', 'drop = ["site"]'])
def test_it_does_not_apply_unless_sites_recur(tmp_path, keys):
    assert "applicable" in statuses(run(tmp_path, keys, "false"))["contexts"]
