"""A recorded program whose outputs were added to a dataset.

Its version stores the outputs, and beside them a digest of the input that each one answers. Ids alone would not do:
many datasets have the cases 1, 2 and 3, and a row that is inserted renumbers those below it.
"""

import json
from collections.abc import Iterator, Mapping

from django.db.models import QuerySet

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, canonical, dumps, fingerprint
from gauges.core.sourcefiles import MAX_FILE_BYTES
from gauges.core.tables.keyed import Recorded
from gauges.core.tables.repeats import RecordedRun, RecordedRuns
from gauges.core.wording import counted, some
from gauges.database import raw_rows
from gauges.models import Blob
from runs.models import Case, DatasetVersion, ProgramVersion

# No declaration can name this file, since it has no ending that gives a format.
INPUTS = "(inputs)"
_FOLDER, _ENDING = "outputs/", ".jsonl"


def outputs_path(dataset: str) -> str:
    return f"{_FOLDER}{dataset}{_ENDING}"


def added_to(program: ProgramVersion | None) -> str | None:
    """The name of the dataset that its outputs were added to. None for every other program."""
    if program is None or program.kind != "recorded" or INPUTS not in program.files:
        return None
    return str(program.declaration["recorded"]).removeprefix(_FOLDER).removesuffix(_ENDING)


def input_digest(input: JSON) -> str:
    return fingerprint(input)[:16]


def case_inputs(cases: QuerySet[Case]) -> Iterator[tuple[str, JSON]]:
    for rows in raw_rows(cases.values_list("key", "input"), chunk=2000):
        yield from ((key, json.loads(input)) for key, input in rows)


def pack(dataset: str, outputs: Mapping[str, JSON], digests: Mapping[str, str]) -> dict[str, bytes]:
    """A version's files. They are sorted, so that saving the file in another order or format changes nothing."""
    lines = (f"{dumps({'id': key, 'output': outputs[key]})}\n" for key in sorted(outputs))
    return {
        outputs_path(dataset): "".join(lines).encode(),
        INPUTS: canonical({key: digests[key] for key in outputs}).encode(),
    }


def pack_runs(dataset: str, runs: RecordedRuns, digests: Mapping[str, str]) -> dict[str, bytes]:
    """As `pack`, with a line for each case and repeat."""
    lines = (
        f"{dumps({'id': key, 'repeat': repeat} | vars(run))}\n"
        for key in sorted(runs)
        for repeat, run in sorted(runs[key].items())
    )
    if len(content := "".join(lines).encode()) > MAX_FILE_BYTES:
        problem = f"The outputs and facts come to more than {MAX_FILE_BYTES >> 20} MiB, the limit for one program."
        raise Refused(f"{problem} Name only the facts that you need, with --fact.", field="fact")
    return {outputs_path(dataset): content, INPUTS: canonical({key: digests[key] for key in runs}).encode()}


def unpack(content: bytes) -> Recorded:
    recorded = Recorded({}, {})
    for row in map(json.loads, content.splitlines()):
        if "repeat" in row:
            run = RecordedRun(row["output"], row["facts"], row["error"], row["eligible"])
            recorded.runs.setdefault(row["id"], {})[row["repeat"]] = run
        else:
            recorded.outputs[row["id"]] = row["output"]
    return recorded


def read_inputs(files: Mapping[str, bytes]) -> dict[str, str]:
    return json.loads(files.get(INPUTS, b"{}"))


def _answered(program: ProgramVersion) -> dict[str, str]:
    return read_inputs(Blob.fetch({INPUTS: program.files[INPUTS]}))


def require_answered(program: ProgramVersion, dataset: DatasetVersion, cases: QuerySet[Case]) -> None:
    """Refuse to replay added outputs on cases that they were not made for. Other programs pass."""
    if (own := added_to(program)) is None:
        return
    answered = _answered(program)
    same = {key: answered[key] == input_digest(input) for key, input in case_inputs(cases) if key in answered}
    if same and all(same.values()):
        return
    name, here = program.program.name, dataset.dataset.name
    if own != here and not any(same.values()):
        why = "has some of the same ids, but other inputs" if same else "has other cases"
        raise Refused(f"Program {name} holds outputs for dataset {own}. Dataset {here} {why}.", field="dataset")
    if not same:
        raise Refused(f"Program {name} holds no output for any of the chosen cases of {here}.", field="dataset")
    changed = [key for key, is_same in same.items() if not is_same]
    raise Refused(
        f"In version {dataset.number} of {here}, the input of {counted(len(changed), 'case')} is not the one that "
        f"program {name} answered: {some(changed)}. Evaluate the version of {own} that its outputs were added to, "
        "or add them again to this one.",
        field="dataset",
    )


def unanswered(program: ProgramVersion, cases: QuerySet[Case]) -> list[str]:
    """A warning, if added outputs leave some of the cases out."""
    if added_to(program) is None:
        return []
    answered, keys = _answered(program), list(cases.values_list("key", flat=True))
    if not (missing := [key for key in keys if key not in answered]):
        return []
    lacking = f"The program has no output for {len(missing):,} of {counted(len(keys), 'case')}: {some(missing)}."
    return [f"{lacking} Each is a program error."]
