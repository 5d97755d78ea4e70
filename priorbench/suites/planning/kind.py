"""What the planner asks of a kind of suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.experiments.data import Data
from priorbench.suites.planning.cases import TRAINING_FACTORS, levels
from priorbench.suites.planning.methods import Candidate
from priorbench.suites.planning.protocols import PlannedProtocol
from priorbench.suites.spec.catalogue import MethodEntry
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import MethodSpec, SuiteSpec
from priorbench.suites.tasks import Method


class Kind(ABC):
    """Turns a suite's tables into methods and sources of bags. A suite file names one as its `kind`."""

    catalogue: Mapping[str, MethodEntry]
    leading_metric: str
    own_keys: frozenset[str] = frozenset()  # of a suite or its methods, which mean nothing in other kinds
    is_open = True  # to the data and methods that a run's flags bring
    worker_modules: tuple[str, ...] = ()  # slow imports of its tasks, which workers can begin during the planning

    @abstractmethod
    def listed(self, spec: MethodSpec, suite: SuiteFile) -> list[Candidate]:
        """The methods that one [[method]] table stands for."""

    def adopted(self, name: str, estimator: Any, suite: SuiteFile) -> list[Candidate]:
        """The methods that a caller's object stands for. There are none if it is of another kind."""
        return []

    def factors(self, suite: SuiteFile) -> set[str]:
        """Those that the suite can sweep."""
        return set(TRAINING_FACTORS)

    def applies(self, method: Method, dataset: str) -> bool:
        return True

    def data(self, name: str, load: Callable[[], Data]) -> Data:
        return load()

    def protocols(self, suite: SuiteFile, data: Data) -> list[PlannedProtocol]:
        return []

    def runs_alone(self, spec: SuiteSpec) -> bool:
        """Whether the suite's timings are its results, so that no other task may run beside its own."""
        return False


def kind_of(suite: SuiteFile, kinds: Mapping[str, Kind]) -> Kind:
    """The suite's kind, after a check that its keys and its sweep have a meaning there."""
    spec = suite.spec
    if spec.kind not in kinds:
        raise InputError(f"{suite.path}: unknown kind '{spec.kind}'.{suggest(str(spec.kind), kinds)}")
    kind = kinds[str(spec.kind)]
    used = spec.model_fields_set.union(*(method.model_fields_set for method in spec.method))
    misplaced = {key for other in kinds.values() for key in other.own_keys & used} - kind.own_keys
    if misplaced:
        raise InputError(f"{suite.path}: '{min(misplaced)}' has no meaning with kind = \"{spec.kind}\": remove it.")
    for factor, values in levels(spec.sweep).items():
        if factor not in kind.factors(suite):
            raise InputError(
                f"{suite.path}: this suite has no '{factor}' to sweep.{suggest(factor, kind.factors(suite))} "
                "To vary a method's parameter, give a list in its params."
            )
        if len(set(values)) < len(values):
            raise InputError(f"{suite.path}: in [sweep], two values of '{factor}' mean the same. Remove one.")
    return kind
