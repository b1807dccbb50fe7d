"""The Runs page's table of groups."""

from dataclasses import replace
from datetime import date
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

from django.http import HttpRequest
from django.utils import timezone

from evalsite.pages.evaluations.charts import group_plot
from evalsite.pages.query import day_start, paginate, query_choice, query_ints, query_text, query_with
from evalsite.pages.run_filters import VIEW
from evalsite.pages.run_table import run_table
from gauges.core.jsontext import as_text, fields_of, storable
from gauges.core.selection import MODEL
from runs.reports.units import unit_for
from runs.results.case_table import ORDERS
from runs.results.live_grouping import DAY
from runs.results.live_groups import LiveGroupRow, LiveGroups
from runs.results.run_search import RunFilter

GROUPS_PER_PAGE, LONGEST_IN_A_LINK = 50, 500
SHOWN = ("group_by", "focus", "runs", "total", "programs", "mixed_programs", "notes", "has_passes", "components")


def grouped(request: HttpRequest, wanted: RunFilter) -> dict[str, Any]:
    """The filters that go by what a run did choose the runs that a row opens into, and leave its figures alone."""
    order, opened = query_choice(request, "sort", ORDERS, "worst"), set(query_ints(request, "open"))
    table = LiveGroups(wanted.scope, query_text(request, "group"), wanted.gauge, order, timezone.get_current_timezone())
    narrowed = bool(wanted.result or wanted.text or wanted.tool or wanted.failed_step or wanted.lacks)
    among = replace(wanted, scope=replace(wanted.scope, live=True)) if narrowed else None
    page = paginate(request, table.rows(among, opened), GROUPS_PER_PAGE)
    unit, has_bar = unit_for(table.focus, table.overall.mean), any(row.reading.bar for row in page)
    plot = group_plot([(row.label, row.reading) for row in page], table.focus, unit, table.overall.mean)
    page.object_list = [_shown(request, table, row, wanted, narrowed) for row in page]
    # A template's context waits long for the garbage collector, so it gets nothing that holds the arrays.
    page.paginator.object_list = range(page.paginator.count)
    return {
        "table": {name: getattr(table, name) for name in SHOWN},
        "bar": table.overall.bar,
        "page": page,
        "order": table.order,
        "opened": opened,
        "show": "matching" if narrowed else "all",
        "of_runs": True,
        "has_bar": has_bar,
        "columns": 5 + narrowed + has_bar + table.has_passes + len(table.components),
        "unit": unit,
        "dot_plot": plot,
    }


def _shown(request: HttpRequest, table: LiveGroups, row: LiveGroupRow, wanted: RunFilter, narrowed: bool) -> Any:
    if row.worst is None:
        return row
    changes: dict[str, object] = dict.fromkeys((*VIEW, "page")) | {"provenance": "live"}
    # Alone, a gauge would keep the list to the runs that it judged.
    changes |= {} if narrowed else {"gauge": None}
    own = _filters_of(table.group_by, row, wanted)
    link = query_with(request, **changes | (own or {}))
    if own and "" in own.values():
        link += f"&{urlencode(own)}"
    cases = run_table(row.worst, table.focus, wanted.text)
    return SimpleNamespace(**fields_of(row), cases=cases, query=link if own is not None else "")


def _filters_of(path: str, row: LiveGroupRow, wanted: RunFilter) -> dict[str, str] | None:
    """Those that keep a list to one group. None if no address can."""
    if row.value is None:
        return {"lacks": path} if wanted.lacks in ("", path) else None
    text = as_text(row.value)
    if path == DAY:
        day, scope = date.fromisoformat(text), wanted.scope
        # A period that begins or ends within the day keeps that end.
        ends = {"since": (scope.since or 0) <= day_start(day), "until": (scope.until or 1e18) >= day_start(day, 1)}
        return {name: text for name, is_beyond in ends.items() if is_beyond}
    is_plain = len(text) <= LONGEST_IN_A_LINK and storable(path + text) == path + text
    return {path: text} if is_plain and (text or path != MODEL) else None
