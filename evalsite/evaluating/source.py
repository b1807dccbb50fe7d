"""What can be known of a callable without calling it: its code, the caller's code that it reaches, and their values."""

import ast
import dataclasses
import dis
import functools
import hashlib
import inspect
import json
import linecache
import re
import site
import sys
import sysconfig
import textwrap
import warnings
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

from evalsite.child_process import ROOT
from evalsite.evaluating import libraries

MOST_PARTS, MOST_ITEMS = 500, 1_000_000
INSTALLED = (
    *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib")),
    *site.getsitepackages(),
    site.getusersitepackages(),
    str(ROOT / "evalsite"),
    "<frozen",
)
CHANGING = {"append", "appendleft", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}
AS_TEXT = (bytes, complex, range, Decimal, PurePath, date, time, timedelta, Enum)


def describe(program: Any) -> dict[str, Any]:
    """The fields of `Described` in runs/actions/from_python.py."""
    inner = program
    while isinstance(inner, functools.partial):
        inner = inner.func
    named = inner if isinstance(getattr(inner, "__qualname__", None), str) else type(inner)
    owner = inner.__self__ if isinstance(inner, MethodType) else None
    name = named.__name__ if owner is None else f"{getattr(owner, '__name__', type(owner).__name__)}.{named.__name__}"
    # What the code changes as it runs, such as a count or a cache, is known only once all of it has been read.
    survey = _Survey(program, name, _Survey(program, name, set()).changed)
    return {
        "name": name.strip("<>"),
        "callable": f"{getattr(named, '__module__', None) or 'builtins'}:{named.__qualname__}",
        "source": "\n\n\n".join(filter(None, ["\n".join(sorted(survey.imports)), *survey.sources])) + "\n",
        "values": "".join(f"{line}\n" for line in survey.values),
        "unseen": list(survey.unseen),
        "is_whole": survey.is_whole,
        "caches": survey.caches,
    }


class _Survey:
    """It `is_whole` if it met no code that it could not read. A value is kept as a digest, since it may be a key."""

    def __init__(self, program: Any, name: str, changing: set[str]) -> None:
        self.imports: set[str] = set()
        self.sources: list[str] = []
        self.values: list[str] = []
        self.unseen: dict[str, None] = {}
        self._changes: list[tuple[str | None, set[str]]] = []
        self._named = {"__call__", "forward", "aforward"}
        self.is_whole, self.caches = True, False
        self._changing = changing
        self._met: dict[int, Any] = {}
        self._files: dict[str, tuple[str, ast.Module, list[CodeType]] | None] = {}
        self._waiting: list[tuple[str, Any]] = [(name, program)]
        for count, (label, value) in enumerate(self._reached()):
            if count == MOST_PARTS:
                self._miss(f"whatever it reaches after {MOST_PARTS} functions and values")
                break
            try:
                self._take(label, value)
            except Exception:
                self._miss(f"{label}, which could not be read")

    @property
    def changed(self) -> set[str]:
        """What a method such as `fit` sets does not change in a call, unless the code names that method."""
        return {name for method, names in self._changes if method is None or method in self._named for name in names}

    def _reached(self) -> Iterator[tuple[str, Any]]:
        """Taking one part adds others."""
        yield from self._waiting
        if any(re.match(r"(from|import) dspy\b", line) for line in self.imports):
            self._waiting = libraries.dspy_settings()
            yield from self._waiting

    def _miss(self, what: str) -> None:
        self.unseen[what], self.is_whole = None, False

    def _take(self, label: str, value: Any) -> None:
        if (plain := _plain(value)) is not None:
            if label.rpartition(".")[2] in self._changing:
                self.unseen[f"{label}, which it changes as it runs"] = None
            elif (line := f"{label} = {plain}") not in self.values:
                self.values.append(line)
        elif id(value) not in self._met:
            self._met[id(value)] = value
            self._waiting += self._parts(label, value)

    def _parts(self, label: str, value: Any) -> Iterator[tuple[str, Any]]:
        if isinstance(value, ModuleType):
            if _is_installed(value):
                self.imports.add(f"import {value.__name__}")
        elif isinstance(value, functools.partial):
            yield label, value.func
            yield from ((f"{label}.{key}", item) for key, item in [*enumerate(value.args), *value.keywords.items()])
        elif isinstance(value, MethodType):
            self._named.add(value.__name__)
            yield from ((label, value.__func__), ("self", value.__self__))
        elif isinstance(value, property | functools.cached_property):
            yield label, value.fget if isinstance(value, property) else value.func
        elif isinstance(value, FunctionType) and not value.__code__.co_filename.startswith(INSTALLED):
            yield from self._function(value)
        elif wrapped := inspect.getattr_static(value, "__wrapped__", None):
            yield label, value.__func__ if isinstance(value, staticmethod | classmethod) else wrapped
        elif isinstance(value, type) and not _is_installed(sys.modules.get(value.__module__)):
            yield from ((base.__name__, base) for base in value.__bases__ if base is not object)
            # A schema's fields and its docstring may be all of a prompt.
            shape = repr([vars(value).get(key) for key in ("__doc__", "__annotations__", "__pydantic_fields__")])
            self.values.append(f"{value.__name__} is declared as {_digest(re.sub(' at 0x[0-9a-f]+', '', shape))}")
            for key, item in vars(value).items():
                is_machinery = key.startswith(("__", "_abc")) or isinstance(item, MemberDescriptorType)
                if not is_machinery or isinstance(item, FunctionType):
                    yield f"{value.__name__}.{key}", item
        elif isinstance(value, type) or inspect.isroutine(value):
            yield from self._installed(label, value)
        elif type(value) in (dict, list, tuple):
            items = value.items() if isinstance(value, dict) else enumerate(value)
            yield from self._items(label, list(items))
        else:
            yield from self._object(label, value)

    def _items(self, label: str, items: list[tuple[Any, Any]]) -> Iterator[tuple[str, Any]]:
        if label.rpartition(".")[2] in self._changing or len(items) > MOST_PARTS // 5:
            self._miss(f"what {label} holds")
        else:
            yield from ((f"{label}[{_plain(key)}]", item) for key, item in items)

    def _installed(self, label: str, value: Any) -> Iterator[tuple[str, Any]]:
        module = getattr(value, "__module__", None) or "builtins"
        self.imports.add(f"from {module} import {value.__name__.strip('<>')}")
        # Such as the dict behind `answers.get`, or what a library's decorator has closed over.
        if not isinstance(owner := getattr(value, "__self__", None), ModuleType | None):
            yield "self", owner
        elif getattr(value, "__closure__", None):
            self._miss(f"what {label} has closed over")

    def _object(self, label: str, value: Any) -> Iterator[tuple[str, Any]]:
        kind = type(value)
        if is_own := not _is_installed(sys.modules.get(kind.__module__)):
            yield kind.__name__, kind
        else:
            self.imports.add(f"from {kind.__module__} import {kind.__name__}")
        self.caches |= libraries.is_caching(value)
        if (state := libraries.state_of(label, value)) is not None:
            yield from state
        elif is_own and hasattr(value, "__dict__"):
            yield from ((f"{label}.{key}", item) for key, item in vars(value).items())
        elif is_own and dataclasses.is_dataclass(value):
            yield from ((f"{label}.{field.name}", getattr(value, field.name)) for field in dataclasses.fields(value))
        else:
            self._miss(f"the state of {label} ({kind.__name__})")

    def _function(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        code, name = function.__code__, function.__qualname__
        if found := self._source(code):
            self.sources.append(found[0])
            is_method = code.co_varnames[:1] == ("self",)
            self._changes.append((function.__name__ if is_method else None, set(_changed_by(found[1]))))
        # Dataclasses and named tuples have methods that were never text.
        elif not (function.__name__.startswith("__") and function.__name__ != "__call__"):
            self._miss(f"the source text of {name}")
        compiled = [(each.co_code.hex(), _outline(each)) for each in _codes(code)]
        self.values.append(f"{name} is compiled as {_digest(repr(compiled))}")
        reached = {}
        for key, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):
                reached[key] = cell.cell_contents
        steps = [step for each in _codes(code) for step in dis.get_instructions(each)]
        for key in (step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")):
            # pytest's rewritten asserts use names that no source has.
            if key in function.__globals__ and key.isidentifier():
                reached[key] = function.__globals__[key]
        attributes = dict.fromkeys(key for each in _codes(code) for key in each.co_names)
        if function.__name__ != "__init__":
            self._named.update(attributes.keys() - {"__init__"})
        for key, value in reached.items():
            yield key, value
            if isinstance(value, ModuleType):
                yield from _used_of(key, value, list(attributes))
        defaults = zip(
            reversed(code.co_varnames[: code.co_argcount]), reversed(function.__defaults__ or ()), strict=False
        )
        yield from [*defaults, *(function.__kwdefaults__ or {}).items()]

    def _source(self, code: CodeType) -> tuple[str, ast.AST] | None:
        """None also if its file was edited after it was loaded, since that text is not what runs."""
        if code.co_filename not in self._files:
            self._files[code.co_filename] = _read(code.co_filename)
        if (file := self._files[code.co_filename]) is None:
            return None
        text, tree, codes = file
        is_rewritten = any(key.startswith("@py") for each in _codes(code) for key in each.co_names)
        same = [each for each in codes if each.co_firstlineno == code.co_firstlineno]
        if not (is_rewritten or _outlines(code) in map(_outlines, same)):
            return None
        places = [(line, column) for line, _, column, end in code.co_positions() if line and column and end]
        for node in ast.walk(tree):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name == code.co_name:
                if (first := min(part.lineno for part in [node, *node.decorator_list])) == code.co_firstlineno:
                    return textwrap.dedent("\n".join(text.split("\n")[first - 1 : node.end_lineno])), node
            elif isinstance(node, ast.Lambda) and code.co_name == "<lambda>" and node.lineno == code.co_firstlineno:
                begins, ends = (node.lineno, node.col_offset), (node.end_lineno, node.end_col_offset)
                if all(begins <= place <= ends for place in places):
                    return f"({ast.get_source_segment(text, node)})", node
        return None


def _read(filename: str) -> tuple[str, ast.Module, list[CodeType]] | None:
    """A notebook keeps its cells where linecache finds them."""
    linecache.checkcache(filename)
    text = "".join(linecache.getlines(filename))
    with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
        module = compile(text, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        return text, ast.parse(text), list(_codes(module))
    return None


def _used_of(label: str, module: ModuleType, attributes: list[str]) -> Iterator[tuple[str, Any]]:
    for key in attributes:
        value = vars(module).get(key)
        if isinstance(value, ModuleType) and value.__name__ == f"{module.__name__}.{key}":
            yield from [(f"{label}.{key}", value), *_used_of(f"{label}.{key}", value, attributes)]
        elif key in vars(module) and (key == "environ" or not _is_installed(module)):
            yield f"{label}.{key}", value


def _is_installed(module: ModuleType | None) -> bool:
    """A module that was loaded by its path, as pytest loads tests, may be in no list."""
    if module is None or module.__name__ == "__main__":
        return False
    if file := getattr(module, "__file__", None):
        return str(file).startswith(INSTALLED)
    return all(str(folder).startswith(INSTALLED) for folder in getattr(module, "__path__", ()))


def _changed_by(tree: ast.AST) -> Iterator[str]:
    """The names and attributes that code assigns to, or whose contents it changes."""
    made = _made_by(tree)
    for node in ast.walk(tree):
        match node:
            case ast.Attribute(value=ast.Name(id=name)) | ast.Subscript(value=ast.Name(id=name)) if name in made:
                continue
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                yield from names
            case ast.Attribute(attr=name, ctx=ast.Store()):
                yield name
            case ast.Subscript(value=ast.Name(id=name) | ast.Attribute(attr=name), ctx=ast.Store()):
                yield name
            case ast.Attribute(value=ast.Name(id=name) | ast.Attribute(attr=name), attr=method) if method in CHANGING:
                yield name


def _made_by(tree: ast.AST) -> set[str]:
    """The local names of what each call makes anew. Changing that changes nothing else of the same name."""
    made: set[str] = set()
    shared: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                shared.update(names)
            case ast.Assign(targets=[ast.Name(id=name)]) | ast.AnnAssign(target=ast.Name(id=name)):
                is_alias = isinstance(node.value, ast.Name | ast.Attribute | ast.Subscript | ast.BoolOp | ast.IfExp)
                (shared if is_alias else made).add(name)
    return made - shared


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _outline(code: CodeType) -> list[object]:
    """What does not depend on where the code stands in its file."""
    constants = [_canonical(each, [MOST_ITEMS]) for each in code.co_consts if not isinstance(each, CodeType)]
    operators = [step.arg for step in dis.get_instructions(code) if step.opname.endswith("_OP")]
    return [code.co_name, code.co_names, code.co_varnames, constants, operators]


def _outlines(code: CodeType) -> list[list[object]]:
    return [_outline(each) for each in _codes(code)]


def _plain(value: Any) -> str | None:
    """How a value that is mere data is listed."""
    try:
        text = json.dumps(_canonical(value, [MOST_ITEMS]))
    except (TypeError, RecursionError):
        return None
    return repr(value) if isinstance(value, int | float | None) else f"{type(value).__name__} {_digest(text)}"


def _canonical(value: Any, left: list[int]) -> Any:
    """The same in every process, which a set's order is not. Raises TypeError for what is not data, or too much."""
    left[0] -= 1
    if left[0] >= 0:
        if isinstance(value, (str, int, float, *AS_TEXT)) or value is None or value is ...:
            return repr(value)
        if isinstance(value, dict):
            return {"items": [_canonical(item, left) for item in value.items()]}
        if isinstance(value, list | tuple):
            return [_canonical(item, left) for item in value]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(_canonical(item, left)) for item in value)
        if isinstance(value, re.Pattern):
            return [repr(value.pattern), value.flags]
        if isinstance(value, slice):
            return _canonical([value.start, value.stop, value.step], left)
    raise TypeError


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()[:16]
