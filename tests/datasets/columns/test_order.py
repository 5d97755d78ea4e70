"""The order of the classes."""

import numpy as np
import pandas as pd
import pytest

from priorbench.datasets import drop_rare_classes, from_memory, memory_like, read_file, read_like
from priorbench.errors import InputError

GRADES = ("low", "medium", "high")
TEXT = "x,y\n1.5,medium\n2.5,high\n0.5,low\n1.25,medium\n2.25,high\n"


@pytest.mark.parametrize("order", [GRADES, "low,medium,high", ["Low, Medium, High"]])
def test_the_key_orders_the_classes_here_and_in_other_files(read, tmp_path, order):
    dataset = read(TEXT, order=order)
    assert (dataset.classes, dataset.y.tolist()) == (GRADES, [1, 2, 0, 1, 2])
    assert read_like(tmp_path / "data.csv", dataset.schema).y.tolist() == [1, 2, 0, 1, 2]
    assert drop_rare_classes(dataset, 2).is_ordered


def test_numbers_are_ordered_and_words_are_not(read):
    numbers = read("x,y\n1,10\n2,9\n")
    assert (numbers.is_ordered, numbers.has_declared_order) == (True, False)
    assert not read(TEXT).is_ordered
    assert read(TEXT).fingerprint != read(TEXT, order=sorted(GRADES)).fingerprint


def test_an_ordered_categorical_declares_the_order(tmp_path):
    labels = pd.Categorical(["high", "low", "high"], GRADES, ordered=True)
    frame = pd.DataFrame({"x": [0.5, 1.5, 2.5], "y": labels})
    frame.to_parquet(tmp_path / "data.parquet")
    for dataset in (
        from_memory(frame, "y", name="frame"),
        from_memory(np.eye(3), labels, name="matrix"),
        read_file(tmp_path / "data.parquet"),
    ):
        assert (dataset.classes, dataset.y.tolist(), dataset.is_ordered) == (("low", "high"), [1, 0, 1], True)
        assert "no row has 'medium'" in dataset.notes[-1]


@pytest.mark.parametrize("columns", [sorted(GRADES), GRADES])
@pytest.mark.parametrize("has_headings", [True, False])
def test_posteriors_move_with_their_classes(columns, has_headings):
    frame = pd.DataFrame(np.eye(3), columns=GRADES)[list(columns)]
    X = frame if has_headings else frame.to_numpy()
    dataset = from_memory(X, list(GRADES), name="p", is_posteriors=True, order=GRADES)
    assert dataset.X.tolist() == memory_like(X, dataset.schema).X.tolist() == np.eye(3).tolist()
    assert dataset.y.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("order", "message"), [("low,high", "lacks the class 'medium'"), ("low,Low", "more than once")]
)
def test_an_order_names_each_class_once(read, order, message):
    with pytest.raises(InputError, match=message):
        read(TEXT, order=order)
