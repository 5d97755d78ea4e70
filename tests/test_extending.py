"""Follows the recipes of docs/architecture.md: each runs in a copy of the module that it names."""

import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from priorbench import ACC, EMQ, UPP, PrecomputedPosteriors
from priorbench.datasets import read_file
from priorbench.suites.planning import planner
from tests.core.quantifiers.quantifier_twins import generated
from tests.harness import run_suite, values, write_suite

PAGE = (Path(__file__).parents[1] / "docs" / "architecture.md").read_text(encoding="utf-8")
RECIPES = dict(re.findall(r"(?s)```py\n# in priorbench/(\S+)\.py\n(.*?)```", PAGE))
SUITE = 'kind = "quantification"\nsplits = 1\ndataset = [{ name = "wine" }]\n'


@pytest.fixture
def follow(monkeypatch):
    def run_recipe(module, table=None):
        names = vars(import_module(f"priorbench.{module.replace('/', '.')}"))
        before = dict(names.get(table, {}))
        exec(RECIPES[module], scope := dict(names))
        if table:
            undo.append((names[table], before))
        return scope

    undo = []
    yield run_recipe
    for table, before in undo:
        table.clear()
        table.update(before)


def run(tmp_path, methods, protocol='name = "upp", n_bags = 20'):
    text = f"{SUITE}method = [{methods}]\nprotocol = [{{ {protocol} }}]"
    return run_suite(write_suite(tmp_path, text), out=tmp_path / "out")


def test_a_metric(follow, tmp_path):
    follow("measures", "MEASURES")
    results = run(tmp_path, '{ name = "cc" }')
    true, estimated = results.outcomes[0].prevalences("upp")
    assert values(results, "worst_class") == pytest.approx(abs(true - estimated).max(axis=1).mean())
    assert "### Largest error of a class" in (results.path / "report.md").read_text()


def test_a_protocol(follow, tmp_path):
    follow("suites/experiments/bags", "PROTOCOLS")
    results = run(tmp_path, '{ name = "cc" }', 'name = "slices", bag_size = 10')
    assert results.outcomes[0].prevalences("slices")[0].shape == (5, 3)
    assert results.outcomes[0].record.factors == {"slices": {"bag_size": 10}}
    assert "slices" in (results.path / "report.md").read_text()


def test_a_splitter(follow, tmp_path, monkeypatch):
    splitter = follow("suites/experiments/splitters")["EveryThirdRow"]
    monkeypatch.setattr(planner, "splitter_for", lambda source, spec: splitter(spec.folds))
    results = run_suite("classifiers", datasets="wine", methods="logreg", out=tmp_path)
    [outcome] = results.outcomes
    assert outcome.arrays()["test_rows"].tolist() == list(range(0, 178, 3))


def test_a_format(follow, tmp_path):
    follow("datasets/formats/known", "FORMATS")
    import pandas as pd

    pd.DataFrame({"x": [0.5, 1.5], "y": ["a", "b"]}).to_feather(tmp_path / "data.arrow")
    assert read_file(tmp_path / "data.arrow").X.tolist() == [[0.5], [1.5]]


def test_a_quantifier(follow, tmp_path, monkeypatch):
    counting = import_module("priorbench.core.quantifiers.counting")
    monkeypatch.setattr(counting, "SquaredPCC", follow("core/quantifiers/counting")["SquaredPCC"], raising=False)
    follow("suites/spec/catalogue", "QUANTIFIERS")
    results = run(tmp_path, '{ name = "squared", intervals = true }, { name = "pcc" }')
    assert values(results, "mae", method="squared") < values(results, "mae", method="pcc")
    assert values(results, "coverage").size == 1


def test_a_quantifier_on_labels_can_have_intervals():
    class Bounded(ACC):
        traits = ACC.traits._replace(offers=("intervals",))

    sample = generated(3)
    fitted = Bounded().fit_posteriors(sample.validation, sample.labels)
    bags = UPP(200, 20).bags(sample.pool.argmax(axis=1))
    (low, high), estimates = fitted.interval_bags(sample.pool, bags).T, fitted.aggregate_bags(sample.pool, bags).T
    assert ((low <= estimates) & (estimates <= high)).all()
    assert 0.01 < (high - low).mean() < 0.6


def test_fitting_on_posteriors_equals_fitting_on_a_classifier_that_hands_them_on():
    sample = generated(3)
    direct = EMQ(calib="bcts").fit_posteriors(sample.validation, sample.labels)
    through = EMQ(PrecomputedPosteriors(), calib="bcts").fit(sample.validation, sample.labels)
    assert np.array_equal(direct.predict(sample.pool), through.predict(sample.pool))
