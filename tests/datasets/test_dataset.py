"""Data from Python, generated data, rare classes and preprocessing."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from priorbench.datasets import drop_rare_classes, from_memory, make_preprocessor, sparse_truth, take_rows
from priorbench.errors import InputError
from tests.datasets.samples import notes
from tests.logistic import logistic

X = np.array([[1.0, 0], [3, 2], [np.nan, 4], [100, 0]])
Y = ["b", "a", "b", "a"]
MIXED = pd.DataFrame({"x": X[:, 0], "town": ["Bern", "Oslo", None, "Rome"], "says": ["so good", "so bad", None, "new"]})


def test_every_container_gives_the_same_dataset():
    frame = pd.DataFrame(X, index=[7, 5, 3, 1])
    same = [
        (X.tolist(), Y),
        (np.asfortranarray(X, dtype=np.float32), np.array(Y)[:, None]),
        (X.astype(object), pd.Categorical(Y)),
        (np.ma.masked_equal(np.nan_to_num(X, nan=-1), -1), Y),
        (frame, pd.Series(Y)),
        (frame.assign(Label=Y), "label"),
        (frame.rename(columns={0: "y"}), Y),
    ]
    assert {from_memory(*data, name="n").fingerprint for data in same} == {from_memory(X, Y, name="m").fingerprint}
    sparse_frame = pd.DataFrame(np.eye(4)).astype(pd.SparseDtype(float, 0))
    assert from_memory(sparse_frame, Y, name="n").fingerprint == from_memory(sparse.eye(4), Y, name="n").fingerprint


def test_the_fingerprint_follows_the_content_and_the_data_is_copied():
    values = X.copy()
    dataset = from_memory(values, Y, name="n")
    values[0, 0] = 2
    mixed = from_memory(MIXED, Y, name="n", text_column="says")
    different = [
        replace(dataset),
        from_memory(values, Y, name="n"),
        from_memory(X, Y[::-1], name="n"),
        replace(dataset, classes=("a", "c")),
        replace(dataset, is_posteriors=True),
        mixed,
        replace(mixed, dense_vocabulary=5),
        from_memory(MIXED.replace("new", "old"), Y, name="n", text_column="says"),
    ]
    assert len({each.fingerprint for each in different}) == len(different)


def test_a_list_of_documents_is_a_text_column():
    assert from_memory(["so good", "so bad"] * 2, Y, name="n").text_column == "text"


@pytest.mark.parametrize(
    ("features", "labels", "options", "message"),
    [
        (X.T, Y, {}, "2 rows, but there are 4 labels"),
        (X[:, 0], Y, {}, "rows × features"),
        (X, np.eye(4), {}, "argmax"),
        (X, "label", {}, "not a DataFrame"),
        (X, Y, {"text_column": "says"}, "needs a DataFrame"),
        (X * 1j, Y, {}, "real numbers"),
        ([[1, 2], [3]], Y[:2], {}, "differ in length"),
        (X, [0.1, 0.2, 0.3, 0.4], {}, "continuous"),
        (np.where(X == 4, np.inf, X), Y, {}, "infinite value in row 2"),
        (sparse.csr_matrix(np.where(X == 4, np.inf, X)), Y, {}, "infinite value in row 2"),
        (MIXED, pd.Series(Y, index=[3, 2, 1, 0]), {}, "different orders"),
        (pd.DataFrame({"v": [1, 2]}), pd.Series([["a"], ["a", "b"]]), {}, "several values"),
        ([[0.5, 0.5], [2, -1]], [0, 1], {"is_posteriors": True}, "row 1 .* softmax"),
        ([[0.5, 0.5], [np.nan, 1]], [0, 1], {"is_posteriors": True}, "row 1"),
        (np.eye(3)[:2], ["a", "b"], {"is_posteriors": True}, "column numbers 0 to 2"),
    ],
)
def test_unusable_data(features, labels, options, message):
    with pytest.raises(InputError, match=f"^mine: .*{message}"):
        from_memory(features, labels, name="mine", **options)


@pytest.mark.parametrize("labels", [[0, 1, 2], [1, 2, 3], [-1, 2, 10], [0.0, 1.0, 2.0], ["B", "C", "a"]])
def test_column_k_of_posteriors_is_class_k(labels):
    assert from_memory(np.eye(3), labels, name="n", is_posteriors=True).y.tolist() == [0, 1, 2]
    named = pd.DataFrame(np.eye(3), columns=[f"c{k}" for k in (2, 0, 1)]).assign(y=["c2", "c0", "c1"])
    dataset = from_memory(named, "y", name="n", is_posteriors=True)
    assert dataset.X.argmax(axis=1).tolist() == dataset.y.tolist() == [2, 0, 1]


def test_posteriors_that_contradict_their_labels_are_remarked():
    assert "order of the columns" in notes(from_memory(np.eye(3)[1:], [0, 1], name="n", is_posteriors=True))


@pytest.mark.parametrize("container", [np.array, sparse.csr_matrix, lambda X: pd.DataFrame(X).assign(town="Bern")])
def test_rare_classes_are_dropped_and_named(container):
    dataset = from_memory(container(np.arange(5.0)[:, None]), list("cbaca"), name="n")
    smaller = drop_rare_classes(dataset, 2)
    assert (smaller.classes, smaller.y.tolist()) == (("a", "c"), [1, 0, 1, 0])
    values = make_preprocessor(smaller, scale=False).fit_transform(smaller.X)
    assert sparse.csr_matrix(values).toarray()[:, 0].tolist() == [0, 2, 3, 4]
    assert "b (1 row)" in smaller.notes[-1]
    assert (smaller.sha256, drop_rare_classes(dataset, 1)) == (dataset.sha256, dataset)
    with pytest.raises(InputError, match="fewer than two classes"):
        drop_rare_classes(dataset, 3)


def test_dropping_a_class_renormalises_posteriors():
    posteriors = [[0.6, 0.2, 0.2], [0, 1, 0], [0, 1, 0], [0.1, 0.5, 0.4], [0, 0, 1]]
    smaller = drop_rare_classes(from_memory(posteriors, [0, 0, 1, 2, 2], name="n", is_posteriors=True), 2)
    np.testing.assert_allclose(smaller.X, [[0.75, 0.25], [0.5, 0.5], [0.2, 0.8], [0, 1]])
    np.testing.assert_array_equal(make_preprocessor(smaller).fit_transform(smaller.X), smaller.X)
    assert "2 ready-made posteriors" in smaller.describe()


def test_preprocessing_learns_from_the_training_rows_alone():
    dataset = from_memory(MIXED.drop(columns="says"), Y, name="n")
    transformer = pickle.loads(pickle.dumps(clone(make_preprocessor(dataset)))).fit(take_rows(dataset.X, [0, 1]))
    assert transformer.transform(take_rows(dataset.X, [2, 3, 1])).tolist() == [[0, 0, 0], [98, 0, 0], [1, 0, 1]]
    assert transformer.get_feature_names_out().tolist() == ["x", "town_Bern", "town_Oslo"]


def test_numeric_data_keeps_its_names_and_width():
    dataset = from_memory(pd.DataFrame(X, columns=["p", "q"]), Y, name="n")
    transformer = pickle.loads(pickle.dumps(clone(make_preprocessor(dataset)))).fit(dataset.X[[2]])
    assert transformer.transform(dataset.X).shape == (4, 2)
    assert transformer.get_feature_names_out().tolist() == ["p", "q"]


def test_sparse_data_is_scaled_without_centring():
    dataset = from_memory(sparse.csr_matrix(X), Y, name="n")
    scaled = make_preprocessor(dataset).fit_transform(dataset.X)
    assert scaled.nnz == dataset.X.nnz
    assert scaled.toarray().std(axis=0) == pytest.approx(1)


def test_text_beside_other_columns_stays_sparse_and_works_in_folds():
    dataset = from_memory(pd.concat([MIXED] * 3), Y * 3, name="n", text_column="says")
    transformer = make_preprocessor(dataset)
    assert transformer.fit_transform(take_rows(dataset.X, [0, 1, 2])).format == "csr"
    assert transformer.get_feature_names_out()[-3:].tolist() == ["word__bad", "word__good", "word__so"]
    model = make_pipeline(transformer, logistic(C=100))
    assert cross_val_score(model, dataset.X, dataset.y, cv=3).tolist() == [1, 1, 1]


def test_many_levels_are_encoded_sparsely():
    dataset = from_memory(pd.DataFrame({"town": [f"t{n}" for n in range(1200)] * 3}), [0, 1] * 1800, name="n")
    assert make_preprocessor(dataset).fit_transform(dataset.X).nnz == 3600


@pytest.mark.parametrize("correlation", [0.0, 0.5, -0.8])
def test_sparse_truth_has_the_stated_distribution(correlation):
    dataset = sparse_truth(60_000, 8, 4, correlation=correlation, seed=1, name="n")
    lags = np.abs(np.subtract.outer(np.arange(8), np.arange(8)))
    np.testing.assert_allclose(np.cov(dataset.X.T), correlation**lags, atol=0.03)
    sizes = np.abs(dataset.true_coef[dataset.true_coef != 0])
    assert len(sizes) == 4
    assert 0.5 <= sizes.min() <= sizes.max() <= 1.5
    fitted = logistic(C=1e6).fit(dataset.X, dataset.y)
    np.testing.assert_allclose(fitted.coef_[0], dataset.true_coef, atol=0.08)


def test_sparse_truth_follows_its_seed():
    first, again, other = (sparse_truth(50, 9, 0, seed=seed, name="n") for seed in (1, 1, 2))
    assert first.fingerprint == again.fingerprint != other.fingerprint
    assert not first.true_coef.any()


@pytest.mark.parametrize(("sizes", "correlation"), [((9, 3, 4), 0), ((9, 3, 1), 1), ((10**6, 10**6, 1), 0)])
def test_sparse_truth_refuses_impossible_settings(sizes, correlation):
    with pytest.raises(InputError):
        sparse_truth(*sizes, correlation=correlation, seed=0, name="n")
