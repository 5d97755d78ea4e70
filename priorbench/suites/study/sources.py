"""Follows the imports of a user's code, to its own files and to installed packages. Nothing is imported."""

import ast
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, find_spec, resolve_name
from pathlib import Path

from priorbench.suites.environment import library_versions
from priorbench.suites.identity import INSTALLED
from priorbench.suites.study.definitions import parsed

_PINNED_ANYWAY = {"priorbench", "numpy", "scipy", "sklearn", "pandas", "numba", "llvmlite", "quapy"}


class Sources:
    """The user's files and the installed packages that some modules need, for a suite file in `folder`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files: dict[str, str] = {}  # by their path beside the suite file
        self._packages: set[Path] = set()  # the user's
        self.notes: list[str] = []
        self._installed: dict[str, Path] = {}  # a top-level name -> its site-packages
        self._seen: set[str] = set()

    def add_module(self, name: str) -> None:
        """Add a module, the packages around it, and all that those import."""
        top, *rest = name.split(".")
        if name in self._seen or top in _PINNED_ANYWAY or top in sys.stdlib_module_names or top == "__main__":
            return
        self._seen.add(name)
        spec = self._find(top)
        places = (
            [Path(place) for place in (spec.submodule_search_locations or [spec.origin or ""]) if place] if spec else []
        )
        for place in places:
            if INSTALLED & set(place.parts):
                self._installed[top] = place.parent
            elif place.is_dir():
                for depth in range(len(rest) + 1):
                    self._add_file(
                        place.joinpath(*rest[:depth], "__init__.py"), Path(top, *rest[:depth], "__init__.py")
                    )
                if rest:
                    self._add_file(place.joinpath(*rest).with_suffix(".py"), Path(top, *rest).with_suffix(".py"))
                self._packages.add(place)
            elif place.suffix == ".py":
                self._add_file(place, Path(place.name))
            elif name == top:
                self.notes.append(f"It needs the compiled module {place.name} beside this file.")

    def add_if_in_a_package(self, path: Path) -> None:
        """Add a module that was imported by a computed name. A file beside it may be the script, which stays out."""
        for package in self._packages & set(path.parents):
            self.add_module(".".join(path.relative_to(package.parent).with_suffix("").parts).removesuffix(".__init__"))

    def add_text(self, name: Path, text: str) -> None:
        """Add a module's source, and all that it imports."""
        self.files[name.as_posix()] = text
        for module in _imported(text, ".".join(name.parts[:-1])):
            self.add_module(module)

    def _add_file(self, path: Path, name: Path) -> None:
        if name.as_posix() not in self.files:
            with suppress(OSError, SyntaxError, UnicodeDecodeError):  # a name that is no module, or none that imports
                self.add_text(name, decode_source(path.read_bytes()))

    def _find(self, top: str) -> ModuleSpec | None:
        with suppress(ImportError, ValueError):
            beside = PathFinder.find_spec(top, [str(self.folder)])
            return beside if beside and beside.has_location else find_spec(top) or beside
        return None

    @property
    def requirements(self) -> list[str]:
        versions = {name: version.partition("+")[0] for name, version in library_versions().items() if name != "python"}
        for top, site in self._installed.items():
            versions |= {one.name.lower(): one.version for one in _providers(site, top)}
        return [f"{name}=={version}" for name, version in sorted(versions.items())]


def _imported(text: str, package: str) -> Iterator[str]:
    """Each name that may be a module, wherever the import stands."""
    for node in ast.walk(parsed(text)):
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                yield from (module, *(f"{module}.{one.name}" for one in node.names if one.name != "*"))


def _providers(site: Path, top: str) -> Iterable[metadata.Distribution]:
    """The distributions that install this name. `packages_distributions` takes a hundred times as long to say so."""
    starts = (f"\n{top}/", f"\n{top}.")
    named = list(metadata.distributions(name=top, path=[str(site)]))
    return named or [one for one, files in _records(site) if any(start in files for start in starts)]


@cache
def _records(site: Path) -> list[tuple[metadata.Distribution, str]]:
    return [(one, "\n" + (one.read_text("RECORD") or "")) for one in metadata.distributions(path=[str(site)])]
