"""Suites that compare classifiers."""

from typing import Any

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.experiments import adapter
from priorbench.suites.experiments.classification import ClassifierRecipe
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.methods import Variant, construct, require_estimator, variants
from priorbench.suites.spec.catalogue import CLASSIFIERS
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import SuiteSpec


class Classification(Kind):
    noun = "classifier"
    catalogue = CLASSIFIERS
    leading_metric = "accuracy"
    layouts = ("documented", "recovery", "scaling")
    own_keys = frozenset({"timed_against"})

    def recipe(self, variant: Variant, suite: SuiteFile) -> ClassifierRecipe:
        recipe = self.adopt(name := variant.info.name, _built(variant), suite)
        if recipe is None:
            raise InputError(f"Method '{name}' is a quantifier. Use it in a suite with kind = \"quantification\".")
        return recipe

    def adopt(self, name: str, estimator: Any, suite: SuiteFile) -> ClassifierRecipe | None:
        if adapter.is_function(estimator):
            return None
        require_estimator(name, estimator)
        return None if adapter.is_quantifier(estimator) else ClassifierRecipe(estimator, self._baseline(suite))

    def runs_alone(self, spec: SuiteSpec) -> bool:
        return spec.timed_against is not None

    def _baseline(self, suite: SuiteFile) -> Any:
        name = suite.spec.timed_against
        if name is None:
            return None
        listed = {one.info.name: one for spec in suite.spec.method for one in variants(spec, CLASSIFIERS, self.noun)}
        if name not in listed:
            raise InputError(f"{suite.path}: timed_against names no method.{suggest(name, listed)}")
        return _built(listed[name])


def _built(variant: Variant) -> Any:
    return construct(variant.entry.import_path, variant.params, variant.info.stem)
