"""Declaring and archiving programs on the dashboard."""

from django.conf import settings

from gauges.core.config import ProgramConfig
from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.record import CASE_ROOTS
from gauges.database import writing
from gauges.models import Owner
from runs.datasets.cases import active_datasets
from runs.models import Program
from runs.programs.added_outputs import added_to as added_to
from runs.programs.prompt_slips import prompt_slips
from runs.programs.versions import draft_program, find_program, store_program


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


def slips_in(program: ProgramConfig) -> list[str]:
    """Warnings about a prompt, held against the inputs of all datasets."""
    datasets = active_datasets().select_related("current").order_by("-id")
    return prompt_slips(program, [path for each in datasets if each.current for path in each.current.fields])


def archive_program(program: Program) -> None:
    if program.owner == Owner.FILE:
        raise Refused(f"Program {program.name} is declared in evalsite.toml. Remove it there to archive it.")
    Program.objects.filter(pk=program.pk).update(archived=True)


def require_new_program(name: str) -> None:
    """Declaring a program again replaces it, so whoever means to add one asks this first."""
    if Program.objects.filter(name=name, owner=Owner.DASHBOARD, archived=False).exists():
        raise Refused(f"There is a program {name} already. Edit it, or take another name.", field="name")


def editable_kind(program: Program) -> str:
    if program.owner != Owner.DASHBOARD or program.current is None:
        raise Refused(f"Program {program.name} was not declared on the dashboard. Edit it in evalsite.toml.")
    return program.current.kind
