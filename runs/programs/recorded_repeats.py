"""How many repeats a recorded program holds, and what an evaluation with more or fewer would mean."""

from collections.abc import Iterator
from functools import lru_cache

from django.db.models import QuerySet

from gauges.core.errors import Refused
from gauges.core.record import CASE_ROOTS
from gauges.core.tables.repeats import lacking_repeats
from gauges.core.wording import counted
from gauges.models import Blob
from runs.models import Case, Evaluation, ProgramVersion
from runs.programs.recorded import recorded_in


def held_repeats(program: ProgramVersion | None) -> int | None:
    """None unless it is a recorded program with a row for each repeat."""
    return max(map(max, _repeats_by_case(program).values()), default=None)


def repeats_for(program: ProgramVersion, asked: int | None) -> int:
    held = held_repeats(program)
    if held and asked and asked > held:
        problem = f"Program {program.program.name} holds {counted(held, 'recorded repeat')}, so it cannot give {asked}."
        raise Refused(f"{problem} Ask for {held} or fewer.", field="repeats")
    return held or 1 if asked is None else asked


def repeat_warnings(program: ProgramVersion, cases: QuerySet[Case], repeats: int) -> Iterator[str]:
    if held := held_repeats(program):
        if repeats < held:
            yield f"This replays only the first {repeats} of the {held} repeats that the program holds."
        by_case = _repeats_by_case(program)
        chosen = {key: by_case[key] for key in cases.values_list("key", flat=True) if key in by_case}
        yield from lacking_repeats(chosen, repeats)
    elif repeats > 1 and program.kind == "recorded":
        yield _copies_warning(repeats)


def repeats_are_copies(evaluation: Evaluation) -> bool:
    """A bundle brings no file of outputs, so there the evaluation's own warning tells."""
    if evaluation.repeats == 1 or not evaluation.replays:
        return False
    if (program := evaluation.program).files:
        return held_repeats(program) is None
    is_field = program.declaration["recorded"].partition(".")[0] in CASE_ROOTS
    return is_field or _copies_warning(evaluation.repeats) in evaluation.warnings


def _copies_warning(repeats: int) -> str:
    return (
        f"The program holds one output for each case, so its {repeats} repeats are copies. "
        "They show how steady the judges are, and say nothing of how reliable the program is."
    )


def _repeats_by_case(program: ProgramVersion | None) -> dict[str, tuple[int, ...]]:
    return _read(tuple(program.files.items())) if program and program.kind == "recorded" else {}


@lru_cache(maxsize=16)
def _read(digests: tuple[tuple[str, str], ...]) -> dict[str, tuple[int, ...]]:
    recorded = recorded_in(Blob.fetch(dict(digests)))
    return {key: tuple(runs) for key, runs in recorded.runs.items()} if recorded else {}
