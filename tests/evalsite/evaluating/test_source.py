"""What a callable's version takes in."""

import json
import re
from dataclasses import dataclass
from functools import partial
from string import Template
from types import SimpleNamespace

import numpy as np
import pytest

from evalsite.evaluating.source import describe

SCRIPT = """
import re

WORDS = {"down", "outage"}
KEY = "sk-very-secret"
seen = []

def tidy(text):
    return re.sub("[.!]", "", text).lower()

class Rule:
    least: int

    def __init__(self, least):
        self.fit(least)

    def fit(self, least):
        self.least = least

    def holds(self, text):
        return len(WORDS & set(tidy(text).split())) >= self.least

rule = Rule(1)

def classify(text, fallback="low"):
    seen.append(text)
    return "high" if rule.holds(text) and KEY else fallback

def unrelated():
    return 1
"""


def loaded(folder, text):
    (file := folder / f"script{len(list(folder.iterdir()))}.py").write_text(text)
    namespace = {"__name__": "__main__"}
    exec(compile(text, str(file), "exec"), namespace)
    return namespace["classify"]


@pytest.mark.parametrize(
    ("old", "new", "is_other"),
    [
        (".lower()", ".upper()", True),
        ('"outage"', '"broken"', True),
        ("Rule(1)", "Rule(2)", True),
        ("least: int", "least: float", True),
        (">= self", "> self", True),
        ('"low"', '"none"', True),
        ("return 1", "return 2", False),
        ("import re", "\n\nimport re", False),
        ("seen = []", "seen = ['earlier']", False),
    ],
)
def test_it_changes_with_what_the_callable_reaches(tmp_path, old, new, is_other):
    before, after = (describe(loaded(tmp_path, text)) for text in (SCRIPT, SCRIPT.replace(old, new)))
    assert (before != after) == is_other
    assert "def tidy" in before["source"] and "sk-very-secret" not in json.dumps(before)
    assert (before["unseen"], before["is_whole"]) == (["seen, which it changes as it runs"], True)


def test_a_file_that_was_edited_after_loading_is_not_taken_for_the_source(tmp_path):
    classify = loaded(tmp_path, SCRIPT)
    (tmp_path / "script0.py").write_text(SCRIPT.replace('"high"', '"urgent"'))
    found = describe(classify)
    assert "urgent" not in found["source"]
    assert "the source text of classify" in found["unseen"]


def test_closures_partials_lambdas_and_code_without_text_are_told_apart():
    def above(least):
        return lambda n: n > least

    def scaled(n, by):
        return n * by

    programs = [above(1), above(2), partial(scaled, by=1), partial(scaled, by=2), lambda n: n + 1, lambda n: n - 1]
    programs += [eval("lambda n: n + 1"), eval("lambda n: n + 2"), {"a": 1}.get, {"a": 2}.get, re.compile("a").sub]
    found = list(map(describe, programs))
    assert len({json.dumps(each) for each in found}) == len(programs)
    assert [each["name"] for each in found[1:4]] == ["lambda", "scaled", "scaled"]
    assert [each["source"] for each in found[4:6]] == ["(lambda n: n + 1)\n", "(lambda n: n - 1)\n"]
    assert found[0] == describe(above(1))


@dataclass(slots=True)
class Slotted:
    least: int


class Chat:
    def __init__(self, system):
        self.messages, self.system, self.cache = [system], system, {}

    def __call__(self, text):
        messages = list(self.messages)
        messages.append(text)
        request = SimpleNamespace()
        request.system = self.system
        cache = self.cache
        cache[text] = messages


@pytest.mark.parametrize(
    "holder",
    [np.float32, lambda n: np.array([n]), lambda n: Template(f"{n} $x"), lambda n: SimpleNamespace(n=n), Slotted],
)
def test_a_setting_is_taken_in_whatever_holds_it(holder):
    one, again, two = (describe(partial(print, holder(n))) for n in (1, 1, 2))
    assert (one == again, one == two, one["unseen"]) == (True, False, [])


def test_what_a_call_makes_anew_hides_no_prompt_of_the_same_name():
    before = describe(chat := Chat("Be brief"))
    chat("Hello")
    assert describe(chat) == before != describe(Chat("Be kind"))
    assert before["unseen"] == ["Chat.cache, which it changes as it runs"]


def test_a_librarys_object_is_named_as_not_known():
    found = describe(json.JSONEncoder(indent=2).encode)
    assert (found["name"], found["is_whole"]) == ("JSONEncoder.encode", False)
    assert found["unseen"] == ["the state of self (JSONEncoder)"]
