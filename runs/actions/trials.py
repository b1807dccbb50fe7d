"""Trying a judge on one record. Nothing here is stored, or enters a reading."""

from collections.abc import Mapping

from django.conf import settings

from gauges.core import judges
from gauges.core.config_file import load_config
from gauges.core.decision import Judgment, Status, skipped
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec
from gauges.core.jsontext import JSON
from gauges.core.judges.contract import Frozen
from gauges.core.providers.prices import split_model
from gauges.core.record import Record
from gauges.gauge_versions import find_gauge
from gauges.models import Blob, GaugeVersion, MetricVersion
from gauges.runtime import metric_judge, with_judge
from gauges.selection import with_inputs
from runs.actions.gauges import draft_from_page
from runs.datasets.cases import find_version, select_cases
from runs.evidence.scoring import GaugeRules, outcome_of
from runs.models import Run
from runs.programs.contract import Outcome
from runs.programs.launch import config_of
from runs.programs.recorded import Recording
from runs.programs.versions import runnable_version
from runs.work.permits import single_call


def try_gauge(
    spec: GaugeSpec,
    subject: Run | Record,
    uploads: Mapping[str, bytes] | None = None,
    metric: dict[str, JSON] | None = None,
) -> Judgment:
    """A model judge makes one call. Free inputs are judged as needed; a paid input counts only if it is stored."""
    if judges.kind_of(spec) not in judges.KINDS:
        raise Refused(f"Gauge {spec.name} has no judge to try.")
    frozen = draft_from_page(spec, uploads, metric).frozen
    run = subject if isinstance(subject, Run) else None
    record = subject.record() if isinstance(subject, Run) else subject
    outcome = outcome_of(run) if run else Outcome(record.output, facts=record.facts)
    earlier: dict[str, Judgment] = {}

    def judge_with(spec: GaugeSpec, frozen: Frozen) -> Judgment:
        scorer, from_use = GaugeRules.of(spec, frozen.paths, frozen.model), bool(run and run.live)
        return with_judge(
            spec, frozen, lambda judge: scorer.score(judge, record, outcome, from_use=from_use, earlier=earlier)
        )

    for gauge in with_inputs(map(find_gauge, spec.inputs)):
        if not gauge.built_in:
            version = gauge.version
            unasked = skipped("It is paid, and has not judged this run.") if version.model else None
            earlier[gauge.name] = _stored(run, version) or unasked or judge_with(version.spec, version.frozen())
    config = load_config(settings.WORKSPACE)
    with single_call(config, split_model(config, frozen.model)[0] if frozen.model else None):
        return judge_with(spec, frozen)


def _stored(run: Run | None, version: GaugeVersion) -> Judgment | None:
    found = run.observations.filter(gauge_version=version).order_by("attempt").last() if run else None
    return Judgment(Status(found.status), found.score, found.ok, found.reason) if found else None


def try_metric(metric: MetricVersion, record: Record) -> Judgment:
    """No model is called, so a semantic factor is left out. Raises MissingPath if the record lacks what it reads."""
    return with_judge(*metric_judge(metric), lambda judge: judge(record))


def case_record(dataset: str, case: str, program: str) -> Record:
    """A case as a judge gets it: the one with that id, or else the first. A recorded `program` gives its output."""
    found = select_cases(find_version(dataset), ids=[case] if case else ())[0]
    record = Record.of_case(found.data)
    if not program:
        return record
    version = runnable_version(program)
    outcome = Recording(config_of(version), Blob.fetch(version.files), load_config(settings.WORKSPACE)).play(record)
    if outcome.error is not None:
        raise Refused(outcome.error)
    return outcome.added_to(record)
