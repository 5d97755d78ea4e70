"""scikit-learn 1.10 replaces logistic regression's C with alpha = 1/C. A suite means the same under every version."""

import inspect
import math
from collections.abc import Mapping
from typing import Any

from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

_OLD_AND_NEW = {LogisticRegression: ("C", "alpha"), LogisticRegressionCV: ("Cs", "alphas")}


def as_installed(factory: Any, params: Mapping[str, Any]) -> dict[str, Any]:
    """`params` as the installed scikit-learn spells them. Of two spellings the later wins, as an override should."""
    if not inspect.isclass(factory) or factory not in _OLD_AND_NEW:
        return dict(params)
    old, new = _OLD_AND_NEW[factory]
    has_alpha = new in inspect.signature(factory).parameters
    foreign, native = (old, new) if has_alpha else (new, old)
    respelt: dict[str, Any] = {}
    for key, value in params.items():
        if key == foreign:
            is_grid_size = factory is LogisticRegressionCV and isinstance(value, int)
            respelt[native] = value if is_grid_size else _reciprocal(value)
        else:
            respelt[key] = value
    if factory is LogisticRegressionCV and not has_alpha:
        respelt.setdefault("use_legacy_attributes", False)  # older versions warn unless told, and newer ones if told
    return respelt


def _reciprocal(value: Any) -> Any:
    """What is no number is left for scikit-learn to refuse."""
    if isinstance(value, list | tuple):
        return [_reciprocal(item) for item in value]
    if isinstance(value, int | float):
        return 1 / value if value else math.inf
    return value
