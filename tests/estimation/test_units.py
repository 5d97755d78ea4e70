"""Rows that are copied, grouped or coarse, and what the findings may claim of them."""

import pickle

import numpy as np
import pandas as pd
import pytest

from priorbench import ShareEstimator
from priorbench.estimation.report import findings
from tests.estimation.customers import QUICK, customers


def visits(patients, each, seed, n_columns=6):
    """Every fourth patient is ill, and a patient's rows are much alike."""
    patients = np.asarray(patients)
    traits = np.array([np.random.default_rng(one).normal(size=n_columns) for one in patients])
    traits[:, :3] += 1.5 * (patients % 4 == 0)[:, None]
    X = traits.repeat(each, axis=0) + 0.3 * np.random.default_rng(seed).normal(size=(each * len(patients), n_columns))
    rows = pd.DataFrame(X).add_prefix("x").assign(patient=patients.repeat(each))
    return rows.assign(label=np.where(rows.patient % 4 == 0, "yes", "no"))


def said(model, estimates):
    return " ".join(findings(model.summary, estimates, None))


@pytest.fixture(scope="module")
def clinic():
    return ShareEstimator(visits(range(100), 8, 0), target="label", group="patient", classifier="logreg")


def test_sound_bags_of_patients_are_confirmed_and_get_intervals(clinic):
    bags = clinic.apply([visits(range(100 * at, 100 * at + 60), 8, at) for at in range(1, 21)]).bags
    assert (clinic.method, clinic.is_back_tested) == ("auto", False)
    assert sum(bag.bounds[1, 0] < 0.25 < bag.bounds[1, 1] for bag in bags) >= 18


def test_the_new_files_own_groups_count_and_else_groups_like_the_labelled_ones(clinic):
    rows = visits(range(100, 160), 8, 1).drop(columns="label")
    found = pickle.loads(pickle.dumps(clinic)).apply([rows, rows.drop(columns="patient"), rows.assign(patient="")])
    grouped, without, single = (np.diff(bag.bounds[1]).item() for bag in found.bags)
    assert without == pytest.approx(grouped)
    assert [bag.repeats > 4 for bag in found.bags] == [True, True, False]
    assert [name for name, note in found.notes if "groups of 8" in note] == ["table 2"]
    assert np.isnan(single) or single < grouped


@pytest.mark.parametrize("classifier", ["logreg", "stack"])
def test_further_rows_of_labelled_patients_get_a_classifier_that_has_not_seen_them(classifier):
    labelled = visits(range(120), 3, 0, 100)
    model = ShareEstimator(labelled, target="label", group="patient", classifier=classifier)
    rows = visits(range(0, 120, 4), 3, 1, 100)
    known, renamed = model.apply([rows, rows.assign(patient=rows.patient + 1000)]).bags
    held_out = model._quantifier.validation_posteriors_[labelled.label == "yes", 1].mean()
    assert known.pcc[1] == pytest.approx(held_out, abs=0.06)
    assert renamed.pcc[1] > held_out + 0.1


def test_a_bag_of_one_site_is_tested_row_by_row_and_its_interval_allows_for_sites():
    def site(number, n_rows, offset):
        rows = customers(n_rows, 0.3, number)
        return rows.assign(calls=rows.calls + offset, site=number)

    labelled = pd.concat([site(at, 150, offset) for at, offset in enumerate([-0.6, -0.3, 0, 0, 0.3, 0.6])])
    grouped = ShareEstimator(labelled, group="site", **QUICK)
    usual, other = grouped.apply([site(7, 400, 0), site(8, 400, 0).assign(spend=lambda rows: rows.spend + 0.6)]).bags
    [plain] = ShareEstimator(labelled.drop(columns="site"), **QUICK).apply(site(7, 400, 0)).bags
    assert (usual.basis, other.basis) == ("label shift", "unconfirmed")
    assert np.diff(usual.bounds[1]) > 2 * np.diff(plain.bounds[1])


def test_copied_rows_are_neither_a_leak_nor_a_shift():
    def copied(n_rows, seed):
        rows = customers(n_rows, 0.5, seed)
        return rows.loc[rows.index.repeat(5)]

    for n_rows in (20, 100):
        bags = ShareEstimator(copied(n_rows, 0), **QUICK).apply([copied(100, seed) for seed in range(1, 21)]).bags
        assert sum(bag.basis == "unconfirmed" for bag in bags) <= 2


def test_copies_of_one_rare_value_are_within_the_range(model):
    rows = customers(500, 0.3, 1)
    [bag] = model.apply(pd.concat([rows, *[rows[:1].assign(spend=50)] * 15])).bags
    assert bag.outside == ()


def test_a_bags_result_does_not_depend_on_the_copies_in_other_bags(model):
    rows = customers(60, 0.3, 1)
    new = [rows.loc[rows.index.repeat(4)], rows, pd.concat([rows.round(0)] * 9), rows[:1]]
    for bag, one in zip(model.apply(new).bags, new, strict=True):
        [own] = model.apply(one).bags
        assert [*bag.bounds.ravel(), bag.shift_p] == pytest.approx([*own.bounds.ravel(), own.shift_p], nan_ok=True)


def guesses(counts, seed):
    """Another model's labels, which are right 85% of the time."""
    rng = np.random.default_rng(seed)
    y = np.arange(4).repeat(counts)
    guess = np.where(rng.random(len(y)) < 0.85, y, (y + rng.integers(1, 4, len(y))) % 4)
    return pd.DataFrame({"guess": guess, "label": y}).map("abcd".__getitem__).sample(frac=1, random_state=0)


@pytest.mark.parametrize("classifier", [None, "stack"])
def test_one_column_of_labels_gives_small_classes_their_share_and_is_called_untested(classifier):
    model = ShareEstimator(guesses([30, 30, 20, 20], 0), target="label", classifier=classifier)
    found = model.apply(guesses([400, 400, 100, 100], 1))
    [bag] = found.bags
    assert model.classifier == (classifier or "logreg")
    assert (bag.bounds[2:, 0] < 0.1).all() and (bag.bounds[2:, 1] > 0.1).all()
    assert bag.shares == pytest.approx([0.4, 0.4, 0.1, 0.1], abs=0.08)
    assert bag.is_untested
    assert "no test can check that on the values of 'guess'" in said(model, found)
    assert "found no" not in said(model, found)


def test_a_test_of_a_few_units_confirms_nothing(clinic):
    found = clinic.apply({"few": visits(range(100, 104), 8, 1), "many": visits(range(100, 160), 8, 1)})
    assert [bag.is_untested for bag in found.bags] == [True, False]
    assert "can see nothing in 'few'" in said(clinic, found)
    assert "A test of the values of 6 columns found no other change" in said(clinic, found)


def test_the_findings_say_what_rose_and_what_fell_but_not_by_chance(model):
    months = {"jan": 0.2, "feb": 0.75, "mar": 0.45}
    found = model.apply({name: customers(800, share, 1 + at) for at, (name, share) in enumerate(months.items())})
    assert "From 'jan' to 'mar', 'yes' rose by 0.2" in said(model, found)
    assert "step is from 'jan' to 'feb', where 'yes' rose by 0.5" in said(model, found)
    assert "and 'no' fell by 0.2" in said(model, found)
    steady = model.apply([customers(100, 0.3, seed) for seed in range(1, 81)])
    assert "rose" not in said(model, steady)


def test_posts_on_a_new_topic_are_unconfirmed():
    rng = np.random.default_rng(0)

    def posts(counts):
        topics = np.arange(3).repeat(counts)
        words = np.where(rng.random((len(topics), 30)) < 0.15, 3000 + 300 * topics[:, None], 0)
        words += np.where(words, rng.integers(100, size=words.shape), rng.zipf(1.2, words.shape) % 3000)
        texts = [" ".join(f"w{word}" for word in row) for row in words]
        return pd.DataFrame({"text": texts, "label": np.array(["cars", "space", "new"])[topics]})

    failed = []
    for _ in range(6):  # the bags of one fit share its luck
        model = ShareEstimator(posts([150, 150, 0]), **QUICK)
        bags = model.apply([posts(counts)[["text"]] for counts in ([60, 240, 0], [200, 100, 0], [90, 90, 120])]).bags
        failed.append([bag.basis == "unconfirmed" for bag in bags])
    assert np.sum(failed, axis=0)[:2].sum() <= 2  # of 12; test_words.py checks the level
    assert np.all(failed, axis=0)[2]


def test_equal_guesses_within_a_group_are_no_copies():
    def grouped(counts, seed):
        rows = guesses(counts, seed).sort_values("label", kind="stable")
        return rows.assign(patient=10_000 * seed + np.arange(len(rows)) // 8)

    model = ShareEstimator(grouped([800] * 4, 0), target="label", group="patient")
    [bag] = model.apply(grouped([2800, 400, 400, 400], 1)).bags
    assert bag.shares == pytest.approx([0.7, 0.1, 0.1, 0.1], abs=0.025)
