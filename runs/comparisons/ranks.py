"""Ranking evaluations: first their protocols, then which of them the evidence separates."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import GaugeSpec
from gauges.core.stats.intervals import ALPHA
from gauges.core.stats.ranks import MOST_VARIANTS, Separation
from gauges.core.stats.reading import Reading
from gauges.core.wording import series
from runs.comparisons import rank_matching, rank_notes, rank_sentence
from runs.comparisons.comparison import require_finished
from runs.comparisons.rank_rows import RankedPair, RankingDetails, RankRow
from runs.models import Evaluation
from runs.results.evaluations import find_evaluations
from runs.results.lineup import Lineup, RunCosts
from runs.results.retrying import retry_may_help
from runs.results.totals import models_of


class Ranking:
    """With any `differences` they are different experiments, and there are no `rows`.

    Variants are known by their places in the lineup. `order` has them best first, and `rows` is parallel to it.
    """

    def __init__(self, lineup: Lineup, gauge: str | None, *, shared_cases: bool) -> None:
        self.lineup = lineup
        self.gauge = rank_matching.chosen_gauge(lineup, gauge)
        self.gauges = rank_matching.shared_gauges(lineup)
        self.differences = rank_matching.differences(lineup, self.gauge, shared_cases=shared_cases)
        self.comparable = not self.differences
        self.ids = [each.pk for each in lineup.evaluations]
        places = lineup.places if self.comparable else ()
        self.readings: list[Reading] = [lineup.reading(place, self.gauge) for place in places]
        self.costs: list[RunCosts] = [lineup.costs(place) for place in places]
        self.separation = lineup.separation(self.gauge) if self.comparable else Separation([])
        self.order = sorted(places, key=self._badness)
        self.tied = self.unbeaten(self.separation)
        self.leader = next(iter(self.tied), None)

    @cached_property
    def spec(self) -> GaugeSpec:
        return next(each.spec(self.gauge) for each in self.lineup.results if self.gauge in each.gauges)

    def _badness(self, place: int) -> float:
        if (mean := self.readings[place].mean) is None:
            return math.inf
        return mean if self.spec.lower_is_better else -mean

    def unbeaten(self, separation: Separation) -> list[int]:
        return [place for place in self.order if self.readings[place].n and not separation.better_than(place)]

    @cached_property
    def cheapest(self) -> int | None:
        return self._cheapest_of(self.tied)

    @cached_property
    def missing_the_bar(self) -> list[int]:
        """Among the tied."""
        return [place for place in self.tied if (bar := self.readings[place].bar) and bar.state == "missed"]

    @cached_property
    def choice(self) -> int | None:
        """The cheapest of the tied that do not miss the bar, or of all the tied if all miss it."""
        return self._cheapest_of([place for place in self.tied if place not in self.missing_the_bar] or self.tied)

    def _cheapest_of(self, places: list[int]) -> int | None:
        """By the cost of a run, since repeats may differ. Of equals, the better."""
        known = {place: cost for place in places if (cost := self.costs[place].per_run) is not None}
        return min(known, key=known.__getitem__) if known and len(known) == len(places) else None

    @cached_property
    def losing_alone(self) -> dict[int, str]:
        """The tied that a comparison with the leader alone calls a regression, each with why it is still tied."""
        if (leader := self.leader) is None:
            return {}
        tests = {place: self.separation.between(place, leader) for place in self.tied if place != leader}
        return {
            place: rank_notes.losing_alone(self, test)
            for place, test in tests.items()
            if test.p_sign_flip < ALPHA and self.lineup.is_regression(self.gauge, leader, place)
        }

    @cached_property
    def tied_without_errors(self) -> list[int]:
        """A variant that only failed is not shown to be worse then, and is not among them either."""
        if (rest := self.separation.without_errors) is None:
            return self.tied
        outcomes = [(place, self.readings[place]) for place in self.unbeaten(rest)]
        return [place for place, reading in outcomes if place in self.tied or reading.program_errors < reading.total]

    @cached_property
    def rows(self) -> list[RankRow]:
        return [self._row(place) for place in self.order]

    def _row(self, place: int) -> RankRow:
        lineup, reading, better = self.lineup, self.readings[place], self.separation.better_than(place)
        evaluation = lineup.evaluations[place]
        return RankRow(
            evaluation=evaluation.pk,
            program=evaluation.program.program.name,
            program_version=evaluation.program.number,
            model=", ".join(models_of(evaluation)) or None,
            label=lineup.labels[place],
            mean=reading.mean,
            interval=reading.interval,
            spend=self.costs[place].total,
            spend_per_run=self.costs[place].per_run,
            latency_ms=lineup.latency(place),
            tied_for_best=place in self.tied,
            worse_than=[self.ids[other] for other in self.order if other in better],
            gap=None if self.leader is None else self.separation.gap(place, self.leader),
            bar=reading.bar,
            cases=reading.cases,
            repeats=evaluation.repeats,
            program_errors=reading.program_errors,
            judge_errors=reading.judge_errors,
            ineligible=reading.ineligible,
        )

    @cached_property
    def pairs(self) -> list[RankedPair]:
        tests = sorted(self.separation.tests, key=lambda each: [*map(self.order.index, (each.ahead, each.behind))])
        return [
            RankedPair(
                self.ids[test.ahead],
                self.ids[test.behind],
                test.cases,
                test.lead,
                test.interval,
                test.p_value,
                test.p_adjusted,
                test.told_apart,
                test.withheld,
            )
            for test in tests
        ]

    def named(self, places: Iterable[int]) -> str:
        """A few by their labels, and more by their ids."""
        chosen = list(places)
        return series([self.lineup.labels[place] if len(chosen) < 3 else f"#{self.ids[place]}" for place in chosen])

    @cached_property
    def sentence(self) -> str:
        return rank_sentence.sentence(self)

    @property
    def is_in_doubt(self) -> bool:
        """Whether the sentence comes with a caveat."""
        return self.leader is None or any(rank_sentence.doubts(self))

    @cached_property
    def warnings(self) -> list[str]:
        return list(rank_notes.warnings(self)) if self.comparable else []

    @cached_property
    def notes(self) -> list[str]:
        return list(rank_notes.notes(self))

    @property
    def all_notes(self) -> list[str]:
        """With those that a page shows at their rows."""
        return [*rank_notes.by_text(self, self.losing_alone.items()), *self.notes]

    def advice(self) -> list[Advice]:
        """The ways out of different experiments, and what would settle the ranking."""
        if not self.comparable:
            return list(rank_matching.ways_out(self.lineup, self.gauge, self.differences))
        erred = tuple(each.evaluation.pk for each in self.lineup.results if retry_may_help(each.frame, self.gauge))
        return (
            [Advice(Action.RETRY, "Some runs have errors, which may be an outage. Retry them", erred)] if erred else []
        )

    def details(self) -> RankingDetails:
        leader, cheapest = (None if place is None else self.ids[place] for place in (self.leader, self.cheapest))
        return RankingDetails(
            gauge=self.gauge,
            comparable=self.comparable,
            summary=self.sentence,
            lower_is_better=self.spec.lower_is_better,
            cases=self.lineup.cases,
            rows=self.rows,
            leader=leader,
            cheapest=cheapest,
            pairs=self.pairs,
            differences=self.differences,
            notes=self.all_notes,
            warnings=self.warnings,
        )


def find_variants(ids: Iterable[str | int]) -> list[Evaluation]:
    """Each text may hold several ids, between commas or spaces."""
    named = list(dict.fromkeys(id for text in ids for id in str(text).replace(",", " ").replace("#", " ").split()))
    _require_count(len(named))
    return find_evaluations(named, "ids")


def rank_evaluations(
    evaluations: Sequence[Evaluation], gauge: str | None = None, *, shared_cases: bool = False
) -> Ranking:
    """Their order does not matter, and one that is given twice counts once."""
    distinct = sorted(set(evaluations), key=lambda evaluation: evaluation.pk)
    _require_count(len(distinct))
    for evaluation in distinct:
        require_finished(evaluation, "ids")
    return Ranking(Lineup(distinct), gauge, shared_cases=shared_cases)


def _require_count(count: int) -> None:
    if count < 2:
        raise Refused("A ranking takes at least two different evaluations.", field="ids")
    if count > MOST_VARIANTS:
        raise Refused(f"A ranking takes at most {MOST_VARIANTS} evaluations, and these are {count:,}.", field="ids")
