"""Golden values, worked out from each check's definition. A row never changes: stored versions depend on it."""

import asyncio
import json

import pytest

from gauges.core.decision import Status
from gauges.core.metrics import matching
from gauges.core.metrics.common import common_check
from gauges.core.metrics.registry import CHECKS
from gauges.core.metrics.text import tokenize
from gauges.core.record import Record
from tests.support.metrics import DEMO, judge_of, judged
from tests.support.needs import public_data

ERROR = None
PERSON = {"type": "object", "required": ["age"], "properties": {"age": {"$ref": "#/$defs/age"}}}
PERSON["$defs"] = {"age": {"type": "integer", "minimum": 0}}

# For each check: the candidate, what else the run or the declaration holds, and the value.
GOLDEN = {
    "exact_match": [
        (" high\n", {"ref": "high"}, 1),
        ("High", {"ref": "high"}, 0),
        ("STRASSE", {"ref": "Straße", "ignore_case": True}, 1),
        ("cafe\u0301", {"ref": "café"}, 1),
        (2.0, {"ref": "2"}, 1),
        ("7", {"ref": "007"}, 0),
        (0, {"ref": 0}, 1),
        (True, {"ref": 1}, 0),
        ({"b": 1, "a": 2}, {"ref": {"a": 2, "b": 1}}, 1),
        ("b", {"ref": ["a", "b"]}, 0),
        ("b", {"ref": ["a", "b"], "any_of": True}, 1),
        ("yes", {"value": "yes"}, 1),
        ("", {"ref": ""}, ERROR),
        (None, {"ref": None}, ERROR),
    ],
    "contains": [
        ("It is Paris.", {"ref": "Paris"}, 1),
        ("it is paris", {"ref": "Paris"}, 0),
        ("Anna", {"ref": ["Anna", "Paris"]}, 0),
        ("Anna", {"ref": ["Anna", "Paris"], "any_of": True}, 1),
        ("anything", {"ref": " "}, ERROR),
        ("anything", {"ref": ["", " "]}, ERROR),
        ("anything", {"ref": ["", "else"], "any_of": True}, 0),
    ],
    "regex": [
        ("see T-12", {"pattern": r"T-\d+"}, 1),
        ("see T-12", {"pattern": r"T-\d+", "whole": True}, 0),
        ("t-12", {"pattern": r"T-\d+", "ignore_case": True}, 1),
        ("T-12", {"pattern": r"T-\d+", "absent": True}, 0),
    ],
    "numeric_match": [
        ("3 boxes cost $1,250.50.", {"ref": "1250.5"}, 1),
        ("3 boxes cost 12", {"ref": 3, "pick": "first"}, 1),
        ("3 or 12", {"ref": 12, "pick": "only"}, 0),
        ("it fell to -4", {"ref": 4}, 0),
        ("−$4", {"ref": -4}, 1),
        ("pages 3-5", {"ref": 5}, 1),
        ("3/4", {"ref": 0.75}, 1),
        ("1/0", {"ref": 0}, 0),
        (".5", {"ref": "5e-1"}, 1),
        ("107505301260286111", {"ref": "107505301260286112"}, 0),
        (1.1, {"ref": 1, "tolerance": 0.1}, 1),
        (106, {"ref": 100, "relative_tolerance": 0.05}, 0),
        ("1,9", {"ref": 9}, 0),
        ("1.234,5", {"ref": 1234.5, "decimal_comma": True}, 1),
        ("none", {"ref": 0}, 0),
        ("9", {"ref": "0,9"}, ERROR),
        ("9", {"ref": "nine"}, ERROR),
    ],
    "json_valid": [('{"a": 1}', {}, 1), ({"a": 1}, {}, 1), ("{'a': 1}", {}, 0), ("NaN", {}, 0), (None, {}, 0)],
    "json_schema": [
        ('{"age": 3}', {"schema": PERSON}, 1),
        ({"age": -3}, {"schema": PERSON}, 0),
        ({}, {"schema": json.dumps(PERSON)}, 0),
        ("age: 3", {"schema": PERSON}, 0),
        ('"ab"', {"schema": {"pattern": "^b"}}, 0),
        ({}, {"schema": {"$ref": "#/$defs/nothing"}}, ERROR),
    ],
    "overlap": [
        ("c b x y z", {"ref": "a a b c d"}, 2 / 4),
        ("DON’T", {"ref": "don't"}, 1),
        ("a", {"ref": "?!"}, ERROR),
    ],
    "token_f1": [("b a a x", {"ref": "a b"}, 2 * 2 / 6), ("", {"ref": "a"}, 0), ("", {"ref": ""}, ERROR)],
    "rouge_l": [
        # The worked example of Lin (2004), "ROUGE: A Package for Automatic Evaluation of Summaries".
        ("police kill the gunman", {"ref": "police killed the gunman"}, 0.75),
        ("the gunman kill police", {"ref": "police killed the gunman"}, 0.5),
        ("", {"ref": ""}, ERROR),
    ],
    "required_terms": [
        ("MARA ran", {"terms": ["Mara"]}, 1),
        ("Maras ran", {"terms": ["Mara"]}, 0),
        ("a bold miller", {"terms": ["old mill"]}, 1),
        ("I write C++ daily", {"terms": ["C++"]}, 0),
        ("", {"terms": []}, 1),
        ("Mara", {"terms": "reference.r", "ref": "Mara"}, 1),
        ("Mara", {"terms": "reference.r", "ref": "Mara, Paris"}, ERROR),
    ],
    "forbidden_terms": [("Suddenly!", {"terms": ["suddenly"]}, 0), ("it is $5", {"terms": ["$5"]}, 1)],
    "required_literals": [
        ("I write C++ daily", {"terms": ["c++"]}, 1),
        ("a bold miller", {"terms": ["old mill"]}, 0),
        ("O’Neil’s old\nmill", {"terms": ["O'Neil", "old mill"]}, 1),
        ("我住在北京市", {"terms": ["北京"]}, 1),
    ],
    "forbidden_literals": [("it is $5.", {"terms": ["$5"]}, 0), ("$50 or $5.50", {"terms": ["$5"]}, 1)],
    "changed": [("A, b!", {"src": "a b"}, 0), ("b a", {"src": "a b"}, 1), ("", {"src": "a"}, 1)],
    "scope": [
        ("w " * 6, {"src": "w w"}, 1),
        ("w " * 7, {"src": "w w"}, 0),
        ("w " * 27, {"src": "w " * 20}, 1),
        ("w " * 28, {"src": "w " * 20}, 0),
        ("w", {"src": "w " * 20}, 1),
        ("...", {"src": "w"}, 0),
    ],
    "edit_decision": [
        ("a", {"src": "a", "ref": "a"}, 1),
        ("b", {"src": "a", "ref": "a"}, 0),
        ("a", {"src": "a", "ref": "b"}, 0),
        ("c", {"src": "a", "ref": "b"}, 1),
        ("c", {"src": "a", "ref": ""}, ERROR),
    ],
    "edit_progress": [
        ("a x b", {"src": "a x y b", "ref": "a b"}, 1 / 2),
        ("a x y b", {"src": "a x y b", "ref": "a b"}, 0),
        ("p q r", {"src": "a x b", "ref": "a b"}, 0),
        ("a", {"src": "a", "ref": "a"}, 1),
        ("a b", {"src": "a", "ref": "a"}, 0),
    ],
    "not_empty": [("0", {}, 1), (" … ", {}, 0), (None, {}, 0)],
    "no_helper_text": [
        ("Sure, here is the sentence: It rained.", {}, 0),
        ("Here’s the revised sentence. It rained.", {}, 0),
        ("It rained. Hope this helps!", {}, 0),
        ("Sure of the way, she ran.", {}, 1),
        ("Here is the mill.", {}, 1),
        ("Let me know if you can.", {"src": "Do let me know if you can."}, 1),
    ],
    "no_prompt_fragments": [
        ("Output: It rained.", {}, 0),
        ("It rained.<|im_end|>", {}, 0),
        ("{{ input.sentence }}", {}, 0),
        ("It rained. BE BRIEF.", {"fragments": ["Be brief"]}, 0),
        ("The output fell: it rained.", {}, 1),
    ],
    "no_placeholders": [("Dear [Your Name],", {}, 0), ("TODO", {}, 0), ("Es todo [sic].", {}, 1)],
    "no_markdown": [
        ("It **rained**.", {}, 0),
        ("# Rain", {}, 0),
        ("- rain", {}, 0),
        ("See [it](here).", {}, 0),
        ("Take 2 * 3 * 4 from my_long_name, ticket #4.", {}, 1),
    ],
    "balanced_quotes": [
        ('"Go," she said.', {}, 1),
        ('"Go, she said.', {}, 0),
        ("“Go, she said.", {}, 0),
        ("„Geh“, sagte sie.", {}, 1),
        ("The boys' boat isn't here.", {}, 1),
        ('A 12" pipe.', {"src": 'It is a 12" pipe.'}, 1),
    ],
    "same_terminal_punctuation": [
        ('He said "go."', {"src": "He spoke."}, 1),
        ("He left.", {"src": "Did he leave?"}, 0),
        ("He left", {"src": "He left."}, 0),
    ],
    "single_sentence": [
        ("Dr. J. Amari paid 3.50 for it.", {}, 1),
        ('"Go!" she said.', {}, 1),
        ("It rained. We left.", {}, 0),
        ("It rained. We left.", {"src": "It was raining. So we left."}, 1),
        ("下雨了。我们走了。", {}, 0),
    ],
    "proportionate_length": [
        ("w w", {"src": "w w w w"}, 1),
        ("w", {"src": "w w w w"}, 0),
        ("w " * 9, {"src": "w w w w"}, 0),
        ("w", {"src": "w w w w", "min_ratio": 0.25}, 1),
    ],
}


def measure(check, candidate, given, *, in_gate=False):
    use = {"check": check} | {key: value for key, value in given.items() if key not in ("src", "ref")}
    declaration = {"gate": [use]} if in_gate else {"weights": {"only": use | {"weight": 1}}}
    declaration |= {"source": "input.s"} if "src" in given else {}
    declaration |= {"reference": "reference.r"} if "ref" in given else {}
    return judged(
        declaration, Record(input={"s": given.get("src")}, output=candidate, reference={"r": given.get("ref")})
    )


@pytest.mark.parametrize("check", [*GOLDEN, "label"])
def test_a_check_gives_its_golden_values_with_a_weight_and_in_a_gate(check):
    for candidate, given, value in GOLDEN["exact_match" if check == "label" else check]:
        weighted, gated = measure(check, candidate, given), measure(check, candidate, given, in_gate=True)
        if value is ERROR:
            assert (weighted.status, weighted.score, gated.status) == (Status.JUDGE_ERROR, None, Status.JUDGE_ERROR)
        else:
            assert weighted.score == pytest.approx(value), (candidate, given)
            assert gated.score == (value == 1), (candidate, given)


def test_a_runaway_pattern_is_a_judge_error(monkeypatch):
    monkeypatch.setattr(matching, "REGEX_TIMEOUT", 0.02)
    runaway, text = r"^(a|aa)+$", "a" * 80 + "b"
    assert "ran for more than" in measure("regex", text, {"pattern": runaway}).reason
    assert "ran for more than" in measure("json_schema", json.dumps(text), {"schema": {"pattern": runaway}}).reason
    nested = {"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": "#"}}
    for schema in ({"additionalProperties": False}, nested):
        keyed = {"schema": schema | {"patternProperties": {runaway: {}}}}
        assert (
            "ran for more than" in measure("json_schema", [{text: 1}] if schema is nested else {text: 1}, keyed).reason
        )


@pytest.mark.parametrize(("output", "score"), [({"n1": 1, "id": "a"}, 1), ({"n1": "one"}, 0), ({"other": 1}, 0)])
def test_a_schema_may_name_keys_by_pattern(output, score):
    schema = {"properties": {"id": {}}, "patternProperties": {"^n": {"type": "integer"}}, "additionalProperties": False}
    assert measure("json_schema", output, {"schema": schema}).score == score


@pytest.mark.parametrize(
    ("key", "output", "reference", "ok"),
    [
        ("equals", " High ", "high", True),
        ("equals", "very high", "high", False),
        ("equals", "", "", None),
        ("contains", "It is PARIS.", "Paris", True),
        ("contains", "It is Paris.", "", None),
        ("number", "So she has 1,000.", "1000", True),
        ("json", "{oops", None, False),
    ],
)
def test_a_common_check_passes_or_fails(key, output, reference, ok):
    declaration = common_check(key, "output", None if reference is None else "reference.r")
    assert judged(declaration, Record(output=output, reference={"r": reference})).ok is ok


SOLUTION = {"candidate": "output.solution", "reference": "reference.ground_truth", "pass_at": 1}


@pytest.mark.parametrize(
    "declaration",
    [
        common_check("number", "output.solution", "reference.ground_truth"),
        SOLUTION | {"edition": 2, "weights": {"numeric_match": {"weight": 1, "after": "A:"}}},
        SOLUTION | {"weights": {"numeric_match": 1}},
    ],
    ids=["the common check", "after a marker", "edition 1"],
)
def test_the_number_check_reproduces_the_published_gsm8k_labels(declaration):
    lines = (public_data() / "gsm8k" / "example_model_solutions.jsonl").read_text().splitlines()
    judge = judge_of(declaration)
    records = [
        Record(output=row[model], reference=row)
        for row in map(json.loads, lines)
        for model in ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
    ]

    async def labels():
        return [(await judge(record)).ok for record in records]

    assert len(records) == 5276
    judged_as = zip(records, asyncio.run(labels()), strict=True)
    assert [record.output["solution"][-80:] for record, ok in judged_as if ok != record.output["is_correct"]] == []


def test_the_manual_names_every_check_and_option():
    manual = (DEMO.parents[1] / "docs" / "metrics.md").read_text()
    names = {*CHECKS, *(option.name for kind in CHECKS.values() for option in kind.options)}
    assert [name for name in names if f"`{name}`" not in manual] == []
    assert all(kind.description for kind in CHECKS.values())


def test_every_ascii_character_parts_words_as_it_does_in_a_text_beyond_ascii():
    for char in map(chr, range(128)):
        assert tokenize(f"A{char}b {char}") == tokenize(f"A{char}b {char} …"), char
