"""The code behind a name, as text that is the same on every machine, and whatever else its files define."""

import ast
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import resolve_name

from priorbench.suites.study.definitions import parsed

_WHOLE = "*"


def code_behind(files: Mapping[str, str], module: str, name: str) -> list[str]:
    """The top-level statements that it depends on, without comments and layout. One outside `files` has its name."""
    statements = set()
    pending = [(module, name)]
    seen = set()
    while pending:
        module, wanted = pending.pop()
        stem = module.replace(".", "/")
        path = next((one for one in (f"{stem}.py", f"{stem}/__init__.py") if one in files), None)
        if path is None or (module, wanted) in seen:
            continue
        seen.add((module, wanted))
        for node in parsed(files[path]).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                pending += _origins(node, wanted, path.rpartition("/")[0].replace("/", "."))
            elif wanted == _WHOLE or wanted in _bound_by(node):
                statements.add(ast.unparse(node))
                pending += [(module, one.id) for one in ast.walk(node) if isinstance(one, ast.Name)]
    return sorted(statements) or [name]


def _origins(node: ast.Import | ast.ImportFrom, wanted: str, package: str) -> list[tuple[str, str]]:
    """Where this import takes the name from. What it takes from a module may be a module too."""
    aliases = [one for one in node.names if wanted in (_WHOLE, one.asname or one.name.partition(".")[0])]
    if isinstance(node, ast.Import):
        return [(one.name, _WHOLE) for one in aliases]
    with suppress(ImportError):
        module = resolve_name("." * node.level + (node.module or ""), package)
        return [pair for one in aliases for pair in ((module, one.name), (f"{module}.{one.name}", _WHOLE))]
    return []


def _bound_by(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        return {node.name}
    targets = node.targets if isinstance(node, ast.Assign) else [node.target] if isinstance(node, ast.AnnAssign) else []
    return {one.id for target in targets for one in ast.walk(target) if isinstance(one, ast.Name)}
