"""The workspace as a whole."""

from dataclasses import dataclass

from django.http import HttpRequest
from ninja import Router

from evalsite.webhook import send_test
from runs.actions import workspace
from runs.actions.sync import SyncReport, sync
from runs.reports.attention import Concern, concerns
from runs.results.overview import Overview
from runs.results.redaction import RedactionStatus, redaction_status
from runs.results.webhook import WebhookStatus, webhook_status
from runs.results.workspace import WorkspaceStatus, workspace_status

router = Router(tags=["workspace"])


@dataclass(frozen=True)
class Health:
    """`problem` is null if the provider lists its models, with those that were looked for."""

    problem: str | None


@router.post("/sync", response=SyncReport)
def sync_workspace(request: HttpRequest, check: bool = False) -> SyncReport:
    """Load evalsite.toml and the *.gauges files, or with `check` only check them."""
    return sync(check)


@router.get("/status", response=WorkspaceStatus)
def status(request: HttpRequest) -> WorkspaceStatus:
    return workspace_status()


@router.get("/redaction", response=RedactionStatus)
def redaction(request: HttpRequest) -> RedactionStatus:
    """What `[redact]` masks in the live runs that arrive now."""
    return redaction_status()


@router.get("/webhook", response=WebhookStatus)
def webhook(request: HttpRequest) -> WebhookStatus:
    """Whether alerts reach the webhook that evalsite.toml names."""
    return webhook_status()


@router.post("/webhook/test", response=WebhookStatus)
def test_webhook(request: HttpRequest) -> WebhookStatus:
    """Sends it a test message. The answer is 503 if that does not arrive."""
    send_test()
    return webhook_status()


@router.get("/attention", response=list[Concern])
def needs_attention(request: HttpRequest) -> list[Concern]:
    """What the overview lists: stopped work, missed bars, regressions against a baseline, and errors."""
    return concerns(Overview())


@router.post("/providers/{name}/check", response=Health)
def check_provider(request: HttpRequest, name: str, model: str | None = None) -> Health:
    """Asks a provider of evalsite.toml for its list of models, which costs nothing.

    The list must hold `model`, or without one, every model that the workspace asks of this provider.
    """
    return Health(workspace.check_provider(name, model))
