"""Records and the run folder: what suites write and reports read."""

from priorbench.results.folder import RunFolder, write_atomically
from priorbench.results.manifest import DatasetInfo, Manifest, MethodInfo, Point, Section, SplitDesign, TaskEntry
from priorbench.results.record import FORMAT_VERSION, Record, Status
from priorbench.results.view import Outcome, Results, load_results

__all__ = [
    "FORMAT_VERSION",
    "DatasetInfo",
    "Manifest",
    "MethodInfo",
    "Outcome",
    "Point",
    "Record",
    "Results",
    "RunFolder",
    "Section",
    "SplitDesign",
    "Status",
    "TaskEntry",
    "load_results",
    "write_atomically",
]
