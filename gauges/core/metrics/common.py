"""The checks that the gauge form offers without a script."""

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import EDITION

IS_TRUE = "is_true"
COMMON_CHECKS = {
    "equals": "Equals the reference, ignoring case and outer spaces",
    "label": "Is the reference's class, ignoring case (with macro-F1 and a confusion matrix)",
    "label_full_stop": "Is the reference's class, ignoring case and a closing full stop",
    "contains": "Contains the reference, ignoring case",
    "number": "Gives the reference's number",
    "number_comma": "Gives the reference's number, both with a decimal comma (1.234,5)",
    "choice": "Picks the reference's option, by its letter",
    "retrieval": "Lists every relevant id of the reference (the score is the share found)",
    "json": "Is valid JSON",
    IS_TRUE: "Passed, as a field says (true, 1, pass…)",
    "tool_calls": "Makes every tool call that the reference lists, with its arguments",
    "tool_names": "Calls every tool that the reference lists, with any arguments",
    "tool_calls_ordered": "Makes the reference's tool calls in their order, among any others",
    "tool_calls_exact": "Makes the reference's tool calls in their order, and no others",
    "no_tool_errors": "Has no tool call that failed",
}

_COMPONENTS: dict[str, dict[str, JSON]] = {
    "equals": {"exact_match": {"weight": 1.0, "ignore_case": True}},
    "label": {"label": {"weight": 1.0, "ignore_case": True}},
    "label_full_stop": {"label": {"weight": 1.0, "ignore_case": True, "ignore_full_stop": True}},
    "contains": {"contains": {"weight": 1.0, "ignore_case": True}},
    "number": {"numeric_match": 1.0},
    "number_comma": {"numeric_match": {"weight": 1.0, "decimal_comma": True}},
    "choice": {"choice": 1.0},
    "retrieval": {"recall_at_k": 1.0},
    "json": {"json_valid": 1.0},
    IS_TRUE: {"is_true": 1.0},
    "tool_calls": {"tool_calls": 1.0},
    "tool_names": {"tool_calls": {"weight": 1.0, "arguments": False}},
    "tool_calls_ordered": {"tool_calls": {"weight": 1.0, "match": "ordered"}},
    "tool_calls_exact": {"tool_calls": {"weight": 1.0, "match": "exact"}},
    "no_tool_errors": {"no_tool_errors": 1.0},
}


def needs_reference(key: str) -> bool:
    return key not in ("json", IS_TRUE, "no_tool_errors")


def needs_calls(key: str) -> bool:
    """Whether its reference is a list of tool calls."""
    return "tool_calls" in _COMPONENTS.get(key, ())


def common_check(key: str, candidate: str, reference: str | None) -> dict[str, JSON]:
    """A declaration for `resolve_versions` that passes at a score of 1."""
    if key not in COMMON_CHECKS:
        raise Refused(f'There is no common check "{key}". Choose from {", ".join(COMMON_CHECKS)}.', field="check")
    declaration = {"edition": EDITION, "candidate": candidate, "weights": _COMPONENTS[key], "pass_at": 1.0}
    if not needs_reference(key):
        return declaration
    if not reference:
        expected = "calls" if needs_calls(key) else "answer"
        raise Refused(f"Choose the field that holds the expected {expected}.", field="reference")
    return declaration | {"reference": reference}
