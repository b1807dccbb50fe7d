"""Storing programs and their versions."""

import os
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.config import Config, ProgramConfig
from gauges.core.config_file import check_name, load_config
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, digest, fingerprint
from gauges.core.record import CASE_ROOTS
from gauges.database import next_number, requires_writing, storable, writing
from gauges.models import Blob, Owner
from runs.models import Program, ProgramVersion
from runs.models.programs import EXTERNAL
from runs.programs.contract import Source


@dataclass(frozen=True)
class ProgramDraft:
    name: str
    config: ProgramConfig
    source: Source

    @property
    def declaration(self) -> dict[str, JSON]:
        return self.config.model_dump(exclude_defaults=True)

    @property
    def fingerprint(self) -> str:
        """Limits on running it stay out, and so does an interpreter's absolute path, which differs by machine."""
        left_out = {"timeout", "concurrency"}
        if os.path.isabs(self.config.interpreter or ""):
            left_out.add("interpreter")
        return fingerprint(
            {
                "config": {key: value for key, value in self.declaration.items() if key not in left_out},
                "files": {path: digest(content) for path, content in self.source.files.items()},
            }
        )


def kind_module(program: ProgramConfig) -> ModuleType:
    return import_module(f"runs.programs.{program.kind}")


def runnable_programs() -> QuerySet[Program]:
    return Program.objects.filter(archived=False).exclude(current=None).order_by("name")


def find_program(name: str) -> Program:
    if found := Program.objects.select_related("current").filter(name=storable(name)).first():
        return found
    known = ", ".join(Program.objects.filter(archived=False).order_by("name").values_list("name", flat=True))
    hint = f"The programs are: {known}." if known else f"Declare it in evalsite.toml, under [programs.{name}]."
    raise NotFound(f"There is no program {name}. {hint}", field="program")


def runnable_version(name: str) -> ProgramVersion:
    program = find_program(name)
    if program.archived:
        raise Refused(f"Program {name} is archived. Declare it again to run it.", field="program")
    if program.current is None:
        raise Refused(f"Program {name} only sends live runs. Declare it in evalsite.toml to run it.", field="program")
    program.current.program = program
    return program.current


def draft_program(name: str, program: ProgramConfig, config: Config) -> ProgramDraft:
    check_name(name, "program")
    return ProgramDraft(name, program, kind_module(program).freeze(program, settings.WORKSPACE, config))


def require_unclaimed(name: str, owner: Owner) -> None:
    other = Owner.DASHBOARD if owner == Owner.FILE else Owner.FILE
    if Program.objects.filter(name=name, owner=other, archived=False).exists():
        elsewhere = (
            "in evalsite.toml: edit it there" if other == Owner.FILE else "on the dashboard: archive it there first"
        )
        raise Refused(f"Program {name} is declared {elsewhere}, or take another name.", field="name")


def declare_program(name: str, program: ProgramConfig) -> Program:
    """A program from a page or the API. What executes on this machine is the operator's to declare."""
    if program.kind in ("python", "exec"):
        raise Refused(
            f"A {program.kind} program runs code here, so only evalsite.toml can declare it.", field=program.kind
        )
    if program.recorded is not None and program.recorded.partition(".")[0] not in CASE_ROOTS:
        raise Refused("Name the case field that holds the outputs, such as meta.answer.", field="recorded")
    draft = draft_program(name, program, load_config(settings.WORKSPACE))
    with writing():
        store_program(draft, Owner.DASHBOARD)
    return find_program(name)


def archive_program(program: Program) -> None:
    if program.owner == Owner.FILE:
        raise Refused(f"Program {program.name} is declared in evalsite.toml. Remove it there to archive it.")
    Program.objects.filter(pk=program.pk).update(archived=True)


@requires_writing
def store_program(draft: ProgramDraft, owner: Owner) -> list[str]:
    """Returns a sentence if the version changed."""
    require_unclaimed(draft.name, owner)
    stated = {"owner": owner, "declaration": draft.declaration, "archived": False}
    program, _ = Program.objects.update_or_create(name=draft.name, defaults=stated)
    version = program.versions.filter(fingerprint=draft.fingerprint).first() or program.versions.create(
        number=next_number(program.versions.all()),
        fingerprint=draft.fingerprint,
        kind=draft.config.kind,
        declaration=draft.declaration,
        files=Blob.keep(draft.source.files),
        uses_model=draft.source.uses_model,
    )
    if program.current_id == version.pk:
        return []
    program.current = version
    program.save(update_fields=["current"])
    return [f"Program {draft.name} is now at version {version.number}."]


@requires_writing
def external_version(name: str) -> ProgramVersion:
    """The version of the runs that a program made elsewhere; an unknown name is registered."""
    program, _ = Program.objects.get_or_create(name=name, defaults={"owner": Owner.PRODUCT})
    blank: dict[str, JSON] = {"fingerprint": fingerprint(EXTERNAL), "kind": EXTERNAL, "declaration": {}, "files": {}}
    version, _ = program.versions.get_or_create(number=0, defaults=blank)
    return version
