"""The API's answers as objects. Each keeps the whole answer in `raw`."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

from evalsite.client import display
from evalsite.client.rows import Row, Runs, as_frame, worst_cases
from evalsite.client.transport import ClientError


@dataclass(frozen=True)
class _Result:
    raw: dict[str, Any] = field(repr=False)

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Self:
        return cls(**{part.name: _convert(part.name, raw.get(part.name), cls) for part in fields(cls)} | {"raw": raw})


@dataclass(frozen=True)
class Bar(_Result):
    text: str
    value: float | None
    state: Literal["established", "met", "missed", "incomplete"]

    @property
    def holds(self) -> bool:
        return self.state in ("established", "met")


@dataclass(frozen=True)
class Reading(_Result):
    version: str
    n: int
    live: int
    regen: int
    cases: int
    mean: float | None
    interval: tuple[float, float] | None
    passes: int | None
    p50: float | None
    p90: float | None
    program_errors: int
    judge_errors: int
    skipped: int
    ineligible: int
    bar: Bar | None
    by_provenance: "dict[str, Reading]"
    standings: "list[Standing]"
    classes: dict[str, Any] | None = None
    pass_all: dict[str, Any] | None = None
    pass_any: dict[str, Any] | None = None


@dataclass(frozen=True)
class Standing(_Result):
    """A gauge's reading for one program: in its latest evaluation on a dataset and split, or on its live runs."""

    program: str
    provenance: Literal["live", "regen"]
    evaluation: int | None
    dataset: str | None
    split: str | None
    reading: Reading


@dataclass(frozen=True)
class Group(_Result):
    value: Any
    cases: int
    gauges: dict[str, Reading]
    label: str
    gap: str | None
    runs: int
    failed: dict[str, int]


@dataclass(frozen=True)
class Evaluation(_Result):
    id: int
    status: Literal["queued", "running", "paused", "finished", "cancelled", "failed"]
    cases: int
    repeats: int
    protocol: dict[str, Any]
    gauges: dict[str, Reading]
    groups: list[Group]

    @property
    def bars(self) -> dict[str, Bar]:
        return {name: reading.bar for name, reading in self.gauges.items() if reading.bar}

    @property
    def bars_hold(self) -> bool:
        """It finished, and no bar is missed or incomplete."""
        return self.status == "finished" and all(bar.holds for bar in self.bars.values())

    @property
    def bars_established(self) -> bool:
        return self.status == "finished" and all(bar.state == "established" for bar in self.bars.values())

    def assert_bars(self, *, established: bool = False) -> None:
        """Raise AssertionError, with the worst cases, unless it finished, has a bar, and all its bars hold."""
        __tracebackhide__ = True
        if failure := display.bar_failure(self, established=established):
            raise AssertionError(failure)

    def rows(self) -> list[Row]:
        """A dict for each run, in the dataset's order, as GET /evaluations/ID/runs gives it."""
        return list(self._runs.read())

    def worst(self, gauge: str) -> list[Row]:
        """The worst run of each case that failed on a gauge or has an error, the worst first."""
        reading = self.gauges[gauge]
        is_lower = reading.raw.get("lower_is_better", False)
        return worst_cases(self._runs, gauge, lower_is_better=is_lower, unjudged=bool(reading.judge_errors))

    def to_pandas(self) -> Any:
        """A DataFrame of the runs, with columns such as `input.text`, `output` and `equals.score`."""
        return as_frame(self.rows(), [name for name in self.gauges if not name.startswith("std.")])

    def with_runs(self, runs: Runs) -> Self:
        """They are no field, so that two readings of one evaluation stay equal, and `asdict` stays JSON."""
        vars(self)["_source"] = runs
        return self

    @property
    def _runs(self) -> Runs:
        if "_source" not in vars(self):
            raise ClientError(f"This copy of evaluation {self.id} has no runs. Read it with Client().read({self.id}).")
        return vars(self)["_source"]

    def __str__(self) -> str:
        return display.as_text(self)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))

    def _repr_html_(self) -> str:
        return display.as_html(self)


@dataclass(frozen=True)
class Difference(_Result):
    verdict: Literal["improvement", "regression", "undecided"]
    delta: float | None
    interval: tuple[float, float] | None
    p_value: float | None
    p_better: float | None
    pairs: int
    wins: int
    losses: int
    ties: int
    drift_measured: bool
    withheld: str | None
    program_errors: dict[str, int]
    verdict_without_errors: Literal["improvement", "regression", "undecided"]
    classes: dict[str, Any] | None = None


@dataclass(frozen=True)
class Comparison(_Result):
    """If the two are not `comparable`, `differences` names the parts of the protocol that differ."""

    comparable: bool
    differences: list[dict[str, Any]]
    gauges: dict[str, Difference]


@dataclass(frozen=True)
class RunStep(_Result):
    id: str
    parent: str | None
    kind: Literal["model", "tool", "retrieval", "other"]
    name: str
    input: Any
    output: Any
    error: str | None
    started_at: str | None
    latency_ms: float | None
    model: str | None
    usage: dict[str, int | None] | None


@dataclass(frozen=True)
class Run(_Result):
    id: int
    program: str
    provenance: Literal["live", "regen"]
    scenario: str | None
    status: Literal["completed", "failed"]
    input: Any
    output: Any
    error: str | None
    latency_ms: float | None
    model: str | None
    usage: dict[str, int | None] | None
    spend: float | None
    observations: dict[str, Any]
    steps: list[RunStep]
    expired: bool = False


def _convert(name: str, value: Any, owner: type) -> Any:
    match name:
        case "interval":
            return value and tuple(value)
        case "bar":
            return value and Bar.from_json(value)
        case "groups":
            return [Group.from_json(group) for group in value or []]
        case "steps":
            return [RunStep.from_json(step) for step in value or []]
        case "standings":
            return [Standing.from_json(standing) for standing in value or []]
        case "reading":
            return Reading.from_json(value)
        case "gauges" | "by_provenance":
            result = Difference if owner is Comparison else Reading
            return {key: result.from_json(item) for key, item in (value or {}).items()}
    return value
