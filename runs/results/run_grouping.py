"""Grouping by what the runs did: a field of their output, or their result on a gauge.

Each run goes by its own value, so a case's repeats may fall into several groups.
"""

import hashlib
import json
import threading
from dataclasses import dataclass
from functools import lru_cache
from uuid import UUID

import numpy as np

from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN, number_text
from gauges.core.jsontext import JSON, canonical
from gauges.core.record import descend
from gauges.core.stats.sample import PENDING, Ints
from gauges.database import in_chunks, raw_rows
from runs.datasets.cases import find_field
from runs.evidence.excerpts import excerpt
from runs.models import Run
from runs.results.arrays.frame import Frame
from runs.results.arrays.table import take
from runs.results.failing import failing_scores, score_line, states_passes
from runs.results.grouping import RUN_PREFIX, Grouping, group_cases, is_run_path
from runs.results.paths import output_paths

LONGEST_VALUE, RUNS_PER_QUERY, PROBED_RUNS = 1000, 500, 5
# The groups of runs that have no value, with what is said of them. Only the first two arise for an output.
GAPS = {
    "pending": "still pending",
    "program_error": "with a program error",
    "judge_error": "where {} had a judge error",
    "skipped": "that {} skipped",
    "ineligible": "ineligible",
}
OUTPUT_GAPS = 2


@dataclass(frozen=True, eq=False)
class RunGrouping(Grouping):
    """The first `gaps` groups are those of GAPS. `gauge` is the one whose results make the rest, if any."""

    gaps: int
    gauge: str = ""

    def gap(self, group: int) -> str | None:
        return list(GAPS)[group] if group < self.gaps else None

    def full_label(self, group: int) -> str:
        gap = self.gap(group)
        return f"({gap.replace('_', ' ')})" if gap else super().full_label(group)

    def clause(self, group: int) -> str:
        """What follows a count of the group's runs in a sentence."""
        if gap := self.gap(group):
            return GAPS[gap].format(self.gauge)
        if (value := self.values[group]) is None:
            return f"with no {self.path}"
        if not self.gauge:
            return f"where {self.path} is {self.label(group)}"
        return f"where {self.gauge} {'' if value in ('passed', 'failed') else 'scored '}{value}"


def grouping_by(frame: Frame, path: str) -> Grouping:
    """A field of the cases comes first, since `output` is also short for `meta.output`."""
    if frame.evaluation.is_scoring or not is_run_path(path) or find_field(frame.evaluation.dataset, path):
        return group_cases(frame, path)
    root, _, rest = path.removeprefix(RUN_PREFIX).partition(".")
    return _by_gauge(frame, path, rest) if root == "gauge" else _by_output(frame, path, rest)


def run_fields(frame: Frame) -> list[str]:
    """The gauges and output fields to offer, the latter from a few runs."""
    gauges = [f"gauge.{name}" for name, use in frame.gauges.items() if name not in BUILT_IN or use.spec.bar]
    paths = gauges + _output_fields(frame)
    return [RUN_PREFIX + path if find_field(frame.evaluation.dataset, path) else path for path in paths]


def _completed(frame: Frame) -> Ints:
    """The slots whose run has an output."""
    return np.flatnonzero(~take(frame.snapshot.runs["failed"], frame.rows, True, bool))


def _output_fields(frame: Frame) -> list[str]:
    made = frame.run_ids[_completed(frame)]
    probed = tuple(made[:: len(made) // PROBED_RUNS + 1].tolist())

    def compute() -> list[str]:
        outputs = Run.objects.filter(id__in=probed).order_by("id").values_list("output", flat=True)
        return output_paths(outputs)

    return frame.remember(("output fields", frame.evaluation.uid, probed), compute)


def _by_gauge(frame: Frame, path: str, name: str) -> RunGrouping:
    if name not in frame.gauges:
        known = ", ".join(f"gauge.{each}" for each in frame.gauges)
        raise Refused(f"Evaluation {frame.evaluation.pk} has no {path}. It has: {known}.", field="group_by")
    key = (path, frame.stamp(name))

    def compute() -> RunGrouping:
        sample, spec = frame.sample(name), frame.gauge(name).spec
        values: list[JSON] = ["failed", "passed"]
        if not states_passes(sample):
            if (line := score_line(sample, spec)) is None:
                values = ["with no line to pass"] * 2
            else:
                sides = ("above", "at most") if spec.lower_is_better else ("below", "at least")
                values = [f"{side} {number_text(line)}" for side in sides]
        statuses = (PENDING, Status.PROGRAM_ERROR, Status.JUDGE_ERROR, Status.SKIPPED)
        kinds = [*map(sample.having, statuses), ~sample.eligible, failing_scores(sample, spec)[0]]
        of_slot = np.select(kinds, range(len(kinds)), len(kinds))
        return RunGrouping(path, [None] * len(GAPS) + values, of_slot, frame.unit, key, len(GAPS), name)

    return frame.remember(("grouping", key), compute)


def _by_output(frame: Frame, path: str, field: str) -> RunGrouping:
    evaluation = frame.evaluation
    key = (path, evaluation.uid, evaluation.revision)

    def compute() -> RunGrouping:
        of_slot, made = (frame.rows >= 0).astype(np.int64), _completed(frame)
        made = made[np.argsort(frame.run_ids[made])]
        read = _output_field(evaluation.uid, field)
        codes = read.codes(frame.run_ids[made])
        # Groups are numbered in the order of their first runs, so that a link to one outlasts the runs to come.
        present, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        if present.tolist() == [read.MISSING] and not evaluation.is_open:
            known = ", ".join(_output_fields(frame))
            raise Refused(f"No run of evaluation {evaluation.pk} has {path}. Its runs have: {known}.", field="group_by")
        order = np.argsort(first)
        of_slot[made] = OUTPUT_GAPS + np.argsort(order)[inverse]
        values = [None] * OUTPUT_GAPS + [read.values[code] for code in present[order].tolist()]
        return RunGrouping(path, values, of_slot, frame.unit, key, OUTPUT_GAPS)

    return frame.remember(("grouping", key), compute)


class _OutputField:
    """One field of an evaluation's outputs. An output never changes, so a page that polls reads each once."""

    MISSING = 0

    def __init__(self, field: str) -> None:
        self.values: list[JSON] = [None]
        self._field = field
        self._by_value: dict[bytes, int] = {_digest(canonical(None)): self.MISSING}
        self._by_run: dict[int, int] = {}
        self._lock = threading.Lock()

    def codes(self, run_ids: Ints) -> Ints:
        ids = run_ids.tolist()
        with self._lock:
            for chunk in in_chunks([id for id in ids if id not in self._by_run], RUNS_PER_QUERY):
                for rows in raw_rows(Run.objects.filter(id__in=chunk).values_list("id", "output"), chunk=50):
                    self._by_run |= {id: self._code(stored) for id, stored in rows}
            return np.array([self._by_run.get(id, self.MISSING) for id in ids], np.int64)

    def _code(self, stored: str | None) -> int:
        try:
            value = descend(json.loads(stored or "null"), self._field)
        except LookupError:
            return self.MISSING
        text = canonical(value)
        code = self._by_value.setdefault(_digest(text), len(self.values))
        if code == len(self.values):
            self.values.append(value if len(text) <= LONGEST_VALUE else excerpt(value))
        return code


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


@lru_cache(maxsize=4)
def _output_field(evaluation: UUID, field: str) -> _OutputField:
    return _OutputField(field)
