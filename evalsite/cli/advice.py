"""Advice as the command that follows it."""

from gauges.core.errors import Action, Advice

COMMANDS = {
    Action.IMPORT_DATASET: "evalsite import FILE --name NAME",
    Action.NAME_INPUT: "add --input FIELD,…",
    Action.LIST_EVALUATIONS: "evalsite list",
    Action.SET_CAP: "add --spend-cap USD",
    Action.RESUME: "evalsite resume {id}",
    Action.RETRY: "evalsite retry {id}",
    Action.SET_REPEATS: "add --repeats {repeats}",
    Action.RESCORE: "evalsite rescore {id}{options}",
    Action.SCORE: "evalsite score {gauge}",
    Action.SET_BASELINE: "evalsite baseline ID",
    Action.REPLACE_BASELINE: "evaluate without --against, then evalsite baseline ID",
    Action.SHARE_CASES: "add --shared-cases",
    Action.VARY_MODEL: "add --vary model",
    Action.EXPORT_BUNDLE: "evalsite export ID --format bundle",
    Action.PIN: "evalsite pin RUN --as NAME",
}


def as_command(advice: Advice) -> str:
    if advice.action == Action.EDIT_CONFIG:
        return str(advice)
    if advice.action == Action.REPEAT:
        from evalsite.eval_command import repeat_command

        return f"{advice.text}: {repeat_command(advice.evaluations[0])}"
    named = {"gauge": "".join(advice.gauges), "options": "".join(f" --gauge {name}" for name in advice.gauges)}
    named["repeats"] = str(advice.repeats)
    commands = (COMMANDS[advice.action].format(id=id, **named) for id in advice.evaluations or [0])
    return f"{advice.text}: {' and '.join(commands)}"
