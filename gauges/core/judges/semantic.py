"""A metric's semantic factor: a model says which of a case's constraints the candidate upholds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from gauges.core.jsontext import JSON
from gauges.core.judges.model import Question, ask
from gauges.core.providers.structured import object_schema, require_fields, response_schema
from gauges.core.usage import Usage

if TYPE_CHECKING:
    from gauges.core.providers.client import ModelClient

_VERDICT = {"reason": "string", "upheld": "bool"}


@dataclass(frozen=True)
class Verdict:
    constraint: str
    upheld: bool
    reason: str


@dataclass(slots=True)
class ConstraintVerdicts:
    """One verdict for each constraint, in order; or none, with `error`."""

    verdicts: list[Verdict] = field(default_factory=list)
    error: str | None = None
    evidence: dict[str, JSON] = field(default_factory=dict)
    usage: Usage | None = None
    spend: float | None = None


async def check_constraints(
    models: "ModelClient", model: str, *, source: str | None, candidate: str, constraints: Sequence[str], timeout: float
) -> ConstraintVerdicts:
    """One call for all constraints, and none if there are none. Raises Unavailable."""
    if not constraints:
        return ConstraintVerdicts()
    # A key for each constraint lets the schema itself demand exactly one verdict apiece.
    keyed = {f"constraint_{number}": constraint for number, constraint in enumerate(constraints, 1)}
    values = ({} if source is None else {"source": source}) | {"candidate": candidate} | keyed
    text = "For each constraint, decide whether the candidate upholds it.\n\n"
    text += "\n".join(f"{name}: {{{{ {name} }}}}" for name in values)
    verdict = response_schema(_VERDICT)
    question = Question(
        text,
        values,
        dict.fromkeys(keyed, "object"),
        guidance='Each of these objects has "reason" (string) and "upheld" (boolean).',
        shape=verdict | {"schema": object_schema(dict.fromkeys(keyed, verdict["schema"]))},
    )
    answer = await ask(models, model, question, {}, timeout)
    result = ConstraintVerdicts([], answer.error, answer.evidence, answer.usage, answer.spend)
    if answer.error is None:
        try:
            require_fields(answer.found, question.fields)
            result.verdicts = [_verdict(constraint, answer.found[key]) for key, constraint in keyed.items()]
        except ValueError as fault:
            result.error = str(fault)
    return result


def _verdict(constraint: str, found: dict[str, JSON]) -> Verdict:
    require_fields(found, _VERDICT)
    return Verdict(constraint, found["upheld"], found["reason"])
