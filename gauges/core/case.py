"""One case of a dataset."""

from dataclasses import dataclass

from gauges.core.jsontext import JSON


@dataclass(frozen=True, slots=True)
class CaseData:
    id: str
    split: str | None
    input: dict[str, JSON]
    reference: dict[str, JSON]
    meta: dict[str, JSON]

    def to_json(self) -> dict[str, JSON]:
        return {"id": self.id, "split": self.split, "input": self.input, "reference": self.reference, "meta": self.meta}
