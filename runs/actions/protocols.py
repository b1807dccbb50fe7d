"""The protocol: all that an evaluation's numbers depend on, fingerprinted part by part.

No part holds a secret, a time, an absolute path or a number that only this workspace knows.
"""

import hashlib
import platform
import subprocess
from collections.abc import Iterable, Mapping

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.jsontext import JSON, fingerprint
from gauges.core.judges import STD
from gauges.models import GaugeVersion
from runs.evidence.scoring import FAILURE_SCORE
from runs.models import Case, Evaluation, ProgramVersion
from runs.programs.launching import config_of

Part = dict[str, JSON]
PARTS = ("cases", "gauges", "model", "program", "optimization", "dataset", "settings", "environment")


def build(evaluation: Evaluation, cases: QuerySet[Case], gauges: Iterable[GaugeVersion], optimizing: bool) -> Part:
    program, dataset = evaluation.program_version, evaluation.dataset_version
    assert program is not None and dataset is not None
    declared = config_of(program)
    return sealed(
        {
            "cases": cases_part(cases.values_list("digest", flat=True).iterator()),
            "gauges": gauges_part(gauges),
            "model": _model(program),
            "program": {"name": program.program.name, "version": program.fingerprint} | _git(),
            "optimization": {"optimization_allowed": optimizing},
            "dataset": {
                "name": dataset.dataset.name,
                "version": dataset.fingerprint,
                "split": evaluation.split,
                "limit": evaluation.limit,
            },
            "settings": {
                "seed": evaluation.seed,
                "repeats": evaluation.repeats,
                "spend_cap": evaluation.spend_cap,
                "timeout": float(declared.timeout),
                "concurrency": evaluation.concurrency or declared.concurrency,
            },
            "environment": {"evalsite": settings.VERSION, "python": platform.python_version()},
        }
    )


def sealed(parts: Mapping[str, Part]) -> Part:
    """The parts, each with its fingerprint, and the fingerprint of them all."""
    content = {name: {key: value for key, value in parts[name].items() if key != "fingerprint"} for name in PARTS}
    hashed = {name: {"fingerprint": fingerprint(part)} | part for name, part in content.items()}
    return {"fingerprint": fingerprint(content)} | hashed


def gauges_part(gauges: Iterable[GaugeVersion]) -> Part:
    versions = {
        gauge.spec.name: {
            "version": gauge.fingerprint,
            "kind": gauge.kind,
            "model": gauge.model,
            "metric": gauge.metric.key if gauge.metric else None,
        }
        for gauge in gauges
        if gauge.kind != STD
    }
    return {"versions": versions, "failure_score": FAILURE_SCORE}


def cases_part(case_digests: Iterable[str]) -> Part:
    """Their order is left out: it changes no number."""
    digests = sorted(map(bytes.fromhex, case_digests))
    return {"count": len(digests), "content": hashlib.sha256(b"".join(digests)).hexdigest()}


def _model(program: ProgramVersion) -> Part:
    declared = config_of(program)
    if program.uses_model is False:
        return {"uses_model": False, "provider": None, "model": None, "settings": {}}
    provider = declared.provider or (declared.model.partition("/")[0] if declared.model else None)
    return {
        "uses_model": program.uses_model,
        "provider": provider,
        "model": declared.model,
        "settings": declared.sampling(),
    }


def _git() -> Part:
    """Files that git does not track leave the flag alone, since reports and exports land among them."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no", "."]
    try:
        done = subprocess.run(command, cwd=settings.WORKSPACE, capture_output=True, timeout=20, check=True)
    except (OSError, subprocess.SubprocessError):
        return {"git_revision": None, "git_dirty": None}
    lines = done.stdout.decode(errors="replace").splitlines()
    revision = next((line.split()[-1] for line in lines if line.startswith("# branch.oid ")), "(initial)")
    return {
        "git_revision": None if revision == "(initial)" else revision,
        "git_dirty": any(not line.startswith("#") for line in lines),
    }
