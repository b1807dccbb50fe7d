"""The workspace's files that make up a version. They are found by reading, never by running."""

import ast
import fnmatch
import glob
import os
import posixpath
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType

from gauges.core.errors import Refused

MAX_FILE_BYTES = 64 * 2**20
MAX_TOTAL_BYTES = 256 * 2**20
MAX_FILES = 5000

_SCRIPT = re.compile(r"[^-].*\.(py|sh|bash|js|mjs|cjs|ts|rb|pl|php|lua|jq|awk|R);?")
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")


def locate(workspace: Path, path: str) -> Path:
    """The real path of a file in the workspace."""
    root = workspace.resolve()
    real = Path(os.path.realpath(root / relative(workspace, path)))
    if not real.is_relative_to(root):
        raise Refused(f"{path} is a link to a file outside the workspace.")
    _refuse_hidden(path, real.relative_to(root).as_posix())
    if not os.path.isfile(real):
        raise Refused(f"There is no file {path} in the workspace.")
    return real


def read(workspace: Path, path: str) -> bytes:
    real = locate(workspace, path)
    try:
        _refuse_large(path, real.stat().st_size)
        return real.read_bytes()
    except OSError as fault:
        raise Refused(f"{path} cannot be read: {fault.strerror}.") from None


def relative(workspace: Path, path: str) -> str:
    """The name under which a path is stored."""
    if "\0" in path:
        raise Refused("A path cannot hold a NUL character.")
    name = posixpath.normpath(path)
    for root in (workspace.absolute(), workspace.resolve()):
        if Path(name).is_relative_to(root):
            name = Path(name).relative_to(root).as_posix()
    if posixpath.isabs(name) or name.split("/")[0] == "..":
        raise Refused(f"{path} is outside the workspace.")
    _refuse_hidden(path, name)
    return name


def is_python(executable: str) -> bool:
    return _PYTHON.fullmatch(posixpath.basename(executable)) is not None


def parse_python(source: bytes) -> ast.Module | None:
    """None if the source is broken, or is written for a newer Python."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None


def collect(
    workspace: Path,
    *,
    arguments: Iterable[str] = (),
    modules: Iterable[str] = (),
    globs: Iterable[str] = (),
    uploads: Mapping[str, bytes] = MappingProxyType({}),
) -> dict[str, bytes]:
    """The files by their paths in the workspace, sorted. `arguments` is a whole command, executable first.

    A module that the workspace does not have is taken to be installed, and adds nothing.
    """
    collection = _Collection(workspace, {relative(workspace, path): content for path, content in uploads.items()})
    collection.add_command(list(arguments))
    for module in modules:
        collection.add_module("", module)
    for pattern in globs:
        collection.add_glob(pattern)
    collection.follow_imports()
    return dict(sorted(collection.files.items()))


def matching(workspace: Path, globs: Iterable[str]) -> set[str]:
    """The stored names of the files that `collect` takes for these globs, without what those import."""
    return {relative(workspace, path) for pattern in globs for path in _matches(workspace, pattern)}


def _matches(workspace: Path, pattern: str) -> Iterator[str]:
    name = relative(workspace, pattern)
    for match in [name] if os.path.isfile(workspace / name) else glob.iglob(name, root_dir=workspace, recursive=True):
        # A pattern with ** has already listed what its folders hold.
        below = "**" not in name and os.path.isdir(workspace / match)
        for path in glob.glob(f"{glob.escape(match)}/**", root_dir=workspace, recursive=True) if below else [match]:
            if os.path.isfile(workspace / path) and "__pycache__" not in path.split("/"):
                yield path


def _refuse_hidden(path: str, name: str) -> None:
    if name != "." and any(part.startswith(".") for part in name.split("/")):
        raise Refused(f"{path} is under a dot-path. Such files often hold secrets, so they are never read.")


def _refuse_large(path: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise Refused(f"{path} is larger than {MAX_FILE_BYTES >> 20} MiB, the limit for a stored file.")


class _Collection:
    def __init__(self, workspace: Path, uploads: dict[str, bytes]) -> None:
        self.workspace = workspace
        self.uploads = uploads
        self.files: dict[str, bytes] = {}
        self.size = 0
        self.roots = [""]
        self.unparsed: list[tuple[str, bytes]] = []

    def exists(self, path: str) -> bool:
        return posixpath.normpath(path) in self.uploads or os.path.isfile(self.workspace / path)

    def add(self, path: str) -> str:
        name = relative(self.workspace, path)
        if name not in self.files:
            content = self.uploads[name] if name in self.uploads else read(self.workspace, path)
            _refuse_large(name, len(content))
            self.files[name] = content
            self.size += len(content)
            if len(self.files) > MAX_FILES or self.size > MAX_TOTAL_BYTES:
                raise Refused(f"A version stores at most {MAX_FILES} files, and {MAX_TOTAL_BYTES >> 20} MiB in all.")
            if name.endswith(".py") or re.match(rb"#!.*python", content):
                self.unparsed.append((name, content))
        return name

    def add_script(self, path: str) -> None:
        folder = posixpath.dirname(self.add(path))
        if folder not in self.roots:
            self.roots.append(folder)

    def add_command(self, arguments: list[str]) -> None:
        if not arguments:
            return
        has_script = self.is_own_executable(arguments[0])
        if has_script:
            self.add_script(arguments[0])
        python = any(map(is_python, arguments))
        rest = iter(arguments[1:])
        for argument in rest:
            if argument == "-m" and python and not has_script:
                module = next(rest, "")
                self.add_module("", f"{module}.__main__")
                has_script = True
            elif argument in ("-c", "-e") and not has_script:
                code = next(rest, "")
                if python:
                    self.unparsed.append(("", os.fsencode(code)))
                has_script = True
            elif not has_script and _SCRIPT.fullmatch(argument):
                if argument.endswith(";") and not self.exists(argument):
                    raise Refused(f"There is no file `{argument}`. A command meets no shell, so `;` is plain text.")
                self.add_script(argument)
                has_script = True
            else:
                path = argument.partition("=")[2] if argument.startswith("-") else argument
                if self.exists(path):
                    self.add(path)

    def is_own_executable(self, path: str) -> bool:
        """True for `./judge.sh`; false for an installed program, even one in the workspace's virtual environment."""
        if "/" not in path or is_python(path) or (self.workspace / path).parent.with_name("pyvenv.cfg").exists():
            return False
        try:
            relative(self.workspace, path)
        except Refused:
            return False
        return not path.startswith("~")

    def add_module(self, root: str, dotted: str) -> None:
        """Importing a.b.c also runs a and a.b."""
        path = root
        for part in filter(None, dotted.split(".")):
            path = posixpath.join(path, part)
            if self.exists(f"{path}/__init__.py"):
                self.add(f"{path}/__init__.py")
            elif self.exists(f"{path}.py"):
                self.add(f"{path}.py")
                return

    def add_glob(self, pattern: str) -> None:
        name = relative(self.workspace, pattern)
        matches = [path for path in self.uploads if fnmatch.fnmatchcase(path, name)]
        matches += [name] if name in self.uploads else map(self.add, _matches(self.workspace, pattern))
        if not matches:
            raise Refused(f'"{pattern}" matches no file in the workspace.', field="files")
        for path in matches:
            self.add(path)

    def follow_imports(self) -> None:
        while self.unparsed:
            name, content = self.unparsed.pop()
            for level, module in _imports(content):
                if level == 0:
                    for root in self.roots:
                        self.add_module(root, module)
                elif level <= name.count("/") + 1:
                    self.add_module("", ".".join([*name.split("/")[:-level], module]))


def _imports(source: bytes) -> Iterator[tuple[int, str]]:
    """Each name that may be a module, with its count of leading dots."""
    tree = parse_python(source) or ast.Module([node for line in source.splitlines() for node in _import_line(line)], [])
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ((node.level, f"{node.module or ''}.{alias.name}") for alias in node.names)


def _import_line(line: bytes) -> list[ast.stmt]:
    line = line.strip()
    if not line.startswith((b"import ", b"from ")):
        return []
    tree = parse_python(line + b"_)" if line.endswith(b"(") else line)
    return tree.body if tree else []
