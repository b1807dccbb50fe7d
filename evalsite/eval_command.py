"""A request as an `evalsite eval` command, which pages and commands both offer for copying."""

import shlex

from runs.actions.plans import EvaluationRequest


def command_for(request: EvaluationRequest) -> str:
    """The `eval` that does the same, on the dataset's current version."""
    words = ["evalsite", "eval", request.program, "--dataset", request.dataset]
    words += ["--split", request.split] if request.split else []
    for name in (*request.gauges, *request.metrics):
        words += ["--metric" if "@" in name else "--gauge", name]
    plain = EvaluationRequest(request.program, request.dataset)
    for option in ("repeats", "seed", "limit", "concurrency", "spend_cap"):
        if (value := getattr(request, option)) != getattr(plain, option):
            words += [f"--{option.replace('_', '-')}", str(value).removesuffix(".0")]
    return shlex.join(words + ["--optimization-allowed"] * request.optimization_allowed)
