"""Warning before a run that its outputs will not have the shape of the references."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import cycle

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.audit.mismatch import ANY_REPLY, ANY_TEXT, shape_mismatches
from gauges.core.config import FieldType, ProgramConfig
from gauges.core.config_file import load_config
from gauges.core.jsontext import JSON
from gauges.core.record import Record
from gauges.core.steps import Step, new_step
from gauges.models import Blob, Gauge
from runs.models import Case, ProgramVersion, Run, Slot
from runs.programs.launch import config_of
from runs.programs.recorded import Recording

EXAMPLES = 50
# What may hold anything is left blank, which the test of shapes passes over.
STAND_INS: dict[FieldType, JSON] = {"string": ANY_TEXT, "bool": True, "int": 1, "float": 0.5, "list": [ANY_TEXT]}
ANY_STEPS = [new_step("1", "model", ANY_TEXT)]
ASKING_STEPS = [*ANY_STEPS, new_step("2", "tool", ANY_TEXT, parent="1")]


def shape_warnings(gauges: Iterable[Gauge], records: Sequence[Record]) -> list[str]:
    return [
        warning
        for gauge in gauges
        if gauge.version.metric
        for warning in shape_mismatches(gauge.name, gauge.version.metric.definition, records)
    ]


def stored_records(run_ids: Sequence[int]) -> list[Record]:
    return [
        run.record()
        for run in Run.objects.filter(id__in=run_ids[:EXAMPLES]).select_related("case", "stated").order_by("id")
    ]


def expected_records(program: ProgramVersion, cases: QuerySet[Case]) -> list[Record]:
    """Some of the cases, with outputs and steps like those that the program will give, where that can be known."""
    declared, blank = config_of(program), [Record.of_case(case.data) for case in cases[:EXAMPLES]]
    if declared.recorded is not None:
        recording = Recording(declared, Blob.fetch(program.files), load_config(settings.WORKSPACE))
        return [recording.play(record).added_to(record) for record in blank]
    steps = ANY_STEPS if declared.tools is None else ASKING_STEPS
    if earlier := _earlier_outputs(program, steps):
        same = [replace(Record.of_case(case.data), **earlier[case.key]) for case in cases.filter(key__in=list(earlier))]
        return same or [replace(record, **made) for record, made in zip(blank, cycle(earlier.values()))]
    output = _declared_output(declared)
    return [replace(record, output=output, stated_steps=steps) for record in blank]


def _earlier_outputs(program: ProgramVersion, steps: list[Step]) -> dict[str, dict[str, JSON]]:
    """A record's parts by case, from the version's last evaluation. `steps` stand for theirs, which may be large."""
    last = program.evaluations.filter(done__gt=0).order_by("-id").values_list("id", flat=True).first()
    slots = Slot.objects.filter(evaluation=last or 0, run__failed=False, run__eligible=True)
    rows = slots.values_list("run__scenario", "run__output", "run__stated")[:EXAMPLES]
    return {str(id): {"output": output, "stated_steps": steps if stated else None} for id, output, stated in rows}


def _declared_output(program: ProgramConfig) -> JSON:
    if program.prompt is None or program.messages or program.tools:
        return None
    if program.returns:
        return {name: STAND_INS.get(kind) for name, kind in program.returns.items()}
    # Text that holds JSON is compared as what it holds, and a prompt may ask for that.
    asked = f"{program.system or ''} {program.prompt} {program.extra or ''}".replace("{{", "").lower()
    return None if any(sign in asked for sign in ("json", "{", "[")) else ANY_REPLY
