"""Files as survey tools, statistics packages and spreadsheets export them, and new files beside a labelled one."""

import numpy as np
import pandas as pd
import pytest

from priorbench.datasets import read_file, read_like
from priorbench.datasets.formats import frames
from priorbench.errors import InputError
from tests.datasets.samples import notes

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "share": RNG.uniform(0.1, 0.9, 40).round(2),
        "spend": RNG.integers(800, 3000, 40),
        "town": RNG.choice(["Bern", "Oslo"], 40),
        "label": RNG.choice(["no", "yes"], 40),
    }
)
POSTS = [" ".join(RNG.choice(["good,", "bad", "lamp", "very", "slow", "box"], 8)) for _ in range(40)]


def csv(frame=FRAME, **more):
    return frame.to_csv(index=False, lineterminator="\n", **more)


@pytest.fixture
def like(read, tmp_path):
    def read_new(labelled, new, file="new.csv", **keys):
        (tmp_path / file).write_text(new, encoding="utf-8")
        return read_like(tmp_path / file, read(labelled, **keys).schema, labels=False)

    return read_new


@pytest.mark.parametrize(
    ("columns", "further"),
    [
        (FRAME.columns, ["[f],[f],[t],[t]"]),
        (FRAME.columns, ["%,CHF,,"]),
        (FRAME.columns, ["-,-,,"]),
        (FRAME.columns, ["share,What do you spend?,Where?,Again?", ",".join(['"{""ImportId"":""QID1""}"'] * 4)]),
        (["town", "label"], ["d,d", ",class"]),
    ],
)
def test_further_rows_of_a_header_are_skipped(read, like, columns, further):
    clean = csv(FRAME[columns])
    text = clean.replace("\n", "\n" + "\n".join(further) + "\n", 1)
    dataset = read(text)
    assert dataset.fingerprint == read(clean).fingerprint == read(text, header_rows=len(further) + 1).fingerprint
    assert "more of the header" in notes(dataset)
    assert like(clean, text).X.equals(dataset.X)


@pytest.mark.parametrize("row", ["Where do you live?,Would you come again?", ",Again?", "Rome,maybe"])
def test_words_that_no_other_row_has_are_asked_about(read, row):
    clean = csv(FRAME[["town", "label"]])
    text = clean.replace("\n", f"\n{row}\n", 1)
    with pytest.raises(InputError, match=r"line 2 may be more of the header.*header_rows=2.*header_rows=1"):
        read(text)
    assert read(text, header_rows=2).fingerprint == read(clean).fingerprint


def test_one_word_above_numbers_beside_rare_categories_is_asked_about(read):
    with pytest.raises(InputError, match="line 2 may be more of the header"):
        read(csv(FRAME[["spend", "town", "label"]]).replace("\n", "\nunknown,Rome,maybe\n", 1))


def test_a_first_row_whose_rare_values_come_back_late_is_data(read):
    rare = "trial,west,fraud\n"
    usual = "paid,east,ok\nfree,north,ok\npaid,north,late\nfree,east,late\n" * 75
    dataset = read(f"plan,region,label\n{rare}{usual}{rare}trial,east,ok\npaid,west,ok\n")
    assert (len(dataset.y), dataset.classes[dataset.y[0]]) == (304, "fraud")


def test_the_key_reads_a_further_row_as_data(read):
    text = csv(FRAME[["town", "label"]]).replace("\n", "\nRome,maybe\n", 1)
    assert len(read(text, header_rows=1).y) == 41
    with pytest.raises(InputError, match="1 or more"):
        read(text, header_rows=0)


@pytest.mark.parametrize("first", ["NA,NA,Bern,no", "0.5,900,Rome,maybe", ",,Rome,no"])
def test_an_odd_first_row_stays(read, first):
    assert len(read(csv().replace("\n", f"\n{first}\n", 1)).y) == 41


def test_oranges_class_is_the_target(read):
    assert read(csv(FRAME[["label", "town"]]).replace("\n", "\nd,d\nclass,\n", 1)).classes == ("no", "yes")


def test_na_is_no_label_where_words_are_quoted_and_is_asked_about_elsewhere(read):
    text = csv(quoting=2) + '0.5,900,"Bern",NA\n'
    assert read(text).fingerprint == read(csv()).fingerprint
    bare = text.replace('"', "")
    with pytest.raises(InputError, match=r"""'NA' in line 42.*missing=\["NA"\].*categorical=\["label"\]"""):
        read(bare)
    assert read(bare, missing=["NA"]).classes == ("no", "yes")
    assert read(bare, categorical=["label"]).classes == read(bare, order="NA,no,yes").classes == ("NA", "no", "yes")


def test_percentages_are_read_as_the_labelled_shares(like):
    new = csv(FRAME.assign(share=FRAME.share.map("{:.0%}".format)))
    assert like(csv(), new).X.share.tolist() == pytest.approx(FRAME.share.tolist())


@pytest.mark.parametrize("rows", [1, 40])
def test_kilograms_are_not_taken_for_grams_with_a_dot_between_thousands(like, rows):
    grams = pd.DataFrame({"mass": FRAME.spend + 1000, "label": FRAME.label})
    new = csv(grams.assign(mass=grams.mass / 1000)[:rows], float_format="%.3f")
    with pytest.raises(InputError, match=r"""'mass' has '\d\.\d{3}'.*decimal=",".*another unit.*keep=\["mass"\]"""):
        like(csv(grams), new)
    assert like(csv(grams), new, decimal=",").X.ravel().tolist() == grams.mass[:rows].tolist()
    assert like(csv(grams), new, keep="mass").X.max() < 5


@pytest.mark.parametrize("delimiter", [",", ";"])
@pytest.mark.parametrize(("decimal", "thousands"), [",.", ".,"])
def test_the_labelled_files_spelling_settles_a_new_files_mark(like, decimal, thousands, delimiter):
    spelt = FRAME.assign(spend=FRAME.spend.map("{:,}".format).str.replace(",", thousands))
    new = csv(spelt.assign(share=0), sep=delimiter)
    assert like(csv(spelt, sep=";", decimal=decimal), new).X.spend.tolist() == FRAME.spend.tolist()


def test_shares_are_read_as_the_labelled_percentages(like):
    labelled = csv(FRAME.assign(share=FRAME.share.map("{:.0%}".format)))
    assert like(labelled, csv()).X.share.tolist() == pytest.approx((100 * FRAME.share).tolist())


def test_another_scale_or_currency_is_refused(like):
    new = csv(FRAME.assign(share=100 * FRAME.share))
    with pytest.raises(InputError, match=r"""'share' has numbers around.*drop=\["share"\].*keep=\["share"\]"""):
        like(csv(), new)
    assert like(csv(), new, keep="share").X.share.max() > 10
    assert "share" not in like(csv(), new, drop="share").X
    dollars = csv(FRAME.assign(spend=FRAME.spend.map("${}".format)))
    with pytest.raises(InputError, match="'spend' is in €"):
        like(dollars, dollars.replace("$", "€"))


@pytest.mark.parametrize("share", ["", f"{FRAME.share.sum():.2f}", f"{FRAME.share.mean():.2f}"])
def test_a_row_of_totals_is_no_data(like, share):
    rows = like(csv(), f"{csv()}{share},{FRAME.spend.sum()},,\n")
    assert (len(rows.X), rows.notes) == (40, ["skipped line 42: the totals of the columns; totals=False keeps it"])
    assert len(like(csv(), f"{csv()},{FRAME.spend.sum() + 5},,\n").X) == 41


def test_a_full_last_row_that_equals_the_sums_is_asked_about(read):
    text = "a,b,y\n" + "1,2,0\n1,3,1\n" * 4 + "8,20,0\n"
    with pytest.raises(InputError, match=r"line 10 equals the sums.*totals=True.*totals=False"):
        read(text)
    assert read(text, totals=False).X[-1].tolist() == [8, 20]
    assert len(read(text, totals=True).y) == 8


def test_total_is_a_value_where_other_rows_have_it(read):
    text = "eclipse,minutes,y\n" + "partial,2,0\ntotal,3,1\npartial,4,1\ntotal,2,0\n"
    assert len(read(text).y) == 4
    once = text.replace("total", "partial", 1)
    assert (len(read(once).y), len(read(once, totals=False).y)) == (3, 4)


@pytest.mark.parametrize(("ending", "file"), [(".", "data.txt"), (".|224", "data.csv"), (" | seen", "x.data")])
def test_the_line_endings_of_c45(read, ending, file):
    text = "|held-out rows\n" + csv(header=False).replace("\n", f"{ending}\n")
    assert read(text, file).fingerprint == read(csv()).fingerprint


@pytest.mark.parametrize("suffix", ["jsonl", "json", "dta", "sav"])
def test_formats_that_pandas_reads(read, tmp_path, suffix):
    path = tmp_path / f"saved.{suffix}"
    coded = FRAME.assign(label=(FRAME.label == "yes") + 1)
    labels = {"label": {1: "no", 2: "yes"}}
    if suffix == "dta":
        coded.to_stata(path, write_index=False, value_labels=labels)
    elif suffix == "sav":
        pytest.importorskip("pyreadstat").write_sav(coded, str(path), variable_value_labels=labels)
    else:
        FRAME.assign(tags=[["a", "b"]] * 40).to_json(path, orient="records", lines=suffix == "jsonl")
    dataset = read_file(path)
    clean = read(csv())
    assert (dataset.classes, dataset.y.tolist()) == (clean.classes, clean.y.tolist())
    assert dataset.X.equals(clean.X)


def test_what_pandas_cannot_give_is_named(read, monkeypatch):
    with pytest.raises(InputError, match="no records"):
        read('{"a": [1, 2], "b": [3, 4]}', "data.json")
    monkeypatch.setattr(frames, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"priorbench\[spss\]"):
        read(b"$FL2", "data.sav")


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("file", ["new.txt", "new.csv"])
def test_one_document_a_line(like, header, file):
    labelled = csv(pd.DataFrame({"text": POSTS, "label": FRAME.label}), header=header)
    new = [*POSTS[:20], "fine"]
    assert like(labelled, "\n".join(new), file).X.iloc[:, 0].tolist() == new


@pytest.mark.parametrize("new", ["id,body\n1,so good\n2,so bad\n", "body\nso good\nso bad\n"])
def test_a_table_under_other_names_is_not_taken_for_documents(like, new):
    with pytest.raises(InputError, match="lacks the column 'text'"):
        like(csv(pd.DataFrame({"text": POSTS, "label": FRAME.label})), new)


@pytest.mark.parametrize(
    "columns", ["label share spend town week", "share spend town week", "week share spend town", "share spend town"]
)
def test_a_new_file_without_a_header_may_have_a_further_column(like, columns):
    labelled = csv(FRAME[["label", "share", "spend", "town"]], header=False)
    new = csv(FRAME.assign(week=np.arange(40) // 5)[columns.split()], header=False)
    assert like(labelled, new, target="column 1").X.iloc[:, 1].tolist() == FRAME.spend.tolist()


def test_a_further_column_in_front_is_refused(like):
    with pytest.raises(InputError, match="5 columns cannot be matched"):
        like(csv(header=False), FRAME.to_csv(header=False))


def test_a_folder_is_one_table(read, tmp_path):
    folder = tmp_path / "samples"
    folder.mkdir()
    with pytest.raises(InputError, match="folder is empty"):
        read_file(folder)
    (folder / "2.txt").write_text(csv(FRAME[:25]))
    (folder / "10.txt").write_text(csv(FRAME[25:]))
    assert read_file(folder).fingerprint == read(csv()).fingerprint
    (folder / "11.txt").write_text(csv(FRAME[["town", "label"]]))
    with pytest.raises(InputError, match=r"11\.txt has the columns"):
        read_file(folder)


def test_a_nul_after_a_word_and_a_full_stop_after_a_class_change_nothing(read):
    text = csv().replace("Oslo", "Oslo\0", 1).replace("yes\n", "yes.\n", 2)
    assert read(text).fingerprint == read(csv()).fingerprint


@pytest.mark.parametrize(
    ("encoding", "review"),
    [
        ("gb18030", "今天的米饭很好吃，我们还会再来这家店"),
        ("cp1251", "Сегодня обед был очень вкусный и мы придём ещё"),
        ("cp932", "今日のご飯はとても美味しかったので、また来ます"),
        ("cp1252", "Le déjeuner était très bon, à 12 € près"),
    ],
)
def test_a_file_from_windows_is_read_and_its_encoding_is_named(read, encoding, review):
    content = csv(pd.DataFrame({"review": [f"{review} {at}" for at in range(40)], "y": FRAME.label})).encode(encoding)
    dataset = read(content)
    assert dataset.X.review[0] == f"{review} 0"
    assert f"is read as {encoding}; if letters look wrong, set encoding=" in notes(dataset)


@pytest.mark.parametrize(("encoding", "words"), [("cp1252", "café thé"), ("cp1252", "£5 £70"), ("cp932", "男性 女性")])
def test_a_few_short_words_show_the_encoding(read, encoding, words):
    text = csv(FRAME.assign(label=words.split() * 20))
    assert read(text.encode(encoding)).classes == read(text).classes


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    assert read(("x,y\n" + "1,Bern\n2,Bern\n" * 15_000 + "2,Zürich\n").encode(encoding)).classes == ("Bern", "Zürich")


def test_larger_numbers_are_left_to_the_check_for_shift(like):
    assert like(csv(), csv(FRAME.assign(spend=60 * FRAME.spend))).X.spend.tolist() == (60 * FRAME.spend).tolist()


def test_thousands_that_the_labelled_file_wrote_with_a_dot_are_refused(like):
    frame = FRAME.assign(spend=FRAME.spend + 1000)
    with pytest.raises(InputError, match="'spend' has numbers around"):
        like(csv(frame.assign(spend=frame.spend / 1000)), csv(frame))


def test_a_few_numbers_in_a_column_of_zeros_show_no_other_scale(like):
    def mostly_zero(values):
        return csv(FRAME.assign(spend=[*values, *[0] * (len(FRAME) - len(values))]))

    assert like(mostly_zero([4.65, 38.5]), mostly_zero([0.11, 0.13, 0.31])).X.spend.max() == 0.31
