"""Finds the statement that defines a function or a class, in a script or a notebook's cell."""

import ast
import inspect
import linecache
import symtable
import sys
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

Node = ast.FunctionDef | ast.Lambda | ast.ClassDef


class Unwritable(Exception):
    """A value that cannot be written as Python source. The message says what it is."""


class Definition(NamedTuple):
    node: Node
    tree: ast.Module  # of its whole file
    text: str  # of that file
    scope: dict[str, Any]  # its globals
    enclosed: dict[str, Any]  # the variables of the functions around it


def definition_of(value: Any) -> Definition:
    functions = list(_functions(value))
    module = sys.modules.get(value.__module__)
    scope = functions[0].__globals__ if functions else vars(module) if module else {}
    files = [function.__code__.co_filename for function in functions] or [scope.get("__file__", "")]
    linecache.checkcache(files[0])
    text = "".join(linecache.getlines(files[0], scope))
    found = [node for node in ast.walk(parsed(text)) if _defines(node, value, functions)]
    if len(found) != 1:
        raise Unwritable(f"the source of {value.__qualname__} cannot be found")
    enclosed = {
        name: cell.cell_contents
        for function in functions
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        if name != "__class__"
    }
    return Definition(found[0], parsed(text), text, scope, enclosed)  # type: ignore[arg-type]


@lru_cache(16)
def parsed(text: str) -> ast.Module:
    try:
        return ast.parse(text)
    except SyntaxError:
        return ast.Module([], [])


def _functions(value: Any) -> Iterator[Any]:
    """The function itself, or those that were written in the class's body."""
    for member in vars(value).values() if inspect.isclass(value) else [value]:
        function = inspect.unwrap(member.fget if isinstance(member, property) else member)  # type: ignore[arg-type]
        if not inspect.isfunction(function) or function.__module__ != value.__module__:
            continue
        if not inspect.isclass(value) or function.__code__.co_qualname.startswith(f"{value.__qualname__}."):
            yield function


def _defines(node: ast.AST, value: Any, functions: list[Any]) -> bool:
    lines = [function.__code__.co_firstlineno for function in functions]
    if inspect.isclass(value):
        is_named = isinstance(node, ast.ClassDef) and node.name == value.__name__
        return is_named and all(node.lineno <= line <= node.end_lineno for line in lines)  # type: ignore[attr-defined]
    if not functions:
        return False
    code = functions[0].__code__
    if isinstance(node, ast.FunctionDef):
        return node.name == code.co_name and first_line(node) == code.co_firstlineno
    if not isinstance(node, ast.Lambda) or code.co_name != "<lambda>" or node.lineno != code.co_firstlineno:
        return False
    # A line may hold several. The right one has an instruction for its whole body.
    body = node.body
    spans = [one for one in code.co_positions() if None not in one and one[2:] != (0, 0)]
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return any(start <= (one[0], one[2]) and (one[1], one[3]) <= end for one in spans)


def first_line(node: Any) -> int:
    return min(one.lineno for one in [node, *getattr(node, "decorator_list", ())])


def free_names(source: str) -> list[str]:
    """The names that the source takes from around it."""

    def of(table: symtable.SymbolTable) -> Iterator[str]:
        is_top = table.get_type() == "module"
        for symbol in table.get_symbols():
            if symbol.is_referenced() and (is_top or symbol.is_global()):
                yield symbol.get_name()
        for child in table.get_children():
            yield from of(child)

    try:
        return list(dict.fromkeys(of(symtable.symtable(source, "<definition>", "exec"))))
    except SyntaxError as error:  # such as `nonlocal`
        raise Unwritable(f"its source cannot stand alone: {error.msg}") from None


def imports_of(tree: ast.Module, name: str) -> list[str]:
    """The file's absolute imports that bind this name, each for that name alone."""
    found: list[ast.stmt] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            found += [ast.Import([one]) for one in node.names if (one.asname or one.name.partition(".")[0]) == name]
        elif isinstance(node, ast.ImportFrom) and not node.level:
            found += [ast.ImportFrom(node.module, [one], 0) for one in node.names if (one.asname or one.name) == name]
    return list(dict.fromkeys(map(ast.unparse, found)))


def assignment_of(tree: ast.Module, name: str) -> ast.expr | None:
    """What the file assigns to this name, if it does so once."""
    found = [
        node.value
        for node in ast.walk(tree)
        if isinstance(node, ast.Assign | ast.AnnAssign)
        and name in map(ast.unparse, node.targets if isinstance(node, ast.Assign) else [node.target])
    ]
    return found[0] if len(found) == 1 else None


def reads_environment(tree: ast.Module, node: ast.AST | None, seen: frozenset[str] = frozenset()) -> bool:
    """Whether the expression, or an assignment that it builds on, reads an environment variable."""
    words = {getattr(one, "id", getattr(one, "attr", "")) for one in ast.walk(node)} if node else set()
    names = {one.id for one in ast.walk(node) if isinstance(one, ast.Name)} - seen if node else set()
    return bool(words & {"environ", "getenv"}) or any(
        reads_environment(tree, assignment_of(tree, name), seen | names) for name in names
    )
