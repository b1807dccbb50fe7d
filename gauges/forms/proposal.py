"""A gauge as a form holds it, before it is stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from gauges.common_checks import CommonCheck, declare_checked_gauge
from gauges.core import language
from gauges.core.gauge import (
    GaugeSpec,
)
from gauges.core.jsontext import JSON
from gauges.declaring import declare_gauge, draft_from_page
from gauges.drafts import GaugeDraft
from gauges.models import Gauge

UNNAMED = "my_gauge"


@dataclass(frozen=True)
class Proposal:
    """What a form would declare. `check` is the metric version behind a common check."""

    spec: GaugeSpec
    uploads: Mapping[str, bytes] = field(default_factory=dict)
    check: CommonCheck | None = None

    @property
    def text(self) -> str:
        return language.render(self.spec)

    @property
    def metric(self) -> dict[str, JSON] | None:
        return self.check.definition if self.check else None

    def draft(self) -> GaugeDraft:
        return draft_from_page(self.spec, self.uploads, self.metric)

    def declare(self) -> Gauge:
        return declare_checked_gauge(self.spec, self.check) if self.check else declare_gauge(self.spec, self.uploads)
