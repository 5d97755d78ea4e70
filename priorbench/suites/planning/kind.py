"""What the planner asks of a kind of suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.experiments.bags import BagSource
from priorbench.suites.experiments.data import Data
from priorbench.suites.experiments.experiment import Recipe
from priorbench.suites.planning.methods import Variant, packaged, variants
from priorbench.suites.spec.catalogue import MethodEntry
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import MethodSpec, SuiteSpec
from priorbench.suites.tasks import Method


class Kind(ABC):
    noun: str  # for one of its methods
    catalogue: Mapping[str, MethodEntry]
    leading_metric: str
    layouts: tuple[str, ...] = ()
    own_keys: frozenset[str] = frozenset()  # of a suite or its methods, which mean nothing in other kinds
    is_open = True  # to the data and methods that a run's flags bring

    @abstractmethod
    def recipe(self, variant: Variant, suite: SuiteFile) -> Recipe: ...

    def adopt(self, name: str, estimator: Any, suite: SuiteFile) -> Recipe | None:
        """The recipe for a caller's object, or None if that is not of this kind."""
        return None

    def methods(self, spec: MethodSpec, suite: SuiteFile) -> list[Method]:
        return [packaged(one.info, self.recipe(one, suite), suite) for one in variants(spec, self.catalogue, self.noun)]

    def applies(self, method: Method, dataset: str) -> bool:
        return True

    def data(self, name: str, load: Callable[[], Data]) -> Data:
        return load()

    def bag_sources(self, suite: SuiteFile, data: Data) -> dict[str, BagSource]:
        return {}

    def runs_alone(self, spec: SuiteSpec) -> bool:
        return False


def kind_of(suite: SuiteFile, kinds: Mapping[str, Kind]) -> Kind:
    """The suite's kind, after a check that its keys have a meaning there."""
    spec = suite.spec
    if spec.kind not in kinds:
        raise InputError(f"{suite.path}: unknown kind '{spec.kind}'.{suggest(str(spec.kind), kinds)}")
    kind = kinds[str(spec.kind)]
    used = spec.model_fields_set.union(*(method.model_fields_set for method in spec.method))
    misplaced = {key for other in kinds.values() for key in other.own_keys & used} - kind.own_keys
    if misplaced:
        raise InputError(f"{suite.path}: '{min(misplaced)}' has no meaning with kind = \"{spec.kind}\": remove it.")
    if spec.layout not in (None, *kind.layouts):
        advice = suggest(str(spec.layout), kind.layouts)
        raise InputError(f"{suite.path}: this 'layout' has no meaning with kind = \"{spec.kind}\".{advice}")
    return kind
