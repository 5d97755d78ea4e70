"""Files as this field keeps them, and the key that overrides each guess."""

import bz2
import lzma

import numpy as np
import pandas as pd
import pytest
import scipy.io

from priorbench.common.wording import advising, suggest
from priorbench.datasets import READER_KEYS, from_memory, parse_reader_keys, read_file
from priorbench.errors import InputError
from tests.datasets.samples import notes

RNG = np.random.default_rng(0)
VALUES = RNG.random((24, 3)).round(3)
VALUES[0].sort()
SENTENCES = [" ".join(RNG.choice(["good", "bad", "lamp", "very", "slow", "box"], 8)) for _ in range(24)]


def lines(rows, delimiter=","):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


NUMBERS = lines([*row, "ab"[i % 2]] for i, row in enumerate(VALUES))


@pytest.mark.parametrize("labels", ["ab", "01"])
def test_a_new_name_beside_ascending_numbers_is_no_header(read, labels):
    dataset = read(lines([f"s{i}_x", *row, labels[i % 2]] for i, row in enumerate(VALUES)))
    assert dataset.X.tolist() == VALUES.tolist()
    assert "line 1 looks like data" in notes(dataset)


@pytest.mark.parametrize("order", [1, -1])
def test_documents_and_labels_without_a_header(read, order):
    dataset = read(lines(([i % 2, text][::order] for i, text in enumerate(SENTENCES)), "\t"))
    assert dataset.X[dataset.text_column].tolist() == SENTENCES
    assert dataset.y.tolist() == [0, 1] * 12


def test_numbers_as_headings_beside_words_that_no_row_has(read):
    dataset = read(
        "1,flag,5,flag,3,call\n" + lines([a, "AP"[i % 2], b, "P", c, "PA"[i % 2]] for i, (a, b, c) in enumerate(VALUES))
    )
    assert (len(dataset.y), dataset.classes) == (24, ("A", "P"))
    assert "line 1 is read as the header; header=False" in notes(dataset)


def test_an_ambiguous_first_line_is_left_to_the_key(read):
    text = "0.2,0.9,0.4,c\n" + NUMBERS
    with pytest.raises(InputError, match=r"line 1 may be a header or data.*header=True.*header=False"):
        read(text)
    assert read(text, header=True).classes == ("a", "b")
    assert read(text, header=False).classes == ("a", "b", "c")
    assert "header" not in notes(read(text, header=True))


def test_a_rare_number_or_a_recurring_word_in_the_first_row_is_data(read):
    assert len(read("0.2,0.9,0.4,7\n" + NUMBERS.replace("a", "0").replace("b", "1")).y) == 25
    assert len(read("more,x,a\n1,x,b\n2,y,a\n3,y,b\nmore,y,a\n", categorical=["column 1"]).y) == 5


def test_skip_rows_settles_a_title_as_wide_as_the_table(read):
    text = "made,by,us,today\n\nu,v,w,y\n" + NUMBERS
    assert read(text, skip_rows=2).feature_names == ("u", "v", "w")
    with pytest.raises(InputError, match="line 28 has 2 cells"):
        read(text + "1,2\n", skip_rows=2)
    with pytest.raises(InputError, match=r"line 1 has 5 cells, but the lines below have 4"):
        read("t,u,v,w,y\n" + NUMBERS)


def expression_table(labels, counts=False, corner=("gene",)):
    values = RNG.integers(0, 15, (24, 8)) if counts else VALUES[:, [0, 1, 2] * 3][:, :8] + np.arange(8)
    rows = [[*corner, *(f"s{i}" for i in range(8))], *([["class", *labels * 4]] if labels else [])]
    return lines(rows + [[f"g{i}", *row] for i, row in enumerate(values)], "\t"), values


@pytest.mark.parametrize("target", [None, "class"])
@pytest.mark.parametrize(
    ("labels", "counts", "corner"), [("AB", False, ["gene"]), ("01", True, [""]), ("AB", True, [])]
)
def test_samples_in_columns_are_refused_until_transposed(read, labels, counts, corner, target):
    text, values = expression_table(labels, counts, corner)
    with pytest.raises(InputError, match="transpose=True"):
        read(text, target=target)
    dataset = read(text, target=target, transpose=True)
    assert (dataset.X.tolist(), dataset.y.tolist()) == (values.T.tolist(), [0, 1] * 4)


def test_one_samples_counts_are_not_taken_for_classes(read):
    with pytest.raises(InputError, match=r"'s7', looks like one more sample.*transpose"):
        read(expression_table("", counts=True)[0])


@pytest.mark.parametrize("stray", [[0], [5], [5, 6], [23]])
def test_a_stray_quote_between_tabs_is_text(read, stray):
    documents = [f'"{text}' if i in stray else text for i, text in enumerate(SENTENCES)]
    dataset = read("text\tlabel\n" + lines(([text, i % 2] for i, text in enumerate(documents)), "\t"))
    assert dataset.X["text"].tolist() == documents


def test_quoting_can_be_turned_off(read):
    text = 'size,y\n"5,a\n6",b\n"7,a\n'
    with pytest.raises(InputError, match=r"line 4.*quoting=False"):
        read(text)
    assert read(text, quoting=False, header=True).X["size"].tolist() == ['"5', '6"', '"7']


def test_the_row_names_of_r_in_any_order(read):
    rows = (
        [f'"{name}"', *row, f'"{"ab"[i % 2]}"']
        for i, (name, row) in enumerate(zip(RNG.permutation(900), VALUES, strict=False))
    )
    assert read('"u" "v" "w" "y"\n' + lines(rows, " ")).X.tolist() == VALUES.tolist()


@pytest.mark.parametrize("numbers", [np.arange(200), np.arange(5001, 5201), RNG.choice(700, 200, replace=False)])
def test_a_row_counter_is_dropped_in_any_order_and_place(read, numbers):
    frame = pd.DataFrame({"u": RNG.random(200), "dose": np.sort(numbers), "y": np.repeat(["a", "b"], 100)})
    frame = frame.sample(frac=1, random_state=0)
    text = frame.to_csv(index=False)
    assert read(text).feature_names == from_memory(frame, "y", name="n").feature_names == ("u",)
    assert 'numeric=["dose"] keeps it' in notes(read(text))
    assert read(text, numeric=["dose"]).feature_names == ("u", "dose")
    assert "column 1 of X" in notes(from_memory(frame[["u", "dose"]].to_numpy(), frame.y, name="n"))


def test_whole_measurements_are_no_row_counter():
    counts = pd.DataFrame(RNG.integers(3, 40, (12, 3000))).assign(pay=RNG.choice(10**5, 12, replace=False))
    assert from_memory(counts, list("ab" * 6), name="n").X.shape == (12, 3001)


@pytest.mark.parametrize(
    "text",
    [
        "@relation r % {x}\n@attribute u numeric % {a}\n@attribute y {p,n} % were {0, 1}\n"
        "@data % rows\n1.5,p % {1}\n2,n\n",
        "@relation r\n@attribute y {p, n}\n@attribute u real[0.0, 2.0]\n@attribute v integer [1,2]\n"
        "@inputs u\n@outputs y\n@data\np, 1.5, 1\nn, 2, <null>\n",
        "@relation r\n@attribute u real\n@attribute y {p n}\n@data\n1.5 'p'\n2   n\n",
        "@relation r\n@attribute u real\n@attribute y {p,n}\n@data\n1.5\tp\n2,n,\n",
    ],
    ids=["comments", "KEEL", "spaces", "tabs and a last comma"],
)
def test_arff_as_weka_and_keel_write_it(read, text):
    dataset = read(text, "data.dat")
    assert (dataset.X.tolist(), dataset.classes, dataset.y.tolist()) == ([[1.5], [2]], ("n", "p"), [1, 0])


def test_a_string_attribute_stays_text(read):
    header = "@relation r\n@attribute ticket string\n@attribute y {p,n}\n@data\n"
    assert read(header + "007,p\n7,n\n'PC 17',n\n").X["ticket"].tolist() == ["007", "7", "PC 17"]


@pytest.mark.parametrize(("suffix", "pack"), [("", bytes), (".bz2", bz2.compress), (".xz", lzma.compress)])
def test_svmlight_unsorted_with_bare_labels_and_compressed(read, suffix, pack):
    dataset = read(pack(b"-1\n+1 3:0.5 1:2 # remark\n-1 qid:4 2:1\n"), f"a9a{suffix}")
    assert (dataset.name, dataset.X.toarray().tolist()) == ("a9a", [[0, 0, 0], [2, 0, 0.5], [0, 1, 0]])


@pytest.mark.parametrize("row", ["1 2:x", "1 2:1 2:3", "1,2 1:1", "1 -2:1", "1 2:inf"])
def test_an_svmlight_error_names_its_line(read, row):
    with pytest.raises(InputError, match="line 4"):
        read(f"# remark\n0 1:1\n\n{row}\n", "data.svm")


def test_mat_with_fea_and_gnd_and_transposed(tmp_path):
    scipy.io.savemat(path := tmp_path / "data.mat", {"fea": VALUES.T, "gnd": np.arange(24) % 2})
    with pytest.raises(InputError, match="transpose=True"):
        read_file(path)
    assert read_file(path, transpose=True).X.tolist() == VALUES.tolist()


def test_the_format_can_be_named(read):
    assert len(read(NUMBERS, "data.arff", format="csv").y) == 24
    with pytest.raises(InputError, match="Did you mean 'arff'"):
        read(NUMBERS, format="arf")


def test_an_undecodable_line_is_named(read):
    with pytest.raises(InputError, match="line 25 is not utf-8"):
        read(NUMBERS.encode() + b"1,2,3,\xe9\n", encoding="utf-8")


@pytest.mark.parametrize(
    ("caller", "advice"),
    [("python", 'missing=["n d"]'), ("suite file", 'missing = ["n d"]'), ("command line", "--read 'missing=n d'")],
)
def test_advice_has_the_callers_form(read, caller, advice):
    with advising(caller), pytest.raises(InputError) as error:
        read("u,v,w,y\n" + NUMBERS + "1,n d,3,a\n")
    assert advice in str(error.value)


def test_reader_keys_from_the_command_line():
    keys = parse_reader_keys(["header=False", "drop=a,b", "drop=c", "skip-rows=2", "delimiter=="])
    assert keys == {"header": False, "drop": ["a,b", "c"], "skip_rows": 2, "delimiter": "="}
    for pair, message in [
        ("header=no", "header=true"),
        ("heder=true", "'header'"),
        ("drop", "drop=VALUE"),
        ("target=y", "--target"),
    ]:
        with pytest.raises(InputError, match=message):
            parse_reader_keys([pair])
    assert "Did you mean" not in suggest("group", READER_KEYS)
