"""Finds a suite by its path, or among the built-in ones."""

from pathlib import Path

from priorbench.studies.castano import design
from priorbench.suites.experiments.bags import PROTOCOLS
from priorbench.suites.experiments.splitters import SPLITTERS
from priorbench.suites.spec.files import SuiteFinder

SUITES = SuiteFinder(Path(__file__).with_name("built_in"))

# The publications' own splits and bags, which their suite files name.
SPLITTERS.update({"unstratified": design.Unstratified, "five-grades": design.FiveGrades})
PROTOCOLS["cuts"] = design.Cuts
