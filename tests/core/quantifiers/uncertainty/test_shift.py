import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, make_blobs, make_classification
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from priorbench import EMQ, PACC, UPP, StackedClassifier
from priorbench.core.protocols import bag_prevalences
from priorbench.datasets import Store
from priorbench.errors import InputError
from tests.core.quantifiers.methods.auto.auto_data import calibrated


@pytest.fixture(scope="module")
def halves():
    X, y = make_classification(3000, 8, n_informative=4, n_classes=3, random_state=0)
    return X[:1500], y[:1500], X[1500:], y[1500:]


@pytest.mark.parametrize("classifier", [LogisticRegression(), KNeighborsClassifier()])
@pytest.mark.parametrize("size", [100, 20_000])
def test_it_passes_label_shift_and_fails_selection_however_large_the_bag(halves, classifier, size):
    X, y, pool, labels = halves
    fitted = PACC(classifier).fit(X, y)
    posteriors, rng = fitted.classify(pool), np.random.default_rng(0)
    selected = np.array([rng.choice(np.flatnonzero(column > np.quantile(column, 0.7)), size) for column in pool.T])
    for features in (pool, None):
        assert (
            np.mean(fitted.shift_test_bags(posteriors, UPP(size, 25).bags(labels), features=features).pvalue < 0.05)
            <= 0.08
        )
    assert (fitted.shift_test_bags(posteriors, selected, features=pool).pvalue < 0.05).all()


def test_votes_that_hide_copies_keep_the_level():
    failed = []
    for seed in range(20):
        X, y = make_classification(300, 4, n_informative=4, n_redundant=0, n_classes=3, flip_y=0.3, random_state=seed)
        rows = np.random.default_rng(seed).choice(300, 1000)
        X, pool, y, labels = train_test_split(X[rows], y[rows], test_size=0.3, random_state=0)
        fitted = PACC(KNeighborsClassifier()).fit(X, y)
        bags = np.random.default_rng(seed).choice(len(labels), (5, 2000))
        failed.append(fitted.shift_test_bags(fitted.classify(pool), bags).pvalue < 0.05)
    assert np.mean(failed) <= 0.05


def test_an_ensemble_whose_posteriors_cluster_tightly_keeps_the_level():
    X, pool, y, labels = train_test_split(*load_breast_cancer(return_X_y=True), test_size=0.3, random_state=0)
    fitted = PACC(StackedClassifier(random_state=0)).fit(X, y)
    assert np.mean(fitted.shift_test_bags(fitted.classify(pool), UPP(500, 40).bags(labels)).pvalue < 0.05) <= 0.05


def test_small_bags_of_many_classes_keep_the_level():
    X, y = make_blobs(5000, 8, centers=26, cluster_std=4.5, random_state=0)
    fitted = PACC(KNeighborsClassifier()).fit(X[:3500], y[:3500])
    bags = UPP(100, 100).bags(y[3500:])
    assert np.mean(fitted.shift_test_bags(fitted.classify(X[3500:]), bags).pvalue < 0.05) <= 0.05


def test_one_bag_agrees_with_the_batch_in_any_container_and_after_pickling(halves):
    X, y, pool, labels = halves
    bags = UPP(300, 3).bags(labels)
    fitted = PACC().fit(X, y)
    batched = fitted.shift_test_bags(fitted.classify(pool), bags, features=pool)
    for convert in (np.asarray, sparse.csr_array, pd.DataFrame):
        copy = pickle.loads(pickle.dumps(PACC().fit(convert(X), y)))
        assert copy.shift_test(convert(pool[bags[1]])) == pytest.approx([one[1] for one in batched], rel=1e-3)


def test_posteriors_alone_show_a_class_that_training_never_saw():
    rng = np.random.default_rng(0)
    labels = np.arange(2000) % 2
    sure = np.where(labels, rng.beta(20, 1, 2000), rng.beta(1, 20, 2000))
    fitted = EMQ().fit_posteriors(np.column_stack([1 - sure, sure])[:1000], labels[:1000])
    mixed = np.append(sure[1000:1300], rng.uniform(0.3, 0.7, 200))
    assert fitted.shift_test(np.column_stack([1 - sure, sure])[1000:]).pvalue > 0.05
    assert fitted.shift_test(np.column_stack([1 - mixed, mixed])).pvalue < 0.01


def test_a_classifier_that_is_surer_of_new_rows_raises_no_alarm():
    rng = np.random.default_rng(0)
    posteriors, labels = calibrated(rng, [1000] * 3, 1.5)
    remembered = (posteriors + np.eye(3)[labels]) / 2
    fitted = EMQ().fit_posteriors(posteriors[:1500], labels[:1500])
    assert fitted.shift_test(np.vstack([posteriors[1500:2200], remembered[2200:]])).pvalue > 0.05


def test_an_unseen_class_that_moves_no_single_feature_is_found():
    rng = np.random.default_rng(0)
    labels = np.arange(3000) % 2
    X = rng.normal(size=(3000, 1)) + 0.2 * rng.normal(size=(3000, 4))
    X[:, 0] = labels + rng.normal(size=3000)
    fitted = PACC().fit(X[:2000], labels[:2000])
    bag = X[2000:].copy()
    assert fitted.shift_test(bag).pvalue > 0.05
    bag[:200, 1] = rng.permutation(bag[:200, 1])
    assert fitted.shift_test(bag).pvalue < 0.001


def test_a_class_of_few_rows_raises_no_false_alarms():
    rng = np.random.default_rng(0)

    def draw(counts):
        labels = np.repeat(np.arange(3), counts)
        X = rng.normal(size=(len(labels), 8)) + 2 * np.eye(8)[labels]
        return X, softmax(2 * X[:, :3], axis=1), labels

    pvalues = []
    for _ in range(60):
        X, posteriors, labels = draw([100, 100, 6])
        fitted = EMQ().fit_posteriors(posteriors, labels, features=X)
        X, posteriors, _ = draw(rng.multinomial(500, rng.dirichlet([1, 1, 1])))
        pvalues += list(fitted.shift_test_bags(posteriors, np.arange(500)[None], features=X).pvalue)
    assert np.mean(np.less(pvalues, 0.05)) <= 0.07


def test_sound_documents_of_three_words_pass():
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 2
    texts = [" ".join(rng.choice(["aa", "bb", "cc"], 20, p=[0.5 - 0.3 * k, 0.2 + 0.3 * k, 0.3])) for k in labels]
    fitted = PACC(make_pipeline(CountVectorizer(), LogisticRegression())).fit(texts[:200], labels[:200])
    assert fitted.shift_test(texts[200:]).pvalue > 0.05


def test_what_it_lacks_is_named(halves):
    X, y, pool, _ = halves
    with pytest.raises(InputError, match="val_split=5"):
        pickle.loads(pickle.dumps(EMQ().fit(X, y))).shift_test(pool)
    fitted = PACC().fit(X, y)
    with pytest.raises(InputError, match="1500 rows of the 8 numeric columns"):
        fitted.shift_test_bags(fitted.classify(pool), [[0, 1]], features=pool[:, :3])


@pytest.mark.parametrize("name", ["waveform", "uci-mhr"])
def test_the_rates_on_real_data(data_dir, name):
    dataset, rng = Store(data_dir).load(name), np.random.default_rng(0)
    X, pool, y, labels = train_test_split(
        scale(dataset.X), dataset.y, test_size=0.4, stratify=dataset.y, random_state=7
    )
    fitted = EMQ(val_split=5).fit(X, y)
    posteriors = fitted.classify(pool)
    tops = [np.flatnonzero(column > np.median(column)) for column in np.hstack([pool, -pool]).T]
    selected = np.array([rng.choice(rows, 500) for rows in tops if len(rows) > 40])
    is_off = abs(fitted.aggregate_bags(posteriors, selected) - bag_prevalences(labels, selected)).max(axis=1) > 0.1
    assert np.mean(fitted.shift_test_bags(posteriors, selected[is_off], features=pool).pvalue < 0.05) >= 0.9
    assert np.mean(fitted.shift_test_bags(posteriors, UPP(500, 100).bags(labels), features=pool).pvalue < 0.05) <= 0.08


def test_a_classifier_that_remembers_repeated_rows_raises_no_false_alarm(data_dir):
    dataset = Store(data_dir).load("uci-phishing")
    X, pool, y, labels = train_test_split(dataset.X, dataset.y, test_size=0.4, stratify=dataset.y, random_state=0)
    fitted = PACC(StackedClassifier(random_state=0)).fit(X, y)
    assert (
        np.mean(fitted.shift_test_bags(fitted.classify(pool), UPP(2000, 25).bags(labels), features=pool).pvalue < 0.05)
        <= 0.08
    )


def test_bags_of_several_sizes_get_what_each_gets_alone(halves):
    X, y, pool, _ = halves
    fitted = PACC().fit(X, y)
    posteriors = fitted.classify(pool)
    bags = [np.arange(40), np.flatnonzero(pool[:, 0] > 0), np.arange(300) // 2]
    for options in ({"features": pool, "groups": np.arange(1500) // 3}, {}):
        alone = [fitted.shift_test_bags(posteriors, [bag], **options).statistic.item() for bag in bags]
        assert fitted.shift_test_bags(posteriors, bags, **options).statistic == pytest.approx(alone)


def test_a_feature_that_is_constant_within_groups_raises_no_false_alarm():
    rng = np.random.default_rng(0)
    groups = np.arange(800) // 8

    def draw():
        y = rng.integers(2, size=800)
        return np.column_stack([rng.normal(y[:, None], size=(800, 10)), rng.normal(size=100)[groups]]), y

    pvalues = [PACC().fit(*draw(), groups).shift_test(draw()[0], groups=groups).pvalue for _ in range(20)]
    assert np.mean(np.less(pvalues, 0.05)) <= 0.1


def test_rows_that_are_repeated_ten_times_give_no_narrower_interval():
    rng = np.random.default_rng(0)
    y = np.arange(100) % 2
    X, bag = np.split(rng.normal(size=(1100, 3)) + np.tile(y, 11)[:, None], [100])
    once, repeated = (np.diff(PACC().fit(X.repeat(n, 0), y.repeat(n)).predict_interval(bag)[1]) for n in (1, 10))
    assert repeated == pytest.approx(once, rel=0.25)
