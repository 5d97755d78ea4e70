import numpy as np
import pytest

from priorbench.datasets import make_preprocessor, read_like
from priorbench.errors import InputError

ROWS = [f"{row / 7:.3f},town{row % 12},{row % 3 == 0},{'yes' if row % 2 else 'no'}" for row in range(60)]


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
