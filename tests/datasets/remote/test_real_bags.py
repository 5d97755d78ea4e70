"""The tweets, autopsies and mosquitoes, from files in their upstream form."""

import hashlib
from dataclasses import replace

import numpy as np
import pandas as pd
import rdata

from priorbench.datasets import CATALOGUE, Store
from priorbench.datasets import store as store_module


def loaded(name, folder, monkeypatch):
    """The dataset from the upstream files in `folder`, whatever their hashes."""
    entry = CATALOGUE[name]
    files = tuple(
        one._replace(sha256=hashlib.sha256((folder / one.name).read_bytes()).hexdigest()) for one in entry.origin.files
    )
    monkeypatch.setattr(store_module, "CATALOGUE", {name: replace(entry, origin=replace(entry.origin, files=files))})
    return Store(folder, offline=True, cache_dir=folder / "cache").load(name)


def test_tweets_lose_links_and_users_and_keep_their_quotes(tmp_path, monkeypatch):
    for part in ("train", "dev", "devtest", "test"):
        lines = f'1\t{part} a\tpositive\t"so @you  é http://t.co/x good\t\n2\t{part} b\tnegative\tbad, "{part}"\n\n'
        (tmp_path / f"twitter-2016{part}-BD.tsv").write_text(lines, encoding="utf-8")
    dataset = loaded("tweets-2", tmp_path, monkeypatch)
    assert dataset.X["text"].tolist()[:2] == ['"so é good', 'bad, "dev"']
    assert dataset.aside["part"].tolist()[::2] == ["dev", "devtest", "test", "train"]
    assert (dataset.aside["topic"][-1], dataset.y.tolist()) == ("train b", [1, 0] * 4)


def test_mosquitoes_keep_no_column_that_gives_the_class_away(tmp_path, monkeypatch):
    scores = ["baseline_p", *(f"{context}_p" for context in range(1, 7))]
    table = pd.DataFrame(np.random.default_rng(0).random((6, 7)), columns=scores)
    table = table.assign(actual_y=["AA", "CQ"] * 3, actual_context=range(1, 7), original_index=range(6), topline_p=0.5)
    for part in ("val", "test"):
        table.to_csv(tmp_path / f"AedesQuinx_{part}.csv", index=False)
    dataset = loaded("mosquitoes", tmp_path, monkeypatch)
    assert list(dataset.feature_names) == scores
    assert dataset.aside["part"].tolist() == ["val"] * 6 + ["test"] * 6


def test_autopsies_come_from_r_files_with_their_gaps(tmp_path, monkeypatch):
    answers = np.array([[0, 1], [np.nan, 0], [1, 1], [1, 0]])
    objects = {"X0": answers, "cause_ids": np.array(["TB", "Falls"] * 2), "domain_ids": np.array(list("aabb"))}
    for name, value in objects.items():
        rdata.write_rda(tmp_path / f"{name}.rda", {name: value})
    dataset = loaded("autopsy", tmp_path, monkeypatch)
    np.testing.assert_array_equal(dataset.X, answers)
    assert (dataset.classes, dataset.aside["site"].tolist()) == (("Falls", "TB"), list("aabb"))


def test_the_pinned_autopsies_are_those_of_the_data_folder(tmp_path, data_dir):
    upstream = Store(data_dir / "autopsy-upstream", offline=True, cache_dir=tmp_path).load("autopsy")
    assert upstream.fingerprint == Store(data_dir).load("autopsy").fingerprint
