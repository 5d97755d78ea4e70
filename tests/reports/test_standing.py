"""What the conclusion and the main table say of the winner, and of the user's methods."""

import numpy as np
import pytest

from priorbench.reports import plot_diagonal
from priorbench.reports.plots.style import styles
from priorbench.results import MethodInfo, Record, Status
from tests.reports.runs import bagged, scored, store, table

NOT_APPLICABLE = [Record(status=Status.NOT_APPLICABLE, reason="two classes only")] * 5


def with_errors(folder, errors, splits=5):
    """`errors` maps (dataset, method) to an MAE, or to None where the method does not apply."""
    rng = np.random.default_rng(0)

    def output(error):
        record, arrays = bagged(0.1, 3, rng)
        record.values["upp"] |= dict.fromkeys(("mae", "mrae"), error * rng.uniform(0.99, 1.01))
        return record, arrays

    tasks = {key: NOT_APPLICABLE if e is None else [output(e) for _ in range(splits)] for key, e in errors.items()}
    return store(folder, tasks, kind="quantification")


def conclusion(results):
    return " ".join(results._report.chapters[0].conclusion)


@pytest.mark.parametrize("exact", [{}, {("pure", "emq"): 0.3, ("pure", "pacc"): 1e-9}])
def test_the_bold_mean_is_the_winner_of_the_conclusion(tmp_path, exact):
    errors = {("easy", "emq"): 0.001, ("easy", "pacc"): 0.004, ("hard", "emq"): 0.2, ("hard", "pacc"): 0.1}
    results = with_errors(tmp_path, errors | exact)
    rows = table(results, "mae")
    assert conclusion(results).startswith("emq has the lowest MAE")
    assert rows["mean"]["pacc"].value < rows["mean"]["emq"].value
    assert [(row, name) for row in rows if "mean" in row for name, cell in rows[row].items() if cell.is_best] == [
        ("geometric mean", "emq")
    ]
    assert rows["geometric mean"]["emq"].value == pytest.approx(np.sqrt(0.001 * 0.2), rel=0.01)


@pytest.mark.parametrize(("splits", "is_tested"), [(2, False), (5, True)])
def test_only_a_tested_table_explains_arrows(tmp_path, splits, is_tested):
    results = with_errors(tmp_path, {("d", "emq"): 0.01, ("d", "cc"): 0.1}, splits)
    assert ("↑ is significantly better than cc" in str(results.table(against="cc"))) == is_tested


def test_a_third_place_is_in_the_conclusion(tmp_path):
    results = with_errors(tmp_path, {("d", "cc"): 0.2, ("d", "mine"): 0.1, ("d", "emq"): 0.01, ("d", "pacc"): 0.02})
    assert "Your mine is 3rd of 4 by MAE. emq has 0.01" in conclusion(results)


def test_a_classifier_has_its_place_too(tmp_path):
    levels = {"mine": 0.7, "ard": 0.9, "logreg": 0.8}
    results = store(tmp_path, {("d", name): scored(at + np.arange(5) / 100) for name, at in levels.items()})
    assert "Your mine is 3rd of 3 by accuracy. ard has 92.0%, against 72.0% for mine" in conclusion(results)
    assert list(table(results, "overview")) == ["ard", "logreg", "mine"]


def test_a_method_for_some_datasets_is_placed_on_those(tmp_path):
    errors = {("a", "emq"): 0.02, ("a", "mine"): 0.01, ("b", "emq"): 0.02, ("b", "mine"): None}
    assert "Your mine is 1st of 2 by MAE on the 1 dataset that" in conclusion(with_errors(tmp_path, errors))


def test_a_method_without_results_has_no_place(tmp_path):
    results = with_errors(tmp_path, {("d", "emq"): 0.02, ("d", "cc"): 0.1, ("d", "mine"): None})
    assert "no complete result to rank your mine" in conclusion(results)


def test_a_table_of_one_dataset_is_sorted_and_lacks_what_does_not_apply(tmp_path):
    results = with_errors(tmp_path, {("d", "cc"): 0.2, ("d", "ms"): None, ("d", "emq"): 0.01, ("d", "pacc"): 0.02})
    main = results._report.chapters[0].main_table
    assert main.columns == results.table().columns == ["dataset", "emq", "pacc", "cc"]
    assert "Not applicable here: ms." in main.caption
    assert results.table(methods=["cc", "emq"]).columns == ["dataset", "cc", "emq"]


def test_the_diagonal_shows_the_class_on_which_the_methods_differ(tmp_path):
    rng = np.random.default_rng(0)
    record, arrays = bagged(0.1, 4, rng)
    true = rng.dirichlet([0.3, 2, 2, 2], 40)  # the first class varies most
    moved = true + true[:, [2]] * [0, 0.25, -0.5, 0.25]
    tasks = {
        ("d", name): [(record, arrays | {"true_0": true, "estimated_0": estimated})]
        for name, estimated in (("emq", true), ("cc", moved))
    }
    results = store(tmp_path, tasks, kind="quantification", classes="abcd")
    assert plot_diagonal(results).axes[0].get_xlabel() == "true prevalence of ‘c’"


@pytest.mark.parametrize(("own", "others"), [(2, 0), (4, 1), (6, 1), (9, 1)])
def test_each_of_the_users_methods_has_its_own_colour(tmp_path, own, others):
    results = with_errors(tmp_path, {("d", "emq"): 0.1})
    section = results.manifest.sections[0]
    section.methods = section.methods[:others] + [MethodInfo(name=f"m{at}", is_own=True) for at in range(own)]
    assert len({style["color"] for style in styles(results).values()}) == own + others
