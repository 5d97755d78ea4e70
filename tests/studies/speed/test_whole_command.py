from types import SimpleNamespace

from priorbench.datasets import Store
from priorbench.studies.speed import quapy_script, whole_command
from tests.harness import run_suite


def test_the_script_and_the_command_make_the_same_table(monkeypatch):
    def python(program, *arguments):
        if program == "-m":
            return run_suite(arguments[2], out=arguments[4])
        return quapy_script.table(*arguments[:3], jobs=1).to_json()

    monkeypatch.setattr(whole_command, "_python", python)
    monkeypatch.setattr(whole_command, "_N_BAGS", 4)
    experiment = SimpleNamespace(split=SimpleNamespace(dataset=Store().load("breast-cancer")))
    against_script, against_fits = whole_command.whole_command(experiment)
    assert against_script.values["agrees"], against_script.details["difference"]
    assert 0 < against_fits.values["peer_seconds"] < against_fits.values["ours_seconds"]
