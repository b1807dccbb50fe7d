"""Starting a process that works on the store for a caller, who may have its own Django, `gauges` or `runs`."""

import os
import subprocess
import sys
from pathlib import Path

Workspace = str | os.PathLike[str] | None
ROOT = Path(__file__).resolve().parents[1]


def folder_of(workspace: Workspace) -> Path:
    return Path(workspace or os.environ.get("EVALSITE_WORKSPACE") or ".").expanduser().resolve()


def start_child(module: str, workspace: Path) -> subprocess.Popen[str]:
    """It has a session of its own, so that Ctrl-C reaches the caller alone."""
    ours = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module],
        env=os.environ | {"EVALSITE_WORKSPACE": str(workspace), "PYTHONPATH": ours},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
