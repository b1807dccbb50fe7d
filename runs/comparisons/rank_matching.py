"""Are several evaluations one experiment? Their protocols must match, but for the model."""

from collections.abc import Iterable, Iterator

from gauges.core.errors import Action, Advice, NotFound, Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from runs.comparisons import matching
from runs.comparisons.matching import Way
from runs.comparisons.rank_rows import Unlike
from runs.results.lineup import Lineup


def shared_gauges(lineup: Lineup) -> list[str]:
    """Those that all have and that a program can move. One with a bar comes first, and the built-in ones last."""
    first = lineup.results[0].gauges
    names = [name for name in first if all(name in each.gauges for each in lineup.results)]
    return sorted(
        (name for name in names if first[name].version.kind != "labels"),
        key=lambda name: (name in BUILT_IN, name in BUILT_IN and name != "std.latency", not first[name].spec.bar),
    )


def chosen_gauge(lineup: Lineup, asked: str | None) -> str:
    if not asked:
        return next(iter(shared_gauges(lineup)), lineup.results[0].lead_gauge)
    if not (uses := [each.gauges[asked] for each in lineup.results if asked in each.gauges]):
        known = ", ".join(shared_gauges(lineup))
        raise NotFound(f"None of these evaluations has a gauge {asked}. They share: {known}.", field="gauge")
    if uses[0].version.kind == "labels":
        raise Refused(f"The labels of {asked} ignore the output, so they cannot rank programs.", field="gauge")
    return asked


def differences(lineup: Lineup, gauge: str, *, shared_cases: bool) -> list[Unlike]:
    found = [] if lineup.is_whole or (shared_cases and lineup.cases) else list(_of_cases(lineup))
    return found + list(_of_gauges(lineup, gauge))


def ways_out(lineup: Lineup, gauge: str, found: list[Unlike]) -> Iterator[Advice]:
    ways = {each.way for each in found}
    if "shared_cases" in ways and lineup.cases:
        yield Advice(Action.SHARE_CASES, f"Rank them on the unchanged cases that all have ({lineup.cases:,})")
    if "rescore" in ways:
        lacking = tuple(each.evaluation.pk for each in lineup.results if gauge not in each.gauges)
        if lacking and sum(each.way == "rescore" for each in found) == 1:
            yield Advice(Action.RESCORE, f"Judge the others by {gauge} too, and rank the results", lacking, (gauge,))
        else:
            ids = tuple(each.pk for each in lineup.evaluations)
            yield Advice(Action.RESCORE, "Judge all by the same gauge versions, and rank the results", ids)


def _unlike(lineup: Lineup, field: str, values: Iterable[JSON], way: Way) -> Iterator[Unlike]:
    by_id = {str(each.pk): value for each, value in zip(lineup.evaluations, values, strict=True)}
    if len(set(by_id.values())) > 1:
        yield Unlike(field, by_id, way)


def _of_cases(lineup: Lineup) -> Iterator[Unlike]:
    """Evaluations whose cases match the first's are described as it is, though their recorded outputs may differ."""
    protocols = [each.protocol for each in lineup.evaluations]
    parts = [protocols[0 if pairing.is_whole else place].cases for place, pairing in enumerate(lineup.pairings)]
    fields: dict[str, list[JSON]] = {
        "dataset": [each.dataset.name for each in protocols],
        "split": [each.dataset.split for each in protocols],
        "limit": [each.dataset.limit for each in protocols],
        "sample": [each.selection.sample for each in protocols],
        "seed": [each.selection.seed for each in protocols],
        "cases": [part.text for part in parts],
    }
    for field, values in fields.items():
        yield from _unlike(lineup, field, values, "shared_cases")


def _of_gauges(lineup: Lineup, gauge: str) -> Iterator[Unlike]:
    parts = [each.protocol.gauges for each in lineup.evaluations]
    shared = [name for name in parts[0].versions if all(name in part.versions for part in parts)]
    if not shared and gauge in BUILT_IN:
        yield from _unlike(lineup, "gauges", (", ".join(part.versions) or None for part in parts), "rescore")
    for name in dict.fromkeys([gauge, *shared]):
        versions = (matching.gauge_text(part.versions[name]) if name in part.versions else None for part in parts)
        yield from _unlike(lineup, f"gauges.{name}", versions, "rescore")
    yield from _unlike(lineup, "failure_score", (part.failure_score for part in parts), "rescore")
