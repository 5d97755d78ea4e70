import numpy as np
import pandas as pd
import pytest

from priorbench.datasets import from_memory
from priorbench.errors import InputError
from tests.datasets.samples import notes

TOP = np.arange(30) % 3
POSTERIORS = np.eye(3)[TOP] * 0.7 + 0.1


def table(headings, labels, order=(0, 1, 2)):
    frame = pd.DataFrame(POSTERIORS, columns=headings).iloc[:, list(order)]
    return frame.assign(label=np.array(labels)[TOP]).to_csv(index=False)


def test_a_table_of_posteriors_gets_a_hint(read):
    headings = ["p0", "p1", "p2"]
    dataset = read(table(headings, [0, 1, 2]), keep=headings)
    assert not dataset.is_posteriors
    assert "posteriors=True" in notes(dataset)
    assert "posteriors" not in notes(read(table(headings, [0, 1, 2]), keep=headings, posteriors=False))


@pytest.mark.parametrize(
    ("headings", "labels", "order"),
    [
        (["p0", "p1", "p2"], [0, 1, 2], (2, 0, 1)),
        (["P(Car)", "P(Cat)", "P(Cow)"], ["car", "cat", "cow"], (1, 2, 0)),
        (["first", "second", "third"], ["a", "b", "c"], (0, 1, 2)),
    ],
)
def test_columns_go_by_their_names_and_else_by_position(read, headings, labels, order):
    dataset = read(table(headings, labels, order), posteriors=True)
    assert (dataset.is_posteriors, dataset.classes) == (True, tuple(map(str, labels)))
    assert (dataset.X.tolist(), dataset.y.tolist()) == (POSTERIORS.tolist(), TOP.tolist())


@pytest.mark.parametrize(("first", "present"), [(1, [0, 1]), (0, [1, 2]), (1, [1, 2])])
def test_labels_from_one_or_zero_with_a_class_absent(first, present):
    rows = np.isin(TOP, present)
    dataset = from_memory(POSTERIORS[rows], TOP[rows] + first, name="n", is_posteriors=True)
    assert dataset.y.tolist() == TOP[rows].tolist()


def test_labels_that_fit_both_countings_are_refused():
    with pytest.raises(InputError, match="from 0 or from 1"):
        from_memory(POSTERIORS, [1, 2] * 15, name="n", is_posteriors=True)
