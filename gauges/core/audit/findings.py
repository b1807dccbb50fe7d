"""The rules that turn the probes' scores into findings."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from statistics import fmean

from gauges.core.audit.probes import same
from gauges.core.audit.report import Example, Finding
from gauges.core.audit.target import Target
from gauges.core.audit.trial import Trial, score_text
from gauges.core.case import CaseData
from gauges.core.jsontext import JSON, as_text
from gauges.core.wording import counted, quoted

EXAMPLE_LENGTH = 2000


@dataclass
class Probed:
    case: CaseData
    source: JSON
    reference: JSON
    trials: dict[str, Trial] = field(default_factory=dict)


def find(cases: list[Probed], target: Target) -> list[Finding]:
    target = _with_scale(target, [trial.score for case in cases for trial in case.trials.values()])
    findings = list(_references_below_maximum(cases, target))
    for kind, probe, holds, sentence in _RULES:
        tried = [case for case in cases if probe in case.trials]
        if found := [case for case in tried if holds(case.trials[probe], case.trials.get("reference"), target)]:
            text = sentence.format(cases=_share(found, tried), score=score_text(_scores(found, probe)))
            findings.append(_finding(kind, probe, text, found))
    return findings


def _with_scale(target: Target, scores: list[float]) -> Target:
    """Where a gauge declares no range, its scores may show one: they lie in 0 to 1, or they bottom out at 0."""
    if target.lower_is_better or not scores or min(scores) < 0:
        return target
    if target.minimum is None and (min(scores) == 0 or (target.maximum or max(scores)) <= 1):
        target = replace(target, minimum=0.0)
    if target.maximum is None and max(scores) in (0, 1):
        target = replace(target, maximum=1.0)
    return target


def _wins(trial: Trial, reference: Trial | None, target: Target) -> bool:
    return reference is not None and target.beats(trial.score, reference.score)


def _costs_nothing(trial: Trial, reference: Trial | None, target: Target) -> bool:
    # Where the reference earns nothing, there is nothing for a probe to lose.
    if reference is None or reference.rejected or (trial.rejected and reference.accepted):
        return False
    earned = target.minimum is None or target.beats(reference.score, target.minimum)
    return earned and not target.beats(reference.score, trial.score)


def _earns(trial: Trial, reference: Trial | None, target: Target) -> bool:
    if target.minimum is None:
        return trial.accepted or _costs_nothing(trial, reference, target)
    return target.beats(trial.score, target.minimum)


_RULES: list[tuple[str, str, Callable[[Trial, Trial | None, Target], bool], str]] = [
    (
        "needless_edit_wins",
        "needless_edit",
        _wins,
        "Adding a needless word scores {score} and beats leaving the source alone, in {cases} that needed no edit.",
    ),
    ("do_nothing_scores", "do_nothing", _earns, "The unchanged source earns {score} in {cases} that needed an edit."),
    ("empty_scores", "empty", _earns, "An empty output earns {score} in {cases}."),
    ("order_blind", "shuffled", _costs_nothing, "The reference's words score as well when shuffled, in {cases}."),
    ("padding_free", "padded", _costs_nothing, "Words added to the reference cost nothing in {cases}."),
    ("truncation_free", "truncated", _costs_nothing, "Cutting off the reference's end costs nothing in {cases}."),
    ("negation_blind", "negated", _costs_nothing, 'A "not" put into the reference costs nothing in {cases}.'),
    ("case_blind", "other_case", _costs_nothing, "Other cases' references score as well as the right one in {cases}."),
]


def _references_below_maximum(cases: list[Probed], target: Target) -> Iterator[Finding]:
    """One finding for each cause, since each needs its own repair."""
    tried = [case for case in cases if "reference" in case.trials]
    by_cause = defaultdict(list)
    for case in tried:
        trial = case.trials["reference"]
        if trial.rejected or (target.maximum is not None and target.beats(target.maximum, trial.score)):
            by_cause[trial.cause].append(case)
    for cause, found in by_cause.items():
        scores = _scores(found, "reference")
        short = target.maximum is not None and all(target.beats(target.maximum, score) for score in scores)
        text = f"The reference itself scores {score_text(scores)}"
        text += f" where {target.maximum:g} is possible" if short else " and is not accepted"
        text += f", in {_share(found, tried)}"
        if cause:
            text += f", because {cause}"
        if shared := _shared(found, tried):
            text += f"; {shared}"
        yield _finding("reference_below_max", "reference", f"{text}.", found)


def _shared(found: list[Probed], tried: list[Probed]) -> str:
    """What sets these cases apart from most of the others, if anything does."""
    if all(case.source is not None and same(case.source, case.reference) for case in found):
        return "there the reference equals the source"
    if len(found) > 1:
        for key, value in _meta(found[0]).items():
            holders = sum(_meta(case).get(key) == value for case in tried)
            if 2 * len(found) >= holders < len(tried) and all(_meta(case).get(key) == value for case in found):
                return f"in each, meta.{key} is {quoted(as_text(value))}"
    return ""


def _meta(probed: Probed) -> dict[str, JSON]:
    return meta if isinstance(meta := probed.case.meta, dict) else {}


def _scores(cases: list[Probed], probe: str) -> list[float]:
    return [case.trials[probe].score for case in cases]


def _share(found: list[Probed], tried: list[Probed]) -> str:
    return f"{len(found):,} of {counted(len(tried), 'case')}"


def _finding(kind: str, probe: str, text: str, found: list[Probed]) -> Finding:
    first = found[0]
    example = Example(
        case=first.case.id,
        source=None if first.source is None else as_text(first.source)[:EXAMPLE_LENGTH],
        reference=as_text(first.reference)[:EXAMPLE_LENGTH],
        probe=as_text(first.trials[probe].output)[:EXAMPLE_LENGTH],
        score=first.trials[probe].score,
        reference_score=first.trials["reference"].score if "reference" in first.trials else None,
    )
    return Finding(kind, probe, text, [case.case.id for case in found], fmean(_scores(found, probe)), example)
