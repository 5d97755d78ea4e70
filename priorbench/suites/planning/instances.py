"""Lets an estimator that is already built stand where a suite names a class."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

from priorbench.common.wording import suggest
from priorbench.errors import InputError
from priorbench.suites.experiments import contract


def is_instance(imported: Any) -> bool:
    return hasattr(imported, "fit") and not inspect.isclass(imported)


@dataclass(frozen=True)
class Copier:
    """Called as the estimator's class would be, it gives a copy with those arguments changed."""

    estimator: Any

    @property
    def __signature__(self) -> inspect.Signature:
        """It has `classifier` if the estimator leaves that to the suite."""
        arguments = [inspect.Parameter("params", inspect.Parameter.VAR_KEYWORD)]
        if contract.shares_folds(self.estimator) and self.estimator.classifier is None:
            arguments.insert(0, inspect.Parameter("classifier", inspect.Parameter.KEYWORD_ONLY, default=None))
        return inspect.Signature(arguments)

    def __call__(self, **params: Any) -> Any:
        if contract.brings_fitted_parts(self.estimator):
            raise InputError(
                "it brings a fitted classifier or validation rows, which may overlap the test rows of the suite's "
                "splits. Pass it unfitted, or give the classifier's posteriors as the data."
            )
        estimator = copy.deepcopy(self.estimator)
        if params and hasattr(estimator, "set_params"):
            estimator.set_params(**params)
            return estimator
        if not params:
            return estimator
        # A plain class may do anything with its arguments, so it is built anew from those that it has kept.
        accepted = inspect.signature(type(estimator)).parameters
        for key in params.keys() - accepted.keys():
            raise InputError(f"it has no parameter '{key}'.{suggest(key, accepted)}")
        for key in accepted.keys() - params.keys() - vars(estimator).keys():
            raise InputError(f"it does not keep its argument '{key}' under that name. Give its class in its place.")
        return type(estimator)(**{key: params[key] if key in params else getattr(estimator, key) for key in accepted})
