"""Icons, and the badges that pair each state's colour with an icon and a word."""

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsite.pages.tags.terms import GLOSSARY, explains

register = template.Library()

RING = "M8 1.8a6.2 6.2 0 1 0 0 12.4A6.2 6.2 0 0 0 8 1.8Z"
ICONS = {
    "check": "m3 8.5 3.3 3.3L13 4.8",
    "checks": "m1 8.5 3.2 3.3L10.5 5M8.3 11.5l.3.3L15 5",
    "cross": "m4 4 8 8m0-8-8 8",
    "warning": "M8 2 1.5 13.5h13ZM8 6.5v3m0 2v.1",
    "info": RING + "M8 7.5V11m0-6v.1",
    "question": RING + "M6.3 6.3A1.7 1.7 0 1 1 8 8.2V9m0 2v.1",
    "clock": RING + "M8 5v3l2 1.5",
    "half": RING + "M8 2v12M8 5h5M8 8h6M8 11h5",
    "stop": RING + "m-4.4 1.9 8.8 8.8",
    "pause": "M5.5 3.5v9m5-9v9",
    "play": "M4.5 2.8v10.4L13 8Z",
    "dash": "M4 8h8",
    "plus": "M8 3v10M3 8h10",
    "up": "M8 13V3M4 7l4-4 4 4",
    "down": "M8 3v10M4 9l4 4 4-4",
    "left": "M10 3.5 5.5 8l4.5 4.5",
    "right": "M6 3.5 10.5 8 6 12.5",
    "caret": "m4 6 4 4 4-4",
    "more": "M3 8h.5m4.2 0h.5m4.3 0h.5",
    "repeat": "M13.5 8a5.5 5.5 0 1 1-1.8-4.1L13.5 5.5m0-3.3v3.3h-3.3",
    "pulse": "M1.5 8h3l2-5 3 10 2-5h3",
    "copy": "M5.5 5.5h8v8h-8ZM10.5 3v-.5h-8v8H3",
    "download": "M8 2v8M4.5 7 8 10.5 11.5 7M2.5 13.5h11",
    "upload": "M8 10.5v-8M4.5 6 8 2.5 11.5 6M2.5 13.5h11",
    "pin": "M5 2h6M6 2v4.5L4 10h8l-2-3.5V2M8 10v4.5",
    "bell": "M2.5 11.5h11L12 9.5v-3a4 4 0 0 0-8 0v3ZM6.7 14h2.6",
    "flag": "M3.5 14V2.5h9l-2 3 2 3h-9",
    "edit": "m10.5 2.5 3 3-8 8h-3v-3Z",
    "archive": "M2 3h12v3H2ZM3 6v7h10V6M6.5 9h3",
    "theme": "M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7Z",
    "tool": "M13.8 5a3.6 3.6 0 0 1-4.9 3.9L4.4 13.4a1.3 1.3 0 0 1-1.8-1.8L7.1 7.1A3.6 3.6 0 0 1 11 2.2L9 4.5 11.5 7Z",
    "model": "M2.5 3h11v8H7.5L4.5 13.5V11h-2Z",
    "retrieval": "M7 2.5a4.5 4.5 0 1 0 0 9 4.5 4.5 0 0 0 0-9Zm3.3 7.8L14 14",
    "other": "m8 2.5 5.5 5.5L8 13.5 2.5 8Z",
    "overview": "M2.5 2.5h4v4h-4Zm7 0h4v4h-4Zm-7 7h4v4h-4Zm7 0h4v4h-4Z",
    "evaluations": "M5.5 2h5m-4 0v4l-4 7.5h11l-4-7.5V2M4.5 10h7",
    "compare": "M2.5 5h11L11 2.5M13.5 11h-11L5 13.5",
    "rank": "M2.5 4h11M2.5 8h7.5M2.5 12h4",
    "review": "M2.5 2.5h11v11h-11Zm3 5.5 2 2 3.2-4",
    "gauges": "M3.3 13a6.3 6.3 0 1 1 9.4 0M8 9l2.5-3",
    "metrics": "M2 5h12v6H2Zm3 0v2.5M8 5v3.5M11 5v2.5",
    "datasets": "M2 3h12v10H2Zm0 3.5h12M6 3v10",
    "programs": "m5 4.5-3.5 3.5L5 11.5m6-7L14.5 8 11 11.5M9 3 7 13",
}

STATES = {
    "queued": ("neutral", "clock"),
    "running": ("accent", "play"),
    "paused": ("warn", "pause"),
    "finished": ("neutral", "check"),
    "cancelled": ("neutral", "stop"),
    "failed": ("bad", "cross"),
    "completed": ("neutral", "check"),
    "live": ("live", "pulse"),
    "regen": ("neutral", "repeat"),
    "scored": ("neutral", "check"),
    "passed": ("good", "check"),
    "program_error": ("bad", "warning"),
    "step_failed": ("bad", "tool"),
    "judge_error": ("warn", "warning"),
    "skipped": ("neutral", "dash"),
    "pending": ("neutral", "clock"),
    "expired": ("neutral", "clock"),
    "ineligible": ("warn", "stop"),
    "flaky": ("warn", "repeat"),
    "established": ("good", "checks"),
    "met": ("accent", "check"),
    "missed": ("bad", "cross"),
    "refuted": ("bad", "cross"),
    "undetermined": ("neutral", "question"),
    "disputed": ("bad", "question"),
    "incomplete": ("warn", "half"),
    "open": ("bad", "bell"),
    "acknowledged": ("warn", "bell"),
    "recovered": ("good", "check"),
    "closed": ("neutral", "stop"),
    "improvement": ("good", "up"),
    "regression": ("bad", "down"),
    "undecided": ("neutral", "question"),
    "different_experiment": ("warn", "stop"),
    "baseline": ("accent", "flag"),
    "pinned": ("accent", "pin"),
    "stuck": ("warn", "dash"),
    "archived": ("neutral", "archive"),
    "unsandboxed": ("warn", "warning"),
    "paid": ("warn", ""),
    "exploratory": ("neutral", ""),
}
NOTICE_ICONS = {"good": "check", "warn": "warning", "bad": "warning"}


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html('<svg class="icon" viewBox="0 0 16 16" aria-hidden="true"><path d="{}"/></svg>', ICONS[name])


@register.simple_tag
def badge(state: str, text: str = "", tone: str = "", title: str = "") -> SafeString:
    usual, symbol = STATES.get(state, ("neutral", ""))
    # With a text of its own, a badge only borrows the state's colour.
    word = {"pinned": "pin"}.get(state, state) if state in STATES and not text else ""
    about = _about(word, title)
    return format_html(
        '<span class="badge tone-{}"{}>{}{}</span>',
        tone or usual,
        format_html(" {}", about) if about else "",
        icon(symbol) if symbol else "",
        text or str(state).replace("_", " "),
    )


@register.simple_tag
def state_icon(state: str, title: str = "") -> SafeString:
    """A badge without its word, for a crowded cell."""
    tone, symbol = STATES[state]
    return format_html(
        '<span class="toned tone-{0}" role="img" aria-label="{1}" title="{1}">{2}</span>',
        tone,
        title or state.replace("_", " "),
        icon(symbol),
    )


@register.simple_tag
def chip(fingerprint: str, what: str = "Protocol") -> SafeString:
    """Equal fingerprints get equal swatches, so that a list shows at a glance which rows share one."""
    hue = sum(ord(letter) * 37**place for place, letter in enumerate(fingerprint[:8])) % 360
    return format_html(
        '<span class="chip" {}><i style="background: oklch(.68 .13 {})"></i>{}</span>',
        _about(what.lower(), f"{what} {fingerprint}"),
        hue,
        fingerprint[:8],
    )


def _about(word: str, title: str) -> str:
    """For a word of the glossary, the title joins its meaning, so that one tip shows both."""
    if word in GLOSSARY:
        return format_html('{} data-detail="{}"', explains(word), title)
    return format_html('title="{}"', title) if title else ""


@register.simple_block_tag
def notice(content: str, tone: str = "accent") -> SafeString:
    return format_html(
        '<div class="notice tone-{}" role="{}">{}<div>{}</div></div>',
        tone,
        "alert" if tone == "bad" else "status",
        icon(NOTICE_ICONS.get(tone, "info")),
        content,
    )
