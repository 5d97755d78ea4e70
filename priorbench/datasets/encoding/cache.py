"""Keeps one model's embeddings on disk, by the hash of their text."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import numpy as np


class EmbeddingCache:
    """It only saves work, so a fault in reading or writing is a miss."""

    def __init__(self, root: Path, model: str) -> None:
        self.path = root / "embeddings-v1" / f"{_hashed(model).hex()}.sqlite"

    def get(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        """Return the embeddings of those texts that it has."""
        found = {}
        with suppress(OSError, sqlite3.Error), self._opened() as table:
            for text in texts:
                for (vector,) in table.execute("SELECT vector FROM embeddings WHERE text = ?", [_hashed(text)]):
                    found[text] = np.frombuffer(vector, "<f4")
        return found

    def put(self, texts: Sequence[str], vectors: np.ndarray) -> None:
        rows = zip(map(_hashed, texts), map(np.ndarray.tobytes, vectors.astype("<f4")), strict=True)
        with suppress(OSError, sqlite3.Error), self._opened() as table:
            table.executemany("INSERT OR IGNORE INTO embeddings VALUES (?, ?)", rows)

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path)) as table, table:
            table.execute("CREATE TABLE IF NOT EXISTS embeddings (text BLOB PRIMARY KEY, vector BLOB)")
            yield table


def _hashed(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:16]
