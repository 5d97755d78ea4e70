"""Compiled benchmarks for methods that learn a prior: ARD logistic regression and quantifiers."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Names load on first use, so that `priorbench --help` is instant and a classifier never pulls in QuaPy.
_EXPORTS = {
    "priorbench.api": ("run",),
    "priorbench.results": ("Results", "load_results"),
    "priorbench.core.ard": ("ARDClassifier",),
    "priorbench.core.adaptive": ("AdaptiveARDClassifier",),
    "priorbench.core.precomputed": ("PrecomputedPosteriors",),
    "priorbench.core.protocols": ("APP", "UPP", "NPP", "Dirichlet", "TweakOne"),
    "priorbench.core.quantifiers": ("LEIP", "EMQ", "CC", "PCC", "ACC", "PACC", "KDEyML", "BBSEhard", "BBSEsoft"),
    "priorbench.core.auto": ("AutoQuantifier",),
}
_MODULE_OF = {name: module for module, names in _EXPORTS.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'priorbench' has no attribute {name!r}")
    try:
        return getattr(import_module(_MODULE_OF[name]), name)
    except AttributeError as error:  # would pass for a missing name, and hide a broken installation
        raise ImportError(f"priorbench.{name} could not be loaded: {error}") from error


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
