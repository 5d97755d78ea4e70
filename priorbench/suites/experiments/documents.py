"""A split's documents, for the shift test."""

from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from priorbench.core.quantifiers.uncertainty.words import WordTest
from priorbench.datasets import take_rows
from priorbench.datasets.dataset import text_columns
from priorbench.suites.experiments.split import Split

_tests: WeakKeyDictionary[Split, WordTest] = WeakKeyDictionary()


def documents_of(table: pd.DataFrame) -> np.ndarray:
    """Each row's texts as one document."""
    first, *others = (table[name] for name in text_columns(table))
    return (first.str.cat(others, sep=" ") if others else first).to_numpy(object)


def word_test(split: Split) -> WordTest | None:
    """The test against the training rows' words, if they have any."""
    if split.dataset.text_column is not None and split not in _tests:
        documents = documents_of(take_rows(split.dataset.X, split.train_rows))
        _tests[split] = WordTest(documents, split.y_train, split.units, split.n_classes)
    return _tests.get(split)
