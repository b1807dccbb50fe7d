"""One case of a dataset."""

from dataclasses import dataclass

from gauges.core.jsontext import JSON


@dataclass(frozen=True, slots=True)
class CaseData:
    """Its three parts are objects. Only a pinned run's may be other JSON, such as a text."""

    id: str
    split: str | None
    input: JSON
    reference: JSON
    meta: JSON

    def to_json(self) -> dict[str, JSON]:
        return {"id": self.id, "split": self.split, "input": self.input, "reference": self.reference, "meta": self.meta}
