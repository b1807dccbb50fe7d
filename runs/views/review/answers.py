"""A label as the review page and a run's page send it."""

from django.http import HttpRequest

from gauges.core.errors import Refused
from gauges.database import storable
from gauges.models import Gauge
from runs.evidence.reviewing import label_run, review_gauge
from runs.models import Run

FIRST_NAME = "review"
ANSWERS = {"pass": True, "fail": False, "unsure": None}


def store_answer(request: HttpRequest, run: Run) -> Gauge:
    """The first label under a name declares its gauge."""
    if (answer := request.POST.get("answer", "")) not in ANSWERS:
        raise Refused("Answer with pass, fail or cannot tell.")
    gauge = review_gauge(request.POST.get("gauge", "").strip() or FIRST_NAME)
    label_run(gauge, run, ok=ANSWERS[answer], note=storable(request.POST.get("note", "").strip()))
    return gauge
