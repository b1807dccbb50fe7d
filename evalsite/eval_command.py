"""A request as an `evalsite eval` command, which pages and commands both offer for copying."""

import shlex
from collections.abc import Sequence

from runs.actions.plans import EvaluationRequest
from runs.actions.proposals import DRIFT_REPEATS, changed_since, default_repeats, request_with_repeats
from runs.results.evaluations import find_evaluation


def command_for(request: EvaluationRequest, programs: Sequence[str] = (), models: Sequence[str] = ()) -> str:
    """The `eval` that does the same, on the dataset's current version. A set has its `programs` and `models`."""
    words = ["evalsite", "eval", *(programs or [request.program]), "--dataset", request.dataset]
    words += [word for model in models or [request.model or ""] if model for word in ("--model", model)]
    words += ["--split", request.split] if request.split else []
    for name in (*request.gauges, *request.metrics):
        words += ["--metric" if "@" in name else "--gauge", name]
    plain = EvaluationRequest(request.program, request.dataset, repeats=default_repeats(request.program))
    for option in ("repeats", "seed", "sample", "limit", "concurrency", "spend_cap"):
        if (value := getattr(request, option)) != getattr(plain, option):
            words += [f"--{option.replace('_', '-')}", str(value).removesuffix(".0")]
    return shlex.join(words + ["--optimization-allowed"] * request.optimization_allowed)


def repeat_command(evaluation_id: int) -> str:
    """The `eval` that does an evaluation again, with enough repeats to measure drift."""
    evaluation = find_evaluation(evaluation_id)
    if evaluation.program.kind == "callable":
        return f"evaluate({evaluation.program.program.name}, …, repeats={DRIFT_REPEATS})  # in Python, as before"
    return command_for(request_with_repeats(evaluation)) + "".join(
        f"  # with the {part} as it was then" for part in changed_since(evaluation)
    )
