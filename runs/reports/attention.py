"""What someone should act on."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal, get_args

from gauges.core.stats.precision import with_interval
from gauges.core.wording import counted
from runs.comparisons.baselines import verdicts_against_baseline
from runs.models import State
from runs.reports.alerts import alert_sentence
from runs.results.alerts import AlertEntry, Segment
from runs.results.bodies import recency
from runs.results.overview import DatasetSection, LiveSection, Overview, ProgramRow, program_errors
from runs.results.standings import Standing, worst_first

# The most urgent first.
ConcernKind = Literal["paused", "failed", "missed", "disputed", "regression", "program_error", "judge_error"]


@dataclass(frozen=True)
class Concern:
    """Its cases are those of `evaluation`, or else the live runs of `program` from `since` to `until`.

    One with an `alert` is a missed bar, or a judge or program that errs, since then. It may be kept to a `segment`.
    """

    kind: ConcernKind
    subject: str
    text: str = ""
    program: str | None = None
    gauge: str | None = None
    evaluation: int | None = None
    baseline: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    alert: int | None = None
    segment: Segment | None = None


def concerns(overview: Overview) -> list[Concern]:
    """Open alerts first, then stopped work, quality and errors. Within each, live runs lead, then evaluations."""
    found = [
        *_stopped(overview),
        *(concern for live in overview.live for concern in _of_live_runs(live)),
        *(concern for section in overview.datasets for concern in _of_dataset(section)),
    ]
    return sorted(found, key=lambda concern: (concern.alert is None, get_args(ConcernKind).index(concern.kind)))


def _stopped(overview: Overview) -> Iterator[Concern]:
    """A set is one concern."""
    stopped = (each for each in overview.unfinished if each.status in (State.PAUSED, State.FAILED))
    for each in {each.set_id or each.pk: each for each in stopped}.values():
        program = None if each.is_scoring else each.program.program.name
        subject = f"{each.kind.capitalize()} {each.pk}" + (f" of {program}" if program else "")
        kind: ConcernKind = "paused" if each.status == State.PAUSED else "failed"
        yield Concern(kind, subject + ", and its set" * bool(each.set_id), each.reason, program, evaluation=each.pk)


def _of_live_runs(section: LiveSection) -> Iterator[Concern]:
    """An alert speaks for what it explains, even once it is acknowledged and says no more."""
    window = section.window
    about = Concern("missed", f"{window.program}, live", program=window.program, since=window.since, until=window.until)
    alerts = [(alert, _of_alert(about, alert)) for alert in section.alerts]
    yield from (concern for alert, concern in alerts if alert.state == "open")
    explained = {(concern.kind, concern.gauge) for alert, concern in alerts if _is_the_whole_cause(alert)}
    yield from (each for each in _of_standings(about, section) if (each.kind, each.gauge) not in explained)


def _of_alert(about: Concern, alert: AlertEntry) -> Concern:
    if alert.concern == "program_errors":
        text = f"Errors: {alert_sentence(alert)}."
        return replace(about, kind="program_error", text=text, since=alert.since, alert=alert.id)
    kind: ConcernKind = "missed" if alert.concern == "bar" else "judge_error"
    text = f"{alert.gauge}: {alert_sentence(alert)}."
    return replace(
        about, kind=kind, text=text, gauge=alert.gauge, since=alert.since, alert=alert.id, segment=alert.segment
    )


def _is_the_whole_cause(alert: AlertEntry) -> bool:
    """A segment's fall is not why the program misses its bar if the rest misses it too."""
    return not (alert.rest and alert.rest.bar and alert.rest.bar.state == "missed")


def _of_standings(about: Concern, section: LiveSection) -> Iterator[Concern]:
    for gauge, standing in section.standings:
        if (bar := standing.reading.bar) and bar.state == "missed":
            stands = f"{with_interval(bar.value, bar.interval)} on {counted(standing.reading.n, 'live run')}"
            text = f"{gauge.name} is at {stands}, and its bar is {bar.text}. {bar.explanation}"
            yield replace(about, text=text, gauge=gauge.name)
        elif bar and standing.dispute and standing.dispute.state == "refuted":
            text = f"{gauge.name} meets {bar.text} only by its own verdicts. {standing.dispute.text}"
            yield replace(about, kind="disputed", text=text, gauge=gauge.name)
    standings = {gauge.name: standing for gauge, standing in section.standings}
    yield from _errors(about, section.program_errors, section.runs, standings)


def _of_dataset(section: DatasetSection) -> Iterator[Concern]:
    task = section.dataset.name + (f" ({section.split})" if section.split else "")
    rows = [row for row in section.rows if not (row.earlier or row.evaluation.program.variant_model)]
    for gauge in section.gauges:
        standings = [row.standings[gauge.name] for row in rows if gauge.name in row.standings]
        for concern in _unmet(gauge.name, task, standings):
            yield replace(concern, text=concern.text + _met_by_a_variant(gauge.name, section))
    for row in rows:
        program = row.evaluation.program.program.name
        about = Concern("regression", f"{program} on {task}", program=program, evaluation=row.evaluation.pk)
        yield from _regression(about, section, row)
        for id, evaluation in row.evaluations.items():
            own = {name: each for name, each in row.standings.items() if each.evaluation == id}
            yield from _errors(replace(about, evaluation=id), program_errors(evaluation), evaluation.total, own)


def _met_by_a_variant(gauge: str, section: DatasetSection) -> str:
    """A sentence, with a space before it, or nothing."""
    for row in section.rows:
        if (each := row.standings.get(gauge)) and each.variant_model and each.reading.bar and each.reading.bar.holds:
            return f" A variant meets it: {each.program} v{each.program_version} on {each.variant_model}."
    return ""


def _unmet(gauge: str, task: str, standings: list[Standing]) -> Iterator[Concern]:
    """One weak program among others is no cause to act. A bar that none of them meets is."""
    bars = [standing.reading.bar for standing in standings if standing.reading.bar]
    missed = [each for each in standings if each.reading.bar and each.reading.bar.state == "missed"]
    if missed and not any(bar.holds for bar in bars):
        best = worst_first(missed)[-1]
        bar = best.reading.bar
        assert bar is not None
        who = "The nearest is" if len(missed) > 1 else "It is missed by"
        text = f"No program meets {bar.text}. {who} {best.program}, at {with_interval(bar.value, bar.interval)}."
        yield Concern("missed", f"{gauge} on {task}", text, best.program, gauge, best.evaluation)
    elif bars and not any(each.reading.n or each.reading.judge_errors for each in standings):
        text = f"No program meets {bars[0].text}: no run of {standings[0].program} has a score."
        yield Concern("missed", f"{gauge} on {task}", text, standings[0].program, None, standings[0].evaluation)


def _regression(about: Concern, section: DatasetSection, row: ProgramRow) -> Iterator[Concern]:
    """What was evaluated before the baseline was has lost to it, which is no news."""
    if (baseline := section.baseline) is None:
        return
    verdicts = verdicts_against_baseline(section, row)
    for evaluation in row.evaluations.values():
        worse = {
            name: each for name, each in verdicts.items() if (each.state, each.evaluation) == ("regression", evaluation)
        }
        if worse and recency(evaluation) > recency(baseline):
            subject = f"{baseline.program.program.name} {baseline.program.label}"
            text = f"Worse than the baseline, {subject}, on {', '.join(worse)}."
            if others := [f"{each.without_errors} on {name}" for name, each in worse.items() if each.without_errors]:
                text += f" Program errors decide that. Without them: {'; '.join(others)}."
            yield replace(about, text=text, gauge=next(iter(worse)), evaluation=evaluation.pk, baseline=baseline.pk)


def _errors(about: Concern, failed: int, runs: int, standings: Mapping[str, Standing]) -> Iterator[Concern]:
    if failed:
        yield replace(about, kind="program_error", text=f"The program failed in {failed:,} of {counted(runs, 'run')}.")
    for gauge, standing in standings.items():
        if errors := standing.reading.judge_errors:
            text = f"{gauge} gave no score for {errors:,} of {counted(standing.reading.total, 'run')}."
            yield replace(about, kind="judge_error", text=text, gauge=gauge)
