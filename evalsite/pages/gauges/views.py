"""The list of gauges, and one gauge's page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from evalsite.pages.gauges.charts import distribution_figure, history_figure
from evalsite.pages.query import paginate, query_choice, query_int, scope_of
from gauges.core.config_file import to_toml
from gauges.core.jsontext import fields_of
from gauges.core.judges import KINDS
from gauges.core.language import render as gauge_text
from runs.results.corrected import corrected_rates
from runs.results.falls import falls_since
from runs.results.gauge_evidence import gauge_evidence
from runs.results.gauge_history import stored_files, version_steps
from runs.results.gauges import archived_gauge_names, find_gauge, find_gauge_version, listed_gauges, standings_of
from runs.results.hints import gauge_hints
from runs.results.metrics import defect_counts, defects_of
from runs.results.pins import pin_counts
from runs.results.programs import program_names, programs_to_run
from runs.results.scopes import EVERYTHING
from runs.results.standings import worst_first

if TYPE_CHECKING:
    from gauges.models import Gauge, GaugeVersion


TABS = ("evidence", "versions", "declaration")
VERSIONS_ON_A_PAGE, MOST_FILES = 10, 20


def gauges(request: HttpRequest) -> HttpResponse:
    listed = listed_gauges()
    standings, defects = standings_of(listed), defect_counts(listed)
    context = {
        "rows": [(each, worst_first(standings[each.name]), defects[each.name]) for each in listed],
        "any_declared": any(not each.built_in for each in listed),
        "archived": archived_gauge_names(),
    }
    return render(request, "gauges/list.html", context)


def gauge(request: HttpRequest, name: str) -> HttpResponse:
    found, tab = find_gauge(name), query_choice(request, "tab", TABS, TABS[0])
    steps = version_steps(found)
    version = find_gauge_version(found, query_int(request, "version") if tab == "evidence" else None)
    context: dict[str, Any] = {
        "gauge": found,
        "tab": tab,
        "version": version,
        "has_judge": found.version.kind in KINDS and not found.archived,
        "hints": [] if found.archived or version != found.version else gauge_hints(found),
        "defects": defects_of(version),
        "version_count": len(steps),
        "pins": pin_counts(),
        "runnable": programs_to_run(found),
    }
    if tab == "versions":
        context["page"] = paginate(request, steps, VERSIONS_ON_A_PAGE)
    else:
        context |= _evidence(request, found, version) if tab == "evidence" else _declaration(found)
    return render(request, "gauges/gauge.html", context)


def _evidence(request: HttpRequest, gauge: Gauge, version: GaugeVersion) -> dict[str, Any]:
    scope = scope_of(request)
    found = gauge_evidence(gauge, version, scope, timezone.get_current_timezone())
    history = found.history
    falls = falls_since(version, found.charted, history.starts[0]) if history and "live" in history.series else []
    falls = [fall for fall in falls if history and history.steps_within(fall.since, fall.until)]
    return fields_of(found) | {
        "falls": falls,
        "standings": [(gauge, standing) for standing in found.standings],
        "corrections": corrected_rates(gauge, scope) if version == gauge.version else [],
        "filtered": scope != EVERYTHING,
        "programs": program_names(gauge),
        "history_figure": history and history_figure(history, found.spec.without_repeats().bar, falls),
        "distribution_figure": found.distribution and distribution_figure(found.distribution),
    }


def _declaration(gauge: Gauge) -> dict[str, Any]:
    metric, files = gauge.version.metric, stored_files(gauge)
    return {
        "text": gauge_text(gauge.spec),
        "files": files[:MOST_FILES],
        "more_files": max(len(files) - MOST_FILES, 0),
        "toml": metric and to_toml(("metrics", metric.name, metric.version), metric.definition),
    }
