"""A late span makes a new attempt of a live run. What was known of the run goes on to that attempt."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from gauges.core.decision import Judgment, Status, judge_error
from gauges.core.gauge import BUILT_IN
from gauges.core.judges import REVIEW
from gauges.database import in_chunks, requires_writing
from gauges.models import GaugeVersion
from runs.evidence.append import NewObservation, append_observations
from runs.evidence.ledger import built_in_score
from runs.evidence.scoring import outcome_of
from runs.models import Observation, Pick, Run


def latest_attempt(run: Run) -> Run:
    while run.live and (later := Run.objects.filter(replaces=run.pk).first()):
        run = later
    return run


def attempt_ids(run: Run) -> list[int]:
    """Of all the attempts of a live run, the latest first."""
    run = latest_attempt(run)
    ids, earlier = [run.pk], run.replaces
    while earlier:
        ids.append(earlier)
        earlier = Run.objects.filter(pk=earlier).values_list("replaces", flat=True).first()
    return ids


@requires_writing
def carry_over(old: Run, new: Run) -> None:
    """Give a new attempt the picks, labels and judgments of the one that it replaces."""
    Pick.objects.bulk_create(
        Pick(run=new, gauge_version_id=pick.gauge_version_id, taken_by_id=pick.taken_by_id) for pick in old.picks.all()
    )
    append_observations(_carried(old, new, ((each.gauge_version_id, _judgment(each)) for each in _observations(old))))


@requires_writing
def pass_on(stored: Sequence[NewObservation]) -> None:
    """Call it on judgments that were just stored: their runs may have been replaced while they were being judged."""
    by_run = defaultdict(list)
    for each in stored:
        by_run[each.run_id].append((each.gauge_version_id, each.judgment))
    for chunk in in_chunks(by_run):
        for new in Run.objects.filter(live=True, replaces__in=chunk):
            old = Run.objects.get(pk=new.replaces or 0)
            append_observations(carried := _carried(old, new, by_run[old.pk]))
            pass_on(carried)


def _carried(old: Run, new: Run, judgments: Iterable[tuple[int, Judgment]]) -> list[NewObservation]:
    """A free gauge judges a changed run again by itself. Any other is left with an error, which no bar passes over."""
    versions = {each.gauge_version_id: each.gauge_version for each in _observations(old)}
    outdated = _outdated(old, new, versions.values())
    own = {each.gauge_version_id: each for each in _observations(new)}
    standing = {id for id, last in own.items() if last.status != Status.JUDGE_ERROR}
    attempts, carried = {id: last.attempt for id, last in own.items()}, []
    judgments = list(judgments)
    for id, judgment in judgments:
        version = versions[id]
        if id in standing and (id in outdated or version.kind != REVIEW):
            continue
        if id in outdated:
            is_asked_for = version.paid or version.kind == REVIEW
            if not is_asked_for or judgment is not dict(judgments)[id] or judgment.status == Status.SKIPPED:
                continue
            redo = "Label" if version.kind == REVIEW else "Score"
            judgment = judge_error(f"A late span changed this run after run {old.pk} was judged. {redo} it again.")
        attempts[id] = attempts.get(id, 0) + 1
        # The call was paid for once, and stays in the ledger of the attempt that made it.
        carried.append(NewObservation(new.pk, id, attempts[id], replace(judgment, usage=None, spend=None)))
    return carried


def _outdated(old: Run, new: Run, versions: Collection[GaugeVersion]) -> set[int]:
    """The versions that would now be shown something else. A label is about the output alone."""
    before, after = outcome_of(old), outcome_of(new)
    changed = {name for name in BUILT_IN if built_in_score(name, before) != built_in_score(name, after)}
    judges = [version for version in versions if version.kind != REVIEW]
    while derived := {each.spec.name for each in judges if changed.intersection(each.spec.inputs)} - changed:
        changed |= derived
    other_record, other_steps = old.record(steps=False) != new.record(steps=False), before.steps != after.steps
    found = {each.pk for each in judges if other_record or each.spec.name in changed}
    found |= {each.pk for each in judges if other_steps and _reads_steps(each)}
    if (old.failed, old.output) != (new.failed, new.output):
        found |= {version.pk for version in versions}
    return found


def _reads_steps(version: GaugeVersion) -> bool:
    """An exec judge names no paths, and may read anything."""
    return not version.paths or any(path.removeprefix("record.").partition(".")[0] == "steps" for path in version.paths)


def _observations(run: Run) -> Iterable[Observation]:
    return run.observations.select_related("gauge_version").order_by("id")


def _judgment(stored: Observation) -> Judgment:
    status = Status(stored.status)
    return Judgment(status, stored.score, stored.ok, stored.reason, stored.decision, stored.evidence or {})
