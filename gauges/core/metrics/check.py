"""What every check is made of. Within an edition, a released check never changes."""

from typing import Annotated, ClassVar, TypeAlias

from pydantic import AfterValidator, Field

from gauges.core.config import Section
from gauges.core.jsontext import JSON
from gauges.core.metrics.text import Text, Texts, is_blank
from gauges.core.record import ROOTS

# The newest rules by which checks read an answer. A metric that names no edition has the first.
EDITION = 2
ROLES = ("candidate", "source", "reference")

# A value from 0 to 1, and what explains it.
Result: TypeAlias = tuple[float, str]
PASSED: Result = (1.0, "")


class Unscorable(Exception):
    """A check can say nothing about this run. That is a judge error, never a 0 or a pass."""


def check_path(path: str) -> str:
    if path.partition(".")[0] not in ROOTS or path.endswith("."):
        raise ValueError(f'"{path}" is not a path such as output.text; a path starts with one of {", ".join(ROOTS)}')
    return path


RecordPath: TypeAlias = Annotated[str, AfterValidator(check_path)]


class Check(Section):
    """A subclass's fields are its options, and the first line of its docstring is shown to users.

    It cannot work without the roles in `needs`, and reads those in `uses` if they are bound.
    """

    needs: ClassVar[tuple[str, ...]] = ()
    uses: ClassVar[tuple[str, ...]] = ()

    candidate: RecordPath = Field("", description="The path to judge, if not the metric's.")
    source: RecordPath = Field("", description="The path to the source, if not the metric's.")
    reference: RecordPath = Field("", description="The path to the reference, if not the metric's.")

    def measure(self, texts: Texts) -> Result:
        raise NotImplementedError

    def required_roles(self) -> tuple[str, ...]:
        return ("candidate", *self.needs)

    def paths(self) -> list[str]:
        return [path for role in (*self.required_roles(), *self.uses) if (path := getattr(self, role))]

    def filled_reference(self, texts: Texts) -> Text:
        reference = texts[self.reference]
        if is_blank(reference.value):
            raise Unscorable(f"{self.reference} is blank")
        return reference

    def right_answer(self, texts: Texts) -> JSON:
        """The answer that the reference stands for. Raises Unscorable and MissingPath."""
        return self.filled_reference(texts).value
