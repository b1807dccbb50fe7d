"""What the buttons of an evaluation do."""

from typing import TYPE_CHECKING

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.downloads import download
from evalsite.pages.fields import CapForm
from evalsite.pages.once import once
from evalsite.pages.query import query_text
from evalsite.pages.responses import go
from gauges.core.errors import Refused
from gauges.core.wording import counted
from runs.actions import evaluations
from runs.actions.bundles import import_bundle
from runs.actions.deleting import delete_evaluation
from runs.actions.uploads import on_disk
from runs.reports.exports import export_evaluation
from runs.results.evaluations import baseline_ids, find_evaluation

if TYPE_CHECKING:
    from runs.models import Evaluation


@require_POST
def cancel(request: HttpRequest, id: int) -> HttpResponse:
    evaluations.cancel(find_evaluation(id))
    return _back(request, id)


@require_POST
@once
def resume(request: HttpRequest, id: int) -> HttpResponse:
    resume_as_posted(request, find_evaluation(id))
    return _back(request, id)


@require_POST
@once
def retry(request: HttpRequest, id: int) -> HttpResponse:
    return _back(request, id, retry_as_posted(request, find_evaluation(id)))


@require_POST
def make_baseline(request: HttpRequest, id: int) -> HttpResponse:
    evaluations.set_baseline(find_evaluation(id))
    return _back(request, id, f"Evaluation {id} is now the baseline of its dataset and split.")


@require_POST
def archive(request: HttpRequest, id: int) -> HttpResponse:
    evaluations.set_archived(find_evaluation(id), "restore" not in request.POST)
    return _back(request, id)


def delete(request: HttpRequest, id: int) -> HttpResponse:
    """GET says what would go. Only that page's button deletes."""
    evaluation = find_evaluation(id)
    if request.method != "POST" or "confirmed" not in request.POST:
        return render(
            request, "evaluations/delete.html", {"evaluation": evaluation, "is_baseline": id in baseline_ids()}
        )
    delete_evaluation(evaluation)
    return go(request, reverse("evaluations"), f"Evaluation {id} is deleted.")


def export(request: HttpRequest, id: int) -> StreamingHttpResponse:
    format, group = query_text(request, "format", "jsonl"), query_text(request, "group")
    return download(
        export_evaluation(
            find_evaluation(id), format, group_by=group or None, gauge=query_text(request, "gauge") or None
        )
    )


@require_POST
def import_evaluation(request: HttpRequest) -> HttpResponse:
    if not (uploads := request.FILES.getlist("file")):
        raise Refused("Choose a bundle, as made by Export on an evaluation's page.")
    with on_disk(uploads[0].chunks()) as path:
        evaluation = import_bundle(path, uploads[0].name)
    return go(request, reverse("evaluation", args=[evaluation.pk]), f"The bundle is evaluation {evaluation.pk}.")


def resume_as_posted(request: HttpRequest, evaluation: "Evaluation") -> None:
    remove_cap = "remove_cap" in request.POST
    evaluations.resume(evaluation, spend_cap=None if remove_cap else CapForm(request.POST).cap(), remove_cap=remove_cap)


def retry_as_posted(request: HttpRequest, evaluation: "Evaluation") -> str:
    """Returns the message to show."""
    count = evaluations.retry_errors(evaluation, spend_cap=CapForm(request.POST).cap())
    warning = evaluations.outdated_warning(evaluation) or ()
    return " ".join([f"Trying {counted(count, 'run')} again.", *map(str, warning)])


def _back(request: HttpRequest, id: int, message: str = "") -> HttpResponse:
    return go(request, reverse("evaluation_set" if "set" in request.GET else "evaluation", args=[id]), message)
