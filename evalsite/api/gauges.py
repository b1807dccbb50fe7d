"""Gauges: their readings and declarations."""

from django.http import HttpRequest
from ninja import Router

from evalsite.api import shapes
from gauges.core.jsontext import JSON
from runs.evidence.readings import gauge_readings

router = Router(tags=["gauges"])


@router.get("/gauges", response=dict[str, shapes.Reading])
def read_gauges(request: HttpRequest, program: str | None = None) -> JSON:
    """Each gauge's reading, by name, as `evalsite gauges --json` prints it."""
    return {name: reading.to_json() for name, reading in gauge_readings(program).items()}
