import pytest

from gauges.core.errors import Refused
from gauges.core.sourcefiles import MAX_FILE_BYTES, collect, read

FILES = {
    "judges/main.py": "import json, sibling\nfrom pkg import sub\ndef later():\n    import lazy",
    "judges/sibling.py": "",
    "pkg/__init__.py": "",
    "pkg/__main__.py": "from .deep.leaf import x",
    "pkg/sub.py": "from . import other",
    "pkg/other.py": "from .sub import *",
    "pkg/deep/leaf.py": "from ..other import y",
    "pkg/unused.py": "",
    "lazy.py": "",
    "broken.py": "import lazy\ndef (",
    "run.sh": "#!/bin/sh",
    "data/a.txt": "a",
    "data/more/b.txt": "b",
    "data/.secret.txt": "",
    ".env": "KEY=1",
    ".venv/bin/python": "",
}
PACKAGE = {"pkg/__init__.py", "pkg/sub.py", "pkg/other.py"}


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    for name, text in FILES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    (tmp_path / "outside.py").touch()
    (folder / "escape.py").symlink_to(tmp_path / "outside.py")
    (folder / "settings.txt").symlink_to(".env")
    return folder


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("python3 ./judges/main.py", {"judges/main.py", "judges/sibling.py", "lazy.py", *PACKAGE}),
        ("python3 -m pkg", {"pkg/__main__.py", "pkg/deep/leaf.py", *PACKAGE}),
        (".venv/bin/python lazy.py --rules=data/a.txt --out new.py", {"lazy.py", "data/a.txt"}),
        ("python3 broken.py", {"broken.py", "lazy.py"}),
        ("./run.sh data/a.txt", {"run.sh", "data/a.txt"}),
    ],
)
def test_a_command_brings_its_files_and_their_imports(workspace, command, expected):
    assert collect(workspace, arguments=command.split()) == {name: FILES[name].encode() for name in expected}


def test_modules_are_found_by_name(workspace):
    assert set(collect(workspace, modules=["pkg.sub", "installed"])) == PACKAGE


@pytest.mark.parametrize("pattern", ["data", "data/**/*.txt", "./data/*"])
def test_globs_pass_over_dot_files(workspace, pattern):
    assert set(collect(workspace, globs=[pattern])) == {"data/a.txt", "data/more/b.txt"}


def test_uploads_come_first(workspace):
    uploads = {"new.py": b"import lazy", "lazy.py": b"typed = 1"}
    assert collect(workspace, arguments=["python3", "new.py"], uploads=uploads) == uploads


@pytest.mark.parametrize(
    ("request_", "cause"),
    [
        ({"arguments": ["python3", "absent.py"]}, "no file absent.py"),
        ({"arguments": ["python3", "../outside.py"]}, "outside the workspace"),
        ({"arguments": ["python3", "escape.py"]}, "outside the workspace"),
        ({"arguments": ["python3", "lazy.py", ".env"]}, "dot-path"),
        ({"globs": ["settings.txt"]}, "dot-path"),
        ({"globs": ["../*.py"]}, "outside the workspace"),
        ({"globs": ["*.csv"]}, "matches no file"),
        ({"uploads": {"../x.py": b""}}, "outside the workspace"),
    ],
)
def test_refusals_name_the_cause(workspace, request_, cause):
    with pytest.raises(Refused, match=cause):
        collect(workspace, **request_)


def test_a_file_past_the_limit_is_refused(workspace):
    with (workspace / "big.bin").open("wb") as big:
        big.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(Refused, match="64 MiB"):
        read(workspace, "big.bin")
