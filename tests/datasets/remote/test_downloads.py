import gzip
import hashlib
import io
import json
import os
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.io
from scipy import sparse
from sklearn.datasets import _twenty_newsgroups, fetch_20newsgroups

from priorbench.datasets import CATALOGUE, Store, limits
from priorbench.datasets import store as store_module
from priorbench.datasets.remote import download, newsgroups
from priorbench.datasets.remote.origins import Newsgroups, OpenML, Pinned, Upstream
from priorbench.errors import DatasetUnavailable, InputError
from tests.datasets.samples import newsgroups_archive

ARFF = b"@relation r\n@attribute class {a,b}\n@attribute x real\n@attribute key real\n@data\na,1.5,7\nb,2.5,3\na,0,4\n"
FILE, DESCRIPTION = "/files/6.arff", "/api/v1/xml/data/6"


@pytest.fixture
def online(tmp_path):
    return Store(offline=False, cache_dir=tmp_path / "cache")


@pytest.fixture
def letter(openml_server):
    openml_server.publish_on_openml(6, ARFF, row_id_attribute="key")
    return openml_server


def cached_files(store):
    return sorted(path.name for path in store.cache_dir.rglob("*") if path.is_file() and path.suffix != ".lock")


def test_a_download_is_cached_and_then_works_offline(letter, online, capsys):
    assert online.availability("letter") == "download"
    assert online.fetch("letter") == "cache: OpenML 6"
    output = capsys.readouterr()
    assert "Downloading OpenML 6" in output.err
    assert output.out == ""
    offline = Store(offline=True, cache_dir=online.cache_dir)
    dataset = offline.load("letter")
    assert offline.availability("letter") == "cache"
    assert (dataset.X.tolist(), dataset.y.tolist()) == ([[1.5], [2.5], [0]], [0, 1, 0])
    assert dataset.sha256 == hashlib.sha256(ARFF).hexdigest()
    assert "20000 × 16" in dataset.caveat
    assert letter.hits[FILE] == 1
    assert (online.cache_dir / "datasets-v1" / "openml-6.arff").read_bytes() == ARFF


def test_the_data_folder_comes_before_the_cache(letter, online, tmp_path):
    online.fetch("letter")
    (tmp_path / "letter.csv").write_text("x,class\n5,a\n6,b\n")
    store = Store(tmp_path, cache_dir=online.cache_dir)
    assert store.load("letter").X.tolist() == store.load_openml(6).X.tolist() == [[5], [6]]


@pytest.mark.parametrize(
    ("path", "fault", "reason", "requests"),
    [
        (FILE, 404, "HTTP 404", 1),
        (FILE, 500, "HTTP 500", 3),
        (FILE, "truncate", "Connection broken", 3),
        (FILE, "corrupt", "checksum", 3),
        (FILE, "stall", "timed out", 3),
        (FILE, "stall midway", "timed out", 3),
        (FILE, "trickle", "timed out", 1),
        (DESCRIPTION, 404, "OpenMLServerError", 1),
        (DESCRIPTION, 500, "OpenMLServerError", 1),
        (DESCRIPTION, "truncate", "Error", 1),
        (DESCRIPTION, "stall", "timed out", 1),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(
    letter, online, monkeypatch, capsys, path, fault, reason, requests
):
    if reason == "timed out":
        monkeypatch.setattr(download, "TOTAL_SECONDS" if fault == "trickle" else "STALL_SECONDS", 0.6)
    letter.faults[path] = [fault] * 10
    with pytest.raises(
        DatasetUnavailable, match=r"HTTP 404.*fetch letter.*save http.*/letter.arff as letter.arff"
    ) as error:
        online.load("letter")
    said = capsys.readouterr().err
    assert reason in said
    assert "<html" not in said + str(error.value)
    assert letter.hits[path] == requests
    assert cached_files(online) == []


def test_a_passing_fault_is_retried(letter, online):
    letter.faults[FILE] = [503, "truncate"]
    assert len(online.load("letter").y) == 3


@pytest.mark.parametrize("file", ["openml-6.arff", "openml-6.arff.manifest.json"])
def test_a_damaged_cache_is_never_used(letter, online, capsys, file):
    good = online.load("letter")
    (online.cache_dir / "datasets-v1" / file).write_bytes(ARFF.replace(b"1.5", b"9.5"))
    with pytest.raises(DatasetUnavailable, match="cached copy is damaged"):
        Store(offline=True, cache_dir=online.cache_dir).load("letter")
    assert online.load("letter").fingerprint == good.fingerprint
    assert "damaged" in capsys.readouterr().err


def test_offline_makes_no_request(letter, tmp_path):
    with pytest.raises(DatasetUnavailable, match="downloads are off"):
        Store(offline=True, cache_dir=tmp_path).load_openml(6)
    assert not letter.hits


def test_an_oversized_download_is_refused(letter, online, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 10)
    letter.publish_on_openml(77, ARFF)
    with pytest.raises(DatasetUnavailable, match="exceeds the limit"):
        online.load_openml(77)


def test_an_unwritable_cache_is_explained(letter, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(DatasetUnavailable, match="PRIORBENCH_CACHE"):
        Store(offline=False, cache_dir=tmp_path / "file").load("letter")


def test_any_id_sparse_and_without_a_default_target(openml_server, online):
    arff = b"@relation r\n@attribute a real\n@attribute b real\n@attribute c {n,y}\n@data\n{0 2}\n{1 3,2 y}\n"
    openml_server.publish_on_openml(77, arff, target=None, format="Sparse_ARFF")
    with pytest.raises(InputError, match="no single default target"):
        online.load_openml(77)
    dataset = online.load_openml(77, target="c")
    assert sparse.issparse(dataset.X)
    assert (dataset.name, dataset.citation) == ("openml-77", "OpenML 77: toy, version 1")
    assert (dataset.X.toarray().tolist(), dataset.y.tolist()) == ([[2, 0], [0, 3]], [0, 1])


def test_a_file_without_a_checksum_is_refused(openml_server, online):
    openml_server.publish_on_openml(77, ARFF, md5_checksum=None)
    with pytest.raises(DatasetUnavailable, match="no checksum"):
        online.load_openml(77)


def test_colon_is_found_by_its_id_and_has_no_reconstruction_caveat(openml_server, online):
    openml_server.publish_on_openml(45087, ARFF)
    dataset = online.load("colon")
    assert (dataset.source, dataset.y.tolist()) == ("cache: OpenML 45087", [1, 0, 1])
    assert "reconstruction" not in dataset.caveat


def test_two_processes_on_one_cache_download_once(letter, tmp_path):
    letter.faults[FILE] = ["trickle"]
    letter.publish_on_openml(6, b"@attribute x real\n@attribute class {a,b}\n@data\n1,a\n2,b\n")
    script = (
        f"import openml; openml.config.server = '{letter.url}/api/v1/xml'\n"
        "from priorbench.datasets import Store\n"
        f"from priorbench.datasets.remote.origins import HOSTS; HOSTS['github'] = '{letter.url}'\n"
        "print('ready', flush=True); input()\n"
        "print(Store(offline=False).load('letter').fingerprint)"
    )
    env = os.environ | {"PRIORBENCH_CACHE": str(tmp_path / "shared")}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as first,
        subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) as second,
    ):
        assert [process.stdout.readline() for process in (first, second)] == ["ready\n"] * 2
        for process in (first, second):
            print(file=process.stdin, flush=True)
        fingerprints = {process.stdout.read().strip() for process in (first, second)}
    assert fingerprints == {Store(cache_dir=tmp_path / "shared").load("letter").fingerprint}
    assert letter.hits[FILE] == 1


def serialised(save, *arguments):
    buffer = io.BytesIO()
    save(buffer, *arguments)
    return buffer.getvalue()


POSTERIORS, LABELS = np.array([[0.75, 0.25], [0.125, 0.875]]), np.array([0, 1])
UPSTREAM = {
    "cifar10": {
        "p.npy": serialised(np.save, POSTERIORS.astype(np.float32)),
        "l.npy": serialised(np.save, LABELS.astype(np.uint16)),
    },
    "cifar10-vgg": {"p.txt.gz": gzip.compress(b"0.75\t0.25\n0.125\t0.875\n"), "l.txt.gz": gzip.compress(b"0\n1")},
    "arcene": {"a.mat": serialised(scipy.io.savemat, {"X": POSTERIORS, "Y": LABELS[:, None]})},
}


def pin(server, monkeypatch, files, kind, *names):
    """Publishes `files`, and makes them the origin of the catalogue's `names`."""
    server.files |= {f"/github/owner/repo/{file}": body for file, body in files.items()}
    places = {file: (f"figshare/gone/{file}", f"github/owner/repo/{file}") for file in files}
    upstream = tuple(Upstream(hashlib.sha256(body).hexdigest(), places[file]) for file, body in files.items())
    entries = {name: replace(CATALOGUE[name], origin=replace(CATALOGUE[name].origin, files=upstream)) for name in names}
    assert all(isinstance(entry.origin, kind) for entry in entries.values())
    monkeypatch.setattr(store_module, "CATALOGUE", entries)


@pytest.mark.parametrize("name", UPSTREAM)
def test_pinned_files_are_verified_and_come_from_the_next_address(server, online, monkeypatch, name):
    pin(server, monkeypatch, UPSTREAM[name], Pinned, name)
    server.faults[next(iter(server.files))] = ["corrupt"] * 4
    with pytest.raises(DatasetUnavailable, match="wrong checksum"):
        online.load(name)
    assert cached_files(online) == []
    dataset = online.load(name)
    assert (dataset.X.tolist(), dataset.y.tolist()) == (POSTERIORS.tolist(), [0, 1])
    assert dataset.is_posteriors == (name != "arcene")


def test_files_that_are_saved_as_the_message_says_work_offline(server, monkeypatch, tmp_path):
    pin(server, monkeypatch, UPSTREAM["cifar10"], Pinned, "cifar10")
    store = Store(tmp_path, offline=True, cache_dir=tmp_path / "cache")
    with pytest.raises(DatasetUnavailable, match=r"/p.npy as p.npy and .*/l.npy as l.npy"):
        store.load("cifar10")
    for file, body in UPSTREAM["cifar10"].items():
        (tmp_path / file).write_bytes(body)
    assert store.load("cifar10").X.tolist() == POSTERIORS.tolist()
    assert not server.hits


def test_a_mirror_stands_in_for_openml(letter, online, monkeypatch):
    mirrored = b"@relation r\n@attribute x real\n@attribute class {a,b}\n@data\n1,a\n2,b\n"
    pin(letter, monkeypatch, {"letter.arff": mirrored}, OpenML, "letter")
    letter.faults[DESCRIPTION] = [503]
    dataset = online.load("letter")
    assert (dataset.source, dataset.X.tolist()) == ("cache: a mirror of OpenML 6", [[1], [2]])


def test_every_pinned_dataset_has_its_files():
    assert all(entry.origin.files for entry in CATALOGUE.values() if isinstance(entry.origin, Pinned | Newsgroups))


@pytest.fixture
def archive(server, monkeypatch, tmp_path):
    body = newsgroups_archive()
    pin(server, monkeypatch, {"news": body}, Newsgroups, "newsgroups", "newsgroups-20")
    url, checksum = f"{server.url}/github/owner/repo/news", hashlib.sha256(body).hexdigest()
    monkeypatch.setattr(_twenty_newsgroups, "ARCHIVE", _twenty_newsgroups.ARCHIVE._replace(url=url, checksum=checksum))
    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path / "sklearn"))
    return body


def test_every_copy_of_newsgroups_has_scikit_learns_order(archive, online, tmp_path):
    downloaded = online.load("newsgroups")
    expected = fetch_20newsgroups(subset="all", categories=["comp.graphics", "sci.med"], random_state=42)
    (tmp_path / "20news-bydate.tar.gz").write_bytes(archive)
    theirs = Store(offline=True, cache_dir=tmp_path / "empty")
    assert theirs.availability("newsgroups") == "cache"
    copies = [downloaded, theirs.load("newsgroups"), Store(tmp_path).load("newsgroups")]
    assert len({copy.source for copy in copies}) == 3
    for copy in copies:
        assert copy.X["text"].tolist() == expected.data
        assert copy.y.tolist() == expected.target.tolist()
    assert online.load("newsgroups-20").X["text"].tolist() == fetch_20newsgroups(subset="all").data


def test_a_stalled_newsgroups_download_ends(archive, server, online, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.5)
    server.faults["/github/owner/repo/news"] = ["stall"] * 3
    with pytest.raises(DatasetUnavailable, match="timed out"):
        online.load("newsgroups")
    assert cached_files(online) == []


def test_a_damaged_scikit_learn_cache_is_passed_over(archive, online, tmp_path, capsys):
    (tmp_path / "sklearn").mkdir()
    (tmp_path / "sklearn" / "20news-bydate_py3.pkz").write_bytes(b"damaged")
    assert online.load("newsgroups").source == "cache: 20 Newsgroups"
    assert capsys.readouterr().out == ""


def test_slow_unpacking_is_not_taken_for_a_stalled_download(archive, online, monkeypatch):
    monkeypatch.setattr(download, "STALL_SECONDS", 0.5)
    unpack = newsgroups.read_archive
    monkeypatch.setattr(newsgroups, "read_archive", lambda path: time.sleep(1) or unpack(path))
    assert len(online.load("newsgroups").y) == 16


def publish_on_uci(server, id, table, target, *others):
    roles = dict.fromkeys(table, "Feature") | {target: "Target"} | dict.fromkeys(others, "ID")
    about = {"data_url": f"{server.url}/data.csv", "variables": [{"name": k, "role": v} for k, v in roles.items()]}
    server.files[f"/uci/api/dataset?id={id}"] = json.dumps({"status": 200, "data": about}).encode()
    server.files["/data.csv"] = table.to_csv(index=False).encode()


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_uci_download_that_differs_from_our_copy_runs_with_a_caveat(server, online, data_dir, is_ours):
    table = pd.read_csv(data_dir / "uci-mhr.csv.gz").sample(frac=1, random_state=0)
    table = (table.sort_index() if is_ours else table).assign(key=7).rename(columns={"Age": "years"})
    publish_on_uci(server, 863, table[["key", "RiskLevel", *table.columns[:-2]]], "RiskLevel", "key")
    dataset = online.load("uci-mhr")
    assert (dataset.source, dataset.X.shape, bool(dataset.caveat)) == ("cache: UCI 863", (1014, 6), not is_ours)


def test_a_page_in_place_of_ucis_answer_is_not_shown(server, online):
    server.files["/uci/api/dataset?id=863"] = b"<html>Down for maintenance</html>"
    with pytest.raises(DatasetUnavailable, match=r"not the table expected[^<]*863/data.csv[^<]*uci-mhr.csv[^<]*$"):
        online.load("uci-mhr")


@pytest.mark.parametrize("name", ["electricity", "bike", "arabic-sex"])
def test_a_drifting_download_gets_the_columns_of_the_data_folders_copy(
    openml_server, online, monkeypatch, data_dir, name
):
    expected, table = Store(data_dir).load(name), pd.read_csv(data_dir / f"{name}.csv.gz", dtype=str)
    group = table.pop("group")
    if name == "bike":
        count = table.pop("demand").map({"0": 99, "1": 100, "2": 499, "3": 500})
        publish_on_uci(openml_server, 275, table.assign(dteday=group + "-09", cnt=count), "cnt")
    elif name == "electricity":
        kinds = {"day": "{1,2,3,4,5,6,7}", "class": "{UP,DOWN}"}
        header = "".join(f"@attribute {column} {kinds.get(column, 'numeric')}\n" for column in table)
        openml_server.publish_on_openml(
            151, f"@relation e\n{header}@data\n{table.to_csv(index=False, header=False)}".encode()
        )
    else:
        openml_server.files["/github/a/b/c.csv"] = body = table.assign(digit=group).to_csv(index=False).encode()
        source = Pinned((Upstream(hashlib.sha256(body).hexdigest(), ("github/a/b/c.csv",)),))
        entry = replace(CATALOGUE[name], origin=replace(CATALOGUE[name].origin, source=source))
        monkeypatch.setattr(store_module, "CATALOGUE", {name: entry})
    assert online.load(name).fingerprint == expected.fingerprint
