"""The whole of a text that a run's page cuts short."""

from dataclasses import replace

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from gauges.core.errors import NotFound
from gauges.pages import is_htmx, query_int
from gauges.templatetags.texts import readable, value
from runs.evidence.showing import find_run


@require_safe
def run_part(request: HttpRequest, id: int, part: str) -> HttpResponse:
    """With ?observation= the parts include the judge's, and the record is the one that this judge got."""
    run = find_run(id)
    record = run.record()
    parts = record.to_json() | {"error": run.error, "log": run.log}
    if observation := run.observations.filter(pk=query_int(request, "observation", 0)).first():
        parts |= (observation.evidence or {}) | {"decision": observation.decision, "reason": observation.reason}
        record = replace(record, inputs=(observation.evidence or {}).get("inputs", {}))
    parts["record"] = record.to_json()
    if part not in parts:
        raise NotFound(f"Run {id} has no {part}.")
    if is_htmx(request):
        return HttpResponse(value(parts[part], more=request.get_full_path(), mono=True))
    return HttpResponse(readable(parts[part]).encode(errors="backslashreplace"), "text/plain; charset=utf-8")
