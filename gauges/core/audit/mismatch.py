"""Outputs and references of different shapes, which a check that compares their texts can never find equal."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gauges.core.audit.target import filled
from gauges.core.conversations import BAD_ARGUMENTS
from gauges.core.jsontext import JSON, parsed
from gauges.core.metrics.calls import made_calls
from gauges.core.metrics.check import Check, Unscorable
from gauges.core.metrics.comparing import Comparing
from gauges.core.metrics.definition import MetricDefinition, unwrapped
from gauges.core.metrics.matching import Contains, ExactMatch
from gauges.core.metrics.retrieval import OnRankedIds, ranked_ids
from gauges.core.metrics.similarity import Overlap, RougeL, TokenF1
from gauges.core.metrics.text import Text, text_of
from gauges.core.metrics.tools import HOW_TO_GET_STEPS, STEPS, NoToolErrors, OnSteps, ToolCalls
from gauges.core.record import MissingPath, Record
from gauges.core.steps import Step, tool_calls
from gauges.core.wording import quoted, shortened

CANNOT_MATCH = "cannot match these outputs"
COMPARING = (ExactMatch, Contains, Overlap, RougeL, TokenF1)
OBJECT, LIST, PLAIN = "an object", "a list", "a plain value"
LONGEST_EXAMPLE = 60
# Stand for outputs that are not made yet.
ANY_TEXT, ANY_REPLY = "…", "the reply's text"
NO_RESULTS = (
    "these runs ask for tools, but no call has a result; a prompt program runs none. "
    "So no_tool_errors fails only arguments that are not a JSON object. To judge the calls, use tool_calls."
)


@dataclass(frozen=True)
class Answer:
    """One run's output and the reference that it is compared with."""

    given: JSON
    right: JSON


def shape_mismatches(gauge: str, definition: dict[str, JSON], records: Sequence[Record]) -> list[str]:
    """A warning for each pair of paths that a metric compares, if its two sides differ in shape on these records.

    An output of the references' shape shows that the program can give one, so the others are its own failures.
    """
    metric = MetricDefinition.model_validate(definition)
    records = [unwrapped(record, metric.unwrap) for record in records]
    found: dict[tuple[str, str], str] = {}
    for check in map(metric.bind, metric.uses):
        if isinstance(check, OnSteps):
            if problem := _unseen_calls(check, records):
                found.setdefault((check.candidate, ""), f"Gauge {gauge} sees no tool call: {problem}")
            if isinstance(check, NoToolErrors) and check.candidate == STEPS and _runs_no_tool(records):
                found.setdefault((check.candidate, ""), f"Gauge {gauge} cannot see a tool fail: {NO_RESULTS}")
            if isinstance(check, ToolCalls) and (problem := _unlisted_calls(check, records)):
                found.setdefault(("", check.reference), f"Gauge {gauge} cannot read its reference: {problem}")
        elif "reference" not in check.required_roles():
            continue
        elif (answers := list(_answers(check, records, metric.edition))) and (problem := _problem(check, answers)):
            found.setdefault((check.candidate, check.reference), f"Gauge {gauge} {CANNOT_MATCH}: {problem}")
    return list(found.values())


def _unseen_calls(check: OnSteps, records: Sequence[Record]) -> str | None:
    """One run with steps shows that the program records them."""
    made = [record for record in records if record.status == "completed" and record.output is not None]
    if not (made := [record for record in made if record.has(check.candidate)]):
        return None
    if all(map(check.lacks_steps, made)):
        lists = (path for record in made for path in _call_lists(record.output))
        remedy = f'Give the check candidate = "{path}"' if (path := next(lists, None)) else HOW_TO_GET_STEPS
        return f"these runs have no steps. {remedy}."
    return None if any(check.calls(record) is not None for record in made) else f"{check.unreadable}."


def _runs_no_tool(records: Sequence[Record]) -> bool:
    calls = [call for record in records for call in tool_calls(record.steps)]
    return bool(calls) and not any(map(_was_run, calls))


def _was_run(call: Step) -> bool:
    return call["output"] is not None or call["latency_ms"] is not None or call["error"] not in (None, BAD_ARGUMENTS)


def _call_lists(output: JSON) -> Iterator[str]:
    fields = {f"output.{key}": value for key, value in output.items()} if isinstance(output, dict) else {}
    for path, value in ({"output": output} | fields).items():
        if isinstance(parsed(value), list) and made_calls(value):
            yield path


def _unlisted_calls(check: ToolCalls, records: Sequence[Record]) -> str | None:
    """A stray case gets its own judge error. Half of them mean that the path is wrong."""
    faults = []
    for record in records:
        try:
            check.expected(record)
        except Unscorable as fault:
            faults.append(f"{fault}.")
        except MissingPath:
            continue
    return faults[0] if faults and 2 * len(faults) >= len(records) else None


def _answers(check: Check, records: Sequence[Record], edition: int) -> Iterator[Answer]:
    takes_entries = isinstance(check, Contains) or getattr(check, "any_of", False)
    for record in records:
        given, right = filled(record, check.candidate), filled(record, check.reference)
        if record.status == "completed" and given is not None and right is not None:
            is_whole = edition > 1 and _shape(given) == LIST
            yield Answer(given, right[0] if takes_entries and isinstance(right, list) and not is_whole else right)


def _problem(check: Check, answers: list[Answer]) -> str | None:
    if isinstance(check, OnRankedIds):
        return _not_ranked(check, answers)
    if isinstance(check, Comparing) and check.after:
        return _unmarked(check, answers)
    return _other_shape(check, answers) if isinstance(check, COMPARING) else None


def _not_ranked(check: Check, answers: list[Answer]) -> str | None:
    if any(ranked_ids(parsed(answer.given)) is not None for answer in answers):
        return None
    given = parsed(answers[0].given)
    lists = [key for key, value in given.items() if isinstance(value, list)] if isinstance(given, dict) else []
    remedy = f"Have the gauge judge {check.candidate}.{lists[0]}." if lists else "Have the program list the ids."
    return f"{check.candidate} is {_shape(given)}, such as {_example(given)}, and not a list of ids. {remedy}"


def _unmarked(check: Comparing, answers: list[Answer]) -> str | None:
    texts = [text_of(answer.given) for answer in answers]
    if any(text in (ANY_TEXT, ANY_REPLY) or check.marked(Text(text)) for text in texts):
        return None
    return (
        f"{check.candidate} never has the marker {quoted(check.after)}, as in {_example(answers[0].given)}. "
        "Ask the program for it, or change the check's after."
    )


def _other_shape(check: Check, answers: list[Answer]) -> str | None:
    whole, given = isinstance(check, ExactMatch), {_shape(answer.given) for answer in answers}
    # A check that reads words finds them inside an object or a list too. Only a reference's keys are never said.
    unmet = [each for each in answers if (shape := _shape(each.right)) not in given and (whole or shape == OBJECT)]
    if unmet and 2 * len(unmet) >= len(answers):
        first = unmet[0]
        return (
            f"{check.reference} is {_shape(first.right)}, such as {_example(first.right)}, and {check.candidate} is "
            f"{_shape(first.given)}, such as {_example(first.given)}. {_remedy(check, unmet)}"
        )
    return _stray_key(check, answers) if whole else None


def _stray_key(check: Check, answers: list[Answer]) -> str | None:
    """Objects are equal only as wholes, so a key that one side always has and the other never is enough."""
    given = [set(value) for answer in answers if isinstance(value := parsed(answer.given), dict)]
    right = [set(value) for answer in answers if isinstance(value := parsed(answer.right), dict)]
    if not given or 2 * len(right) < len(answers):
        return None
    sides = (check.candidate, given), (check.reference, right)
    for (path, keys), (other, others) in (sides, sides[::-1]):
        if stray := set.intersection(*keys) - set.union(*others):
            return (
                f"{path} always has the key {quoted(min(stray))} and {other} never does, and objects are compared "
                "whole. Point the gauge at one field of each."
            )
    return None


def _remedy(check: Check, answers: list[Answer]) -> str:
    if key := _key_to([(answer.right, answer.given) for answer in answers]):
        return f"Set the gauge's reference to {check.reference}.{key}."
    if key := _key_to([(answer.given, answer.right) for answer in answers]):
        return f"Have the gauge judge {check.candidate}.{key}."
    if isinstance(answers[0].right, list):
        return "If the list holds alternative answers, set any_of = true on the check."
    return "Point the gauge at fields of one shape, or have the program answer in the reference's."


def _key_to(pairs: list[tuple[JSON, JSON]]) -> str | None:
    """The key under which the first of a pair holds the second, or else its only key."""
    objects = [(holder, text_of(other).strip().casefold()) for holder, other in pairs if isinstance(holder, dict)]
    holding = (key for holder, text in objects for key in holder if text_of(holder[key]).strip().casefold() == text)
    only = (key for holder, _ in objects[:1] if len(holder) == 1 for key in holder)
    return next(holding, None) or next(only, None)


def _shape(value: JSON) -> str:
    value = parsed(value)
    return OBJECT if isinstance(value, dict) else LIST if isinstance(value, list) else PLAIN


def _example(value: JSON) -> str:
    text = text_of(value)
    return quoted(text) if isinstance(value, str) else shortened(text, LONGEST_EXAMPLE)
