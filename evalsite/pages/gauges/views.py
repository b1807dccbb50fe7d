"""The list of gauges, and one gauge's page."""

from collections.abc import Iterator
from typing import Any

from django.db.models import Count
from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from evalsite.pages.gauges.charts import distribution_figure, history_figure
from evalsite.pages.query import paginate, query_choice, query_int, scope_of
from gauges.core.config_file import to_toml
from gauges.core.gauge import BUILT_IN
from gauges.core.judges import KINDS
from gauges.core.language import render as gauge_text
from gauges.gauge_versions import find_gauge
from gauges.metric_versions import defects_of
from gauges.models import Blob, Gauge, GaugeVersion, KnownDefect, Owner
from runs.models import Observation, Pin, ProgramVersion, Run
from runs.programs.versions import runnable_programs
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauge_evidence import Profile, gauge_profile, judge_spend
from runs.results.gauge_history import changes_between
from runs.results.gauges import gauge_reading, listed_gauges
from runs.results.hints import gauge_hints
from runs.results.programs import program_names
from runs.results.scopes import EVERYTHING

TABS = ("evidence", "versions", "declaration")
VERSIONS_ON_A_PAGE, LONGEST_SHOWN_FILE = 10, 100_000


def gauges(request: HttpRequest) -> HttpResponse:
    snapshot = Snapshot()
    noted = KnownDefect.objects.values_list("metric", "gauge_version").annotate(count=Count("id")).order_by()
    counts = {(metric, version): count for metric, version, count in noted}
    rows = [
        {
            "gauge": each,
            "reading": gauge_reading(snapshot, each),
            "unit": BUILT_IN[each.name].unit if each.built_in else "",
            "defects": counts.get((each.version.metric_id, None if each.version.metric_id else each.current_id), 0),
        }
        for each in listed_gauges()
    ]
    context = {
        "rows": rows,
        "any_declared": any(not each.built_in for each in listed_gauges()),
        "archived": Gauge.objects.filter(archived=True).order_by("name").values_list("name", flat=True),
    }
    return render(request, "gauges/list.html", context)


def gauge(request: HttpRequest, name: str) -> HttpResponse:
    found, snapshot, tab = find_gauge(name), Snapshot(), query_choice(request, "tab", TABS, TABS[0])
    version = found.version
    context: dict[str, Any] = {
        "gauge": found,
        "tab": tab,
        "unit": BUILT_IN[name].unit if found.built_in else "",
        "editable": (found.owner != Owner.FILE or found.archived) and "@" not in name,
        "has_judge": version.kind in KINDS and not found.archived,
        "auditable": bool(version.metric_id or (version.kind == "exec" and not version.inputs)),
        "hints": [] if found.archived else gauge_hints(snapshot, found),
        "defects": defects_of(version),
        "version_count": found.versions.count(),
        "pins": Pin.objects.count(),
        "runnable": runnable_programs().filter(name__in=program_names(found)),
    }
    part = {"evidence": _evidence, "versions": _versions, "declaration": _declaration}[tab]
    return render(request, "gauges/gauge.html", context | part(request, snapshot, found))


def _evidence(request: HttpRequest, snapshot: Snapshot, gauge: Gauge) -> dict[str, Any]:
    version = gauge.versions.filter(number=query_int(request, "version", 0)).first() or gauge.version
    spec, scope = gauge.spec if version == gauge.version else version.spec, scope_of(request)
    profile = gauge_profile(snapshot, gauge, version, scope, timezone.get_current_timezone())
    return {
        "version": version,
        "filtered": scope != EVERYTHING,
        "programs": program_names(gauge),
        "reading": gauge_reading(snapshot, gauge, scope, version),
        "history": profile.history,
        "history_figure": profile.history and history_figure(profile.history, spec.bar),
        "distribution_figure": profile.distribution and distribution_figure(profile.distribution),
        "by_program": list(_by_program(profile)),
        "worst": _runs(version, profile.worst),
        "erred": _runs(version, dict.fromkeys(profile.erred)),
        "spend": judge_spend(snapshot, version),
    }


def _by_program(profile: Profile) -> Iterator[dict[str, Any]]:
    stats = profile.by_program
    versions = ProgramVersion.objects.filter(id__in=profile.program_versions).select_related("program")
    for version in versions.defer("declaration", "files", "program__declaration").order_by("program__name", "-number"):
        regen = 2 * profile.program_versions.index(version.pk)
        sides = [
            {"n": stats.n[at], "mean": stats.mean[at], "interval": (stats.lo[at], stats.hi[at])}
            for at in (regen + 1, regen)
        ]
        errors = {name: getattr(stats, name)[regen : regen + 2].sum() for name in ("program_errors", "judge_errors")}
        yield {"version": version, "sides": sides} | errors


def _runs(version: GaugeVersion, scores: dict[int, Any]) -> list[dict[str, Any]]:
    runs = Run.objects.filter(id__in=scores).values(
        "id", "live", "scenario", "excerpt", "program_version__program__name"
    )
    judged = Observation.objects.filter(run__in=scores, gauge_version=version).order_by("attempt")
    reasons, by_id = dict(judged.values_list("run", Substr("reason", 1, 300))), {run["id"]: run for run in runs}
    return [by_id[id] | {"score": score, "reason": reasons.get(id, "")} for id, score in scores.items() if id in by_id]


def _versions(request: HttpRequest, snapshot: Snapshot, gauge: Gauge) -> dict[str, Any]:
    versions = list(gauge.versions.order_by("-number"))
    page = paginate(request, len(versions), VERSIONS_ON_A_PAGE)
    pairs = list(zip(versions, [*versions[1:], None], strict=True))[page.rows]
    rows = [
        {
            "version": version,
            "earlier": earlier,
            "text": gauge_text(version.spec),
            "reading": gauge_reading(snapshot, gauge, version=version),
            "changes": changes_between(earlier, version) if earlier else [],
        }
        for version, earlier in pairs
    ]
    return {"versions": rows, "page": page}


def _declaration(request: HttpRequest, snapshot: Snapshot, gauge: Gauge) -> dict[str, Any]:
    """An upload is shown as it was given, since that is the file to put in git."""
    metric = gauge.version.metric
    stored = gauge.uploads if gauge.version.kind == "labels" else gauge.version.files
    files = [
        {
            "path": path,
            "uploaded": path in gauge.uploads,
            "size": len(content),
            "text": content.decode(errors="replace") if len(content) < LONGEST_SHOWN_FILE and 0 not in content else "",
        }
        for path, content in Blob.fetch(dict(list(stored.items())[:20])).items()
    ]
    return {
        "text": gauge_text(gauge.spec),
        "files": files,
        "more_files": len(stored) - len(files),
        "toml": metric and to_toml(("metrics", metric.name, metric.version), metric.definition),
    }
