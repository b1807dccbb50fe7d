"""Which models the workspace asks of its providers."""

from gauges.core.config import Config
from gauges.gauge_versions import active_gauges
from runs.models import Program


def declared_models(config: Config) -> set[str]:
    """Those that evalsite.toml has evalsite itself call, as provider/model."""
    prompts = [program.model for program in config.programs.values() if program.kind == "prompt"]
    return set(filter(None, [config.default_judge_model, *prompts, *(judge.model for judge in config.judges.values())]))


def stored_models() -> set[str]:
    """Those of the stored gauges and prompt programs that are not archived."""
    prompts = Program.objects.filter(archived=False, current__kind="prompt").values_list("declaration", flat=True)
    judges = [gauge.version.model for gauge in active_gauges()]
    return set(filter(None, [*judges, *(declaration.get("model") for declaration in prompts if declaration)]))


def asked_of(provider: str, models: set[str]) -> list[str]:
    """The names by which the provider knows its share of them."""
    return sorted(model.partition("/")[2] for model in models if model.startswith(f"{provider}/"))
