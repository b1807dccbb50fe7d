"""Storing gauges and their versions."""

from collections.abc import Mapping
from dataclasses import replace

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.config_file import load_config
from gauges.core.errors import NotFound
from gauges.core.gauge import BUILT_IN, GaugeSpec, ViaMetric, spec_from_json, spec_to_json
from gauges.core.graph import inputs_first
from gauges.core.jsontext import JSON, storable
from gauges.core.judges import kind_of
from gauges.core.judges.contract import Frozen, Sources
from gauges.database import next_number, requires_writing, writing
from gauges.drafts import GaugeDraft, built_in_drafts, draft_gauge, require_unclaimed
from gauges.metric_versions import find_metric
from gauges.models import Blob, Gauge, GaugeVersion, MetricVersion, Owner


def active_gauges() -> QuerySet[Gauge]:
    return Gauge.objects.filter(archived=False).select_related("current").order_by("name")


def find_gauge(name: str, field: str = "gauges") -> Gauge:
    """The gauge of that name, even if it is archived."""
    if found := Gauge.objects.select_related("current__metric").filter(name=storable(name)).first():
        return found
    known = ", ".join(active_gauges().values_list("name", flat=True))
    raise NotFound(f"There is no gauge {name}. The gauges are: {known}.", field=field)


def stored_sources(uploads: Mapping[str, bytes] | None = None, metric: dict[str, JSON] | None = None) -> Sources:
    return Sources(
        settings.WORKSPACE,
        load_config(settings.WORKSPACE),
        lambda name, version: metric or find_metric(f"{name}@{version}").definition,
        uploads or {},
    )


def metric_gauge(key: str) -> Gauge:
    """The gauge through which `--metric` reports a metric version. It scores only when it is asked for."""
    metric = find_metric(key)
    spec = GaugeSpec(metric.key, ViaMetric(metric.name, metric.version))
    draft = draft_gauge(spec, stored_sources(), owner=Owner.PRODUCT, stored=None)
    with writing():
        return _store(draft, {})[0]


def add_built_in() -> None:
    with writing():
        stored = set(Gauge.objects.filter(name__in=BUILT_IN).values_list("name", flat=True))
        store_gauges({name: draft for name, draft in built_in_drafts().items() if name not in stored})


@requires_writing
def store_gauges(drafts: Mapping[str, GaugeDraft]) -> list[str]:
    """Returns a sentence for each gauge whose version changed."""
    gauges = {gauge.name: gauge for gauge in active_gauges()}
    specs = {name: gauge.spec for name, gauge in gauges.items()} | {name: draft.spec for name, draft in drafts.items()}
    changes = []
    for name in inputs_first(specs):
        inputs = {source: gauges[source].version for source in specs[name].inputs}
        draft = drafts.get(name)
        if draft is None and gauges[name].version.inputs != {source: kept.pk for source, kept in inputs.items()}:
            derived = gauges[name]
            draft = GaugeDraft(derived.spec, derived.version.frozen(), derived.owner, derived.file)
            draft = replace(draft, uploads=Blob.fetch(derived.uploads))
        if draft:
            # The other owner may have taken the name since the draft was checked.
            require_unclaimed(gauges.get(name), draft.owner)
            gauges[name], changed = _store(draft, inputs)
            if changed and name not in BUILT_IN:
                changes.append(f"Gauge {name} is now at version {gauges[name].version.number}.")
    return changes


def _store(draft: GaugeDraft, inputs: Mapping[str, GaugeVersion]) -> tuple[Gauge, bool]:
    spec = draft.spec
    stated = {
        "owner": draft.owner,
        "file": draft.file,
        "declaration": spec_to_json(spec),
        "uploads": Blob.keep(draft.uploads),
        "archived": False,
    }
    gauge, _ = Gauge.objects.update_or_create(name=spec.name, defaults=stated)
    identity = draft.fingerprint({name: version.fingerprint for name, version in inputs.items()})
    metric = find_metric(f"{spec.judge.name}@{spec.judge.version}") if isinstance(spec.judge, ViaMetric) else None
    if metric:
        # A bundle may have brought this version before its metric was declared here.
        gauge.versions.filter(fingerprint=identity, metric=None).update(metric=metric)
    version = gauge.versions.filter(fingerprint=identity).first() or add_version(
        gauge, gauge.declaration, draft.frozen, identity, inputs, metric
    )
    changed = gauge.current_id != version.pk
    gauge.current = version
    if changed:
        gauge.save(update_fields=["current"])
    return gauge, changed


@requires_writing
def add_version(
    gauge: Gauge,
    declaration: dict[str, JSON],
    frozen: Frozen,
    fingerprint: str,
    inputs: Mapping[str, GaugeVersion],
    metric: MetricVersion | None,
) -> GaugeVersion:
    """The gauge's next one, which this does not make current."""
    return gauge.versions.create(
        number=next_number(gauge.versions.all()),
        fingerprint=fingerprint,
        kind=kind_of(spec_from_json(declaration)),
        declaration=declaration,
        definition=frozen.definition,
        files=Blob.keep(frozen.files),
        paths=frozen.paths,
        inputs={name: version.pk for name, version in inputs.items()},
        model=frozen.model,
        paid=frozen.model is not None or any(version.paid for version in inputs.values()),
        metric=metric,
    )
