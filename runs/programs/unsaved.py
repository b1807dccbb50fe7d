"""A playground's draft in the form of a program version, for the code that runs and prices those."""

from django.utils import timezone

from gauges.core.config import Config, ProgramConfig
from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from runs.models import Program, ProgramVersion
from runs.programs.versions import draft_program

NO_ID = -1


def unsaved_version(program: Program, declaration: dict[str, JSON], config: Config) -> ProgramVersion:
    """Checks the draft. The version passes for one that is stored this moment, and must never be saved."""
    if not (declaration.get("prompt") or declaration.get("messages")):
        raise Refused("Write a prompt, or name a conversation.", field="prompt")
    # With a prompt, any other kind of program is refused here.
    draft = draft_program(program.name, validate(ProgramConfig, declaration, "The draft"), config)
    return ProgramVersion(
        pk=NO_ID,
        program=program,
        number=0,
        fingerprint=draft.fingerprint,
        kind=draft.config.kind,
        declaration=draft.declaration,
        files={},
        uses_model=True,
        created_at=timezone.now(),
    )
