"""Plotly figures as plain dicts. The browser draws them; Python never imports Plotly."""

import json
import math
from collections.abc import Sequence
from datetime import datetime
from html import escape
from typing import Any

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from evalsite.pages.tags.texts import line, local_time
from gauges.core.jsontext import JSON

register = template.Library()


def plain(text: JSON, length: int = 60) -> str:
    """Plotly reads tags in any text, and %{name} in its templates."""
    return escape(line(text, length), quote=False).replace("%{", "&#37;{")


def category_axis(labels: Sequence[JSON], length: int = 28) -> dict[str, JSON]:
    """An axis for points placed at 0, 1, 2 and so on, so that 007 stays a name and two long names never merge."""
    return {
        "tickmode": "array",
        "tickvals": list(range(len(labels))),
        "ticktext": [plain(label, length) for label in labels],
        "range": [-0.5, len(labels) - 0.5],
        "zeroline": False,
    }


def chart_time(moment: datetime | float) -> str:
    """Plotly has no zones, so it is given the viewer's wall clock."""
    return local_time(moment).replace(tzinfo=None).isoformat(" ", "seconds")


def _strict(part: Any) -> JSON:
    if hasattr(part, "tolist"):
        part = part.tolist()
    if isinstance(part, dict):
        return {key: _strict(item) for key, item in part.items()}
    if isinstance(part, list | tuple | range):
        return [_strict(item) for item in part]
    return None if isinstance(part, float) and not math.isfinite(part) else part


@register.simple_tag
def chart(figure: dict[str, Any], label: str, height: int = 240) -> SafeString:
    return format_html(
        '<div class="chart" role="img" aria-label="{}" style="height: {}px" data-chart="{}"></div>',
        line(label, 400),
        figure.get("layout", {}).get("height", height),
        json.dumps(_strict(figure), separators=(",", ":")),
    )
