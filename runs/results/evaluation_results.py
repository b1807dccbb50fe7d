"""The results of one evaluation. Its page, the API, the commands and its report all read them here."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np

from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.jsontext import JSON, fields_of
from gauges.core.passing import passed
from gauges.core.stats.confusion import runs_in_cell
from gauges.core.stats.intervals import Interval
from gauges.core.stats.reading import Reading, repeat_means
from gauges.core.stats.sample import PENDING, Ints, Mask
from gauges.core.wording import dollars, shortened, spent_text
from gauges.metric_versions import defects_of
from runs.models import Evaluation, EvaluationGauge, Run
from runs.results.amendments import AmendmentEntry, amendments_of
from runs.results.arrays.frame import Frame
from runs.results.case_scores import case_scores
from runs.results.cases import case_keys, search_cases
from runs.results.editions import EditionOffer, edition_offers
from runs.results.evaluations import EvaluationEntry, evaluation_entry
from runs.results.failing import failed_runs
from runs.results.group_notes import group_notes
from runs.results.groups import Group, list_groups
from runs.results.history import Histogram, score_histogram
from runs.results.lists import Listing
from runs.results.mismatches import mismatches
from runs.results.ranking import errors_first, lead_rank, worst_first
from runs.results.retrying import retry_may_help
from runs.results.run_grouping import grouping_by
from runs.results.run_search import RunPlace, place_among
from runs.results.runs import CaseRun, ObservationEntry, case_runs, latest_observations
from runs.results.stray_answers import stray_answers
from runs.results.stuck_groups import StuckGroup, stuck_groups
from runs.results.totals import Passes, Spend, Tokens, may_pay_for_runs, passes_of, spend_of, tokens_of

CaseKind = Literal["failed", "errors", "flaky"]
CASE_KINDS: tuple[CaseKind, ...] = get_args(CaseKind)
ANY_GAUGE = "*"
# An output may be megabytes long, so few are held at once.
RUNS_PER_LOAD = 50
LONGEST_ERROR = 300


@dataclass(frozen=True)
class EvaluationDetails(EvaluationEntry):
    """`reason` says why it paused or failed. `amendments` say what other work has changed its readings since."""

    reason: str
    cases: int
    sample: int | None
    repeats: int
    rescore_of: int | None
    passes: Passes | None
    tokens: Tokens | None
    protocol: dict[str, JSON]
    observed: dict[str, JSON]
    warnings: list[str]
    editions: list[EditionOffer]
    notes: list[str]
    amendments: list[AmendmentEntry]
    gauges: dict[str, Reading]
    groups: list[Group]
    group_notes: list[str]


@dataclass(frozen=True)
class Repeats:
    """Each repeat's mean, which is None until that repeat has finished. `span` is from the lowest to the highest."""

    means: list[float | None]
    span: float | None
    interval: Interval | None


@dataclass(frozen=True)
class FirstError:
    """`gauge` is None for a program error."""

    gauge: str | None
    case: str
    text: str

    @property
    def sentence(self) -> str:
        kind = f"judge error of {self.gauge}" if self.gauge else "program error"
        return f"First {kind}, on {self.case}: {shortened(self.text, LONGEST_ERROR)}"


class EvaluationResults:
    """All that it gives is of one moment, which another evaluation's results share if they are `beside` these."""

    def __init__(self, evaluation: Evaluation, beside: "EvaluationResults | None" = None) -> None:
        self.evaluation = evaluation
        self.frame: Frame = Frame(evaluation, beside.frame.snapshot if beside else None)

    @property
    def gauges(self) -> dict[str, EvaluationGauge]:
        """By name, with the built-in gauges last."""
        return self.frame.gauges

    @property
    def judged_gauges(self) -> list[str]:
        return [name for name in self.gauges if name not in BUILT_IN]

    @cached_property
    def lead_gauge(self) -> str:
        """The first gauge that looks at the output, preferring one with a bar; else a labels gauge or std.latency."""
        return min(self.gauges, key=lambda name: lead_rank(self.gauges[name].spec, self.gauges[name].version))

    def chosen_gauge(self, name: str | None) -> str:
        """The one to order by. A name that the evaluation lacks is refused."""
        return self.spec(name).name if name and name != ANY_GAUGE else self.lead_gauge

    def spec(self, name: str) -> GaugeSpec:
        return self.frame.gauge(name).spec

    def passed(self, name: str, found: ObservationEntry) -> bool | None:
        turned = self.frame.snapshot.true_fails(self.gauges[name].version)
        return passed(Status[found.status.upper()], found.ok, true_fails=turned)

    def reading(self, name: str) -> Reading:
        return self.frame.reading(name)

    @cached_property
    def readings(self) -> dict[str, Reading]:
        return {name: self.reading(name) for name in self.gauges}

    def details(self, group_by: str | None = None, gauge: str | None = None) -> EvaluationDetails:
        evaluation, gauge = self.evaluation, self.chosen_gauge(gauge)
        return EvaluationDetails(
            **fields_of(replace(evaluation_entry(evaluation), spend=self.spend)),
            reason=evaluation.reason,
            cases=evaluation.cases,
            sample=evaluation.sample,
            repeats=evaluation.repeats,
            rescore_of=evaluation.rescore_of_id,
            passes=self.passes,
            tokens=self.tokens,
            protocol=evaluation.protocol.stored,
            observed=evaluation.observed,
            warnings=self.warnings,
            editions=self.editions,
            notes=evaluation.notes,
            amendments=self.amendments,
            gauges=self.readings,
            groups=self.groups(group_by, gauge) if group_by else [],
            group_notes=self.group_notes(group_by, gauge) if group_by else [],
        )

    @cached_property
    def warnings(self) -> list[str]:
        """Those that it started with, and those that its outputs give."""
        found = (
            text
            for name in self.judged_gauges
            for text in mismatches(self.frame, name) or stray_answers(self.frame, name)
        )
        return list(dict.fromkeys([*self.evaluation.warnings, *found, *(offer.warning for offer in self.editions)]))

    @cached_property
    def editions(self) -> list[EditionOffer]:
        return edition_offers(self.frame, self.judged_gauges)

    @cached_property
    def amendments(self) -> list[AmendmentEntry]:
        return amendments_of(self.evaluation)

    @cached_property
    def passes(self) -> Passes | None:
        return passes_of(self.frame)

    @cached_property
    def tokens(self) -> Tokens | None:
        return None if self.evaluation.is_scoring else tokens_of(self.frame)

    @cached_property
    def spend(self) -> Spend:
        return spend_of(self.evaluation, self.reading("std.spend").n if "std.spend" in self.gauges else 0)

    @property
    def spend_parts(self) -> list[tuple[str, str]]:
        """The parts of `spend` that are worth stating: those who may have paid, or their total, and any cap."""
        spend = self.spend
        is_whole, judged = not spend.unknown_calls, any(use.version.model for use in self.gauges.values())
        assumed = f", which counts those calls as {dollars(spend.assumed)}" if spend.assumed else ""
        parts = [
            ("in all", spent_text(self.evaluation.spent, spend.unknown_calls), not is_whole),
            ("program", dollars(spend.program), is_whole and (may_pay_for_runs(self.evaluation) or spend.program)),
            ("judges", dollars(spend.judges), is_whole and judged),
            ("its set's cap" if self.evaluation.set_id else "cap", dollars(spend.cap) + assumed, spend.cap is not None),
        ]
        return [(who, amount) for who, amount, stated in parts if stated]

    @cached_property
    def defects(self) -> dict[str, list[str]]:
        """The known defects of each gauge that has any."""
        noted = {name: defects_of(self.gauges[name].version) for name in self.judged_gauges}
        return {name: [defect.text for defect in found] for name, found in noted.items() if found}

    @property
    def can_retry(self) -> bool:
        return any(retry_may_help(self.frame, name) for name in self.gauges)

    @property
    def retry_needs_caller(self) -> bool:
        failed = any(reading.program_errors for reading in self.readings.values())
        return self.evaluation.needs_caller and (failed or not self.evaluation.is_finished)

    def runs_with_judge_errors(self) -> list[int]:
        erred = [self.frame.sample(name).status == int(Status.JUDGE_ERROR) for name in self.gauges]
        return self.frame.run_ids[np.logical_or.reduce(erred)].tolist()

    def first_errors(self) -> list[FirstError]:
        """The first program error, and each gauge's first judge error."""
        found: dict[str | None, FirstError] = {}
        for name, reading in self.readings.items():
            if reading.program_errors and None not in found:
                run = self._first_run(name, Status.PROGRAM_ERROR)
                found[None] = FirstError(None, run.scenario or str(run.pk), run.error)
            if reading.judge_errors:
                run = self._first_run(name, Status.JUDGE_ERROR)
                reason = latest_observations([run.pk], [self.gauges[name].version_id])[run.pk][name].reason
                found[name] = FirstError(name, run.scenario or str(run.pk), reason)
        return list(found.values())

    def _first_run(self, name: str, status: Status) -> Run:
        slot = np.argmax(self.frame.sample(name).having(status))
        return Run.objects.only("scenario", "error").get(pk=self.frame.run_ids[slot])

    def repeats(self, name: str) -> Repeats:
        sample = self.frame.sample(name)
        # The mean of a repeat's first few runs would pass for drift.
        unfinished = set(np.unique(sample.repeat[sample.having(PENDING)]).tolist())
        means = [None if repeat in unfinished else mean for repeat, mean in enumerate(repeat_means(sample), 1)]
        scored = [mean for mean in means if mean is not None]
        return Repeats(means, max(scored) - min(scored) if len(scored) > 1 else None, self.reading(name).interval)

    def histogram(self, name: str) -> Histogram | None:
        sample = self.frame.sample(name)
        return score_histogram(sample.score[sample.scored], self.spec(name)) if sample.scored.any() else None

    def groups(self, path: str, gauge: str | None = None) -> list[Group]:
        """The worst first, by a gauge or else by the lead gauge."""
        return list_groups(self.frame, grouping_by(self.frame, path), self.chosen_gauge(gauge))

    def group_notes(self, path: str, gauge: str | None = None) -> list[str]:
        return group_notes(self.frame, self.chosen_gauge(gauge), grouping_by(self.frame, path))

    def group_path(self, path: str) -> str:
        """The full path of a field that may have been named in short."""
        return grouping_by(self.frame, path).path

    def stuck_groups(self, path: str) -> list[StuckGroup]:
        grouping = grouping_by(self.frame, path)
        return [stuck for name in self.gauges for stuck in stuck_groups(self.frame, name, grouping).values()]

    def case_ids(self, kind: CaseKind, gauge: str | None = None) -> Listing[str]:
        """In the dataset's order. Without a gauge, errors count from any and the rest from the lead gauge."""
        return case_keys(self.frame, np.flatnonzero(self.cases_of(kind, gauge)))

    def runs(
        self,
        only: CaseKind | None = None,
        gauge: str | None = None,
        text: str = "",
        *,
        expected: str | None = None,
        label: str | None = None,
    ) -> Listing[CaseRun]:
        """The runs so far, in the dataset's order. A filter chooses cases, with all their repeats.

        `expected` and `label` choose single runs: a row, a column or a cell of the gauge's confusion matrix.
        """
        chosen = self.frame.run_ids > 0
        if expected or label:
            chosen &= runs_in_cell(self.frame.sample(self.chosen_gauge(gauge)), expected, label)
        if only:
            chosen &= self.cases_of(only, gauge)[self.frame.unit]
        if text:
            self._require_cases()
            chosen &= search_cases(self.frame, text)[self.frame.unit]
        return self._runs_at(np.flatnonzero(chosen))

    def runs_worst_first(self, gauge: str | None = None) -> Listing[CaseRun]:
        """Those with an error on any gauge, then the rest by a gauge or else by the lead gauge."""
        erred = np.logical_or.reduce([self.frame.sample(name).erred for name in self._any_gauge])
        gauge = self.chosen_gauge(gauge)
        slots = worst_first(self.frame.sample(gauge).score, lower_is_better=self.spec(gauge).lower_is_better)
        slots = errors_first(slots, erred)
        return self._runs_at(slots[self.frame.run_ids[slots] > 0])

    def examples(self, kind: CaseKind, gauge: str | None = None) -> Listing[CaseRun]:
        """A run of each case of this kind that shows why: its first that erred, or its first that failed."""
        frame, name = self.frame, self.chosen_gauge(gauge)
        names = self._any_gauge if gauge == ANY_GAUGE or (kind == "errors" and not gauge) else [name]
        samples = {name: frame.sample(name) for name in names}
        telling = [each.erred if kind == "errors" else failed_runs(each, self.spec(n)) for n, each in samples.items()]
        slots = np.flatnonzero(self.cases_of(kind, gauge)[frame.unit] & (frame.run_ids > 0))
        slots = slots[np.argsort(~np.logical_or.reduce(telling)[slots], kind="stable")]
        return self._runs_at(slots[np.unique(frame.unit[slots], return_index=True)[1]])

    def runs_by_id(self, ids: list[int]) -> Listing[CaseRun]:
        return self._runs_at(np.array([np.argmax(self.frame.run_ids == id) for id in ids], np.int64))

    def place_of(self, run_id: int) -> RunPlace | None:
        return place_among(self.frame.run_ids[self.frame.run_ids > 0], run_id)

    def _runs_at(self, slots: Ints) -> Listing[CaseRun]:
        frame, versions = self.frame, [use.version_id for use in self.gauges.values()]
        return Listing(
            slots, lambda at: case_runs(frame.run_ids[at].tolist(), frame.repeat[at].tolist(), versions), RUNS_PER_LOAD
        )

    def cases_of(self, kind: CaseKind, gauge: str | None) -> Mask:
        self._require_cases()
        gauge = gauge or (ANY_GAUGE if kind == "errors" else self.lead_gauge)
        folded = (case_scores(self.frame, name) for name in (self._any_gauge if gauge == ANY_GAUGE else [gauge]))
        return np.logical_or.reduce([getattr(scores, "erred" if kind == "errors" else kind) for scores in folded])

    @property
    def _any_gauge(self) -> list[str]:
        """A built-in gauge stands in only where there is no other, so that program errors still count."""
        return self.judged_gauges or [self.lead_gauge]

    def _require_cases(self) -> None:
        if self.evaluation.is_scoring:
            raise Refused("A scoring of past runs has no cases to filter. Search the runs instead.", field="only")


def evaluation_details(evaluation: Evaluation) -> EvaluationDetails:
    return EvaluationResults(evaluation).details()
