"""A whole finished evaluation as one file, for another workspace to compare with."""

import base64
from collections.abc import Iterator
from itertools import groupby

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.models import Blob
from runs.evidence import bundle_format as shapes
from runs.models import Evaluation, EvaluationGauge, Observation, Run
from runs.reports.rows import judged_runs


def bundle_lines(evaluation: Evaluation) -> Iterator[str]:
    if evaluation.is_scoring or not evaluation.is_finished:
        raise Refused(f"Only a finished evaluation makes a bundle, and {evaluation.pk} is not one.", field="format")
    program = evaluation.program
    stated = shapes.BundledEvaluation.model_validate(vars(evaluation) | {"protocol": evaluation.protocol.stored})
    named = {"name": program.program.name, "declaration": program.declaration, "uses_model": program.uses_model}
    header = {
        "evaluation": dict(stated) | stated.model_dump(mode="json", include={"uid", "created_at", "finished_at"}),
        "program": named | ({"is_variant": True} if program.variant_model else {}),
        "gauges": [_gauge_json(use) for use in evaluation.gauges.select_related("version__metric")],
    }
    cases = (
        (case.data.to_json() if case else {}) | {"runs": [_run_json(*judged) for judged in runs]}
        for case, runs in groupby(judged_runs(evaluation), key=lambda judged: judged[1].case)
    )
    return shapes.sealed_lines(header, cases)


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
