"""20 Newsgroups, in scikit-learn's row order whichever copy is read."""

import gzip
import io
import json
import tarfile
from contextlib import redirect_stdout
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from priorbench.datasets import limits
from priorbench.datasets.dataset import Dataset
from priorbench.errors import InputError

_HALVES = ("20news-bydate-train", "20news-bydate-test")


class Posts(NamedTuple):
    """The training half, then the test half, as `fetch_20newsgroups(subset="all", shuffle=False)` gives them."""

    texts: list[str]
    groups: list[str]


def read_archive(path: Path) -> Posts:
    """Read 20news-bydate.tar.gz without extracting it."""
    limits.check_file_size(path.stat().st_size)
    halves: dict[str, list[tuple[str, str, str]]] = {half: [] for half in _HALVES}
    with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as archive:
        for member in archive:
            limits.check_decompressed_size(member.offset_data + member.size)
            parts = member.name.split("/")[-3:]
            if not member.isfile() or len(parts) != 3:
                continue
            half, group, name = parts
            if half in halves and not name.startswith("."):
                stream.seek(member.offset_data)
                text = stream.read(member.size).decode("latin1")
                halves[half].append((group, name, text))
        stream.read()  # gzip checks its CRC only at the end
    posts = Posts([], [])
    for half, files in halves.items():
        if not files:
            raise InputError(f"the archive has no posts under {half}/. Use the original 20news-bydate.tar.gz.")
        files.sort()
        for row in np.random.RandomState(0).permutation(len(files)):  # as sklearn.datasets.load_files shuffles
            group, _, text = files[row]
            posts.groups.append(group)
            posts.texts.append(text)
    return posts


def scikit_learn_cache() -> Path | None:
    """Return the path of scikit-learn's cached copy, or None if it has none."""
    from sklearn.datasets import get_data_home

    try:
        return next(Path(get_data_home()).glob("20news-bydate*.pkz"), None)
    except OSError:  # it creates the folder, which a read-only home refuses
        return None


def read_scikit_learn_cache() -> Posts | None:
    """Return the posts in scikit-learn's cache, or None if that cache is damaged."""
    from sklearn.datasets import fetch_20newsgroups

    try:
        with redirect_stdout(io.StringIO()):  # it prints a banner about a damaged cache
            bunch = fetch_20newsgroups(subset="all", shuffle=False, download_if_missing=False)
    except OSError:
        return None
    return Posts(list(bunch.data), [bunch.target_names[code] for code in bunch.target])


def write_posts(posts: Posts, path: Path) -> None:
    path.write_bytes(gzip.compress(json.dumps(posts).encode(), compresslevel=3, mtime=0))


def read_posts(path: Path) -> Posts:
    return Posts(*json.loads(gzip.decompress(path.read_bytes())))


def as_dataset(posts: Posts, groups: tuple[str, ...], sha256: str) -> Dataset:
    """Make a dataset of the posts of `groups` (all, if empty), in scikit-learn's order for `random_state=42`."""
    classes = tuple(sorted(groups or set(posts.groups)))
    absent = set(classes) - set(posts.groups)
    if absent:
        raise InputError(f"the archive has no posts of {min(absent)}. Use the original 20news-bydate.tar.gz.")
    code_of = {group: code for code, group in enumerate(classes)}
    rows = np.array([row for row, group in enumerate(posts.groups) if group in code_of])
    np.random.RandomState(42).shuffle(rows)
    X = pd.DataFrame({"text": pd.Series([posts.texts[row] for row in rows], dtype=object)})
    y = np.array([code_of[posts.groups[row]] for row in rows], dtype=np.int64)
    return Dataset("newsgroups", X, y, classes, ("text",), text_column="text", sha256=sha256)
