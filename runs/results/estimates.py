"""What work would cost, and when it needs a spend cap."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from django.conf import settings

from gauges.core.config import Config, Price, ProgramConfig
from gauges.core.config_file import load_config
from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import dumps
from gauges.core.providers.forecast import NOTHING
from gauges.core.providers.prices import costs, find_price, price_source, price_text
from gauges.core.providers.vendors import vendor_at
from gauges.database import raw_rows
from gauges.models import GaugeVersion
from runs.models import Evaluation, ProgramVersion
from runs.programs.envelope import provider_of
from runs.programs.launch import config_of
from runs.results.costs import Cost, judge_cost, program_cost
from runs.results.unjudged import runs_to_pay_for
from runs.results.workloads import Workload

FREE = Cost(NOTHING, "its price is 0")


@dataclass(frozen=True)
class PriceEntry:
    """USD per million tokens. `source` is evalsite.toml, or says which default applies."""

    input: float
    output: float
    cached_input: float | None
    source: str
    text: str

    @classmethod
    def of(cls, price: Price) -> Self:
        return cls(price.input, price.output, price.cached_input, price_source(price), price_text(price))


@dataclass(frozen=True)
class Charge:
    """The calls that one program or judge would make, or with `at_most`, up to which it would.

    `usd` is the likeliest spend, from `usd_low` to `usd_high`. All are null when it cannot be told; `basis` says why.
    """

    who: str
    model: str | None
    calls: int
    usd: float | None
    basis: str
    usd_low: float | None
    usd_high: float | None
    at_most: bool
    price: PriceEntry | None

    @classmethod
    def of(cls, who: str, model: str | None, calls: int, cost: Cost, price: Price | None, *, at_most: bool) -> Self:
        low, usd, high = (cost.usd.low, cost.usd.likely, cost.usd.high) if cost.usd else (None, None, None)
        return cls(who, model, calls, usd, cost.basis, low, high, at_most, PriceEntry.of(price) if price else None)


@dataclass(frozen=True)
class Estimate:
    """`calls` are those to models, by the program and by judges. With `at_most`, there may be fewer.

    `usd` is the likeliest spend, from `usd_low` to `usd_high`. All are null if any charge's are.
    `warnings` are reasons to doubt the numbers to come, and `notes` say what is left out.
    """

    runs: int
    gauges: list[str]
    calls: int
    at_most: bool
    usd: float | None
    usd_low: float | None
    usd_high: float | None
    needs_cap: bool
    charges: list[Charge]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, runs: int, gauges: list[str], charges: list[Charge], needs_cap: bool) -> Self:
        def total(part: str) -> float | None:
            amounts = [getattr(charge, part) for charge in charges]
            return None if None in amounts else float(sum(amounts))

        calls, at_most = sum(charge.calls for charge in charges), any(charge.at_most for charge in charges)
        return cls(runs, gauges, calls, at_most, total("usd"), total("usd_low"), total("usd_high"), needs_cap, charges)


def is_free(config: Config, model: str) -> bool:
    """A price of 0 is a price; no price is not."""
    price = find_price(config, model)
    return price is not None and not costs(price)


def program_is_costly(program: ProgramConfig, config: Config) -> bool:
    provider = provider_of(program, config)
    if price := find_price(config, program.model, program.provider):
        return costs(price)
    if provider is None:
        return False
    section = config.providers[provider]
    return vendor_at(section.base_url) is not None or any(map(costs, section.prices.values()))


def require_amount(cap: float | None) -> None:
    if cap is not None and not (math.isfinite(cap) and cap >= 0):
        raise Refused("The spend cap is an amount of US dollars, 0 or more.", field="spend_cap")


def require_cap(
    config: Config, cap: float | None, gauges: Iterable[GaugeVersion], program: ProgramVersion | None = None
) -> None:
    """Refuse paid judges without a cap, and a cap over a model whose spend could not be counted."""
    require_amount(cap)
    for version in gauges:
        if version.model is None or is_free(config, version.model):
            continue
        if find_price(config, version.model) is None:
            raise _unpriced(f"Gauge {version.spec.name}", version.model)
        if cap is None:
            raise Refused(
                f"Gauge {version.spec.name} calls {version.model}, which is paid.",
                field="spend_cap",
                advice=[Advice(Action.SET_CAP, "Set a spend cap")],
            )
    if cap is not None and program is not None and program.uses_model:
        declared = config_of(program)
        if declared.model and find_price(config, declared.model, declared.provider) is None:
            raise _unpriced(f"Program {program.program.name}", declared.model, declared.provider)


def estimate(config: Config, gauges: Sequence[GaugeVersion], work: Workload) -> Estimate:
    paid = [version for version in gauges if version.model is not None]
    charges = [_judge_charge(config, version, work) for version in paid]
    if work.program and work.program.uses_model and work.unmade:
        charges.insert(0, _program_charge(config, work.program, work))
    needs_cap = any(not is_free(config, version.model or "") for version in paid)
    return Estimate.of(work.runs, [version.spec.name for version in gauges], charges, needs_cap)


def estimate_rest(evaluation: Evaluation) -> Estimate:
    """For what is left of an evaluation that is stored already."""
    versions = [use.version for use in evaluation.gauges.select_related("version")]
    left = evaluation.slots.filter(done=False)
    stored = [id for rows in raw_rows(left.values_list("run_id")) for (id,) in rows]
    program = evaluation.program if evaluation.makes_runs else None
    case_ids = left.filter(run=None).values_list("case_id") if program else None
    work = Workload(len(stored), program, case_ids, run_ids=[id for id in stored if id is not None])
    return estimate(load_config(settings.WORKSPACE), versions, work)


def together(parts: Sequence[Estimate]) -> Estimate:
    """One estimate for the members of a set, without their warnings and notes. A shared judge is one charge."""
    alike: dict[tuple[str, str | None, str, bool], list[Charge]] = {}
    for charge in (charge for part in parts for charge in part.charges):
        alike.setdefault((charge.who, charge.model, charge.basis, charge.usd is None), []).append(charge)
    charges = []
    for same in alike.values():
        summed = ("calls",) if same[0].usd is None else ("calls", "usd", "usd_low", "usd_high")
        totals: dict[str, Any] = {name: sum(getattr(each, name) for each in same) for name in summed}
        charges.append(replace(same[0], **totals))
    charges.sort(key=lambda charge: charge.at_most)
    return Estimate.of(sum(part.runs for part in parts), parts[0].gauges, charges, parts[0].needs_cap)


def _program_charge(config: Config, program: ProgramVersion, work: Workload) -> Charge:
    declared = config_of(program)
    price = find_price(config, declared.model, declared.provider)
    cost = FREE if price and not costs(price) else program_cost(config, work, price)
    return Charge.of(f"Program {program.program.name}", declared.model, work.unmade, cost, price, at_most=False)


def _judge_charge(config: Config, version: GaugeVersion, work: Workload) -> Charge:
    """A judge may skip a run, and is not asked about one that fails, so its calls are the most that it could make."""
    price = find_price(config, version.model)
    run_ids = runs_to_pay_for(version, work.run_ids)
    if price is None:
        cost = Cost(None, "it has no price")
    else:
        cost = judge_cost(config, version, work, run_ids, price) if costs(price) else FREE
    return Charge.of(f"Gauge {version.spec.name}", version.model, work.unmade + len(run_ids), cost, price, at_most=True)


def _unpriced(who: str, model: str, provider: str | None = None) -> Refused:
    provider, _, name = (provider, "", model) if provider else model.partition("/")
    advice = Advice(
        Action.EDIT_CONFIG,
        f"In evalsite.toml, under [providers.{provider}], give its USD per million tokens (0 if it is free)",
        lines=f"prices.{dumps(name)} = {{ input = <USD>, output = <USD> }}",
    )
    problem = f"{who} calls {model}, which has no price, so no spend cap could hold it."
    return Refused(problem, field="spend_cap", advice=[advice])
