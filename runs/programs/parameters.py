"""Whether a Python program's parameters take a case's input, as far as its source tells without running it."""

import ast

from django.db.models import QuerySet

from gauges.core.jsontext import JSON
from gauges.core.sourcefiles import parse_python
from gauges.models import Blob
from runs.models import Case, ProgramVersion
from runs.programs.launch import config_of

Function = ast.FunctionDef | ast.AsyncFunctionDef
MOST_NAMED = 8


def input_misfit(program: ProgramVersion, cases: QuerySet[Case]) -> str | None:
    """A sentence on why the first of the cases cannot be passed to it. None if it can, or if nobody can tell."""
    if not (function := _function(program)) or not (first := cases.values_list("key", "input").first()):
        return None
    if not (faults := _faults(function.args, first[1])):
        return None
    return (
        f"Program {program.program.name} cannot take the input of case {first[0]}: "
        f"{function.name} {' and '.join(faults)}. Such a run crashes."
    )


def _function(program: ProgramVersion) -> Function | None:
    """Only a plain function: a decorator, a factory or a second use of its name could make it take anything."""
    declared = config_of(program)
    if declared.kind != "python" or declared.args is not None:
        return None
    module, _, name = (declared.python or "").partition(":")
    stem = module.replace(".", "/")
    path = next((each for each in (f"{stem}/__init__.py", f"{stem}.py") if each in program.files), None)
    if path is None or not (tree := parse_python(Blob.fetch({path: program.files[path]})[path])):
        return None
    bindings = [node for node in ast.walk(tree) if _binds(node, name)]
    only = bindings[0] if len(bindings) == 1 else None
    return only if isinstance(only, Function) and only in tree.body and not only.decorator_list else None


def _binds(node: ast.AST, name: str) -> bool:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return node.name == name
        case ast.alias():
            return (node.asname or node.name) in (name, "*")
    return isinstance(node, ast.Name) and node.id == name and isinstance(node.ctx, ast.Store)


def _faults(takes: ast.arguments, given: JSON) -> list[str]:
    positional = [each.arg for each in (*takes.posonlyargs, *takes.args)]
    required = positional[: len(positional) - len(takes.defaults)]
    required += [each.arg for each, default in zip(takes.kwonlyargs, takes.kw_defaults, strict=True) if default is None]
    if isinstance(given, dict):
        passed = {each.arg for each in (*takes.args, *takes.kwonlyargs)} & given.keys()
        unknown = [] if takes.kwarg else [key for key in given if key not in passed]
    else:
        passed, unknown = set(positional[:1]), [] if positional or takes.vararg else ["for it"]
    faults = {"needs": [name for name in required if name not in passed], "has no parameter": unknown}
    return [f"{fault} {', '.join(names[:MOST_NAMED])}" for fault, names in faults.items() if names]
