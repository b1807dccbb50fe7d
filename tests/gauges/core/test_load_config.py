import tomllib

import pytest

from gauges.core.config import ProgramConfig
from gauges.core.config_file import check_name, load_config, to_toml, validate
from gauges.core.errors import Refused
from gauges.core.language import parse

FILE = '''exec_allow = ["python3 *"]
[programs.qwen]
prompt = """Résumé:
{{ input.text }}"""
temperature = 0.5
'''


@pytest.fixture(autouse=True)
def no_grants(monkeypatch):
    monkeypatch.delenv("EVALSITE_EXEC_ALLOW", raising=False)
    monkeypatch.delenv("WHIPPLESCRIPT_EXEC_ALLOW", raising=False)


def load(folder, text, encoding="utf-8"):
    (folder / "evalsite.toml").write_bytes(text.encode(encoding))
    return load_config(folder)


def test_without_a_file_nothing_is_allowed(tmp_path):
    assert load_config(tmp_path).exec_allow == []


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_loads(tmp_path, encoding):
    config = load(tmp_path, FILE.replace("\n", "\r\n"), encoding)
    assert config.programs["qwen"].prompt == "Résumé:\n{{ input.text }}"


def test_the_environment_adds_to_the_allow_list(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALSITE_EXEC_ALLOW", "node *::./judge")
    monkeypatch.setenv("WHIPPLESCRIPT_EXEC_ALLOW", "sh *")
    assert load(tmp_path, FILE).exec_allow == ["python3 *", "node *", "./judge", "sh *"]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("temperature", "temprature", 'unknown key programs.qwen.temprature. Did you mean "temperature"'),
        ("programs.", "program.", 'unknown key program. Did you mean "programs"'),
        ("0.5", "0,5", "line 5.*decimal point"),
        ("0.5", "-1", "programs.qwen.temperature: should be greater than or equal to 0, but it is -1"),
        ('"python3 *"', "“python3 *”", "line 1.*curly quotes"),
        ("qwen]", '"a/b"]', 'program name "a/b"'),
        ("prompt", "system", "programs.qwen: a program needs exactly one of"),
        ("0.5", "[" * 5000, "nested too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_a_fault_is_named(tmp_path, old, new, words):
    with pytest.raises(Refused, match=f"evalsite.toml.*{words}"):
        load(tmp_path, FILE.replace(old, new))


def test_validation_gives_the_field_at_fault():
    with pytest.raises(Refused, match=r'^The program: timeout: .*"soon"') as caught:
        validate(ProgramConfig, {"python": "a:b", "timeout": "soon"}, "The program")
    assert caught.value.field == "timeout"


@pytest.mark.parametrize("name", ["175b_verification", "gpt-4.1", "größe", "x" * 100])
def test_a_valid_name_can_stand_in_a_for_clause(name):
    text = f"gauge std.spend {{ for {check_name(name, 'program')} }}"
    assert parse(text, "form")[0].spec.programs == (name,)


@pytest.mark.parametrize("name", ["", "..", "a/b", "a b", "-a", "a\n", "a?b", "x" * 101])
def test_other_names_are_refused(name):
    with pytest.raises(Refused, match="dataset"):
        check_name(name, "dataset")


@pytest.mark.parametrize("prompt", ['Say "hi"\n\\ 你好', "a\r\nb"])
def test_a_declaration_is_written_as_toml(prompt):
    text = to_toml(["programs", "gpt-4.1"], {"prompt": prompt, "system": None, "returns": {"ok": "bool"}})
    assert tomllib.loads(text) == {"programs": {"gpt-4.1": {"prompt": prompt, "returns": {"ok": "bool"}}}}


def test_a_top_level_key_pasted_at_the_end_is_told_where_to_go(tmp_path):
    with pytest.raises(Refused, match=r"Move exec_allow above the first \[table\]"):
        load(tmp_path, '[datasets.cases]\nfile = "cases.csv"\nexec_allow = ["python3 *"]\n')
