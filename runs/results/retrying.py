"""Whether attempting an evaluation's errors again could end otherwise, and so is worth offering."""

import re
from functools import partial

from gauges.core.decision import Status
from gauges.database import in_chunks, listed
from runs.models import Observation
from runs.results.arrays.frame import Frame

# The reasons that follow from the run and the gauge alone, as for a blank or missing reference. A derived gauge quotes
# its input's reason. A pattern that ran out of time may end in time on a quieter machine.
LASTING = re.compile(
    r"(Its input \S+ has no score: judge error\. )*"
    r"\S+ (cannot score this run: (?!the pattern )|names nothing on this run)"
)


def retry_may_help(frame: Frame, name: str) -> bool:
    """For one gauge. Recorded outputs would fail again, and nothing of a bundle runs here."""
    evaluation, reading = frame.evaluation, frame.reading(name)
    if evaluation.imported:
        return False
    if reading.program_errors and evaluation.makes_runs and not evaluation.replays:
        return True
    key = "errors may pass", frame.stamp(name)
    return bool(reading.judge_errors) and frame.remember(key, partial(_some_may_pass, frame, name))


def _some_may_pass(frame: Frame, name: str) -> bool:
    run_ids = frame.run_ids[frame.sample(name).status == int(Status.JUDGE_ERROR)]
    errors = Observation.objects.filter(gauge_version=frame.gauge(name).version, status=Status.JUDGE_ERROR)
    chunks = (errors.filter(run__in=listed(ids)) for ids in in_chunks(run_ids.tolist()))
    return any(not LASTING.match(reason) for chunk in chunks for reason in chunk.values_list("reason", flat=True))
