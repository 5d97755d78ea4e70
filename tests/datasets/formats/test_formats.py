import datetime
import gzip
import hashlib
import io
import zipfile
from unittest.mock import Mock

import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

from priorbench.datasets import from_memory, limits, read_file
from priorbench.errors import InputError
from tests.datasets.samples import notes

X = np.array([[1.234, 0, 3], [0, 2.5, 0], [4, 0, 0], [0, 0, -1]])
Y = np.array([1, -1, 1, -1])
FRAME = pd.DataFrame(X, columns=list("abc")).assign(y=Y)
HEADER = "@relation r\n@attribute a real\n@attribute b real\n@attribute c real\n@attribute y {-1,1}\n@data\n"
WRITERS = {
    "csv": lambda path: FRAME.to_csv(path, index=False),
    "tsv.gz": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "xlsx": lambda path: FRAME.to_excel(path, index=False),
    "parquet": lambda path: FRAME.set_index("a").to_parquet(path),
    "arff": lambda path: path.write_text(HEADER + FRAME.to_csv(index=False, header=False)),
    "mat": lambda path: scipy.io.savemat(path, {"X": X, "Y": Y[:, None]}, do_compression=True),
    "npz": lambda path: np.savez_compressed(path, X=np.asfortranarray(X), y=Y),
    "sparse.arff": lambda path: path.write_text(HEADER + "{0 1.234, 2 3, 3 1}\n{1 2.5}\n{3 1,0 4}\n{2 -1} % end\n"),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"X": sparse.csc_matrix(X), "y": Y}),
    "sparse.svm": lambda path: dump_svmlight_file(X, Y, str(path), zero_based=False),
}


@pytest.fixture(params=WRITERS)
def file(request, tmp_path):
    path = tmp_path / f"data.{request.param}"
    WRITERS[request.param](path)
    return path


def test_every_format_gives_the_same_data(file):
    dataset = read_file(file)
    is_sparse = "sparse" in file.name
    assert sparse.issparse(dataset.X) == is_sparse
    assert (dataset.X.toarray() if is_sparse else dataset.X).tolist() == X.tolist()
    assert (dataset.classes, dataset.y.tolist()) == (("-1", "1"), [1, 0, 1, 0])
    assert dataset.fingerprint == from_memory(sparse.coo_array(X) if is_sparse else X, Y, name="n").fingerprint
    assert (dataset.sha256, dataset.source) == (hashlib.sha256(file.read_bytes()).hexdigest(), f"file: {file.name}")


def test_the_content_tells_the_format(file):
    expected = read_file(file).fingerprint
    assert read_file(file.rename(file.with_name("download"))).fingerprint == expected


@pytest.mark.parametrize("suffix", ["tsv.gz", "xlsx", "parquet", "mat", "npz"])
def test_a_file_cut_short_is_refused(tmp_path, suffix):
    path = tmp_path / f"data.{suffix}"
    WRITERS[suffix](path)
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(InputError, match="damaged or cut short"):
        read_file(path)


def test_limits_on_size(file, monkeypatch):
    applies = {
        "MAX_FILE_BYTES": True,
        "MAX_DENSE_CELLS": "sparse" not in file.name,
        "MAX_SPARSE_FEATURES": "sparse" in file.name,
        "MAX_DECOMPRESSED_BYTES": file.name.split(".", 1)[1] in ("tsv.gz", "xlsx", "parquet", "mat", "npz"),
    }
    for limit in filter(applies.get, applies):
        with monkeypatch.context() as patch:
            patch.setattr(limits, limit, 2)
            with pytest.raises(InputError, match="limit of 2"):
                read_file(file)


def test_a_claimed_size_is_refused_before_allocating(read):
    header, archive = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**7, 10**7)})
    with zipfile.ZipFile(archive, "w") as members:
        members.writestr("X.npy", header.getvalue())
        members.writestr("y.npy", header.getvalue())
    with pytest.raises(InputError, match="dense cells"):
        read(archive.getvalue(), "data.npz")


def test_paths_and_formats_that_are_not_read(tmp_path, read):
    (tmp_path / "reviews.csv").touch()
    with pytest.raises(InputError, match=r"no such file. Did you mean 'reviews\.csv'"):
        read_file(tmp_path / "review.csv")
    with pytest.raises(InputError, match=r"reviews\.csv: the file is empty"):
        read_file(tmp_path)
    with pytest.raises(InputError, match="format is not read"):
        read(b"anything", "data.pkl")
    with pytest.raises(InputError, match=r"v7\.3"):
        read(b"MATLAB 7.3".ljust(124) + b"\x00\x02IM", "data.mat")
    with pytest.raises(InputError, match="not svmlight"):
        read("1 3:1 2;1\n", "data.svm")
    with pytest.raises(InputError, match="no rows"):
        read("", "data.svm")


def test_npz(tmp_path):
    path = tmp_path / "data.npz"
    np.savez(path, X=X, y=np.array(["a", "b", "a", None]))
    with pytest.raises(InputError, match="pickled"):
        read_file(path)
    np.savez(path, X=X, kind=np.array([b"a", b"b", b"a", b"b"]))
    with pytest.raises(InputError, match="it has 'X', 'kind'"):
        read_file(path)
    assert read_file(path, target="kind").classes == ("a", "b")
    posteriors = np.array([[0.7, 0.2, 0.1], [0, 0.1, 0.9]], dtype=np.float16)
    np.savez(path, probs=posteriors, labels=[0, 2])
    dataset = read_file(path)
    assert (dataset.is_posteriors, dataset.classes, dataset.y.tolist()) == (True, ("0", "1", "2"), [0, 2])
    assert dataset.X.dtype == np.float64
    assert dataset.X.tolist() == posteriors.tolist()


def test_mat_labels_in_a_cell_array(tmp_path):
    scipy.io.savemat(tmp_path / "data.mat", {"X": X, "Y": np.array(["ill", "well", "ill", "ill"], dtype=object)})
    assert read_file(tmp_path / "data.mat").y.tolist() == [0, 1, 0, 0]


def test_parquet_types(tmp_path):
    frame = pd.DataFrame(
        {
            "count": pd.array([1, None, 3, 4], dtype="Int64"),
            "grade": pd.Categorical([1, 2, None, 2]),
            "flag": [True, False, True, True],
            "when": pd.date_range("2024-01-01", periods=4, tz="UTC"),
            "y": ["a", "b", "a", None],
        }
    )
    frame.to_parquet(tmp_path / "data.parquet")
    dataset = read_file(tmp_path / "data.parquet")
    np.testing.assert_array_equal(dataset.X[["count", "flag"]], [[1, 1], [np.nan, 0], [3, 1]])
    assert dataset.X["grade"].cat.codes.tolist() == [0, 1, -1]
    assert "dropped 'when': dates" in notes(dataset)
    assert "row 4" in notes(dataset)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("decimal", [None, ","])
def test_a_worksheet_with_a_title_a_margin_and_numbers_as_text(tmp_path, decimal):
    day = datetime.date(2024, 1, 5)
    rows = [["Results"], [], [None, "y", "day", "x", "z"], [None, "a", day, 1.234, "0,5"], [None, "b", day, 2.345]]
    path = workbook(tmp_path / "data.xlsx", About=[["Read me"]], Data=rows)
    dataset = read_file(path, target="y", decimal=decimal)
    np.testing.assert_array_equal(dataset.X, [[1.234, 0.5], [2.345, np.nan]])
    assert "read the sheet 'Data'" in notes(dataset)


def test_several_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path / "data.xlsx", Old=[["x", "y"], [1, "a"], [2, "b"]], New=[["x", "z"], [3, "a"], [4, "b"]])
    with pytest.raises(InputError, match='sheet="Old"'):
        read_file(path)
    with pytest.raises(InputError, match="The sheets are"):
        read_file(path, sheet="Newer")
    assert read_file(path, sheet="new").X.tolist() == read_file(path, target="z").X.tolist() == [[3], [4]]


ARFF = r"""% a comment
@RELATION 'odd one'
@ATTRIBUTE 'body mass' NUMERIC
@attribute colour{'dark, red', "blue",green}
@attribute grade {1,2,3}
@attribute says string
@attribute class {None,'it\'s'}
@DATA
1.5, 'dark, red', 1, 'a 50% cut', None % remark
?,blue,3,"two\nlines",'it\'s'
"""


def test_arff_quoting_and_declared_types(read):
    dataset = read(gzip.compress(ARFF.encode()), "data.arff.gz", text_column="says")
    assert (dataset.name, dataset.classes, dataset.y.tolist()) == ("data", ("it's", "None"), [1, 0])
    np.testing.assert_array_equal(dataset.X["body mass"], [1.5, np.nan])
    assert dataset.X.iloc[:, 1:].to_numpy().tolist() == [["dark, red", "1", "a 50% cut"], ["blue", "3", "two\nlines"]]


def test_sparse_arff_omits_the_first_level_and_marks_missing_values(read):
    rows = "{0 ?, 1 'blue', 3 'a {b}'}\n{1 green,2 ?,4 'it\\'s'}\n{}\n{4 ?}\n"
    dataset = read(ARFF[: ARFF.index("1.5")] + rows, "data.arff")
    assert dataset.feature_names == ("body mass", "colour_blue", "colour_green", "grade_2", "grade_3")
    np.testing.assert_array_equal(dataset.X.toarray(), [[np.nan, 1, 0, 0, 0], [0, 0, 1, np.nan, np.nan], [0] * 5])
    assert [dataset.classes[code] for code in dataset.y] == ["None", "it's", "None"]
    assert "3 missing values" in dataset.describe()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER, "no rows"),
        (HEADER.replace("@data\n", ""), "does not end in @data"),
        ("a,b\n1,2\n", "line 1 should be an ARFF"),
        (HEADER.replace("a real", "a relational"), "'relational' is not read"),
        (HEADER + "1,2,3\n", "line 7 has 3 values for 4 attributes"),
        (HEADER + "1,2,3,7\n", "line 7 has '7' for 'y'"),
        (HEADER + "1,2,3,1\n1,2,3,1\nx,2,3,-1\n", "line 9 has 'x'"),
        (HEADER + "{0 1, 9 1}\n", "line 7 is not a sparse row"),
        (HEADER + "{0 1, 0 2}\n", "line 7 is not a sparse row"),
        (HEADER + "{0 1}, {5}\n", "line 7 is not a sparse row"),
        (HEADER + "{0 x}\n", "must be a number"),
        (HEADER + "{3 7}\n", "line 7 has '7' for 'y'"),
    ],
    ids=range(12),
)
def test_arff_faults(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text, "data.arff")


def test_a_fault_of_ours_or_of_the_system_is_not_called_damage(read, monkeypatch):
    monkeypatch.setattr("priorbench.datasets.files.dataset_from_cells", Mock(side_effect=[KeyError, OSError(5, "I/O")]))
    with pytest.raises(KeyError, match=r"failed while reading .*data\.csv"):
        read(FRAME.to_csv())
    with pytest.raises(InputError, match=r"the system cannot read it \(I/O\)"):
        read(FRAME.to_csv())
