"""Storing a checked bundle beside a workspace's own declarations. It changes none of them, and declares nothing."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from django.db.models import Max, QuerySet

from gauges.core.config import ProgramConfig
from gauges.core.decision import Judgment, Status
from gauges.core.gauge import ViaMetric, spec_from_json
from gauges.core.graph import inputs_first
from gauges.core.jsontext import fingerprint
from gauges.core.judges import kind_of
from gauges.core.judges.contract import Frozen
from gauges.core.usage import Usage
from gauges.database import insert
from gauges.drafts import GaugeDraft
from gauges.models import Blob, Gauge, GaugeVersion, MetricVersion, Owner
from runs.datasets.importing import import_cases
from runs.evaluations.starting import SLOT_COLUMNS
from runs.evaluations.status import summarise
from runs.evidence.writing import NewObservation, NewRun, append_observations, append_runs, unit_of
from runs.exports import bundle_format as shapes
from runs.models import DatasetVersion, Evaluation, Program, ProgramVersion, Slot, State
from runs.programs.contract import Outcome

RUNS_PER_INSERT = 100


def draft_of(gauge: shapes.BundledGauge) -> GaugeDraft:
    frozen = Frozen(gauge.definition, gauge.files, gauge.model, tuple(gauge.paths))
    return GaugeDraft(spec_from_json(gauge.declaration), frozen, Owner.PRODUCT)


def store_bundle(header: shapes.Header, path: Path, name: str) -> Evaluation:
    """Call inside `writing`, so that all of it is stored or none."""
    stated = header.evaluation
    total = stated.cases * stated.repeats
    evaluation = Evaluation.objects.create(
        **dict(stated),
        program_version=_program_version(header),
        dataset_version=_dataset_version(header, path, name),
        status=State.FINISHED,
        total=total,
        done=total,
        imported=True,
    )
    Evaluation.objects.filter(pk=evaluation.pk).update(created_at=stated.created_at)
    gauges = {gauge.name: gauge for gauge in header.gauges}
    versions: dict[str, GaugeVersion] = {}
    for gauge in inputs_first({gauge.name: draft_of(gauge).spec for gauge in header.gauges}):
        versions[gauge] = _gauge_version(gauges[gauge], versions)
    for gauge, bundled in gauges.items():
        evaluation.gauges.create(version=versions[gauge], declaration=bundled.in_force)
    _store_runs(evaluation, shapes.read_bundle(path, name)[1], versions, name)
    summarise(evaluation)
    return evaluation


def _next_number(versions: QuerySet) -> int:
    return (versions.aggregate(last=Max("number"))["last"] or 0) + 1


def _program_version(header: shapes.Header) -> ProgramVersion:
    """A version without its source gets a fingerprint that no declaration has, so it never becomes current."""
    bundled, original = header.program, header.evaluation.protocol["program"]["version"]
    program, _ = Program.objects.get_or_create(name=bundled.name, defaults={"owner": Owner.PRODUCT})
    foreign = fingerprint({"bundled": original})
    return program.versions.filter(fingerprint__in=[original, foreign]).first() or program.versions.create(
        number=_next_number(program.versions.all()),
        fingerprint=foreign,
        kind=ProgramConfig.model_validate(bundled.declaration).kind,
        declaration=bundled.declaration,
        files={},
        uses_model=bundled.uses_model,
    )


def _dataset_version(header: shapes.Header, path: Path, name: str) -> DatasetVersion:
    """The version that it ran on if that is here, or else one with just the bundle's cases."""
    dataset = header.evaluation.protocol["dataset"]
    whole = DatasetVersion.objects.filter(dataset__name=dataset["name"], fingerprint=dataset["version"])
    if found := whole.exclude(number=None).first():
        return found
    cases = (case.data for case in shapes.read_bundle(path, name)[1])
    return import_cases(cases, name=dataset["name"], origin=name, owner=Owner.PRODUCT, adopt=False).version


def _gauge_version(bundled: shapes.BundledGauge, earlier: dict[str, GaugeVersion]) -> GaugeVersion:
    """A gauge that is new here is archived, so it judges nothing until this workspace declares it."""
    spec = draft_of(bundled).spec
    unclaimed = {"owner": Owner.PRODUCT, "declaration": bundled.declaration, "archived": True}
    gauge, _ = Gauge.objects.get_or_create(name=bundled.name, defaults=unclaimed)
    if shared := gauge.versions.filter(fingerprint=bundled.fingerprint).first():
        return shared
    metric = None
    if isinstance(spec.judge, ViaMetric):
        named = MetricVersion.objects.filter(name=spec.judge.name, version=spec.judge.version)
        metric = named.filter(fingerprint=bundled.metric or "").first()
    version = gauge.versions.create(
        number=_next_number(gauge.versions.all()),
        fingerprint=bundled.fingerprint,
        kind=kind_of(spec),
        declaration=bundled.declaration,
        definition=bundled.definition,
        files=Blob.keep(bundled.files),
        paths=bundled.paths,
        inputs={name: earlier[name].pk for name in spec.inputs},
        model=bundled.model,
        paid=bundled.model is not None or any(earlier[name].paid for name in spec.inputs),
        metric=metric,
    )
    Gauge.objects.filter(pk=gauge.pk, current=None).update(current=version)
    return version


def _store_runs(
    evaluation: Evaluation, cases: Iterator[shapes.BundledCase], versions: dict[str, GaugeVersion], name: str
) -> None:
    dataset, program = evaluation.dataset_version, evaluation.program_version
    assert dataset is not None and program is not None
    waiting = ((case, run) for case in cases for run in case.runs)
    while page := list(islice(waiting, RUNS_PER_INSERT)):
        keys = {case.id for case, _ in page}
        case_ids = dict(dataset.cases.filter(key__in=keys).values_list("key", "id"))
        if len(case_ids) < len(keys):
            raise shapes.damaged(name, "its cases are not those of its dataset version")
        new_runs = [
            NewRun(
                program.pk,
                _outcome(run),
                run.started,
                unit_of(case.id, dataset.dataset.name),
                case.id,
                case_ids[case.id],
            )
            for case, run in page
        ]
        stored = list(zip(append_runs(new_runs), page, strict=True))
        append_observations(
            [
                NewObservation(id, versions[gauge].pk, 1, _judgment(observation))
                for id, (_, run) in stored
                for gauge, observation in run.observations.items()
            ]
        )
        slots = ((evaluation.pk, case_ids[case.id], run.repeat, id, True, False) for id, (case, run) in stored)
        insert(Slot, SLOT_COLUMNS, slots)


def _usage(tokens: shapes.Tokens) -> Usage:
    return Usage(tokens.input_tokens, tokens.output_tokens, tokens.cached_tokens)


def _outcome(run: shapes.BundledRun) -> Outcome:
    return Outcome(
        output=run.output,
        error=run.error if run.failed else None,
        facts=[dict(fact) for fact in run.facts],
        eligible=run.eligible,
        latency_ms=run.latency_ms,
        model=run.model,
        usage=_usage(run),
        spend=run.spend,
        log=run.log,
    )


def _judgment(found: shapes.BundledObservation) -> Judgment:
    status, evidence = Status[found.status.upper()], found.evidence or {}
    return Judgment(status, found.score, found.ok, found.reason, found.decision, evidence, _usage(found), found.spend)
