"""Declaring and archiving gauges on the dashboard."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec
from gauges.core.graph import inputs_first
from gauges.core.jsontext import JSON, fingerprint, storable
from gauges.core.language import render
from gauges.database import writing
from gauges.drafts import GaugeDraft, built_in_drafts, draft_gauge
from gauges.gauge_versions import active_gauges, find_gauge, store_gauges, stored_sources
from gauges.models import Blob, Gauge, Owner
from runs.results.gauge_history import LONGEST_SHOWN_FILE, TextChange


@dataclass(frozen=True)
class DerivedChange:
    """A gauge that moves to `version` because an input does. One that `is_new` has no evidence."""

    gauge: str
    version: int
    is_new: bool


@dataclass(frozen=True)
class SavedGauge:
    gauge: Gauge
    was_declared: bool
    derived: list[DerivedChange]


class Outdated(Refused):
    """An edit began before the latest change to `gauge`, and would undo it."""

    def __init__(self, gauge: Gauge) -> None:
        super().__init__(f"Gauge {gauge.name} was changed after this edit began.")
        self.gauge = gauge


def stamp_of(gauge: Gauge) -> str:
    """Changes with all that an edit can overwrite."""
    return fingerprint([gauge.declaration, gauge.uploads, gauge.archived])


def require_new_name(name: str) -> None:
    """Declaring a gauge again replaces it, so whoever means to add one asks this first."""
    if active_gauges().filter(name=storable(name), owner=Owner.DASHBOARD).exists():
        raise Refused(f"There is a gauge {name} already. Edit it on its page, or take another name.", field="name")


def draft_from_page(
    spec: GaugeSpec, uploads: Mapping[str, bytes] | None = None, metric: dict[str, JSON] | None = None
) -> GaugeDraft:
    """Check a gauge from the form or the API against those stored. Without `uploads` it keeps those that it had.

    `metric` is the definition of the gauge's metric version, if that is not stored yet.
    """
    stored = Gauge.objects.select_related("current").filter(name=spec.name).first()
    if uploads is None:
        uploads = Blob.fetch(stored.uploads) if stored else {}
    draft = draft_gauge(spec, stored_sources(uploads, metric), owner=Owner.DASHBOARD, stored=stored)
    inputs_first({gauge.name: gauge.spec for gauge in active_gauges()} | {spec.name: spec})
    return draft


def declare_gauge(spec: GaugeSpec, uploads: Mapping[str, bytes] | None = None) -> Gauge:
    """Store a gauge from the form or the API. Gauges derived from it get a new version with it."""
    return save_gauge(spec, uploads).gauge


def save_gauge(
    spec: GaugeSpec, uploads: Mapping[str, bytes] | None = None, seen: Collection[str] | None = None
) -> SavedGauge:
    """`declare_gauge`, with what came of it. `seen` has the stamps of the states of the gauge that may be replaced."""
    draft = draft_from_page(spec, uploads)
    with writing():
        stored = Gauge.objects.filter(name=spec.name).first()
        if stored and seen is not None and stamp_of(stored) not in seen and not draft.matches(stored):
            raise Outdated(stored)
        derived = derived_changes(draft)
        store_gauges({spec.name: draft})
    return SavedGauge(find_gauge(spec.name), bool(stored and not stored.archived), derived)


def changes_to(gauge: Gauge, spec: GaugeSpec, uploads: Mapping[str, bytes]) -> list[TextChange]:
    """What declaring a stored gauge anew would change in its text and its uploads."""
    kept = Blob.fetch(gauge.uploads)
    changes = [TextChange("Its text", render(gauge.spec), render(spec))] if gauge.spec != spec else []
    for path in sorted({*kept, *uploads}):
        if (old := kept.get(path, b"")) != (new := uploads.get(path, b"")):
            changes.append(
                TextChange(path, *(each[:LONGEST_SHOWN_FILE].decode(errors="replace") for each in (old, new)))
            )
    return changes


def derived_changes(draft: GaugeDraft) -> list[DerivedChange]:
    """What declaring a gauge would do to those derived from it, however indirectly, each after its inputs."""
    gauges = {gauge.name: gauge for gauge in active_gauges()}
    specs = {name: gauge.spec for name, gauge in gauges.items()} | {draft.spec.name: draft.spec}
    before = {name: gauge.version.fingerprint for name, gauge in gauges.items()}
    after, changes = dict(before), []
    for name in inputs_first(specs):
        inputs = {source: after[source] for source in specs[name].inputs}
        if name == draft.spec.name:
            after[name] = draft.fingerprint(inputs)
        elif any(before[source] != after[source] for source in inputs):
            gauge = gauges[name]
            after[name] = GaugeDraft(gauge.spec, gauge.version.frozen(), gauge.owner).fingerprint(inputs)
            earlier = gauge.versions.filter(fingerprint=after[name]).first()
            changes.append(DerivedChange(name, earlier.number if earlier else gauge.versions.count() + 1, not earlier))
    return changes


def archive_gauge(gauge: Gauge) -> None:
    """Hide a gauge and keep its evidence. A built-in gauge only loses its bar. Declaring it again brings it back."""
    if gauge.owner == Owner.FILE:
        raise Refused(f"Gauge {gauge.name} is declared in {gauge.file}. Remove it there to archive it.")
    with writing():
        if gauge.built_in:
            store_gauges({gauge.name: built_in_drafts()[gauge.name]})
        elif users := [other.name for other in active_gauges() if gauge.name in other.spec.inputs]:
            raise Refused(f"Gauge {gauge.name} is an input of {', '.join(users)}.")
        else:
            Gauge.objects.filter(pk=gauge.pk).update(archived=True)


def require_editable(gauge: Gauge) -> None:
    if "@" in gauge.name:
        raise Refused(
            f"{gauge.name} is a metric version, which never changes. Declare a new version on the metric's page."
        )
    if not gauge.is_editable:
        raise Refused(f"Gauge {gauge.name} is declared in {gauge.file}. Edit it there.")


def saving_outcome(draft: GaugeDraft) -> str:
    """What declaring it would do to the versions of the gauge with its name. Empty if there is none."""
    spec = draft.spec
    if (stored := Gauge.objects.filter(name=spec.name).first()) is None:
        return ""
    inputs = {name: find_gauge(name).version.fingerprint for name in spec.inputs}
    same = stored.versions.filter(fingerprint=draft.fingerprint(inputs)).first()
    revived = f"This brings the archived gauge {spec.name} back. " if stored.archived else ""
    if same is None:
        return f"{revived}Saving makes version {stored.versions.count() + 1}. Earlier evidence stays with its version."
    verb = "keeps" if same.pk == stored.current_id else "returns to"
    return f"{revived}Saving {verb} version {same.number} and its evidence."
