"""Find a copy of a dataset: in the data folder, in the cache, or by download."""

import os
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import platformdirs

from priorbench.common.wording import GuessNote, suggest
from priorbench.datasets.catalogue import CATALOGUE, CAVEATS, BuiltIn, Entry
from priorbench.datasets.catalogue_steps import content_hash
from priorbench.datasets.dataset import Dataset, file_sha256
from priorbench.datasets.files import faults_of, read_file
from priorbench.datasets.formats.options import as_strings
from priorbench.datasets.formats.text import reporting_damage
from priorbench.datasets.remote import newsgroups
from priorbench.datasets.remote.cache import Cache, Cached
from priorbench.datasets.remote.download import DownloadError
from priorbench.datasets.remote.origins import Newsgroups, OpenML, Remote
from priorbench.errors import DatasetUnavailable, InputError

Folder = str | os.PathLike[str] | None


class Store:
    """Loads the datasets of the catalogue and of OpenML.

    It looks for a copy in the data folder, then in the cache, and otherwise downloads one into the cache.

    Parameters
    ----------
    data_dir : str or path-like, default=None
        A folder with your own copies of datasets. If None, it is PRIORBENCH_DATA, where that is set.
    offline : bool, default=None
        Whether downloads are forbidden. If None, PRIORBENCH_OFFLINE decides.
    cache_dir : str or path-like, default=None
        The folder for downloads. If None, it is PRIORBENCH_CACHE, or else the user's cache folder.
    """

    def __init__(self, data_dir: Folder = None, offline: bool | None = None, cache_dir: Folder = None) -> None:
        data_dir = data_dir or os.environ.get("PRIORBENCH_DATA")
        self.data_dir = Path(data_dir).expanduser().absolute() if data_dir else None
        if self.data_dir and not self.data_dir.is_dir():
            raise InputError(f"the data folder {data_dir} does not exist. Correct --data-dir or PRIORBENCH_DATA.")
        if offline is None:
            offline = os.environ.get("PRIORBENCH_OFFLINE", "").strip().lower() not in ("", "0", "false", "no", "off")
        self.offline = offline
        cache_dir = cache_dir or os.environ.get("PRIORBENCH_CACHE") or platformdirs.user_cache_dir("priorbench")
        self.cache_dir = Path(cache_dir).expanduser().absolute()
        self._cache = Cache(self.cache_dir)

    def load(self, name: str, *, documented: bool = False) -> Dataset:
        """Load a dataset of the catalogue.

        Parameters
        ----------
        name : str
            A key of `CATALOGUE`.
        documented : bool, default=False
            Whether to apply the preprocessing of the dataset's publication, which is fitted on all rows before any
            split. Use it only to reproduce published figures.

        Returns
        -------
        dataset : Dataset
            The data, with its citation, and a caveat if the copy is not the expected one.

        Raises
        ------
        DatasetUnavailable
            If no usable copy can be found or downloaded.
        """
        entry = _entry(name)
        dataset = entry.origin.make() if isinstance(entry.origin, BuiltIn) else self._read(entry)
        caveats = [CAVEATS.get(dataset.sha256, "")]
        if entry.shape not in (None, dataset.X.shape):
            found = " × ".join(map(str, dataset.X.shape))
            expected = " × ".join(map(str, entry.shape or ()))
            caveats.append(f"This copy of {name} has {found} values, where the published dataset has {expected}.")
        elif entry.content and content_hash(dataset) != entry.content:
            caveats.append(f"This copy of {name} differs from the one behind priorbench's figures, so results may too.")
        try:
            if entry.prepare:
                dataset = entry.prepare(dataset)
            if documented and entry.prepare_as_documented:
                dataset = entry.prepare_as_documented(dataset)
        except InputError as error:
            raise DatasetUnavailable(f"{name} ({dataset.source}): {error} Replace or remove it.") from None
        return replace(dataset, name=name, citation=entry.citation, caveat=" ".join(filter(None, caveats)))

    def load_openml(
        self, id: int, *, target: str | None = None, text_column: str | None = None, **keys: Any
    ) -> Dataset:
        """Load any OpenML dataset as it is published there.

        Parameters
        ----------
        id : int
            The dataset's id at OpenML.
        target : str, default=None
            The column of labels. By default it is the one that OpenML names, or else the last.
        text_column : str, default=None
            A column of documents, to be turned into TF-IDF features.
        **keys : dict
            Further arguments of `read_file`, such as `drop`, `keep` and `aside`.

        Returns
        -------
        dataset : Dataset
            The data, under the name "openml-ID".
        """
        if not str(id).isdecimal() or int(id) < 1:
            raise InputError(f"an OpenML id is a positive whole number, such as 6; got {id!r}.")
        name = f"openml-{int(id)}"
        known = _entry_with_openml_id(int(id))
        entry = replace(known, name=name) if known else Entry(name, "", "", OpenML((), int(id)), f"{name}.arff")
        path = self._in_data_folder(entry) or (known and self._in_data_folder(known))
        if path:
            dataset = _read_data_file(path, target=target, text_column=text_column, **keys)
        else:
            dataset = _read_cached(self._cached(entry), target, text_column, **keys)
        return replace(dataset, name=entry.name, citation=entry.citation or dataset.citation)

    def fetch(self, name: str) -> str:
        """Download a dataset if necessary, so that it can be loaded offline.

        Parameters
        ----------
        name : str
            A key of `CATALOGUE`.

        Returns
        -------
        source : str
            Where its copy is, such as "built in" or "cache: OpenML 6".
        """
        entry = _entry(name)
        if isinstance(entry.origin, BuiltIn):
            return "built in"
        return self._read(entry).source

    def availability(self, name: str) -> str:
        """Say where a dataset would come from, without reading it or using the network.

        Parameters
        ----------
        name : str
            A key of `CATALOGUE`.

        Returns
        -------
        availability : str
            One of "built in", "data folder", "cache", "download" and "unavailable".
        """
        entry = _entry(name)
        if isinstance(entry.origin, BuiltIn):
            return "built in"
        if self._in_data_folder(entry):
            return "data folder"
        if any(map(self._cache.has, entry.origin.cache_files(entry.file))):
            return "cache"
        if isinstance(entry.origin, Newsgroups) and newsgroups.scikit_learn_cache():
            return "cache"
        return "unavailable" if self.offline else "download"

    def _in_data_folder(self, entry: Entry) -> Path | None:
        if self.data_dir is None:
            return None
        names = [entry.file, entry.file.removesuffix(".gz")]
        if isinstance(entry.origin, OpenML):
            names += [f"{entry.name}.{suffix}" for suffix in ("arff", "csv", "csv.gz")]
        paths = [self.data_dir / name for name in names if name]
        return next((path for path in paths if path.is_file()), None)

    def _read(self, entry: Entry) -> Dataset:
        try:
            if isinstance(entry.origin, Newsgroups):
                return self._read_newsgroups(entry, entry.origin)
            path = self._in_data_folder(entry)
            keys = entry.keys
            dataset = _read_data_file(path, **keys) if path else _read_cached(self._cached(entry), **keys)
        except InputError as error:
            raise DatasetUnavailable(
                f"the copy of {entry.name} is unusable: {error} Replace it, or remove it to have it downloaded."
            ) from None
        return replace(dataset, notes=tuple(note for note in dataset.notes if not isinstance(note, GuessNote)))

    def _read_newsgroups(self, entry: Entry, origin: Newsgroups) -> Dataset:
        groups = origin.groups
        path = self._in_data_folder(entry)
        if path:
            with faults_of(path), reporting_damage():
                dataset = newsgroups.as_dataset(newsgroups.read_archive(path), groups, file_sha256(path))
            return replace(dataset, source=f"data folder: {path.name}")
        is_in_our_cache = self._cache.get(origin.cache_files(entry.file)[0]) is not None
        sklearn_copy = None if is_in_our_cache else newsgroups.scikit_learn_cache()
        if sklearn_copy:
            posts = newsgroups.read_scikit_learn_cache()
            if posts is not None:
                dataset = newsgroups.as_dataset(posts, groups, file_sha256(sklearn_copy))
                return replace(dataset, source="cache: scikit-learn")
        cached = self._cached(entry)
        dataset = newsgroups.as_dataset(newsgroups.read_posts(cached.path), groups, cached.sha256)
        return replace(dataset, source=f"cache: {cached.about['origin']}")

    def _cached(self, entry: Entry) -> Cached:
        """Return the cached copy, after filling the cache if it has none."""
        origin = entry.origin
        assert isinstance(origin, Remote)
        names = origin.cache_files(entry.file)
        for name in names:
            cached = self._cache.get(name)
            if cached:
                return cached
        file = names[0]
        if self.offline and not origin.is_saved_in(self.data_dir):
            state = "its cached copy is damaged" if self._cache.has(file) else "it is not in the cache"
            reason = f"{state}, and downloads are off (--offline or PRIORBENCH_OFFLINE)"
        else:
            try:
                return self._cache.fill(file, partial(origin.produce, saved_in=self.data_dir))
            except DownloadError as error:
                reason = f"the download failed: {error}"
            except OSError as error:
                reason = f"the cache cannot be written ({error}); PRIORBENCH_CACHE moves it"
        command = f"Run `priorbench fetch {entry.name}`" if entry.name in CATALOGUE else "Run this once"
        raise DatasetUnavailable(
            f"{entry.name} is unavailable: {reason}. {command} with a network connection, "
            f"or save {origin.by_hand(entry.file)} in the folder of --data-dir or PRIORBENCH_DATA."
        )


def _entry(name: str) -> Entry:
    if name not in CATALOGUE:
        raise InputError(
            f"unknown dataset {name!r}.{suggest(name, CATALOGUE, or_list=False)} See `priorbench list datasets`."
        )
    return CATALOGUE[name]


def _entry_with_openml_id(id: int) -> Entry | None:
    for entry in CATALOGUE.values():
        if isinstance(entry.origin, OpenML) and entry.origin.id == id:
            return entry
    return None


def _read_data_file(path: Path, **keys: Any) -> Dataset:
    return replace(read_file(path, **keys), source=f"data folder: {path.name}")


def _read_cached(cached: Cached, target: str | None = None, text_column: str | None = None, **keys: Any) -> Dataset:
    about = cached.about
    target = target or about.get("target")
    has_several_targets = target and "," in target and target == about.get("target")
    if "target" in about and (not target or has_several_targets):
        raise InputError(f"{about['origin']} has no single default target ({target or 'none'}). Set target.")
    ignored = [column for column in about.get("ignore", ()) if column not in (target, text_column)]
    keys["drop"] = [*ignored, *as_strings(keys.get("drop", ()))]
    dataset = read_file(cached.path, target=target, text_column=text_column, **keys)
    return replace(dataset, source=f"cache: {about['origin']}", citation=about.get("citation", ""))
