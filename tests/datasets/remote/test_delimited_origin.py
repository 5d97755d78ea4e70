"""The binary and ordinal sets, from files in their upstream form."""

import hashlib
import io
import zipfile
from dataclasses import replace

import pytest

from priorbench.datasets import CATALOGUE, Store
from priorbench.datasets import store as store_module


def zipped(member, text):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as writer:
        writer.writestr(member, text)
    return archive.getvalue()


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("binary-default-credit", zipped("Datasets/default_credit.csv", "1,0.5,10\r\n2,1.5,9\r\n3,2,10\r\n4,7,9\r\n")),
        ("ordinal-ESL", b"at1;at2;label_rev\n1;0.5;10\n2;1.5;9\n3;2;10\n4;7;9\n"),
    ],
    ids=["zip", "semicolons"],
)
def test_an_upstream_file_gives_every_row_and_column(tmp_path, monkeypatch, name, body):
    entry = CATALOGUE[name]
    [file] = entry.origin.files
    (tmp_path / file.name).write_bytes(body)
    origin = replace(entry.origin, files=(file._replace(sha256=hashlib.sha256(body).hexdigest()),))
    monkeypatch.setattr(store_module, "CATALOGUE", {name: replace(entry, origin=origin)})
    dataset = Store(tmp_path, offline=True, cache_dir=tmp_path / "cache").load(name)
    assert dataset.X.tolist() == [[1, 0.5], [2, 1.5], [3, 2], [4, 7]]
    assert (dataset.classes, dataset.y.tolist()) == (("9", "10"), [1, 0, 1, 0])
    assert dataset.source.startswith("cache: bertocast/")
