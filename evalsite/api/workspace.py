"""The workspace as a whole."""

import asyncio

from django.conf import settings
from django.http import HttpRequest
from ninja import Router
from pydantic import Field

from evalsite import __version__
from evalsite.api.shapes import Shape
from gauges.core.config_file import load_config
from gauges.core.jsontext import JSON
from gauges.core.providers import health
from gauges.core.sandbox.probe import detect
from runs.actions.sync import sync
from runs.models import Slot
from runs.results.workspace import live_workers

router = Router(tags=["workspace"])


class Synced(Shape):
    """With any `errors`, no declaration was stored."""

    changes: list[str]
    warnings: list[str]
    errors: list[str]


class Sandbox(Shape):
    name: str | None = Field(description="Null if none works, so that exec judges are refused.")
    reasons: dict[str, str] = Field(description="Why each other sandbox was rejected.")


class Status(Shape):
    version: str
    workers: dict[str, int] = Field(description="How many are alive, by queue.")
    unscored_live_runs: int
    sandbox: Sandbox


class Health(Shape):
    problem: str | None = Field(description="Null if the provider lists its models.")


@router.post("/sync", response=Synced)
def sync_workspace(request: HttpRequest, check: bool = False) -> JSON:
    """Load evalsite.toml and the *.gauges files, or with `check` only check them."""
    return vars(sync(check))


@router.get("/status", response=Status)
def status(request: HttpRequest) -> JSON:
    return {
        "version": __version__,
        "workers": live_workers(),
        "unscored_live_runs": Slot.objects.filter(evaluation=None, done=False).count(),
        "sandbox": vars(detect(load_config(settings.WORKSPACE).sandbox)),
    }


@router.post("/providers/{name}/check", response=Health)
def check_provider(request: HttpRequest, name: str) -> JSON:
    """Asks a provider of evalsite.toml for its list of models, which costs nothing."""
    return {"problem": asyncio.run(health.check(load_config(settings.WORKSPACE), name))}
