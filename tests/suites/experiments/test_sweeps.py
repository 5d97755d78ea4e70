import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

from priorbench import PCC
from priorbench.core.classifiers.logistic import CompiledLogisticRegression
from priorbench.errors import InputError
from priorbench.reports.plots.sweeps import plot_sweep
from tests.harness import values
from tests.suites.experiments.designs import CLASSIFY, QUANTIFY, blobs, dataset, plan, save, splits

UPP = 'splits = 1\nprotocol = [{ name = "upp", n_bags = 20 }]\n'


@pytest.fixture(autouse=True)
def _data(tmp_path):
    save(tmp_path, train=blobs(400, apart=0.8))


def test_a_sweep_equals_its_points_run_alone(run, tmp_path):
    methods = 'kind = "quantification"\nmethod = [{ name = "pcc" }, { name = "mlpe" }]\n'
    swept = run(f'{methods}{UPP}{dataset()}[sweep]\nbag_size = [100, 20]\nclassifier = ["logreg", "knn"]')
    table = pd.read_csv(swept.path / "results.csv").query("metric == 'mae'")
    assert table.bag_size.tolist() == [20, 100] * 3
    assert table.classifier.fillna("").tolist() == ["logreg"] * 2 + ["knn"] * 2 + [""] * 2
    assert (set(table.method), set(table.protocol)) == ({"pcc", "mlpe"}, {"upp"})
    alone = run(f'{methods}classifier = "knn"\n{UPP.replace("20", "20, bag_size = 100")}{dataset()}')
    assert values(swept, "mae", classifier="knn", bag_size=100) == values(alone, "mae", method="pcc")


def test_sweeping_the_bag_size_refits_nothing(run, monkeypatch):
    fits, fit = [], CompiledLogisticRegression.fit
    monkeypatch.setattr(CompiledLogisticRegression, "fit", lambda *given: fits.append(1) or fit(*given))
    results = run(f"{QUANTIFY}{UPP}{dataset()}[sweep]\nbag_size = [10, 20, 30, 40]")
    assert len(values(results, "mae")) == 8
    assert 0 < len(fits) <= 6


def test_training_sets_are_nested_and_the_test_rows_stay(tmp_path):
    sweep = "[sweep]\ntrain_size = [100, 40]\ntrain_prevalence = [0.5, [0.8, 0.2]]"
    found = splits(tmp_path, f"{CLASSIFY}splits = 1\n{dataset()}{sweep}")
    assert [np.bincount(split.y_train).tolist() for split in found] == [[32, 8], [20, 20], [80, 20], [50, 50]]
    assert set(found[0].train_rows) < set(found[2].train_rows)
    assert len({split.test_rows.tobytes() for split in found}) == 1


def test_every_training_prevalence_has_as_many_rows_and_the_results_say_so(run, tmp_path):
    text = f"{QUANTIFY}{UPP}{dataset()}[sweep]\ntrain_prevalence = [0.1, 0.5, 0.7]"
    [alone] = splits(tmp_path, QUANTIFY + UPP + dataset("train_prevalence = [0.9, 0.1]"))
    found = splits(tmp_path, text)
    assert found[0].train_rows.tolist() == alone.train_rows.tolist()
    assert [split.train_prevalence[1] for split in found] == pytest.approx([0.1, 0.5, 0.7], abs=0.01)
    results = run(text)
    assert values(results, "train_rows").tolist() == [len(alone.y_train)] * 6
    assert f"the same number of training rows: {len(alone.y_train)}." in results.table("mae").to_markdown()


def test_classifiers_are_swept_over_shares_of_the_training_rows(run):
    results = run(f"{CLASSIFY}splits = 2\n{dataset()}[sweep]\ntrain_size = [1.0, 0.25]")
    assert [one.record.details["train_rows"] for one in results.outcomes] == [70, 70, 280, 280]
    assert results.frame.groupby(["dataset", "train_size"]).size().index.tolist() == [("train", 0.25), ("train", 1)]


def test_a_callers_object_takes_the_swept_classifiers(tmp_path):
    sweep = '[sweep]\nclassifier = ["knn", { name = "logreg", params = { C = 0.1 } }]'
    own = {"free": PCC(), "bound": PCC(LogisticRegression())}
    [section] = plan(tmp_path, QUANTIFY + dataset() + sweep, own_methods=own, method_names=["cc"]).sections
    expected = ["cc+knn", "cc+logreg[C=0.1]", "free+knn", "free+logreg[C=0.1]", "bound"]
    assert [method.name for method in section.methods] == expected


def test_an_argument_is_swept_in_the_protocols_that_have_it(tmp_path):
    protocols = 'protocol = [{ name = "dirichlet" }, { name = "npp" }]\n[sweep]\nalpha = [10, 0.5, 2]'
    labels = list(plan(tmp_path, QUANTIFY + dataset() + protocols).batches[0].experiment.bag_sources)
    assert labels == ["dirichlet(alpha=0.5)", "dirichlet(alpha=2)", "dirichlet(alpha=10)", "npp"]


def test_each_factor_gets_a_table_and_a_plot(run):
    results = run(f"{QUANTIFY}{UPP}{dataset()}[sweep]\nbag_size = [100, 20]\ntrain_size = [50, 200]")
    table = pd.read_csv(results.path / "tables" / "suite_sweep-bag-size.csv")
    assert table.bag_size.tolist() == [20, 100]
    assert table.pcc[0] == pytest.approx(values(results, "mae", method="pcc", bag_size=20).mean(), abs=1e-4)
    [ax] = plot_sweep(results, "train_size").axes
    [line] = [line for line in ax.lines if line.get_label() == "cc"]
    assert line.get_xdata().tolist() == [50, 200]
    assert line.get_ydata()[1] == pytest.approx(values(results, "mae", method="cc", train_size=200).mean())


@pytest.mark.parametrize(
    ("head", "sweep", "message"),
    [
        (QUANTIFY, f"bag_size = {list(range(1, 201))}\nrepeats = {list(range(1, 51))}", "10,000 combinations"),
        (f"{QUANTIFY}splits = 1000\n", f"bag_size = {list(range(1, 101))}", "200,000 results"),
        (QUANTIFY, "bagsize = [5]", "Did you mean 'bag_size'"),
        (QUANTIFY, "bag_size = 5", "give a list"),
        (QUANTIFY, "bag_size = [5, 5]", "twice"),
        (QUANTIFY, "bag_size = [0]", "bag_size must be"),
        (QUANTIFY, 'bag_size = ["many"]', "valid integer"),
        (QUANTIFY, "train_size = [100, 0.5]", "mixes rows and shares"),
        (QUANTIFY, "train_size = [-1]", "'train_size' is -1"),
        (QUANTIFY, "train_size = [281]", "has 280 training rows"),
        (QUANTIFY, "train_prevalence = [0.5, [0.5, 0.5]]", "mean the same"),
        (QUANTIFY, 'classifier = ["forrest"]', "Did you mean 'forest'"),
        (CLASSIFY, 'classifier = ["forest"]', "no 'classifier' to sweep"),
    ],
    ids=range(13),
)
def test_a_wrong_sweep_is_refused(tmp_path, head, sweep, message):
    with pytest.raises(InputError, match=message):
        plan(tmp_path, f"{head}{dataset()}[sweep]\n{sweep}")


@pytest.mark.parametrize(("layout", "message"), [("uci", "no room for a"), ("recovery", "no meaning with kind")])
def test_a_layout_must_fit_the_kind_and_the_sweep(run, layout, message):
    with pytest.raises(InputError, match=message):
        run(f'{QUANTIFY}layout = "{layout}"\ndataset = [{{ name = "iris" }}]\n[sweep]\nbag_size = [5]')
