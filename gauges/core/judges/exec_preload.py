"""Whether a command can be forked, and which of its imports may be loaded once for all cases."""

import ast
import posixpath
import sys
from collections.abc import Iterator, Mapping

from gauges.core.sourcefiles import parse_python

# Libraries whose import starts no thread, holds no file open, and seeds no random stream but numpy.random's.
_LIBRARIES = {"numpy", "scipy", "pandas", "sklearn", "pydantic", "jsonschema", "yaml", "regex", "rapidfuzz"}
# These act when imported, or remember the process that imported them.
_PER_PROCESS = {"__main__", "antigravity", "this", "multiprocessing", "concurrent", "idlelib", "turtle", "tkinter"}
_SHARED = (sys.stdlib_module_names | _LIBRARIES) - _PER_PROCESS
_FLAGS = {"-u", "-B", "-O", "-OO", "-s"}


def script_position(arguments: list[str], files: Mapping[str, bytes]) -> int | None:
    """Where the script stands in a Python command, or None if only plain execution would be faithful."""
    position = next((index for index, each in enumerate(arguments) if index and each not in _FLAGS), None)
    if position is None or (script := posixpath.normpath(arguments[position])) not in files:
        return None
    folder = posixpath.join(posixpath.dirname(script), "")
    beside = {name.removeprefix(folder).split("/")[0].removesuffix(".py") for name in files if name.startswith(folder)}
    # A local json.py must win over the json that is already loaded.
    return None if beside & _SHARED else position


def statements(script: str, files: Mapping[str, bytes]) -> list[str]:
    """The shared imports that open the script and the local modules that it opens with."""
    found = []
    pending, seen = [posixpath.normpath(script)], set()
    folder = posixpath.dirname(pending[0])
    while pending:
        if (name := pending.pop()) in seen or name not in files:
            continue
        seen.add(name)
        for module, statement in _opening_imports(files[name]):
            if module.partition(".")[0] in _SHARED:
                found.append(statement)
            else:
                path = posixpath.join(folder, *module.split("."))
                pending += [f"{path}.py", f"{path}/__init__.py"]
    return found


def _opening_imports(source: bytes) -> Iterator[tuple[str, str]]:
    """Stops at the first other statement, which could change what a later import does."""
    tree = parse_python(source)
    for node in tree.body if tree else ():
        if isinstance(node, ast.Import):
            yield from ((alias.name, f"import {alias.name}") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            if node.module and not node.level:
                yield node.module, ast.unparse(node)
        elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
            return
