"""Where a person's labels go against what a judge's own rate says of its bar."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from gauges.core.judges import KINDS, REVIEW
from gauges.core.stats.correction import Verdict
from gauges.core.stats.precision import rounded, with_interval
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints
from gauges.core.wording import counted
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge
from gauges.selection import applies
from runs.models import Evaluation
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import LiveWindow
from runs.results.corrected import CorrectedRate, LabelledRuns, least_rate
from runs.results.picks import Picks
from runs.results.scopes import rows_in
from runs.results.selections import Selection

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
        found = []
        for labelled in self._beside(judge, reading, window.program):
            rows, all_rows = (rows_in(self._snapshot, scope) for scope in (window.scope, window.whole_scope))
            rate = labelled.rate(window.program, rows)
            found.append(_dispute(judge, reading, rate, "these runs", window))
            if len(all_rows) > len(rows) and not (rate and rate.bar and rate.bar.state != "undetermined"):
                too_few = 2 * (rate.labels if rate else 0)
                whole = labelled.rate(window.program, all_rows) if labelled.among(all_rows) > too_few else None
                if whole and whole.labels > too_few:
                    found.append(_dispute(judge, reading, whole, "all its live runs, older ones too,"))
        return _gravest(found)

    def regen(self, judge: Gauge, reading: Reading, evaluation: Evaluation) -> Dispute | None:
        if not self._beside(judge, reading, program := evaluation.program.program.name):
            return None
        rows = Frame(evaluation, self._snapshot).rows
        return self.among(judge, reading, program, rows[rows >= 0])

    def within(self, judge: Gauge, reading: Reading, program: str, runs: Selection) -> Dispute | None:
        return self.among(judge, reading, program, runs.rows) if self._beside(judge, reading, program) else None

    def among(self, judge: Gauge, reading: Reading, program: str, rows: Ints) -> Dispute | None:
        rates = (each.rate(program, rows) for each in self._beside(judge, reading, program))
        return _gravest(_dispute(judge, reading, rate, "these runs") for rate in rates)

    def _beside(self, judge: Gauge, reading: Reading, program: str) -> list[LabelledRuns]:
        """Nothing says which gauge a review gauge stands in for. One of several checks in code is seldom the one."""
        if not reading.bar or judge.version.kind not in KINDS:
            return []
        reviews = [each for each in self._reviews if applies(each, program)]
        if reviews and not judge.version.paid and sum(applies(each, program) for each in self._with_bars) > 1:
            return []
        return [LabelledRuns(self._snapshot, judge, review, self._picks) for review in reviews]

    @cached_property
    def _reviews(self) -> list[Gauge]:
        reviews = active_gauges().filter(current__kind=REVIEW).order_by("name")
        return [each for each in reviews if len(self._snapshot.observations(each.version))]

    @cached_property
    def _with_bars(self) -> list[Gauge]:
        return [each for each in active_gauges().filter(current__kind__in=list(KINDS)) if each.spec.bar]


def _gravest(found: Iterable[Dispute | None]) -> Dispute | None:
    return min(filter(None, found), key=lambda each: each.heading != DISAGREE, default=None)


def _heading(judge: Gauge, reading: Reading, rate: CorrectedRate) -> str | None:
    """The judge's own rate on the same runs must lie on the standing's side of the bar.

    Labels disagree once that rate is shown to be off. Short of that, they may still keep a bar from being established.
    """
    own, bar = reading.bar, judge.spec.bar
    if not (own and bar and rate.bar and rate.bar.text == own.text == bar.text):
        return None
    least, established = least_rate(bar), rate.bar.state == "established"
    if not own.holds or rate.judge_rate < least:
        return DISAGREE if own.state == "missed" and rate.judge_rate < least and established else None
    overstated = own.state == "established" and not established
    if rate.interval[1] < rate.judge_rate and (rate.mean < least or overstated):
        return DISAGREE
    mean, alone = with_interval(rate.mean, rate.interval), rounded(rate.judge_rate, rate.interval)
    return UNCONFIRMED if overstated and rate.mean < rate.judge_rate and mean != alone else None


def _dispute(
    judge: Gauge, reading: Reading, rate: CorrectedRate | None, runs: str, window: LiveWindow | None = None
) -> Dispute | None:
    if not (rate and rate.bar and (heading := _heading(judge, reading, rate))):
        return None
    outcome = {"refuted": "refutes", "established": "establishes", "undetermined": "may miss"}[rate.bar.state]
    mean, alone = with_interval(rate.mean, rate.interval), rounded(rate.judge_rate, rate.interval)
    text = (
        f"By {counted(rate.labels, 'label')} of {rate.review}, {mean} of {runs} pass, "
        f"{'not' if heading == DISAGREE else 'where the judge says'} {alone}. That {outcome} the bar."
    )
    since, until = (window.since, window.until) if window else (None, None)
    return Dispute(rate.review, rate.bar.state, heading, text, since, until)
