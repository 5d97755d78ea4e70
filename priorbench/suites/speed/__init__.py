"""The benchmarks of the `speed` suite. Their modules import the peers, so they load only in a worker."""

from dataclasses import dataclass
from importlib import import_module

from priorbench.errors import InputError
from priorbench.results import MethodInfo, Record
from priorbench.suites.files import suggest
from priorbench.suites.methods import Method
from priorbench.suites.tasks import Batch, Output

NO_DATASET = "none"
_DOCUMENTED = ("digits-parity", "newsgroups", "madelon", "arrhythmia", "colon", "synthetic-300")
_POOLS = ("spambase", "cifar10", "cifar100")


@dataclass(frozen=True)
class Benchmark:
    function: str
    work: str
    datasets: tuple[str, ...] = (NO_DATASET,)


BENCHMARKS = {
    "ard": Benchmark("ard:against_published", "ARD fit", _DOCUMENTED),
    "ard-overhead": Benchmark("ard:against_logistic_regression", "ARD fit", _DOCUMENTED),
    "ard-step": Benchmark("ard:step_against_memory", "ARD step, 50,000 by 1000"),
    "leip": Benchmark("quantifiers:leip", "LEIP", _POOLS),
    "emq": Benchmark("quantifiers:emq", "EMQ", _POOLS),
    "emq-mlquantify": Benchmark("quantifiers:emq_against_mlquantify", "EMQ", _POOLS),
    "pacc": Benchmark("quantifiers:pacc", "PACC", ("cifar10",)),
    "kdey-ml": Benchmark("quantifiers:kdey_ml", "KDEy-ML", ("cifar10",)),
    "one-bag": Benchmark("quantifiers:one_bag", "One bag of 100", ("cifar10",)),
    "comparison": Benchmark("quantifiers:whole_comparison", "Whole comparison", ("pendigits",)),
    "leip-large-bag": Benchmark("growth:large_bag", "LEIP, one bag of 10 million"),
    "more-rows": Benchmark("growth:more_rows", "Reading and fitting 200,000 rows"),
    "more-bags": Benchmark("growth:more_bags", "LEIP task, 100,000 bags of 1000"),
    "start-up": Benchmark("start_up:start_up", "Start-up"),
}


def method_for(name: str) -> Method:
    if name not in BENCHMARKS:
        raise InputError(f"Unknown benchmark '{name}'. {suggest(name, BENCHMARKS)}")
    return Method(MethodInfo(name=name, description=BENCHMARKS[name].work, base=name))


def datasets_of(name: str) -> tuple[str, ...]:
    return BENCHMARKS[name].datasets


def run_benchmark(name: str, batch: Batch) -> Output:
    module, _, function = BENCHMARKS[name].function.partition(":")
    rows = list(getattr(import_module(f"{__name__}.{module}"), function)(batch))
    return Record(values={row.label: row.values for row in rows}, details={row.label: row.details for row in rows}), {}
