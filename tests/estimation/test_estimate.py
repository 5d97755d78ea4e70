import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from priorbench import ShareEstimator, estimate
from priorbench.errors import IncompleteRunWarning, InputError
from priorbench.estimation.trials import Trial
from tests.estimation.customers import QUICK, customers, of_yes


def test_the_shares_lie_in_their_intervals_and_the_model_can_be_kept(model):
    bags = {"few": customers(1000, 0.1, 1), "many": customers(1000, 0.8, 2)}
    found = of_yes(frame := model.estimate(bags))
    assert list(frame.columns[:7]) == ["bag", "class", "estimate", "low", "high", "rows", "shift_p"]
    assert ((found.low < [0.1, 0.8]) & (found.high > [0.1, 0.8]) & (found.high - found.low < 0.15)).all()
    assert found.warning.tolist() == ["", ""]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).estimate(bags), frame)


def test_however_a_file_is_saved_it_gets_the_same_estimate(model, tmp_path):
    rows = customers(300, 0.4, 1)
    rows.drop(columns="label").to_csv(tmp_path / "bag 2.csv", index=False)
    other = rows.assign(plan=rows.plan.str.upper(), label="unknown").iloc[:, ::-1].rename(columns=str.title)
    other.to_csv(tmp_path / "bag 10.csv", index=False, sep=";", decimal=",")
    other.to_excel(tmp_path / "bag 11.xlsx", index=False)
    found = of_yes(model.apply(tmp_path).frame())
    assert found.index.tolist() == ["bag 2.csv", "bag 10.csv", "bag 11.xlsx"]
    assert found.estimate.tolist() == pytest.approx([of_yes(model.estimate(rows)).estimate.item()] * 3)


def test_unseen_categories_and_new_gaps_are_counted(model):
    rows = customers(300, 0.4, 1)
    rows.loc[:4, "plan"], rows.loc[:11, "spend"] = "gold", np.nan
    with pytest.warns(UserWarning, match="table 1") as caught:
        found = of_yes(model.estimate(rows))
    assert "5 cells" in str(caught[0].message)
    assert "'spend' in 12 rows" in str(caught[1].message)
    assert found.estimate.item() == pytest.approx(0.4, abs=0.1)


def test_a_bad_file_does_not_lose_the_others(model):
    rows = customers(300, 0.4, 1)
    with pytest.warns(IncompleteRunWarning, match="bad: it lacks the column 'spend'"):
        assert set(model.estimate({"bad": rows.drop(columns="spend"), "good": rows}).bag) == {"good"}
    with pytest.raises(InputError, match="no rows"):
        model.estimate(rows[:0])


def test_by_joins_a_value_across_files_and_is_no_feature():
    labelled = customers(600, 0.5, 0).assign(month=np.arange(600) % 3)
    late, early = customers(400, 0.8, 1).assign(month=10), customers(400, 0.2, 2).assign(month=9)
    early.loc[:19, "month"] = None
    found = of_yes(estimate(labelled, [late[:100], pd.concat([early, late[100:]])], by="month", **QUICK))
    assert found.rows.to_dict() == {"9": 380, "10": 400, "(no value)": 20}
    assert found.estimate[:2].tolist() == pytest.approx([0.2, 0.8], abs=0.1)


def test_documents_by_words_in_the_files_order():
    def reviews(n_rows, share, seed):
        rng = np.random.default_rng(seed)
        labels = np.where(np.arange(n_rows) < share * n_rows, "yes", "no")
        words = {"yes": ["good", "fine", "lamp", "box"], "no": ["poor", "slow", "lamp", "box"]}
        return pd.DataFrame({"text": [" ".join(rng.choice(words[label], 5)) for label in labels], "label": labels})

    new = [reviews(100, share, 1).assign(month=month) for share, month in [(0.2, "May"), (0.7, "June"), (0.2, "MAY")]]
    found = of_yes(estimate(reviews(200, 0.5, 0), new, by="month", text_column="text", **QUICK))
    assert list(found.rows.items()) == [("May", 200), ("June", 100)]
    assert found.estimate.tolist() == pytest.approx([0.2, 0.7], abs=0.05)


def test_ready_made_posteriors():
    def posteriors(rows):
        yes = 1 / (1 + np.exp(2 - 2 * rows.calls))
        return pd.DataFrame({"p_yes": yes, "p_no": 1 - yes, "label": rows.label})

    labelled, new = posteriors(customers(600, 0.5, 0)), posteriors(customers(900, 0.2, 1))[["p_no", "p_yes"]]
    found = estimate(labelled, new, target="label", posteriors=True, method="emq")
    assert of_yes(found).estimate.item() == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("key", ["time", "group"])
def test_a_back_test_prefers_the_training_shares_where_only_the_features_drift(key):
    def weeks(numbers):
        parts = [customers(100, 0.4, week).assign(week=week) for week in numbers]
        return pd.concat(part.assign(calls=part.calls + (-1) ** (part.week // 2)) for part in parts)

    model = ShareEstimator(weeks(range(10)), target="label", classifier="logreg", **{key: "week"})
    found = of_yes(model.apply(weeks([10, 12]), by="week").frame())
    assert (model.method, len(model.trial.errors)) == ("mlpe", 6)
    assert found.estimate.tolist() == pytest.approx([0.4, 0.4])
    assert model.trial.mae("auto") > 0.1


def test_the_choice_comes_from_the_errors():
    steady = np.full((4, 2), 0.1)
    assert Trial({"pcc": steady, "mlpe": steady / 2}, 100, "").best == "mlpe"
    trial = Trial({"pcc": steady, "mlpe": steady * [[0], [0], [1], [2]]}, 100, "")
    assert trial.best == "pcc"


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"method": "pac"}, "Did you mean 'pacc'"),
        ({}, {"delimter": ";"}, "Did you mean 'delimiter'"),
        ({"label": ["a"] * 3 + ["b"] * 57}, {}, "'a' has 3 rows.*min_class_size=5"),
        ({"label": list("abc") * 20}, {"method": "hdy"}, "two classes"),
        ({"when": ["early", "late"] * 30}, {"time": "when"}, "order in time is unclear"),
        ({"site": [1, 2] * 30}, {"group": "site"}, "needs 3 samples"),
    ],
)
def test_unusable_calls(change, options, message):
    with pytest.raises(InputError, match=message):
        ShareEstimator(customers(60, 0.5, 0).assign(**change), **QUICK | options)


def test_the_command_marks_a_selected_bag_everywhere(command, tmp_path):
    rows = customers(2000, 0.3, 1)
    rows[:500].to_csv("=<i>.csv", index=False)
    rows[rows.calls > 0.5].to_csv("selected.csv", index=False)
    result = command("=<i>.csv", "selected.csv", "absent.csv", "--out", "out")
    assert result.exit_code == 1
    assert "absent.csv: there is no such file" in result.stderr
    assert "unconfirmed" in next(line for line in result.stdout.splitlines() if "selected" in line)
    assert "--labels" in result.stdout
    assert of_yes(pd.read_csv("out/estimates.csv")).warning.notna().to_dict() == {
        "'=<i>.csv": False,
        "selected.csv": True,
    }
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert all(part in page for part in ("unconfirmed", "Method: auto", "off by about", "&lt;i&gt;"))


def test_the_command_advises_flags_and_fails_before_the_fit(command):
    for arguments, message in [
        (["absent.csv"], "no such file"),
        (["labelled.csv", "--out", "labelled.csv"], "Name another folder"),
        (["labelled.csv", "--target", "calls"], "--read categorical=calls"),
    ]:
        result = command(*arguments)
        assert (result.exit_code, message in result.stderr) == (2, True)


def test_the_command_is_light_to_import():
    subprocess.run(
        [sys.executable, "-c", "import sys, priorbench.cli.estimate; assert 'numpy' not in sys.modules"],
        check=True,
    )
