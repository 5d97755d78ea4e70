"""For each kind of origin: how to download a verified copy into the cache."""

import gzip
import hashlib
import tempfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from priorbench.datasets import newsgroups
from priorbench.datasets.array_files import read_npy
from priorbench.datasets.catalogue import Entry, Newsgroups, OpenML, Pinned
from priorbench.datasets.download import DownloadError, bounded, bounded_into, download, with_retries
from priorbench.datasets.files import read_file


def cache_file(entry: Entry) -> str:
    if isinstance(entry.origin, OpenML):
        return f"openml-{entry.origin.id_or_name}.arff"
    return "20news-bydate.json.gz" if isinstance(entry.origin, Newsgroups) else entry.file


def produce(entry: Entry, path: Path) -> dict[str, Any]:
    """Write the entry's data to `path`, and return what must be remembered about it."""
    if isinstance(entry.origin, OpenML):
        return _from_openml(entry.origin, path)
    if isinstance(entry.origin, Pinned):
        origin = entry.origin
        with_retries(lambda: _from_commit(origin, path))
        return {"origin": "/".join(origin.urls[0].split("/")[3:5])}
    home = Path(tempfile.mkdtemp(dir=path.parent))  # its own, since a download that was given up may still be writing
    posts = bounded_into(home, "20 Newsgroups", lambda: newsgroups.fetch_with_scikit_learn(home))
    newsgroups.write_posts(posts, path)
    return {"origin": "20 Newsgroups, through scikit-learn"}


def _from_openml(origin: OpenML, path: Path) -> dict[str, Any]:
    """The client gives the description. The file is fetched here, with progress, a time-out and a size limit."""
    try:
        import openml
    except OSError as error:  # importing it creates folders
        raise DownloadError(f"the openml package cannot start: {error}") from error

    version = 1 if isinstance(origin.id_or_name, str) else None
    about = bounded(lambda: openml.datasets.get_dataset(origin.id_or_name, version=version, download_data=False))
    label = f"OpenML {about.dataset_id}"
    if not about.md5_checksum:
        raise DownloadError(f"{label} has no checksum to verify a download with")

    def attempt() -> None:
        download(str(about.url), path, label)
        with path.open("rb") as stream:
            md5 = hashlib.file_digest(stream, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
        if md5 != about.md5_checksum:
            raise DownloadError(f"the file's MD5 checksum is {md5}, but {label} should have {about.md5_checksum}")

    with_retries(attempt)
    return {
        "origin": label,
        "target": about.default_target_attribute,
        "ignore": [*(about.ignore_attribute or ()), *filter(None, [about.row_id_attribute])],
        "citation": f"{label}: {about.name}, version {about.version}",
    }


def arrays_sha256(X: np.ndarray, labels: np.ndarray) -> str:
    """A hash of the values, whichever float or integer type a copy stores them in."""
    values = np.ascontiguousarray(X, dtype="<f4").tobytes() + np.ascontiguousarray(labels, dtype="<i8").tobytes()
    return hashlib.sha256(values).hexdigest()


def _from_commit(origin: Pinned, path: Path) -> None:
    parts = [path.with_name(f"upstream-{url.rsplit('/', 1)[1]}") for url in origin.urls]
    for url, part in zip(origin.urls, parts, strict=True):
        download(url, part, url.rsplit("/", 1)[1])
    try:
        X, labels = _decode_mat(parts[0]) if len(parts) == 1 else (_decode_array(part) for part in parts)
        found = arrays_sha256(X, labels)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise DownloadError(f"the file from {origin.urls[0]} cannot be decoded ({type(error).__name__})") from error
    if found != origin.arrays_sha256:
        raise DownloadError(f"the checksum of the values from {origin.urls[0]} is {found}, not {origin.arrays_sha256}")
    if len(parts) == 1:
        parts[0].replace(path)
    else:
        np.savez_compressed(path, probs=X, labels=labels.astype(np.int64))


def _decode_mat(path: Path) -> tuple[np.ndarray, np.ndarray]:
    dataset = read_file(path)
    return dataset.X, np.array(dataset.classes, dtype=np.int64)[dataset.y]


def _decode_array(path: Path) -> np.ndarray:
    if path.suffix == ".npy":
        with path.open("rb") as stream:
            return read_npy(stream, path.name)
    with gzip.open(path, "rt") as lines:
        return np.loadtxt(lines)
