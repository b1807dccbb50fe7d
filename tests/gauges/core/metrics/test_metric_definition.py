import pytest

from gauges.core.errors import Refused
from gauges.core.gauge import Bar
from gauges.core.jsontext import canonical
from gauges.core.metrics.definition import resolve_versions, without_semantic
from tests.support.metrics import EDITORIAL, define, freeze

BASE = {"reference": "reference.answer", "weights": {"overlap": 0.5, "token_f1": 0.5}}


def test_the_first_editorial_version_keeps_its_canonical_form():
    assert canonical(EDITORIAL["v1"]) == (
        '{"candidate":"output.rewritten_text","gate":[{"check":"required_terms","terms":"reference.required_entities"},'
        '{"check":"forbidden_terms","terms":"reference.forbidden_terms"}],"reference":"reference.reference_rewrite",'
        '"source":"input.sentence","weights":{"changed":0.35,"overlap":0.4,"scope":0.25}}'
    )


def test_spelling_key_order_and_notes_do_not_change_a_definition():
    short = {"gate": ["not_empty"], "reference": "reference.a", "weights": {"exact_match": 1}}
    long = {
        "weights": {"exact_match": {"ignore_case": False, "weight": 1.0, "check": "exact_match"}},
        "known_defects": ["A note."],
        "reference": "reference.a",
        "candidate": "output",
        "gate": [{"at_least": 1, "check": "not_empty"}],
    }
    assert canonical(define(short)) == canonical(define(long))
    assert resolve_versions("m", {"v1": long})["v1"].known_defects == ["A note."]


@pytest.mark.parametrize(
    "definition", [*EDITORIAL.values(), define({"gate": [{"check": "json_schema", "schema": "{}"}]})]
)
def test_a_definition_is_a_declaration_of_itself(definition):
    assert canonical(define(definition)) == canonical(definition)


@pytest.mark.parametrize(
    "other", [{"candidate": "output.text"}, {"gate": ["no_tool_errors"]}, {"semantic": {"constraints": "meta.rules"}}]
)
def test_unwrap_is_refused_where_something_else_reads_the_output(other):
    with pytest.raises(Refused, match="unwrap is for a metric"):
        define(BASE | {"unwrap": "answer"} | other)


def test_extends_replaces_whole_keys_of_a_declared_or_stored_version():
    declared = {"v3": {"extends": "v2", "weights": {"rouge_l": 1}}, "v2": {"extends": "v1", "pass_at": 0.5}}
    assert resolve_versions("m", declared, {"v1": define(BASE)})["v3"].definition == {
        "candidate": "output",
        "reference": "reference.answer",
        "pass_at": 0.5,
        "weights": {"rouge_l": 1.0},
    }


def test_the_second_editorial_version_is_the_first_with_a_semantic_factor():
    assert without_semantic(EDITORIAL["v2"]) == EDITORIAL["v1"] != EDITORIAL["v2"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"weights": {"overlap": 0.5, "token_f1": 0.4}}, "add up to 0.9,"),
        ({"weights": {"overlap": 1.5, "token_f1": -0.5}}, "overlap, weight"),
        ({"weights": {"overlap": float("nan")}}, "overlap, weight"),
        ({"weights": {"overlp": 1}}, "did you mean overlap"),
        ({"weights": {"changed": 1}}, "changed needs a source"),
        ({"weights": {}}, "needs a gate or weights"),
        ({"weights": ["overlap"]}, "weights"),
        ({"wieghts": {}}, "unknown key wieghts"),
        ({"candidate": "answer"}, '"answer" is not a path'),
        ({"gate": ["required_terms"]}, "gate, entry 1: required_terms: terms is missing"),
        ({"gate": [{"check": "not_empty", "strict": True}]}, "unknown key strict"),
        ({"gate": [{"check": "regex", "pattern": "("}]}, "not a regular expression"),
        ({"gate": [{"check": "contains", "value": " "}]}, "blank value"),
        ({"gate": [{"check": "json_schema", "schema": {"type": "text"}}]}, "not a JSON Schema"),
        ({"gate": [{"check": "json_schema", "schema": {"items": {"$ref": "other.json"}}}]}, "never fetched"),
        ({"semantic": {"constraints": "reference.c", "model": "qwen"}}, "provider/model"),
        ({"extends": "v0"}, 'extends "v0"'),
        ({"extends": ["v0"]}, "extends"),
        ({"extends": "v1"}, "v1 → v1"),
        ({"known_defects": "one"}, "list of texts"),
    ],
)
def test_a_wrong_declaration_is_refused_with_its_cause(change, cause):
    with pytest.raises(Refused) as refusal:
        define(BASE | change)
    assert str(refusal.value).startswith("m@v1")
    assert cause in str(refusal.value)


@pytest.mark.parametrize("version", ["latest", "v 1", "a@b", ""])
def test_a_version_needs_a_name_that_a_gauge_can_pin(version):
    with pytest.raises(Refused) as refusal:
        resolve_versions("m", {version: BASE})
    assert refusal.value.field == "version"


def test_a_gauge_binds_only_the_paths_that_scoring_reads():
    assert set(freeze(EDITORIAL["v1"])[1].paths) == {
        "output.rewritten_text",
        "input.sentence",
        "reference.reference_rewrite",
        "reference.required_entities",
        "reference.forbidden_terms",
    }
    assert freeze({"reference": "reference.a", "gate": ["json_valid"]})[1].paths == ("output",)


def test_a_bar_on_ok_needs_pass_at():
    bar = Bar("P", "at least", 0.9, "ok")
    with pytest.raises(Refused, match="pass_at"):
        freeze(BASE, bar=bar)
    assert freeze(BASE | {"pass_at": 0.5}, bar=bar)[1].model is None
