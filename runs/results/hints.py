"""What a gauge's page should say before anyone trusts its reading."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.db.models import Exists, OuterRef

from gauges.core import commands
from gauges.core.config_file import load_config
from gauges.core.decision import TOLERANCE
from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import ViaExec
from gauges.core.providers.client import ModelClient
from gauges.core.sandbox.launch import UNSANDBOXED
from gauges.models import Gauge
from gauges.selection import applies
from runs.models import Observation, Program
from runs.results.arrays.snapshot import Snapshot
from runs.results.estimates import require_cap
from runs.results.gauges import listed_gauges, pooled_reading
from runs.results.scopes import gauge_scope
from runs.results.selections import Part, Selection

MANY_RUNS = 100


@dataclass(frozen=True)
class Hint:
    """`urgent` says that the gauge cannot judge, or judges unsafely."""

    title: str
    text: str
    urgent: bool = False
    advice: Sequence[Advice] = ()


def gauge_hints(gauge: Gauge) -> list[Hint]:
    return [
        *_obstacles(gauge),
        *_blank_version(gauge),
        *_last_judgment(gauge),
        *_never_failed(gauge),
        *_about_the_judge(gauge),
    ]


def _obstacles(gauge: Gauge) -> Iterator[Hint]:
    """Found without a request to any provider."""
    try:
        config = load_config(settings.WORKSPACE)
        if isinstance(gauge.spec.judge, ViaExec):
            commands.require_allowed(gauge.spec.judge.command, config.exec_allow)
        if model := gauge.version.model:
            ModelClient(config).prepare_for(model)
            require_cap(config, 0, [gauge.version])
    except Refused as refusal:
        yield Hint("It cannot judge as things stand", refusal.message, urgent=True, advice=refusal.advice)


def _blank_version(gauge: Gauge) -> Iterator[Hint]:
    """A derived gauge gets a new version, and so loses its readings, when only an input was edited."""
    version, judged = gauge.version, Exists(Observation.objects.filter(gauge_version=OuterRef("pk")))
    last = gauge.versions.filter(judged).order_by("-number").first()
    if last is None or version.observations.exists():
        return
    inputs = [name for name, id in version.inputs.items() if last.inputs.get(name, id) != id]
    cause = f"It is a new version because its input {', '.join(inputs)} changed. " if inputs else ""
    yield Hint(
        f"Version {version.number} has no evidence yet",
        f"{cause}The earlier scores stay with version {last.number}.",
        advice=[Advice(Action.SCORE, "Score past runs", gauges=(gauge.name,))],
    )


def _last_judgment(gauge: Gauge) -> Iterator[Hint]:
    if gauge.version.kind != "exec":
        return
    latest = Observation.objects.filter(gauge_version=gauge.version).order_by("-id").values_list("evidence", flat=True)
    if any((evidence or {}).get("sandbox") == UNSANDBOXED for evidence in latest[:5]):
        text = "No sandbox works here and evalsite.toml allows that, so this judge ran with all of your own access."
        yield Hint("Unsandboxed", text, urgent=True)


def _never_failed(gauge: Gauge) -> Iterator[Hint]:
    if (bar := gauge.spec.bar) is None or gauge.built_in or bar.is_on_classes:
        return
    snapshot = Snapshot()
    reading = pooled_reading(snapshot, gauge)
    if reading.n < MANY_RUNS:
        return

    def all_clear(part: Part) -> bool:
        sample = snapshot.sample(gauge.version, part.rows, part.rows)
        values = (sample.ok == bar.wants if bar.field else sample.score)[sample.scored].astype(np.float64)
        margins = values - bar.threshold if bar.side == "at least" else bar.threshold - values
        return bool((margins >= -TOLERANCE).all())

    if all(
        part.kept(("all clear", bar), all_clear)
        for part in Selection(snapshot, gauge_scope(gauge), gauge.version).parts
    ):
        yield Hint(
            "This bar has never failed",
            f"Every one of {reading.n:,} runs clears it. A check that always holds tells programs apart no better "
            "than none: it belongs in a test suite.",
        )


def _about_the_judge(gauge: Gauge) -> Iterator[Hint]:
    if gauge.version.kind == "labels":
        yield Hint(
            "It gives no verdict in a comparison",
            "A label is looked up by scenario and ignores the output, so every program gets the same score. "
            "To label outputs, use the review page.",
        )
    if gauge.version.model is None:
        return
    checkable = [other for other in listed_gauges() if not (other.built_in or other.version.paid)]
    names = Program.objects.filter(archived=False).order_by("name").values_list("name", flat=True)
    if alone := [name for name in names if applies(gauge, name) and not any(applies(o, name) for o in checkable)]:
        yield Hint(
            "Only models judge " + ", ".join(alone),
            "A program can learn to please a model, so that is a target, not a measurement. "
            "Add a common check, a validator or review labels beside it.",
        )
