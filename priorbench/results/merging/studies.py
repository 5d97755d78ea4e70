"""Joins the studies of several runs into one that repeats them all."""

import re
import tomllib
from itertools import count
from typing import Any

import tomli_w

from priorbench.results.study import Study


def joined_study(studies: list[Study]) -> Study:
    """It runs every method on every dataset, also where the runs had divided those among them."""
    keys: dict[str, Any] = tomllib.loads(studies[0].suite) | {"dataset": [], "method": [], "protocol": []}
    joined = Study(suite="")
    for study in studies:
        theirs = tomllib.loads(_add_sources(joined, study))
        known = list(map(_dataset_name, keys["dataset"]))
        keys["dataset"] += [table for table in theirs["dataset"] if _dataset_name(table) not in known]
        _add_protocols(keys["protocol"], theirs.get("protocol", []), is_first=study is studies[0])
        for table, names in zip(theirs["method"], study.methods, strict=True):
            new = [name for name in names if name not in joined.definitions]
            if new or (not names and table not in keys["method"]):
                keys["method"].append(table if new == names else table | {"only": new})
                joined.methods.append(new)
        joined.definitions |= study.definitions
        joined.notes += [note for note in study.notes if note not in joined.notes]
        _add_requirements(joined, study)
    joined.suite = tomli_w.dumps({key: value for key, value in keys.items() if value != []})
    return joined


def _dataset_name(table: dict[str, Any]) -> Any:
    """What tells it from others. Its path may differ between machines."""
    return table.get("name") or table.get("path", "").replace("\\", "/").rpartition("/")[2] or table


def _add_protocols(ours: list[dict[str, Any]], theirs: list[dict[str, Any]], *, is_first: bool) -> None:
    """The runs have the same protocols, but each study lists only those for its own datasets."""
    for table in theirs:
        same = next((one for one in ours if one | {"datasets": []} == table | {"datasets": []}), None)
        if is_first or (same is None and "datasets" in table):
            ours.append(table)
        elif same is not None and "datasets" in same:
            same["datasets"] = list(dict.fromkeys([*same["datasets"], *table.get("datasets", ())]))


def _add_sources(joined: Study, study: Study) -> str:
    """Add its files, and return its suite. A module whose name another file has taken gets a number."""
    suite = study.suite
    for path, text in study.sources.items():
        if joined.sources.setdefault(path, text) != text:
            stem = path.removesuffix(".py")
            renamed = next(f"{stem}_{n}" for n in count(2) if joined.sources.get(f"{stem}_{n}.py", text) == text)
            joined.sources[f"{renamed}.py"] = text
            old, new = stem.replace("/", "."), renamed.replace("/", ".")
            suite = re.sub(rf'import = "{re.escape(old)}(\.py)?:', f'import = "{new}:', suite)
            name = re.escape(stem.removesuffix("/__init__").rpartition("/")[2])
            if any(re.search(rf"^\s*(from|import)\b.*\b{name}\b", one, re.MULTILINE) for one in study.sources.values()):
                joined.notes.append(f"The runs had different versions of {path}. Imports do not find {renamed}.py.")
    return suite


def _add_requirements(joined: Study, study: Study) -> None:
    for line in study.requirements:
        taken = next((one for one in joined.requirements if one.partition("==")[0] == line.partition("==")[0]), None)
        if taken is None:
            joined.requirements.append(line)
        elif taken != line:
            joined.notes.append(f"One of the merged runs had {line}.")
