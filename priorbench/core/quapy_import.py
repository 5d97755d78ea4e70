"""Imports QuaPy without its side effects."""

import sys
import warnings
from importlib import import_module
from types import ModuleType


def import_quapy() -> ModuleType:
    """Import and return QuaPy, keeping the warning filters and Matplotlib's rcParams, both of which it changes."""
    if "quapy" in sys.modules:
        return import_module("quapy")
    with warnings.catch_warnings(), import_module("matplotlib").rc_context():
        return import_module("quapy")
