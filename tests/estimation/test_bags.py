"""How rows become bags, what fails a bag, and the changes between bags."""

import numpy as np
import pandas as pd
import pytest

from priorbench import ShareEstimator
from priorbench.datasets.ranges import Ranges
from priorbench.errors import InputError
from tests.estimation.customers import QUICK, customers, drifted, of_yes


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["w10", "w2", "w1"], ["w1", "w2", "w10"]),
        (["April", "February", "January", "March"], ["January", "February", "March", "April"]),
        (["Nov", "Dec", "Jan"], ["Nov", "Dec", "Jan"]),
        (["2024.10", "2024.1", "2024.9"], ["2024.1", "2024.9", "2024.10"]),
        (["02134", "7", "007"], ["7", "007", "02134"]),
        (["south", "", "NA"], ["south", "NA", "(no value)"]),
    ],
)
def test_groups_keep_their_spelling_and_a_natural_order(model, tmp_path, values, expected):
    customers(120, 0.5, 1).assign(g=np.resize(values, 120)).to_csv(tmp_path / "new.csv", index=False)
    assert [bag.name for bag in model.apply(tmp_path, by="g").bags] == expected


def test_one_date_is_one_bag_and_merged_spellings_can_be_kept_apart(model):
    rows = customers(100, 0.5, 1)
    found = model.apply([rows.assign(day="2024-01-31"), rows.assign(day=pd.Timestamp("2024-01-31"))], by="day")
    assert [(bag.name, bag.rows) for bag in found.bags] == [("2024-01-31", 200)]
    new = rows.assign(site=["a", "A"] * 50)
    assert 'categorical=["site"]' in " ".join(note for _, note in model.apply(new, by="site").notes)
    exact = ShareEstimator(customers(200, 0.5, 0), by="site", categorical=["site"], **QUICK)
    assert [bag.name for bag in exact.apply(new).bags] == ["a", "A"]


def test_several_columns_and_batches_give_what_each_bag_gives_alone(model, monkeypatch):
    rng = np.random.default_rng(0)
    rows = customers(900, 0.4, 1).assign(month=rng.choice([10, 9], 900), region=rng.choice(["n", "s"], 900))
    alone = [model.apply(part).bags[0] for _, part in rows.groupby(["month", "region"])]
    for rows_per_pass in (100, 500, 10_000):
        monkeypatch.setattr(model, "_rows_per_pass", rows_per_pass)
        found = sorted(
            model.apply([rows[:300], rows[300:]], by=["month", "region"]).bags,
            key=lambda bag: (len(bag.name), bag.name),
        )
        assert [bag.name for bag in found] == ["9 / n", "9 / s", "10 / n", "10 / s"]
        for bag, own in zip(found, alone, strict=True):
            assert [*bag.shares, *bag.bounds.ravel(), bag.shift_p] == pytest.approx(
                [*own.shares, *own.bounds.ravel(), own.shift_p]
            )


@pytest.mark.parametrize(
    "change",
    [lambda calls: (calls + 5) * 60, lambda calls: calls * 0 - 999, lambda calls: calls.mask(calls.index < 30, -999)],
)
def test_values_outside_the_labelled_range_fail_a_bag_and_name_the_column(model, change):
    rows = customers(500, 0.2, 1)
    found = of_yes(model.apply(rows.assign(calls=change(rows.calls))).frame()).iloc[0]
    assert (found.basis, found.shift_p < 0.05) == ("unconfirmed", True)
    assert "'calls' lie outside" in found.warning


def test_one_outlier_or_one_class_alone_is_within_the_range(model):
    rows = customers(500, 0.2, 1)
    bags = [rows.assign(calls=rows.calls.mask(rows.index == 0, 50)), customers(500, 0, 1), customers(500, 1, 1)]
    assert not any(bag.outside for bag in model.apply(bags).bags)


def test_a_fit_stored_without_ranges_gets_them_from_its_scaler(model):
    state = {name: value for name, value in vars(model).items() if name not in ("_ranges", "_seed")}
    old = ShareEstimator.__new__(ShareEstimator)
    old.__setstate__(state)
    assert isinstance(old._ranges, Ranges)
    rows = customers(300, 0.2, 1)
    assert [bag.outside for bag in old.apply([rows, rows.assign(spend=-999)]).bags] == [(), ("spend",)]


def test_changes_hold_and_the_shared_error_cancels():
    held = []
    ratios = []
    shares = [0.3, 0.35, 0.7]
    for seed in range(20):
        labelled = customers(150, 0.5, seed)
        model = ShareEstimator((labelled[["calls"]].to_numpy(), labelled.label), classifier="logreg", method="pacc")
        bags = [customers(3000, share, 100 + 3 * seed + at)[["calls"]].to_numpy() for at, share in enumerate(shares)]
        found = model.apply(bags)
        if all(bag.basis == "label shift" for bag in found.bags):
            changes = found.changes_frame().query("`class` == 'yes'")
            held += list((changes.low <= [0.05, 0.35, 0.4]) & (changes.high >= [0.05, 0.35, 0.4]))
            ratios.append(np.ptp(found.changes[0].bounds[1]) / np.ptp(found.bags[0].bounds[1]))
    assert len(held) > 40 and np.mean(held) > 0.88
    assert np.mean(ratios) < 0.6  # for unrelated errors it would be 1.4


def test_a_change_from_an_unconfirmed_bag_has_no_interval(model):
    found = model.apply({"a": customers(400, 0.2, 1), "b": drifted(400, 0.5, 2), "c": customers(400, 0.6, 3)})
    changes = found.changes_frame().query("`class` == 'yes'")
    assert list(changes) == ["from", "to", "class", "change", "low", "high"]
    assert list(zip(changes["from"] + changes.to, changes.low.isna(), strict=True)) == [
        ("ab", True),
        ("bc", True),
        ("ac", False),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"drop": "review"}, "text in 'review' was dropped"), ({"drop": ["review", "id"]}, "learnt nothing")],
)
def test_a_classifier_that_learnt_nothing_stops_it(options, message):
    rows = customers(300, 0.5, 0).drop(columns=["calls", "plan"]).assign(id=np.arange(300))
    rows.insert(0, "review", [f"I would say {label} to lamp {at}" for at, label in enumerate(rows.label)])
    with pytest.raises(InputError, match=message):
        ShareEstimator(rows, **QUICK | options)


def test_without_a_text_the_columns_in_use_are_named():
    with pytest.raises(InputError, match=r"It had the columns 'spend', but not 'calls', 'plan'"):
        ShareEstimator(customers(300, 0.5, 0), drop=["calls", "plan"], **QUICK)


def test_five_rows_of_each_class_can_show_that_it_learnt():
    model = ShareEstimator(customers(10, 0.5, 0, gap=6), **QUICK)
    assert model.classes == ("no", "yes")


def test_files_with_other_categories_share_a_batch(model):
    rows = customers(200, 0.4, 1)
    tables = [rows, rows.assign(plan=rows.plan.mask(rows.index < 5, "gold").mask(rows.index > 195))]
    for together, table in zip(model.apply(tables).bags, tables, strict=True):
        assert together.shares == pytest.approx(model.apply(table).bags[0].shares)


def test_a_bag_that_the_method_fails_on_does_not_lose_the_others():
    def picky(posteriors):
        if len(posteriors) == 77:
            raise ValueError("not that size")
        return posteriors.mean(axis=0)

    model = ShareEstimator(customers(200, 0.5, 0), **QUICK | {"method": picky})
    found = model.apply({"odd": customers(77, 0.5, 1), "even": customers(80, 0.5, 1)})
    assert ([bag.name for bag in found.bags], list(found.failures)) == (["even"], ["odd"])


def test_a_column_of_by_may_determine_the_labelled_class():
    rows = customers(300, 0.5, 0)
    rows.insert(0, "shop", rows.label + (rows.index % 3).astype(str))
    assert ShareEstimator(rows, by="shop", **QUICK).schema.layout.names == ("calls", "spend", "plan")
