import numpy as np
import pytest

from priorbench.datasets import drop_rare_classes, make_preprocessor, read_file, read_like
from priorbench.errors import InputError

ROWS = [f"{row / 7:.3f},town{row % 11},{row % 3 == 0},{'yes' if row % 2 else 'no'}" for row in range(60)]


@pytest.fixture
def labelled(read):
    return read("\n".join(["size,town,open,label", *ROWS]))


@pytest.fixture
def like(labelled, tmp_path):
    def write_and_read(text):
        (tmp_path / "new.csv").write_text(text)
        return read_like(tmp_path / "new.csv", labelled.schema)

    return write_and_read


def test_few_rows_keep_the_roles_of_many(labelled, like):
    X, y, notes, _ = like("\n".join(["size,town,open,label", *ROWS[:12]]))
    assert X.equals(labelled.X[:12])
    assert (y.tolist(), notes) == (labelled.y[:12].tolist(), [])


def test_order_case_separator_and_spelling_do_not_matter_and_labels_may_be_absent(labelled, like):
    X, y, *_ = like("OPEN;Town;Size\n1;TOWN0;0,0\nfalse;Town1 ;0,143\n")
    preprocessor = make_preprocessor(labelled).fit(labelled.X)
    assert np.array_equal(preprocessor.transform(X), preprocessor.transform(labelled.X[:2]))
    assert y is None


def test_an_unseen_category_is_counted_and_is_not_a_missing_one(like):
    X, y, notes, _ = like("size,town,open,label\n1,Oslo,true,YES\n2,,true,\n3,oslo,true,no\n")
    assert X.town.isna().tolist() == [False, True, False]
    assert y.tolist() == [1, -1, 0]
    assert "2 cells" in notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size,open\n1,true\n", "lacks the column 'town'"),
        ("size,town,open,label\nbig,town1,true,no\n", "'size' must hold numbers"),
        ("size,town,open,label\n1,town1,true,maybe\n", "line 2 has the class 'maybe'"),
    ],
)
def test_a_table_that_does_not_fit_is_named(like, text, message):
    with pytest.raises(InputError, match=message):
        like(text)


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["10", "9,5"], np.array([10, 9.5])),
        (["2024-10", "2024-9"], np.array(["2024-10", "2024-09"], "M8[M]")),
        (["1.2.2024", "3.1.2024"], np.array(["2024-02-01", "2024-01-03"], "M8[D]")),
        (["1/2/2024", "1/13/2024"], np.array(["2024-01-02", "2024-01-13"], "M8[D]")),
        (["1/2/2024", "1/3/2024"], np.array(["1/2/2024", "1/3/2024"])),
        (["9007199254740993", "9007199254740992"], np.array(["9007199254740993", "9007199254740992"])),
    ],
)
def test_a_column_set_aside(read, cells, expected):
    dataset = read(f"x;y;when\n1;a;{cells[0]}\n2;b;{cells[1]}\n", aside=["When"])
    assert (dataset.feature_names, dataset.classes) == (("x",), ("a", "b"))
    np.testing.assert_array_equal(dataset.aside["When"], expected, strict=True)
    assert dataset.fingerprint != read(f"x;y;when\n1;a;{cells[1]}\n2;b;{cells[0]}\n", aside=["When"]).fingerprint


def test_a_row_needs_its_group(read):
    with pytest.raises(InputError, match="line 3 has no value for 'g'"):
        read("g,x,y\np,1,a\n,2,b\n", aside=["g"])


def test_dropped_classes_leave_the_groups_and_other_files(read, tmp_path):
    text = "g,a,b,c,y\n1,0,1,0,b\n2,1,0,0,a\n3,0,1,0,b\n4,0,0,1,c\n5,0.5,0.25,0.25,c\n"
    dataset = drop_rare_classes(read(text, aside="g", posteriors=True), 2)
    rows = read_like(tmp_path / "data.csv", dataset.schema)
    assert dataset.aside["g"].tolist() == [1, 3, 4, 5]
    assert (rows.y.tolist(), rows.X[-1].tolist(), len(rows.aside["g"])) == ([0, -1, 0, 1, 1], [0.5, 0.5], 5)


@pytest.mark.parametrize(("first", "expected"), [(0, [0, 0, 7]), (1, [0, 7, 0])])
def test_svmlight_keeps_the_labelled_files_counting_and_width(read, tmp_path, first, expected):
    schema = read(f"0 {first}:1\n1 {first + 2}:1\n", "data.svm").schema
    (tmp_path / "new.svm").write_text("2:7\n9:1\n")
    rows = read_like(tmp_path / "new.svm", schema)
    assert (rows.X.toarray().tolist(), rows.y) == ([expected, [0, 0, 0]], None)
    assert "left out 1 value" in rows.notes[0]


def test_matrices_and_tables_stand_in_for_each_other(read, tmp_path):
    X = np.array([[1.5, 2], [3, 4]])
    np.savez(tmp_path / "data.npz", X=X, y=["a", "b"], week=[7, 8])
    np.save(tmp_path / "bag.npy", X)
    np.save(tmp_path / "narrow.npy", X[:, :1])
    table, matrix = read("label,u,v\na,1.5,2\nb,3,4\n", target="label"), read_file(tmp_path / "data.npz", aside="week")
    assert matrix.aside["week"].tolist() == [7, 8]
    for schema in (table.schema, matrix.schema):
        for name, y in (("bag.npy", None), ("data.npz", [0, 1]), ("data.csv", [0, 1])):
            rows = read_like(tmp_path / name, schema)
            assert (rows.X.tolist(), y and rows.y.tolist()) == (X.tolist(), y)
        with pytest.raises(InputError, match="1 feature, but the labelled data has 2"):
            read_like(tmp_path / "narrow.npy", schema)


def test_without_a_header_the_labels_place_is_closed(read, tmp_path):
    schema = read("a,1,2\nb,3,4\na,5,6\n", target="column 1").schema
    (tmp_path / "new.csv").write_text("7,8\n")
    assert read_like(tmp_path / "new.csv", schema).X.tolist() == [[7, 8]]


def test_a_single_column_of_documents_keeps_its_commas(read, tmp_path):
    schema = read("label,text\na,so good\nb,so bad\n", text_column="text").schema
    (tmp_path / "new.csv").write_text('text\ngood, really\n"bad, sadly"\n')
    assert read_like(tmp_path / "new.csv", schema).X["text"].tolist() == ["good, really", "bad, sadly"]
