"""An alert in words, the same on a page, in a terminal and in a webhook."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from gauges.core.gauge import BUILT_IN, number_text
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.wording import counted, quoted
from runs.reports.wording import some_of
from runs.results.alerts import AlertEntry, Segment
from runs.results.watched_bars import FAULT, WatchedBar

LAST_YEAR = timedelta(days=300)
# More runs than this to a scenario and hour are no retries, but a scenario that names a kind of work.
MOST_RETRIES = 10


@dataclass(frozen=True)
class WordedAlert(AlertEntry):
    """`text` is its sentence, with times in UTC."""

    text: str


def worded(alert: AlertEntry) -> WordedAlert:
    with timezone.override(UTC):
        return WordedAlert(**vars(alert), text=alert_sentence(alert))


def alert_line(alert: AlertEntry) -> str:
    """The sentence, after what it is about."""
    return f"{alert.subject}: {alert_sentence(alert)}"


def alert_sentence(alert: AlertEntry) -> str:
    """Such as "since about 22 Dec 09:00, region de is at 0.36 (0.29 to 0.44), below 0.8; the rest is at 0.92"."""
    period = f"since about {moment_text(alert.since)}"
    if alert.until:
        period = f"from about {moment_text(alert.since)} to {moment_text(alert.until)}"
    finding = _fall(alert) if alert.concern == "bar" else _errors(alert)
    ending = {"recovered": "; it has recovered", "closed": f"; closed, as {alert.closed_because}"}
    return f"{period}, {finding}{ending.get(alert.state, '')}"


def segment_text(segment: Segment) -> str:
    is_plain = 0 < len(segment.value) <= 60 and segment.value.isprintable()
    return f"{segment.path.removeprefix('meta.')} {segment.value if is_plain else quoted(segment.value)}"


def moment_text(moment: datetime) -> str:
    """In the reader's time zone on a page, and else in UTC."""
    local = timezone.localtime(moment)
    year = f" {local.year}" if abs(timezone.now() - moment) > LAST_YEAR else ""
    return f"{local.day} {local:%b}{year} {local:%H:%M}"


def runs_query(alert: AlertEntry, *, failing: bool = True) -> dict[str, str]:
    """The filters of the Runs page and of `GET /runs` that find the alert's runs, or those of them that failed."""
    query = {"program": alert.program, "provenance": "live"}
    if alert.gauge:
        query |= {"gauge": alert.gauge, "picked": "no"}
    if failing:
        query["result"] = "failed" if alert.concern == "bar" else alert.concern.removesuffix("s")
    # A start is kept more finely than it is written, so each end goes back a little.
    for name, moment in (("since", alert.since), ("until", alert.until)):
        if moment:
            query[name] = (moment - timedelta(microseconds=1)).isoformat().replace("+00:00", "Z")
    return query | ({alert.segment.path: alert.segment.value} if alert.segment else {})


def watched_text(bars: list[WatchedBar]) -> str:
    """What the absence of an alert rests on."""
    if not (watched := [each for each in bars if each.runs and not each.reason]):
        return "Nothing is watched yet: that takes a gauge with a bar, and live runs that it has scored."
    gauges, programs = {each.gauge for each in watched}, {each.program for each in watched}
    text = f"Watching {counted(len(gauges), 'bar')} on the live runs of {counted(len(programs), 'program')}."
    if (most := max(watched, key=lambda each: each.runs / each.counted)).runs > MOST_RETRIES * most.counted:
        text += (
            f" But {most.runs:,} runs of {most.program} count as {most.counted:,}, so a fall shows late or never:"
            " those of one scenario within an hour count once. Give a scenario only to repeats of one case."
        )
    return text


def about_live_runs(bars: list[WatchedBar]) -> list[WatchedBar]:
    """Without those that could never be watched and have scored no live run either: they are some evaluation's.

    While nothing is watched, all are kept, since they may be the reason.
    """
    if not any(each.runs and not each.reason for each in bars):
        return bars
    return [each for each in bars if each.runs or each.reason in (None, FAULT) or _reads_every_run(each)]


def _reads_every_run(bar: WatchedBar) -> bool:
    return bool(bar.program) and bar.gauge in BUILT_IN


def unwatched_lines(bars: list[WatchedBar]) -> Iterator[str]:
    """One for each bar and cause, with the programs that it holds for."""
    programs: dict[tuple[str, str, str], list[str]] = {}
    for each in bars:
        if each.reason or (each.program and not each.runs):
            why = each.reason and f"cannot be watched: {each.reason}"
            why = why or "has nothing to watch: it has scored no live runs, apart from any that were picked by hand"
            programs.setdefault((each.gauge, each.bar, why), []).extend(filter(None, [each.program]))
    for (gauge, bar, why), names in programs.items():
        yield f"{gauge}{' on ' + some_of(names, 3) if names else ''}: {bar} {why}."


def _fall(alert: AlertEntry) -> str:
    bar, found, verb = alert.bar, alert.reading.bar, "is" if alert.is_ongoing else "was"
    subject = segment_text(alert.segment) if alert.segment else "the whole program"
    if bar.percentile is not None:
        subject = f"{bar.statistic} of {subject}"
    unit = f" {BUILT_IN[alert.gauge].unit}".rstrip() if alert.gauge and alert.gauge in BUILT_IN else ""
    if found is None or found.value is None:
        return f"{subject} {verb} without scores"
    span = f" ({interval_text(found.interval)})" if found.interval else ""
    side, line = "below" if bar.side == "at least" else "above", number_text(bar.threshold)
    # The mean of a fall that is ending may be back over the bar before the test is sure.
    against = f"against a bar of {line}" if found.holds else f"{side} {line}"
    text = f"{subject} {verb} at {rounded(found.value, found.interval)}{unit}{span}, {against}{unit}"
    if alert.rest and (rest := alert.rest.bar) and rest.value is not None:
        text += f"; the rest {verb} at {rounded(rest.value, rest.interval)}{unit}"
    return text


def _errors(alert: AlertEntry) -> str:
    who, errors, judged = "judge", alert.reading.judge_errors, alert.reading.judge_errors + alert.reading.n
    if alert.concern == "program_errors":
        who, errors, judged = "program", alert.reading.program_errors, alert.reading.n
    return f"the {who} {'has ' * alert.is_ongoing}failed on {errors:,} of {counted(judged, 'run')}"
