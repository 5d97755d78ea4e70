"""The tables of `priorbench list methods`: a row for each family, and each suffix once."""

from collections.abc import Mapping

from priorbench.core.classifiers.calibration import CALIBRATIONS
from priorbench.reports.tables.table import Table
from priorbench.suites.spec.catalogue import MethodEntry

_SHARED = {
    "-CALIB": f"Calibrates the posteriors first. CALIB is one of {', '.join(CALIBRATIONS)}, as in emq-bcts",
    "-ova": "Estimates each class against the others, so that a method for two classes takes more",
}


def method_tables(catalogues: Mapping[str, Mapping[str, MethodEntry]]) -> list[Table]:
    """A table for each kind of suite, and one of the suffixes."""
    tables = []
    meanings = dict(_SHARED)
    for kind, catalogue in catalogues.items():
        suffixes: dict[str, dict[str, None]] = {}
        for name, entry in catalogue.items():
            family = entry.family or name.removesuffix("-ova")
            suffix = "-CALIB" if "calib" in entry.factors else name.removeprefix(family)
            suffixes.setdefault(family, {})[suffix] = None
            if suffix and suffix not in _SHARED:
                meanings[name] = entry.description
        rows = [[name, catalogue[name].description, " ".join(filter(None, own))] for name, own in suffixes.items()]
        tables.append(
            Table("methods", f"Methods for {kind}", ["method", "description", "suffixes"], rows, text_columns=3)
        )
    rows = [list(pair) for pair in meanings.items()]
    return [*tables, Table("methods", "Suffixes", ["suffix", "meaning"], rows, text_columns=2)]
