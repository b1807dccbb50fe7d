"""Which models the workspace asks of its providers."""

from django.conf import settings

from gauges.core.config import Config
from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.gauge_versions import active_gauges
from runs.models import Program, ProgramVersion


def declared_models(config: Config) -> set[str]:
    """Those that evalsite.toml has evalsite itself call, as provider/model."""
    prompts = [program.model for program in config.programs.values() if program.kind == "prompt"]
    return set(filter(None, [config.default_judge_model, *prompts, *(judge.model for judge in config.judges.values())]))


def stored_models() -> set[str]:
    """Those of the stored gauges and prompt programs that are not archived."""
    prompts = Program.objects.filter(archived=False, current__kind="prompt").values_list("declaration", flat=True)
    judges = [gauge.version.model for gauge in active_gauges()]
    return set(filter(None, [*judges, *(declaration.get("model") for declaration in prompts if declaration)]))


def models_to_try() -> list[str]:
    """Those that a prompt program has run on or names, and those that evalsite.toml gives a price."""
    prompts = ProgramVersion.objects.filter(kind="prompt", program__archived=False)
    named = {declaration["model"] for declaration in prompts.values_list("declaration", flat=True)}
    try:
        providers = load_config(settings.WORKSPACE).providers
    except Refused:
        return []
    named |= {f"{name}/{model}" for name, section in providers.items() for model in section.prices}
    return sorted(model for model in named if model.partition("/")[0] in providers)


def asked_of(provider: str, models: set[str]) -> list[str]:
    """The names by which the provider knows its share of them."""
    return sorted(model.partition("/")[2] for model in models if model.startswith(f"{provider}/"))
