"""to-label.csv: drawing it, filling it in, and reading it back."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from priorbench import ShareEstimator
from priorbench.errors import InputError
from tests.estimation.customers import customers, drifted, of_yes

ROWS = drifted(1000, 0.2, 1)
NEW = {"may.csv": ROWS.drop(columns="label")}


def filled(sheet, count, rows=ROWS):
    labels = rows.label.to_numpy()[sheet.row - 1]
    return sheet.assign(label=np.where(np.arange(len(sheet)) < count, labels, ""))


def settled(model, labels, new=NEW):
    return of_yes(model.apply(new, labels=labels).frame()).iloc[0]


@pytest.fixture(scope="module")
def sheet(model):
    return model.apply(NEW).to_label


def test_an_unconfirmed_bag_gets_no_interval_but_rows_to_label(model, sheet):
    found = of_yes(model.apply(NEW).frame()).iloc[0]
    assert (found.basis, np.isnan(found.low), np.isnan(found.high)) == ("unconfirmed", True, True)
    assert list(sheet) == ["bag", "file", "row", "calls", "spend", "plan", "label"]
    assert (sheet.row.nunique(), sheet.row.is_monotonic_increasing, set(sheet.label)) == (100, False, {""})
    assert sheet.calls.astype(float).tolist() == ROWS.calls[sheet.row - 1].tolist()
    assert model.apply(customers(500, 0.3, 1)).to_label is None


def test_labels_settle_it_and_only_a_skipped_row_widens_it(model, sheet):
    labels = filled(sheet, 60)
    found = settled(model, labels)
    assert (found.basis, found.warning) == ("labels", "")
    assert found.low < 0.2 < found.high
    assert settled(model, labels[:60]).equals(found)
    for gapped in (labels.drop(index=range(5)), labels.assign(label=labels.label.mask(labels.index < 5, ""))):
        wider = settled(model, gapped)
        assert wider.low <= found.low and wider.high > found.high


def test_however_a_spreadsheet_saves_and_sorts_it(model, sheet, tmp_path):
    labels = filled(sheet, 40)
    saved = labels.sort_values("calls").assign(bag="May-24", label=lambda rows: rows.label.str.upper() + " ")
    saved.to_csv(tmp_path / "a.csv", index=False, sep=";", encoding="utf-8-sig", lineterminator="\r\n")
    saved.to_csv(tmp_path / "b.txt", index=False, sep="\t", encoding="utf-16")
    saved.to_excel(tmp_path / "c.xlsx", index=False)
    (tmp_path / "d.csv").write_text(labels.to_csv(index=False).replace(",\n", "\n") + ",,,\n")
    for path in tmp_path.iterdir():
        assert settled(model, path).equals(settled(model, labels))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.assign(label=rows.label.mask(rows.index == 5, "yse")), "line 7 has the label 'yse'"),
        (lambda rows: rows.assign(row=rows.row.mask(rows.index == 5, 0)), "line 7 has '0' as its row"),
        (lambda rows: rows.assign(row=rows.row.mask(rows.index == 5, 5000)), "line 7 is for row 5000"),
        (lambda rows: rows.assign(row=np.arange(1, 101)), "not drawn.*no random sample"),
        (lambda rows: pd.concat([rows, rows[:1]]), "line 102 is for the same row as line 2"),
        (lambda rows: rows.assign(label=""), "no label is filled in"),
        (lambda rows: rows.assign(file="june.csv"), "labels are for 'june.csv'"),
        (lambda rows: rows.drop(columns="row"), "lacks the column 'row'"),
        (lambda rows: "absent.csv", "no such file"),
    ],
)
def test_a_fault_in_the_labels_is_named(model, sheet, change, message):
    with pytest.raises(InputError, match=message):
        settled(model, change(filled(sheet, 50)))


@pytest.mark.parametrize("size", [60, 1000])
def test_changed_data_is_refused(model, size):
    rows = ROWS[:size]
    labels = filled(model.apply({"a": rows}).to_label, 100)
    assert settled(model, labels, {"a": rows}).basis == "labels"
    for changed in (rows[::-1], rows[1:], rows.assign(calls=rows.calls.mask(rows.index == 7, 0.5))):
        with pytest.raises(InputError, match="the data has changed"):
            settled(model, labels, {"a": changed})


def test_all_rows_labelled_leave_no_doubt_and_some_may_be_of_no_class(model):
    new = {"a": ROWS[:50]}
    labels = model.apply(new).to_label.assign(label=["yes"] * 10 + ["no"] * 35 + ["(other)"] * 5)
    found = model.apply(new, labels=labels).frame()
    assert found[["estimate", "low", "high"]].to_numpy() == pytest.approx(np.array([[0.7] * 3, [0.2] * 3]))


def test_a_group_is_drawn_from_all_its_files_in_any_order(model):
    rows = ROWS.assign(row="own", zip=np.tile(["007", "7"], 500))
    new = {"a": rows[:400], "b": rows[400:]}
    sheet = model.apply(new, by="zip").to_label
    assert list(sheet.bag) == ["007"] * 100 + ["7"] * 100
    assert set(sheet["row (data)"]) == {"own"}
    at = sheet.row - 1 + 400 * (sheet.file == "b")
    assert rows.zip[at].tolist() == sheet.bag.tolist()
    labels = sheet.assign(label=rows.label[at].to_numpy(), bag=7)
    found = model.apply(dict(reversed(new.items())), by="zip", labels=labels)
    assert [bag.labels for bag in found.bags] == [100, 100]
    assert found.changes[0].bounds[1, 0] < rows.label.eq("yes").groupby(rows.zip).mean().diff().iloc[1]


@pytest.mark.parametrize("kind", [np.asarray, sparse.csr_matrix])
def test_matrices_can_be_labelled_too(kind):
    def matrix(rows):
        return kind(rows[["calls", "spend"]].to_numpy())

    labelled = customers(300, 0.5, 0)
    model = ShareEstimator((matrix(labelled), labelled.label), classifier="logreg", method="pacc")
    new = {"a": matrix(ROWS.assign(calls=ROWS.calls * 60))}
    assert "x0" in model.apply(new).bags[0].outside
    sheet = model.apply(new).to_label
    labels = sheet.assign(**{sheet.columns[-1]: ROWS.label[sheet.row - 1].to_numpy()})
    found = settled(model, labels, new)
    assert found.low < 0.2 < found.high


def test_the_whole_round_on_the_command_line_never_overwrites_a_filled_file(command):
    ROWS.assign(plan=ROWS.plan.mask(ROWS.index > 900, "=größer")).to_csv("may.csv", index=False)
    arguments = ["may.csv", "--out", "out", "--method", "pacc"]
    first = command(*arguments)
    assert "own labels are not used" in first.stderr
    assert "--labels" in first.stdout
    path = Path("out/to-label.csv")
    assert "'=größer" in path.read_text(encoding="utf-8")
    filled(pd.read_csv(path), 100).drop(index=3).to_csv(path, index=False)
    content = path.read_bytes()
    assert command(*arguments).exit_code == 0
    assert not Path("out/to-label-2.csv").exists()
    second = command(*arguments, "--labels", str(path), "--label-rows", "300")
    said = " ".join(second.stdout.split())
    assert all(part in said for part in ("99 labels", "would halve", "skipped 1 row", "to-label-2.csv"))
    longer = pd.read_csv("out/to-label-2.csv")
    assert (len(longer), longer.label.count(), path.read_bytes()) == (300, 99, content)
    assert max(map(len, (first.output + second.output).splitlines())) <= 100
    assert command(*arguments).exit_code == 0
    assert pd.read_csv("out/to-label-2.csv").equals(longer)


def test_a_longer_sample_is_recognised_without_its_flag(model):
    labels = filled(model.apply(NEW, label_rows=300).to_label, 250).drop(index=[120, 121])
    [bag] = model.apply(NEW, labels=labels).bags
    assert (bag.labels, bag.skipped) == (248, 2)


@pytest.mark.parametrize("keep", [lambda rows: rows, lambda rows: rows[rows.label != ""]])
def test_blanks_that_may_stand_for_a_class_are_asked_about(model, sheet, keep):
    labels = filled(sheet, 100)
    for blanks in (labels.label == "no", labels.index % 3 == 0, (labels.label == "no") & (labels.index > 5)):
        with pytest.raises(InputError, match="What do those blanks mean"):
            settled(model, keep(labels.assign(label=labels.label.mask(blanks, ""))))


def test_rows_that_are_marked_unsure_widen_the_interval_and_stay_marked(model, sheet):
    labels = filled(sheet, 100)
    labels = labels.assign(label=labels.label.mask(labels.index % 3 == 0, "(Unsure)"))
    found = model.apply(NEW, labels=labels, label_rows=120)
    [bag] = found.bags
    assert (bag.labels, bag.skipped, found.to_label.label.eq("(unsure)").sum()) == (66, 34, 34)
    assert bag.bounds[1, 0] < 0.2 < 0.4 < bag.bounds[1, 1]


def test_label_rows_draws_from_a_bag_that_passed_and_its_labels_check_it(model):
    rows = customers(1000, 0.2, 1)
    new = {"a": rows.drop(columns="label")}
    sheet = model.apply(new, label_rows=60).to_label
    found = settled(model, filled(sheet, 60, rows.assign(label="yes")), new)
    assert (len(sheet), found.basis, found.low > 0.8) == (60, "labels", True)
