"""Finds the user's callable, as `python -m` would from the workspace."""

from __future__ import annotations

import functools
import importlib
import os
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from typing import Any

# The workspace's modules that name the file of steps. One may keep its path from the start, which forks would share.
naming_steps: list[str] = []


def load(reference: str, args: dict[str, Any] | None) -> Callable[..., Any]:
    workspace = os.getcwd()
    sys.path.insert(0, workspace)
    _ignore_bytecode_in(workspace)
    module, _, name = reference.partition(":")
    program: Any = functools.reduce(getattr, name.split("."), importlib.import_module(module))
    if args is not None or isinstance(program, type):
        program = program(**(args or {}))
        if hasattr(type(program), "__await__"):
            program = event_loop().run_until_complete(program)
        if not callable(program):
            raise TypeError(
                f"it is called once to make the program, but the {type(program).__name__} it made is not callable"
            )
    if not callable(program):
        raise TypeError(f"it is a {type(program).__name__}, which is not callable")
    # A DSPy module may define only its asynchronous half.
    if hasattr(type(program), "aforward") and not hasattr(type(program), "forward"):
        return program.acall
    return program


@functools.cache
def event_loop() -> Any:
    """One loop for every case, since a program's clients stay bound to the first."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    return loop


def _ignore_bytecode_in(workspace: str) -> None:
    """A .pyc passes for current if its source has the same size and was saved within the same second."""
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        path = os.path.abspath(loader.path)
        if path.startswith(workspace + os.sep) and "site-packages" not in path:
            if b"EVALSITE_STEPS" in (source := loader.get_data(path)):
                naming_steps.append(name)
            return loader.source_to_code(source, path)
        return cached(loader, name)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]
