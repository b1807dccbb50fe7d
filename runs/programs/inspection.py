"""What parsing a program's Python source tells: whether it calls a model, and which saved state it loads."""

import ast
import posixpath
import re
import sys
from collections.abc import Iterator, Mapping

from gauges.core.config import ProgramConfig
from gauges.core.sourcefiles import parse_python

_MODEL_LIBRARY = re.compile(
    r"(openai|anthropic|litellm|dspy|ollama|cohere|mistralai|groq|together|instructor|llm|vllm|llama_cpp|llama_index"
    r"|transformers|pydantic_ai|langchain\w*|langgraph|crewai|smolagents|vertexai|google\.(genai|generativeai))(\.|$)"
)
# The standard library's ways to reach the network, another process, or code that parsing cannot see.
_OPEN_ENDED_MODULE = re.compile(
    r"(_\w*[^_]|socket\w*|ssl|http|urllib\.request|xmlrpc|\w*(ftp|smtp|imap|pop|nntp|telnet)lib|asyncore|asynchat"
    r"|webbrowser|subprocess|multiprocessing|pty|pipes|posix|ctypes|imp|importlib|zipimport|pkgutil|runpy|pydoc|code"
    r"|pickle|shelve|marshal|builtins)(\.|$)"
)
_OPEN_ENDED_CALL = re.compile(
    r"__import__|eval|exec([lv]p?e?)?|system|popen|(posix_)?spawn\w*|open_(unix_)?connection|sock_connect"
    r"|create_(subprocess_\w+|(unix_)?connection|datagram_endpoint)|subprocess_(exec|shell)"
)
_LOADERS = ("load", "loads", "load_state", "safe_load")


def uses_model(program: ProgramConfig, files: Mapping[str, bytes], *, root: str | None) -> bool | None:
    """`root` is the folder that the program imports from, or None if it does not start in one of these files."""
    if program.model == "none":
        return False
    if program.model or program.provider:
        return True
    trees = _parse(files)
    local = {posixpath.relpath(name, root or ".").removesuffix(".py").partition("/")[0] for name in trees}
    harmless = root is not None and None not in trees.values()
    for node in (node for tree in trees.values() if tree for node in ast.walk(tree)):
        for module in _imported(node):
            package = module.partition(".")[0]
            if _MODEL_LIBRARY.match(module) and package not in local:
                return True
            standard = package in sys.stdlib_module_names
            if _OPEN_ENDED_MODULE.match(module) if standard else package not in local:
                harmless = False
            if standard and _OPEN_ENDED_CALL.fullmatch(module.rpartition(".")[2]):
                harmless = False
        if _OPEN_ENDED_CALL.fullmatch(_called(node)):
            harmless = False
    return False if harmless else None


def loaded_paths(files: Mapping[str, bytes]) -> Iterator[str]:
    """Paths that a call such as `.load("state.json")` or `.load(HERE / STATE)` may mean. They need not exist."""
    for name, tree in _parse(files).items():
        nodes = list(ast.walk(tree)) if tree else []
        assigned = {
            target.id: node.value
            for node in nodes
            if isinstance(node, ast.Assign)
            for target in node.targets
            if isinstance(target, ast.Name)
        }
        for node in nodes:
            if isinstance(node, ast.Call) and _called(node) in _LOADERS:
                for argument in [*node.args, *(keyword.value for keyword in node.keywords)]:
                    parts = list(_strings(argument, assigned))
                    for path in {*parts[:1], *parts[-1:], "/".join(parts)} - {""}:
                        yield from (path, posixpath.join(posixpath.dirname(name), path))


def _parse(files: Mapping[str, bytes]) -> dict[str, ast.Module | None]:
    return {name: parse_python(content) for name, content in files.items() if name.endswith(".py")}


def _imported(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    if isinstance(node, ast.ImportFrom) and not node.level:
        return [f"{node.module}.{alias.name}" for alias in node.names]
    return []


def _called(node: ast.AST) -> str:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)):
            return name
    return ""


def _strings(node: ast.AST, assigned: Mapping[str, ast.expr]) -> Iterator[str]:
    """An expression's string literals from left to right, looking through plain names."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node.value
    elif isinstance(node, ast.Name) and node.id in assigned:
        yield from _strings(assigned[node.id], {name: value for name, value in assigned.items() if name != node.id})
    else:
        for child in ast.iter_child_nodes(node):
            yield from _strings(child, assigned)
