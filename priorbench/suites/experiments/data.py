"""What a split's rows come from."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import joblib
import numpy as np

from priorbench.datasets import Dataset, sparse_truth
from priorbench.datasets.synthetic import BATCH, planted_truth
from priorbench.results import DatasetInfo
from priorbench.results.factors import CLASSIFIER, ORDER, PLANTED, READY_MADE
from priorbench.suites.identity import Seeds
from priorbench.suites.spec.schema import PLANTING_KEYS, SyntheticSpec


class NewRows(NamedTuple):
    """Rows without labels, in the dataset's columns, each with what identifies it."""

    X: Any
    id_name: str
    ids: np.ndarray


@dataclass(frozen=True)
class Data:
    """The source of an experiment's rows. This base class has none, and serves benchmarks that make their own."""

    info: DatasetInfo
    identity: str = ""  # changes whenever the rows do
    seed_part: int = 0  # so that datasets do not share their bags' prevalences
    column: str | None = None  # its time, or else its group: what bags go by unless a protocol names another
    has_test_rows: bool = True
    samples: Any = None  # a BagSource of the samples that it is tested on
    development: Any = None  # and one of those for tuning
    covariates: tuple[str, ...] = ()  # the features that classifiers are adjusted for
    new_rows: NewRows | None = None  # which a fit on all rows classifies

    def draw(self, seeds: Seeds) -> Dataset:
        raise ValueError(f"'{self.info.name}' has no rows")


class Loaded(Data):
    """A dataset that is the same for every split."""

    def __init__(self, name: str, dataset: Dataset, **design: Any) -> None:
        shown = ("classes", "source", "sha256", "citation", "caveat", "notes", "dropped_classes")
        rows, features = dataset.X.shape
        info = DatasetInfo(name=name, rows=rows, features=features, **{key: getattr(dataset, key) for key in shown})
        if dataset.has_declared_order:
            info.outputs = [ORDER]
        if dataset.is_posteriors:
            info.factors = {CLASSIFIER: READY_MADE}
        further = design.get("covariates"), design.get("new_rows")
        super().__init__(info, dataset.fingerprint + (joblib.hash(further) if any(further) else ""), rows, **design)
        self.dataset = dataset

    def draw(self, seeds: Seeds) -> Dataset:
        return self.dataset


class Generated(Data):
    """Drawn afresh for each split, the training rows first."""

    def __init__(self, name: str, spec: SyntheticSpec) -> None:
        citation = f"Synthetic: {spec.informative} non-zero logistic weights, correlation {spec.correlation:g}"
        sizes = spec.model_dump(include={"rows", "features", "informative"})
        about: dict[str, Any] = {"source": "generated", "citation": citation, "outputs": ["true weights"]}
        super().__init__(DatasetInfo(name=name, classes=["0", "1"], **about, **sizes), repr(spec))
        self.spec = spec

    def draw(self, seeds: Seeds) -> Dataset:
        spec = self.spec
        seed = seeds("truth", spec.model_dump(exclude=PLANTING_KEYS))
        sizes = spec.rows + spec.test_rows, spec.features, spec.informative
        return sparse_truth(*sizes, correlation=spec.correlation, seed=seed, name="synthetic")


class Planted(Data):
    """Labels that are drawn afresh for each split, from a few of a real matrix's columns."""

    def __init__(self, name: str, spec: SyntheticSpec, matrix: Dataset) -> None:
        citation = f"Labels drawn from {spec.informative} columns of {matrix.name}. {matrix.citation}".strip()
        sizes = {"rows": spec.rows * spec.repeats, "features": spec.features, "informative": spec.informative}
        about: dict[str, Any] = {"source": PLANTED, "citation": citation, "caveat": matrix.caveat, **sizes}
        info = DatasetInfo(name=name, classes=["0", "1"], outputs=["true weights"], **about)
        super().__init__(info, repr(spec) + matrix.fingerprint, covariates=(BATCH,) if spec.batches else ())
        self.spec = spec
        self.X = matrix.X

    def draw(self, seeds: Seeds) -> Dataset:
        spec = self.spec
        sizes = spec.rows + spec.test_rows, spec.features, spec.informative
        design = spec.model_dump(include={"weight", "repeats", "batches"})
        return planted_truth(self.X, *sizes, seed=seeds("truth", spec.model_dump()), **design)
