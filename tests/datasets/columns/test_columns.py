"""What is made of a table's target and feature columns, and what the user is told."""

import numpy as np
import pytest

from priorbench.errors import InputError
from tests.datasets.samples import notes

ROWS = 24
NOISE = np.random.default_rng(0).normal(size=ROWS).round(4)


def table(**columns):
    """CSV text of ROWS rows. Short columns repeat; x and y are supplied unless given."""
    labels = columns.pop("y", "ab")
    columns = {**columns, "x": columns.get("x", NOISE), "y": labels}
    rows = ([str(values[row % len(values)]) for values in columns.values()] for row in range(ROWS))
    return "\n".join(map(",".join, [columns, *rows]))


def test_a_stray_cell_never_turns_numbers_into_categories(read):
    text = table(x=[*NOISE[:-1], "12 kg"])
    with pytest.raises(InputError, match=r"'x' holds numbers, but line 25 has '12 kg'.*missing=.*categorical="):
        read(text)
    assert np.isnan(read(text, missing=["12 kg"]).X[:, 0]).tolist() == [False] * 23 + [True]
    assert read(text, categorical=["x"]).X["x"].dtype == "category"
    with pytest.raises(InputError, match="not measured"):
        read(table(x=[*NOISE[:6], *["not measured"] * 18]))


def test_further_missing_values_add_to_the_usual_ones(read):
    dataset = read(table(x=["-999.0", "NA", "2", "5"]), keep="x", missing=[-999])
    assert np.isnan(dataset.X[:4, 0]).tolist() == [True, True, False, False]
    assert "'NA' (6 cells)" in notes(dataset)


def test_spellings_of_a_class_are_merged_with_a_note(read):
    text = table(y=["yes", "Yes", "yes ", "yes", "no"])
    dataset = read(text)
    assert dataset.classes == ("no", "yes")
    assert "'yes' = 'Yes' = 'yes '" in notes(dataset)
    kept_apart = read(text, categorical="y")
    assert kept_apart.classes == ("no", "Yes", "yes")
    assert "look alike" in notes(kept_apart)


def test_numeric_labels_sort_as_numbers(read):
    dataset = read(table(y=["10", "2.0", "-1", "+2"]))
    assert (dataset.classes, dataset.y[:4].tolist()) == (("-1", "2", "10"), [2, 1, 0, 1])


@pytest.mark.parametrize("word", ["None", "Na"])
def test_a_class_that_looks_missing_is_kept_and_remarked(read, word):
    text = table(y=["mild", "severe", word])
    assert word in read(text).classes
    assert f'missing=["{word}"]' in notes(read(text))
    assert len(read(text, missing=[word]).y) == 16


@pytest.mark.parametrize("labels", [["a", "b", ""], ["a", "b", "?"], ["0", "1", "NA"]])
def test_rows_without_a_label_are_dropped_and_named(read, labels):
    dataset = read(table(y=labels))
    assert dataset.X[:, 0].tolist() == [value for row, value in enumerate(NOISE) if row % 3 != 2]
    assert "dropped 8 rows without a label" in notes(dataset)
    assert "line 4, line 7" in notes(dataset)


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"label": "ab"}, {"target": "lable"}, "Did you mean 'label'.*'label', 'x', 'y'"),
        ({"Kind": "ab", "KIND": "ab"}, {"target": "kind"}, "matches 2 columns"),
        ({"y": NOISE}, {}, "continuous"),
        ({"y": range(100, 200)}, {}, "continuous"),
        ({"y": [f"p{n}" for n in range(ROWS)]}, {}, "identifier"),
        ({"y": "a"}, {}, "a single class, 'a'"),
        ({"y": "?"}, {}, "no labels"),
        ({"x": ["1", "inf"]}, {}, "infinite value in line 3"),
        ({}, {"drop": ["x"]}, "no feature is left"),
        ({}, {"drop": ["y"]}, "one role"),
        ({}, {"drop": ["z"]}, 'drop="z" is not a column'),
        ({}, {"text_column": "x"}, "holds no words"),
        (
            {name: [f"this is review number {n}" for n in range(ROWS)] for name in "ex"},
            {"free_text": False},
            'no feature.*text_column="e"',
        ),
    ],
)
def test_unusable_columns(read, columns, options, message):
    with pytest.raises(InputError, match=message):
        read(table(**columns), **options)


@pytest.mark.parametrize(
    ("column", "values", "reason"),
    [
        ("n", range(1, 99), "identifier"),
        ("n", [n for n in range(99) if n % 7], "identifier"),
        ("patient_id", range(500, 0, -7), "identifier"),
        ("code", [f"P{n}" for n in range(ROWS)], "identifier"),
        ("seen", ["2024-01-05", "2024-02-06"], "dates"),
        ("seen", ["5.1.2024", "6 Feb 2024"], "dates"),
        ("mass", [f"{n}.5 kg" for n in range(ROWS)], "remove the unit"),
        ("blank", [""], "empty"),
    ],
)
def test_a_column_that_is_no_feature_is_dropped_with_its_reason(read, column, values, reason):
    dataset = read(table(**{column: values}))
    assert dataset.feature_names == ("x",)
    assert any(note.startswith(f"dropped {column!r}") and reason in note for note in dataset.notes)


def test_free_text_beside_other_columns_is_used_unless_a_key_drops_it(read):
    content = table(remark=[f"this is remark number {n}" for n in range(ROWS)])
    assert read(content).feature_names == ("x", "remark")
    without = read(content, free_text=False)
    assert without.feature_names == ("x",)
    assert any(note.startswith("dropped 'remark'") for note in without.notes)


@pytest.mark.parametrize(
    ("columns", "remark"),
    [
        ({"site_id": "112"}, "may be an identifier"),
        ({"a": range(99), "b": range(23, -1, -1), "c": range(1, 99)}, "taken for ranks"),
        ({"mass": [f"{n} kg" for n in range(5)]}, "remove the unit"),
        ({"doors": ["many", "few", "4"]}, "also holds numbers"),
        ({"town": ["Bern", "NA", "None"]}, "'NA' is read as missing"),
        ({"y": ["1", "2", "3", "x"]}, "'x' is read as a class"),
        ({"y": ["0.5", "1.5"]}, "unordered classes"),
        ({"acid": range(500, 0, -7)}, "last column"),
    ],
)
def test_a_doubtful_column_is_kept_and_remarked(read, columns, remark):
    dataset = read(table(**columns))
    assert set(columns) - {"y"} <= set(dataset.feature_names)
    assert remark in notes(dataset)


def test_columns_of_one_name_are_both_kept(read):
    dataset = read("v,v,y\n1,2,a\n3,4,b\n")
    assert (dataset.feature_names, dataset.X.tolist()) == (("v", "v (column 2)"), [[1, 2], [3, 4]])


def test_the_description(read):
    text = table(flag=["TRUE", "false", ""], town=["Bern", "Oslo", "Rome"], says=["so good", "so bad"], extra="123")
    assert read(text, target="y", text_column="says", drop="extra").describe().splitlines() == [
        "data: 24 rows (file: data.csv)",
        "  columns: 2 numeric, 1 categorical (town), 1 text (says); 8 missing values",
        "  2 classes: a (12), b (12)",
        "  note: line 1 is read as the header; header=False reads it as data",
        "  note: dropped 'extra', as asked",
    ]


@pytest.mark.parametrize("labels", [("1.1", "1.10", "1.2"), ("038", "38", "40")])
def test_codes_that_are_one_number_are_asked_about(read, labels):
    with pytest.raises(InputError, match=r"""one number or two codes.*categorical=\["y"\]"""):
        read(table(y=labels))
    assert read(table(y=labels), categorical="y").classes == labels


def test_a_codes_last_zero_is_kept(read):
    assert read(table(y=["1.9", "1.10"])).classes == ("1.10", "1.9")
    assert read(table(y=["0.50", "0.25"])).classes == ("0.25", "0.5")


def test_minus_nine_may_mean_no_label_but_minus_one_is_a_class(read):
    with pytest.raises(InputError, match=r"""'-9' in line 4.*missing=\["-9"\]"""):
        read(table(y=[1, 2, -9]))
    assert read(table(y=[1, 2, -9]), missing=-9).classes == ("1", "2")
    assert read(table(y=[-1, 0, 1])).classes == ("-1", "0", "1")
