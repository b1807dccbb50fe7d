"""What somebody should look at: in the evidence, and in the workspace's files."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.sandbox.launch import UNSANDBOXED
from gauges.core.sandbox.probe import OPT_OUT, detect
from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from gauges.declaring import active_gauges
from runs.evaluations.showing import all_evaluations
from runs.models.evaluations import State
from runs.sync import sync

MOST_STOPPED = 5


@dataclass(frozen=True)
class Concern:
    state: str
    subject: str
    text: str
    href: str


def concerns(readings: dict[str, Reading]) -> Iterator[Concern]:
    stopped = all_evaluations().filter(archived=False, status__in=[State.PAUSED, State.FAILED])
    for id, status, reason in stopped.values_list("id", "status", "reason")[:MOST_STOPPED]:
        yield Concern(status, f"Evaluation {id}", reason, reverse("evaluation", args=[id]))
    for name, reading in readings.items():
        if (bar := reading.bar) and bar.state == "missed":
            stands = rounded(bar.value, bar.interval)
            if (live := (reading.by_provenance or {}).get("live")) and live.total > live.skipped:
                stands += f" on {counted(live.n, 'live run')}"
            text = f"The bar is {bar.text}, and it stands at {stands}. {bar.explanation}"
            yield Concern("missed", name, text, reverse("gauge", args=[name]))
    for name, reading in readings.items():
        if reading.judge_errors:
            text = f"The judge gave no score for {counted(reading.judge_errors, 'run')}."
            yield Concern("judge_error", name, text, reverse("runs", query={"gauge": name, "result": "judge_error"}))


@require_safe
def workspace_problems(request: HttpRequest) -> HttpResponse:
    """Fetched after the page, because checking reads every declared file and tries the sandbox."""
    report, probe = sync(check=True), None
    if active_gauges().filter(current__kind="exec").exists():
        # The report has the reason if the file cannot be read.
        with suppress(Refused):
            probe = detect(load_config(settings.WORKSPACE).sandbox)
    context = {
        "report": report,
        "obstacles": list(probe.reasons.items()) if probe and probe.name is None else [],
        "unsandboxed": probe and probe.name == UNSANDBOXED,
        "opt_out": OPT_OUT,
    }
    return render(request, "runs/overview/problems.html", context)
