"""The kinds of suite, by the name that a suite file gives."""

from priorbench.studies.speed import Speed
from priorbench.suites.planning.classification import Classification
from priorbench.suites.planning.kind import Kind
from priorbench.suites.planning.quantification import Quantification

KINDS: dict[str, Kind] = {"classification": Classification(), "quantification": Quantification(), "speed": Speed()}
