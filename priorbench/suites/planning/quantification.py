"""Suites that compare quantifiers."""

from collections.abc import Callable
from functools import partial
from typing import Any

from priorbench.errors import InputError
from priorbench.results.factors import CLASSIFIER, ORDER
from priorbench.results.measures import MEASURES
from priorbench.suites.experiments.adapter import NotApplicable
from priorbench.suites.experiments.data import Data
from priorbench.suites.planning import cases, quantifiers
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.methods import Candidate
from priorbench.suites.planning.protocols import PlannedProtocol, planned_protocols, protocol_keys
from priorbench.suites.spec.catalogue import QUANTIFIERS
from priorbench.suites.spec.files import SuiteFile
from priorbench.suites.spec.schema import MethodSpec, QuantifierDefaults, SuiteSpec
from priorbench.suites.spec.tuning_keys import MethodKeys


class Quantification(Kind):
    catalogue = QUANTIFIERS
    leading_metric = "mae"
    own_keys = frozenset(
        {"protocol", "folds", "tune", "intervals", *QuantifierDefaults.model_fields, *MethodKeys.model_fields}
    )
    worker_modules = ("priorbench.core.quantifiers.base.soft",)  # and with them QuaPy

    def listed(self, spec: MethodSpec, suite: SuiteFile) -> list[Candidate]:
        make = partial(quantifiers.listed, spec)
        return _over_classifiers(make, suite.spec) if quantifiers.uses_default_classifier(spec) else make(suite.spec)

    def adopted(self, name: str, estimator: Any, suite: SuiteFile) -> list[Candidate]:
        make = partial(quantifiers.adopted, name, estimator)
        return _over_classifiers(make, suite.spec) if quantifiers.lacks_classifier(estimator) else make(suite.spec)

    def factors(self, suite: SuiteFile) -> set[str]:
        return super().factors(suite) | {CLASSIFIER, *protocol_keys(suite)}

    def protocols(self, suite: SuiteFile, data: Data) -> list[PlannedProtocol]:
        if suite.spec.tuning.on == "development" and data.development is None:
            raise InputError(
                f"{suite.path}: {data.info.name} has no development samples to tune on. Add them to its [[dataset]], "
                "or change 'on' in [tuning]."
            )
        if ORDER in MEASURES[suite.spec.tune_by].needs:
            data.info.require_order(f'{suite.path}: tune_by = "{suite.spec.tune_by}"')
        protocols = planned_protocols(suite, data)
        if not protocols:
            raise NotApplicable("no protocol of the suite is for this number of classes")
        return protocols


def _over_classifiers(make: Callable[[QuantifierDefaults], list[Candidate]], suite: SuiteSpec) -> list[Candidate]:
    """What `make` gives with each swept classifier in place of the suite's. A method's variants come together."""
    if not suite.sweep.classifier:
        return make(suite)
    by_classifier = [
        [_swept(candidate, point) for candidate in make(suite.model_copy(update=point.values))]
        for point in cases.swept(suite.sweep, [CLASSIFIER])
    ]
    return [candidate for variants in zip(*by_classifier, strict=True) for candidate in variants]


def _swept(candidate: Candidate, point: cases.Point) -> Candidate:
    info = candidate.info
    suffix = f"+{point.levels[CLASSIFIER]}"
    changes = {
        "name": info.name + suffix,
        "factors": info.factors | point.levels,
        "in_name": info.in_name | {CLASSIFIER: suffix},
        "swept": [CLASSIFIER],
    }
    return candidate._replace(info=info.model_copy(update=changes))
