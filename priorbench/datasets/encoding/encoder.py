"""Gives a dataset's documents their embeddings. Each distinct text is encoded once."""

import inspect
import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from priorbench.common.wording import counted, quoted, setting
from priorbench.datasets.dataset import Dataset, text_columns
from priorbench.datasets.encoding.pretrained import EXAMPLE, Pretrained
from priorbench.errors import InputError

FEW_DOCUMENTS = 1000
_TEXTS_PER_CALL = 128
_MOST_REMEMBERED = 200_000  # texts; so that memory does not grow with the number of new files


class Encoder:
    """Turns texts into a matrix with a row for each, and remembers them. A pickle has no text and no embedding.

    Parameters
    ----------
    model : str, path-like or object
        A model's name or folder, or an object whose `encode(texts)` gives a vector for each text of a list. Only a
        named model has a revision, so only its embeddings are cached on disk.
    offline : bool, default=None
        Whether downloads are forbidden. If None, PRIORBENCH_OFFLINE decides.
    quiet : bool, default=False
        Show no progress bar.
    """

    def __init__(self, model: Any, offline: bool | None = None, *, quiet: bool = False) -> None:
        is_named = isinstance(model, str | os.PathLike)
        has_encode = callable(getattr(model, "encode", None)) and not inspect.isclass(model)
        if not (os.fspath(model).strip() if is_named else has_encode):
            raise InputError(
                f"encoder must be a name such as {EXAMPLE}, or an object with encode(texts); got {model!r}."
            )
        self.model = Pretrained(model, offline) if is_named else model
        self.name = str(self.model) if is_named else f"the object {type(model).__name__}"
        self.quiet = quiet
        self._width: int | None = None
        self._remembered: dict[str, np.ndarray] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_remembered": {}}

    def __sklearn_clone__(self) -> Self:
        return self

    def __call__(self, texts: Iterable[str]) -> np.ndarray:
        texts = list(texts)
        distinct = dict.fromkeys(texts)
        found = {text: self._remembered[text] for text in distinct if text in self._remembered}
        found |= self._fetch([text for text in distinct if text not in found])
        if len(self._remembered) < _MOST_REMEMBERED:
            self._remembered |= found
        vectors = np.array([found[text] for text in texts])
        self._width = vectors.shape[1]
        return vectors

    def _fetch(self, texts: list[str]) -> dict[str, np.ndarray]:
        """From the cache, or else from the model. The cache is filled as it goes, so an interruption loses little."""
        if not texts:
            return {}
        cache = self.model.cache() if isinstance(self.model, Pretrained) else None
        found = cache.get(texts) if cache else {}
        new = sorted((text for text in texts if text not in found), key=len)  # texts of one length need no padding
        columns = ("Encoding texts", BarColumn(), MofNCompleteColumn(), TimeRemainingColumn(elapsed_when_finished=True))
        is_quiet = self.quiet or len(new) <= _TEXTS_PER_CALL
        console = Console(stderr=True, force_jupyter=False, quiet=is_quiet)
        with Progress(*columns, console=console, disable=is_quiet) as progress:
            bar = progress.add_task("", total=len(new))
            for start in range(0, len(new), _TEXTS_PER_CALL):
                part = new[start : start + _TEXTS_PER_CALL]
                vectors = self._checked(self.model.encode(list(part)), len(part))
                if cache:
                    cache.put(part, vectors)
                found.update(zip(part, vectors, strict=True))
                progress.advance(bar, len(part))
        return found

    def _checked(self, answer: Any, n_texts: int) -> np.ndarray:
        remedy = "Its encode(texts) must return an array with a row of finite numbers for each text."
        try:
            vectors = np.asarray(answer).astype(np.float32)
        except (TypeError, ValueError, RuntimeError) as error:
            raise InputError(f"the encoder, {self.name}, gave no matrix of numbers ({error}). {remedy}") from error
        if vectors.ndim != 2 or len(vectors) != n_texts or not vectors.size:
            raise InputError(
                f"the encoder, {self.name}, gave the shape {vectors.shape} for {counted(n_texts, 'text')}. {remedy}"
            )
        if not np.isfinite(vectors).all():
            raise InputError(f"the encoder, {self.name}, gave NaN or an infinite value. {remedy}")
        self._width = self._width or vectors.shape[1]
        if vectors.shape[1] != self._width:
            raise InputError(
                f"the encoder, {self.name}, gave {self._width} numbers for some texts and {vectors.shape[1]} for "
                "others. It must give as many for all."
            )
        return vectors


class Embeddings:
    """The embeddings of given texts. They stand in for the encoder in a run's workers, which then need no model."""

    def __init__(self, encoder: Encoder, texts: Iterable[str]) -> None:
        self.texts = pd.Index(list(dict.fromkeys(texts)), dtype=object)
        self.vectors = encoder(self.texts)

    def __sklearn_clone__(self) -> Self:
        return self

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        rows = self.texts.get_indexer(texts)
        if (rows < 0).any():
            raise ValueError("a file has gained a text since the run began. Repeat the command")
        return self.vectors[rows]


def texts_of(X: pd.DataFrame) -> list[str]:
    """Return the documents of all columns."""
    return [text for name in text_columns(X) for text in X[name]]


def with_encoder(dataset: Dataset, encoder: Encoder, others: Iterable[pd.DataFrame] | None = None) -> Dataset:
    """Return the dataset with embeddings as its documents' features, and a note that names the model's revision.

    If `others` lists all the further rows that it will meet, it gets their embeddings in place of the encoder.
    """
    texts = texts_of(dataset.X)
    embed: Encoder | Embeddings = encoder
    if others is not None:
        embed = Embeddings(encoder, [*texts, *(text for X in others for text in texts_of(X))])
    width = embed(texts).shape[1]
    note = f"each text of {quoted(text_columns(dataset.X))} becomes {counted(width, 'number')}, by {encoder.name}"
    return replace(dataset, encoder=embed, dense_vocabulary=None, notes=(*dataset.notes, note))


def require_text(dataset: Dataset) -> None:
    if dataset.text_column is None:
        raise InputError(
            f"{dataset.name} has no column of free text for the encoder. Name one with "
            f"{setting('text_column', 'COLUMN')}, or leave the encoder out."
        )


def with_advice(dataset: Dataset) -> Dataset:
    """Return the dataset with a note that advises an encoder, if it has few documents to learn words from."""
    if dataset.text_column is None or len(dataset.y) >= FEW_DOCUMENTS:
        return dataset
    note = (
        f"{counted(len(dataset.y), 'labelled document')} are few to learn words from. A pretrained encoder often has "
        f"far less error: for English, try {setting('encoder', EXAMPLE)}"
    )
    return replace(dataset, notes=(*dataset.notes, note))
