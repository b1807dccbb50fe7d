"""What a program returned, as an Outcome: either its output, or an envelope around it."""

from functools import partial

from gauges.core.config import Config, Price, ProgramConfig
from gauges.core.jsontext import JSON
from gauges.core.providers.prices import find_price, spend
from gauges.core.providers.usage import read_usage
from gauges.core.stated_steps import read_steps
from runs.programs.contract import Outcome
from runs.programs.steps import attach_steps

# An object with "output" and "steps" is an output, as many agents return one.
STEPS = "evalsite.steps"
KEYS = frozenset({"output", "facts", "usage", "model", "eligible", STEPS})
MAX_OUTPUT_BYTES = 64 * 2**20


def to_outcome(returned: JSON, program: ProgramConfig, config: Config) -> Outcome:
    """An envelope that makes no sense is a program error, which keeps its output."""
    outcome = Outcome(returned, model=declared_model(program))
    if not (isinstance(returned, dict) and "output" in returned and returned.keys() <= KEYS):
        return outcome
    outcome.output = returned["output"]
    try:
        if not isinstance(model := returned.get("model"), str | None):
            raise ValueError(f"model must be a string, but it was {model!r:.80}")
        outcome.model = model or outcome.model
        outcome.usage = read_usage(returned.get("usage"))
        outcome.spend = spend(price_of(outcome.model, program, config), outcome.usage)
        outcome.facts = read_facts(returned.get("facts"))
        if not isinstance(eligible := returned.get("eligible", True), bool):
            raise ValueError(f"eligible must be true or false, but it was {eligible!r:.80}")
        outcome.eligible = eligible
        if STEPS in returned:
            attach_steps(outcome, read_steps(returned[STEPS]), partial(price_of, program=program, config=config))
    except ValueError as fault:
        outcome.error = f"In the envelope that the program returned, {fault}."
    return outcome


def read_facts(raw: JSON) -> list[dict[str, JSON]]:
    """From a list of {name, key, value}, or from {"Class": value}. Raises ValueError."""
    if raw is None:
        return []
    if isinstance(raw, dict):
        raw = [{"name": name, "value": value} for name, value in raw.items()]
    if not isinstance(raw, list):
        raise ValueError(f"facts must be a list or an object, but it was {raw!r:.80}")
    for index, fact in enumerate(raw):
        if not (isinstance(fact, dict) and isinstance(fact.get("name"), str) and fact["name"] and "value" in fact):
            raise ValueError(f'facts.{index} must be an object with a "name" and a "value", but it was {fact!r:.80}')
        if unknown := fact.keys() - {"name", "key", "value"}:
            raise ValueError(f"facts.{index} has {min(unknown)!r:.80}, but a fact has only name, key and value")
    return [{"name": fact["name"], "key": fact.get("key"), "value": fact["value"]} for fact in raw]


def declared_model(program: ProgramConfig) -> str | None:
    return None if program.model == "none" else program.model


def provider_of(program: ProgramConfig, config: Config) -> str | None:
    name = program.provider or (program.model or "").partition("/")[0]
    return name if name in config.providers else None


def price_of(model: str | None, program: ProgramConfig, config: Config) -> Price | None:
    """The price of a model that this program reports, under the provider that it declares, if any."""
    return find_price(config, model, provider_of(program, config))
