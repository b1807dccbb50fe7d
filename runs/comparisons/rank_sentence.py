"""A ranking in one sentence, which claims no more than its tests have shown."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import ROUND_CEILING, Context
from typing import TYPE_CHECKING

from gauges.core.stats.ranks import fewest_cases
from gauges.core.wording import counted, runs_per_figure

if TYPE_CHECKING:
    from runs.comparisons.ranks import Ranking

NUMBERS = dict(enumerate(("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"), 2))
FRACTIONS = {2: "half", 3: "a third", 4: "a quarter", 5: "a fifth", 10: "a tenth"}
ABOUT_THE_SAME = 0.95


def sentence(ranking: Ranking) -> str:
    if not ranking.comparable:
        return f"Different experiments: {', '.join(each.field for each in ranking.differences)} must match."
    if ranking.leader is None:
        problem = (
            "their scored cases differ too much" if any(each.n for each in ranking.readings) else "none has a score"
        )
        return f"They cannot be ranked on {ranking.gauge}: {problem}."
    variants, cases = len(ranking.ids), max(each.cases for each in ranking.readings)
    if cases < (fewest := fewest_cases(variants)):
        return (
            f"Too few cases to rank on {ranking.gauge}: telling any of {variants} variants apart "
            f"takes at least {fewest}, and these have {counted(cases, 'case')}."
        )
    return "; ".join(_clauses(ranking, ranking.leader)) + "." + "".join(f" {each}." for each in doubts(ranking))


def _clauses(ranking: Ranking, leader: int) -> Iterator[str]:
    tied, labels = ranking.tied, ranking.lineup.labels
    on = f"on {ranking.gauge}" + ", where lower is better" * ranking.spec.lower_is_better
    if len(tied) == 1:
        beaten = sum(leader in ranking.separation.better_than(place) for place in ranking.order)
        yield f"{labels[leader]} is best {on}"
        if beaten < len(labels) - 1:
            yield f"it is shown to be better than {beaten} of the other {len(labels) - 1}"
        return
    count = NUMBERS.get(len(tied), str(len(tied)))
    everyone = "Both" if len(tied) == 2 else f"All {count}"
    yield f"{everyone if len(tied) == len(labels) else count.capitalize()} are tied for best {on}"
    if offer := _offer(ranking, leader):
        place, cost = offer
        worst = _at_most(ranking, [place], leader)
        yield f"{labels[place]} costs {cost}" + (f", and is at most {worst} worse" if worst else "")
        return
    cheapest, top = ranking.cheapest, ranking.costs[leader].per_run
    others = [place for place in tied if place != leader]
    worst = _at_most(ranking, others, leader)
    if len({ranking.readings[place].mean for place in tied}) == 1:
        yield "their means are equal" + (f", and may truly differ by up to {worst}" if worst else "")
        return
    is_cheapest = cheapest == leader and any(ranking.costs[place].per_run != top for place in others)
    rest = f"{labels[others[0]]} is" if len(others) == 1 else "the others that are tied are"
    yield f"{labels[leader]} leads{' and costs least' * is_cheapest}" + (
        f", and {rest} at most {worst} worse" if worst else ""
    )


def _offer(ranking: Ranking, leader: int) -> tuple[int, str] | None:
    """The tied variant to take in the leader's place, if any, and what it costs."""
    choice, top, name = ranking.choice, ranking.costs[leader].per_run, ranking.lineup.labels[leader]
    if choice is None or choice == leader:
        return None
    if top and (share := (ranking.costs[choice].per_run or 0) / top) < ABOUT_THE_SAME:
        return choice, f"{_share_text(share)} as much as {name}" if share else f"nothing, unlike {name}"
    if leader in ranking.missing_the_bar and choice not in ranking.missing_the_bar:
        return choice, "least of those that do not miss the bar"
    return None


def _share_text(share: float) -> str:
    parts = round(1 / share)
    return (
        FRACTIONS[parts]
        if parts in FRACTIONS and abs(share * parts - 1) < 0.05
        else f"{float(f'{100 * share:.2g}'):g}%"
    )


def _at_most(ranking: Ranking, places: list[int], leader: int) -> str:
    """The far end of their gaps, rounded up. Nothing if one has no interval."""
    ends = [gap[1] for place in places if (gap := ranking.separation.gap(place, leader))]
    if len(ends) < len(places) or max(ends) <= 0:
        return ""
    runs = runs_per_figure(ranking.gauge, *(each.mean for each in ranking.readings))
    end = Context(prec=2, rounding=ROUND_CEILING).create_decimal(f"{max(ends) * runs:.12g}")
    return f"{end:,f} {ranking.spec.unit}".strip() + f" per {runs:,} runs" * (runs > 1)


def doubts(ranking: Ranking) -> Iterator[str]:
    """What would make a reader of the first sentence choose wrongly."""
    tied, readings = ranking.tied, ranking.readings
    if (rest := ranking.tied_without_errors) != tied and rest:
        named = "all" if len(rest) == len(readings) > 2 else ranking.named(rest)
        yield f"Without the program errors, {named} would be {'tied for ' * (len(rest) > 1)}best"
    held = [test for test in ranking.separation.tests if test.withheld and test.behind in tied]
    if flattered := dict.fromkeys(test.ahead for test in held if test.withheld != "one_repeat"):
        yield f"A lead of {ranking.named(flattered)} is withheld, since it leaves out more runs"
    elif partial := [place for place in tied if readings[place].cases < max(each.cases for each in readings)]:
        yield f"Not every case has a score for {ranking.named(partial)}"
    offer = None if ranking.leader is None else _offer(ranking, ranking.leader)
    if offer and offer[0] in ranking.losing_alone:
        yield f"Compared with the leader alone, {ranking.named(offer[:1])} would lose"
    if missing := ranking.missing_the_bar:
        if all(each.bar and each.bar.state == "missed" for each in readings):
            yield "None meets the gauge's bar"
        else:
            yield f"The gauge's bar is missed by {ranking.named(missing)}"
