"""Small files for the tests of splits, bags and sweeps."""

import numpy as np
import pandas as pd

from priorbench.datasets import Store
from priorbench.studies.kinds import KINDS
from priorbench.studies.suite_files import SUITES
from priorbench.suites.planning.planner import make_plan
from priorbench.suites.planning.selection import Overrides, select
from priorbench.suites.planning.sources import Loader
from tests.harness import write_suite

CLASSIFY = 'kind = "classification"\nmethod = [{ name = "knn" }]\n'
QUANTIFY = 'kind = "quantification"\nmethod = [{ name = "cc" }, { name = "pcc" }]\n'


def blobs(n=300, seed=0, shares=(0.5, 0.5), apart=2.0):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), n, p=shares)
    frame = pd.DataFrame(rng.normal(size=(n, 3)) + apart * y[:, None], columns=["a", "b", "c"]).round(5)
    return frame.assign(label=y)


def replicates(patients=120, each=3, seed=0):
    """Near copies of each patient, whose label is pure noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(patients, 8)).repeat(each, axis=0) + 0.01 * rng.normal(size=(patients * each, 8))
    frame = pd.DataFrame(X, columns=list("abcdefgh")).assign(
        patient=np.char.add("P", np.arange(patients).astype(str)).repeat(each),
        label=rng.integers(2, size=patients).repeat(each),
    )
    return frame.sample(frac=1, random_state=seed)


def save(folder, **frames):
    for name, frame in frames.items():
        frame.to_csv(folder / f"{name}.csv", index=False)


def dataset(keys="", path="train.csv"):
    return f'dataset = [{{ path = "{path}", target = "label"{", " * bool(keys)}{keys} }}]\n'


def plan(folder, text, **overrides):
    suites = SUITES.load(write_suite(folder, text))
    return make_plan(select(suites, Overrides(**overrides), KINDS), Loader(Store(), lambda message: None))


def splits(folder, text, **overrides):
    return [batch.experiment.split for batch in plan(folder, text, **overrides).batches]


def write_samples(folder, frames, name="bags", shares="shares.txt"):
    (folder / name).mkdir()
    for number, frame in enumerate(frames):
        frame.drop(columns="label").to_csv(folder / name / f"{number}.txt", index=False)
    true = np.array([np.bincount(frame.label, minlength=2) / len(frame) for frame in frames])
    pd.DataFrame(true).to_csv(folder / shares, index_label="id")
    return true
