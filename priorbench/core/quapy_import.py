"""Imports QuaPy without its side effects."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def import_quapy() -> ModuleType:
    """Import and return QuaPy, keeping the warning filters and Matplotlib's rcParams, both of which it changes."""
    if "quapy" in sys.modules:
        return import_module("quapy")
    # QuaPy spends most of a second importing JAX before it finds that its Bayesian methods lack NumPyro.
    hidden = {"jax": None} if "jax" not in sys.modules and find_spec("numpyro") is None else {}
    sys.modules.update(hidden)  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings(), import_module("matplotlib").rc_context():
            return import_module("quapy")
    finally:
        for name in hidden:
            del sys.modules[name]
