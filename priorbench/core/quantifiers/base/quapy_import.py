"""Imports QuaPy without its side effects."""

import sys
import warnings
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any


def import_quapy() -> ModuleType:
    """Import and return QuaPy, keeping the warning filters, which it changes. Its plots load on first use."""
    if "quapy" in sys.modules:
        return import_module("quapy")
    hidden = ["quapy.plot"]  # it imports pyplot, which takes most of a second and which no task needs
    # QuaPy spends as long on importing JAX before it finds that its Bayesian methods lack NumPyro or PyStan.
    if "jax" not in sys.modules and not (find_spec("numpyro") and find_spec("stan")):
        hidden.append("jax")
    sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
    try:
        with warnings.catch_warnings():
            quapy = import_module("quapy")
    finally:
        for name in hidden:
            del sys.modules[name]
    del quapy.plot
    quapy.__getattr__ = _plots_on_demand  # type: ignore[method-assign]
    return quapy


def _plots_on_demand(name: str) -> ModuleType:
    if name != "plot":
        raise AttributeError(f"module 'quapy' has no attribute {name!r}")
    with import_module("matplotlib").rc_context():  # QuaPy changes the rcParams
        return import_module("quapy.plot")


quapy: Any = import_quapy()
aggregative: Any = import_module("quapy.method.aggregative")
