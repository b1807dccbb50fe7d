"""A prompt program on another model: a version of that program which does not become its current one."""

from django.conf import settings

from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.database import next_number, requires_writing
from runs.models import ProgramVersion
from runs.programs.launch import config_of
from runs.programs.versions import LIMITS, draft_program

# The id of a version that is only planned. No run or evaluation has it.
UNSTORED = 0
LONGEST_MODEL = 200


def on_model(declared: ProgramVersion, model: str | None) -> ProgramVersion:
    """The version that differs from a program's current one by its model alone. It stores nothing."""
    program, config = declared.program, config_of(declared)
    if model is None:
        return declared
    if config.kind != "prompt":
        problem = f"Only a prompt program can be given another model, and {program.name} is of kind {config.kind}."
        raise Refused(problem, field="model")
    if (model := model.strip()) == config.model:
        return declared
    if len(model) > LONGEST_MODEL or storable(model) != model or not model.isprintable():
        raise Refused(f"A model's name is one line of at most {LONGEST_MODEL} characters.", field="model")
    varied = config.model_copy(update={"model": model, "provider": None})
    draft = draft_program(program.name, varied, load_config(settings.WORKSPACE))
    version = program.versions.filter(fingerprint=draft.fingerprint).first() or ProgramVersion(
        pk=UNSTORED,
        program=program,
        number=program.versions.latest("number").number + 1,
        fingerprint=draft.fingerprint,
        kind=config.kind,
        declaration=draft.declaration,
        files={},
        uses_model=True,
    )
    version.variant_model = model
    return version


def is_as_declared(version: ProgramVersion) -> bool:
    """Whether it is its program's current version, or that on another model."""
    current = version.program.current
    if not (version.variant_model and current):
        return version == current
    keys = {*version.declaration, *current.declaration} - {"model", "provider", *LIMITS}
    return all(version.declaration.get(key) == current.declaration.get(key) for key in keys)


@requires_writing
def store_variant(planned: ProgramVersion) -> ProgramVersion:
    """Store what `on_model` gave. Equal content keeps its version."""
    program = planned.program
    same = program.versions.filter(fingerprint=planned.fingerprint)
    if same.exists():
        same.exclude(program__current__fingerprint=planned.fingerprint).update(variant_model=planned.variant_model)
        return same.get()
    parts = ("fingerprint", "kind", "declaration", "files", "uses_model", "variant_model")
    content = {part: getattr(planned, part) for part in parts}
    return program.versions.create(number=next_number(program.versions.all()), **content)
