"""Reads the labelled data, and names the new files, folders and tables in memory."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from priorbench.common.wording import suggest
from priorbench.datasets import READER_KEYS, Dataset, from_memory, read_file
from priorbench.datasets.formats.options import has_name
from priorbench.errors import InputError


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def read_labelled(source: Any, target: str | None, by: str | None, aside: list[str], keys: dict[str, Any]) -> Dataset:
    """A file, a DataFrame or a pair (X, y). `by` names new rows' bags, so it cannot tell their classes."""
    for key in keys.keys() - {*READER_KEYS, "text_column"}:
        raise InputError(f"estimate has no argument {key!r}.{suggest(key, READER_KEYS)}")

    def read(**more: Any) -> Dataset:
        if is_path(source):
            return read_file(source, target=target, aside=aside, **keys | more)
        if not isinstance(source, tuple) and target is None:
            raise InputError('name the column of labels, as in target="label", or pass a pair (X, y).')
        X, y = source if isinstance(source, tuple) else (source, target)
        return from_memory(X, y, name="labelled", aside=aside, **keys | more)

    dataset = read()
    if by is None or not has_name(dataset.feature_names or getattr(dataset.schema.layout, "names", ()), by):
        return dataset
    dataset = read(drop=[*dataset.schema.options.drop, by])
    return replace(dataset, notes=(*dataset.notes, f"{by!r} makes the bags, so it is no feature"))


def named_sources(new: Any, labelled: Path | None) -> dict[str, Any]:
    """Bag name -> a path, or data in memory. A folder stands for its files, but for the labelled one."""
    if isinstance(new, Mapping):
        return {str(name): source for name, source in new.items()}
    sources = list(new) if isinstance(new, list | tuple) else [new]
    paths: dict[Path, Path] = {}
    for path in (Path(source).expanduser() for source in sources if is_path(source)):
        files = [file for file in _files_in(path) if file.resolve() != labelled] if path.is_dir() else []
        paths |= {file.resolve(): file for file in files or [path]}
    times = Counter(path.name for path in paths.values())
    named: dict[str, Any] = {path.name if times[path.name] == 1 else str(path): path for path in paths.values()}
    return named | {f"table {at}": source for at, source in enumerate(sources, 1) if not is_path(source)}


def _files_in(folder: Path) -> list[Path]:
    """In natural order, 2 before 10, and without hidden files and Office's locks."""
    files = [path for path in folder.iterdir() if path.is_file() and not path.name.startswith((".", "~$"))]
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name.lower()))
