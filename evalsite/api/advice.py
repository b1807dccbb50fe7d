"""Advice as the request that follows it."""

from gauges.core.errors import Action, Advice

REQUESTS = {
    Action.IMPORT_DATASET: "POST /api/v1/datasets",
    Action.NAME_INPUT: "send input",
    Action.LIST_EVALUATIONS: "GET /api/v1/evaluations",
    Action.SET_CAP: "send spend_cap",
    Action.RESUME: "POST /api/v1/evaluations/{id}/resume",
    Action.RETRY: "POST /api/v1/evaluations/{id}/retry",
    Action.REPEAT: "POST /api/v1/evaluations as for evaluation {id}, with repeats 3",
    Action.SET_REPEATS: "send repeats {repeats}",
    Action.RESCORE: "POST /api/v1/evaluations/{id}/rescore",
    Action.SCORE: "POST /api/v1/gauges/{gauge}/score",
    Action.SET_BASELINE: "POST /api/v1/evaluations/ID/baseline",
    Action.REPLACE_BASELINE: "POST /api/v1/evaluations/ID/baseline",
    Action.SHARE_CASES: "add shared_cases=true",
    Action.VARY_MODEL: "add vary=model",
    Action.EXPORT_BUNDLE: "GET /api/v1/evaluations/ID/export?format=bundle",
    Action.PIN: "POST /api/v1/pins",
}


def as_request(advice: Advice) -> str:
    if advice.action == Action.EDIT_CONFIG:
        return str(advice)
    named = {"gauge": "".join(advice.gauges), "repeats": advice.repeats}
    requests = (REQUESTS[advice.action].format(id=id, **named) for id in advice.evaluations or [0])
    return f"{advice.text}: {' and '.join(requests)}"
