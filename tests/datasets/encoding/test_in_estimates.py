"""An encoder in `priorbench estimate`."""

import pickle

import pytest
from typer.testing import CliRunner

from priorbench import ShareEstimator
from priorbench.cli import app
from priorbench.errors import InputError
from tests.datasets.encoding.reviews import Meanings, reviews

QUICK = {"target": "label", "classifier": "logreg", "method": "pacc"}


def new(rows, share, seed):
    return reviews(rows, share, seed).drop(columns="label")


def test_text_beside_other_columns_is_encoded_once():
    encoder = Meanings()
    model = ShareEstimator(reviews(100), encoder=encoder, **QUICK)
    assert "1 numeric, 1 categorical (shop), 1 text (review)" in model.description
    may = new(100, 0.2, 1)
    shares = model.apply({"May": may, "again": may}).frame()
    assert shares.estimate.tolist() == pytest.approx([0.8, 0.2] * 2, abs=0.02)
    assert len(encoder.seen) == len(set(encoder.seen)) == 200


@pytest.mark.parametrize("encoder", ["maker/model", Meanings()])
def test_a_pickled_estimator_encodes_new_texts(hub, encoder):
    model = ShareEstimator(reviews(100), encoder=encoder, **QUICK)
    restored = pickle.loads(pickle.dumps(model))
    assert restored.apply(new(100, 0.9, 1)).frame().equals(model.apply(new(100, 0.9, 1)).frame())


def test_data_without_text_is_refused():
    with pytest.raises(InputError, match="no column of free text"):
        ShareEstimator(reviews(100).drop(columns="review"), encoder=Meanings(), **QUICK)


def test_the_report_advises_an_encoder_or_names_its_revision(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled = reviews(100)
    labelled.assign(review=labelled.review + " " + labelled.label)[["review", "label"]].to_csv("a.csv", index=False)
    new(50, 0.2, 1).to_csv("b.csv", index=False)
    command = ["estimate", "a.csv", "b.csv", "--classifier", "logreg", "--method", "pacc"]
    report = tmp_path / "runs" / "estimate" / "report.html"
    assert CliRunner().invoke(app, command).exit_code == 0
    assert "try --encoder sentence-transformers/all-MiniLM-L6-v2" in report.read_text()
    command += ["--encoder", "maker/model"]
    assert "has not been downloaded" in CliRunner().invoke(app, [*command, "--offline"]).output
    assert CliRunner().invoke(app, command).exit_code == 0
    assert f"maker/model@{hub.head}" in report.read_text()
    assert "try --encoder" not in report.read_text()
