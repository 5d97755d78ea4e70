"""What a report tells someone with a table of genes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from priorbench import AdaptiveARDClassifier
from tests.harness import run_suite, values
from tests.reports.runs import findings, table


def genes(n_rows, n_genes, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(n_rows, n_genes))).add_prefix("gene ")


@pytest.fixture(scope="module")
def data():
    frame = genes(150, 30)
    noise = np.random.default_rng(1).logistic(size=150)
    return frame.assign(ill=np.where(4 * frame["gene 3"] - 3 * frame["gene 7"] + 1.5 > noise, "yes", "no"))


@pytest.fixture(scope="module")
def results(data, tmp_path_factory):
    out = tmp_path_factory.mktemp("genes")
    return run_suite("classifiers", data=data, target="ill", methods="adaptive-ard,logreg,majority", splits=3, out=out)


def fits(results, method):
    return [one.arrays() for one in results.outcomes if one.method == method]


def test_features_csv_holds_one_fit_on_all_rows(results, data):
    written = pd.read_csv(results.path / "features.csv", index_col="name")
    assert set(written.method) == {"adaptive-ard"}
    assert list(written.index[:2]) == ["gene 3", "gene 7"]
    X = data.drop(columns="ill")
    model = AdaptiveARDClassifier().fit(StandardScaler().fit_transform(X), data.ill)
    written = written.loc[X.columns]
    np.testing.assert_allclose(written.weight, model.coef_, atol=1e-4)
    np.testing.assert_allclose(written[["low", "high"]], model.credible_interval(), atol=1e-4)
    np.testing.assert_allclose(written.inclusion_probability, model.inclusion_probability_, atol=1e-4)
    shares = np.mean([fit["support"] for fit in fits(results, "adaptive-ard")], axis=0)
    np.testing.assert_allclose(written.share_of_splits, shares)
    assert set(written["class"]) == {"yes"}


def test_the_selected_features_are_tested_alone_beside_the_majority(results, data):
    X = data.drop(columns="ill").to_numpy()
    y = (data.ill == "yes").to_numpy()
    expected = []
    for fit in fits(results, "adaptive-ard"):
        is_test = np.isin(np.arange(len(y)), fit["test_rows"])
        scaled = StandardScaler().fit(X[~is_test]).transform(X)[:, fit["support"]]
        expected.append(LogisticRegression().fit(scaled[~is_test], y[~is_test]).score(scaled[is_test], y[is_test]))
    row = table(results, "overview")["adaptive-ard"]
    assert row["accuracy of those alone"].value == pytest.approx(100 * np.mean(expected))
    assert row["majority"].value == pytest.approx(100 * values(results, "accuracy", method="majority").mean())
    assert f"score {row['accuracy of those alone']}% alone, and the majority class scores" in findings(results)
    assert "unstable" not in findings(results)


def test_the_confusion_matrix_sums_the_splits(results):
    expected = sum(metrics.confusion_matrix(fit["labels"], fit["predicted"]) for fit in fits(results, "logreg"))
    written = pd.read_csv(results.path / "tables" / "classifiers_confusion_data.csv", index_col=[0, 1])
    np.testing.assert_array_equal(written.loc["logreg"], expected)
    assert table(results, "overview")["logreg"]["sensitivity"].value == pytest.approx(
        100 * expected[1, 1] / expected[1].sum()
    )


def test_an_unstable_selection_is_in_the_conclusion(tmp_path, capsys):
    noise = genes(120, 300).assign(ill=np.arange(120) % 2)
    run_suite("classifiers", data=noise, target="ill", methods="l1", splits=3, out=tmp_path).show()
    printed = " ".join(capsys.readouterr().out.split())
    assert printed.index("The selection by l1 is unstable") < printed.index("Accuracy on held-out rows")


def test_with_three_classes_a_feature_has_its_weightiest_class(tmp_path):
    frame = genes(300, 6).assign(kind=np.tile(["a", "b", "c"], 100))
    frame.loc[frame.kind == "c", "gene 2"] += 3
    results = run_suite("classifiers", data=frame, target="kind", methods="l1", splits=1, out=tmp_path)
    first = pd.read_csv(results.path / "features.csv").iloc[0]
    assert (first["name"], first["class"]) == ("gene 2", "c")
    assert first.weight > 0
