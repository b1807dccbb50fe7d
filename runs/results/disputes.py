"""Where a person's labels go against what a judge's own rate says of its bar."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gauges.core.judges import KINDS, REVIEW
from gauges.core.stats.correction import Verdict
from gauges.core.stats.precision import rounded, with_interval
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge
from gauges.selection import applies
from runs.models import Evaluation
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import LiveWindow
from runs.results.corrected import least_rate
from runs.results.labelled_runs import LabelledRuns
from runs.results.picks import Picks
from runs.results.selections import Part, Selection, evaluated_part
from runs.results.tilt import by_run

DISAGREE, UNCONFIRMED = "Labels disagree.", "Labels do not confirm it."


@dataclass(frozen=True)
class Dispute:
    """`state` is the bar's by the corrected rate. Its runs are the standing's, or without `since` all the live ones."""

    review: str
    state: Verdict
    heading: str
    text: str
    since: datetime | None = None
    until: datetime | None = None


class Disputes:
    """Make one for a request, and ask it about many standings."""

    def __init__(self, snapshot: Snapshot, picks: Picks) -> None:
        self._snapshot, self._picks = snapshot, picks

    def live(self, judge: Gauge, reading: Reading, window: LiveWindow) -> Dispute | None:
        """A judge stays lenient after its labels have left the window, so older ones speak until newer ones can."""
        found, snapshot = [], self._snapshot
        for review in self._beside(judge, reading, window.program):
            recent, whole = (
                LabelledRuns(snapshot, self._picks, judge, review, Selection(snapshot, scope).parts)
                for scope in (window.scope, window.whole_scope)
            )
            found.append(_dispute(reading, recent, "these runs", window))
            is_undecided, too_few = _state(recent) in (None, "undetermined"), 2 * len(recent.counting)
            if is_undecided and len(whole.given) > too_few and len(whole.counting) > too_few:
                found.append(_dispute(reading, whole, "all its live runs, older ones too,"))
        return _gravest(found)

    def regen(self, judge: Gauge, reading: Reading, evaluation: Evaluation) -> Dispute | None:
        if not self._beside(judge, reading, program := evaluation.program.program.name):
            return None
        return self.among(judge, reading, program, [evaluated_part(self._snapshot, evaluation)])

    def among(self, judge: Gauge, reading: Reading, program: str, runs: Sequence[Part]) -> Dispute | None:
        reviews = self._beside(judge, reading, program)
        labelled = (LabelledRuns(self._snapshot, self._picks, judge, review, runs) for review in reviews)
        return _gravest(_dispute(reading, each, "these runs") for each in labelled)

    def _beside(self, judge: Gauge, reading: Reading, program: str) -> list[Gauge]:
        """Nothing says which gauge a review gauge stands in for. One of several checks in code is seldom the one."""
        if not reading.bar or judge.version.kind not in KINDS:
            return []
        reviews = [each for each in self._reviews if applies(each, program)]
        if reviews and not judge.version.paid and sum(applies(each, program) for each in self._with_bars) > 1:
            return []
        return reviews

    @cached_property
    def _reviews(self) -> list[Gauge]:
        reviews = active_gauges().filter(current__kind=REVIEW).order_by("name")
        return [each for each in reviews if len(self._snapshot.observations(each.version))]

    @cached_property
    def _with_bars(self) -> list[Gauge]:
        return [each for each in active_gauges().filter(current__kind__in=list(KINDS)) if each.spec.bar]


def _gravest(found: Iterable[Dispute | None]) -> Dispute | None:
    return min(filter(None, found), key=lambda each: each.heading != DISAGREE, default=None)


def _state(runs: LabelledRuns) -> Verdict | None:
    """That of a bar, by the corrected rate."""
    return runs.correction.verdict(least_rate(runs.bar)) if len(runs.counting) and runs.bar else None


def _heading(reading: Reading, runs: LabelledRuns) -> str | None:
    """The judge's own rate on the same runs must lie on the standing's side of the bar.

    Labels disagree once that rate is shown to be off. Short of that, they may still keep a bar from being established.
    """
    own, bar, rate = reading.bar, runs.judge.spec.bar, runs.correction
    if not (own and bar and runs.bar and runs.bar.text == own.text == bar.text):
        return None
    least, established, interval = least_rate(bar), _state(runs) == "established", rate.interval()
    if not own.holds or rate.judge_rate < least:
        return DISAGREE if own.state == "missed" and rate.judge_rate < least and established else None
    overstated = own.state == "established" and not established
    if interval[1] < rate.judge_rate and (rate.mean < least or overstated):
        return DISAGREE
    mean, alone = with_interval(rate.mean, interval), rounded(rate.judge_rate, interval)
    return UNCONFIRMED if overstated and rate.mean < rate.judge_rate and mean != alone else None


def _dispute(reading: Reading, runs: LabelledRuns, called: str, window: LiveWindow | None = None) -> Dispute | None:
    if not ((state := _state(runs)) and (heading := _heading(reading, runs))):
        return None
    outcome = {"refuted": "refutes", "established": "establishes", "undetermined": "may miss"}[state]
    rate, review = runs.correction, runs.review.name
    mean, alone = with_interval(rate.mean, rate.interval()), rounded(rate.judge_rate, rate.interval())
    text = (
        f"By {counted(len(runs.counting), 'label')} of {review}, {mean} of {called} pass, "
        f"{'not' if heading == DISAGREE else 'where the judge says'} {alone}. That {outcome} the bar.{by_run(reading)}"
    )
    since, until = (window.since, window.until) if window else (None, None)
    return Dispute(review, state, heading, text, since, until)
