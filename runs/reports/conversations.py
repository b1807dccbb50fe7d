"""A conversation as HTML, cut to size, for pages and reports.

`more` is the address of its raw JSON. With `turns=START-STOP` that gives some of its turns, and with `turn` one, uncut.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, urlencode

from django.template.loader import render_to_string
from django.utils.html import format_html
from django.utils.safestring import SafeString

from gauges.core.conversations import ToolCall, Turn, turns_of
from gauges.core.jsontext import JSON, as_text, parsed, storable
from gauges.core.responses import reply_in
from gauges.core.steps import Step, number_calls
from gauges.core.wording import counted, shortened
from runs.evidence.excerpts import excerpt
from runs.reports.attachments import attachment_line
from runs.reports.markdown import markdown

LONGEST_MARKDOWN, TURN_WEIGHT, MOST_OTHERS, LONGEST_INLINE = 50_000, 400, 20, 120
OF_A_MESSAGE = {"role", "content", "parts", "tool_calls", "function_call", "refusal", "reasoning", "reasoning_content"}


@dataclass(frozen=True)
class Limits:
    """The characters of a conversation, of a message and of a call's value, and the calls of one message."""

    total: int
    message: int
    value: int
    calls: int


WHOLE = Limits(60_000, 8000, 2500, 30)
BRIEF = Limits(0, 500, 300, 3)
REPORT = Limits(16_000, 2000, 400, 10)
UNCUT = Limits(0, 500_000, 500_000, 1000)


@dataclass(frozen=True)
class ShownCall:
    call: ToolCall
    limit: int
    is_marked: bool = False

    @property
    def name(self) -> str:
        return storable(self.call.name[:200]) or "unnamed"

    @property
    def asked(self) -> str:
        return excerpt(self.call.arguments, 160)

    @property
    def got(self) -> str:
        return excerpt(parsed(self.call.result) if self.call.error is None else self.call.error, 160)

    @property
    def values(self) -> list[tuple[str, str, int]]:
        """Each one's title, its start, and how many characters that leaves out."""
        call, texts = self.call, {"Arguments": indented(self.call.arguments)}
        if call.error is not None:
            texts["Error"] = call.error
        if call.answered and (call.error is None or call.result not in (None, call.error)):
            texts["Result"] = indented(parsed(call.result)) or "(empty)"
        return [(title, storable(text[: self.limit]), max(0, len(text) - self.limit)) for title, text in texts.items()]


@dataclass(frozen=True)
class ShownTurn:
    """`leads` unless the turn before it is of the same role. `whole` is the address of the turn, uncut."""

    turn: Turn
    limits: Limits
    leads: bool
    whole: str
    marked: ToolCall | None

    @property
    def text(self) -> SafeString:
        return _prose(self.turn.text, self.limits.message)

    @property
    def thinking(self) -> SafeString:
        return _prose(self.turn.thinking, self.limits.message)

    @property
    def calls(self) -> list[ShownCall]:
        calls = [call for at, call in enumerate(self.turn.calls) if at < self.limits.calls or call is self.marked]
        return [ShownCall(call, self.limits.value, call is self.marked) for call in calls]

    @property
    def attachments(self) -> list[str]:
        return [attachment_line(part) for part in self.turn.attachments[: self.limits.calls]]

    @property
    def left_out(self) -> str:
        turn, limits = self.turn, self.limits
        counts = {
            "more character": sum(max(0, len(text) - limits.message) for text in (turn.text, turn.thinking)),
            "more tool call": len(turn.calls) - len(self.calls),
            "more attachment": len(turn.attachments) - limits.calls,
        }
        return ", ".join(counted(count, noun) for noun, count in counts.items() if count > 0)


@dataclass(frozen=True)
class Gap:
    """Turns that are left out, in words, and their address."""

    gap: str
    address: str


def with_query(address: str, **parameters: object) -> str:
    """Empty without an address."""
    return address and f"{address}{'&' if '?' in address else '?'}{urlencode(parameters, errors='replace')}"


def with_field(address: str, name: str) -> str:
    """The address of a field within the value, which may itself be one within a part."""
    base, _, query = address.partition("?")
    parameters = dict(parse_qsl(query))
    return with_query(base, **parameters | {"path": f"{parameters['path']}.{name}" if "path" in parameters else name})


def indented(value: JSON) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)


def conversation_html(value: JSON, more: str, limits: Limits = WHOLE, steps: Sequence[Step] = ()) -> SafeString:
    """A long one shows its start and its end. Without `more`, its raw JSON is within it.

    If it is a run's output, that run's `steps` number its calls.
    """
    turns = turns_of(value) or []
    number_calls(turns, steps)
    items: list[ShownTurn | Gap]
    if limits is BRIEF:
        places = _last_exchange(turns)
        items = [_shown(turns, at, limits, more, leads=True) for at in places]
        unseen = summary(turns) if len(places) < len(turns) else ""
    else:
        items, unseen = turn_items(turns, more, limits, range(len(turns)), with_end=True), ""
    context = {"items": items, "unseen": unseen, "whole": with_query(more, turns="all"), "more": more}
    raw = "" if more else _start(as_text(value), limits.message)
    return SafeString(render_to_string("conversations/chat.html", context | {"others": _others(value), "raw": raw}))


def turns_html(items: list[ShownTurn | Gap], *, takes_focus: bool = False) -> SafeString:
    return SafeString(render_to_string("conversations/turns.html", {"items": items, "takes_focus": takes_focus}))


def turn_items(
    turns: list[Turn], more: str, limits: Limits, span: range, *, with_end: bool, marked: ToolCall | None = None
) -> list[ShownTurn | Gap]:
    """As many of the span's turns as fit, from its start and maybe from its end, and a gap for the others."""
    budget = limits.total // 2 if with_end else limits.total
    head = _fitting(turns, span, limits, budget)
    tail = _fitting(turns, span[len(head) :][::-1], limits, budget)[::-1] if with_end else range(0)
    between = span[len(head) : len(span) - len(tail)]

    def shown(part: range, follows: bool) -> list[ShownTurn]:
        leads = [not (follows or at > part.start) or turns[at - 1].role != turns[at].role for at in part]
        return [_shown(turns, at, limits, more, first, marked) for at, first in zip(part, leads, strict=True)]

    return [*shown(head, False), *gap_over(turns, between, more), *shown(tail, not between)]


def gap_over(turns: list[Turn], span: range, more: str) -> list[Gap]:
    address = with_query(more, turns=f"{span.start}-{span.stop}")
    return [Gap(summary(turns[span.start : span.stop]), address)] if span else []


def summary(turns: list[Turn]) -> str:
    calls = [call for turn in turns for call in turn.calls]
    failed = sum(call.error is not None for call in calls)
    parts = counted(len(turns), "message"), calls and counted(len(calls), "tool call"), failed and f"{failed:,} failed"
    return ", ".join(str(part) for part in parts if part)


def uncut_turn(turns: list[Turn], at: int) -> ShownTurn:
    limits = replace(UNCUT, value=max(WHOLE.value, UNCUT.value // (len(turns[at].calls) or 1)))
    return _shown(turns, at, limits, "", leads=True)


def _shown(
    turns: list[Turn], at: int, limits: Limits, more: str, leads: bool, marked: ToolCall | None = None
) -> ShownTurn:
    return ShownTurn(turns[at], limits, leads, with_query(more, turn=at), marked)


def _last_exchange(turns: list[Turn]) -> list[int]:
    last = {turn.role: at for at, turn in enumerate(turns) if turn.text and turn.role in ("user", "assistant")}
    if turns and "assistant" not in last:
        last["assistant"] = len(turns) - 1
    return sorted(set(last.values()))


def _fitting(turns: list[Turn], span: range, limits: Limits, budget: int) -> range:
    """At least one."""
    for count, at in enumerate(span):
        turn = turns[at]
        budget -= TURN_WEIGHT + sum(min(len(text), limits.message) for text in (turn.text, turn.thinking))
        for call in turn.calls[: limits.calls]:
            budget -= TURN_WEIGHT + sum(min(len(as_text(part)), limits.value) for part in (call.arguments, call.result))
        if budget < 0 and count:
            return span[:count]
    return span


def _prose(text: str, limit: int) -> SafeString:
    """A message that is JSON is not Markdown, and a very long one would take too long to parse."""
    if (value := parsed(text)) is not text:
        return format_html('<div class="value json">{}</div>', storable(_indented_if_short(text, value, limit)))
    start = storable(shortened(text, limit))
    return markdown(start) if len(start) <= LONGEST_MARKDOWN else format_html('<div class="value">{}</div>', start)


def _indented_if_short(text: str, value: JSON, limit: int) -> str:
    return shown if len(text) <= limit and len(shown := indented(value)) <= 2 * limit else text[:limit]


def _others(value: JSON) -> list[tuple[str, str, bool]]:
    """The keys beside the messages, each with the start of its value, and whether that is short."""
    if not isinstance(value, dict):
        return []
    read = set(OF_A_MESSAGE) if value.get("role") == "assistant" else {"messages"}
    if not value.get("messages") and reply_in(value):
        read |= (
            {"output"} if value.get("object") == "response" else {"choices"} if len(value["choices"]) == 1 else set()
        )
    read |= {"system"} if isinstance(value.get("system"), str | list) else set()
    others = [(key, part) for key, part in value.items() if key not in read and part is not None]
    if len(others) > MOST_OTHERS:
        others[MOST_OTHERS:] = [("…", dict(others[MOST_OTHERS:]))]
    shown = []
    for key, part in others:
        is_short = len(text := as_text(part)) <= LONGEST_INLINE
        shown.append((storable(key[:80]), _start(text if is_short else indented(part), WHOLE.value), is_short))
    return shown


def _start(text: str, limit: int) -> str:
    return storable(text if len(text) <= limit else f"{text[:limit]}… ({len(text) - limit:,} more characters)")
