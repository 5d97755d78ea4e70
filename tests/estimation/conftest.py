import pytest
import typer
from typer.testing import CliRunner

from priorbench import ShareEstimator
from priorbench.cli.estimate import estimate
from tests.estimation.customers import QUICK, customers


@pytest.fixture(scope="session")
def model():
    return ShareEstimator(customers(1000, 0.5, 0), **QUICK)


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    customers(600, 0.5, 0).to_csv("labelled.csv", index=False)
    app = typer.Typer()
    app.command()(estimate)
    return lambda *arguments: CliRunner().invoke(app, ["labelled.csv", *arguments, "--classifier", "logreg"])
