"""A suite as it was run, with the run's flags applied, as the keys of a suite file."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from priorbench.errors import InputError
from priorbench.results import DatasetInfo, Section
from priorbench.results.measures import MEASURES
from priorbench.results.table_options import TableOptions, check_table
from priorbench.suites.planning.selection import Selection, Source, dataset_name
from priorbench.suites.spec.objects import Objects, as_toml
from priorbench.suites.spec.schema import DatasetSpec

_PATHS = [key for key in DatasetSpec.model_fields if key.endswith(("path", "samples", "prevalences"))]


def document_of(selection: Selection, section: Section, objects: Objects, notes: list[str]) -> dict[str, Any]:
    """The keys. What only Python can give is added to `objects`, and what a reader must supply to `notes`."""
    spec = selection.written
    names = [dataset_name(source) for source in selection.datasets]
    keys = {"name": section.suite, "kind": spec.kind, "seed": spec.seed, "splits": spec.splits} | _keys(spec)
    keys["dataset"] = [_dataset(source, selection, section, objects, notes) for source in selection.datasets]
    keys["method"] = [table for table, _ in method_tables(selection, objects)]
    keys["protocol"] = [
        _keys(one) | ({"datasets": [name for name in one.datasets if name in names]} if one.datasets else {})
        for one in spec.protocol
        if not one.datasets or set(one.datasets) & set(names)
    ]
    keys["table"] = [_keys(table) for table in spec.table if _can_be_made(table, section)]
    return as_toml({key: value for key, value in keys.items() if value != []})


def _keys(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(exclude_unset=True, exclude_none=True, by_alias=True)


def _can_be_made(table: TableOptions, section: Section) -> bool:
    """A run's flags may have left out what it shows."""
    try:
        check_table(table, MEASURES[table.metric or section.leading_metric], section)
    except InputError:
        return False
    return True


def method_tables(selection: Selection, objects: Objects) -> Iterator[tuple[dict[str, Any], list[str]]]:
    """Each [[method]] table, with the names of those of its methods that ran."""
    ran = {method.info.name for method in selection.methods}
    for table, infos in selection.tables:
        names = [info.name for info in infos if info.name in ran]
        ran -= set(names)
        keys = _keys(table.spec) if table.spec else {"label": table.name, "import": objects.path_of(table.given)}
        if names or any(info.name == selection.written.timed_against for info in infos):
            yield keys | ({"only": names} if len(names) < len(infos) else {}), names


def _dataset(
    source: Source, selection: Selection, section: Section, objects: Objects, notes: list[str]
) -> dict[str, Any]:
    name = dataset_name(source)
    folder = selection.suite.folder
    keys = source.model_dump(include=set(DatasetSpec.model_fields) - {"encoder"}, exclude_defaults=True)
    keys |= source.read_with
    if isinstance(source.test, str | os.PathLike):
        keys["test_path"] = Path(source.test).expanduser().absolute()
    keys |= {key: _anywhere(folder / Path(keys[key]).expanduser()) for key in _PATHS if key in keys}
    info = next((info for info in section.datasets if info.stem == name), None)
    if "path" in keys and info and info.sha256:
        notes.append(f"The file of '{name}' had the SHA-256 {info.sha256}.")
    if source.dataset is not None and "path" not in keys:
        keys["path"] = f"{name}.csv"
        labels = "" if "target" in keys else ", with the labels last"
        notes.append(f"'{name}' was given in memory. Save it as {keys['path']} beside this file{labels}.")
    if source.test is not None and "test_path" not in keys:
        keys["test_path"] = f"{name}-test.csv"
        notes.append(f"The test rows of '{name}' were given in memory. Save them as {keys['test_path']}.")
    notes += [f"The {key} of '{name}' was given in memory. Add it to the file as '{key}'." for key in source.columns]
    if source.encoder is not None:
        pairs = zip(selection.written.dataset, selection.suite.spec.dataset, strict=True)
        imported = [one.encoder for one, used in pairs if used.encoder is source.encoder and one is not used]
        keys["encoder"] = imported[0] if imported else _encoder(source.encoder, folder, info, objects)
    return keys


def _encoder(encoder: Any, folder: Path, info: DatasetInfo | None, objects: Objects) -> Any:
    """A folder's path, a model's name with the revision that ran, or an object."""
    if not isinstance(encoder, str | os.PathLike):
        return {"import": objects.path_of(encoder)}
    for place in (folder / Path(encoder).expanduser(), Path(encoder).absolute()):
        if place.is_dir():
            return _anywhere(place)
    pinned = re.search(rf"{re.escape(str(encoder))}@[0-9a-f]+", " ".join(info.notes if info else ()))
    return pinned[0] if pinned else str(encoder)


def _anywhere(path: Path) -> str:
    """A path that holds in any folder, without the user's name."""
    path = Path(os.path.normpath(path))
    home = Path.home()
    return f"~/{path.relative_to(home).as_posix()}" if home in path.parents and home.parents else str(path)
