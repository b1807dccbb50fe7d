"""schemathesis on every route. EVALSITE_FUZZ_EXAMPLES=200 makes it a long run."""

import os

import schemathesis
from django.core.wsgi import get_wsgi_application
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from evalsite.access import token
from tests.support.model_server import ModelServer
from tests.support.quiz import live, provider, write_quiz

EXAMPLES = int(os.environ.get("EVALSITE_FUZZ_EXAMPLES", 3))
CHECKS = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]


def populate(api):
    """Returns real values for the keys that name something, without which a request would end at a 404."""
    evaluations = [api.evaluate(program)["id"] for program in ("poor", "good")]
    runs = api.post("runs", [live(1), live(2, "wrong")])["ids"]
    api.post("pins", {"run": runs[1], "name": "miss"})
    api.post("gauges", {"text": "gauge person {\n judge via review\n}"})
    evaluations.append(api.finish(api.post("suppose", {"name": "miss", "program": "double"}))["id"])
    evaluations.append(api.finish(api.post("gauges/right/score", {}))["id"])
    evaluations.append(api.post("evaluations", {"program": "good", "dataset": "quiz"})["id"])
    playground = api.post("playgrounds", {"evaluation": evaluations[0]})["id"]
    gauges, programs = ["right", "person", "std.latency"], ["good", "double"]
    return (
        dict.fromkeys(["id", "baseline", "candidate"], evaluations)
        | dict.fromkeys(["gauge", "a", "b", "subject"], gauges)
        | {
            "run": runs,
            "program": programs,
            "dataset": ["quiz", "pinned"],
            "key": ["exact@v1"],
            "group_by": ["level", "day"],
        }
        | {"gauges": [[], ["right"]], "metrics": [[], ["exact@v1"]], "case_ids": [[]], "split": [None]}
        | {"model": ["mock/small"], "text": ["gauge new {\n judge via metric exact@v1\n}"]}
        | {"programs": [programs], "models": [[]], "ids": [f"{evaluations[0]},{evaluations[1]}"]}
        | {"/playgrounds": [playground]}
        | {"name": ["miss", "new"], "/gauges": gauges, "/programs": programs, "/datasets": ["quiz", "pinned"]}
    )


def with_real_values(case, real, random):
    noun = "/" + case.operation.path.split("/")[3]
    for part in (case.path_parameters, case.query, case.body):
        for key in part if isinstance(part, dict) else ():
            known = real.get(noun if key in ("name", "id") and noun in real else key)
            if known and random.random() < 0.85:
                part[key] = random.choice(known)
    return case


def test_no_request_gives_a_500_or_an_answer_outside_the_document(api, workspace):
    signed = {"Authorization": f"Bearer {token()}"}
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", get_wsgi_application(), headers=signed)
    operations = [found.ok() for found in schema.get_all_operations()]
    # What removes things goes last, so that the other routes still find them.
    operations.sort(key=lambda operation: operation.method == "delete" or operation.path.endswith("/archive"))
    succeeded = set()
    with ModelServer("4") as model:
        write_quiz(workspace, provider(model.url))
        real = populate(api)
        for operation in operations:
            cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)

            @settings(
                max_examples=EXAMPLES,
                derandomize=True,
                database=None,
                deadline=None,
                phases=[Phase.generate],
                suppress_health_check=list(HealthCheck),
            )
            @given(cases, st.randoms(use_true_random=True))
            def send(case, random):
                response = with_real_values(case, real, random).call_and_validate(headers=signed, checks=CHECKS)
                if response.status_code < 300:
                    succeeded.add(case.operation.label)

            send()
    assert len(succeeded) > len(operations) / 2, {operation.label for operation in operations} - succeeded
