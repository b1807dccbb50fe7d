"""What a ranking's rows leave unsaid."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np

from gauges.core.stats.drift import ASSUMED_SHARE
from gauges.core.stats.ranks import PairTest
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from runs.results.pairs import LEAST_CHANGES

if TYPE_CHECKING:
    from runs.comparisons.ranks import Ranking

LEFT_OUT = {"ineligible": "Ineligible runs", "program_errors": "Program errors without a score"}


def warnings(ranking: Ranking) -> Iterator[str]:
    lineup, readings = ranking.lineup, ranking.readings
    for reason, runs in LEFT_OUT.items():
        if ahead := dict.fromkeys(test.ahead for test in ranking.separation.tests if test.withheld == reason):
            yield f"{ranking.named(ahead)}: {runs} are left out, so a lead over any with fewer is withheld."
    most = max(each.cases for each in readings)
    if partial := [place for place in ranking.order if readings[place].cases < most]:
        yield (
            f"{ranking.named(partial)}: Fewer cases have a score, so the means are not all of the same cases. "
            "Each pair is tested on the cases that both scored."
        )
    version = lineup.results[0].gauges[ranking.gauge].version.fingerprint
    served = {", ".join(sorted(each.observed.get("served", {}).get(version, []))) for each in lineup.evaluations} - {""}
    if len(served) > 1:
        yield f"The judge's server did not answer as one model ({'; '.join(sorted(served))}). A lead may be its doing."
    bars = [(place, bar.text if (bar := readings[place].bar) else "none") for place in ranking.order]
    if len({text for _, text in bars}) > 1:
        yield f"The bar changed between them, and each is held to its own. {'; '.join(by_text(ranking, bars))}."
    yield from by_text(ranking, _other_bars(ranking))
    for (one, these), (other, those) in combinations(zip(ranking.ids, lineup.run_ids, strict=True), 2):
        if np.array_equal(these, those):
            yield f"#{one} and #{other} judge the same runs, so one variant counts twice."
    yield from by_text(
        ranking, ((place, text) for place in ranking.order for text in lineup.warnings(place, ranking.gauge))
    )


def notes(ranking: Ranking) -> Iterator[str]:
    lineup = ranking.lineup
    if not ranking.comparable:
        if not lineup.cases:
            yield "No unchanged case is in all of them. Evaluate the programs on the same cases, and rank those."
        return
    if len(ranking.tied) > 1:
        yield 'Tied means that no other is shown to be better. That is not "as good": see the gap.'
    if any(row.gap for row in ranking.rows):
        yield (
            "A gap is a 95% interval for one pair. It allows neither for the other pairs nor for the leader being "
            "picked for its mean, which tends to flatter the leader. So a tied variant's gap may lie above 0. "
            "It can be wider than in a comparison, whose interval holds only the drift that the two measured."
        )
    if not lineup.is_whole:
        yield f"Only the {counted(lineup.cases, 'unchanged case')} that all have are ranked."
    if set_aside := sorted({path for pairing in lineup.pairings for path in pairing.set_aside}):
        yield f"Cases are matched without {', '.join(set_aside)}, which recorded programs replay."
    yield from _of_the_gauge(ranking)
    yield from _of_repeats(ranking)
    yield from by_text(ranking, _of_costs(ranking))
    amended = ((place, each.sentence) for place in ranking.order for each in lineup.results[place].amendments)
    yield from by_text(ranking, amended)


def losing_alone(ranking: Ranking, test: PairTest) -> str:
    """Why a variant that loses to the leader in a comparison is tied with it here."""
    pairs = len(ranking.separation.tests)
    if test.withheld in LEFT_OUT:
        why = "withholds that lead, since the leader leaves out more runs"
    else:
        drifts = any(ranking.lineup.evaluations[place].may_call_model for place in (test.ahead, test.behind))
        luck = f"some of its {pairs} pairs would differ by luck"
        causes = [luck] * (pairs > 1) + ["a model drifts from one pass to the next"] * drifts
        why = "asks for more evidence" + (f", since {', and '.join(causes)}" if causes else "")
    return f"Loses to #{ranking.ids[test.ahead]} in a comparison of the two alone. The ranking {why}."


def _of_costs(ranking: Ranking) -> Iterator[tuple[int, str]]:
    for place in ranking.order:
        costs = ranking.costs[place]
        if costs.unknown:
            is_shown = ranking.gauge == "std.spend" and ranking.readings[place].n
            yield place, f"The cost {'may be off' if is_shown else 'is unknown'}, since {costs.unknown}."
        elif costs.other_calls:
            others = counted(costs.other_calls, "other call")
            yield place, f"The cost is that of the completed runs. It leaves out {others} of unknown cost."


def _of_the_gauge(ranking: Ranking) -> Iterator[str]:
    for text in dict.fromkeys(each.bar.text for each in ranking.readings if _is_off_the_mean(each) and each.bar):
        yield f"The ranking is by the mean score. The bar, {text}, is on another figure."
    judged = dict.fromkeys(name for each in ranking.lineup.results for name in each.judged_gauges)
    if lacking := [name for name in judged if any(name not in each.gauges for each in ranking.lineup.results)]:
        yield f"Not all of them are judged by {', '.join(lacking)}."
    if least := LEAST_CHANGES.get(ranking.gauge):
        yield f"On {ranking.gauge}, a pair is told apart only beyond {least.text}."


def _is_off_the_mean(reading: Reading) -> bool:
    return reading.bar is not None and not math.isclose(reading.bar.value or 0, reading.mean or 0)


def _of_repeats(ranking: Ranking) -> Iterator[str]:
    evaluations = ranking.lineup.evaluations
    if len({each.repeats for each in evaluations}) > 1:
        yield "Their repeats differ. Every case counts once in a mean, and costs are compared per run."
    if any(each.may_call_model and each.repeats == 1 for each in evaluations):
        held = sum(test.withheld == "one_repeat" for test in ranking.separation.tests)
        effect = f" That alone keeps {counted(held, 'pair')} from being told apart: try 3 repeats." * bool(held)
        yield f"One repeat cannot measure a model's drift, so {ASSUMED_SHARE:.0%} of the range is assumed.{effect}"


def _other_bars(ranking: Ranking) -> Iterator[tuple[int, str]]:
    for place in ranking.tied:
        uses = ranking.lineup.results[place].gauges
        bars = {name: ranking.lineup.reading(place, name).bar for name in uses if uses[name].spec.bar}
        missed = [
            f"{name} ({bar.text})"
            for name, bar in bars.items()
            if bar and bar.state == "missed" and name != ranking.gauge
        ]
        if missed:
            yield place, f"Misses the bar of {' and of '.join(missed)}. The ranking is on {ranking.gauge} alone."


def by_text(ranking: Ranking, remarks: Iterable[tuple[int, str]]) -> Iterator[str]:
    """Each remark once, after the variants that it is about."""
    about = defaultdict(list)
    for place, text in remarks:
        about[text].append(place)
    for text, places in about.items():
        yield f"{'Every variant' if len(places) == len(ranking.ids) else ranking.named(places)}: {text}"
