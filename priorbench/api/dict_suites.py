"""Turns a suite that is given as a dict, with objects as values, into what a suite file gives."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from priorbench.api.overrides import in_memory
from priorbench.datasets import READER_KEYS, Dataset
from priorbench.errors import InputError
from priorbench.studies.suite_files import SUITES
from priorbench.suites.experiments.bags import PROTOCOLS, keys_of
from priorbench.suites.planning.instances import is_instance
from priorbench.suites.spec.files import SuiteFile, validated
from priorbench.suites.spec.objects import Objects, as_toml, numbered
from priorbench.suites.study.variables import split_at_variables

_DATA = (tuple, Dataset, pd.DataFrame, pd.Series, np.ndarray)


def suites_of(document: Mapping[str, Any], name: str) -> list[SuiteFile]:
    """The suite, or those that it includes. Its paths and modules are looked for in the working folder."""
    objects = Objects.beside(Path.cwd())
    keys = {key: value for key, value in document.items() if value is not None}
    data: dict[str, dict[str, Any]] = {}
    tables = {
        "method": lambda one: _method(one, objects),
        "dataset": lambda one: _dataset(one, objects, data),
        "protocol": _protocol,
        "table": _table,
    }
    for key in keys.keys() & tables.keys():
        keys[key] = [tables[key](one) for one in _listed(key, keys[key])]
    if "classifier" in keys:
        keys["classifier"] = _classifier(keys["classifier"], objects)
    if isinstance(keys.get("sweep"), Mapping) and isinstance(keys["sweep"].get("classifier"), list | tuple):
        swept = [_classifier(one, objects) for one in keys["sweep"]["classifier"]]
        keys["sweep"] = {**keys["sweep"], "classifier": swept}
    if isinstance(keys.get("tuning"), Mapping) and "classifier" in keys["tuning"]:
        keys["tuning"] = {**keys["tuning"], "classifier": _choices(keys["tuning"]["classifier"], objects)}
    spec = validated(as_toml(keys), name)
    if spec.include:
        return [suite for part in spec.include for suite in SUITES.load(part)]
    return [SuiteFile(Path(name), spec, objects, data)]


def _listed(key: str, given: Any) -> list[Any]:
    """The tables of one kind. A single one needs no list, and objects may come as a dict from their names."""
    if isinstance(given, list) or (isinstance(given, tuple) and not (key == "dataset" and _is_data(given[0]))):
        return [table for one in given for table in _by_name(key, one)]
    return _by_name(key, given)


def _by_name(key: str, given: Any) -> list[Any]:
    if isinstance(given, Mapping) and given and not given.keys() & {"name", "import", "path", "data"}:
        if key == "method" and all(callable(one) or hasattr(one, "fit") for one in given.values()):
            return [{"label": name, "import": one} for name, one in given.items()]
        if key == "dataset" and all(map(_is_data, given.values())):
            return [{"name": name, "data": one} for name, one in given.items()]
    return [given]


def _is_data(value: Any) -> bool:
    return isinstance(value, _DATA) or sparse.issparse(value)


def _value(value: Any, objects: Objects) -> Any:
    """A parameter's value. One that a suite file could not hold, or should not, is imported from `objects`."""
    value = value.item() if isinstance(value, np.generic) else value
    if value is None:
        return "None"
    if isinstance(value, list | range):
        return [_value(one, objects) for one in value]
    if type(value) is dict and all(isinstance(key, str) for key in value):
        return value if value.keys() == {"import"} else {key: _value(one, objects) for key, one in value.items()}
    if type(value) in (bool, int, float) or (type(value) is str and len(split_at_variables(value)) == 1):
        return value
    return {"import": objects.path_of(value)}


def _choices(given: Any, objects: Objects) -> Any:
    """Lists of values by name. Any sequence serves as such a list."""
    if not isinstance(given, Mapping):
        return given
    lists = {key: list(one) if isinstance(one, tuple | np.ndarray) else one for key, one in given.items()}
    return {key: _value(one, objects) for key, one in lists.items()}


def _classifier(given: Any, objects: Objects) -> Any:
    return given if isinstance(given, str) else _estimator(given, objects)


def _estimator(given: Any, objects: Objects) -> dict[str, Any]:
    """A table that names an estimator. A class, an instance or a function may stand for it, or for its `import`."""
    keys = dict(given) if isinstance(given, Mapping) else {"name": given}
    if not isinstance(keys.get("name"), str | None):
        keys["import"] = keys.pop("name")
    if not isinstance(keys.get("import"), str | None):
        if not (callable(keys["import"]) or hasattr(keys["import"], "fit")):
            raise InputError(f"{keys['import']!r:.60} is no method. Give a name, a class, an estimator or a function.")
        keys["import"] = objects.path_of(keys["import"])
    if isinstance(keys.get("params"), Mapping):
        keys["params"] = {key: _value(one, objects) for key, one in keys["params"].items()}
    return keys


def _method(given: Any, objects: Objects) -> dict[str, Any]:
    keys = _estimator(_with_classifier_apart(given), objects)
    if keys.get("classifier") is not None:
        keys["classifier"] = _classifier(keys["classifier"], objects)
    if "tune" in keys:
        keys["tune"] = _choices(keys["tune"], objects)
    return keys


def _with_classifier_apart(given: Any) -> Any:
    """A table that changes the classifier of a quantifier that was built with one has that as its `classifier`."""
    key = "import" if isinstance(given, Mapping) and "import" in given else "name"
    if not isinstance(given, Mapping) or not is_instance(given.get(key)):
        return given
    changed = {*(given.get("params") or ()), *(given.get("tune") or ())}
    if getattr(given[key], "classifier", None) is None or not any(name.startswith("classifier__") for name in changed):
        return given
    return {"classifier": given[key].classifier, **given}


def _dataset(given: Any, objects: Objects, data: dict[str, dict[str, Any]]) -> Any:
    """A [[dataset]]. What it has in memory goes into `data`, under its name."""
    keys = dict(given) if isinstance(given, Mapping) else {"name" if isinstance(given, str) else "data": given}
    keys = {key: value for key, value in keys.items() if value is not None}
    if "data" in keys and "path" not in keys:
        keys["path"] = keys.pop("data")
    if not isinstance(keys.get("encoder", ""), str | os.PathLike):
        keys["encoder"] = {"import": objects.path_of(keys["encoder"])}
    held: dict[str, Any] = {}
    columns = {key: keys[key] for key in ("group", "time") if not isinstance(keys.get(key, ""), str)}
    if columns:
        held["columns"] = columns
        keys |= {key: key for key in columns}
    is_in_memory = not isinstance(keys.get("path", ""), str | os.PathLike)
    if "test_path" in keys and (is_in_memory or not isinstance(keys["test_path"], str | os.PathLike)):
        held["test"] = keys.pop("test_path")
    if is_in_memory:
        keys.setdefault("name", next(name for name in numbered("data", "-") if name not in data))
        held |= _read(keys, [key for key in ("group", "time") if key not in columns])
    if held:
        data[keys.setdefault("name", Path(keys.get("path", "data")).stem)] = held
    return keys


def _read(keys: dict[str, Any], named: list[str]) -> dict[str, Any]:
    """The dataset of a table's rows, and the keys that it was read with, which leave the table."""
    rows = keys.pop("path")
    target = keys.pop("target", None)
    given = rows if target is None else (rows, target)
    reading = {key: as_toml(keys.pop(key)) for key in [*READER_KEYS, "text_column"] if key in keys}
    aside = [*(keys[key] for key in named if key in keys), *keys.get("aside", ()), *keys.get("test_where", ())]
    read_with = reading | ({"target": target} if isinstance(target, str) else {})
    if "encoder" in keys:
        reading.setdefault("free_text", True)
    dataset = in_memory(keys["name"], given, aside=list(dict.fromkeys(aside)), **reading)
    return {"dataset": dataset, "read_with": read_with}


def _protocol(given: Any) -> Any:
    if isinstance(given, str):
        return {"name": given}
    name = next((name for name, entry in PROTOCOLS.items() if type(given) is entry), None)
    if name is None:
        return given
    if getattr(given, "random_state", None) not in (None, 0):
        raise InputError(f"{given!r} has a random_state, but a suite seeds its bags itself. Set the suite's `seed`.")
    defaults = {field.name: field.default for field in dataclasses.fields(given)}
    arguments = {key: as_toml(getattr(given, key)) for key in keys_of(type(given))}
    return {"name": name} | {key: value for key, value in arguments.items() if value != defaults[key]}


def _table(given: Any) -> Any:
    if isinstance(given, Mapping) and callable(given.get("metric")):
        raise InputError("A run folder cannot store a function as a table's metric. Pass it to `results.table`.")
    return given
