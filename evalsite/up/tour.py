"""The demo's first evaluations and live runs, really made, in a process of their own.

What is left to do is read from the store, so an interrupted tour goes on where it stopped.
"""

import json
import time
import tomllib
from typing import Any

from django.conf import settings

from evalsite.console import say
from evalsite.up.demo import FOLDER, GENERATED, TOUR, TOURED, is_done
from evalsite.up.month import send_month
from runs.actions.evaluations import set_baseline, start
from runs.actions.plans import EvaluationRequest
from runs.live.calls import Call, run_each_live
from runs.models import Evaluation, Run, State


def run_tour() -> None:
    """The month has a mark of its own, which a demo from an earlier release lacks."""
    for stage, make in ((TOURED, _evaluate_and_run), (GENERATED, send_month)):
        if not is_done(stage):
            make()
            (settings.STATE / stage).touch()
    say("The demo is ready.")


def _evaluate_and_run() -> None:
    tour = tomllib.loads((FOLDER / TOUR).read_text())
    evaluations = [(step, _evaluation(step)) for step in tour["evaluations"]]
    for step in tour["live"]:
        _run_live(step["program"], step["file"])
    for step, evaluation in evaluations:
        while evaluation.is_open:
            time.sleep(0.2)
            evaluation.refresh_from_db()
        if evaluation.status != State.FINISHED:
            say(f"The demo's evaluation {evaluation.pk} is {evaluation.status}. {evaluation.reason}")
        elif step.get("baseline"):
            set_baseline(evaluation)


def _evaluation(step: dict[str, Any]) -> Evaluation:
    request = EvaluationRequest(
        step["program"], step["dataset"], split=step.get("split"), repeats=step.get("repeats", 1)
    )
    earlier = Evaluation.objects.filter(
        program_version__program__name=request.program,
        dataset_version__dataset__name=request.dataset,
        split=request.split,
    )
    return earlier.first() or start(request)


def _run_live(program: str, file: str) -> None:
    made = set(Run.objects.filter(live=True, program_version__program__name=program).values_list("scenario", flat=True))
    calls = [Call(**json.loads(line)) for line in (FOLDER / file).read_text().splitlines()]
    if left := [call for call in calls if call.scenario not in made]:
        run_each_live(program, left)
