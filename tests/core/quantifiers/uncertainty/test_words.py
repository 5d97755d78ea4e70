"""The shift test on documents."""

import pickle

import numpy as np
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from priorbench import PACC
from priorbench.core.quantifiers.uncertainty.words import WordTest
from priorbench.errors import InputError

LATIN = [f"w{at} " for at in range(2000)]
CHINESE = [chr(0x4E00 + at) for at in range(2000)]


def posts(rng, topics, vocabulary=LATIN, each=1):
    """A fifth of the words are the topic's, and a fifth the author's, who writes `each` posts."""
    own = rng.integers(1000, 2000, (len(topics), 6)).repeat(each, axis=0)
    of_topic = 700 + 100 * topics.repeat(each)[:, None] + rng.integers(100, size=own.shape)
    words = np.hstack([own, of_topic, rng.zipf(1.3, (len(own), 18)) % 700])
    return np.array(["".join(vocabulary[word] for word in row) for row in words], dtype=object)


@pytest.mark.parametrize(("vocabulary", "each"), [(LATIN, 1), (CHINESE, 1), (LATIN, 4)], ids=["words", "han", "groups"])
def test_it_keeps_its_level_and_finds_a_new_topic(vocabulary, each):
    rng = np.random.default_rng(0)
    units = np.arange(600) // each
    pvalues = []
    for _ in range(20):
        topics = np.arange(300 // each) % 2
        test = WordTest(posts(rng, topics, vocabulary, each), topics.repeat(each), units[:300], 2)
        sound = rng.binomial(1, rng.random(), len(topics))
        documents = posts(rng, np.append(sound, np.where(rng.random(len(sound)) < 0.4, 2, sound)), vocabulary, each)
        pvalues.append(test.test(documents, np.split(np.arange(600), 2), units)[0])
    alarms, found = np.mean(np.less(pvalues, 0.05), axis=0)
    assert alarms <= 0.1
    assert found >= 0.8


def test_the_classes_products_leave_out_the_pairs_of_one_unit():
    documents = np.array(["aa bb", "aa bb", "Aa, cc!", "bb dd", "dd ee ff aa", ""], dtype=object)
    labels = np.array([0, 0, 0, 1, 1, 1])
    units = np.array([0, 0, 1, 1, 2, 3])
    present = CountVectorizer(binary=True).fit_transform(documents).toarray()
    points = present / np.sqrt(present.sum(axis=1, keepdims=True).clip(1))
    products = np.where(units[:, None] != units, points @ points.T, np.nan)
    slow = [[np.nanmean(products[labels == j][:, labels == k]) for k in (0, 1)] for j in (0, 1)]
    assert WordTest(documents, labels, units, 2).gram == pytest.approx(np.array(slow))


def test_a_quantifier_that_is_given_texts_tests_their_words():
    rng = np.random.default_rng(0)
    topics = np.arange(300) % 2
    fitted = PACC(make_pipeline(CountVectorizer(), LogisticRegression())).fit(list(posts(rng, topics)), topics)
    fitted = pickle.loads(pickle.dumps(fitted))
    assert fitted.shift_test(list(posts(rng, np.repeat([0, 1], [900, 100])))).pvalue > 0.05
    assert fitted.shift_test(list(posts(rng, np.arange(300) % 3))).pvalue < 0.001
    assert fitted.shift_test(["", ""]).pvalue > 0.05
    with pytest.raises(InputError, match="must be 1 documents"):
        fitted.shift_test_bags([[0.5, 0.5]], [[0]], features=np.ones((1, 3)))
