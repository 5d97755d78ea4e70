from types import SimpleNamespace

import pytest

from priorbench.datasets.remote import download


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=taken.append, monotonic=download.time.monotonic))
    return taken


@pytest.mark.parametrize(("asked", "pause"), [("7", 7), ("Wed, 21 Oct 2015 07:28:00 GMT", 0), ("soon", 0)])
def test_a_download_waits_as_long_as_the_server_asks(server, pauses, tmp_path, asked, pause):
    server.files["/a"] = b"content"
    server.faults["/a"] = [{"Retry-After": asked}]
    download.download([f"{server.url}/a"], None, tmp_path / "a", "a")
    assert (pauses, (tmp_path / "a").read_bytes()) == ([0, pause], b"content")


def test_a_longer_wait_ends_the_attempts_at_that_address(server, pauses, tmp_path):
    server.faults["/a"] = [{"Retry-After": "3600"}]
    with pytest.raises(download.DownloadError, match="HTTP 429, and the server asks to wait 3,600 s"):
        download.download([f"{server.url}/a"], None, tmp_path / "a", "a")
    assert (pauses, server.hits["/a"]) == ([0], 1)
