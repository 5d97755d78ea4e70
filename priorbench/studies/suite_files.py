"""Finds a suite by its path, or among the built-in ones."""

from pathlib import Path

from priorbench.suites.spec.files import SuiteFinder

SUITES = SuiteFinder(Path(__file__).with_name("built_in"))
