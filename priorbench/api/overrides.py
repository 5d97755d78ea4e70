"""Turns the keywords of `run` into the changes that they make to its suites."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from priorbench.common.wording import suggest
from priorbench.datasets import READER_KEYS, Dataset, from_memory, read_file
from priorbench.errors import InputError
from priorbench.suites.planning.selection import Overrides


def overrides_of(options: dict[str, Any]) -> Overrides:
    dataset_names, own_data = _names_and_objects(options["datasets"])
    method_names, own_methods = _names_and_objects(options["methods"])
    settings = {key: options[key] for key in ("splits", "seed", "min_class_size")}
    settings["keep_copies_together"] = options["keep_copies_together"] or None
    reader_keys = dict(options["read"] or {})
    for key in reader_keys.keys() - READER_KEYS.keys():
        raise InputError(f"'{key}' is not a key of the reader.{suggest(key, READER_KEYS)}")
    overrides = Overrides(
        dataset_names=dataset_names,
        method_names=method_names,
        own_methods=own_methods,
        settings={key: _plain(value) for key, value in settings.items() if value is not None},
        reader_keys=reader_keys,
        adjust=_columns(options["adjust"]),
        **{key: options[key] for key in ("test", "group", "time", "encoder")},
    )
    given = _own_data(options["data"], options["target"], options["text_column"], overrides)
    keys = {"path": options["data"], "target": options["target"], "text_column": options["text_column"]}
    read_with = {data.name: _as_keys(keys, reader_keys) for data in given} | dict.fromkeys(own_data, reader_keys)
    given += [in_memory(name, pair, **_reading(overrides)) for name, pair in own_data.items()]
    return dataclasses.replace(overrides, own_data=given, read_with=read_with)


def _as_keys(options: dict[str, Any], reader_keys: dict[str, Any]) -> dict[str, Any]:
    """Those that a suite file can hold, with the paths made absolute."""
    keys = {key: value for key, value in options.items() if isinstance(value, str | os.PathLike)} | reader_keys
    return keys | {key: Path(value).expanduser().absolute() for key, value in keys.items() if key.endswith("path")}


def _columns(given: Any) -> list[str]:
    """The names in a list or a text, with or without commas."""
    texts = [given] if isinstance(given, str) else [] if given is None else list(given)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"adjust takes the names of columns, such as ['age', 'batch'], not {given!r}.")
    return [name.strip() for text in texts for name in text.split(",") if name.strip()]


def _plain(value: Any) -> Any:
    return value.item() if hasattr(value, "item") else value


def _names_and_objects(given: Any) -> tuple[list[str] | None, dict[str, Any]]:
    """Splits a selection into catalogue names and the caller's own objects."""
    if given is None:
        return None, {}
    if isinstance(given, Mapping):
        return [], {str(name): value for name, value in given.items()}
    items = [given] if isinstance(given, str) or hasattr(given, "fit") or callable(given) else list(given)
    names = [item for item in items if isinstance(item, str)]
    objects: dict[str, Any] = {}
    for item in items:
        if not isinstance(item, str):
            own_name = getattr(item, "__name__", type(item).__name__).lower()
            for name, value in (item if isinstance(item, Mapping) else {own_name: item}).items():
                if name in objects:
                    raise InputError(f"Two objects are called '{name}'. Pass a dict that gives each its own name.")
                objects[name] = value
    return names, objects


def _own_data(data: Any, target: Any, text_column: str | None, overrides: Overrides) -> list[Dataset]:
    if data is None:
        if target is not None or text_column is not None:
            raise InputError("A target or a text column needs data to belong to. Add --data FILE.")
        return []
    if isinstance(data, str | os.PathLike):
        return [read_file(data, target=target, text_column=text_column, **_reading(overrides))]
    given = data if target is None else (data, target)
    return [in_memory("data", given, text_column=text_column, **_reading(overrides))]


def in_memory(name: str, given: Any, **reading: Any) -> Dataset:
    """A dataset from a pair of rows and labels."""
    if isinstance(given, Dataset):
        return dataclasses.replace(given, name=name)
    if not (isinstance(given, tuple) and len(given) == 2):
        columns = f" Its columns are: {', '.join(map(str, given.columns))}." if isinstance(given, pd.DataFrame) else ""
        raise InputError(f"Dataset '{name}' has no labels. Pass (X, y), or name the target.{columns}")
    return from_memory(*given, name=name, **reading)


def _reading(overrides: Overrides) -> dict[str, Any]:
    """The reader's keywords for the caller's own data."""
    aside = [column for column in (overrides.group, overrides.time) if isinstance(column, str)]
    keys = {"aside": aside, "free_text": overrides.encoder is not None or None, **overrides.reader_keys}
    if overrides.adjust:  # a sample sheet's columns are features only if they are named
        kept = keys.get("keep") or []
        keys["keep"] = [*([kept] if isinstance(kept, str) else kept), *overrides.adjust]
    return keys
