import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

from priorbench.datasets import CATALOGUE, Store, catalogue, make_preprocessor, take_rows
from priorbench.errors import DatasetUnavailable, InputError
from tests.datasets.samples import newsgroups_archive, notes
from tests.logistic import logistic

BUILT_IN = {
    "digits-parity": (1797, 64, 2),
    "synthetic-300": (500, 300, 2),
    "digits": (1797, 64, 10),
    "breast-cancer": (569, 30, 2),
    "wine": (178, 13, 3),
    "iris": (150, 4, 3),
    **{f"ordinal-synthetic-{size}": (50 * (size + 2000), 1, 5) for size in (50, 100, 200, 500, 1000, 2000)},
}
CLASSES = {"letter": 26, "segment": 7, "waveform": 3, "satellite": 6, "abalone": 28, "newsgroups-20": 20}
CLASSES |= dict.fromkeys(["optdigits", "pendigits", "yeast", "mnist"], 10) | {"cifar100": 100}
CLASSES |= dict.fromkeys(["cifar10", "cifar10-vgg", "cifar10-vgg-shifted"], 10)
CLASSES |= {"bike": 4, "tweets-5": 5, "autopsy": 35} | {f"uci-{row[0]}": row[3] for row in catalogue._UCI}
CLASSES |= {f"ordinal-{name}": sizes[2] for name, sizes in catalogue.ORDINAL.items()}
# From the README of ard-classifier 0.1.0: accuracy of logistic regression and of L1, and L1's feature count.
PUBLISHED = {
    "digits-parity": (91.5, 91.7, 31),
    "newsgroups": (94.9, 95.1, 268),
    "madelon": (55.6, 57.9, 313),
    "arrhythmia": (73.5, 75.7, 35),
    "colon": (73.7, 73.7, 6),
    "synthetic-300": (84.7, 94.7, 19),
}


@pytest.mark.parametrize("name", BUILT_IN)
def test_built_in_datasets_need_nothing(name):
    store = Store()
    dataset = store.load(name)
    assert (*dataset.X.shape, len(dataset.classes)) == BUILT_IN[name]
    assert store.availability(name) == store.fetch(name) == "built in"
    assert (dataset.name, dataset.citation) == (name, CATALOGUE[name].citation)
    assert pickle.loads(pickle.dumps(dataset)).fingerprint == dataset.sha256


@pytest.mark.parametrize("name", [name for name in CATALOGUE if name not in BUILT_IN])
def test_the_data_folder_holds_what_the_catalogue_says(name, data_dir):
    entry, store = CATALOGUE[name], Store(data_dir)
    dataset = store.load(name)
    assert store.availability(name) == "data folder"
    assert (dataset.X.shape, len(dataset.classes)) == (entry.shape, CLASSES.get(name, 2))
    assert dataset.source == f"data folder: {entry.file}"
    assert ("reconstruction" in dataset.caveat) if name == "colon" else not dataset.caveat
    assert ("dropped" in notes(dataset)) == (name == "electricity")


@pytest.mark.parametrize("name", PUBLISHED)
def test_the_published_baselines_come_out(name, request):
    store = Store(None if name in BUILT_IN else request.getfixturevalue("data_dir"))
    dataset = store.load(name, documented=True)
    X, X_test, y, y_test = train_test_split(dataset.X, dataset.y, test_size=0.3, random_state=42, stratify=dataset.y)
    scaler = make_preprocessor(dataset).fit(X)
    X, X_test = scaler.transform(X), scaler.transform(X_test)
    l2 = LogisticRegression(max_iter=1000).fit(X, y)
    l1 = logistic(l1_ratio=1, solver="liblinear", C=0.1, random_state=42).fit(X, y)
    one_row = 100 / len(y_test) + 0.05
    assert [100 * model.score(X_test, y_test) for model in (l2, l1)] == pytest.approx(PUBLISHED[name][:2], abs=one_row)
    assert (np.abs(l1.coef_) > 1e-6).sum() == pytest.approx(PUBLISHED[name][2], abs=2)


def test_the_published_vocabulary_does_not_depend_on_the_processor(data_dir):
    store = Store(data_dir)
    counter = CountVectorizer(stop_words="english")
    counts = counter.fit_transform(store.load("newsgroups").X["text"]).toarray().sum(axis=0)
    expected = sorted(set(counter.get_feature_names_out()[counts >= 60]) - {"molecular", "taste", "worth"})
    assert len(expected) == 1000
    assert list(store.load("newsgroups", documented=True).feature_names) == expected

    # Without its vector extensions, NumPy's default sort orders ties in another way.
    extensions = " ".join(np.show_config(mode="dicts")["SIMD Extensions"].get("found", []))
    script = "from priorbench.datasets import Store; print(*Store().load('newsgroups', documented=True).feature_names)"
    plain = os.environ | {"NPY_DISABLE_CPU_FEATURES": extensions, "PRIORBENCH_DATA": str(data_dir)}
    assert subprocess.check_output([sys.executable, "-c", script], env=plain, text=True).split() == expected


def test_only_the_documented_form_is_prepared_before_the_split(tmp_path):
    (tmp_path / "20news-bydate.tar.gz").write_bytes(newsgroups_archive())
    (tmp_path / "arrhythmia.arff").write_text(
        "@attribute a real\n@attribute b {0,1}\n@attribute class {1,2,3}\n@data\n1,0,1\n?,1,2\n5,1,3\n"
    )
    store = Store(tmp_path)
    assert np.isnan(store.load("arrhythmia").X[1, 0])
    documented = store.load("arrhythmia", documented=True)
    assert (documented.X.tolist(), documented.y.tolist()) == ([[1, 0], [3, 1], [5, 1]], [1, 0, 0])

    news = store.load("newsgroups")
    words = make_preprocessor(news)
    matrix = words.fit_transform(take_rows(news.X, np.flatnonzero(news.y == 1)))
    assert isinstance(matrix, np.ndarray)
    assert matrix.mean(axis=0) == pytest.approx(0)
    assert {"med", "the", "graphics"} & set(words.get_feature_names_out()) == {"med"}
    assert {"med", "graphics"} <= set(store.load("newsgroups", documented=True).feature_names)
    everything = store.load("newsgroups-20")
    assert sparse.issparse(make_preprocessor(everything).fit_transform(everything.X))


@pytest.mark.parametrize(
    ("name", "file", "content", "message"),
    [
        ("letter", "letter.csv.gz", b"\x1f\x8b\x08", "damaged or cut short"),
        ("newsgroups", "20news-bydate.tar.gz", newsgroups_archive()[:-6], "damaged or cut short"),
        ("newsgroups", "20news-bydate.tar.gz", newsgroups_archive(halves=["train"]), "no posts under"),
        ("newsgroups", "20news-bydate.tar.gz", newsgroups_archive(groups=["sci.med"]), "no posts of comp.graphics"),
        ("colon", "colon.csv", b"x,y\n1,a\n5,b\n3,c\n", "not the colon data"),
        ("arrhythmia", "arrhythmia.csv", b"x,y\n1,a\n5,b\n", "not the arrhythmia data"),
    ],
    ids=range(6),
)
def test_an_unusable_copy_makes_only_that_dataset_unavailable(tmp_path, name, file, content, message):
    (tmp_path / file).write_bytes(content)
    with pytest.raises(DatasetUnavailable, match=message):
        Store(tmp_path).load(name)


def test_an_absent_dataset_says_how_to_get_it():
    assert Store().availability("newsgroups") == "unavailable"
    with pytest.raises(DatasetUnavailable, match=r"priorbench fetch madelon.*madelon\.arff.*--data-dir"):
        Store().load("madelon")


def test_wrong_calls(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'letter'"):
        Store().load("leter")
    with pytest.raises(InputError, match="does not exist"):
        Store(tmp_path / "absent")
    with pytest.raises(InputError, match="positive whole number"):
        Store().load_openml(-1)


def test_the_environment_gives_the_defaults(tmp_path, monkeypatch):
    monkeypatch.setenv("PRIORBENCH_DATA", str(tmp_path))
    monkeypatch.setenv("PRIORBENCH_OFFLINE", "0")
    assert (Store().data_dir, Store().offline, Store(offline=True).offline) == (tmp_path, False, True)


@pytest.mark.parametrize("name", ["abalone", "nursery", "obesity", "shuttle"])
def test_a_uci_set_is_prepared_as_pandas_would(name, data_dir):
    table = pd.read_csv(data_dir / f"uci-{name}.csv.gz").iloc[:, 2 * (name == "shuttle") :]
    labels = table.pop(table.columns[-1])
    kept = labels.map(labels.value_counts()) >= 100
    dataset = Store(data_dir).load(f"uci-{name}", documented=True)
    np.testing.assert_allclose(dataset.X, scale(pd.get_dummies(table, drop_first=True)[kept].astype(float)), atol=1e-9)
    assert np.array_equal(dataset.y, np.unique(labels[kept], return_inverse=True)[1])
