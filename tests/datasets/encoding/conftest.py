import sys
from contextlib import nullcontext
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest

from tests.datasets.encoding.reviews import Meanings


class Hub(Meanings):
    """Stands in for the extra's libraries, and notes what is asked of them."""

    def __init__(self):
        super().__init__()
        self.head = "a" * 40
        self.downloaded = set()
        self.loads = []

    def snapshot_download(self, name, revision, allow_patterns, local_files_only):
        if name != "maker/model" or (local_files_only and name not in self.downloaded):
            raise FileNotFoundError("no such repository")
        self.downloaded.add(name)
        return f"/hub/snapshots/{revision or self.head}"

    def load(self, name, **options):
        self.loads.append(options)
        return SimpleNamespace(encode=lambda texts, show_progress_bar: self.encode(texts))


@pytest.fixture
def hub(monkeypatch, tmp_path):
    hub = Hub()
    modules = {
        "sentence_transformers": {"SentenceTransformer": lambda name, **options: hub.load(name, **options)},
        "huggingface_hub": {"snapshot_download": hub.snapshot_download},
        "huggingface_hub.utils": {"disable_progress_bars": nullcontext},
    }
    for name, content in modules.items():
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(__spec__=ModuleSpec(name, None), **content))
    monkeypatch.setenv("PRIORBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PRIORBENCH_OFFLINE", "0")
    return hub
