import gzip
import hashlib
import io
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.io
from scipy import sparse
from sklearn.datasets import _twenty_newsgroups, fetch_20newsgroups

from priorbench.datasets import CATALOGUE, Store, download, limits, sources
from priorbench.datasets import store as store_module
from priorbench.datasets.catalogue import Pinned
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
        (FILE, "truncate", "broke off", 3),
        (FILE, "corrupt", "checksum", 3),
        (FILE, "stall", "timed out", 1),
        (FILE, "stall midway", "timed out", 1),
        (FILE, "trickle", "timed out", 1),
        (DESCRIPTION, 404, "OpenMLServerError", 1),
        (DESCRIPTION, 500, "OpenMLServerError", 1),
        (DESCRIPTION, "truncate", "Error", 1),
        (DESCRIPTION, "stall", "timed out", 1),
    ],
)
def test_a_failed_download_leaves_nothing_and_says_what_to_do(
    letter, online, monkeypatch, path, fault, reason, requests
):
    if reason == "timed out":
        monkeypatch.setattr(download, "TOTAL_SECONDS" if fault == "trickle" else "STALL_SECONDS", 1.0)
    letter.faults[path] = [fault] * 10
    with pytest.raises(DatasetUnavailable, match=f"{reason}.*priorbench fetch letter.*letter.csv.gz"):
        online.load("letter")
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
    with pytest.raises(DatasetUnavailable, match="exceeds the limit"):
        online.load("letter")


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
    openml_server.publish_on_openml(6, ARFF, md5_checksum=None)
    with pytest.raises(DatasetUnavailable, match="no checksum"):
        online.load("letter")


def test_colon_is_found_by_name_and_has_no_reconstruction_caveat(openml_server, online):
    openml_server.publish_on_openml(45087, ARFF)
    openml_server.files["/api/v1/xml/data/list/data_name/colon/data_version/1/limit/10000/offset/0"] = (
        b'<oml:data xmlns:oml="http://openml.org/openml"><oml:dataset><oml:did>45087</oml:did><oml:name>colon</oml:name>'
        b"<oml:version>1</oml:version><oml:status>active</oml:status></oml:dataset></oml:data>"
    )
    dataset = online.load("colon")
    assert (dataset.source, dataset.y.tolist()) == ("cache: OpenML 45087", [1, 0, 1])
    assert "reconstruction" not in dataset.caveat


def test_two_processes_on_one_cache_download_once(letter, tmp_path):
    letter.faults[FILE] = ["trickle"]
    letter.publish_on_openml(6, b"@attribute x real\n@attribute class {a,b}\n@data\n1,a\n2,b\n")
    script = (
        f"import openml; openml.config.server = '{letter.url}/api/v1/xml'\n"
        "from priorbench.datasets import Store\n"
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


def pin(server, monkeypatch, name, values):
    server.files |= {f"/owner/repo/{file}": body for file, body in UPSTREAM[name].items()}
    origin = Pinned(tuple(server.url + path for path in server.files), sources.arrays_sha256(values, LABELS))
    monkeypatch.setattr(store_module, "CATALOGUE", {name: replace(CATALOGUE[name], origin=origin)})


@pytest.mark.parametrize("name", UPSTREAM)
def test_pinned_files_are_verified_by_their_values(server, online, monkeypatch, name):
    pin(server, monkeypatch, name, POSTERIORS + 1e-6)
    with pytest.raises(DatasetUnavailable, match="checksum of the values"):
        online.load(name)
    assert cached_files(online) == []
    pin(server, monkeypatch, name, POSTERIORS)
    server.faults[next(iter(server.files))] = ["corrupt"]
    dataset = online.load(name)
    assert (dataset.X.tolist(), dataset.y.tolist()) == (POSTERIORS.tolist(), [0, 1])
    assert (dataset.source, dataset.is_posteriors) == ("cache: owner/repo", name != "arcene")


@pytest.fixture
def archive(server, monkeypatch, tmp_path):
    body = server.files["/news"] = newsgroups_archive()
    remote = _twenty_newsgroups.ARCHIVE._replace(url=f"{server.url}/news", checksum=hashlib.sha256(body).hexdigest())
    monkeypatch.setattr(_twenty_newsgroups, "ARCHIVE", remote)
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
    server.faults["/news"] = ["stall"]
    with pytest.raises(DatasetUnavailable, match="timed out"):
        online.load("newsgroups")
    assert cached_files(online) == []


def test_a_damaged_scikit_learn_cache_is_passed_over(archive, online, tmp_path, capsys):
    (tmp_path / "sklearn").mkdir()
    (tmp_path / "sklearn" / "20news-bydate_py3.pkz").write_bytes(b"damaged")
    assert online.load("newsgroups").source == "cache: 20 Newsgroups, through scikit-learn"
    assert capsys.readouterr().out == ""
