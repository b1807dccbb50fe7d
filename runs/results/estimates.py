"""What work would cost, and when it needs a spend cap."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Self

from django.conf import settings
from django.db.models import Avg, QuerySet
from django.db.models.functions import Length

from gauges.core.config import Config, Price, ProgramConfig
from gauges.core.config_file import load_config
from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import dumps
from gauges.core.providers.prices import find_price, spend
from gauges.core.providers.vendors import vendor_at
from gauges.core.usage import Usage
from gauges.models import GaugeVersion
from runs.models import Case, Evaluation, Observation, ProgramVersion, Run
from runs.programs.launch import config_of, provider_of

CHARACTERS_PER_TOKEN, GUESSED_REPLY_TOKENS, RECENT_CALLS = 4, 300, 200


@dataclass(frozen=True)
class Charge:
    """The calls that one program or judge would make. `usd` is null when that cannot be told, and `basis` says why."""

    who: str
    model: str | None
    calls: int
    usd: float | None
    basis: str


@dataclass(frozen=True)
class Estimate:
    """`calls` are those to models, by the program and by judges. `usd` is null if any charge's is.

    `warnings` are reasons to doubt the numbers to come, and `notes` say what is left out.
    """

    runs: int
    gauges: list[str]
    calls: int
    usd: float | None
    needs_cap: bool
    charges: list[Charge]
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, runs: int, gauges: list[str], charges: list[Charge], needs_cap: bool) -> Self:
        amounts = [charge.usd for charge in charges if charge.usd is not None]
        usd = float(sum(amounts)) if len(amounts) == len(charges) else None
        return cls(runs, gauges, sum(charge.calls for charge in charges), usd, needs_cap, charges)


def is_free(config: Config, model: str) -> bool:
    """A price of 0 is a price; no price is not."""
    price = find_price(config, model)
    return price is not None and not _costs(price)


def program_is_costly(program: ProgramConfig, config: Config) -> bool:
    provider = provider_of(program, config)
    if price := find_price(config, program.model, program.provider):
        return _costs(price)
    if provider is None:
        return False
    section = config.providers[provider]
    return vendor_at(section.base_url) is not None or any(map(_costs, section.prices.values()))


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


def estimate(
    config: Config, runs: int, gauges: Sequence[GaugeVersion], characters: int, program: ProgramVersion | None = None
) -> Estimate:
    """`characters` is the length of a typical case, from which tokens are guessed until there are real calls."""
    paid = [version for version in gauges if version.model is not None]
    charges = [*_program_charge(config, runs, characters, program)] if program else []
    for version in paid:
        earlier = Observation.objects.filter(gauge_version=version)
        length = 2 * characters + len(dumps(version.definition))
        usd, basis = _per_call(find_price(config, version.model), earlier, length)
        charges.append(Charge(f"Gauge {version.spec.name}", version.model, runs, usd and usd * runs, basis))
    needs_cap = any(not is_free(config, version.model or "") for version in paid)
    return Estimate.of(runs, [version.spec.name for version in gauges], charges, needs_cap)


def estimate_rest(evaluation: Evaluation) -> Estimate:
    """For what is left of an evaluation that is stored already."""
    versions = [use.version for use in evaluation.gauges.select_related("version")]
    length = 0 if evaluation.is_scoring else typical_length(evaluation.dataset.cases.all())
    program = evaluation.program if evaluation.makes_runs else None
    return estimate(load_config(settings.WORKSPACE), evaluation.total - evaluation.done, versions, length, program)


def typical_length(cases: QuerySet[Case]) -> int:
    return round(cases[:100].aggregate(length=Avg(Length("input")))["length"] or 0)


def _program_charge(config: Config, runs: int, characters: int, program: ProgramVersion) -> Iterator[Charge]:
    if not program.uses_model:
        return
    declared = config_of(program)
    price = find_price(config, declared.model, declared.provider)
    length = characters + len(declared.prompt or "") + len(declared.system or "")
    usd, basis = _per_call(price, Run.objects.filter(program_version=program), length)
    yield Charge(f"Program {program.program.name}", declared.model, runs, usd and usd * runs, basis)


def _per_call(price: Price | None, earlier: QuerySet, characters: int) -> tuple[float | None, str]:
    if price is not None and not _costs(price):
        return 0.0, "its price is 0"
    if spent := list(earlier.exclude(spend=None).order_by("-id").values_list("spend", flat=True)[:RECENT_CALLS]):
        return sum(spent) / len(spent), f"the mean of its last {len(spent)} calls"
    if price is None:
        return None, "it has no price"
    guess = Usage(characters // CHARACTERS_PER_TOKEN, GUESSED_REPLY_TOKENS)
    basis = f"a guess of {guess.input_tokens:,} tokens in and {GUESSED_REPLY_TOKENS} out for each call"
    return spend(price, guess), basis


def _costs(price: Price) -> bool:
    return bool(price.input or price.output or price.cached_input)


def _unpriced(who: str, model: str, provider: str | None = None) -> Refused:
    provider, _, name = (provider, "", model) if provider else model.partition("/")
    advice = Advice(
        Action.EDIT_CONFIG,
        f"In evalsite.toml, under [providers.{provider}], give its USD per million tokens (0 if it is free)",
        lines=f"prices.{dumps(name)} = {{ input = <USD>, output = <USD> }}",
    )
    problem = f"{who} calls {model}, which has no price, so no spend cap could hold it."
    return Refused(problem, field="spend_cap", advice=[advice])
