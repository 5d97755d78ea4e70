import csv
import gzip
import io
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from priorbench.datasets import read_file
from priorbench.errors import InputError
from tests.datasets.samples import notes

CLEAN = "size,city,weight,label\n1.5,Zürich,1200,yes\n-2.25,Köln,,no\n0.125,Zürich,30,yes\n4,Köln,45000,no\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "semicolons and decimal commas": EUROPEAN,
    "thousands with dots": EUROPEAN.replace("1200", "1.200").replace("45000", "45.000"),
    "thousands with commas": CLEAN.replace("1200", '"1,200"').replace("45000", '"45,000"'),
    "thousands with spaces": EUROPEAN.replace("1200", "1\u202f200").replace("45000", "45 000"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": CLEAN.replace(",,", ",?,").replace(",", "   "),
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "BOM": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(EUROPEAN.encode("utf-16")),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "title": "Survey of 2024\n\n" + CLEAN,
    "padded title": "Survey;;;\n;;;\n" + EUROPEAN,
    "title with commas": "Survey, by town, 2024\n" + CLEAN,
    "comments": "# made by a script\n" + CLEAN.replace("no\n0", "no\n# second batch\n0"),
    "footer": CLEAN + "\nSource: the survey\n",
    "totals": CLEAN + "Total,,46230,\n",
    "repeated header": CLEAN.replace("no\n0", "no\nsize,city,weight,label\n0"),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "margin": "".join(f",{line}\n" for line in CLEAN.splitlines()),
    "padding": CLEAN.replace(",", " , "),
    "target's case": CLEAN.replace("label", " LABEL "),
    "?": CLEAN.replace(",,", ",?,"),
    "NA": CLEAN.replace(",,", ",NA,"),
    "minus sign": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-2.25", "(2.25)"),
    "full-width digits": CLEAN.replace("1.5", "１．５"),
    "currency": CLEAN.replace("1200", "$1200").replace("30", "$30").replace("45000", "$45000"),
    "R's row names": "".join(f"{f'{n},' if n else ''}{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "pandas' index": "".join(f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
}


@pytest.mark.parametrize("target", ["label", None])
@pytest.mark.parametrize("form", SAVED)
def test_a_file_as_people_save_it_reads_like_the_clean_one(read, form, target):
    dataset = read(SAVED[form], target=target)
    assert dataset.feature_names == ("size", "city", "weight")
    assert dataset.X["size"].tolist() == [1.5, -2.25, 0.125, 4]
    np.testing.assert_array_equal(dataset.X["weight"], [1200, np.nan, 30, 45000])
    assert dataset.X["city"].tolist() == ["Zürich", "Köln"] * 2
    assert (dataset.classes, dataset.y.tolist()) == (("no", "yes"), [1, 0, 1, 0])
    assert dataset.fingerprint == read(CLEAN).fingerprint


@given(
    values=st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=4, max_size=4),
    texts=st.lists(st.text('ab ,;\t"\n', max_size=12), min_size=4, max_size=4),
    delimiter=st.sampled_from(",;"),
)
def test_whatever_the_csv_module_writes_comes_back(tmp_path_factory, values, texts, delimiter):
    mark, buffer = "," if delimiter == ";" else ".", io.StringIO()
    rows = [
        [repr(value).replace(".", mark), f"word {text}", "ab"[i % 2]]
        for i, (value, text) in enumerate(zip(values, texts, strict=True))
    ]
    csv.writer(buffer, delimiter=delimiter).writerows([["x", "text", "y"], *rows])
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    path.write_text(buffer.getvalue(), newline="")
    dataset = read_file(path, target="y", text_column="text", decimal=mark)
    assert dataset.X["x"].tolist() == values
    assert dataset.X["text"].tolist() == [row[1].strip() for row in rows]


@pytest.mark.parametrize(
    ("text", "rows"),
    [
        ("5.1,3.5,a\n4.9,3.0,b\n4.7,3.2,a\n", 3),
        ("1,2,0\n3,4,1\n5,6,0\n", 3),
        ("red,big,a\nred,small,b\nblue,big,a\n", 3),
        ("colour,size,kind\nred,small,b\nblue,big,a\n", 2),
        ("0,1,2\n3.5,4,1\n5.5,6,0\n", 2),
        ("400,402,kind\n0.3,0.4,a\n0.5,0.6,b\n", 2),
    ],
)
def test_a_first_row_of_data_is_not_taken_for_a_header(read, text, rows):
    dataset = read(text)
    assert len(dataset.y) == rows
    assert ("not a header" in notes(dataset)) == (rows == 3)


def test_an_ambiguous_mark_is_settled_by_the_key_or_by_other_columns(read):
    text = "x;y\n1.234;a\n2.500;b\n"
    with pytest.raises(InputError, match=r"'1.234' \(line 2\).*decimal="):
        read(text)
    assert read(text, decimal=".").X.ravel().tolist() == [1.234, 2.5]
    assert read(text, decimal=",").X.ravel().tolist() == [1234, 2500]
    assert read(text.replace(";", ",")).X.ravel().tolist() == [1.234, 2.5]
    assert read("x\tz\ty\n1.234\t0,5\ta\n2.500\t1\tb\n").X[:, 0].tolist() == [1234, 2500]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("", {}, "empty"),
        ("x,y\n", {}, "no rows"),
        ("x\n1\n2\n", {}, "only one column.*delimiter"),
        (CLEAN + "1,Bern,yes\n", {}, "line 6 has 3 cells where the table has 4"),
        (CLEAN + "1,5,Bern,2,yes\n", {}, "line 6 has 5 cells"),
        (CLEAN + "Second part\n1,Bern,2,yes\n", {}, "line 6 has 1 cell"),
        (CLEAN + "3.5", {}, "line 6 has 1 cell"),
        ("a,y\n1.5,2,p\n3.5,4,q\n", {}, "one name too few"),
        (CLEAN.replace("-2.25,", '-2.25,"'), {}, "quote.*line 3"),
        (CLEAN + '1,Bern,2,"yes', {}, "quote.*line 6"),
        (CLEAN.replace("Köln", '"Köln'), {}, "quote.*line 3"),
        ('t\ty\n"so\ta\nit\ngoes\tb\nend\ta\n', {}, "quote.*line 2.*quoting=False"),
        ('x,y\n"1,234",a\n"2,500",b\n', {}, "ambiguous"),
        ("x;y\n1,5;a\n2.5;b\n3,5;a\n", {}, "line 3 has '2.5'"),
        ("x,y\n5%,a\n0.5,b\n7%,a\n", {}, "mixes units: line 3"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text"),
        (CLEAN, {"encoding": "utf-16"}, "not utf-16 text"),
        (CLEAN, {"encoding": "klingon"}, "unknown"),
        (b"\x89PNG" + bytes(range(200)), {}, "not utf-8 text.*encoding="),
        (CLEAN, {"decimal": ";"}, "decimal must be"),
        (CLEAN, {"delimiter": "::"}, "one character"),
        (CLEAN, {"sheet": "one"}, "sheet does not apply"),
    ],
    ids=range(22),
)
def test_an_unusable_file_is_refused_with_its_cause(read, content, options, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read(content, **options)


@pytest.mark.parametrize("target", ["y", None])
@pytest.mark.parametrize("cell", ["a;b;c", "a|b"])
def test_another_delimiter_inside_every_row_does_not_mislead(read, cell, target):
    assert read("tags,x,y\n" + f"{cell},1,p\n{cell},2,n\n" * 50, target=target).X["tags"][0] == cell


def test_stated_encoding_and_delimiter(read):
    assert read("x:y\n1:да\n2:нет\n".encode("cp1251"), encoding="cp1251", delimiter=":").classes == ("да", "нет")


def test_long_documents_and_verse_are_read_whole(read):
    limit, documents = csv.field_size_limit(), ["word " * 40_000 + "end", "one, two\n" * 6 + "end"]
    dataset = read(f'text,y\n"{documents[0]}",a\n"{documents[1]}",b\n', text_column="text")
    assert dataset.X["text"].tolist() == documents
    assert csv.field_size_limit() == limit
