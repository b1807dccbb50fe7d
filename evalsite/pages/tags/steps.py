"""A run's tree of steps, its tool calls, and two runs' beside each other."""

from html import escape
from typing import Any

from django import template
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsite.pages.tags.badges import badge
from evalsite.pages.tags.readings import duration
from evalsite.pages.tags.texts import by_field
from gauges.core.conversations import ToolCall, messages_in, turns_of
from gauges.core.jsontext import JSON, parsed, storable
from gauges.core.record import Record
from gauges.core.steps import Step, number_calls
from gauges.core.wording import dollars
from runs.reports.conversations import WHOLE, ShownCall, gap_over, turn_items, turns_html, with_query
from runs.results.beside import RunPair, RunSide, compared, tool_name
from runs.results.step_tree import Node, StepTree
from runs.results.texts import excerpt

register = template.Library()
ROWS_IN_A_CHUNK, DEEPEST_INDENT = 100, 10
MOST_CALLS, CALLS_BEFORE, TURNS_BEFORE, SHORT_VALUE = 60, 20, 2, 1000
FAILED = badge("failed")


@register.simple_tag
def tree_rows(tree: StepTree, opened: Node, run_id: int) -> SafeString:
    """The rows around the open step. The page fetches the others once it is shown, into the space left for them."""
    start = max(0, opened.place - ROWS_IN_A_CHUNK)
    stop = min(len(tree.nodes), start + 2 * ROWS_IN_A_CHUNK)

    def later(rows: range) -> str:
        address = reverse("run_steps", args=[run_id], query={"from": rows.start, "to": rows.stop})
        markup = '<div class="rows" role="none" style="--rows:{}" hx-get="{}" hx-trigger="load" hx-swap="outerHTML">'
        return format_html(markup + "</div>", len(rows), address) if rows else ""

    shown = rows_html(tree, start, stop, opened)
    return format_html("{}{}{}", later(range(start)), shown, later(range(stop, len(tree.nodes))))


def rows_html(tree: StepTree, start: int, stop: int, opened: Node | None = None) -> SafeString:
    """In chunks, which a browser lays out only when they are in view. A template is too slow for thousands of rows."""
    nodes, chunks = tree.nodes[start:stop], []
    is_placed = any(node.start_ms is not None for node in tree.nodes)
    for at in range(0, len(nodes), ROWS_IN_A_CHUNK):
        rows = [_row(node, tree.length_ms, is_placed, node is opened) for node in nodes[at : at + ROWS_IN_A_CHUNK]]
        chunks.append(f'<div class="rows" role="none" style="--rows:{len(rows)}">{"".join(rows)}</div>')
    return SafeString(storable("".join(chunks)))


def _row(node: Node, length_ms: float, is_placed: bool, is_open: bool) -> str:
    """Where no step says when it started, the bars only compare lengths."""
    step, latency, tokens = node.step, node.step["latency_ms"], node.tokens
    state = ' aria-expanded="true"' if node.end > node.place + 1 else ""
    state += ' aria-selected="true" tabindex="0"' if is_open else ' tabindex="-1"'
    style = f"--depth:{min(node.depth, DEEPEST_INDENT)}"
    if length_ms and latency is not None and (node.start_ms is not None or not is_placed):
        style += f";--from:{100 * (node.start_ms or 0) / length_ms:.1f}%;--for:{100 * latency / length_ms:.1f}%"
    hint = step["model"] or excerpt(step["output" if step["kind"] == "model" else "input"], 60, "user")
    failed = step["error"] is not None
    call = f'<em class="call-number">call {node.call}</em>' if node.call else ""
    return (
        f'<a role="treeitem" href="?at={node.number}#steps" class="{escape(step["kind"])}{" failed" * failed}"'
        f' data-step="{node.number}" aria-level="{node.depth + 1}"{state} style="{style}"><i></i>'
        f"{call}<b>{escape(step['name'][:120])}</b>{FAILED * failed}<small>{escape(hint[:60])}</small>"
        f"<span>{'' if latency is None else duration(latency)}</span>"
        f"<span>{'' if tokens is None else f'{tokens:,}'}</span>"
        f"<span>{'' if node.spend is None and tokens is None else dollars(node.spend)}</span></a>"
    )


@register.filter
def empty_columns(tree: StepTree) -> str:
    """As classes."""
    filled = {
        "no-time": any(node.step["latency_ms"] is not None for node in tree.nodes),
        "no-tokens": any(node.tokens is not None for node in tree.nodes),
        "no-cost": any(node.spend is not None for node in tree.nodes),
    }
    return " ".join(name for name, is_filled in filled.items() if not is_filled)


@register.simple_tag
def step_address(run_id: int, node: Node, key: str) -> str:
    return with_query(reverse("run_part", args=[run_id, "steps"]), path=f"{node.number - 1}.{key}")


@register.inclusion_tag("parts/fields.html")
def step_value(run_id: int, node: Node, key: str) -> dict[str, JSON]:
    return by_field(parsed(dict(node.step)[key]), more=step_address(run_id, node, key))


@register.inclusion_tag("parts/fields.html")
def output_of(record: Record, limit: int = 4000, more: str = "") -> dict[str, JSON]:
    """A text that answers a conversation is its reply."""
    if record.is_expired:
        return by_field("(content expired)", limit, more)
    is_reply = isinstance(record.output, str) and 0 < len(record.output) <= WHOLE.message and messages_in(record.input)
    shown = {"role": "assistant", "content": record.output} if is_reply else record.output
    return by_field(shown, limit, more, steps=record.steps)


@register.filter
def repeats_input(record: Record) -> bool:
    """Whether the output is a conversation that begins with the input's."""
    history, messages = messages_in(record.input), messages_in(record.output)
    return bool(history and messages and messages[: len(history)] == history)


@register.inclusion_tag("runs/tool_steps.html")
def tool_steps(tree: StepTree) -> dict[str, Any]:
    return {"calls": [_shown(node.step, node.call) for node in tree.calls[:MOST_CALLS]], "total": len(tree.calls)}


@register.simple_tag
def paired_calls(pair: RunPair) -> dict[str, Any]:
    """The calls around the parting, each row with its place and its two calls, and the tools called at the parting."""
    sides = [compared(side.calls, pair.skipped) for side in (pair.first, pair.second)]
    parts_at = pair.parting.call - 1 if pair.parting else None
    total, start = max(map(len, sides)), max(0, (parts_at or 0) - CALLS_BEFORE)
    rows, tools = [], []
    for at in range(start, min(total, start + MOST_CALLS)):
        calls = [calls[at] if at < len(calls) else None for calls in sides]
        is_shared = parts_at is None or at < parts_at
        results = [call and call.step["output"] for call in calls]
        shown = [call and _shown(call.step, call.number) for call in calls]
        rows.append({"number": at + 1, "calls": shown, "is_shared": is_shared, "same_result": results[0] == results[1]})
        if at == parts_at:
            tools = list(dict.fromkeys(tool_name(call.step) for call in calls if call))
    return {
        "rows": rows,
        "total": total,
        "to_skip": [(tool, [*pair.skipped, tool]) for tool in tools],
        "to_restore": [(tool, [each for each in pair.skipped if each != tool]) for tool in pair.skipped],
    }


@register.simple_tag
def split_conversations(sides: list[RunSide], pair: RunPair) -> list[tuple[SafeString, SafeString]]:
    """Each side's turns before the parting, and from it on. Empty unless both outputs hold their calls."""
    halves = list(map(_halves, sides, pair.parting.numbers)) if pair.parting else [None]
    return [] if None in halves else list(filter(None, halves))


def _halves(side: RunSide, number: int | None) -> tuple[SafeString, SafeString] | None:
    content, more = side.record.output, reverse("run_part", args=[side.run.pk, "output"])
    if isinstance(content, dict) and len(content) == 1 and not messages_in(content):
        ((key, content),) = content.items()
        more = with_query(more, path=key)
    turns = turns_of(content) or []
    if not (turns and number_calls(turns, side.calls)):
        return None
    own = [(at, call) for at, turn in enumerate(turns) for call in turn.calls if call.number]
    split, marked = own[number - 1] if number else (own[-1][0] + 1 if own else 0, None)
    near = max(0, split - TURNS_BEFORE)
    before = [*gap_over(turns, range(near), more), *turn_items(turns, more, WHOLE, range(near, split), with_end=False)]
    after = turn_items(turns, more, WHOLE, range(split, len(turns)), with_end=True, marked=marked)
    return turns_html(before), turns_html(after)


def _shown(step: Step, number: int | None) -> ShownCall:
    is_answered = step["output"] is not None or step["error"] is not None
    return ShownCall(
        ToolCall(None, step["name"], step["input"], step["output"], step["error"], is_answered, number), SHORT_VALUE
    )
