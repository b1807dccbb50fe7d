"""The readings that are stored with an evaluation, for lists. Workers need these and no other result."""

from gauges.core.jsontext import JSON
from runs.models import Evaluation
from runs.results.arrays.frame import Frame


def summary_of(evaluation: Evaluation) -> dict[str, JSON]:
    frame = Frame(evaluation)
    return {name: frame.reading(name).to_json() for name in frame.gauges}
