"""Try a text: one field for each path that a metric version reads."""

from contextlib import suppress
from typing import Any

from django import forms

from gauges.core.audit.target import placed
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, loads
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.definition import MetricDefinition, without_semantic
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from gauges.forms.typed_fields import CodeField
from gauges.models import MetricVersion


class TrialForm(forms.Form):
    """It calls no model, so a semantic factor is left out. Raises Refused if nothing else is left."""

    def __init__(self, *data: Any, metric: MetricVersion) -> None:
        super().__init__(*data)
        self.metric = MetricDefinition.model_validate(without_semantic(metric.definition))
        self.paths = {f"path{number}": path for number, path in enumerate(self.metric.paths)}
        self.fields |= {name: CodeField(rows=2, label=path) for name, path in self.paths.items()}

    def decide(self) -> dict[str, JSON]:
        record = Record()
        for name, path in self.paths.items():
            record = placed(record, path, typed_value(self.cleaned_data[name]))
        try:
            return Scorer(self.metric).decide(record)
        except (Unscorable, MissingPath) as fault:
            raise Refused(f"On a run this would be a judge error: {fault}") from None


def typed_value(text: str) -> JSON:
    """As in a table's cell, only a JSON list or object is more than text."""
    with suppress(ValueError):
        if isinstance(value := loads(text), list | dict):
            return value
    return text
