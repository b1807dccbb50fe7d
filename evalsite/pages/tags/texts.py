"""Users' text and JSON, cut on the server, and the differences between two of them."""

import json
import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from difflib import unified_diff
from html import unescape

from django import template
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from evalsite.pages.tags.badges import icon
from gauges.core.conversations import messages_in
from gauges.core.jsontext import JSON, storable
from gauges.core.steps import Step
from runs.reports.conversations import BRIEF, WHOLE, conversation_html, with_field
from runs.results.texts import excerpt, holds_conversation, input_excerpt

register = template.Library()
MOST_COMPARED = 20_000
MOST_LINES = 3000
MOST_FIELDS, MOST_FIELDS_AROUND_A_CONVERSATION = 12, 60
# Scripts that are written without spaces are compared by character.
WORDS = re.compile(r"\s+|[^\W\u2e80-\u9fff]+|.", re.DOTALL)


def local_time(moment: datetime | float) -> datetime:
    zone = timezone.get_current_timezone()
    return moment.astimezone(zone) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, zone)


def readable(content: JSON) -> str:
    if isinstance(content, str):
        return content
    is_flat = isinstance(content, list) and not any(isinstance(item, dict | list) for item in content)
    return json.dumps(content, ensure_ascii=False, indent=None if is_flat else 2, default=str)


@register.filter
def line(content: JSON, length: int = 160) -> str:
    text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, default=str)
    short = " ".join(text[: 4 * length].split())
    return storable(short if len(short) <= length and len(text) <= 4 * length else short[: length - 1] + "…")


@register.filter
def breakable(name: str) -> SafeString:
    """A long name, which may wrap after an underscore or a slash."""
    return format_html_join(SafeString("<wbr>"), "{}", ((part,) for part in re.split(r"(?<=[_/])", name)))


@register.filter
def as_json(content: JSON) -> str:
    return json.dumps(content, ensure_ascii=False)


@register.filter
def input_line(content: JSON) -> str:
    return input_excerpt(content, 160) if holds_conversation(content) else line(content)


@register.filter
def sample_line(content: JSON, role: str = "") -> str:
    """A cell of a file. A conversation gives its last reply, or as the input its last user message."""
    if not holds_conversation(content):
        return line(content, 300)
    return input_excerpt(content, 300) if role == "input" else excerpt(content, 300)


@register.filter
def is_given(reference: JSON) -> bool:
    """0 and false are references too."""
    return reference not in (None, {})


@register.filter
def is_conversation(content: JSON) -> bool:
    return holds_conversation(content)


@register.simple_tag
def value(
    content: JSON,
    limit: int = 4000,
    more: str = "",
    mono: bool = False,
    brief: bool = False,
    steps: Sequence[Step] = (),
) -> SafeString:
    """`more` is the address of the whole text. A `brief` conversation shows its last question and reply."""
    if not mono and messages_in(content):
        return conversation_html(content, more, BRIEF if brief else WHOLE, steps)
    text = readable(content)
    if content is None or not text:
        return format_html('<span class="muted">{}</span>', "none" if content is None else "empty text")
    kind = "value json" if mono or not isinstance(content, str) else "value"
    shown = format_html('<div class="{}">{}</div>', kind, storable(text[:limit]))
    if len(text) <= limit:
        return shown
    link = format_html(' <a href="{}">Open all of it</a>', more) if more else ""
    note = f"The first {limit:,} of {len(text):,} characters."
    return format_html('{}<p class="help">{}{}</p>', shown, note, link)


@register.simple_tag
def word_diff(old: JSON, new: JSON, side: str = "both", limit: int = 4000) -> SafeString:
    """`side` is "old" or "new" for one column of a side-by-side view.

    There the words that differ are only marked, since red and green would say that the new ones are right.
    """
    limit = min(limit, MOST_COMPARED)
    texts = readable(old), readable(new)
    hidden = {"old": "ins", "new": "del"}.get(side)
    pieces = [piece for piece in _changes(*(storable(text[:limit]) for text in texts)) if piece[0] != hidden]
    if hidden:
        pieces = [(tag if tag == "span" else "mark", text) for tag, text in pieces]
    kind = "value" if isinstance(old, str) or isinstance(new, str) else "value json"
    shown = format_html('<div class="{}">{}</div>', kind, format_html_join("", "<{0}>{1}</{0}>", pieces))
    if max(map(len, texts)) <= limit:
        return shown
    rest = "is the same" if texts[0][limit:] == texts[1][limit:] else "differs"
    return format_html('{}<p class="help">The first {} characters. The rest {}.</p>', shown, f"{limit:,}", rest)


@register.filter
def paired_fields(content: JSON, other: JSON) -> list[tuple[str, JSON, JSON]]:
    """Each name with its value in both, if the two are small objects with the same fields."""
    if not (isinstance(content, dict) and isinstance(other, dict) and content.keys() == other.keys()):
        return []
    return [(name, content[name], other[name]) for name in content] if len(content) <= MOST_FIELDS else []


def _changes(old: str, new: str) -> Iterator[tuple[str, str]]:
    from rapidfuzz.distance import Indel

    before, after = WORDS.findall(old), WORDS.findall(new)
    removed = added = ""
    for step in Indel.opcodes(before, after):
        was, now = "".join(before[step.src_start : step.src_end]), "".join(after[step.dest_start : step.dest_end])
        # A space shared by two changed words belongs to one change, or a rewritten sentence turns to confetti.
        if step.tag != "equal" or (was == " " and (removed or added) and step.src_end < len(before)):
            removed, added = removed + was, added + now
            continue
        yield from _change(removed, added)
        yield "span", was
        removed = added = ""
    yield from _change(removed, added)


def _change(removed: str, added: str) -> Iterator[tuple[str, str]]:
    yield from ((tag, text) for tag, text in (("del", removed), ("ins", added)) if text)


@register.simple_tag
def line_diff(old: str, new: str) -> SafeString:
    before, after = old.splitlines(), new.splitlines()
    changed = list(unified_diff(before[:MOST_LINES], after[:MOST_LINES], lineterm=""))[2:]
    rows = [
        ({"+": "ins", "-": "del"}.get(row[0], "div"), "⋯" if row[0] == "@" else storable(f"{row[0]} {row[1:400]}"))
        for row in changed[:MOST_LINES]
    ]
    if max(len(before), len(after), len(changed)) > MOST_LINES:
        rows.append(("div", f"Only the first {MOST_LINES:,} lines are compared and shown."))
    if not rows:
        return format_html('<span class="muted">{}</span>', "No line differs.")
    return format_html('<div class="value lines">{}</div>', format_html_join("", "<{0}>{1}</{0}>", rows))


@register.simple_tag
def code(text: str) -> SafeString:
    return format_html(
        '<div class="code"><pre>{}</pre>'
        '<button type="button" class="button quiet small" data-copy aria-label="Copy">{}</button></div>',
        storable(text).strip("\n"),
        icon("copy"),
    )


@register.simple_block_tag
def codeblock(content: str) -> SafeString:
    return code(unescape(content))


@register.filter
def when(moment: datetime | float | str | None, style: str = "") -> str:
    """Takes a datetime, seconds since 1970 or ISO text. The style "full" adds the year, the seconds and the zone."""
    if moment is None or moment == "":
        return "–"
    local = local_time(datetime.fromisoformat(moment) if isinstance(moment, str) else moment)
    day = f"{local.day} {local:%b}"
    full = f"{day} {local:%Y, %H:%M:%S %Z}"
    short = f"{day}, {local:%H:%M}" if local.year == timezone.localdate().year else f"{day} {local:%Y, %H:%M}"
    shown = full if style == "full" else short
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(timespec="seconds"), full, shown)


@register.inclusion_tag("parts/fields.html")
def by_field(
    content: JSON, limit: int = 4000, more: str = "", brief: bool = False, steps: Sequence[Step] = ()
) -> dict[str, JSON]:
    """Like `value`, but a small object is laid out as its names and values, without JSON's quotes and escapes."""
    most = MOST_FIELDS_AROUND_A_CONVERSATION if holds_conversation(content) else MOST_FIELDS
    is_small = isinstance(content, dict) and len(content) <= most and not messages_in(content)
    fields = list(content.items()) if is_small else []
    if len(opened := [pair for name, part in fields for pair in _opened(name, part)]) <= most:
        fields = opened
    named = [(name, part, with_field(more, name) if messages_in(part) else more) for name, part in fields]
    shown = None if content == {} else content
    return {"fields": named, "content": shown, "limit": limit, "more": more, "brief": brief, "own_steps": steps}


def _opened(name: str, part: JSON) -> list[tuple[str, JSON]]:
    if part and isinstance(part, dict) and not messages_in(part):
        return [(f"{name}.{key}", inner) for key, inner in part.items()]
    return [(name, part)]
