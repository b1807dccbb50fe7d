"""What the buttons of an evaluation do."""

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from gauges.core.wording import counted
from gauges.pages import go, query_text
from runs.evaluations import control
from runs.evaluations.deleting import delete_evaluation
from runs.evaluations.showing import find_evaluation
from runs.exports.formats import export_evaluation
from runs.sync import require_sync
from runs.views.downloads import download
from runs.views.evaluations.forms import CapForm


@require_POST
def cancel(request: HttpRequest, id: int) -> HttpResponse:
    control.cancel(find_evaluation(id))
    return _back(request, id)


@require_POST
def resume(request: HttpRequest, id: int) -> HttpResponse:
    require_sync()
    control.resume(find_evaluation(id), spend_cap=CapForm(request.POST).cap())
    return _back(request, id)


@require_POST
def retry(request: HttpRequest, id: int) -> HttpResponse:
    require_sync()
    evaluation = find_evaluation(id)
    count = control.retry_errors(evaluation, spend_cap=CapForm(request.POST).cap())
    return _back(request, id, f"Trying {counted(count, 'run')} again. {control.outdated_warning(evaluation)}".strip())


@require_POST
def make_baseline(request: HttpRequest, id: int) -> HttpResponse:
    control.set_baseline(find_evaluation(id))
    return _back(request, id, f"Evaluation {id} is now the baseline of its dataset and split.")


@require_POST
def archive(request: HttpRequest, id: int) -> HttpResponse:
    control.set_archived(find_evaluation(id), "restore" not in request.POST)
    return _back(request, id)


def delete(request: HttpRequest, id: int) -> HttpResponse:
    """GET says what would go. Only that page's button deletes."""
    evaluation = find_evaluation(id)
    if request.method != "POST" or "confirmed" not in request.POST:
        return render(request, "runs/evaluations/delete.html", {"evaluation": evaluation})
    delete_evaluation(evaluation)
    return go(request, reverse("evaluations"), f"Evaluation {id} is deleted.")


def export(request: HttpRequest, id: int) -> StreamingHttpResponse:
    format, group = query_text(request, "format", "jsonl"), query_text(request, "group")
    return download(export_evaluation(find_evaluation(id), format, group_by=group or None))


def _back(request: HttpRequest, id: int, message: str = "") -> HttpResponse:
    return go(request, reverse("evaluation", args=[id]), message)
