"""Follows the recipes of docs/architecture.md: each runs in the module that it names, and is undone after."""

import re
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from priorbench import CC, EMQ, UPP, PrecomputedPosteriors, load_results
from priorbench.datasets import read_file
from tests.core.quantifiers.quantifier_twins import generated
from tests.harness import run_suite, values, write_suite

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"(?s)```py\n# in priorbench/(\S+)\.py\n(.*?)```", PAGE))
SUITE = 'kind = "quantification"\nsplits = 1\ndataset = [{ name = "wine" }]\n'


@pytest.fixture
def follow():
    with ExitStack() as undo:

        def run_recipe(module, table=None):
            names = vars(import_module(f"priorbench.{module.replace('/', '.')}"))
            undo.enter_context(patch.dict(names))
            if table:
                undo.enter_context(patch.dict(names[table]))
            exec(RECIPES[module], names)

        yield run_recipe


def run(tmp_path, methods, protocol='name = "upp", n_bags = 20'):
    text = f"{SUITE}method = [{methods}]\nprotocol = [{{ {protocol} }}]"
    return run_suite(write_suite(tmp_path, text), out=tmp_path / "out")


def test_a_metric(follow, tmp_path):
    follow("results/measures", "MEASURES")
    results = run(tmp_path, '{ name = "cc" }')
    true, estimated = results.outcomes[0].prevalences("upp")
    assert values(results, "worst_class") == pytest.approx(abs(true - estimated).max(axis=1).mean())
    assert "### Largest error of a class" in (results.path / "report.md").read_text()


def test_a_stored_run_takes_a_new_metric(follow, tmp_path):
    path = run(tmp_path, '{ name = "cc" }').path
    follow("results/measures", "MEASURES")
    results = load_results(path)
    true, estimated = results.outcomes[0].prevalences("upp")
    assert results.table("worst_class").cells[0][1].value == pytest.approx(abs(true - estimated).max(axis=1).mean())


def test_a_protocol(follow, tmp_path):
    follow("suites/experiments/bags", "PROTOCOLS")
    results = run(tmp_path, '{ name = "cc" }', 'name = "slices", bag_size = 10')
    assert results.outcomes[0].prevalences("slices")[0].shape == (5, 3)
    assert results.outcomes[0].record.factors == {"slices": {"bag_size": 10, "classifier": "logreg"}}
    assert "slices" in (results.path / "report.md").read_text()


def test_a_splitter(follow, tmp_path):
    follow("suites/experiments/splitters", "SPLITTERS")
    text = 'kind = "classification"\nsplitter = "thirds"\ndataset = [{ name = "wine" }]\nmethod = [{ name = "logreg" }]'
    results = run_suite(write_suite(tmp_path, text), out=tmp_path / "out")
    [outcome] = results.outcomes
    assert outcome.arrays()["test_rows"].tolist() == list(range(0, 178, 3))


def test_a_format(follow, tmp_path):
    follow("datasets/formats/known", "FORMATS")
    import pandas as pd

    pd.DataFrame({"x": [0.5, 1.5], "y": ["a", "b"]}).to_feather(tmp_path / "data.arrow")
    assert read_file(tmp_path / "data.arrow").X.tolist() == [[0.5], [1.5]]


def test_a_quantifier(follow, tmp_path):
    follow("core/quantifiers/methods/counting")
    follow("suites/spec/catalogue", "QUANTIFIERS")
    results = run(tmp_path, '{ name = "squared", intervals = true }, { name = "pcc" }')
    assert values(results, "mae", method="squared") < values(results, "mae", method="pcc")
    assert values(results, "coverage").size == 1


def test_a_quantifier_on_labels_can_have_intervals():
    class Bounded(CC):
        gives_intervals = True

    assert not hasattr(CC(), "interval_bags")
    sample = generated(3)
    fitted = Bounded().fit_posteriors(sample.validation, sample.labels)
    bags = UPP(200, 20).bags(sample.pool.argmax(axis=1))
    low, high = np.moveaxis(fitted.interval_bags(sample.pool, bags), -1, 0)
    estimates = fitted.aggregate_bags(sample.pool, bags)
    assert ((low <= estimates) & (estimates <= high)).all()
    assert 0.01 < (high - low).mean() < 0.6


def test_fitting_on_posteriors_equals_fitting_on_a_classifier_that_hands_them_on():
    sample = generated(3)
    direct = EMQ(calib="bcts").fit_posteriors(sample.validation, sample.labels)
    through = EMQ(PrecomputedPosteriors(), calib="bcts").fit(sample.validation, sample.labels)
    assert np.array_equal(direct.predict(sample.pool), through.predict(sample.pool))
