"""A model from the Hugging Face Hub or from a folder, which sentence-transformers runs."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from priorbench.datasets.dataset import file_sha256
from priorbench.errors import InputError

if TYPE_CHECKING:  # these are imported when a model is named, so that no other estimate waits for them
    from priorbench.datasets.encoding.cache import EmbeddingCache
    from priorbench.datasets.store import Store

EXAMPLE = "sentence-transformers/all-MiniLM-L6-v2"


class Pretrained:
    """One revision of a model. Its weights are loaded when a text first needs them, and are never pickled.

    Parameters
    ----------
    name : str or path-like
        A folder, or a name on the Hub, which `@REVISION` may follow.
    offline : bool, default=None
        Whether downloads are forbidden. If None, PRIORBENCH_OFFLINE decides.
    """

    def __init__(self, name: str | os.PathLike[str], offline: bool | None = None) -> None:
        _require_extra()
        self.offline = offline
        folder = Path(name).expanduser()
        self.is_folder = folder.is_dir()
        if self.is_folder:
            self.name = str(folder.resolve())
            self.revision = _folder_digest(folder)
        else:
            self.name, _, wanted = os.fspath(name).partition("@")
            self.revision = self._commit(wanted or None)

    def __str__(self) -> str:
        return f"{self.name}, SHA-256 {self.revision[:12]}" if self.is_folder else f"{self.name}@{self.revision}"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_model"}

    def encode(self, texts: list[str]) -> np.ndarray:
        return self._model.encode(texts, show_progress_bar=False)

    def cache(self) -> "EmbeddingCache":
        from priorbench.datasets.encoding.cache import EmbeddingCache

        return EmbeddingCache(self._store().cache_dir, str(self))

    def _store(self) -> "Store":
        from priorbench.datasets.store import Store

        return Store(offline=self.offline)

    def _commit(self, wanted: str | None) -> str:
        """The Hub's cache names each revision's folder after its commit. Asking so spares the import of PyTorch."""
        from huggingface_hub import snapshot_download
        from huggingface_hub.utils import disable_progress_bars

        with self._loading() as offline, disable_progress_bars():
            folder = snapshot_download(self.name, revision=wanted, allow_patterns="config*", local_files_only=offline)
        return Path(folder).name

    @cached_property
    def _model(self) -> Any:
        _require_extra()
        if self.is_folder and _folder_digest(Path(self.name)) != self.revision:
            raise InputError(f"the encoder in {self.name} has changed or gone since the fit. Restore it, or fit again.")
        with self._loading() as offline:
            from sentence_transformers import SentenceTransformer

            revision = None if self.is_folder else self.revision
            return SentenceTransformer(self.name, revision=revision, local_files_only=offline, trust_remote_code=False)

    @contextmanager
    def _loading(self) -> Iterator[bool]:
        """Yields whether downloads are forbidden. The libraries' errors have no common class."""
        offline = self._store().offline
        try:
            yield offline
        except Exception as error:
            cause = " ".join(str(error).split())
            if "trust_remote_code" in cause:
                said = f"comes with code of its own, which priorbench never runs. Name another, such as {EXAMPLE}."
            elif offline and isinstance(error, OSError) and not self.is_folder:
                said = (
                    "is no folder, and has not been downloaded. Check its name, and run once without --offline and "
                    "PRIORBENCH_OFFLINE."
                )
            else:
                said = f"cannot be loaded. Name a model's folder, or one on the Hub, such as {EXAMPLE}. Cause: {cause}"
            raise InputError(f"the encoder {self.name!r} {said}") from error


def _require_extra() -> None:
    if find_spec("sentence_transformers") is None:
        raise InputError(
            "a named encoder needs sentence-transformers. Install priorbench with its extra 'encoder': in its "
            'folder, run pip install ".[encoder]".'
        )


def _folder_digest(folder: Path) -> str:
    files = sorted(file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
    shown = [file for file in files if not any(part.startswith(".") for part in file.parts)]
    return hashlib.sha256(ascii([(file.as_posix(), file_sha256(folder / file)) for file in shown]).encode()).hexdigest()
