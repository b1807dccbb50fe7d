"""A bundle on disk: JSON Lines with a header, a line for each case with its runs, and last a checksum."""

import gzip
import hashlib
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypeVar
from uuid import UUID

from pydantic import AfterValidator, AwareDatetime, Base64Bytes, BaseModel, ConfigDict, Field, ValidationError

from gauges.core.case import CaseData
from gauges.core.decision import StatusLabel
from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import MOST_REPEATS
from gauges.core.jsontext import JSON, dumps, loads, storable
from gauges.core.stated_steps import read_stored_steps
from runs.models.evaluations import MOST_RUNS

FORMAT, VERSION = "evalsite bundle", 1
LONGEST_LINE = 256 << 20

Text = Annotated[str, AfterValidator(storable)]
Count = Annotated[int, Field(ge=0, lt=2**63)]
Number = Annotated[float, Field(allow_inf_nan=False)]
Name = Annotated[str, Field(pattern=r"^[^\s\x00/]{1,201}$")]
Shape = TypeVar("Shape", bound=BaseModel)


class Bundled(BaseModel):
    """Built at first use, since every page and worker imports this module."""

    model_config = ConfigDict(defer_build=True)


class Tokens(Bundled):
    input_tokens: Count | None
    output_tokens: Count | None
    cached_tokens: Count | None
    spend: Number | None


class BundledObservation(Tokens):
    status: StatusLabel
    score: Number | None
    ok: bool | None
    reason: str
    decision: dict[str, Any] | None
    evidence: dict[str, Any] | None


class Fact(Bundled):
    name: str
    key: Any = None
    value: Any


class BundledRun(Tokens):
    repeat: int
    failed: bool
    eligible: bool
    started: Annotated[float, Field(ge=0, lt=1e11)]
    latency_ms: Number | None
    model: str | None
    error: str
    log: str
    facts: list[Fact]
    output: Any
    served_model: str | None = None
    thinking: str | None = None
    stated_steps: Annotated[list[Any] | None, AfterValidator(read_stored_steps)] = None
    step_spend: dict[str, Number] | None = None
    observations: dict[str, BundledObservation]


class BundledCase(Bundled):
    id: Text
    split: Text | None
    input: Any
    reference: Any
    meta: Any
    runs: list[BundledRun]

    @property
    def data(self) -> CaseData:
        return CaseData(self.id, self.split, self.input, self.reference, self.meta)


class BundledGauge(Bundled):
    """`in_force` is the declaration with the evaluation's bar. `metric` is the metric version's fingerprint."""

    name: Name
    fingerprint: str
    declaration: dict[str, Any]
    in_force: dict[str, Any]
    definition: dict[str, Any]
    files: dict[str, Base64Bytes]
    paths: list[str]
    model: Text | None
    metric: str | None


class BundledProgram(Bundled):
    """Its source stays behind: `declaration` only says what it was."""

    name: Name
    declaration: dict[str, Any]
    uses_model: bool | None
    is_variant: bool = False


class BundledEvaluation(Bundled):
    uid: UUID
    revision: Count
    split: Text | None
    limit: Annotated[int, Field(ge=1, lt=2**31)] | None
    repeats: Annotated[int, Field(ge=1, le=MOST_REPEATS)]
    seed: Annotated[int, Field(ge=-(2**53), le=2**53)]
    cases: Annotated[int, Field(ge=1, le=MOST_RUNS)]
    spend_cap: Number | None
    program_spend: Number
    judge_spend: Number
    unknown_calls: Count = 0
    assumed_spend: Number = 0
    protocol: dict[str, Any]
    observed: dict[str, Any]
    warnings: list[str]
    notes: list[str] = []
    created_at: AwareDatetime
    finished_at: AwareDatetime


class Header(Bundled):
    evaluation: BundledEvaluation
    program: BundledProgram
    gauges: list[BundledGauge]


def sealed_lines(header: dict[str, JSON], cases: Iterable[dict[str, JSON]]) -> Iterator[str]:
    """The checksum leaves the line ends out, since git may change them."""
    checksum = hashlib.sha256()
    for values in ([{"format": FORMAT, "version": VERSION} | header], cases):
        for line in map(dumps, values):
            checksum.update(line.encode())
            yield f"{line}\n"
    yield dumps({"sha256": checksum.hexdigest()}) + "\n"


def read_bundle(path: Path, name: str) -> tuple[Header, Iterator[BundledCase]]:
    """The cases end in a refusal if the file is not whole, so keep none until the last is read."""
    values = _values(path, name)
    return _shaped(Header, *next(values), name), (_shaped(BundledCase, *value, name) for value in values)


def damaged(name: str, problem: str) -> Refused:
    return Refused(f"The bundle {name} is damaged: {problem}. Export it again.", field="file")


def _shaped(shape: type[Shape], number: int, value: JSON, name: str) -> Shape:
    try:
        return shape.model_validate(value)
    except ValidationError as error:
        fault = error.errors()[0]
        raise damaged(name, f"line {number}, {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None


def _values(path: Path, name: str) -> Iterator[tuple[int, JSON]]:
    checksum, lines = hashlib.sha256(), enumerate(_lines(path, name), 1)
    foreign = Refused(f"{name} is not a bundle.", field="file", advice=[Advice(Action.EXPORT_BUNDLE, "Make one")])
    number = 0
    for number, line in lines:
        if number == 1 and FORMAT not in line[:40]:
            raise foreign
        try:
            value = loads(line)
        except ValueError:
            raise damaged(name, f"line {number} is cut short, or is not JSON") from None
        if number == 1 and not (isinstance(value, dict) and value.get("version") == VERSION):
            raise Refused(f"{name} is a bundle of another release's format. Upgrade evalsite.", field="file")
        if number > 1 and isinstance(value, dict) and "sha256" in value:
            if value["sha256"] != checksum.hexdigest() or next(lines, None):
                raise damaged(name, "its content does not match its checksum")
            return
        checksum.update(line.encode())
        yield number, value
    raise damaged(name, "it is cut short before its checksum") if number else foreign


def _lines(path: Path, name: str) -> Iterator[str]:
    opener: Any = gzip.open if name.lower().endswith(".gz") else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="replace") as file:
            while line := file.readline(LONGEST_LINE):
                if line := line.strip():
                    yield line
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise damaged(name, "it cannot be unpacked") from None
    except OSError as fault:
        raise Refused(f"{name} cannot be read: {fault.strerror}.", field="file") from None
