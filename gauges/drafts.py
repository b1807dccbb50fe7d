"""A gauge that is checked and frozen, but not stored yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gauges.core import judges
from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN, GaugeSpec, ViaCoerce
from gauges.core.jsontext import JSON, digest, fingerprint
from gauges.core.judges.contract import Frozen, Sources
from gauges.models import Gauge, Owner


@dataclass(frozen=True)
class GaugeDraft:
    spec: GaugeSpec
    frozen: Frozen
    owner: str
    file: str = ""
    uploads: Mapping[str, bytes] = field(default_factory=dict)

    def matches(self, gauge: Gauge) -> bool:
        uploads = {path: digest(content) for path, content in self.uploads.items()}
        return (self.spec, self.owner, uploads, False) == (gauge.spec, gauge.owner, gauge.uploads, gauge.archived)

    def fingerprint(self, inputs: Mapping[str, str]) -> str:
        """The version's identity, given its inputs'. Its name, scope, and bar's statistic and threshold stay out."""
        if judges.kind_of(self.spec) == judges.REVIEW:
            # No clause changes what a person's label says, and a new version would leave all of them behind.
            return fingerprint({"kind": judges.REVIEW})
        content: dict[str, JSON] = {
            "kind": judges.kind_of(self.spec),
            "definition": self.frozen.definition,
            "files": {path: digest(content) for path, content in self.frozen.files.items()},
            "inputs": inputs,
            "chance_field": self.spec.chance_field,
            "lower_is_better": self.spec.lower_is_better,
            "range": self.spec.range and [float(end) for end in self.spec.range],
            "timeout": float(self.spec.timeout),
        }
        return fingerprint(content)


def draft_gauge(spec: GaugeSpec, sources: Sources, *, owner: str, file: str = "", stored: Gauge | None) -> GaugeDraft:
    """Check one gauge by itself. `stored` is the gauge that has its name, if any."""
    require_unclaimed(stored, owner)
    frozen = judges.freeze(spec, sources)
    if stored and isinstance(spec.judge, ViaCoerce) and stored.spec.judge == spec.judge and not stored.archived:
        from gauges.core.judges.coerce import check_rebinding

        check_rebinding(spec, stored.version.definition, frozen.definition)
    return GaugeDraft(spec, frozen, owner, file, sources.uploads)


def require_unclaimed(stored: Gauge | None, owner: str) -> None:
    if stored and not stored.archived and {stored.owner, owner} == {Owner.FILE, Owner.DASHBOARD}:
        elsewhere = f"in {stored.file}: edit it there" if stored.file else "on the dashboard: archive it there first"
        raise Refused(f"Gauge {stored.name} is declared {elsewhere}, or take another name.", field="name")


def built_in_drafts() -> dict[str, GaugeDraft]:
    """The built-in gauges as they are when nobody puts a bar on them."""
    return {name: GaugeDraft(GaugeSpec(name, None), Frozen({"gauge": name}), Owner.PRODUCT) for name in BUILT_IN}
