"""Readings and other numbers, with no more digits than their evidence supports."""

import math
import re
from collections.abc import Sequence
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsite.pages.tags.badges import state_icon
from gauges.core.jsontext import fields_of, storable
from gauges.core.stats import precision
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted, dollars
from runs.reports import units
from runs.reports.charges import cap_warning, charge_text, range_text
from runs.reports.evaluation_wording import bar_figures
from runs.reports.reliability import reliability_text
from runs.reports.wording import shortfalls

register = template.Library()
TONES = {"program error": "bad", "judge error": "warn"}
register.filter("counted", counted)
register.filter("charge_text", charge_text)
register.filter("range_text", range_text)
register.filter("cap_warning", cap_warning)


def _known(value: Any) -> float | None:
    """Arrays say NaN where a reading says None, and a template says "" for what it cannot find."""
    return None if value is None or value == "" or math.isnan(value) else float(value)


def _pair(interval: Sequence[float] | None) -> tuple[float, float] | None:
    lo, hi = map(_known, interval) if interval else (None, None)
    return None if lo is None or hi is None else (lo, hi)


@register.filter
def rounded(value: Any, interval: Sequence[float] | None = None) -> str:
    return precision.rounded(_known(value), _pair(interval))


@register.filter
def share_text(share: float) -> str:
    return precision.share_text(share)


@register.filter
def minus(text: str) -> str:
    """With true minus signs, which are as wide as a plus."""
    return re.sub(r"(?<!e)-", "−", text)


@register.filter
def interval_text(interval: Sequence[float] | None) -> str:
    return precision.interval_text(_pair(interval))


@register.filter
def score(value: Any) -> str:
    """One run's score, which is exact and has no interval."""
    known = _known(value)
    return f"{known:z,.0f}" if known is not None and known.is_integer() and abs(known) < 1e15 else rounded(known)


@register.filter
def commas(count: Any) -> str:
    return "–" if _known(count) is None else f"{count:,.0f}"


@register.filter
def money(amount: Any) -> str:
    return dollars(_known(amount))


@register.filter
def run_cost(amount: Any) -> str:
    return units.run_cost(_known(amount))


@register.simple_tag
def unit_for(gauge: str, *means: Any) -> units.Unit:
    """For figures that are laid out by hand: `{{ mean|in_unit:unit|rounded:span }}`, and `unit.text` beside them."""
    return units.unit_for(gauge, *map(_known, means))


@register.filter
def in_unit(figure: Any, unit: units.Unit) -> Any:
    """A value or an interval."""
    return unit.span(_pair(figure)) if isinstance(figure, tuple | list) else unit.scaled(_known(figure))


@register.filter
def duration(milliseconds: Any) -> str:
    if _known(milliseconds) is None:
        return "–"
    if 0 < milliseconds < 0.005:
        return "under 0.01 ms"
    if milliseconds < 1000:
        return f"{milliseconds:.{2 if milliseconds < 10 else 0}f} ms"
    return f"{milliseconds / 1000:.1f} s" if milliseconds < 120_000 else f"{milliseconds / 60_000:,.0f} min"


def _shown(reading: Reading, name: str) -> dict[str, Any]:
    """The mean and its interval are in `unit`. A bar stays in the unit that it was declared in."""
    unit = units.unit_for(name, reading.mean)
    outcomes = [(text, TONES.get(cause, "muted")) for cause, text in shortfalls(reading).items()]
    return fields_of(reading) | {
        "mean": unit.scaled(reading.mean),
        "interval": unit.span(reading.interval),
        "unit": unit.text,
        "bar_is_apart": reading.bar_is_apart,
        "outcomes": outcomes,
        "reliability": reliability_text(reading),
        "is_partial": reading.is_partial,
    }


@register.inclusion_tag("parts/reading_card.html")
def reading_card(reading: Any, name: str, href: str = "") -> dict[str, Any]:
    return {"reading": _shown(reading, name) if reading else None, "name": name, "href": href}


@register.simple_tag
def bar_apart(name: str, reading: Reading, lead: str = "") -> str:
    """The number and the interval that a bar judges, unless those are the mean's."""
    if not reading.bar_is_apart:
        return ""
    html = '<span class="num"><span class="muted">{}{}</span> <b>{}</b> <span class="muted">{}</span></span>'
    return format_html(html, lead, *bar_figures(name, reading))


@register.simple_tag
def reading_line(reading: Any, counts: bool = True, name: str = "") -> SafeString:
    """`counts=False` drops N, and never what is missing from it. With a gauge's `name`, it states the unit."""
    shown = _shown(reading, name) if reading else None
    if not shown or not shown["total"]:
        return format_html('<span class="muted">{}</span>', "no reading")
    parts: list[str] = [format_html("<b>{}</b>", rounded(shown["mean"], shown["interval"]))]
    if shown["n"] and shown["unit"]:
        parts.append(shown["unit"])
    if shown["n"]:
        parts.append(format_html('<span class="muted">{}</span>', interval_text(shown["interval"])))
    if bar := shown["bar"]:
        if reading.bar_is_apart:
            parts.append(bar_apart(name, reading, "· "))
        parts.append(state_icon(bar.state, f"{bar.text}: {bar.state}. {bar.explanation}"))
    if shown["is_partial"]:
        parts.append(
            format_html('<span class="warn">{} of {} scored</span>', commas(shown["n"]), commas(shown["total"]))
        )
    elif counts:
        parts.append(format_html('<span class="muted">· N {}</span>', commas(shown["n"])))
    parts += [format_html('<span class="{}">· {}</span>', tone, text) for text, tone in shown["outcomes"]]
    return format_html('<span class="reading-line">' + " ".join(["{}"] * len(parts)) + "</span>", *parts)


@register.simple_tag
def interval_bar(
    value: Any, interval: Any = None, low: float = 0, high: float = 1, mark: Any = None, width: int = 110
) -> str:
    """A dot and its interval on a track from `low` to `high`. It repeats numbers that stand beside it."""
    if _known(value) is None:
        return ""

    def x(number: float) -> str:
        return f"{4 + (width - 8) * min(max((number - low) / (high - low or 1), 0), 1):.1f}"

    span = _pair(interval)
    return format_html(
        '<svg class="interval" width="{}" height="12" aria-hidden="true"><path class="track" d="M4 6H{}"/>{}{}'
        '<circle cx="{}" cy="6" r="3"/></svg>',
        width,
        width - 4,
        format_html('<path class="span" d="M{} 6H{}"/>', x(span[0]), x(span[1])) if span else "",
        format_html('<path class="mark" d="M{} 0V12"/>', x(mark)) if _known(mark) is not None else "",
        x(value),
    )


@register.simple_tag
def progress(done: int, total: int, label: str = "Progress") -> SafeString:
    return format_html(
        '<div class="progress"><progress value="{}" max="{}" aria-label="{}"></progress>'
        '<span class="num nowrap muted small">{} of {}</span></div>',
        done,
        total or 1,
        label,
        commas(done),
        commas(total),
    )


@register.simple_tag
def components_note(names: list[str], groups: Sequence[Any], has_gate: bool = False) -> str:
    """Why the columns of a metric's components may not add up to the means of these groups, if they may not."""
    if not names:
        return ""
    one, notes = len(names) == 1, []
    columns = f"The {'column' if one else 'columns'} {storable(', '.join(names))}"
    if any(group.reading.program_errors for group in groups):
        notes.append(f"{columns} {'leaves' if one else 'leave'} out program errors, which score 0.")
    if has_gate:
        notes.append(f"{columns} {'is' if one else 'are'} measured before the gate: a run that fails it scores 0.")
    return " ".join(notes)
