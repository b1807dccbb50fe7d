import shutil

import pytest

from tests.support.evaluating import edit, provider, queue, set_up, write_cases

TOML = """
[metrics.mixed.v1]
candidate = "output"
reference = "reference.answer"
weights = { exact_match = 0.5, contains = 0.5 }
[metrics.mixed.v2]
extends = "v1"
weights = { exact_match = 0.6, contains = 0.4 }
[programs.model]
prompt = "{{ input.text }}"
model = "mock/small"
temperature = 0
"""
GAUGES = 'gauge mixed {\n judge via metric mixed@v1\n}\ngauge checked {\n judge via exec "python3 judge.py"\n}\n'


@pytest.fixture
def ready(workspace):
    # Nothing here runs, so the provider is never called.
    set_up(
        workspace, toml=TOML + provider("http://provider.invalid/v1"), gauges=GAUGES, program="from rules import run\n"
    )
    write_cases(workspace, 4, split=lambda i: "dev" if i % 2 else "test")
    workspace.write("rules.py", "def run(text):\n    return text\n")
    workspace.write("judge.py", "import shared\nprint(shared.DECISION)\n")
    workspace.write("shared.py", "DECISION = '{\"ok\": true}'\n")
    return workspace


def changed_parts(before, after):
    return {part for part in before if before[part] != after[part]}


@pytest.mark.parametrize(
    ("program", "path", "old", "new", "parts"),
    [
        ("upper", "cases.jsonl", '"W1"', '"X1"', {"cases", "dataset"}),
        ("upper", "all.gauges", "mixed@v1", "mixed@v2", {"gauges"}),
        ("upper", "judge.py", "import shared", "import  shared", {"gauges"}),
        ("upper", "shared.py", " = ", " =  ", {"gauges"}),
        ("upper", "rules.py", "return text", "return  text", {"program"}),
        ("model", "evalsite.toml", "temperature = 0", "temperature = 0.5", {"model", "program"}),
    ],
)
def test_an_edit_changes_the_fingerprint_in_its_own_part(ready, program, path, old, new, parts):
    before = queue(program).protocol.stored
    edit(ready, path, old, new)
    assert changed_parts(before, queue(program).protocol.stored) == parts | {"fingerprint"}


def test_the_split_changes_the_fingerprint(ready):
    assert changed_parts(queue(split="dev").protocol.stored, queue(split="test").protocol.stored) == {
        "fingerprint",
        "cases",
        "dataset",
    }


def test_moving_the_workspace_and_reordering_keys_change_nothing(ready, settings, tmp_path):
    before = queue().protocol.stored
    edit(ready, "evalsite.toml", "exact_match = 0.5, contains = 0.5", "contains = 0.5, exact_match = 0.5")
    edit(ready, "cases.jsonl", '"id": "c0", "text": "w0"', '"text": "w0", "id": "c0"')
    settings.WORKSPACE = shutil.copytree(ready.path, tmp_path / "elsewhere")
    assert queue().protocol.stored == before


def test_a_program_that_holds_a_cases_text_is_warned_about(ready):
    sentence = "The ferry’s late, and nobody on the pier knows why."
    write_cases(ready, 3, text=lambda i: sentence if i == 1 else f"Another sentence, which is number {i} of them.")
    assert queue().warnings == []
    ready.write("rules.py", f"DEMOS = [{sentence!r}]\ndef run(text):\n    return text\n")
    (warning,) = queue().warnings
    assert "seen the answers" in warning
    assert "(c1)" in warning
