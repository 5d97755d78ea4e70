"""Gathers a suite's study: before the run, since files may be edited meanwhile, and then what its tasks have read."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import tomli_w

from priorbench.common.wording import listing
from priorbench.results import Record, Section
from priorbench.results.study import Study
from priorbench.suites.identity import digest
from priorbench.suites.planning.selection import Selection
from priorbench.suites.spec.objects import Objects
from priorbench.suites.study.document import document_of, method_tables
from priorbench.suites.study.fingerprints import code_behind
from priorbench.suites.study.objects_file import objects_file
from priorbench.suites.study.sources import Sources

_NAMING = ("name", "label", "only", "import")


class Collector:
    """What it takes to repeat one suite of a run."""

    def __init__(self, selection: Selection, section: Section) -> None:
        given = selection.suite.objects
        folder = selection.suite.folder
        objects = Objects(given.module, dict(given.by_name)) if given.by_name else Objects.beside(folder)
        self.notes: list[str] = []
        self.gaps: list[str] = []  # code that it could not hold
        self.sources = Sources(folder)
        document = document_of(selection, section, objects, self.notes)
        self.suite = tomli_w.dumps(document)
        used = [path.partition(":") for path in _import_paths(document)]
        names = [name for module, _, name in used if module == objects.module and name in objects.by_name]
        if names:
            text, self.gaps = objects_file({name: objects.by_name[name] for name in names})
            self.sources.add_text(Path(f"{objects.module}.py"), text)
            self.notes += [f"{objects.module}.py lacks {gap}." for gap in self.gaps]
        for module, _, _ in used:
            self.sources.add_module(module.removesuffix(".py"))
        tables = list(method_tables(selection, objects))
        self.methods = [names for _, names in tables]
        self.definitions: dict[str, str] = {}
        for table, names in tables:
            self.definitions |= dict.fromkeys(names, self._definition(table))

    def _definition(self, table: dict[str, Any]) -> str:
        """A hash of a method's keys and code, which no path and no other method changes. Its grid is in its factors."""
        fixed = {key: value for key, value in table.get("params", {}).items() if not isinstance(value, list)}
        keys = {key: value for key, value in table.items() if key not in _NAMING} | {"params": fixed}
        paths = (path.partition(":") for path in _import_paths(table))
        code = [code_behind(self.sources.files, module.removesuffix(".py"), name) for module, _, name in paths]
        return digest(tomli_w.dumps(dict(sorted(keys.items()))), "import" in table or table["name"], code)

    def study(self, records: Iterable[Record] = ()) -> Study:
        """With the modules that these records' tasks imported, and the names of the files and variables they read."""
        inputs = {name: state for record in records for name, state in record.inputs.items()}
        read = [(*name.partition(":")[::2], state) for name, state in sorted(inputs.items())]
        for kind, what, _ in read:
            if kind == "module":
                self.sources.add_module(what)
        files = [Path(what) for kind, what, state in read if kind == "file" and state != "absent"]
        for path in (one for one in files if one.suffix == ".py"):
            self.sources.add_if_in_a_package(path)
        needs = {
            "files": sorted({path.name for path in files if path.suffix != ".py"}),
            "environment variables": [what for kind, what, state in read if kind == "variable" and state != "absent"],
        }
        notes = [f"Its methods read these {what}: {listing(names, 20)}." for what, names in needs.items() if names]
        return Study(
            suite=self.suite,
            sources=dict(sorted(self.sources.files.items())),
            requirements=self.sources.requirements,
            notes=[*self.notes, *self.sources.notes, *notes],
            methods=self.methods,
            definitions=self.definitions,
        )


def _import_paths(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(value.get("import"), str):
        yield value["import"]
    for one in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _import_paths(one)
