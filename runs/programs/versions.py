"""Storing programs and their versions."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from importlib import import_module
from types import ModuleType

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.config import Config, ProgramConfig
from gauges.core.config_file import check_name
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, digest, fingerprint, storable
from gauges.database import next_number, requires_writing, select
from gauges.models import Blob, Owner
from runs.models import Program, ProgramVersion
from runs.models.programs import CALLABLE, EXTERNAL
from runs.programs.callable import lives_elsewhere
from runs.programs.contract import Source

LIMITS = ("timeout", "concurrency")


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
        left_out = set(LIMITS)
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
    return Program.objects.filter(archived=False).exclude(current=None).exclude(current__kind=CALLABLE).order_by("name")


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
    if program.current.kind == CALLABLE:
        raise Refused(
            f"{lives_elsewhere(name)} Pass it to evaluate() there, or declare it in evalsite.toml.", field="program"
        )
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
    _follow_model(program, draft.config.model)
    program.current = version
    program.save(update_fields=["current"])
    return [f"Program {draft.name} is now at version {version.number}."]


def _follow_model(program: Program, model: str | None) -> None:
    """Declaring a model that was tried makes its variants the program, and the versions on the last model variants."""
    if not (model and program.versions.filter(variant_model=model).update(variant_model="")):
        return
    if program.current and (last := program.current.declaration.get("model")) != model:
        on_it = [each.pk for each in program.versions.filter(kind="prompt") if each.declaration["model"] == last]
        program.versions.filter(pk__in=on_it).update(variant_model=last or "")


@requires_writing
def external_version(name: str) -> ProgramVersion:
    """The version of the runs that a program made elsewhere; an unknown name is registered."""
    program, _ = Program.objects.get_or_create(name=name, defaults={"owner": Owner.PRODUCT})
    blank: dict[str, JSON] = {"fingerprint": fingerprint(EXTERNAL), "kind": EXTERNAL, "declaration": {}, "files": {}}
    version, _ = program.versions.get_or_create(number=0, defaults=blank)
    return version


@requires_writing
def external_version_ids(names: Collection[str]) -> dict[str, int]:
    """The id of each program's `external_version`."""
    tables = "runs_program program JOIN runs_programversion version ON version.program_id = program.id"
    known = dict(select(f"SELECT name, version.id FROM {tables} WHERE number = 0 AND name IN ({{}})", list(names)))
    return {name: known.get(name) or external_version(name).pk for name in names}
