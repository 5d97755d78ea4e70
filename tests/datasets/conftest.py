import hashlib
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from priorbench.datasets import read_file
from priorbench.datasets.remote import download, origins


@pytest.fixture
def read(tmp_path):
    """Write text or bytes to a file, and read it."""

    def write_and_read(content, file="data.csv", **options):
        path = tmp_path / file
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_file(path, **options)

    return write_and_read


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.hits[self.path] += 1
        faults = server.faults.get(self.path, [])
        fault = faults.pop(0) if faults else None
        body = server.files.get(self.path)
        if fault == "stall":
            server.closing.wait(30)
            return
        if isinstance(fault, dict):
            self.send_response(429)
            for header in fault.items():
                self.send_header(*header)
            self.end_headers()
            return
        if isinstance(fault, int) or body is None:
            self.send_error(fault or 404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        try:
            self.send_body(body, fault)
        except ConnectionError:
            return

    def send_body(self, body, fault):
        if fault == "trickle":
            for byte in body:
                self.wfile.write(bytes([byte]))
                if self.server.closing.wait(0.05):
                    return
        elif fault in ("truncate", "stall midway"):
            self.wfile.write(body[: len(body) // 2])
            self.server.closing.wait(30 if fault == "stall midway" else 0)
        else:
            self.wfile.write(body[::-1] if fault == "corrupt" else body)

    def log_message(self, *arguments):
        pass


class Server(ThreadingHTTPServer):
    """Serves `files`; `faults` lists, for a path, what goes wrong with its next requests."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.faults, self.hits, self.closing = {}, {}, Counter(), threading.Event()

    def publish_on_openml(self, id, arff, *, target="class", **extra):
        fields = {"id": id, "name": "toy", "version": 1, "format": "ARFF", "url": f"{self.url}/files/{id}.arff"}
        fields |= {"default_target_attribute": target, "md5_checksum": hashlib.md5(arff).hexdigest(), **extra}
        xml = "".join(f"<oml:{key}>{value}</oml:{key}>" for key, value in fields.items() if value)
        self.files[f"/files/{id}.arff"] = arff
        self.files[f"/api/v1/xml/data/{id}"] = (
            f'<oml:data_set_description xmlns:oml="http://openml.org/openml">{xml}</oml:data_set_description>'.encode()
        )


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSE_SECONDS", 0.0)
    with Server() as server:
        monkeypatch.setattr(origins, "HOSTS", {host: f"{server.url}/{host}" for host in origins.HOSTS})
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def openml_server(server, monkeypatch, tmp_path):
    """The real openml client, pointed at the loopback server."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    import openml

    monkeypatch.setattr(openml.config, "server", f"{server.url}/api/v1/xml")
    monkeypatch.setattr(openml.config, "connection_n_retries", 1)
    monkeypatch.setattr(openml.config, "_root_cache_directory", tmp_path / "openml")
    return server
