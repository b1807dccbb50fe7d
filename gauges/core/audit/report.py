"""What an audit found, and how much of it the judge could score."""

from dataclasses import dataclass

from gauges.core.wording import counted


@dataclass(frozen=True)
class Example:
    """`probe` is the output that was made for this case."""

    case: str
    source: str | None
    reference: str
    probe: str
    score: float
    reference_score: float | None


@dataclass(frozen=True)
class Finding:
    """`score` is the probe's mean over these cases."""

    kind: str
    probe: str
    text: str
    cases: list[str]
    score: float
    example: Example


@dataclass(frozen=True)
class Report:
    """`cases` counts those probed. `scored`, `errors` and `skipped` count probes; `error` is the first one's reason."""

    findings: list[Finding]
    probes: dict[str, float]
    cases: int
    without_reference: int
    scored: int
    errors: int
    skipped: int
    error: str | None

    @property
    def sentence(self) -> str:
        if self.scored:
            found = counted(len(self.findings), "finding") if self.findings else "No findings"
            parts = [f"{found} from {counted(self.scored, 'scored probe')} on {counted(self.cases, 'case')}."]
        else:
            parts = ["The judge scored no probe, so this audit shows nothing."]
        if self.without_reference:
            parts.append(f"{counted(self.without_reference, 'case')} had no reference to probe with.")
        if self.skipped:
            parts.append(f"The judge skipped {counted(self.skipped, 'probe')}.")
        if self.errors:
            parts.append(f"The judge failed on {counted(self.errors, 'probe')}, first with: {self.error}")
        return " ".join(parts)
