"""Programs: their versions, declaring those that run no code here, and running one once."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api import shapes
from evalsite.api.bodies import Body, Name, Text, TomlTable
from evalsite.api.errors import blaming
from evalsite.api.paging import Listing, Page, Paging
from gauges.core.config import FieldType, ModelSettings, ProgramConfig
from gauges.core.config_file import validate
from gauges.core.jsontext import JSON
from gauges.models import Owner
from runs import models
from runs.actions import programs as actions
from runs.actions.sync import require_sync
from runs.live.calls import run_live
from runs.programs.versions import find_program
from runs.results.runs import show_runs

router = Router(tags=["programs"])


class ProgramVersion(shapes.Shape):
    number: int = Field(description="0 holds the runs that were made elsewhere.")
    kind: str
    fingerprint: str
    declaration: dict[str, Any]
    files: list[str]
    uses_model: bool | None
    created_at: str


class Program(shapes.Shape):
    name: str
    owner: Owner
    archived: bool
    current: ProgramVersion | None = Field(description="Null for a program that only sends live runs.")


class NewProgram(ModelSettings):
    """Give `prompt` and `model`, or `recorded`. Only evalsite.toml can declare a python or exec program."""

    name: Name
    model: Name | None = None
    prompt: Text | None = None
    system: Text | None = None
    reasoning_effort: Name | None = None
    extra: TomlTable = {}
    returns: dict[Name, FieldType] | None = None
    recorded: Name | None = Field(None, description="The case field that holds the outputs, such as meta.answer.")
    timeout: float = 300
    concurrency: int | None = None


class OneRun(Body):
    input: dict[str, Any]
    scenario: Name | None = None
    reference: Any = None


def _version_json(version: models.ProgramVersion) -> JSON:
    stated = {key: getattr(version, key) for key in ("number", "kind", "fingerprint", "declaration", "uses_model")}
    return stated | {"files": list(version.files), "created_at": version.created_at.isoformat()}


def _program_json(program: models.Program) -> JSON:
    current = program.current and _version_json(program.current)
    return {"name": program.name, "owner": program.owner, "archived": program.archived, "current": current}


@router.get("/programs", response=Page[Program])
def list_programs(request: HttpRequest, query: Query[Listing]) -> JSON:
    programs = models.Program.objects.filter(archived=query.archived)
    return query.each(programs.select_related("current").order_by("name"), _program_json)


@router.post("/programs", response={201: Program})
def declare_program(request: HttpRequest, body: NewProgram) -> JSON:
    """A program of that name that was declared here before gets a new version."""
    with blaming("prompt"):
        config = validate(ProgramConfig, body.model_dump(exclude={"name"}), "The program")
        return _program_json(actions.declare_program(body.name, config))


@router.get("/programs/{name}", response=Program)
def get_program(request: HttpRequest, name: str) -> JSON:
    return _program_json(find_program(name))


@router.get("/programs/{name}/versions", response=Page[ProgramVersion])
def list_program_versions(request: HttpRequest, name: str, query: Query[Paging]) -> JSON:
    """Newest first."""
    return query.each(find_program(name).versions.order_by("-number"), _version_json)


@router.post("/programs/{name}/run", response={201: shapes.Run})
def run_program(request: HttpRequest, name: str, body: OneRun) -> JSON:
    """One live run. The answer comes once the free gauges have scored it."""
    require_sync()
    return show_runs([run_live(program=name, **vars(body))])[0]


@router.post("/programs/{name}/archive", response=Program)
def archive_program(request: HttpRequest, name: str) -> JSON:
    """Its runs are kept, and declaring it again brings it back."""
    actions.archive_program(find_program(name))
    return _program_json(find_program(name))
