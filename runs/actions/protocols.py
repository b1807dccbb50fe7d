"""Building the protocol of a new evaluation."""

import hashlib
import platform
import subprocess
from collections.abc import Iterable

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.judges import STD
from gauges.models import GaugeVersion
from runs.actions.plans import EvaluationRequest
from runs.evidence.scoring import FAILURE_SCORE
from runs.models import Case, Evaluation, ProgramVersion, Protocol
from runs.models.programs import CALLABLE
from runs.models.protocol import (
    CasesPart,
    DatasetPart,
    EnvironmentPart,
    GaugeIdentity,
    GaugesPart,
    ModelPart,
    OptimizationPart,
    ProgramPart,
    SelectionPart,
    SettingsPart,
)
from runs.programs.launch import config_of


def build_protocol(
    evaluation: Evaluation, cases: QuerySet[Case], gauges: Iterable[GaugeVersion], optimizing: bool
) -> Protocol:
    program, dataset = evaluation.program, evaluation.dataset
    declared = config_of(program)
    return Protocol().having(
        cases=cases_part(cases.values_list("digest", flat=True).iterator()),
        gauges=gauges_part(gauges),
        model=_model(program),
        program=ProgramPart(program.program.name, program.fingerprint, *_git()),
        optimization=OptimizationPart(optimizing),
        dataset=DatasetPart(dataset.dataset.name, dataset.fingerprint, evaluation.split, evaluation.limit),
        settings=SettingsPart(
            seed=evaluation.seed,
            repeats=evaluation.repeats,
            spend_cap=evaluation.spend_cap,
            timeout=None if program.kind == CALLABLE else float(declared.timeout),
            concurrency=evaluation.concurrency or declared.concurrency,
        ),
        environment=EnvironmentPart(settings.VERSION, platform.python_version()),
    )


def with_selection(protocol: Protocol, request: EvaluationRequest) -> Protocol:
    """Left out where it has nothing to say, so that the fingerprints of other protocols stay what they were."""
    part = SelectionPart(request.sample, request.seed if request.sample else None, bool(request.case_ids))
    return protocol if part == SelectionPart() else protocol.having(selection=part)


def gauges_part(gauges: Iterable[GaugeVersion]) -> GaugesPart:
    versions = {
        gauge.spec.name: GaugeIdentity(
            gauge.fingerprint, gauge.kind, gauge.model, gauge.metric.key if gauge.metric else None
        )
        for gauge in gauges
        if gauge.kind != STD
    }
    return GaugesPart(versions, FAILURE_SCORE)


def cases_part(case_digests: Iterable[str]) -> CasesPart:
    """Their order is left out: it changes no number."""
    digests = sorted(map(bytes.fromhex, case_digests))
    return CasesPart(len(digests), hashlib.sha256(b"".join(digests)).hexdigest())


def _model(program: ProgramVersion) -> ModelPart:
    declared = config_of(program)
    if program.uses_model is False:
        return ModelPart(uses_model=False)
    provider = declared.provider or (declared.model.partition("/")[0] if declared.model else None)
    return ModelPart(program.uses_model, provider, declared.model, declared.sampling())


def _git() -> tuple[str | None, bool | None]:
    """The revision, and whether a tracked file differs from it. Reports and exports land among the untracked."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no", "."]
    try:
        done = subprocess.run(command, cwd=settings.WORKSPACE, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return None, None
    lines = done.stdout.decode(errors="replace").splitlines()
    revision = next((line.split()[-1] for line in lines if line.startswith("# branch.oid ")), "(initial)")
    return None if revision == "(initial)" else revision, any(not line.startswith("#") for line in lines)
