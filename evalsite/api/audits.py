"""Looking for a judge's defects. No score from an audit is stored."""

from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from evalsite.api.bodies import Body, Name
from runs.actions.audits import MOST_CASES, AuditDetails, audit_subject

router = Router(tags=["audits"])


class AuditRequest(Body):
    """A metric knows its paths. For an exec gauge, `candidate`, `source` and `reference` name them."""

    subject: Name = Field(description="A gauge, or a metric version as NAME@VERSION.")
    dataset: Name
    split: Name | None = None
    candidate: Name | None = None
    source: Name | None = None
    reference: Name | None = None
    limit: int = MOST_CASES


@router.post("/audit", response=AuditDetails)
def audit(request: HttpRequest, body: AuditRequest) -> AuditDetails:
    """As `evalsite audit --json` prints it."""
    return audit_subject(body.subject, **body.model_dump(exclude={"subject"})).details()
