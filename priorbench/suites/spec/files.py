"""Finds and reads suite files, and explains their mistakes."""

import os
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ValidationError

from priorbench.common.wording import suggest
from priorbench.datasets.formats.text import TextFile
from priorbench.errors import InputError
from priorbench.results.table_options import TableOptions
from priorbench.suites.spec import schema
from priorbench.suites.spec.objects import Objects
from priorbench.suites.spec.tuning_keys import TuningSpec

_TABLES: dict[str, type[BaseModel]] = {
    "dataset": schema.DatasetSpec,
    "method": schema.MethodSpec,
    "synthetic": schema.SyntheticSpec,
    "classifier": schema.EstimatorSpec,
    "EstimatorSpec": schema.EstimatorSpec,
    "tuning": TuningSpec,
    "table": TableOptions,
}
_LISTS_OF_TABLES = ("dataset", "method", "protocol", "table")
# What other tools call our keys. Spelling alone would lead `groups` to `drop`.
_SYNONYMS = {
    "group": ("groups", "group_by", "groupby", "group_column", "patient", "subject", "cluster"),
    "time": ("date", "timestamp", "time_column", "order_by"),
    "test_path": ("test", "test_file", "test_data", "test_set"),
}


@dataclass(frozen=True)
class SuiteFile:
    """A suite. One that was given as a dict has just a name as its path, and holds what no file could."""

    path: Path
    spec: schema.SuiteSpec
    objects: Objects = field(default_factory=Objects)
    data: dict[str, dict[str, Any]] = field(default_factory=dict)  # a dataset's name -> its parts in memory

    @property
    def folder(self) -> Path:
        """Where its modules and its data files are looked for."""
        return self.path.absolute().parent

    @property
    def suite(self) -> str:
        return self.spec.name or self.path.stem


@dataclass(frozen=True)
class SuiteFinder:
    """Loads suites by their path, or by the name of a file in the folder `built_in`."""

    built_in: Path

    def titles(self) -> dict[str, str]:
        """The title of each built-in suite, by its name."""
        return {path.stem: _parse(path).title or "" for path in sorted(self.built_in.glob("*.toml"))}

    def load(
        self, name: str | os.PathLike[str], base: Path = Path(), parents: tuple[Path, ...] = ()
    ) -> list[SuiteFile]:
        """The suite with this name or path, or those that it includes."""
        path = self._locate(name, base)
        if path in parents:
            raise InputError(f"{path} includes itself. Remove it from 'include' in {parents[-1]}.")
        spec = _parse(path)
        if not spec.include:
            return [SuiteFile(path, spec)]
        return [suite for part in spec.include for suite in self.load(part, path.parent, (*parents, path))]

    def _locate(self, name: str | os.PathLike[str], base: Path) -> Path:
        names = [path.stem for path in self.built_in.glob("*.toml")]
        if str(name) in names:
            return self.built_in / f"{name}.toml"
        path = base / Path(name).expanduser()
        if path.is_file():
            return path.resolve()
        if path.suffix:
            raise InputError(f"There is no suite file at {path}. Check the path.")
        raise InputError(f"Unknown suite '{name}'.{suggest(str(name), names)} A suite file's path works too.")


def _parse(path: Path) -> schema.SuiteSpec:
    try:
        document = tomllib.loads("".join(TextFile(path, None).lines()))
    except (tomllib.TOMLDecodeError, InputError) as error:
        hint = "Save it as TOML in UTF-8." if path.suffix == ".toml" else "A data file goes after --data."
        raise InputError(f"{path} is not a valid suite file: {error}. {hint}") from error
    return validated(document, str(path))


def validated(document: dict[str, Any], origin: str) -> schema.SuiteSpec:
    try:
        return schema.SuiteSpec.model_validate(document)
    except ValidationError as error:
        problems = error.errors()
        unknown = [problem for problem in problems if problem["type"] == "extra_forbidden"]
        raise InputError("\n".join(f"{origin}: {_explain(problem)}" for problem in unknown or problems)) from None


def _advice_on_key(key: str, owner: type[BaseModel]) -> str:
    """The sentence that follows an unknown key of a table: where that key belongs, or else the nearest valid one."""
    valid = [field.alias or name for name, field in owner.model_fields.items()]
    meant = next((ours for ours, theirs in _SYNONYMS.items() if key.lower() in theirs), key)
    if meant in valid:
        return f" Did you mean {meant!r}?"
    for place, model in (("in a [[dataset]]", schema.DatasetSpec), ("above the first table", schema.SuiteSpec)):
        if meant in model.model_fields and owner in (schema.SuiteSpec, schema.DatasetSpec, schema.MethodSpec):
            return f" '{meant}' belongs {place}."
    return suggest(key, valid)


def _explain(problem: Any) -> str:
    location = problem["loc"]
    table = f"in [[{location[0]}]] number {location[1] + 1}, " if location[1:] and isinstance(location[1], int) else ""
    keys = [part for part in location[2 if table else 0 :] if isinstance(part, str)]
    if problem["type"] == "extra_forbidden":
        owner = next((_TABLES[part] for part in reversed(location[:-1]) if part in _TABLES), schema.SuiteSpec)
        return f"{table}unknown key '{keys[-1]}'.{_advice_on_key(keys[-1], owner)}"
    if problem["type"] == "value_error":
        return f"{table}{str(problem['ctx']['error']).removesuffix('.')}."
    key = keys[1] if keys[1:] and keys[0] in ("synthetic", "tuning", "sweep") else keys[0] if keys else location[0]
    if problem["type"] == "missing":
        return f"{table}'{key}' is missing. Add it."
    if problem["type"] == "list_type" and key in _LISTS_OF_TABLES:
        return f"'{key}' is a list of tables: head each one [[{key}]], with double brackets."
    return f"{table}'{key}' is {problem['input']!r}: {problem['msg'].replace('Input should', 'it should')}."
