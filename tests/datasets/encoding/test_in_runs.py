"""An encoder in `priorbench run`."""

import threading

import pytest
from typer.testing import CliRunner

from priorbench.cli import app
from priorbench.errors import InputError
from tests.datasets.encoding.reviews import Meanings, reviews
from tests.harness import shortcuts, values, write_suite
from tests.suites.experiments.designs import write_samples

CLASSIFY = 'kind = "classification"\nsplits = 2\nmethod = [{ name = "logreg" }]\n'


def notes(results):
    return " ".join(results.manifest.sections[0].datasets[0].notes)


def test_an_object_replaces_tfidf_and_stays_out_of_the_workers(run):
    own = {"data": reviews(120), "target": "label"}
    words = run(CLASSIFY, text_column="review", **own)
    assert values(words, "accuracy").max() < 0.75
    assert "120 labelled documents are few" in notes(words)
    model = Meanings()
    model.lock = threading.Lock()  # as in a client of a service, which cannot be pickled
    results = run(CLASSIFY, encoder=model, workers=True, jobs=1, **own)
    assert values(results, "accuracy").tolist() == [1, 1]
    assert sorted(model.seen) == sorted(own["data"].review)
    assert "by the object Meanings" in notes(results)
    assert "are few" not in notes(results)


def test_the_key_serves_test_rows_and_samples_and_records_the_revision(run, hub, tmp_path):
    def coded(frame):
        return frame.assign(label=(frame.label == "good").astype(int))

    coded(reviews(100)).to_csv(tmp_path / "train.csv", index=False)
    coded(reviews(60, seed=1)).to_csv(tmp_path / "test.csv", index=False)
    write_samples(tmp_path, [coded(reviews(20, share, seed)) for seed, share in [(2, 0.2), (3, 0.9)]])
    suite = """
        kind = "quantification"
        splits = 1
        method = [{ name = "cc" }]
        protocol = [{ name = "samples" }]
        [[dataset]]
        path = "train.csv"
        test_path = "test.csv"
        samples = "bags"
        prevalences = "shares.txt"
        encoder = "maker/model"
    """
    results = run(suite)
    assert values(results, "mae") == pytest.approx([0])
    assert len(hub.seen) == 200
    assert f"maker/model@{hub.head}" in (tmp_path / "out" / "report.md").read_text()
    assert run(suite).manifest.keys == results.manifest.keys
    assert len(hub.seen) == 200


def test_the_flag_honours_offline_and_works_with_groups(hub, tmp_path):
    reviews(120).assign(site=[at % 12 for at in range(120)]).to_csv(tmp_path / "reviews.csv", index=False)
    suite = write_suite(tmp_path, CLASSIFY + 'dataset = [{ path = "reviews.csv", target = "label" }]')
    command = ["run", str(suite), "--encoder", "maker/model", "--group", "site", "--out", str(tmp_path / "out")]
    with shortcuts():
        refused = CliRunner().invoke(app, [*command, "--offline"])
        assert refused.exit_code == 2
        assert "has not been downloaded" in refused.output
        assert CliRunner().invoke(app, command).exit_code == 0
    assert len(hub.seen) == 120


def test_data_without_text_is_refused_unless_it_is_the_catalogues(run, capsys):
    with pytest.raises(InputError, match="no column of free text"):
        run(CLASSIFY, data=reviews(60).drop(columns="review"), target="label", encoder=Meanings())
    assert not run(CLASSIFY + 'dataset = [{ name = "iris" }]', encoder=Meanings()).failures
    assert "iris has no text" in capsys.readouterr().err
