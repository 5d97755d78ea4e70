"""What suites write and reports read: records, the manifest, the measures and the long table."""

from priorbench.results.factors import DatasetInfo, Level, MethodInfo, ProtocolInfo, SplitDesign
from priorbench.results.folder import RunFolder
from priorbench.results.manifest import Case, Manifest, Section, TaskEntry
from priorbench.results.record import FORMAT_VERSION, Record, Status
from priorbench.results.run import Outcome, Run

__all__ = [
    "FORMAT_VERSION",
    "Case",
    "DatasetInfo",
    "Level",
    "Manifest",
    "MethodInfo",
    "Outcome",
    "ProtocolInfo",
    "Record",
    "Run",
    "RunFolder",
    "Section",
    "SplitDesign",
    "Status",
    "TaskEntry",
]
