"""What a gauge declares, whether in a file or in the form."""

from dataclasses import asdict, dataclass, replace
from typing import ClassVar, Literal, TypeAlias, get_args

from gauges.core.jsontext import JSON

DEFAULT_TIMEOUT = 60.0
MOST_REPEATS = 100
MACRO_F1 = "macro_f1"
PASS_ALL, PASS_ANY = "pass^", "pass@"


@dataclass(frozen=True)
class BuiltIn:
    unit: str
    lower_is_better: bool


BUILT_IN = {
    "std.spend": BuiltIn("USD", lower_is_better=True),
    "std.latency": BuiltIn("ms", lower_is_better=True),
    "std.tokens": BuiltIn("tokens", lower_is_better=True),
    "std.cache_hit": BuiltIn("", lower_is_better=False),
}


@dataclass(frozen=True)
class ViaExec:
    kind: ClassVar[str] = "exec"
    command: str
    streaming: bool = False


@dataclass(frozen=True)
class ViaLabels:
    kind: ClassVar[str] = "labels"
    file: str


@dataclass(frozen=True)
class ViaReview:
    """Labels that a person gives to single runs on the review page."""

    kind: ClassVar[str] = "review"


@dataclass(frozen=True)
class ViaMetric:
    kind: ClassVar[str] = "metric"
    name: str
    version: str


@dataclass(frozen=True)
class Argument:
    path: str
    name: str | None = None


@dataclass(frozen=True)
class ViaCoerce:
    kind: ClassVar[str] = "coerce"
    name: str
    arguments: tuple[Argument, ...]


@dataclass(frozen=True)
class ViaPrompt:
    kind: ClassVar[str] = "prompt"
    template: str
    model: str | None = None


@dataclass(frozen=True)
class ViaClaims:
    kind: ClassVar[str] = "claims"
    template: str
    model: str | None = None


@dataclass(frozen=True)
class Criterion:
    name: str
    text: str


@dataclass(frozen=True)
class ViaRubric:
    kind: ClassVar[str] = "rubric"
    template: str
    criteria: tuple[Criterion, ...]
    model: str | None = None


ViaTemplate: TypeAlias = ViaPrompt | ViaClaims | ViaRubric
Via: TypeAlias = ViaExec | ViaLabels | ViaReview | ViaMetric | ViaCoerce | ViaTemplate


@dataclass(frozen=True)
class Bar:
    """`statistic` is "P" (a chance bar, on `field`), "mean", "macro_f1", or a percentile such as "p90".

    A bar on repeats, such as "pass^4" or "pass@4", is a chance bar on the field "ok" too.
    """

    statistic: str
    side: Literal["at least", "at most"]
    threshold: float
    field: str | None = None

    @property
    def wants(self) -> bool:
        """The value of a chance bar's field that passes: under `P(toxic) at most`, false."""
        return self.side == "at least"

    @property
    def is_on_classes(self) -> bool:
        """Then its threshold says nothing of a single run."""
        return self.statistic == MACRO_F1

    @property
    def is_on_repeats(self) -> bool:
        return self.statistic.startswith((PASS_ALL, PASS_ANY))

    @property
    def repeats(self) -> int:
        """How many runs of a case it needs: the k of pass^k and pass@k."""
        return int(self.statistic[len(PASS_ALL) :]) if self.is_on_repeats else 1

    @property
    def percentile(self) -> int | None:
        return int(self.statistic[1:]) if self.statistic[1:].isdigit() else None

    @property
    def subject(self) -> str:
        return f"P({self.field})" if self.statistic == "P" else self.statistic

    @property
    def text(self) -> str:
        return f"{self.subject} {self.side} {number_text(self.threshold)}"


@dataclass(frozen=True)
class GaugeSpec:
    """`judge` is None only for a built-in gauge, which may declare nothing but a bar, `for` and `datasets`."""

    name: str
    judge: Via | None
    bar: Bar | None = None
    inputs: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    timeout: float = DEFAULT_TIMEOUT
    range: tuple[float, float] | None = None
    declares_lower: bool = False
    datasets: tuple[str, ...] = ()

    @property
    def chance_field(self) -> str | None:
        return self.bar.field if self.bar else None

    @property
    def bar_on_runs(self) -> Bar | None:
        """A bar on classes draws no line for a single run."""
        return None if self.bar and self.bar.is_on_classes else self.bar

    @property
    def lower_is_better(self) -> bool:
        if self.name in BUILT_IN:
            return BUILT_IN[self.name].lower_is_better
        return self.declares_lower or (self.bar is not None and self.bar.side == "at most")

    @property
    def unit(self) -> str:
        """Only a built-in gauge's is known."""
        return BUILT_IN[self.name].unit if self.name in BUILT_IN else ""

    def without_repeats(self) -> "GaugeSpec":
        """For runs that are no repeats of one another, such as live runs. A bar on repeats says nothing of them."""
        return self.without_bar() if self.bar and self.bar.is_on_repeats else self

    def without_bar(self) -> "GaugeSpec":
        """It keeps the direction that the bar gave it."""
        return replace(self, bar=None, declares_lower=self.lower_is_better and self.name not in BUILT_IN)


def number_text(number: float) -> str:
    """The shortest text that reads back as the same number: 800, not 800.0."""
    return repr(float(number)).removesuffix(".0")


def spec_to_json(spec: GaugeSpec) -> dict[str, JSON]:
    judge = spec.judge and asdict(spec.judge) | {"kind": spec.judge.kind}
    return asdict(spec) | {"judge": judge}


def spec_from_json(stored: dict[str, JSON]) -> GaugeSpec:
    values: dict[str, JSON] = {key: tuple(value) if isinstance(value, list) else value for key, value in stored.items()}
    bar, judge = values["bar"], values["judge"]
    values |= {"bar": bar and Bar(**bar), "judge": judge and _via_from_json(judge)}
    return GaugeSpec(**values)


def _via_from_json(stored: dict[str, JSON]) -> Via:
    values = {key: value for key, value in stored.items() if key != "kind"}
    if "arguments" in values:
        values["arguments"] = tuple(Argument(**argument) for argument in values["arguments"])
    if "criteria" in values:
        values["criteria"] = tuple(Criterion(**criterion) for criterion in values["criteria"])
    return next(via for via in get_args(Via) if via.kind == stored["kind"])(**values)
