"""What the calls of one program or judge would cost, as a range."""

import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from django.db.models import Q, QuerySet

from gauges.core.config import Config, Price
from gauges.core.jsontext import as_text
from gauges.core.providers import forecast
from gauges.core.providers.forecast import NOTHING, Earlier, Range, size_of
from gauges.core.providers.prices import spend
from gauges.core.record import Record
from gauges.core.usage import Usage
from gauges.core.wording import counted
from gauges.models import Blob, GaugeVersion
from runs.models import Observation, ProgramVersion, Run
from runs.programs.envelope import price_of
from runs.programs.launch import config_of
from runs.programs.recorded import Recording
from runs.results.prompts import MADE_ROOTS, Prompt, Unmade, judge_prompts, program_prompts, usual_reply
from runs.results.workloads import Draw, Workload, draw_runs

RECENT_CALLS = 100

Call = TypeVar("Call", Run, Observation)


@dataclass(frozen=True)
class Cost:
    """`usd` is None when it cannot be told. `basis` says what it rests on, or why not."""

    usd: Range | None
    basis: str


@dataclass(frozen=True)
class _History:
    """The `calls` of this very version, and the lengths of the replies to its other versions from the same model."""

    calls: Sequence[Run | Observation]
    earlier: Earlier
    other_replies: Sequence[int]


def program_cost(config: Config, work: Workload, price: Price | None) -> Cost:
    assert work.program is not None
    declared, ran = config_of(work.program), _runs_of(work.program)
    others = Run.objects.filter(program_version__program=work.program.program_id).exclude(program_version=work.program)
    nearest = [Q(case__in=work.draw.ids), Q(case__version__in={case.version_id for case in work.cases})]
    if declared.kind != "prompt":
        return _by_earlier_runs(config, work, ran, others, nearest)
    if price is None:
        return Cost(None, "it has no price")
    render = partial(program_prompts, config, declared)
    whole = ran.filter(expiry=None).select_related("case")
    history = _history(whole, others.filter(model=declared.model), nearest, render, Run.record)
    prompts = render([Record(input=case.input) for case in work.cases])
    usual = forecast.guess_output(work.draw.mean([prompt.size if prompt else 0 for prompt in prompts]))
    return _priced(declared.model or "", price, work.draw, work.repeats, prompts, history, usual)


def judge_cost(config: Config, version: GaugeVersion, work: Workload, run_ids: Sequence[int], price: Price) -> Cost:
    """For the runs that the work will make, and for the stored ones in `run_ids`."""
    model, render = version.model or "", partial(judge_prompts, config, version)
    usual = usual_reply(version)
    draw, runs = draw_runs(run_ids)
    cases = [*work.cases, *(run.case for run in runs if run.case)]
    programs = {run.program_version_id for run in runs} | ({work.program.pk} if work.program else set())
    same_data = Q(run__case__version__in={case.version_id for case in cases}) if cases else Q(run__live=True)
    history = _history(
        Observation.objects.filter(gauge_version=version, run__expiry=None)
        .select_related("run__case")
        .defer("evidence"),
        Observation.objects.filter(gauge_version__in=version.gauge.versions.filter(model=model).exclude(id=version.pk)),
        [same_data & Q(run__program_version__in=programs), same_data],
        render,
        lambda observation: observation.run.record(),
    )
    costs = [_priced(model, price, draw, 1, render([run.record() for run in runs]), history, usual)] if runs else []
    if work.cases:
        records, output = _expected(config, work)
        read = _share_read(version) * output
        unknown = [read if isinstance(record, Unmade) else NOTHING for record in records]
        cost = _priced(model, price, work.draw, work.repeats, render(records), history, usual, unknown)
        if cost.usd and version.kind == "metric" and any(isinstance(record, Unmade) for record in records):
            cost = replace(cost, usd=cost.usd.holding(NOTHING))  # Every output might fail its gate.
        costs.insert(0, cost)
    return Cost(sum((cost.usd or NOTHING for cost in costs), NOTHING), costs[0].basis if costs else "nothing is left")


def _runs_of(version: ProgramVersion) -> QuerySet[Run]:
    """An equal prompt makes the same calls, whichever program has it."""
    if version.kind != "prompt":
        return Run.objects.filter(program_version=version)
    equal = ProgramVersion.objects.filter(fingerprint=version.fingerprint).values_list("id", flat=True)
    return Run.objects.filter(program_version__in=list(equal))


def _priced(
    model: str,
    price: Price,
    draw: Draw,
    repeats: int,
    prompts: Sequence[Prompt | None],
    history: _History,
    usual: Range,
    unknown: Sequence[Range] = (),
) -> Cost:
    """`unknown` is the size of what each prompt still lacks, and `usual` that of a reply without thinking."""
    sizes = [
        Range.around(prompt.size) + lacking if prompt else NOTHING
        for prompt, lacking in zip(prompts, unknown or [NOTHING] * len(prompts), strict=True)
    ]
    if (first := next(filter(None, prompts), None)) is None:
        return Cost(NOTHING, f"none of the {len(prompts):,} that were looked at would lead to a call")
    typical = draw.mean([size.likely for size in sizes]) / draw.mean([bool(prompt) for prompt in prompts])
    if calls := history.calls:
        counts = [call.input_tokens or 0 for call in calls]
        reply = history.earlier.carry_over([call.output_tokens or 0 for call in calls], typical)
        reply = reply.at_most(forecast.reply_limit(first.settings))
        rate = history.earlier.tokens_in(counts, Range.around(typical)) * Range.around(1 / typical)
        tokens = [size * rate for size in sizes]
        cached = sum(call.cached_tokens or 0 for call in calls) / max(sum(counts), 1)
        replies = counted(len(calls), "earlier call") + ("" if history.earlier.same_data else " on other cases")
    else:
        reply, cached = forecast.guess_reply(model, first.settings, usual), 0.0
        if history.other_replies:
            seen = Range.around(statistics.fmean(history.other_replies), 2)
            reply = seen.holding(reply).at_most(forecast.reply_limit(first.settings))
        tokens = [forecast.guess_tokens_in(size + Range(0, 0, first.schema_size)) for size in sizes]
        replies = f"a guess of {reply.low:,.0f} to {reply.high:,.0f} tokens for each reply"
    amounts = [
        _usd(price, read, reply, cached) if sent else NOTHING for sent, read in zip(prompts, tokens, strict=True)
    ]
    return Cost(
        draw.total(amounts) * Range.around(repeats), f"from prompts of about {typical:,.0f} tokens and {replies}"
    )


def _usd(price: Price, read: Range, reply: Range, cached: float) -> Range:
    def usd(tokens_in: float, tokens_out: float, share: float) -> float:
        return spend(price, Usage(round(tokens_in), round(tokens_out), round(tokens_in * share))) or 0

    most_cached = 1 if read.high >= forecast.SHORTEST_CACHED else cached
    likely = Range.around(usd(read.likely, reply.likely, cached))
    return likely.holding(Range(usd(read.low, reply.low, most_cached), 0, usd(read.high, reply.high, 0)))


def _history(
    own: QuerySet[Call],
    others: QuerySet[Call],
    nearest: Sequence[Q],
    render: Callable[[Sequence[Record]], list[Prompt | None]],
    record_of: Callable[[Call], Record],
) -> _History:
    reported = Q(input_tokens__gt=0, output_tokens__isnull=False)
    found, same_data = _recent(own.filter(reported), nearest)
    sized = [(call, sent.size) for call, sent in zip(found, render(list(map(record_of, found))), strict=True) if sent]
    replies = others.filter(reported).order_by("-id").values_list("output_tokens", flat=True)[:RECENT_CALLS]
    earlier = Earlier([size for _, size in sized], same_data)
    return _History([call for call, _ in sized], earlier, [] if sized else [count or 0 for count in replies])


def _recent(calls: QuerySet[Call], nearest: Sequence[Q]) -> tuple[list[Call], bool]:
    """The last calls within the first of `nearest` that has enough, and whether they are within any."""
    found: list[Call] = []
    for condition in nearest:
        found = list(calls.filter(condition).order_by("-id")[:RECENT_CALLS])
        if len(found) >= forecast.ENOUGH_CALLS:
            break
    return (found, True) if found else (list(calls.order_by("-id")[:RECENT_CALLS]), False)


def _by_earlier_runs(config: Config, work: Workload, own: QuerySet[Run], others: QuerySet[Run], near: list[Q]) -> Cost:
    """Only the program knows its prompts, and how many it sends."""
    assert work.program is not None
    declared, whose = config_of(work.program), ""
    runs, same_data = _recent(own.exclude(spend=None).select_related("case"), near)
    if not runs:
        runs, same_data = _recent(others.exclude(spend=None).select_related("case"), near)[0], False
        whose = " of other versions"
    if not runs:
        return Cost(None, "no run of it has a spend yet; run a few cases to find out")

    def today(run: Run) -> float:
        model = declared.model if whose and declared.model else run.model
        amount = spend(price_of(model, declared, config), run.usage)
        return (run.spend or 0) if amount is None else amount

    earlier = Earlier([size_of(as_text(run.record(steps=False).input)) for run in runs], same_data)
    size = work.draw.mean([size_of(as_text(case.input)) for case in work.cases])
    usd = earlier.carry_over(list(map(today, runs)), size) * Range.around(work.unmade, 2 if whose else 1)
    where = whose or ("" if same_data else " on other cases")
    return Cost(usd, f"from {counted(len(runs), 'earlier run')}{where}")


def _expected(config: Config, work: Workload) -> tuple[list[Record], Range]:
    """The drawn cases, with the outputs that this version gave before, and the size of an output that it has not."""
    assert work.program is not None
    declared = config_of(work.program)
    if declared.kind == "recorded":
        recording = Recording(declared, Blob.fetch(work.program.files), config)
        cases = (Record.of_case(case.data) for case in work.cases)
        return [recording.play(case).added_to(case) for case in cases], NOTHING
    ran = _runs_of(work.program).filter(case__in=work.draw.ids, failed=False).select_related("case")
    known = {run.case_id: run.record() for run in ran.order_by("-id")[: 2 * len(work.cases)]}
    size = work.draw.mean([size_of(as_text(case.input)) for case in work.cases])
    if known:
        earlier = Earlier([size_of(as_text(record.input)) for record in known.values()], same_data=True)
        output = earlier.carry_over([size_of(as_text(record.output)) for record in known.values()], size)
    else:
        output = forecast.guess_output(size).at_most(forecast.reply_limit(declared.sampling()))
    return [known.get(case.pk) or Unmade.of_case(case.data) for case in work.cases], output


def _share_read(version: GaugeVersion) -> Range:
    """How much of an output the judge's prompt holds."""
    paths = {path.removeprefix("record.") for path in version.paths}
    if paths & {"record", "output"}:
        return Range.around(1)
    return Range(0, 1, 1) if any(path.partition(".")[0] in MADE_ROOTS for path in paths) else NOTHING
