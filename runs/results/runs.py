"""Finding runs, and the JSON that commands, exports and the API give for them."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db.models import F, QuerySet

from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, storable
from runs.models import Observation, Run


def latest_runs() -> QuerySet[Run]:
    """Newest first, without the attempts that were replaced."""
    return Run.objects.exclude(id__in=Run.objects.filter(replaces__isnull=False).values("replaces")).order_by("-id")


def find_run(id: int | str) -> Run:
    """By its number here, or else by the id that its sender gave it."""
    runs, text = Run.objects.select_related("program_version__program", "case"), storable(str(id))
    numbered = runs.filter(pk=text).first() if text.isascii() and text.isdigit() and len(text) < 19 else None
    if found := numbered or runs.filter(external_id=text).first():
        return found
    raise NotFound(f"There is no run {text}.", field="run")


def latest_observations(
    run_ids: Iterable[int], version_ids: Collection[int] | None = None
) -> dict[int, dict[str, Observation]]:
    """By run and gauge name: the latest attempt by the gauge's current version, or else by its newest that has one."""
    query = Observation.objects.filter(run__in=list(run_ids))
    query = query.annotate(gauge_name=F("gauge_version__gauge__name"), current=F("gauge_version__gauge__current"))
    if version_ids is not None:
        query = query.filter(gauge_version__in=version_ids)
    found: dict[int, dict[str, Observation]] = defaultdict(dict)
    for observation in query.order_by("gauge_version", "attempt"):
        kept = found[observation.run_id].get(observation.gauge_name)
        outdated = observation.gauge_version_id != observation.current
        if not (outdated and kept and kept.gauge_version_id == observation.current):
            found[observation.run_id][observation.gauge_name] = observation
    return found


def observation_json(observation: Observation) -> dict[str, JSON]:
    return {
        "status": observation.outcome,
        "score": observation.score,
        "ok": observation.ok,
        "components": (observation.decision or {}).get("components"),
        "reason": observation.reason,
    }


def run_json(run: Run, observations: dict[str, Observation]) -> dict[str, JSON]:
    record = run.record()
    usage = {"input_tokens": run.input_tokens, "output_tokens": run.output_tokens, "cached_tokens": run.cached_tokens}
    return {
        "status": run.status,
        "input": record.input,
        "output": run.output,
        "facts": run.facts,
        "reference": record.reference,
        "meta": record.meta,
        "model": run.model,
        "usage": usage if any(count is not None for count in usage.values()) else None,
        "spend": run.spend,
        "latency_ms": run.latency_ms,
        "eligible": run.eligible,
        "error": run.error or None,
        "started_at": run.started_at.isoformat(),
        "observations": {name: observation_json(observation) for name, observation in observations.items()},
    }


def show_runs(runs: Collection[Run]) -> list[dict[str, JSON]]:
    """Runs by themselves, outside any evaluation. Select their programs and cases with them."""
    observations = latest_observations(run.pk for run in runs)
    return [
        {
            "id": run.pk,
            "external_id": run.external_id,
            "program": run.program_version.program.name,
            "program_version": run.program_version.number,
            "provenance": run.provenance,
            "scenario": run.scenario,
        }
        | run_json(run, observations[run.pk])
        for run in runs
    ]
