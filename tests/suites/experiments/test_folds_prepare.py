"""Whatever is learnt from rows, a vocabulary included, is learnt inside the fold that scores the others."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline

from priorbench import PACC, OneVsAll, StackedClassifier
from priorbench.datasets import from_memory, make_preprocessor
from priorbench.datasets.held_out_words import as_if_held_out
from priorbench.suites.experiments.data import Loaded
from priorbench.suites.experiments.experiment import Experiment
from priorbench.suites.experiments.quantification import QuantifierRecipe
from priorbench.suites.experiments.split import Setting
from priorbench.suites.experiments.splitters import FixedSplit
from priorbench.suites.identity import Seeds

LABELS = np.arange(60) % 2
WORDS = np.random.default_rng(0).integers(8, size=(60, 4)) + 4 * LABELS[:, None]
TEXTS = [f"only{row} " + " ".join(f"w{word}" for word in words) for row, words in enumerate(WORDS)]


def experiment(**setting):
    dataset = from_memory(pd.DataFrame({"text": TEXTS}), LABELS, name="posts", text_column="text")
    return Experiment(Loaded("posts", dataset), Setting(Seeds(0), FixedSplit(), **setting))


@pytest.mark.parametrize("in_folds", [True, False])
def test_validation_posteriors_are_those_of_a_pipeline_unless_a_study_prepares_once(in_folds):
    made = experiment(prepares_each_part=in_folds)
    split = made.split
    pipeline = make_pipeline(make_preprocessor(split.dataset), LogisticRegression())
    model, X = (pipeline, split.dataset.X) if in_folds else (LogisticRegression(), split.X_train)
    expected = cross_val_predict(model, X, LABELS, cv=split.folds(), method="predict_proba")
    np.testing.assert_allclose(made.posteriors(LogisticRegression()).validation(), expected)


@pytest.mark.parametrize("quantifier", [OneVsAll(PACC(LogisticRegression())), PACC(LogisticRegression(), val_split=4)])
def test_a_quantifier_with_its_own_folds_is_as_sure_of_held_out_documents_as_of_new_ones(quantifier):
    made = experiment()
    fitted = QuantifierRecipe(quantifier).fit(made).method.fitted.quantifier
    new = pd.DataFrame({"text": [text.replace("only", "new") for text in TEXTS]})
    bag = np.r_[np.tile(np.flatnonzero(LABELS == 0), 3), np.flatnonzero(LABELS == 1)]
    assert fitted.predict(made.split.prepare(new)[bag])[0] == pytest.approx(0.75, abs=0.06)


def test_only_the_words_of_a_table_are_weighted_anew():
    table = pd.DataFrame({"text": ["aa bb cc", "aa bb", "aa", "dd"], "size": [1.0, 2.0, 3.0, 5.0]})
    preprocessor = make_preprocessor(from_memory(table, [0, 1, 0, 1], name="posts", text_column="text"))
    X = preprocessor.fit_transform(table)
    weighted = as_if_held_out(X, preprocessor).toarray()
    np.testing.assert_array_equal(weighted[:, 0], X.toarray()[:, 0])
    np.testing.assert_allclose(weighted[0, 1:3], weighted[1, 1:3])  # a word of its own takes nothing from the others
    assert weighted[2, 1] == pytest.approx((1 - 0.2**2) ** -0.5)
    assert weighted[3, 4] > 0


def test_a_held_out_part_adds_no_word():
    split = experiment().split
    assert split.X_train.shape[1] == 60 + 12
    part = split.take(np.arange(40), np.arange(40, 60))
    assert part.X_train.shape[1] == part.X_test.shape[1] == 40 + 12


@pytest.mark.parametrize("in_suite", [True, False])
def test_each_of_the_stacks_folds_learns_its_own_vocabulary(in_suite, monkeypatch):
    sizes = []
    fit_transform = TfidfVectorizer.fit_transform

    def counting(self, documents, y=None):
        sizes.append(len(documents))
        return fit_transform(self, documents)

    monkeypatch.setattr(TfidfVectorizer, "fit_transform", counting)
    if in_suite:
        made = experiment()
        predicted = made.posteriors(StackedClassifier()).model().predict(made.split.X_train)
    else:
        predicted = StackedClassifier().fit(TEXTS, LABELS).predict(TEXTS)
    assert sizes == [60] + [48] * 5
    assert np.mean(predicted == LABELS) > 0.9
