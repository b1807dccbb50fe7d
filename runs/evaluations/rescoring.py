"""Judging stored runs again, without calling any program."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.db.models import Avg
from django.db.models.functions import Length

from gauges.choosing import applies, chosen_gauges, require_judge, with_inputs
from gauges.core.config_file import load_config
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.stats.sample import PENDING
from gauges.database import raw_rows
from gauges.declaring import active_gauges
from gauges.models import Gauge, GaugeVersion
from runs.evaluations import protocol, spending
from runs.evaluations.cautions import self_judging
from runs.evaluations.queueing import enqueue
from runs.evaluations.starting import MOST_RUNS, require_gauge_fields
from runs.evidence.readings import EVERYTHING, Scope, rows_in
from runs.evidence.snapshot import Snapshot
from runs.models import Evaluation, ProgramVersion, Run

KEPT = ("program_version", "dataset_version", "split", "limit", "repeats", "seed", "cases", "total", "observed")


@dataclass(frozen=True)
class Judging:
    """Gauges and the stored runs that they would judge, for showing before it starts."""

    gauges: list[Gauge]
    run_ids: list[int]

    def estimate(self) -> spending.Estimate:
        sampled = Run.objects.filter(id__in=self.run_ids[:100])
        length = sampled.aggregate(length=Avg(Length("output")))["length"] or 0
        versions = [gauge.version for gauge in self.gauges]
        return spending.estimate(load_config(settings.WORKSPACE), len(self.run_ids), versions, round(length))

    def require_cap(self, cap: float | None) -> None:
        spending.require_cap(load_config(settings.WORKSPACE), cap, [gauge.version for gauge in self.gauges])


def plan_rescore(source: Evaluation, *, gauges: Sequence[str] = (), metrics: Sequence[str] = ()) -> Judging:
    """With none named: the present versions of the source's free gauges, and every other free gauge."""
    if source.program_version is None or source.dataset_version is None:
        raise Refused(f"{source.pk} is a scoring of past runs. Start another from the gauge's page.")
    run_ids = [id for rows in raw_rows(source.slots.values_list("run_id")) for (id,) in rows]
    _require_outputs(source, run_ids)
    program = source.program_version.program.name
    chosen = chosen_gauges(program, gauges, metrics)
    if not (gauges or metrics):
        used = active_gauges().filter(versions__uses__evaluation=source, name__contains="@", current__paid=False)
        names = [gauge.name for gauge in [*chosen, *used] if applies(gauge, program) and not gauge.built_in]
        chosen = chosen_gauges(program, names, ())
    require_gauge_fields(source.dataset_version, chosen)
    return Judging(chosen, run_ids)


def rescore(
    source: Evaluation,
    *,
    gauges: Sequence[str] = (),
    metrics: Sequence[str] = (),
    spend_cap: float | None = None,
    attended: bool = False,
) -> Evaluation:
    """A new evaluation that shares the source's runs. What a gauge version has judged stands, unless it erred."""
    planned = plan_rescore(source, gauges=gauges, metrics=metrics)
    planned.require_cap(spend_cap)
    versions = [gauge.version for gauge in planned.gauges]
    evaluation = Evaluation(
        **{name: getattr(source, name) for name in KEPT},
        rescore_of_id=source.rescore_of_id or source.pk,
        spend_cap=spend_cap,
        attended=attended,
        protocol=protocol.sealed(source.protocol | {"gauges": protocol.gauges_part(versions)}),
        warnings=_warnings(source, versions),
    )
    slots = list(source.slots.order_by("id").values_list("case_id", "repeat", "run_id"))
    # A retry may have emptied some slots since the plan, and an empty slot would call the program.
    _require_outputs(source, [run_id for *_, run_id in slots])
    return enqueue(evaluation, planned.gauges, slots)


def _require_outputs(source: Evaluation, run_ids: Sequence[int | None]) -> None:
    if None in run_ids:
        finish = f"Finish it first: evalsite resume {source.pk}"
        raise Refused(f"Evaluation {source.pk} has cases with no output yet. {finish}")


def _warnings(source: Evaluation, versions: Sequence[GaugeVersion]) -> list[str]:
    """The source's, with those about its gauges made anew."""
    program = source.program_version
    assert program is not None
    dropped = set(self_judging(program, (use.version for use in source.gauges.select_related("version"))))
    return [*(text for text in source.warnings if text not in dropped), *self_judging(program, versions)]


def plan_scoring(gauge: Gauge, *, run_ids: Sequence[int] | None = None, scope: Scope = EVERYTHING) -> Judging:
    """The past runs that a gauge is for and has not judged: among `run_ids`, or else all within a scope."""
    require_judge(gauge)
    if gauge.built_in:
        raise Refused(f"{gauge.name} reads the ledger of every run already.", field="gauge")
    snapshot = Snapshot()
    rows = rows_in(snapshot, scope)
    if run_ids is not None:
        rows = rows[np.isin(snapshot.ids_of(rows), run_ids)]
    if gauge.spec.programs:
        versions = ProgramVersion.objects.filter(program__name__in=gauge.spec.programs).values_list("id", flat=True)
        rows = rows[np.isin(snapshot.runs["program_version_id"][rows], list(versions))]
    # A run that was skipped because an input erred is still to be judged, too.
    gauges = with_inputs([gauge])
    statuses = [snapshot.sample(each.version, rows).status for each in gauges]
    rows = rows[np.isin(statuses, (PENDING, int(Status.JUDGE_ERROR))).any(axis=0)]
    return Judging(gauges, snapshot.ids_of(rows[-MOST_RUNS:]).tolist())


def score_runs(planned: Judging, *, spend_cap: float | None = None, attended: bool = False) -> Evaluation:
    """Send past runs to a gauge. It is steered like an evaluation: it shows progress, pauses at its cap and resumes."""
    if not planned.run_ids:
        raise Refused("None of these runs is left for that gauge to judge.", field="runs")
    planned.require_cap(spend_cap)
    count = len(planned.run_ids)
    scoring = Evaluation(cases=count, total=count, spend_cap=spend_cap, attended=attended)
    return enqueue(scoring, planned.gauges, ((None, 1, run_id) for run_id in planned.run_ids))
