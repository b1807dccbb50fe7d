"""A whole finished evaluation as one file, for another workspace to compare with."""

import base64
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

from gauges.core.config import ProgramConfig
from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.gauge import spec_from_json
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.judges import STD, kind_of
from gauges.models import Blob
from runs.comparisons import matching
from runs.evaluations import protocol
from runs.evaluations.showing import find_evaluation
from runs.exports import bundle_format as shapes
from runs.exports.bundle_format import damaged, read_bundle
from runs.exports.bundle_storing import draft_of, store_bundle
from runs.exports.rows import judged_runs
from runs.models import Evaluation, EvaluationGauge, Observation, Run, State


def bundle_lines(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.program_version is None or evaluation.status != State.FINISHED:
        raise Refused(f"Only a finished evaluation makes a bundle, and {evaluation.pk} is not one.", field="format")
    program = evaluation.program_version
    stated = shapes.BundledEvaluation.model_validate(evaluation, from_attributes=True)
    header = {
        "evaluation": dict(stated) | stated.model_dump(mode="json", include={"uid", "created_at", "finished_at"}),
        "program": {"name": program.program.name, "declaration": program.declaration, "uses_model": program.uses_model},
        "gauges": [_gauge_json(use) for use in evaluation.gauges.select_related("version__metric")],
    }
    cases = (
        (case.data.to_json() if case else {}) | {"runs": [_run_json(*judged) for judged in runs]}
        for case, runs in groupby(judged_runs(evaluation), key=lambda judged: judged[1].case)
    )
    return shapes.sealed_lines(header, cases)


def import_bundle(path: Path, file_name: str | None = None) -> Evaluation:
    """Check a bundle to its end, then store it unless it is here. `file_name` stands for a temporary `path`."""
    name = file_name or path.name
    header, cases = read_bundle(path, name)
    _check_cases(header, cases, name)
    try:
        _check_header(header, name)
    except (LookupError, TypeError, ValueError, AttributeError, StopIteration):
        raise damaged(name, "its header is incomplete") from None
    evaluation = Evaluation.objects.filter(uid=header.evaluation.uid).first() or store_bundle(header, path, name)
    if evaluation.revision != header.evaluation.revision:
        raise Refused(
            f"{name} holds evaluation {evaluation.pk}, but one of the two has been retried since. "
            f"Give the id {evaluation.pk} in place of the file, or delete that evaluation first.",
            field="file",
        )
    return find_evaluation(evaluation.pk)


def _gauge_json(use: EvaluationGauge) -> dict[str, JSON]:
    version = use.version
    return {
        "name": use.spec.name,
        "fingerprint": version.fingerprint,
        "declaration": version.declaration,
        "in_force": use.declaration,
        "definition": version.definition,
        "files": {path: base64.b64encode(content).decode() for path, content in Blob.fetch(version.files).items()},
        "paths": version.paths,
        "model": version.model,
        "metric": version.metric.fingerprint if version.metric else None,
    }


def _run_json(repeat: int, run: Run, observations: dict[str, Observation]) -> dict[str, JSON]:
    judged = {
        gauge: {key: getattr(found, key) for key in shapes.BundledObservation.model_fields} | {"status": found.outcome}
        for gauge, found in observations.items()
    }
    added = {"repeat": repeat, "observations": judged}
    return {key: added[key] if key in added else getattr(run, key) for key in shapes.BundledRun.model_fields}


def _check_cases(header: shapes.Header, cases: Iterable[shapes.BundledCase], name: str) -> None:
    repeats, gauges = list(range(1, header.evaluation.repeats + 1)), {gauge.name for gauge in header.gauges}
    digests = {}
    for case in cases:
        if case.id in digests or [run.repeat for run in case.runs] != repeats:
            raise damaged(name, f"case {case.id} does not have one run for each repeat")
        if any(run.observations.keys() - gauges for run in case.runs):
            raise damaged(name, f"case {case.id} is judged by a gauge that the bundle does not hold")
        digests[case.id] = fingerprint(case.data.to_json())
    found = protocol.cases_part(digests.values())
    stated = header.evaluation.protocol.get("cases")
    if stated != found | {"fingerprint": fingerprint(found)} or len(digests) != header.evaluation.cases:
        raise damaged(name, "its cases do not match their fingerprint")


def _check_header(header: shapes.Header, name: str) -> None:
    parts = header.evaluation.protocol
    if protocol.sealed(parts) != parts:
        raise damaged(name, "its protocol does not match its fingerprint")
    check_name(header.program.name, "program")
    check_name(parts["dataset"]["name"], "dataset")
    ProgramConfig.model_validate(header.program.declaration)
    stated = {gauge.name: gauge.fingerprint for gauge in header.gauges}
    judged = {}
    for gauge in header.gauges:
        draft = draft_of(gauge)
        identity = draft.fingerprint({source: stated[source] for source in draft.spec.inputs})
        if identity != gauge.fingerprint or {draft.spec.name, spec_from_json(gauge.in_force).name} != {gauge.name}:
            raise damaged(name, f"gauge {gauge.name} does not match its fingerprint")
        if kind_of(draft.spec) != STD:
            judged[gauge.name] = identity
    listed = {gauge: version["version"] for gauge, version in parts["gauges"]["versions"].items()}
    if judged != listed or len(stated) != len(header.gauges):
        raise damaged(name, "its gauges are not those of its protocol")
    # Comparing it with itself reads every part of the protocol that a later comparison will.
    unsaved = Evaluation(protocol=parts, observed=header.evaluation.observed)
    for compare in (matching.gauge_mismatches, matching.model_mismatches, matching.notes):
        list(compare(unsaved, unsaved))
