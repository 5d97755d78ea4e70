"""Where a dataset is published, and how a verified copy gets into the cache."""

import gzip
import json
import shutil
import sys
import zipfile
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from priorbench.datasets.dataset import file_sha256
from priorbench.datasets.formats.arrays import read_npy
from priorbench.datasets.formats.cells import Cells
from priorbench.datasets.formats.known import read_cells
from priorbench.datasets.formats.options import Options
from priorbench.datasets.remote import download, newsgroups

HOSTS = {
    "github": "https://raw.githubusercontent.com",
    "figshare": "https://ndownloader.figshare.com",
    "uci": "https://archive.ics.uci.edu",
    "rennie": "https://people.csail.mit.edu/jrennie",
}


class Upstream(NamedTuple):
    """A file at fixed addresses, each of which starts with a key of HOSTS."""

    sha256: str
    places: tuple[str, ...]

    @property
    def addresses(self) -> list[str]:
        parts = [place.partition("/") for place in self.places]
        return [f"{HOSTS[host]}/{rest}" for host, _, rest in parts]

    @property
    def name(self) -> str:
        return self.places[-1].rpartition("/")[2]

    @property
    def repository(self) -> str:
        return "/".join(self.places[0].split("/")[1:3])

    def is_in(self, folder: Path | None) -> bool:
        return bool(folder and (folder / self.name).is_file() and file_sha256(folder / self.name) == self.sha256)

    def fetch(self, path: Path, saved_in: Path | None) -> Path:
        """Copy the file to `path` from the folder `saved_in` if it is there, and otherwise download it."""
        if saved_in and self.is_in(saved_in):
            shutil.copyfile(saved_in / self.name, path)
        else:
            download.download(self.addresses, self.sha256, path, self.name)
        return path


def upstream(*names: str) -> tuple[Upstream, ...]:
    """Return the files that upstream.sha256 lists under these names."""
    lines = Path(__file__).with_name("upstream.sha256").read_text().splitlines()[1:]
    files = [Upstream(sha256, tuple(places)) for sha256, *places in map(str.split, lines)]
    return tuple(file for name in names for file in files if file.name == name)


@dataclass(frozen=True)
class Remote(ABC):
    """The origin of a dataset that is downloaded. `files` are its files with a known address and hash, if any."""

    files: tuple[Upstream, ...]

    @abstractmethod
    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        """Write the data to `path`, and return a description for the cache's manifest.

        `saved_in` is the user's data folder, which may already hold the upstream files.
        """

    def cache_files(self, file: str) -> list[str]:
        """Return the names that the data file `file` may have in the cache. A new copy gets the first."""
        return [file]

    def is_saved_in(self, folder: Path | None) -> bool:
        """Return whether `folder` holds all the upstream files, so that no download is needed."""
        return bool(self.files) and all(one.is_in(folder) for one in self.files)

    def by_hand(self, file: str) -> str:
        """Say what a user must save in the data folder, and under which name, to do without the download."""
        return " and ".join(f"{one.addresses[0]} as {one.name}" for one in self.files)


class Pinned(Remote):
    """A dataset at fixed addresses: one file that is cached as it is, or a file of posteriors and one of labels."""

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        parts = [one.fetch(path.with_name(f"upstream-{one.name}"), saved_in) for one in self.files]
        if len(parts) == 1:
            parts[0].replace(path)
        else:
            posteriors = _decode_array(parts[0])
            labels = _decode_array(parts[1]).astype(np.int64)
            np.savez_compressed(path, probs=posteriors, labels=labels)
        return {"origin": self.files[0].repository}


@dataclass(frozen=True)
class Delimited(Remote):
    """A table at a fixed address, or the `member` of a zip file there, with the labels last. It is cached as CSV."""

    member: str = ""
    separator: str = ","
    has_header: bool = False

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        original = self.files[0].fetch(path.with_name("original"), saved_in)
        with (zipfile.Path(original, self.member) if self.member else original).open("rb") as stream:
            table = pd.read_csv(stream, sep=self.separator, header=0 if self.has_header else None, dtype=str)
        names = table.columns[:-1] if self.has_header else [f"x{number}" for number in range(1, table.shape[1])]
        table.to_csv(path, header=[*names, "label"], index=False)
        return {"origin": self.files[0].repository}


@dataclass(frozen=True)
class Newsgroups(Remote):
    """The posts of 20 Newsgroups in `groups`, or in all groups if that is empty."""

    groups: tuple[str, ...] = ()

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        archive = self.files[0].fetch(path.with_name("archive"), saved_in)
        newsgroups.write_posts(newsgroups.read_archive(archive), path)
        return {"origin": "20 Newsgroups"}

    def cache_files(self, file: str) -> list[str]:
        return ["20news-bydate.json.gz"]


@dataclass(frozen=True)
class OpenML(Remote):
    """A dataset at OpenML. `files` holds its mirror, if any, and `cached_as` its names in older caches."""

    id: int
    cached_as: tuple[str, ...] = ()

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        try:
            if not (self.files and self.files[0].is_in(saved_in)):
                return self._from_openml(path)
        except download.DownloadError as error:
            if not self.files:
                raise
            print(f"OpenML failed ({error}); trying its mirror.", file=sys.stderr)
        self.files[0].fetch(path, saved_in)
        return {"origin": f"a mirror of OpenML {self.id}"}

    def cache_files(self, file: str) -> list[str]:
        return [f"openml-{self.id}.arff", *self.cached_as]

    def by_hand(self, file: str) -> str:
        address = self.files[0].addresses[0] if self.files else f"the ARFF file of https://www.openml.org/d/{self.id}"
        return f"{address} as {file.partition('.')[0]}.arff"

    def _from_openml(self, path: Path) -> dict[str, Any]:
        label = f"OpenML {self.id}"
        try:
            import openml  # inside the try, because importing it creates folders and can fail

            about = download.bounded(
                lambda: openml.datasets.get_dataset(self.id, download_data=False), download.STALL_SECONDS
            )
        except Exception as error:
            raise download.DownloadError(download.explain(error)) from error
        if not about.md5_checksum:
            raise download.DownloadError(f"{label} has no checksum to verify a download with")
        download.download([str(about.url)], f"md5:{about.md5_checksum}", path, label)
        return {
            "origin": label,
            "target": about.default_target_attribute,
            "ignore": [*(about.ignore_attribute or ()), *filter(None, [about.row_id_attribute])],
            "citation": f"{label}: {about.name}, version {about.version}",
        }


@dataclass(frozen=True)
class UCI(Remote):
    """A dataset at UCI, cached as a CSV file of its features and then its target. UCI publishes no checksums."""

    id: int

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        label = f"UCI {self.id}"
        answer = path.with_name("about.json")
        table = path.with_name("data.csv")
        download.download([f"{HOSTS['uci']}/api/dataset?id={self.id}"], None, answer, label)
        try:
            about = json.loads(answer.read_bytes())["data"]
            download.download([about["data_url"]], None, table, label)
            features = [one["name"] for one in about["variables"] if one["role"] == "Feature"]
            targets = [one["name"] for one in about["variables"] if one["role"] == "Target"]
            frame = pd.read_csv(table, dtype=str, keep_default_na=False)
            frame[features + targets].to_csv(path, index=False)
        except (ValueError, LookupError, TypeError) as error:
            raise download.DownloadError(f"{label} is not the table expected ({download.explain(error)})") from error
        return {"origin": label}

    def by_hand(self, file: str) -> str:
        address = f"{HOSTS['uci']}/static/public/{self.id}/data.csv"
        return f"{address}, cut to its features and then its target, as {file.removesuffix('.gz')}"


@dataclass(frozen=True)
class Reshaped(Remote):
    """The table of another origin, which `reshape` turns into the columns of the catalogue's dataset."""

    source: Remote
    reshape: Callable[[pd.DataFrame], pd.DataFrame]

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        original = path.with_name("original")
        about = self.source.produce(original, saved_in)
        try:
            cells = read_cells(original, Options())
            assert isinstance(cells, Cells)
            table = pd.DataFrame(dict(zip(cells.names, map(np.asarray, cells.columns), strict=True)))
            self.reshape(table).to_csv(path, index=False)
        except (ValueError, LookupError) as error:
            raise download.DownloadError(f"it is not the table expected ({download.explain(error)})") from error
        return {"origin": about["origin"]}

    def by_hand(self, file: str) -> str:
        return super().by_hand(file) or f"a copy with the columns that docs/datasets.md lists as {file}"


@dataclass(frozen=True)
class Assembled(Remote):
    """Several files at fixed addresses, of which `assemble` makes one table. It is cached as CSV."""

    assemble: Callable[[list[Path]], pd.DataFrame]

    def produce(self, path: Path, saved_in: Path | None) -> dict[str, Any]:
        parts = [one.fetch(path.with_name(f"upstream-{one.name}"), saved_in) for one in self.files]
        self.assemble(parts).to_csv(path, index=False)
        return {"origin": self.files[0].repository}


def _decode_array(path: Path) -> np.ndarray:
    with path.open("rb") as stream:
        return read_npy(stream, path.name) if path.suffix == ".npy" else np.loadtxt(gzip.open(stream, "rt"))
