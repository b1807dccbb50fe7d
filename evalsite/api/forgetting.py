"""Forgetting live runs."""

from django.http import HttpRequest
from ninja import Router
from pydantic import Field, StrictBool, StrictInt

from evalsite.api.bodies import Body, Name
from gauges.core.jsontext import as_text
from gauges.core.selection import full_path, parse_cutoff, parse_where
from runs.actions import forgetting as actions
from runs.actions.forgetting import ForgetDetails
from runs.results.forgetting import MOST_NAMED, ForgetRequest

router = Router(tags=["runs"])


class ForgetBody(Body):
    """An empty `runs` or `where` is refused, since it would narrow nothing."""

    runs: list[StrictInt | Name] | None = Field(
        None, min_length=1, max_length=MOST_NAMED, description="Numbers, or senders' ids: `id:1093` if all digits."
    )
    where: dict[Name, StrictBool | StrictInt | Name] | None = Field(
        None, min_length=1, description='Such as {"meta.user": "u1"}.'
    )
    before: Name | None = Field(None, description="A day, a time (UTC by default) or a span such as 90d.")
    pins: bool = Field(False, description="Pinned runs too, with their versions of `pinned` and evaluations on those.")
    copies: bool = Field(False, description="Also delete the copies of the store that upgrades and restores kept.")
    counted: Name | None = Field(None, description="From an earlier answer: forget only what that one counted.")
    yes: StrictBool = Field(False, description="Without it the runs are only counted.")


@router.post("/forget", response=ForgetDetails)
def forget_runs(request: HttpRequest, body: ForgetBody) -> ForgetDetails:
    """Counts the live runs that meet all of `runs`, `where` and `before`. With `yes`, removes them for good."""
    where = [(_path(path), as_text(value)) for path, value in (body.where or {}).items()]
    before = None if body.before is None else parse_cutoff(body.before)
    wanted = ForgetRequest(body.runs or (), where, before, body.pins, body.copies, body.counted)
    return actions.forget(wanted) if body.yes else actions.count_forgettable(wanted)


def _path(key: str) -> str:
    """`parse_where` refuses an empty one, and would cut one that holds an equals sign."""
    parse_where(f"{key}=")
    return full_path(key)
