import pandas as pd

from priorbench.studies.speed import start_up
from tests.harness import run_suite


def test_the_whole_commands_rerun_and_extend_finished_folders(monkeypatch, capsys):
    tables = []

    def command(verb, *arguments, **environment):
        if verb == "estimate":
            labelled, new = map(pd.read_csv, arguments[:2])
            tables.append((len(labelled), new.group.nunique(), "label" in new))
        if verb == "run":
            suites = [word for word in arguments if word.endswith(".toml")]
            out = arguments[arguments.index("--out") + 1]
            run_suite(*suites, out=out, splits=1, datasets="breast-cancer", methods=None if suites else "logreg")

    monkeypatch.setattr(start_up, "_command", command)
    monkeypatch.setattr(start_up, "_COMPARISON", start_up._COMPARISON.replace(", intervals = true", ""))
    monkeypatch.setattr(start_up, "_GROUPS", (3, 30))
    rows = list(start_up.start_up(None))
    assert len({row.label for row in rows}) == 9
    assert tables == [(5000, 2, False), (5000, 3, False), (5000, 30, False)]
    said = [line for line in capsys.readouterr().err.splitlines() if "tasks to run" in line]
    assert [int(line.split()[0]) for line in said] == [1, 1, 0, 5, 5, 5, 1]
