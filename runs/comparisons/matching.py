"""Are two evaluations the same experiment? Their protocols, part by part."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from gauges.core.errors import Action, Advice
from gauges.core.jsontext import JSON, canonical, fields_of
from gauges.core.wording import value_text
from runs.models import Evaluation
from runs.models.programs import CALLABLE
from runs.models.protocol import GaugeIdentity
from runs.results.identity import Pairing

Way = Literal["shared_cases", "rescore", "vary_model"]
WAYS = {
    "shared_cases": Advice(Action.SHARE_CASES, "Compare only the unchanged cases that both have"),
    "vary_model": Advice(Action.VARY_MODEL, "If the model is what you are testing, say so"),
    "rescore": Advice(Action.RESCORE, "Judge both by one gauge version, and compare the results"),
}


@dataclass(frozen=True)
class Mismatch:
    """A field that must match and does not. `way` is the way forward that removes it."""

    field: str
    baseline: JSON
    candidate: JSON
    way: Way

    def __str__(self) -> str:
        return f"{self.field}: {value_text(self.baseline)} in the baseline, {value_text(self.candidate)} here."


def case_mismatches(baseline: Evaluation, candidate: Evaluation, pairing: Pairing) -> Iterator[Mismatch]:
    old, new = baseline.protocol, candidate.protocol
    if pairing.is_whole:
        return
    for key, field in (("name", "dataset"), ("split", "split"), ("limit", "limit")):
        if (before := getattr(old.dataset, key)) != (after := getattr(new.dataset, key)):
            yield Mismatch(field, before, after, "shared_cases")
    if old.selection.sample != new.selection.sample:
        yield Mismatch("sample", old.selection.sample, new.selection.sample, "shared_cases")
    elif old.selection.seed != new.selection.seed:
        yield Mismatch("seed", old.selection.seed, new.selection.seed, "shared_cases")
    yield Mismatch("cases", old.cases.text, new.cases.text, "shared_cases")


def gauge_mismatches(baseline: Evaluation, candidate: Evaluation) -> Iterator[Mismatch]:
    old_part, new_part = baseline.protocol.gauges, candidate.protocol.gauges
    old, new = old_part.versions, new_part.versions
    shared = [name for name in new if name in old]
    if (old or new) and not shared:
        yield Mismatch("gauges", ", ".join(old) or None, ", ".join(new) or None, "rescore")
    for name in shared:
        if old[name].version != new[name].version:
            yield Mismatch(f"gauges.{name}", gauge_text(old[name]), gauge_text(new[name]), "rescore")
    if old_part.failure_score != new_part.failure_score:
        yield Mismatch("failure_score", old_part.failure_score, new_part.failure_score, "rescore")


def model_mismatches(baseline: Evaluation, candidate: Evaluation, *, observed: bool = True) -> Iterator[Mismatch]:
    """`observed=False` is for a side that has had no answer yet, and so has shown no model at run time."""
    if not (baseline.may_call_model and candidate.may_call_model):
        return
    old, new = baseline.protocol.model, candidate.protocol.model
    stated = [("model", old.model, new.model), ("model.provider", old.provider, new.provider)]
    for key in sorted(old.settings | new.settings):
        stated.append((f"model.{key}", old.settings.get(key), new.settings.get(key)))
    if differing := [Mismatch(field, a, b, "vary_model") for field, a, b in stated if a != b]:
        yield from differing
    elif observed and (old_seen := _seen(baseline)) != (new_seen := _seen(candidate)):
        yield Mismatch("model.observed", old_seen or "unknown", new_seen or "unknown", "vary_model")


def served_warnings(baseline: Evaluation, candidate: Evaluation) -> Iterator[str]:
    """A server may answer with another model than was asked for, as when an alias moves on."""
    old, new = (each.observed.get("served", {}) for each in (baseline, candidate))
    subjects = {each.version: f"gauge {name}" for name, each in candidate.protocol.gauges.versions.items()}
    if baseline.protocol.model.model == candidate.protocol.model.model:
        subjects["program"] = "the program"
    for key, subject in subjects.items():
        if key in old and key in new and set(old[key]) != set(new[key]):
            yield (
                f"Both asked for one model, but the server answered {subject} as {', '.join(old[key])} in the baseline "
                f"and as {', '.join(new[key])} in the candidate. A difference may be that model's."
            )


def model_is_unknown(evaluation: Evaluation) -> bool:
    named = evaluation.protocol.model.model or any(seen["model"] for seen in _seen(evaluation))
    return evaluation.may_call_model and not named


def notes(baseline: Evaluation, candidate: Evaluation, *, observed: bool = True) -> Iterator[str]:
    """What differs without making it another experiment. `observed` is as in `model_mismatches`."""
    old, new = _noted(baseline), _noted(candidate)
    for label, before in old.items():
        if before != (after := new.get(label, before)):
            yield f"The {label} went from {_short(before)} to {_short(after)}."
    for side, evaluation in (("baseline", baseline), ("candidate", candidate)):
        if observed and model_is_unknown(evaluation):
            where = (
                "To evaluate()" if getattr(evaluation.program_version, "kind", None) == CALLABLE else "In evalsite.toml"
            )
            yield (
                f"Nothing says which model the {side}'s program calls, so it is treated as one that does. "
                f'{where}, give its `model`, or `model = "none"`.'
            )


def _noted(evaluation: Evaluation) -> dict[str, JSON]:
    protocol = evaluation.protocol
    tools = fields_of(protocol.environment) | evaluation.observed.get("libraries", {})
    return (
        {"dataset": protocol.dataset.name, "dataset version": protocol.dataset.version}
        | {key.replace("_", " "): value for key, value in fields_of(protocol.settings).items()}
        | {f"{name} version": version for name, version in tools.items()}
    )


def _seen(evaluation: Evaluation) -> list[JSON]:
    return sorted(evaluation.observed.get("models", []), key=canonical)


def gauge_text(gauge: GaugeIdentity) -> str:
    return " ".join(filter(None, [gauge.metric or gauge.kind, gauge.model, f"({gauge.version[:12]})"]))


def _short(value: JSON) -> str:
    return "none" if value is None else value[:12] if isinstance(value, str) and len(value) == 64 else str(value)
