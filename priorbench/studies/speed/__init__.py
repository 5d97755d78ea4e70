"""The benchmarks of the `speed` suite. Their modules import the peers, so they load only in a worker."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

from priorbench.results import DatasetInfo, Record
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.experiment import Experiment, Output
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.methods import Candidate, variants
from priorbench.suites.spec.catalogue import MethodEntry
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import MethodSpec, SuiteSpec
from priorbench.suites.tasks import Method

NO_DATASET = "none"
_DOCUMENTED = ("digits-parity", "newsgroups", "madelon", "arrhythmia", "colon", "synthetic-300")
_POOLS = ("spambase", "cifar10", "cifar100")


@dataclass(frozen=True)
class Benchmark:
    function: str
    work: str
    datasets: tuple[str, ...] = (NO_DATASET,)

    @property
    def outputs(self) -> list[str]:
        return ["timings"]

    def run(self, experiment: Experiment) -> Output:
        module, _, function = self.function.partition(":")
        rows = list(getattr(import_module(f"{__name__}.{module}"), function)(experiment))
        values = {row.label: row.values for row in rows}
        details = {row.label: row.details for row in rows}
        return Record(values=values, details=details), {}


BENCHMARKS = {
    "ard": Benchmark("ard:against_published", "ARD fit", _DOCUMENTED),
    "ard-overhead": Benchmark("ard:against_logistic_regression", "ARD fit", _DOCUMENTED),
    "ard-step": Benchmark("ard:step_against_memory", "ARD step, 50,000 by 1000"),
    "leip": Benchmark("quantifiers:leip", "LEIP", _POOLS),
    "emq": Benchmark("quantifiers:emq", "EMQ", _POOLS),
    "emq-mlquantify": Benchmark("quantifiers:emq_against_mlquantify", "EMQ", _POOLS),
    "pacc": Benchmark("quantifiers:pacc", "PACC", ("cifar10",)),
    "kdey-ml": Benchmark("quantifiers:kdey_ml", "KDEy-ML", ("cifar10",)),
    "hdy": Benchmark("quantifiers:hdy", "HDy", ("spambase",)),
    "dys": Benchmark("quantifiers:dys", "DyS", ("spambase",)),
    "dmy": Benchmark("quantifiers:dmy", "DMy", ("cifar10",)),
    "edy": Benchmark("quantifiers:edy", "EDy", ("cifar10",)),
    "kdey-hd": Benchmark("quantifiers:kdey_hd", "KDEyHD", ("cifar10",)),
    "kdey-cs": Benchmark("quantifiers:kdey_cs", "KDEyCS", ("cifar10",)),
    "hdx": Benchmark("quantifiers:hdx", "DMx", ("pendigits",)),
    "edx": Benchmark("quantifiers:edx", "EDx", ("pendigits",)),
    "smm": Benchmark("quantifiers:smm", "SMM", ("spambase",)),
    "t50": Benchmark("quantifiers:t50", "T50", ("spambase",)),
    "max": Benchmark("quantifiers:max_threshold", "MAX", ("spambase",)),
    "x": Benchmark("quantifiers:x_threshold", "X", ("spambase",)),
    "ms": Benchmark("quantifiers:ms", "MS", ("spambase",)),
    "ms2": Benchmark("quantifiers:ms2", "MS2", ("spambase",)),
    "rlls": Benchmark("rivals:rlls", "RLLS", ("cifar10",)),
    "bayes-cc": Benchmark("rivals:bayes_cc", "BayesianCC", ("cifar10",)),
    "fm": Benchmark("rivals:fm", "FM", ("cifar10",)),
    "sord": Benchmark("rivals:sord", "SORD", ("spambase",)),
    "one-bag": Benchmark("quantifiers:one_bag", "One bag of 100", ("cifar10",)),
    "comparison": Benchmark("quantifiers:whole_comparison", "Whole comparison", ("pendigits",)),
    "command": Benchmark("whole_command:whole_command", "Whole command", ("pendigits",)),
    "grid-search": Benchmark(
        "grid_search:em_column", "Tuned EM, a published experiment", ("uci-phishing", "uci-image_seg")
    ),
    "leip-large-bag": Benchmark("growth:large_bag", "LEIP, one bag of 10 million"),
    "more-rows": Benchmark("growth:more_rows", "Reading and fitting 200,000 rows"),
    "more-bags": Benchmark("growth:more_bags", "LEIP task, 100,000 bags of 1000"),
    "start-up": Benchmark("start_up:start_up", "Start-up"),
}


class Speed(Kind):
    """Each method is a benchmark, and runs on those of the datasets that it is meant for."""

    leading_metric = "ours_seconds"
    is_open = False

    def __init__(self) -> None:
        self.catalogue = {name: MethodEntry(one.function, one.work) for name, one in BENCHMARKS.items()}

    def listed(self, spec: MethodSpec, suite: SuiteFile) -> list[Candidate]:
        return [Candidate(one.info, BENCHMARKS[one.info.entry]) for one in variants(spec, self.catalogue, "benchmark")]

    def factors(self, suite: SuiteFile) -> set[str]:
        return set()

    def applies(self, method: Method, dataset: str) -> bool:
        return dataset in BENCHMARKS[method.info.entry].datasets

    def data(self, name: str, load: Callable[[], Data]) -> Data:
        return Data(DatasetInfo(name=name)) if name == NO_DATASET else load()

    def runs_alone(self, spec: SuiteSpec) -> bool:
        return True
