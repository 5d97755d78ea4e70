"""What a split's rows come from."""

from dataclasses import dataclass
from typing import Any

from priorbench.datasets import Dataset, sparse_truth
from priorbench.results import DatasetInfo
from priorbench.results.factors import CLASSIFIER, ORDER, READY_MADE
from priorbench.suites.identity import Seeds
from priorbench.suites.spec.schema import SyntheticSpec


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
        super().__init__(info, dataset.fingerprint, rows, **design)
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
        seed = seeds("truth", spec.model_dump())
        sizes = spec.rows + spec.test_rows, spec.features, spec.informative
        return sparse_truth(*sizes, correlation=spec.correlation, seed=seed, name="synthetic")
