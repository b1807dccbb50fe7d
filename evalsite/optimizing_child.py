"""The process behind evalsite.optimizing. It answers each line of JSON with another, until its input ends."""

import json
import sys

from evalsite.explanations import explain
from evalsite.store import open_store
from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from runs.programs.envelope import to_outcome

ANY_PROGRAM, NO_PRICES = ProgramConfig(python="caller:program"), Config()


def serve() -> None:
    scorer = None
    answer: JSON
    for question in map(json.loads, sys.stdin):
        try:
            if scorer:
                answer = _score(scorer, question["case"], question["returned"])
            elif "metric" in question:
                scorer, answer = _scorer(question["metric"]), None
            else:
                answer = _cases(question["dataset"], question["split"])
            reply = {"answer": answer}
        except (Unscorable, MissingPath) as fault:
            reply = {"error": f"This example cannot be scored: {fault}"}
        except Exception as fault:
            reply = {"error": explain(fault) or f"evalsite failed with {type(fault).__name__}: {fault}"}
        print(json.dumps(reply), flush=True)


def _sync() -> None:
    """Storing a version is what freezes it: after this, a changed definition is refused."""
    open_store()
    from runs.actions.sync import require_sync

    require_sync()


def _scorer(key: str) -> Scorer:
    _sync()
    from django.db import connection

    from gauges.metric_versions import find_metric

    definition = MetricDefinition.model_validate(find_metric(key).definition)
    connection.close()
    if definition.semantic:
        raise Refused(
            f"{key} has a semantic factor, so each score would be a model call outside any spend cap. "
            "Optimize on a version without one, then check the result with `evalsite eval --spend-cap`."
        )
    return Scorer(definition)


def _score(scorer: Scorer, case: dict[str, JSON], returned: JSON) -> float:
    from runs.evidence.scoring import FAILURE_SCORE

    outcome = to_outcome(returned, ANY_PROGRAM, NO_PRICES)
    if outcome.error is not None:
        return FAILURE_SCORE
    return scorer.decide(Record(output=outcome.output, facts=outcome.facts, stated_steps=outcome.steps, **case))[
        "score"
    ]


def _cases(dataset: str, split: str | None) -> list[dict[str, JSON]]:
    _sync()
    from runs.datasets.cases import find_version, select_cases

    return [case.data.to_json() for case in select_cases(find_version(dataset), split=split).iterator()]


if __name__ == "__main__":
    serve()
