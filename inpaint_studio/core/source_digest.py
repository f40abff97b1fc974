"""A digest of a module's source and of all first-party source that it imports."""

import ast
import hashlib
import os
import re
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

# Parsing only these statements, and not whole modules, saves 0.15 s at each start.
IMPORT_PATTERN = re.compile(
    rb"^(?:from [\w.]+ )?import (?:\([^)]*\)|[\w.]+(?:(?:,| as) [\w.]+)*)", re.M
)


@cache
def compute_source_digest(module_path: Path, package: str) -> str:
    """Hash `module_path` and its transitive imports. `package` is the module's `__package__`.

    An import is first-party if it is in the same top-level package or, for a module outside any
    package, in the same directory.
    """
    if not module_path.is_file():  # a frozen executable or an interactive session
        return ""
    root = str(module_path.parents[len(package.split(".")) if package else 0])
    scope = package.partition(".")[0]
    visited: set[str] = set()
    pending = [str(module_path)]
    while pending:
        path = pending.pop()
        if path not in visited:
            visited.add(path)
            pending += _list_import_paths(path, root, scope)
    return hashlib.sha256(b"\0".join(map(_read_source, sorted(visited)))).hexdigest()


@cache
def _read_source(path: str) -> bytes:
    return Path(path).read_bytes()


@cache
def _list_import_paths(module_path: str, root: str, scope: str) -> list[str]:
    """List the files of the package `scope` in `root` that the module imports at its top level."""
    package = ".".join(Path(module_path).parts[len(Path(root).parts) : -1])
    module_names: list[str] = []
    for node in ast.parse(b"\n".join(IMPORT_PATTERN.findall(_read_source(module_path)))).body:
        if isinstance(node, ast.Import):
            module_names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            parent = resolve_name("." * node.level + (node.module or ""), package)
            module_names += [parent, *(f"{parent}.{alias.name}" for alias in node.names)]
    return [
        path
        for name in module_names
        if scope in ("", name.partition(".")[0])
        for path in _find_module_paths(name, root)
    ]


@cache
def _find_module_paths(name: str, root: str) -> list[str]:
    """Paths are strings here, since pathlib would add 0.1 s to each start."""
    stem = root + os.sep + name.replace(".", os.sep)
    return list(filter(os.path.isfile, (f"{stem}.py", f"{stem}{os.sep}__init__.py")))
