"""A plain function of posteriors, as a quantifier."""

import inspect
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from priorbench.core.quantifiers.base.soft import SoftQuantifier
from priorbench.errors import InputError

_FORMS = "(posteriors) or (posteriors, validation_posteriors, validation_labels)"


def _takes_validation(function: Callable[..., Any], keywords: Collection[str]) -> bool:
    """Raises InputError unless the function can be called in one of the two forms."""
    signature = inspect.signature(function)
    problems = []
    for count in (3,) if "validation_posteriors" in signature.parameters else (1, 3):
        try:
            signature.bind(*range(count), **dict.fromkeys(keywords))
        except TypeError as problem:
            problems.append(problem)
        else:
            return count == 3
    raise InputError(f"a function must take {_FORMS}, and then its params by name; here: {problems[0]}")


@dataclass(eq=False, repr=False)
class FunctionQuantifier(SoftQuantifier):
    """Calls `function` on each bag's posteriors. Labels are column numbers, and `keywords` are passed on."""

    folds_on_demand = True

    function: Callable[..., Any]
    keywords: dict[str, Any]
    classifier: Any = None
    fit_classifier: bool = True
    val_split: Any = None

    def set_params(self, **params: Any) -> Self:
        """Any parameter that is not the quantifier's is the function's."""
        known = self.get_params()
        self.keywords = self.keywords | {key: value for key, value in params.items() if key not in known}
        return super().set_params(**{key: value for key, value in params.items() if key in known})

    def check_parameters(self) -> None:
        super().check_parameters()
        self.needs_validation()

    def needs_validation(self) -> bool:
        return _takes_validation(self.function, self.keywords)

    def fit_correction(self, validation: np.ndarray, labels: np.ndarray) -> None:
        self._validation = (validation, labels) if self.needs_validation() else ()

    def estimate_bag(self, rows: np.ndarray) -> Any:
        # Copies, since a function that works in place would spoil the next bag's.
        return self.function(rows, *map(np.array, self._validation), **self.keywords)
