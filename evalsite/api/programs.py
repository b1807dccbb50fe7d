"""Programs: their versions, declaring those that run no code here, and running one once."""

from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import Field

from evalsite.api.bodies import Body, Name, Text, TomlTable
from evalsite.api.errors import blaming
from evalsite.api.queries import Page, Paging, Shelved
from gauges.core.config import FieldType, ModelSettings, ProgramConfig
from gauges.core.config_file import validate
from gauges.core.jsontext import fields_of
from runs.actions import programs as actions
from runs.actions.runs import run_live
from runs.results import programs as results
from runs.results.programs import ProgramEntry, ProgramVersionEntry, find_program, program_entry
from runs.results.runs import WholeRun, whole_run

router = Router(tags=["programs"])


class PromptSettings(ModelSettings):
    model: Name | None = None
    prompt: Text | None = None
    system: Text | None = None
    messages: Name | None = Field(None, description="The path of a conversation to send, such as input.messages.")
    tools: list[TomlTable] | Name | None = Field(None, description="The tools to offer, or their path in the input.")
    reasoning_effort: Name | None = None
    extra: TomlTable = {}
    returns: dict[Name, FieldType] | None = None


class NewProgram(PromptSettings):
    """Give `model` with `prompt` or `messages`, or give `recorded`. A python or exec program needs evalsite.toml."""

    name: Name
    recorded: Name | None = Field(None, description="The case field that holds the outputs, such as meta.answer.")
    timeout: float = 300
    concurrency: int | None = None


@dataclass(frozen=True)
class DeclaredProgram(ProgramEntry):
    """`warnings` are about a prompt, such as one with {ticket} for {{ input.ticket }}."""

    warnings: list[str]


class OneRun(Body):
    input: dict[str, Any]
    scenario: Name | None = None
    reference: Any = None


@router.get("/programs", response=Page[ProgramEntry])
def list_programs(request: HttpRequest, query: Query[Shelved]) -> Page[ProgramEntry]:
    return query.page(results.list_programs(query.archived).map(program_entry))


@router.post("/programs", response={201: DeclaredProgram})
def declare_program(request: HttpRequest, body: NewProgram) -> DeclaredProgram:
    """A program of that name that was declared here before gets a new version."""
    with blaming("prompt"):
        config = validate(ProgramConfig, body.model_dump(exclude={"name"}), "The program")
        entry = program_entry(actions.declare_program(body.name, config))
    return DeclaredProgram(**fields_of(entry), warnings=actions.slips_in(config))


@router.get("/programs/{name}", response=ProgramEntry)
def get_program(request: HttpRequest, name: str) -> ProgramEntry:
    return program_entry(find_program(name))


@router.get("/programs/{name}/versions", response=Page[ProgramVersionEntry])
def list_program_versions(request: HttpRequest, name: str, query: Query[Paging]) -> Page[ProgramVersionEntry]:
    """Newest first."""
    return query.page(results.list_program_versions(find_program(name)).map(results.program_version_entry))


@router.post("/programs/{name}/run", response={201: WholeRun})
def run_program(request: HttpRequest, name: str, body: OneRun) -> WholeRun:
    """One live run. The answer comes once the free gauges have scored it."""
    return whole_run(run_live(program=name, **vars(body)))


@router.post("/programs/{name}/archive", response=ProgramEntry)
def archive_program(request: HttpRequest, name: str) -> ProgramEntry:
    """Its runs are kept, and declaring it again brings it back."""
    actions.archive_program(find_program(name))
    return program_entry(find_program(name))
