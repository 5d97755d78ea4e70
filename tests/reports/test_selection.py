"""What a report tells someone with a table of genes."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from priorbench import AdaptiveARDClassifier
from priorbench.errors import InputError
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
    assert len(written) < 6
    at = X.columns.get_indexer(written.index)
    assert written["set"].dropna().to_dict() == {"gene 3": 1, "gene 7": 2}
    np.testing.assert_allclose(written.weight, model.conditional_coef_[at], atol=1e-3)
    np.testing.assert_allclose(written[["low", "high"]], model.credible_interval()[at], atol=1e-3)
    np.testing.assert_allclose(written.inclusion_probability, model.inclusion_probability_[at], atol=1e-3)
    shares = np.mean([fit["support"] for fit in fits(results, "adaptive-ard")], axis=0)
    np.testing.assert_allclose(written.share_of_splits, shares[at])
    assert not np.delete(shares, at).any()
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


def adaptive(out, data, **options):
    options = {"methods": "adaptive-ard", "splits": 1} | options
    return run_suite("classifiers", data=data, target="ill", out=out, **options)


def test_the_conclusion_leads_with_the_sets_and_describes_a_large_one(data, tmp_path):
    twins = {f"twin {k}": data["gene 3"] + 0.01 * values for k, values in enumerate(genes(150, 7, 5).T.to_numpy())}
    results = adaptive(tmp_path, data.assign(**twins))
    assert findings(results).startswith("adaptive-ard finds 2 signals")
    assert "one of 8 features" in findings(results)
    assert "spread" not in findings(results)
    assert table(results, "sets_data")["1"]["most probable members"].endswith("and 5 more")


def test_a_spread_signal_is_said_in_words(tmp_path):
    frame = genes(200, 300)
    frame.iloc[::2, :100] += 0.4
    assert "The signal is spread over many" in findings(adaptive(tmp_path, frame.assign(ill=np.arange(200) % 2)))


def test_noise_in_several_rows_a_patient_lists_no_sure_feature(tmp_path):
    patient = np.arange(80).repeat(4)
    frame = genes(80, 100).loc[patient].reset_index(drop=True) + 0.3 * genes(320, 100, 1)
    results = adaptive(tmp_path, frame.assign(patient=patient, ill=patient % 2), group="patient")
    assert "finds no signal" in findings(results)
    assert not (pd.read_csv(results.path / "features.csv").inclusion_probability > 0.9).any()


@pytest.fixture(scope="module")
def batched():
    frame = genes(300, 20)
    effects = np.tile([-2.0, 2.0, 0.0], 100)
    is_ill = 2 * frame["gene 3"] + effects > np.random.default_rng(1).logistic(size=300)
    frame["gene 7"] += 2 * effects
    return frame.assign(batch=np.tile(list("abc"), 100), age=np.arange(300) % 47 + 20.5, ill=is_ill)


@pytest.mark.parametrize(
    "options", [{"adjust": "Age,batch"}, {"methods": {"mine": AdaptiveARDClassifier(adjust=["age", "batch"])}}]
)
def test_a_batch_that_is_adjusted_for_is_no_gene(batched, tmp_path, options):
    results = adaptive(tmp_path, batched, **options)
    assert "finds 1 signal beyond age, batch_a" in findings(results)
    assert pd.read_csv(results.path / "features.csv").query("inclusion_probability > 0.5").name.tolist() == ["gene 3"]


@pytest.mark.parametrize(
    ("suite", "options", "message"),
    [
        ("classifiers", {"adjust": "bach"}, "bach.*batch"),
        ("classifiers", {"adjust": "batch", "group": "batch"}, "set aside"),
        ("classifiers", {"adjust": [3]}, "names of columns"),
        ("quantifiers", {"adjust": "batch"}, "selecting features"),
    ],
)
def test_a_wrong_covariate_is_refused(batched, tmp_path, suite, options, message):
    with pytest.raises(InputError, match=message):
        run_suite(suite, data=batched, target="ill", out=tmp_path, **options)


@pytest.mark.parametrize("form", ["file", "blank labels", "frame", "matrix"])
def test_rows_without_labels_are_classified_by_a_fit_on_all_rows(data, tmp_path, form):
    new = genes(5, 30, seed=9)
    ids = ["007", "010", "3", "4", "5"]
    new.assign(patient=ids, **{"ill": ""} if form == "blank labels" else {}).to_csv(tmp_path / "new.csv", index=False)
    test = {"frame": new.set_axis(pd.Index(ids, name="patient")), "matrix": new.to_numpy()}.get(
        form, tmp_path / "new.csv"
    )
    results = adaptive(tmp_path / "out", data, test=test, splits=2)
    written = pd.read_csv(results.path / "predictions.csv", dtype={"patient": str}, index_col=0)
    assert written.index.tolist() == ([1, 2, 3, 4, 5] if form == "matrix" else ids)
    model = AdaptiveARDClassifier().fit(data.drop(columns="ill"), data.ill)
    assert written["class"].tolist() == model.predict(new).tolist()
    np.testing.assert_allclose(written[["probability_no", "probability_yes"]], model.predict_proba(new), atol=1e-5)
    assert len(values(results, "accuracy")) == 2
