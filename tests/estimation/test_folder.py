"""What the command writes, and what it leaves alone."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from priorbench.errors import InputError
from tests.estimation.customers import customers

NEW = customers(200, 0.3, 1).drop(columns="label")


@pytest.mark.parametrize("name", ["estimates.csv", "changes.csv", "report.html"])
def test_a_users_file_stops_it_before_the_fit(command, name):
    Path(name).write_text("mine")
    result = command(name, "--out", ".")
    assert (result.exit_code, Path(name).read_text()) == (2, "mine")
    assert result.stderr.startswith("Error") and "will not be overwritten" in result.stderr


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["manifest.json", "records/a.npz"], "run folder"),
        ([".priorbench-estimate.json"], "damaged"),
        ([""], "is a file"),
    ],
)
def test_other_places_are_refused(model, tmp_path, files, message):
    for name in files:
        (tmp_path / "out" / name).parent.mkdir(exist_ok=True)
        (tmp_path / "out" / name).touch()
    with pytest.raises(InputError, match=message):
        model.estimate(NEW, out=tmp_path / "out")


def test_edits_are_kept_also_in_the_folder_of_an_earlier_release(model, tmp_path):
    (tmp_path / "estimates.csv").write_text("bag,class,estimate,low,high,rows,shift_p,pcc,warning\nold")
    (tmp_path / "report.html").write_text("<title>priorbench estimate</title>")
    with pytest.warns(UserWarning, match="copied before"):
        model.estimate(NEW, out=tmp_path)
    (tmp_path / "estimates.csv").write_text("mine")
    with pytest.warns(UserWarning, match=r"estimates-2\.csv"):
        model.estimate(NEW, out=tmp_path)
    kept = {path.name: path.read_text()[-3:] for path in (tmp_path / "kept-edits").iterdir()}
    assert kept == {"estimates.csv": "old", "report.html": "le>", "estimates-2.csv": "ine"}


def test_the_order_of_classes_and_several_columns_reach_every_output(command):
    NEW.assign(month=np.tile(["Jan", "Feb"], 100), region=np.repeat(["n", "s"], 100)).to_csv("new.csv", index=False)
    result = command("new.csv", "--by", "month,region", "--order", "yes,no", "--out", "out")
    estimates = pd.read_csv("out/estimates.csv")
    assert estimates.bag[::2].tolist() == ["Jan / n", "Jan / s", "Feb / n", "Feb / s"]
    assert estimates["class"].tolist() == pd.read_csv("out/changes.csv")["class"].tolist() == ["yes", "no"] * 4
    assert not any(word in result.output.lower() for word in ("bag", "pcc", "mlpe"))
