"""The public classes and functions of the core document their arguments as scikit-learn does."""

import inspect
import re
from importlib import import_module

import pytest

MODULES = [
    "classifiers.adaptive",
    "classifiers.ard",
    "metrics",
    "classifiers.precomputed",
    "protocols",
    "quantifiers",
    "quantifiers.methods.matching",
    "classifiers.stack",
]


def public_objects():
    found = {}
    for module in (import_module(f"priorbench.core.{name}") for name in MODULES):
        for name, value in (vars(module) | {name: getattr(module, name) for name in dir(module)}).items():
            if name.startswith("_") or not (inspect.isclass(value) or inspect.isfunction(value)):
                continue
            is_exported = name in getattr(module, "__all__", ()) or value.__module__ == module.__name__
            is_warning = inspect.isclass(value) and issubclass(value, Warning)
            if is_exported and not is_warning:
                found[name] = value
    return [pytest.param(value, id=name) for name, value in found.items()]


def listed_parameters(docstring):
    """Return the names in the docstring's Parameters section, in order."""
    section = inspect.cleandoc(docstring).partition("Parameters\n----------\n")[2].partition("\n\n")[0]
    return re.findall(r"^(\w+) : .+\n    \S", section, re.MULTILINE)


@pytest.mark.parametrize("public", public_objects())
def test_the_docstring_describes_every_argument_in_order(public):
    assert public.__doc__
    assert listed_parameters(public.__doc__) == list(inspect.signature(public).parameters)
