"""Suites that compare classifiers."""

from typing import Any

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.experiments import adapter, contract
from priorbench.suites.experiments.classification import ClassifierRecipe
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.methods import Candidate, Variant, construct, object_info, require_estimator, variants
from priorbench.suites.spec.catalogue import CLASSIFIERS
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import MethodSpec, SuiteSpec


class Classification(Kind):
    catalogue = CLASSIFIERS
    leading_metric = "accuracy"
    own_keys = frozenset({"timed_against"})

    def listed(self, spec: MethodSpec, suite: SuiteFile) -> list[Candidate]:
        candidates = []
        for variant in _variants(spec):
            estimator = _built(variant)
            if not _is_for_classifying(variant.info.name, estimator):
                raise InputError(
                    f"Method '{variant.info.name}' is a quantifier. Use it in a suite with kind = \"quantification\"."
                )
            candidates.append(Candidate(variant.info, ClassifierRecipe(estimator, _baseline(suite))))
        return candidates

    def adopted(self, name: str, estimator: Any, suite: SuiteFile) -> list[Candidate]:
        if not _is_for_classifying(name, estimator):
            return []
        return [Candidate(object_info(name, estimator), ClassifierRecipe(estimator, _baseline(suite)))]

    def runs_alone(self, spec: SuiteSpec) -> bool:
        return spec.timed_against is not None


def _variants(spec: MethodSpec) -> list[Variant]:
    return variants(spec, CLASSIFIERS, "classifier")


def _built(variant: Variant) -> Any:
    return construct(variant.entry.import_path, variant.params, variant.title)


def _is_for_classifying(name: str, estimator: Any) -> bool:
    if adapter.is_function(estimator):
        return False
    require_estimator(name, estimator)
    return not contract.is_quantifier(estimator)


def _baseline(suite: SuiteFile) -> Any:
    """The classifier that the suite times its fits against, if any."""
    name = suite.spec.timed_against
    if name is None:
        return None
    listed = {variant.info.name: variant for spec in suite.spec.method for variant in _variants(spec)}
    if name not in listed:
        raise InputError(f"{suite.path}: timed_against names no method.{suggest(name, listed)}")
    return _built(listed[name])
