from typing import ClassVar

import numpy as np
import pytest

import priorbench
from tests.suites.experiments.designs import blobs, dataset, save, write_samples

HERE = "tests.suites.experiments.test_fit_bags"


class OnRows:
    """Notes what it is shown. The first feature of `numbered` is the row's number."""

    fits: ClassVar[list] = []

    def __init__(self, guess=0.5):
        self.guess = guess

    def fit(self, X, y):
        self.rows = X[:, 0].round().astype(int)
        self.tested = []
        self.fits.append(self)

    def fit_bags(self, bags, prevalences):
        self.bags = [bag[:, 0].round().astype(int) for bag in bags]
        self.prevalences = prevalences

    def predict(self, X):
        self.tested += X[:, 0].round().astype(int).tolist()
        return [1 - self.guess, self.guess]


class OnAllRows(OnRows):
    needs_unseen_bags = False


class OnPosteriors(priorbench.PCC):
    fits: ClassVar[list] = []

    def fit_bags(self, bags, prevalences):
        self.fits.append((bags, prevalences))


@pytest.fixture
def numbered(tmp_path):
    OnRows.fits.clear()
    OnPosteriors.fits.clear()
    frame = blobs(400).assign(a=np.arange(400) + np.random.default_rng(0).random(400) / 4, site=np.arange(400) // 20)
    save(tmp_path, train=frame)
    return frame


def suite(method, keys="", more="", tune="{}"):
    return f"""
        kind = "quantification"
        splits = 1
        scale = false
        {more}
        {dataset(keys)}
        method = [{{ import = "{HERE}:{method}", tune = {tune} }}]
        protocol = [{{ name = "upp", bag_size = 30, n_bags = 20 }}]
    """


@pytest.mark.parametrize("keys", ["", 'group = "site"', 'time = "site"'])
def test_bags_hold_training_rows_that_fit_did_not_see(run, numbered, keys):
    assert not run(suite("OnRows", keys)).failures
    [fit] = OnRows.fits
    in_bags = np.concatenate(fit.bags)
    assert not set(in_bags) & set(fit.rows)
    assert not {*in_bags, *fit.rows} & set(fit.tested)
    assert fit.prevalences[:, 1] == pytest.approx([numbered.label[bag].mean() for bag in fit.bags])
    if keys:
        assert [len(bag) for bag in fit.bags] == [20] * 7
        assert all(np.ptp(bag // 20) == 0 for bag in fit.bags)
    else:
        assert {len(bag) for bag in fit.bags} == {30}
        assert np.ptp(fit.prevalences) > 0.9
    if "time" in keys:
        assert fit.rows.max() < in_bags.min()
        assert in_bags.max() < min(fit.tested)


def test_a_class_that_the_earlier_times_lack_still_reaches_fit(run, numbered, tmp_path):
    frame = numbered.assign(label=numbered.label.where(numbered.site > 8, 0))
    save(tmp_path, train=frame)
    assert not run(suite("OnRows", 'time = "site"')).failures
    [fit] = OnRows.fits
    assert frame.label[fit.rows].any()
    assert not set(np.concatenate(fit.bags)) & set(fit.rows)
    assert max(map(max, fit.bags)) < min(fit.tested)


def test_a_method_may_ask_for_all_training_rows_in_both_steps(run, numbered):
    run(suite("OnAllRows", 'group = "site"'))
    [fit] = OnRows.fits
    assert sorted(np.concatenate(fit.bags)) == sorted(fit.rows)
    assert len(fit.bags) == 14


def test_over_the_shared_classifier_the_bags_are_out_of_fold_posteriors(run, numbered, tmp_path):
    save(tmp_path, train=numbered.assign(label=np.random.default_rng(0).integers(2, size=400)))
    assert not run(suite("OnPosteriors", 'group = "site"', 'classifier = "forest"')).failures
    [(bags, prevalences)] = OnPosteriors.fits
    assert [bag.shape for bag in bags] == [(20, 2)] * 14
    assert prevalences.shape == (14, 2)
    # A forest knows the labels of its own rows, though they are noise, and would count them right.
    assert np.abs([bag.argmax(axis=1).mean() for bag in bags] - prevalences[:, 1]).mean() > 0.05


def test_a_setting_is_not_judged_on_the_development_samples_that_it_learnt_from(run, numbered, tmp_path):
    samples = [blobs(10, seed).assign(a=1000.0 + seed, site=0) for seed in range(4)]
    true = write_samples(tmp_path, samples)
    keys = 'dev_samples = "bags", dev_prevalences = "shares.txt"'
    [outcome] = run(suite("OnRows", keys, tune="{ guess = [0.0, 0.5] }")).outcomes
    assert outcome.record.details["choice"] == "guess=0.5"
    *trials, final = OnRows.fits
    assert len(trials) == 4
    assert all(not set(np.concatenate(fit.bags)) & set(fit.tested) for fit in trials)
    assert final.prevalences == pytest.approx(true)
    assert len(final.rows) == 280


def test_estimate_trains_on_earlier_times_in_its_back_test_and_on_all_at_last(numbered):
    priorbench.ShareEstimator(numbered, target="label", time="site", method=OnPosteriors(), classifier="logreg")
    assert [len(bags) for bags, _ in OnPosteriors.fits] == [20, 10, 13, 16]


def test_estimate_takes_any_object_with_fit_and_predict(numbered):
    new = numbered.drop(columns="label").assign(b=numbered.b + 0.01)
    model = priorbench.ShareEstimator(numbered, target="label", method=OnRows(0.25), classifier="logreg")
    assert model.apply(new).bags[0].shares.tolist() == [0.75, 0.25]
