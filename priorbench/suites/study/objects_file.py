"""Writes a caller's objects as a module: their definitions, what those use, and the calls that build them.

The script itself is not copied, since importing it would run it, and it may hold data.
"""

import ast
import copy
import inspect
import sys
import textwrap
from collections.abc import Mapping
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np

from priorbench.suites.identity import describe
from priorbench.suites.study import definitions
from priorbench.suites.study.definitions import Definition, Unwritable
from priorbench.suites.study.variables import split_at_variables

_MOST_ITEMS = 100  # more than that is data
_LONGEST = 5000  # characters of an expression
_HEAD = '"""The objects that the run was given in Python."""'
_MISSING = """def _missing(what):
    raise NotImplementedError(f"The study does not hold {what}. Define it in {__file__}.")"""


def objects_file(objects: Mapping[str, Any]) -> tuple[str, list[str]]:
    """The source of a module with these names, and a note on each value that it lacks."""
    module = _Module()
    for name, value in objects.items():
        try:
            module.bind(name, value)
        except Unwritable as reason:
            module.lack(name, reason)
    imports = "\n".join(sorted(module.imports, key=lambda line: ("__future__" not in line, line[0] == "f", line)))
    parts = [f"{_HEAD}\n\n{imports}".strip(), *[_MISSING] * bool(module.notes), *module.statements]
    return "\n\n\n".join(parts) + "\n", module.notes


class _Module:
    """A module in the making. Whatever a statement needs comes before it."""

    def __init__(self) -> None:
        self.imports: set[str] = set()
        self.statements: list[str] = []
        self.notes: list[str] = []
        self._bound: dict[str, Any] = {}

    def bind(self, name: str, value: Any, origin: Definition | None = None) -> None:
        """Give the module this name. `origin` is the definition that uses it."""
        if name in self._bound:
            if self._bound[name] is not value:
                raise Unwritable(f"another object is called {name} too")
            return
        self._bound[name] = value
        imports = definitions.imports_of(origin.tree, name) if origin else []
        try:
            if origin and imports and (inspect.ismodule(value) or _is_only_imported(name, value, origin)):
                self.imports.update(imports)
            elif inspect.ismodule(value):
                self.imports.add(f"import {value.__name__} as {name}")
            elif _is_definition(value) and value.__name__ == name and (home := _home(value)):
                self.imports.add(f"from {home} import {name}")
            elif _is_definition(value) and not _home(value):
                self.statements.append(self._defined(name, value))
            else:
                self.statements.append(f"{name} = {self._variable(name, value, origin)}")
        except Exception as reason:  # any object may come here, and none may cost the run
            self.lack(
                name,
                reason
                if isinstance(reason, Unwritable)
                else f"it cannot be written as source ({type(reason).__name__})",
            )

    def lack(self, name: str, reason: object) -> None:
        """Importing the module will fail there, and say what to supply."""
        self.notes.append(f"{name} ({reason})")
        self.statements.append(f"{name} = _missing({self.notes[-1]!r})")

    def _variable(self, name: str, value: Any, origin: Definition | None) -> str:
        """Its value, unless that came from the environment: then the expression that read it."""
        assigned = definitions.assignment_of(origin.tree, name) if origin else None
        if origin is None or assigned is None or not definitions.reads_environment(origin.tree, assigned):
            return self.expression(value)
        source = ast.unparse(assigned)
        self._bind_globals(source, origin)
        return source

    def _bind_globals(self, source: str, origin: Definition) -> None:
        for name in definitions.free_names(source):
            if name in origin.enclosed or name == getattr(origin.node, "name", None):
                continue
            if name in origin.scope:
                self.bind(name, origin.scope[name], origin)
            else:  # a built-in, or a base class that a function has imported
                self.imports.update(definitions.imports_of(origin.tree, name)[:1])

    def _defined(self, name: str, value: Any) -> str:
        found = definitions.definition_of(value)
        self.imports.update(definitions.imports_of(found.tree, "annotations"))
        source = self._source(found, value)
        self._bind_globals(source, found)
        own_name = getattr(found.node, "name", None)
        enclosed = {key: one for key, one in found.enclosed.items() if one is not value}
        if not enclosed and own_name in (name, None):
            return source if own_name else f"{name} = {source}"
        lines = [f"{key} = {self._variable(key, one, found)}" for key, one in enclosed.items()]
        lines += [source, f"return {own_name}"] if own_name else [f"return {source}"]
        maker = ast.parse(f"def _make_{name}(): pass")
        maker.body[0].body = ast.parse("\n".join(lines)).body  # type: ignore[attr-defined]
        return f"{ast.unparse(maker)}\n\n\n{name} = _make_{name}()"

    def _source(self, found: Definition, value: Any) -> str:
        """As it was written, but with the defaults that it got: the variables behind those may have changed since."""
        node = copy.deepcopy(found.node)
        if not isinstance(node, ast.ClassDef):
            function = inspect.unwrap(value)
            arguments = node.args
            arguments.defaults = list(
                map(partial(self._default, found), arguments.defaults, function.__defaults__ or ())
            )
            for at, (argument, default) in enumerate(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)):
                if default is not None:
                    arguments.kw_defaults[at] = self._default(found, default, function.__kwdefaults__[argument.arg])
        if not isinstance(node, ast.Lambda) and ast.dump(node) == ast.dump(found.node):
            text = textwrap.dedent(
                "\n".join(found.text.split("\n")[definitions.first_line(node) - 1 : node.end_lineno])
            )
            if [ast.dump(one) for one in definitions.parsed(text).body] == [ast.dump(node)]:
                return text
        return ast.unparse(node)

    def _default(self, found: Definition, written: ast.expr, value: Any) -> ast.expr:
        if isinstance(written, ast.Constant) or definitions.reads_environment(found.tree, written):
            return written
        return ast.parse(self.expression(value), mode="eval").body

    def expression(self, value: Any) -> str:
        """Source that gives an equal value. Raises Unwritable for data, and for what is not made of its arguments."""
        text = self._expression(value)
        if len(text) > _LONGEST:
            raise Unwritable(f"it holds a large {type(value).__name__}, which may be data")
        return text

    def _expression(self, value: Any) -> str:
        if value is None or type(value) in (bool, int, range):
            return repr(value)
        if type(value) is float:
            return repr(value) if np.isfinite(value) else f"float('{value}')"
        if type(value) is str:
            return self._text(value)
        if isinstance(value, np.generic):
            return self.expression(value.item())
        if isinstance(value, PurePath):
            return f"{self._imported('pathlib')}.Path({self._text(str(value))})"
        if type(value) in (list, tuple, set, dict, np.ndarray):
            return self._collection(value)
        if inspect.ismodule(value):
            return self._imported(value.__name__)
        if _is_definition(value):
            return self._name_of(value)
        if isinstance(value, partial):
            return self._call(partial, value.keywords, value.func, *value.args)
        if inspect.ismethod(value):
            return f"{self.expression(value.__self__)}.{value.__name__}"
        return self._call(type(value), _arguments(value))

    def _text(self, text: str) -> str:
        pieces = split_at_variables(text)
        written = [
            f"{self._imported('os')}.environ[{piece!r}]" if at % 2 else repr(piece) for at, piece in enumerate(pieces)
        ]
        return " + ".join(one for one in written if one != "''") or "''"

    def _collection(self, value: Any) -> str:
        if (value.size if isinstance(value, np.ndarray) else len(value)) > _MOST_ITEMS:
            raise Unwritable(f"it holds a large {type(value).__name__}, which may be data")
        if isinstance(value, np.ndarray):
            return f"{self._imported('numpy')}.array({self.expression(value.tolist())}, dtype={value.dtype.str!r})"
        if isinstance(value, dict):
            pairs = (f"{self.expression(key)}: {self.expression(one)}" for key, one in value.items())
            return f"{{{', '.join(pairs)}}}"
        items = [self.expression(one) for one in value]
        if isinstance(value, tuple):
            return f"({', '.join(items)}{',' * (len(items) == 1)})"
        return f"set([{', '.join(sorted(items))}])" if isinstance(value, set) else f"[{', '.join(items)}]"

    def _call(self, function: Any, keywords: Mapping[str, Any], *positional: Any) -> str:
        arguments = [
            *map(self.expression, positional),
            *(f"{key}={self.expression(one)}" for key, one in keywords.items()),
        ]
        return f"{self._name_of(function)}({', '.join(arguments)})"

    def _imported(self, module: str) -> str:
        self.imports.add(f"import {module}")
        return module

    def _name_of(self, value: Any) -> str:
        """The module's name for a function or a class, which it gets now if it has none."""
        known = [name for name, bound in self._bound.items() if bound is value]
        home = _home(value)
        name = value.__name__.strip("<>").replace("lambda", "function")
        if home and (name not in known) and (name in self._bound or known):
            return f"{self._imported(home)}.{name}"
        if known:
            return name if name in known else known[0]
        while name in self._bound:
            name += "_"
        self.bind(name, value)
        return name


def _is_only_imported(name: str, value: Any, origin: Definition) -> bool:
    is_local = _is_definition(value) and value.__module__ == origin.scope.get("__name__")
    return len(definitions.imports_of(origin.tree, name)) == 1 and not (
        is_local or definitions.assignment_of(origin.tree, name)
    )


def _is_definition(value: Any) -> bool:
    """Whether it is a function or a class, also a compiled or wrapped one."""
    return callable(value) and not inspect.ismethod(value) and isinstance(getattr(value, "__name__", None), str)


def _home(value: Any) -> str:
    """The shortest name of a module that it can be imported from. Empty for what a script or a function defines."""
    module = getattr(value, "__module__", None) or "numpy"  # as for a ufunc
    parts = module.split(".")
    for name in (".".join(parts[:length]) for length in range(1, len(parts) + 1)):
        found = sys.modules.get(name)
        if name != "__main__" and getattr(found, "__spec__", None) and vars(found).get(value.__name__) is value:
            return name
    return ""


def _arguments(instance: Any) -> dict[str, Any]:
    """Those that build an equal object, without the ones that have their default."""
    name = type(instance).__name__
    try:
        parameters = inspect.signature(type(instance)).parameters.values()
        kept = {one.name: one.default for one in parameters if hasattr(instance, one.name)}
        given = {key: getattr(instance, key) for key in kept}
        arguments = {key: value for key, value in given.items() if describe(value) != describe(kept[key])}
        if hasattr(instance, "encode"):  # building an encoder again would load its model again
            is_equal = len(kept) == len(parameters)
        else:
            is_equal = describe(vars(type(instance)(**arguments))) == describe(vars(instance))
    except Exception:  # whatever a constructor of the user's may raise
        is_equal = False
    if not is_equal:
        raise Unwritable(f"this {name} is more than its constructor's arguments, as a fitted model or data is")
    return arguments
