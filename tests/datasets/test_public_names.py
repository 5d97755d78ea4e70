"""The public names of priorbench.datasets: their docstrings, and the declaration of the reader's keys."""

import inspect
import re
import subprocess
import sys

import pytest

from priorbench import datasets
from priorbench.datasets.formats.known import FORMATS
from priorbench.datasets.formats.options import Options


def public_callables():
    for name in datasets.__all__:
        public = getattr(datasets, name)
        if callable(public):
            yield public
        if inspect.isclass(public):
            for method_name, method in inspect.getmembers(public, inspect.isfunction):
                if not method_name.startswith("_"):
                    yield method


def listed_in(section, function):
    """Return the names that a section of a numpydoc docstring lists, each with a type and a description."""
    _, _, text = inspect.getdoc(function).partition(f"\n\n{section}\n{'-' * len(section)}\n")
    return re.findall(r"(?m)^\**(\w+) : .+\n    \S", text.partition("\n\n")[0])


@pytest.mark.parametrize("function", list(public_callables()), ids=lambda function: function.__qualname__)
def test_the_docstring_lists_every_argument(function):
    arguments = [name for name in inspect.signature(function).parameters if name != "self"]
    assert listed_in("Parameters", function) == arguments


def test_every_reader_key_is_documented_and_applies_to_some_format():
    assert listed_in("Other Parameters", datasets.read_file) == list(datasets.READER_KEYS)
    for name, key in datasets.READER_KEYS.items():
        assert key.default == getattr(Options(), name)
        assert any(name in one.keys for one in FORMATS.values())


def test_read_file_refuses_an_argument_that_is_no_reader_key():
    with pytest.raises(TypeError, match="unexpected keyword argument 'expected'"):
        datasets.read_file("table.csv", expected=("x",))


def test_the_reader_keys_are_imported_without_numpy():
    code = "import sys; from priorbench.datasets import READER_KEYS; assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
