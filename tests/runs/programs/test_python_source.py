import pytest

from gauges.core import sourcefiles
from gauges.core.errors import Refused
from tests.support.programs import freeze


@pytest.mark.parametrize(
    ("source", "declared", "expected"),
    [
        ("from __future__ import annotations\nimport re, os.path, rules\nfrom urllib.parse import quote", {}, False),
        ("def f():\n    import openai", {}, True),
        ("from google import genai", {}, True),
        ("import re", {"model": "gpt"}, True),
        ("import requests", {"model": "none"}, False),
        ("import requests", {}, None),
        ("from urllib import request", {}, None),
        ("import subprocess", {}, None),
        ("import os\nos.system('curl')", {}, None),
        ("from os import popen as p", {}, None),
        ("__import__('openai')", {}, None),
        ("import asyncio\nasyncio.open_connection()", {}, None),
        ("def (:", {}, None),
    ],
)
def test_whether_it_uses_a_model_is_told_from_its_imports(tmp_path, source, declared, expected):
    (tmp_path / "app.py").write_text(source)
    (tmp_path / "rules.py").write_text("import json")
    assert freeze(tmp_path, python="app:f", **declared).uses_model is expected


def test_an_installed_callable_may_use_a_model(tmp_path):
    assert freeze(tmp_path, python="textwrap:dedent").uses_model is None
    assert freeze(tmp_path, python="somewhere:f", interpreter="python3").uses_model is None


@pytest.mark.parametrize(("module", "meant"), [("triaeg", "triage"), ("app.rulse", "rules")])
def test_a_misspelt_module_is_refused_before_it_runs(tmp_path, module, meant):
    (tmp_path / "app").mkdir()
    for name in ("triage.py", "app/__init__.py", "app/rules.py"):
        (tmp_path / name).touch()
    with pytest.raises(Refused, match=f'no module {module} .* mean "{meant}"'):
        freeze(tmp_path, python=f"{module}:f")


@pytest.mark.parametrize(
    ("source", "args"),
    [
        ("", {"options": {"state": "saved/state.json"}, "name": "no such file", "env": ".env", "out": "calls.log"}),
        ("m.load('saved/state.json')", None),
        ("STATE = './saved/state.json'\nm.load(path=STATE)", None),
        ("m.load(Path(__file__).parent / 'saved' / 'state.json')", None),
        ("json.load(open('saved/state.json', 'r'))", None),
    ],
)
def test_loaded_state_is_part_of_the_version(tmp_path, source, args):
    (tmp_path / "saved").mkdir()
    for name, text in {"app.py": source, "saved/state.json": "{}", ".env": "", "calls.log": "", "x.json": ""}.items():
        (tmp_path / name).write_text(text)
    assert freeze(tmp_path, python="app:f", args=args).files == {"app.py": source.encode(), "saved/state.json": b"{}"}


def test_state_too_large_to_store_counts_by_its_hash(tmp_path, monkeypatch):
    monkeypatch.setattr(sourcefiles, "MAX_FILE_BYTES", 2)
    (tmp_path / "app.py").touch()
    (tmp_path / "weights.bin").write_text("abc")
    files = freeze(tmp_path, python="app:f", args={"state": "weights.bin"}).files
    assert files["weights.bin.sha256"].startswith(b"ba7816bf")


@pytest.mark.parametrize("reference", ["app", "app.py:function", "./app.py"])
def test_a_malformed_reference_is_refused_with_the_fix(tmp_path, reference):
    with pytest.raises(Refused, match='"app:function"'):
        freeze(tmp_path, python=reference)


def test_a_module_of_ones_own_is_not_mistaken_for_a_library_or_the_reverse(tmp_path):
    (tmp_path / "backends").mkdir()
    (tmp_path / "backends/openai.py").write_text("import openai")
    (tmp_path / "llm.py").write_text("")
    (tmp_path / "app.py").write_text("import llm")
    assert freeze(tmp_path, python="app:f").uses_model is False
    assert freeze(tmp_path, python="backends.openai:f").uses_model is True
