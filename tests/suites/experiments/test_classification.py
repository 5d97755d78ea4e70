import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

import priorbench
from priorbench.errors import InputError
from priorbench.results.measures import MEASURES, Predictions
from priorbench.studies.published import published
from tests.harness import numbers, reasons, run_suite, statuses, values

PLAIN = """
    kind = "classification"
    splits = 2
    dataset = [{ name = "breast-cancer" }]
    method = [{ name = "logreg" }]
"""


def test_metrics_are_those_of_a_plain_script(run):
    X, y = load_breast_cancer(return_X_y=True)
    results = run(PLAIN)
    for outcome in results.outcomes:
        test = outcome.arrays()["test_rows"]
        train = np.setdiff1d(np.arange(len(y)), test)
        model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(X[train], y[train])
        posteriors, measured = model.predict_proba(X[test]), outcome.record.values["holdout"]
        assert len(test) == 171
        assert measured["accuracy"] == model.score(X[test], y[test])
        assert measured["log_loss"] == pytest.approx(log_loss(y[test], posteriors), rel=1e-6)
        assert measured["auc"] == pytest.approx(roc_auc_score(y[test], posteriors[:, 1]))
    first, second = (set(outcome.arrays()["test_rows"]) for outcome in results.outcomes)
    assert first != second


def test_the_frame_is_what_the_folder_holds(run):
    results = run(PLAIN)
    stored = pd.read_csv(results.path / "results.csv")
    pd.testing.assert_frame_equal(stored, results.frame, check_dtype=False)
    pd.testing.assert_frame_equal(priorbench.load_results(results.path).frame, results.frame)
    assert set(stored.status) == {"ok"}


def test_the_seed_decides_the_numbers_and_the_global_one_does_not(run, tmp_path):
    text = PLAIN.replace('{ name = "logreg" }', '{ name = "forest", params = { n_estimators = 3 } }')
    first = numbers(run(text))
    np.random.seed(99)  # noqa: NPY002
    assert numbers(run(text, fresh=True)) == first
    assert numbers(run(text, seed=1)) != first


def test_a_list_of_values_makes_a_grid(run):
    text = PLAIN.replace('name = "logreg"', 'name = "l1", params = { C = [0.01, 10], tol = [1e-3] }')
    results = run(text)
    few, many = (values(results, "n_selected", method=f"l1[C={C}]") for C in (0.01, 10))
    assert few.max() < many.min()
    assert set(run(text, methods="l1[C=10]").frame.method) == {"l1[C=10]"}


def test_many_classes_and_classifiers_without_posteriors(tmp_path):
    methods = ["l1", "ard", "adaptive-ard", "knn", {"svm": LinearSVC()}]
    results = run_suite("classifiers", datasets="wine", methods=methods, splits=1, out=tmp_path)
    assert values(results, "accuracy").min() > 0.9
    assert values(results, "auc").min() > 0.95
    assert len(values(results, "auc")) == 5
    assert not values(results, "log_loss", method="svm").size
    assert results.manifest.command == ""


def test_recovery_is_scored_against_the_true_weights(run):
    results = run("""
        kind = "classification"
        splits = 2
        dataset = [{ synthetic = { rows = 3000, features = 10, informative = 4 } }]
        method = [{ name = "logreg" }, { name = "adaptive-ard" }]
    """)
    assert values(results, "n_false_selected", method="logreg").tolist() == [6, 6]
    assert values(results, "support_f1", method="logreg") == pytest.approx(2 * 4 / (10 + 4))
    assert values(results, "support_f1", method="adaptive-ard").min() > 0.85
    first, second = (one.arrays() for one in results.outcomes if one.method == "logreg")
    assert first["coef"] == pytest.approx(first["true_coef"], abs=0.25)
    assert not np.allclose(first["true_coef"], second["true_coef"])


def test_a_file_an_array_and_a_frame_give_the_same_numbers(tmp_path):
    X, y = load_iris(return_X_y=True, as_frame=True)
    table = X.assign(Kind=y)
    table.to_csv(tmp_path / "data.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    forms = [
        {"data": tmp_path / "data.csv", "target": "kind"},
        {"data": table, "target": "Kind"},
        {"data": X.to_numpy(), "target": y.to_numpy()},
        {"datasets": {"data": (X, y)}},
    ]
    found = [numbers(run_suite("classifiers", methods="logreg", splits=2, out=tmp_path / "o", **f)) for f in forms]
    assert {key[0] for key in found[0]} == {"data"}
    assert all(other == pytest.approx(found[0]) for other in found[1:])


class SparseOnly(LogisticRegression):
    def fit(self, X, y):
        assert sparse.issparse(X)
        return super().fit(X, y)


def test_sparse_data_stays_sparse(tmp_path):
    X, y = load_iris(return_X_y=True)
    results = run_suite("classifiers", data=sparse.csr_matrix(X), target=y, methods=SparseOnly(), out=tmp_path)
    assert statuses(results) == {"sparseonly": "ok"}


def test_a_vocabulary_comes_from_the_training_rows_alone(run, tmp_path):
    rows = [f"{'good' if row % 2 else 'bad'} film word{row},{row % 2}" for row in range(40)]
    (tmp_path / "reviews.csv").write_text("\n".join(["review,label", *rows]))
    results = run(PLAIN.replace('name = "breast-cancer"', 'path = "reviews.csv", text_column = "review"'))
    assert [one.record.details["features"] for one in results.outcomes] == [3 + 28] * 2
    assert values(results, "accuracy").tolist() == [1, 1]


def test_an_unavailable_dataset_is_a_row_and_the_rest_runs(run):
    results = run(PLAIN.replace('{ name = "breast-cancer" }', '{ name = "letter" }, { name = "iris" }'))
    by_dataset = results.frame.groupby("dataset").status.unique()
    assert by_dataset.map(list).to_dict() == {"iris": ["ok"], "letter": ["unavailable"]}
    assert "priorbench fetch" in results.failures[0].record.reason


def test_a_script_is_warned_of_an_incomplete_run(tmp_path):
    with pytest.warns(UserWarning, match="1 of 1 tasks gave no result"):
        priorbench.run("classifiers", datasets="colon", methods="ard", out=tmp_path)


def test_posteriors_are_no_data_for_a_classifier(run, tmp_path):
    np.savez(tmp_path / "p.npz", probs=np.tile([[0.9, 0.1], [0.2, 0.8]], (20, 1)), labels=np.tile([0, 1], 20))
    results = run(PLAIN, data=tmp_path / "p.npz")
    assert statuses(results) == {"logreg": "not applicable"}
    assert "posteriors" in reasons(results)["logreg"]
    assert not results.failures


def test_objects_need_distinct_names_and_a_suite_of_their_kind(tmp_path):
    with pytest.raises(InputError, match="Two objects are called"):
        run_suite("quick", methods=[LinearSVC(), LinearSVC(C=2)], out=tmp_path)
    with pytest.raises(InputError, match="fits none of the suites"):
        run_suite("classifiers", methods=["ard", priorbench.EMQ()], out=tmp_path)


def test_the_documented_table_is_reproduced(data_dir, tmp_path):
    results = run_suite("documented", methods="ard,logreg,l1", data_dir=data_dir, out=tmp_path)
    records = {(one.dataset, one.method): one.record for one in results.outcomes}
    assert len(records) == 18
    for name, row in published()["documented"].items():
        for method in ("ard", "logreg", "l1"):
            record = records[name, method]
            one_row = 100 / record.details["test_rows"]
            assert 100 * record.values["holdout"]["accuracy"] == pytest.approx(row[method], abs=one_row + 0.05)
        assert records[name, "l1"].values["holdout"]["n_selected"] == pytest.approx(row["l1_features"], abs=2)
        assert records[name, "ard"].values["holdout"]["n_top_fifth"] == row["ard_features"]
    report = (tmp_path / "report.md").read_text()
    assert "18 of the 18 published accuracies" in report
    assert "reconstruction" in (tmp_path / "tables" / "documented_published.tex").read_text()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_auc_counts_ties_as_scikit_learn_does(n_classes):
    rng = np.random.default_rng(0)
    labels = rng.integers(n_classes, size=200)
    counts = 1 + rng.integers(3, size=(200, n_classes)) + np.eye(n_classes)[labels]
    scores = counts / counts.sum(axis=1, keepdims=True)
    expected = roc_auc_score(labels, scores[:, 1] if n_classes == 2 else scores, multi_class="ovr")
    assert MEASURES["auc"].value(Predictions(labels, labels, scores, scores)) == pytest.approx(expected, abs=1e-14)


class WithoutScores(LinearSVC):
    def predict(self, X):
        return np.zeros(len(X), int)

    def decision_function(self, X):
        return np.full(len(X), np.nan)


def test_scores_that_are_nan_fail_the_task(run):
    [failure] = run(PLAIN, splits=1, methods={"svm": WithoutScores()}).failures
    assert "decision_function returned NaN" in failure.record.reason
