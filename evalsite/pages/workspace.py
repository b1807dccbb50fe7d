"""The navigation around every page, and the notices about workers and the workspace's files."""

from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone
from django.views.decorators.http import require_safe

from evalsite.pages.workspace_page import readable_config, statuses
from gauges.core.errors import Refused
from gauges.core.sandbox.launch import UNSANDBOXED
from gauges.core.sandbox.probe import OPT_OUT
from runs.actions.sync import sync
from runs.results.gauges import declared_gauges
from runs.results.workspace import live_workers, sandbox_status


@dataclass(frozen=True)
class Place:
    """`also` holds the starts of other paths that belong under this entry."""

    name: str
    path: str
    icon: str
    key: str
    also: tuple[str, ...] = ()

    def holds(self, path: str) -> bool:
        return path == self.path or path.startswith(self.also if self.path == "/" else (self.path, *self.also))


NAVIGATION = (
    (
        Place("Overview", "/", "overview", "o", ("/alerts/", "/workspace/")),
        Place("Evaluations", "/evaluations/", "evaluations", "e", ("/new/evaluation/",)),
        Place("Playground", "/playground/", "edit", "y"),
        Place("Compare", "/compare/", "compare", "c", ("/rank/",)),
        Place("Runs", "/runs/", "pulse", "r"),
        Place("Review", "/review/", "review", "v", ("/agreement/",)),
    ),
    (
        Place("Datasets", "/datasets/", "datasets", "d", ("/new/dataset/",)),
        Place("Programs", "/programs/", "programs", "p", ("/new/program/",)),
        Place("Gauges", "/gauges/", "gauges", "g", ("/new/gauge/",)),
        Place("Metrics", "/metrics/", "metrics", "m", ("/new/metric/", "/audit/")),
    ),
)


class Shell:
    """Each part is worked out when a template asks, so a fragment pays for none of them."""

    navigation = NAVIGATION

    def __init__(self, request: HttpRequest) -> None:
        self.request = request

    def place(self) -> Place | None:
        return next((place for group in NAVIGATION for place in group if place.holds(self.request.path)), None)

    def theme(self) -> str:
        return self.request.COOKIES.get("evalsite-theme", "")

    def zone(self) -> str:
        return timezone.get_current_timezone_name()

    def workspace(self) -> str:
        return settings.WORKSPACE.name

    def unserved(self) -> list[str]:
        return [queue for queue, count in live_workers().items() if not count]


def shell(request: HttpRequest) -> dict[str, Shell]:
    return {"shell": Shell(request)}


@require_safe
def workers(request: HttpRequest) -> HttpResponse:
    return render(request, "parts/workers.html")


@require_safe
def workspace_problems(request: HttpRequest) -> HttpResponse:
    """Fetched after the page, because checking reads every declared file and tries the sandbox."""
    report, probe = sync(check=True), None
    if any(gauge.version.kind == "exec" for gauge in declared_gauges()):
        # The report has the reason if the file cannot be read.
        with suppress(Refused):
            probe = sandbox_status()
    context = {
        "report": report,
        "obstacles": list(probe.reasons.items()) if probe and probe.name is None else [],
        "unsandboxed": probe and probe.name == UNSANDBOXED,
        "opt_out": OPT_OUT,
    }
    return render(request, "workspace/problems.html", context | statuses(readable_config()))
