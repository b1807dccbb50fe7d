"""Starting an evaluation for a caller of `evaluate`, who may bring the program, the cases and the checks along."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import BeforeValidator, StrictFloat, StrictInt

from gauges.core.case import CaseData
from gauges.core.config import Section
from gauges.core.config_file import check_name, validate
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.tables.mapping import FieldMapping, add_split, case_of
from gauges.core.typed import MAX_NAME
from gauges.core.wording import listing, quoted
from gauges.database import writing
from gauges.models import Owner
from runs.actions.check_gauges import Checks, check_gauges
from runs.actions.evaluations import resume, retry_errors, start_planned
from runs.actions.plans import EvaluationRequest, plan
from runs.actions.sync import require_sync
from runs.datasets.cases import find_version, select_cases
from runs.datasets.importing import import_cases
from runs.models import Dataset, DatasetVersion, Evaluation, Program, ProgramVersion
from runs.models.datasets import PINNED
from runs.programs import inspection
from runs.programs.callable import CallableConfig, Caller, connect
from runs.programs.contract import Source
from runs.programs.versions import ProgramDraft, find_program, store_program
from runs.results.evaluations import find_evaluation

ORIGIN = "a list in Python"
EXAMPLE = '{"input": {"text": "…"}, "reference": {"label": "…"}}'
CACHED_REPEATS = (
    "DSPy's cache is on, so each repeat would get the first one's answer, and no case could be seen to vary. "
    "Turn it off, as in dspy.LM(…, cache=False)."
)
EXAMPLES, NAMED_UNSEEN = 20, 5
Names = Annotated[list[str], BeforeValidator(lambda names: [names] if isinstance(names, str) else names)]


def _by_name(checks: JSON) -> JSON:
    listed = checks if isinstance(checks, list) else [checks]
    return checks if isinstance(checks, dict) else {str(check): str(check) for check in listed}


class Described(Section):
    """A callable, as its caller sees it. It `is_whole` if `source` has all the code that it can reach.

    It `caches` if a model that it calls is known to answer from a cache.
    """

    name: str
    callable: str
    source: str
    values: str
    unseen: list[str]
    is_whole: bool
    caches: bool


class Order(Section):
    """The arguments of `evaluate`, with either a declared `program` or a `described` one."""

    program: str = ""
    described: Described | None = None
    cases: Any = None
    check: Annotated[dict[str, str], BeforeValidator(_by_name)] = {}
    reference: str | None = None
    output: str | None = None
    bar: StrictFloat | str | None = None
    gauges: Names = []
    metrics: Names = []
    name: str | None = None
    model: str | None = None
    dataset: str | None = None
    split: str | None = None
    limit: StrictInt | None = None
    sample: StrictInt | None = None
    repeats: StrictInt | None = None
    seed: StrictInt = 0
    concurrency: StrictInt | None = None
    spend_cap: StrictFloat | None = None
    optimization_allowed: bool = False
    resume: StrictInt | None = None
    retry: StrictInt | None = None

    def refuse(self, names: set[str], reason: str) -> None:
        if given := sorted(names & self.model_fields_set):
            raise Refused(f"Leave out {', '.join(given)}: {reason}.", field=given[0])


def read_order(given: JSON) -> Order:
    return validate(Order, given, "evaluate()")


def begin(order: Order, caller: Caller) -> Evaluation:
    """An attended evaluation, for `work_on`."""
    if (earlier := order.retry if order.resume is None else order.resume) is not None:
        return _go_on(find_evaluation(earlier), order, caller)
    if not order.check:
        order.refuse({"reference", "output", "bar"}, "that is for a `check`, and a gauge declares its own")
    if not order.described:
        order.refuse({"name", "model"}, f"that is for a callable, and {order.program} is declared")
    if order.described and order.described.caches and (order.repeats or 1) > 1:
        raise Refused(CACHED_REPEATS, field="repeats")
    require_sync()
    draft = _draft(order.described, order.name, order.model) if order.described else None
    dataset = _dataset(order)
    checks = check_gauges(Checks(order.check, order.reference, order.output, order.bar), dataset)
    settings = {"split", "gauges", "metrics", "repeats", "seed", "limit", "sample", "concurrency", "spend_cap"}
    request = EvaluationRequest(
        draft.name if draft else order.program,
        dataset.dataset.name,
        dataset.number,
        **order.model_dump(include={*settings, "optimization_allowed"}),
    )
    if draft is None:
        return start_planned(request, plan(request, sync=False, checks=checks), attended=True)
    inputs = select_cases(dataset, split=order.split).values_list("input", flat=True)[:EXAMPLES]
    if misfit := json.loads(caller.ask(examples=list(inputs)).result().reply):
        raise Refused(f"{draft.name} gets the fields of a case's input as keywords. {misfit}.", field="program")
    connect(version := _store(draft), caller)
    planned = plan(request, sync=False, program=version, checks=checks)
    planned.notes.extend(_unseen_note(version))
    return start_planned(request, planned, attended=True)


def _go_on(evaluation: Evaluation, order: Order, caller: Caller) -> Evaluation:
    kept = set(Order.model_fields) - {
        "program",
        "described",
        "spend_cap",
        "retry" if order.resume is None else "resume",
    }
    order.refuse(kept, f"evaluation {evaluation.pk} goes on with the cases, gauges and settings that it has")
    if evaluation.is_scoring:
        raise Refused(f"{evaluation.pk} is a scoring of past runs, which has no program.")
    version = evaluation.program
    name, then = version.program.name, f"Evaluation {evaluation.pk} is of {version.program.name} {version.label}"
    if order.described:
        draft = _draft(order.described, name, version.declaration.get("model"), claims=False)
        if draft.fingerprint != version.fingerprint:
            raise Refused(
                f"{then}, and this callable differs from that in its code or in a value that it reads. "
                "Restore it, or start a new evaluation.",
                field="program",
            )
        connect(version, caller)
    elif order.program != name:
        raise Refused(f"{then}, not of {order.program}.", field="program")
    if order.resume is None:
        retry_errors(evaluation, spend_cap=order.spend_cap, attended=True)
    else:
        resume(evaluation, spend_cap=order.spend_cap, attended=True)
    return evaluation


def _draft(described: Described, name: str | None, model: str | None, *, claims: bool = True) -> ProgramDraft:
    name = check_name(re.sub(r"[^\w.-]+", "_", described.name)[:MAX_NAME] if name is None else name, "program")
    if claims:
        _require_undeclared(name)
    config = CallableConfig(callable=described.callable, unseen=described.unseen, model=model)
    texts = {"source.py": described.source, "values.txt": described.values}
    files = {path: text.encode(errors="backslashreplace") for path, text in texts.items()}
    uses_model = inspection.uses_model(config, files, root="" if described.is_whole else None)
    return ProgramDraft(name, config, Source(files, uses_model))


def _require_undeclared(name: str) -> None:
    if taken := Program.objects.filter(name=name, archived=False).exclude(owner=Owner.PRODUCT).first():
        where = "in evalsite.toml" if taken.owner == Owner.FILE else "on the dashboard"
        raise Refused(
            f'Program {name} is declared {where}. To run that one, pass "{name}" as the program. '
            'To run this callable, give it another name="…".',
            field="name",
        )


def _store(draft: ProgramDraft) -> ProgramVersion:
    """In one transaction, since another caller may store its own version under the same name."""
    with writing():
        _require_undeclared(draft.name)
        store_program(draft, Owner.PRODUCT)
        program = find_program(draft.name)
    assert program.current
    program.current.program = program
    return program.current


def _unseen_note(version: ProgramVersion) -> Iterator[str]:
    if unseen := version.declaration.get("unseen"):
        more = f"; and {len(unseen) - NAMED_UNSEEN:,} more" * (len(unseen) > NAMED_UNSEEN)
        yield (
            f"{version.program.name} {version.label} does not take in {'; '.join(unseen[:NAMED_UNSEEN])}{more}. "
            "A change there makes no new version."
        )


def _dataset(order: Order) -> DatasetVersion:
    """A list is named by its content, so that every program that is given it stands on one dataset."""
    if isinstance(order.cases, str):
        order.refuse({"dataset"}, f"that names a list of cases, and these are dataset {order.cases}")
        return find_version(order.cases)
    if not order.cases:
        raise Refused(f"There are no cases. Give a dataset's name, or a list such as [{EXAMPLE}].", field="cases")
    cases = list(_cases(order.cases))
    if (name := order.dataset) is None:
        name = f"cases-{fingerprint([case.to_json() for case in cases])[:8]}"
    taken = Dataset.objects.filter(name=check_name(name, "dataset"), archived=False).exclude(owner=Owner.PRODUCT)
    if name == PINNED or taken.exists():
        problem = f"Dataset {name} has its cases from elsewhere."
        raise Refused(f'{problem} Pass "{name}" as the cases, or give this list another name.', field="dataset")
    return import_cases(cases, name=name, origin=ORIGIN, owner=Owner.PRODUCT).version


def _cases(rows: list[JSON]) -> Iterator[CaseData]:
    """As a file of these rows would be imported."""
    has_ids = any(isinstance(row, dict) and row.get("id") is not None for row in rows)
    mapping = FieldMapping("id" if has_ids else None, "split", ("input",), ("reference",))
    numbers: dict[str, int] = {}
    splits: dict[str, str] = {}
    for number, row in enumerate(rows, 1):
        where = f"Case {number:,}"
        if not isinstance(row, dict) or "input" not in row:
            has = f"only {listing(row)}" if isinstance(row, dict) and row else "no fields"
            raise Refused(f'{where} has no "input": it has {has}. A case is like {EXAMPLE}.', field="cases")
        given = {key: value for key, value in row.items() if value is not None or key == "input"}
        case = case_of(given, mapping, number, where)
        if (first := numbers.setdefault(case.id, number)) != number:
            raise Refused(f"{where} has the id {quoted(case.id)}, as case {first:,} has.", field="cases")
        add_split(splits, case.split, where, "cases")
        yield case
