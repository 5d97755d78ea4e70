import numpy as np
import pytest

from priorbench.results.record import Record, Status
from priorbench.studies.layouts import LAYOUTS
from tests.reports.runs import bagged, store

FAILED = Record(status=Status.FAILED, reason="too few rows")
METHODS = {"classification": ("ard", "logreg"), "quantification": ("leip", "emq"), "speed": ("ard-fit",)}
OF_QUANTIFIERS = [name for name, layout in LAYOUTS.items() if layout.kind == "quantification"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reports_a_run_in_which_nothing_finished(layout, tmp_path, capsys):
    kind = LAYOUTS[layout].kind
    tasks = {("mine", method): [FAILED] for method in METHODS[kind]}
    store(tmp_path, tasks, kind=kind, layout=layout).show(details=True)
    assert "too few rows" in capsys.readouterr().out


@pytest.mark.parametrize("layout", OF_QUANTIFIERS)
def test_every_layout_reports_a_run_in_which_no_method_finished_everywhere(layout, tmp_path, capsys):
    finished = [bagged(0.1, 2, np.random.default_rng(0))]
    tasks = {("a", "leip"): [FAILED], ("a", "emq"): finished, ("b", "leip"): finished, ("b", "emq"): [FAILED]}
    store(tmp_path, tasks, kind="quantification", layout=layout).show(details=True)
    assert "too few rows" in capsys.readouterr().out
