"""Are two evaluations the same experiment? Their protocols, part by part."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gauges.core.jsontext import JSON, canonical
from runs.models import Evaluation

Way = Literal["shared_cases", "rescore", "vary_model"]
NOTED = {
    "dataset": {"name": "dataset", "version": "dataset version"},
    "settings": {key: key.replace("_", " ") for key in ("seed", "repeats", "spend_cap", "timeout", "concurrency")},
}


@dataclass(frozen=True)
class Mismatch:
    """A field that must match and does not. `way` is the way forward that removes it."""

    field: str
    baseline: JSON
    candidate: JSON
    way: Way

    def to_json(self) -> dict[str, JSON]:
        return vars(self).copy()


def case_mismatches(baseline: Evaluation, candidate: Evaluation) -> Iterator[Mismatch]:
    old, new = baseline.protocol, candidate.protocol
    if old["cases"]["content"] == new["cases"]["content"]:
        return
    for key, field in (("name", "dataset"), ("split", "split"), ("limit", "limit")):
        if old["dataset"][key] != new["dataset"][key]:
            yield Mismatch(field, old["dataset"][key], new["dataset"][key], "shared_cases")
    described = (f"{part['count']:,} cases ({part['content'][:12]})" for part in (old["cases"], new["cases"]))
    yield Mismatch("cases", next(described), next(described), "shared_cases")


def gauge_mismatches(baseline: Evaluation, candidate: Evaluation) -> Iterator[Mismatch]:
    old_part, new_part = baseline.protocol["gauges"], candidate.protocol["gauges"]
    old, new = old_part["versions"], new_part["versions"]
    shared = [name for name in new if name in old]
    if (old or new) and not shared:
        yield Mismatch("gauges", ", ".join(old) or None, ", ".join(new) or None, "rescore")
    for name in shared:
        if old[name]["version"] != new[name]["version"]:
            yield Mismatch(f"gauges.{name}", _gauge_text(old[name]), _gauge_text(new[name]), "rescore")
    if old_part["failure_score"] != new_part["failure_score"]:
        yield Mismatch("failure_score", old_part["failure_score"], new_part["failure_score"], "rescore")


def model_mismatches(baseline: Evaluation, candidate: Evaluation) -> Iterator[Mismatch]:
    if not (may_call_model(baseline) and may_call_model(candidate)):
        return
    old, new = baseline.protocol["model"], candidate.protocol["model"]
    stated = [("model", old["model"], new["model"]), ("model.provider", old["provider"], new["provider"])]
    for key in sorted(old["settings"] | new["settings"]):
        stated.append((f"model.{key}", old["settings"].get(key), new["settings"].get(key)))
    if differing := [Mismatch(field, a, b, "vary_model") for field, a, b in stated if a != b]:
        yield from differing
    elif (old_seen := _seen(baseline)) != (new_seen := _seen(candidate)):
        yield Mismatch("model.observed", old_seen or "unknown", new_seen or "unknown", "vary_model")


def may_call_model(evaluation: Evaluation) -> bool:
    """Unknown is never taken for none."""
    return evaluation.protocol["model"]["uses_model"] is not False or bool(_seen(evaluation))


def model_is_unknown(evaluation: Evaluation) -> bool:
    named = evaluation.protocol["model"]["model"] or any(seen["model"] for seen in _seen(evaluation))
    return may_call_model(evaluation) and not named


def notes(baseline: Evaluation, candidate: Evaluation) -> Iterator[str]:
    """What differs without making it another experiment."""
    old, new = baseline.protocol, candidate.protocol
    pairs = [(label, old[part].get(key), new[part].get(key)) for part in NOTED for key, label in NOTED[part].items()]
    old_tools, new_tools = (
        {key: value for key, value in side.protocol["environment"].items() if key != "fingerprint"}
        | side.observed.get("libraries", {})
        for side in (baseline, candidate)
    )
    pairs += [(f"{name} version", old_tools.get(name), new_tools.get(name)) for name in old_tools if name in new_tools]
    for label, before, after in pairs:
        if before != after:
            yield f"The {label} went from {_short(before)} to {_short(after)}."
    for side, evaluation in (("baseline", baseline), ("candidate", candidate)):
        if model_is_unknown(evaluation):
            yield (
                f"Nothing says which model the {side}'s program calls, so it is treated as one that does. "
                'In evalsite.toml, give its `model`, or `model = "none"`.'
            )


def _seen(evaluation: Evaluation) -> list[JSON]:
    return sorted(evaluation.observed.get("models", []), key=canonical)


def _gauge_text(gauge: dict[str, JSON]) -> str:
    return " ".join(filter(None, [gauge["metric"] or gauge["kind"], gauge["model"], f"({gauge['version'][:12]})"]))


def _short(value: JSON) -> str:
    return "none" if value is None else value[:12] if isinstance(value, str) and len(value) == 64 else str(value)
