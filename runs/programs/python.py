"""A program that is a Python callable: what makes up its version, and how it is opened."""

import glob
import hashlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from gauges.core import commands, sourcefiles
from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.providers.prices import require_provider
from gauges.core.wording import suggestion
from runs.programs import inspection
from runs.programs.contract import Launch, Runner, Source
from runs.programs.pool import Pool

# A program writes to files like these as it runs, so they would never keep one version.
_WORKING_FILES = (".log", ".db", ".sqlite", ".sqlite3")


def freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source:
    module = _module(program)
    if program.provider:
        require_provider(config, program.provider)
    files = sourcefiles.collect(workspace, modules=[module], globs=[*program.files, *program.corpus])
    stem = module.replace(".", "/")
    local = f"{stem}.py" in files or f"{stem}/__init__.py" in files
    if not local:
        _require_importable(module, workspace, own_python=program.interpreter is None)
    uses_model = inspection.uses_model(program, files, root="" if local else None)
    for path in {*_strings(program.args), *inspection.loaded_paths(files)}:
        files |= _state(workspace, path)
    return Source(dict(sorted(files.items())), uses_model)


def open_runner(program: ProgramConfig, launch: Launch) -> Runner:
    _module(program)
    named = program.interpreter
    return Pool(program, launch, commands.resolve_executable(named, launch.workspace) if named else sys.executable)


def _module(program: ProgramConfig) -> str:
    module, _, name = (program.python or "").partition(":")
    if module.endswith(".py") or not all(part.isidentifier() for part in f"{module}.{name}".split(".")):
        guess = f"{module.removeprefix('./').removesuffix('.py').replace('/', '.') or 'module'}:{name or 'function'}"
        raise Refused(
            f'python = "{program.python}" must name a module and a callable, as in "{guess}".', field="python"
        )
    return module


def _require_importable(module: str, workspace: Path, *, own_python: bool) -> None:
    """Refuse a module that is certainly missing. What another interpreter has installed shows only when it runs."""
    package, _, name = module.rpartition(".")
    folder = workspace / package.replace(".", "/")
    beside = {path.name.partition(".")[0] for path in folder.glob("*") if path.suffix in ("", ".py", ".pyc", ".so")}
    if name in beside:
        return
    if not (package and (folder / "__init__.py").is_file()):
        top = module.partition(".")[0]
        if not own_python or top in sys.modules or importlib.util.find_spec(top):
            return
    advice = suggestion(name, beside) or " If another Python has it, name that one as `interpreter`."
    raise Refused(f"There is no module {module} in the workspace, and none is installed.{advice}", field="python")


def _strings(value: JSON) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _state(workspace: Path, path: str) -> dict[str, bytes]:
    """The saved state at a path, if that is what the path names. DSPy saves a whole program as a folder."""
    try:
        name = sourcefiles.relative(workspace, path)
        if os.path.isfile(workspace / name / "program.pkl"):
            return sourcefiles.collect(workspace, globs=[glob.escape(name)])
        real = sourcefiles.locate(workspace, name)
    except Refused:
        return {}
    if name.endswith(_WORKING_FILES):
        return {}
    if real.stat().st_size > sourcefiles.MAX_FILE_BYTES:
        with real.open("rb") as large:
            return {f"{name}.sha256": hashlib.file_digest(large, "sha256").hexdigest().encode()}
    return {name: sourcefiles.read(workspace, name)}
