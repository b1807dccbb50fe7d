"""A playground as it is shown: one try's results, beside those of the try before it and of the start."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

import numpy as np

from gauges.core.config import ProgramConfig
from gauges.core.config_file import program_toml
from gauges.core.decision import TOLERANCE, Status, StatusLabel
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, canonical, fields_of
from gauges.core.passing import true_fails, turned
from gauges.core.stats.sample import Sample
from gauges.models import GaugeVersion
from runs.evidence.try_results import got_no_reply
from runs.models import Playground, Try, TryResult
from runs.models.evaluations import OPEN, PARTIAL
from runs.models.playground import START, UNSENT
from runs.programs.prompt_slips import prompt_slips
from runs.results.arrays.snapshot import Snapshot
from runs.results.failing import failing_scores, score_line, states_passes
from runs.results.lists import Listing
from runs.results.playground_picks import input_fields, offered_gauges

Change = Literal["fixed", "broke", "better", "worse", "same"]


@dataclass(frozen=True)
class TryVerdict:
    """`passed` is null where nothing draws a line. `version` is the gauge's number."""

    version: int
    outcome: StatusLabel
    score: float | None
    passed: bool | None
    lower_is_better: bool
    reason: str


@dataclass(frozen=True)
class TryOutput:
    """`log` has a reply that could not be read. `gauges` lacks those that have yet to judge.

    With `no_reply`, as in an outage, `error` says why, and nothing is judged or compared.
    """

    number: int
    output: JSON
    error: str | None
    log: str
    thinking: str | None
    latency_ms: float | None
    spend: float | None
    no_reply: bool
    gauges: dict[str, TryVerdict]


@dataclass(frozen=True)
class Changes:
    """`gauges` has those of which one version scored both sides: an error is no result to move from."""

    output: bool
    gauges: dict[str, Change]


@dataclass(frozen=True)
class TriedCase:
    """`id` is its own in the playground, and `key` that in its dataset.

    `now` is the shown try's result, and `last` that of the try that it was made from. `start` is that of the stored
    run `run`, or else of the first try of the unchanged original. Each is null where there is none.
    """

    id: int
    key: str
    run: int | None
    input: JSON
    reference: JSON
    pending: bool
    now: TryOutput | None
    last: TryOutput | None
    start: TryOutput | None
    since_last: Changes | None
    since_start: Changes | None


@dataclass(frozen=True)
class TryEntry:
    """`status` is `start` for try 0, `unsent` for a draft that has not been run, and else as an evaluation's."""

    number: int
    after: int
    status: str
    reason: str
    fingerprint: str

    @property
    def is_open(self) -> bool:
        return self.status in OPEN


@dataclass(frozen=True)
class OfferedGauge:
    name: str
    paid: bool


@dataclass(frozen=True)
class PlaygroundEntry:
    """`version` and `kind` are the original's. The cap counts `unknown_calls` as `assumed_spend`."""

    id: int
    program: str
    version: str
    kind: str
    dataset: str | None
    evaluation: int | None
    spend_cap: float | None
    spent: float
    unknown_calls: int
    assumed_spend: float
    created_at: datetime


@dataclass(frozen=True)
class PlaygroundDetails(PlaygroundEntry):
    """`draft` and `toml` are those of the try `shown`, and so are the `cases`' results, unless it is unsent.

    Then they are those of the try that it was made from, which `results_of` names. `warnings` are about the draft's
    prompt. `paid` has those of the `offered` gauges that are ticked, and `seen` counts the removed cases too.
    `confirmations` are numbers.
    """

    revision: int
    shown: TryEntry
    results_of: TryEntry
    draft: dict[str, JSON]
    toml: str
    warnings: list[str]
    gauges: list[str]
    offered: list[OfferedGauge]
    paid: list[str]
    seen: int
    tries: list[TryEntry]
    cases: list[TriedCase]
    confirmations: list[int]


RELATED = ("original__program", "dataset_version__dataset", "evaluation")


def find_playground(id: int) -> Playground:
    if 0 < id < 2**63 and (found := Playground.objects.select_related(*RELATED).filter(pk=id).first()):
        return found
    raise NotFound(f"There is no playground {id}.")


def list_playgrounds() -> Listing[PlaygroundEntry]:
    """Newest first."""
    return Listing(Playground.objects.select_related(*RELATED).order_by("-id")).map(playground_entry)


def playground_entry(playground: Playground) -> PlaygroundEntry:
    original, dataset = playground.original, playground.dataset_version
    return PlaygroundEntry(
        id=playground.pk,
        program=original.program.name,
        version=original.label,
        kind=original.kind,
        dataset=dataset.dataset.name if dataset else None,
        evaluation=playground.evaluation_id,
        spend_cap=playground.spend_cap,
        spent=playground.spent,
        unknown_calls=playground.unknown_calls,
        assumed_spend=playground.assumed_spend,
        created_at=playground.created_at,
    )


def find_try(playground: Playground, number: int | None, *, or_latest: bool = False) -> Try:
    """By number, or else the latest. An unsent try goes when it is edited into an earlier one."""
    tries = playground.tries.order_by("-number")
    found = tries.filter(number=number).first() if number is not None and number < 2**31 else None
    if found := found or (tries.first() if number is None or or_latest else None):
        return found
    raise NotFound(f"Playground {playground.pk} has no try {number}.", field="number")


def playground_details(playground: Playground, shown: Try) -> PlaygroundDetails:
    # Read first, so that a page never takes older results for those of this revision.
    playground = find_playground(playground.pk)
    tries = {each.number: each for each in playground.tries.defer("declaration").order_by("number")}
    current = tries.get(shown.number, shown)
    now = tries[current.after] if current.status == UNSENT else current
    unchanged = [each for each in tries.values() if each.fingerprint == tries[0].fingerprint]
    starts = unchanged if playground.original.kind == "prompt" else [tries[0]]
    rows = TryResult.objects.filter(attempt__in=[now, tries[now.after], *starts], case__removed=False)
    results = {(row.attempt_id, row.case_id): row for row in rows}
    outputs = _outputs(results, tries.values())
    replies = {key: output for key, output in outputs.items() if not output.no_reply}
    cases = []
    for case in playground.cases.filter(removed=False).order_by("id"):
        made, last = outputs.get((now.pk, case.pk)), replies.get((tries[now.after].pk, case.pk))
        start = next(filter(None, (replies.get((each.pk, case.pk)) for each in starts)), None)
        last = None if now.status == START else last or start
        row = results.get((now.pk, case.pk))
        pending = now.status in OPEN and row is not None and not row.is_whole(now.gauges)
        parts = made, last, start, _changes(last, made), _changes(start, made)
        cases.append(TriedCase(case.pk, case.key, case.run, case.input, case.reference, pending, *parts))
    names = dict(GaugeVersion.objects.filter(id__in=now.gauges).values_list("id", "gauge__name"))
    confirmed = playground.confirmations.exclude(baseline__status__in=PARTIAL).exclude(candidate__status__in=PARTIAL)
    judged = [name for case in cases if case.now for name in case.now.gauges]
    return PlaygroundDetails(
        **fields_of(playground_entry(playground)),
        revision=playground.revision,
        shown=_entry(shown if current.status == UNSENT else current),
        results_of=_entry(now),
        draft=shown.declaration,
        toml=program_toml(playground.original.program.name, shown.declaration),
        warnings=_slips(playground, shown.declaration),
        gauges=list(dict.fromkeys([*(names[id] for id in now.gauges), *judged])),
        offered=[OfferedGauge(gauge.name, gauge.version.paid) for gauge in offered_gauges(playground)],
        paid=playground.paid,
        seen=playground.cases.count(),
        tries=list(map(_entry, tries.values())),
        cases=cases,
        confirmations=list(confirmed.order_by("number").values_list("number", flat=True)),
    )


def _slips(playground: Playground, declaration: dict[str, JSON]) -> list[str]:
    """Such as {ticket} for {{ input.ticket }}. The rest of the draft may be invalid."""
    prompt, system, turns = (declaration.get(name) for name in ("prompt", "system", "messages"))
    return prompt_slips(ProgramConfig(prompt=prompt or "", system=system, messages=turns), input_fields(playground))


def _entry(attempt: Try) -> TryEntry:
    return TryEntry(attempt.number, attempt.after, attempt.status, attempt.reason, attempt.fingerprint)


def _outputs(results: dict[tuple[int, int], TryResult], tries: Iterable[Try]) -> dict[tuple[int, int], TryOutput]:
    """Where two versions of a gauge have judged a result, the one that the try was last run with counts."""
    by_id, outputs = {each.pk: each for each in tries}, {}
    for key, row in results.items():
        if row.outcome is not None:
            attempt = by_id[row.attempt_id]
            parts = {name: row.outcome[name] for name in ("output", "error", "log", "thinking", "latency_ms", "spend")}
            no_reply = attempt.status != START and got_no_reply(row.outcome)
            outputs[key] = TryOutput(attempt.number, **parts, no_reply=no_reply, gauges={})
    results = {key: results[key] for key, output in outputs.items() if not output.no_reply}
    ids = {int(id) for row in results.values() for id in row.judgments}
    for version in GaugeVersion.objects.filter(id__in=ids).select_related("gauge").order_by("id"):
        judged = {key: row.judgments[id] for key, row in results.items() if (id := str(version.pk)) in row.judgments}
        for key, verdict in zip(judged, _verdicts(version, list(judged.values())), strict=True):
            if version.gauge.name not in outputs[key].gauges or version.pk in by_id[key[0]].gauges:
                outputs[key].gauges[version.gauge.name] = verdict
    return outputs


def _verdicts(version: GaugeVersion, judgments: list[dict[str, JSON]]) -> list[TryVerdict]:
    """They pass or fail by the rule of an evaluation's cases."""
    spec, size = version.gauge.spec_at(version), len(judgments)
    sample = replace(
        Sample.empty(),
        unit=np.arange(size),
        eligible=np.ones(size, bool),
        status=np.array([each["status"] for each in judgments], np.int8),
        score=np.array([each["score"] for each in judgments], float),
        ok=np.array([-1 if each["ok"] is None else each["ok"] for each in judgments], np.int8),
    )
    if true_fails(spec, sample.status, sample.score, sample.ok) and Snapshot().true_fails(version):
        sample = replace(sample, ok=turned(sample.status, sample.ok))
    has_line = states_passes(sample) or score_line(sample, spec) is not None
    failing = failing_scores(sample, spec)[0].tolist()
    return [
        TryVerdict(
            version.number,
            Status(each["status"]).label,
            each["score"],
            not failed if has_line and each["status"] == Status.SCORED else None,
            spec.lower_is_better,
            each["reason"],
        )
        for each, failed in zip(judgments, failing, strict=True)
    ]


def _changes(old: TryOutput | None, new: TryOutput | None) -> Changes | None:
    if old is None or new is None or old is new or new.no_reply:
        return None
    moves = {name: _change(old.gauges[name], verdict) for name, verdict in new.gauges.items() if name in old.gauges}
    differs = _gist(old) != _gist(new)
    return Changes(differs, {name: move for name, move in moves.items() if move})


def _gist(made: TryOutput) -> str:
    """A server gives each tool call a new id, which is no change."""
    output = made.output
    if isinstance(output, dict) and isinstance(calls := output.get("tool_calls"), list):
        output = output | {"tool_calls": [call | {"id": None} if isinstance(call, dict) else call for call in calls]}
    return canonical([output, made.error])


def _change(old: TryVerdict, new: TryVerdict) -> Change | None:
    if old.version != new.version or old.score is None or new.score is None or {old.outcome, new.outcome} != {"scored"}:
        return None
    if old.passed != new.passed:
        return "fixed" if new.passed else "broke"
    if abs(new.score - old.score) <= TOLERANCE:
        return "same"
    return "better" if (new.score < old.score) == new.lower_is_better else "worse"
