"""What judged an evaluation and is in none of the workspace's files, so that a fresh checkout would lack it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from gauges.core.config_file import to_toml
from gauges.core.gauge import BUILT_IN, GaugeSpec, ViaMetric
from gauges.core.jsontext import JSON
from gauges.core.language import render
from gauges.models import MetricVersion, Owner
from runs.models import Evaluation, EvaluationGauge


@dataclass(frozen=True)
class Unfiled:
    """`metrics` are definitions by name and version. `uploads` are the files that were given on a page."""

    gauges: list[GaugeSpec]
    metrics: dict[tuple[str, str], dict[str, JSON]]
    uploads: list[str]

    @property
    def names(self) -> list[str]:
        return [*(spec.name for spec in self.gauges), *map("@".join, self.metrics)]

    def lines(self) -> Iterator[str]:
        """The text that declares them."""
        if self.uploads:
            yield f"Save these from the gauge's page as files: {', '.join(self.uploads)}."
        if self.gauges:
            yield "Put this in a .gauges file:"
            yield from (render(spec).rstrip() for spec in self.gauges)
        if self.metrics:
            yield "Add this to evalsite.toml:"
            yield from (to_toml(("metrics", *key), definition).rstrip() for key, definition in self.metrics.items())


def unfiled_in(evaluation: Evaluation) -> Unfiled:
    """A check is not among them, since `--check` makes it again anywhere."""
    uses = evaluation.gauges.select_related("version__gauge", "version__metric")
    return unfiled(use for use in uses if not use.version.gauge.is_check)


def unfiled(uses: Iterable[EvaluationGauge]) -> Unfiled:
    found = Unfiled([], {}, [])
    in_file = MetricVersion.objects.filter(owner=Owner.FILE, archived=False)
    filed_metrics = set(in_file.values_list("name", "version"))
    for use in uses:
        version, spec, gauge = use.version, use.spec, use.version.gauge
        is_declared = bool(spec.bar) if spec.name in BUILT_IN else "@" not in spec.name
        if is_declared and (gauge.owner != Owner.FILE or gauge.archived):
            found.gauges.append(spec)
            found.uploads.extend(gauge.uploads)
        if isinstance(judge := spec.judge, ViaMetric) and (judge.name, judge.version) not in filed_metrics:
            found.metrics[judge.name, judge.version] = (version.metric or version).definition
    return found
