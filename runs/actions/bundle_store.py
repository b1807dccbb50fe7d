"""Storing a checked bundle beside a workspace's own declarations. It changes none of them, and declares nothing."""

from pathlib import Path

import numpy as np

from gauges.core.decision import Judgment, Status
from gauges.core.errors import Refused
from gauges.core.gauge import ViaMetric, spec_from_json
from gauges.core.graph import inputs_first
from gauges.core.jsontext import fingerprint, storable
from gauges.core.judges.contract import Frozen
from gauges.core.usage import Usage
from gauges.database import in_chunks, insert, next_number, writing
from gauges.drafts import GaugeDraft
from gauges.gauge_versions import add_version
from gauges.models import Gauge, GaugeVersion, MetricVersion, Owner
from runs.datasets.importing import import_cases
from runs.evidence import bundle_format as shapes
from runs.evidence.amendments import note_amendments
from runs.evidence.append import NewObservation, NewRun, append_observations, append_runs, unit_of
from runs.evidence.deletion import discard
from runs.evidence.hiding import hidden_spans, hide, ids_in, reveal, spans_of, within
from runs.models import DatasetVersion, Evaluation, Observation, Program, ProgramVersion, Protocol, Run, Slot, State
from runs.models.evaluations import STORING
from runs.programs.callable import read_declaration
from runs.programs.contract import Outcome
from runs.results.summaries import summary_of
from runs.work.queue import SLOT_COLUMNS, storing
from runs.work.status import summarise_amended

RUNS_PER_TRANSACTION = 100
Page = list[tuple[shapes.BundledCase, shapes.BundledRun]]


def draft_of(gauge: shapes.BundledGauge) -> GaugeDraft:
    frozen = Frozen(gauge.definition, gauge.files, gauge.model, tuple(gauge.paths))
    return GaugeDraft(spec_from_json(gauge.declaration), frozen, Owner.PRODUCT)


def store_bundle(header: shapes.Header, path: Path, name: str) -> Evaluation:
    """Each step may be done twice, so an import that was killed is completed by the next."""
    stated, gauges = header.evaluation, {gauge.name: gauge for gauge in header.gauges}
    dataset, total = _dataset_version(header, path, name), stated.cases * stated.repeats
    partial = Evaluation.with_partial.filter(uid=stated.uid, status=STORING)
    versions: dict[str, GaugeVersion] = {}
    discard(partial.exclude(revision=stated.revision, dataset_version=dataset))
    with writing():
        program = _program_version(header)
        for gauge in inputs_first({gauge.name: draft_of(gauge).spec for gauge in header.gauges}):
            versions[gauge] = _gauge_version(gauges[gauge], versions)
    evaluation = Evaluation(
        **dict(stated) | {"protocol": Protocol(stated.protocol)},
        program_version=program,
        dataset_version=dataset,
        total=total,
        done=total,
        imported=True,
    )
    with storing(evaluation):
        runs = ((case, run) for case in shapes.read_bundle(path, name)[1] for run in case.runs)
        for page in in_chunks(runs, RUNS_PER_TRANSACTION):
            with writing():
                _store_page(evaluation, page, versions, name)
        with writing():
            for gauge, bundled in gauges.items():
                evaluation.gauges.get_or_create(version=versions[gauge], defaults={"declaration": bundled.in_force})
        summary, run_ids = summary_of(evaluation), ids_in(evaluation.slots.all(), "run_id")
        with writing():
            if partial.update(status=State.FINISHED, created_at=stated.created_at, summary=summary):
                reveal(evaluation.pk, run_ids)
    summarise_amended()
    return Evaluation.objects.get(pk=evaluation.pk)


def _program_version(header: shapes.Header) -> ProgramVersion:
    """A version without its source gets a fingerprint that no declaration has, so it never becomes current."""
    bundled, original = header.program, Protocol(header.evaluation.protocol).program.version
    program, _ = Program.objects.get_or_create(name=bundled.name, defaults={"owner": Owner.PRODUCT})
    foreign, model = fingerprint({"bundled": original}), storable(str(bundled.declaration.get("model") or ""))
    return program.versions.filter(fingerprint__in=[original, foreign]).first() or program.versions.create(
        number=next_number(program.versions.all()),
        fingerprint=foreign,
        kind=read_declaration(bundled.declaration).kind,
        declaration=bundled.declaration,
        files={},
        uses_model=bundled.uses_model,
        variant_model=model if bundled.is_variant and model != (program.declaration or {}).get("model") else "",
    )


def _dataset_version(header: shapes.Header, path: Path, name: str) -> DatasetVersion:
    """The version that it ran on if that is here, or else one with just the bundle's cases."""
    dataset = Protocol(header.evaluation.protocol).dataset
    whole = DatasetVersion.objects.filter(dataset__name=dataset.name, fingerprint=dataset.version)
    if found := whole.exclude(number=None).first():
        return found
    cases = (case.data for case in shapes.read_bundle(path, name)[1])
    return import_cases(cases, name=dataset.name, origin=name, owner=Owner.PRODUCT, adopt=False).version


def _gauge_version(bundled: shapes.BundledGauge, earlier: dict[str, GaugeVersion]) -> GaugeVersion:
    """A gauge that is new here is archived, so it judges nothing until this workspace declares it."""
    draft = draft_of(bundled)
    spec = draft.spec
    unclaimed = {"owner": Owner.PRODUCT, "declaration": bundled.declaration, "archived": True}
    gauge, _ = Gauge.objects.get_or_create(name=bundled.name, defaults=unclaimed)
    if shared := gauge.versions.filter(fingerprint=bundled.fingerprint).first():
        return shared
    metric = None
    if isinstance(spec.judge, ViaMetric):
        named = MetricVersion.objects.filter(name=spec.judge.name, version=spec.judge.version)
        metric = named.filter(fingerprint=bundled.metric or "").first()
    inputs = {name: earlier[name] for name in spec.inputs}
    version = add_version(gauge, bundled.declaration, draft.frozen, bundled.fingerprint, inputs, metric)
    Gauge.objects.filter(pk=gauge.pk, current=None).update(current=version)
    return version


def _store_page(evaluation: Evaluation, page: Page, versions: dict[str, GaugeVersion], name: str) -> None:
    """A run is known by its case and its start. One that is here, as from a rescore's bundle, is shared."""
    dataset, program = evaluation.dataset, evaluation.program
    status = Evaluation.with_partial.filter(pk=evaluation.pk).values_list("status", flat=True).first()
    if status == State.FINISHED:
        # Another process has imported the same bundle meanwhile.
        return
    if status != STORING:
        raise Refused(f"Another process gave up importing {name} just now. Try again.", field="file")
    keys = {case.id for case, _ in page}
    case_ids = dict(dataset.cases.filter(key__in=keys).values_list("key", "id"))
    if len(case_ids) < len(keys):
        raise shapes.damaged(name, "its cases are not those of its dataset version")
    here = Run.objects.filter(case__in=case_ids.values(), program_version=program)
    ids = {(key, started): id for key, started, id in here.values_list("scenario", "started", "id")}
    fresh = {
        (case.id, run.started): NewRun(
            program.pk,
            _outcome(run),
            run.started,
            unit_of(case.id, dataset.dataset.name),
            case.id,
            case_ids[case.id],
            case_input=case.input,
        )
        for case, run in page
        if (case.id, run.started) not in ids
    }
    new_ids = append_runs(list(fresh.values()))
    ids |= zip(fresh, new_ids, strict=True)
    own = np.array([ids[case.id, run.started] for case, run in page])
    hide(evaluation.pk, spans_of([*new_ids, *own[within(hidden_spans(), own)]]))
    stored = [(ids[case.id, run.started], case_ids[case.id], run) for case, run in page]
    _store_observations(evaluation, {id: run for id, _, run in stored}, versions)
    insert(Slot, SLOT_COLUMNS, ((evaluation.pk, case, run.repeat, id, True, False) for id, case, run in stored))


def _store_observations(
    evaluation: Evaluation, runs: dict[int, shapes.BundledRun], versions: dict[str, GaugeVersion]
) -> None:
    """A judgment that is here stands, unless it has no score and the bundle's has. `versions` has inputs first."""
    here = Observation.objects.filter(run__in=runs).order_by("attempt")
    latest = {row[:2]: row[2:] for row in here.values_list("run_id", "gauge_version_id", "attempt", "score")}
    fresh = []
    for id, run in runs.items():
        for gauge, version in versions.items():
            attempt, score = latest.get((id, version.pk), (0, None))
            found = run.observations.get(gauge)
            if found and (not attempt or (score is None and found.score is not None)):
                fresh.append(NewObservation(id, version.pk, attempt + 1, _judgment(found)))
    note_amendments(fresh, evaluation)
    append_observations(fresh)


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
        thinking=run.thinking,
        served_model=run.served_model,
        steps=run.stated_steps or None,
        step_spend=run.step_spend,
    )


def _judgment(found: shapes.BundledObservation) -> Judgment:
    status, evidence = Status[found.status.upper()], found.evidence or {}
    return Judgment(status, found.score, found.ok, found.reason, found.decision, evidence, _usage(found), found.spend)
