import os
import tomllib

import pytest

from gauges.core.commands import NotAllowed, require_allowed, resolve_executable, split
from gauges.core.errors import Refused


def test_only_quotes_mean_anything():
    assert split("python3 'my judge.py' $HOME; *.py #1") == ["python3", "my judge.py", "$HOME;", "*.py", "#1"]


@pytest.mark.parametrize("command", ["python3 'judge.py", "", "  ", "''", "a\0b"])
def test_a_broken_command_is_refused(command):
    with pytest.raises(Refused):
        split(command)


@pytest.mark.parametrize(
    ("entry", "command", "allowed"),
    [
        ("python3 *", "python3 judge.py --strict", True),
        ("python3 *", "python3x judge.py", False),
        ("python3 judge.py", "python3   'judge.py'", True),
        ("python3 judge.py", "python3 judge.py more", False),
        ("python3 judge.py", "python3 judge.py; touch x", False),
        ("python3 judges/*", "python3 judges/a.py", True),
        ("python3 judges/*", "python3 judges/../a.py", False),
        ("python3 judges/*", "python3", False),
        ("*", "node judge.js", True),
        ("", "node judge.js", False),
    ],
)
def test_the_allow_list_compares_arguments(entry, command, allowed):
    if allowed:
        require_allowed(command, [entry])
    else:
        with pytest.raises(NotAllowed):
            require_allowed(command, [entry])


@pytest.mark.parametrize("command", ['python3 "my júdge 🙂.py"', r"sh a\ b.sh", "ls *"])
def test_the_suggested_line_allows_that_command_and_keeps_the_rest(command):
    with pytest.raises(NotAllowed) as refusal:
        require_allowed(command, ["node *"])
    assert refusal.value.line in str(refusal.value)
    allow = tomllib.loads(refusal.value.line)["exec_allow"]
    require_allowed(command, allow)
    require_allowed("node judge.js", allow)
    with pytest.raises(NotAllowed):
        require_allowed(f"{command} more", allow)


def executable(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path


def test_a_virtual_environment_keeps_its_link(tmp_path):
    (tmp_path / ".venv/bin").mkdir(parents=True)
    (tmp_path / ".venv/bin/python").symlink_to(executable(tmp_path / "real"))
    assert resolve_executable(".venv/bin/python", tmp_path) == str(tmp_path / ".venv/bin/python")


def test_a_shim_means_what_its_manager_chooses_in_the_workspace(tmp_path, monkeypatch):
    executable(tmp_path / ".pyenv/shims/python3")
    executable(tmp_path / ".pyenv/bin/pyenv", 'echo "/versions/$(cat .python-version)/bin/$2"')
    (tmp_path / ".python-version").write_text("3.12.1")
    monkeypatch.setenv("PATH", str(tmp_path / ".pyenv/shims"), prepend=os.pathsep)
    assert resolve_executable("python3", tmp_path) == "/versions/3.12.1/bin/python3"


def test_an_unknown_executable_is_refused(tmp_path):
    with pytest.raises(Refused, match="pyton3` is not on the PATH"):
        resolve_executable("pyton3", tmp_path)
