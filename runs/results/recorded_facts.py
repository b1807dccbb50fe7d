"""The facts that recorded programs hold, for a form to offer before any of them has been evaluated."""

from functools import lru_cache
from itertools import islice

from gauges.core.record import Record
from gauges.models import Blob
from runs.models import Program
from runs.programs.envelope import read_facts
from runs.programs.recorded import recorded_in

SAMPLED_RUNS, MOST_PROGRAMS = 20, 8


def recorded_facts(programs: list[str]) -> list[Record]:
    """Records with nothing but facts, of the first runs of the newest of these programs."""
    stored = Program.objects.filter(name__in=programs, archived=False, current__kind="recorded").order_by("-id")
    versions = [each.current for each in stored.select_related("current")[:MOST_PROGRAMS]]
    return [record for version in versions if version for record in _sample(tuple(version.files.items()))]


@lru_cache(maxsize=4 * MOST_PROGRAMS)
def _sample(digests: tuple[tuple[str, str], ...]) -> list[Record]:
    recorded = recorded_in(Blob.fetch(dict(digests)))
    runs = (run for its in (recorded.runs if recorded else {}).values() for run in its.values() if not run.error)
    named = ({name: value for name, value in run.facts.items() if name} for run in islice(runs, SAMPLED_RUNS))
    return [Record(facts=read_facts(facts)) for facts in named if facts]
