"""Editing and running a playground's drafts. Whatever is asked twice is done, and paid for, once."""

from collections.abc import Sequence
from contextlib import suppress

from django.conf import settings
from django.db.models import F

from gauges.core.config import ProgramConfig
from gauges.core.config_file import load_config, validate
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.record import Record
from gauges.core.wording import dollars, quoted
from gauges.database import next_number, requires_writing, writing
from gauges.models import Gauge, GaugeVersion
from gauges.selection import with_inputs
from runs.actions.plans import program_paths
from runs.actions.playground_cases import note_seen
from runs.actions.sync import require_sync
from runs.evidence.try_results import got_no_reply
from runs.models import Playground, ProgramVersion, State, Try, TryResult
from runs.models.evaluations import OPEN
from runs.models.playground import MOST_TRIES, START, UNSENT
from runs.programs.unsaved import unsaved_version
from runs.results import estimates
from runs.results.playground_picks import input_fields, offered_gauges
from runs.work.tries import owed
from runs.work.wake import wake_live


def keep_draft(playground: Playground, declaration: dict[str, JSON], base: Try, held: str | None = None) -> Try:
    """Store what was made of `base`, valid or not, and return the try that has it: an earlier one, if that is equal.

    An unsent `base` is edited in place, unless it no longer has the fingerprint that the editor `held`. Then another
    tab has changed it, and both drafts are kept. So they are if a verdict is about `base`.
    """
    with suppress(Refused):
        declaration = validate(ProgramConfig, declaration, "The draft").model_dump(exclude_defaults=True)
    stated = {"declaration": declaration, "fingerprint": fingerprint(declaration)}
    with writing():
        equal = playground.tries.filter(fingerprint=stated["fingerprint"]).order_by("number")
        own = playground.tries.filter(pk=base.pk, status=UNSENT, fingerprint=held or base.fingerprint)
        own = own.exclude(number__in=playground.confirmations.values("draft"))
        if found := equal.filter(pk=base.pk).first():
            return found
        if found := equal.last():
            if own.delete()[0]:
                playground.touch()
            return found
        if own.update(**stated):
            return equal.get()
        return _new_try(playground, declaration, base.after if base.status == UNSENT else base.number)


def set_terms(playground: Playground, paid: Sequence[str] | None, spend_cap: float | None) -> None:
    """Which paid gauges are ticked, or None to leave those, and the cap on all that the playground spends.

    A try that waits for a worker loses the gauges that are no longer ticked.
    """
    estimates.require_amount(spend_cap)
    ticked = [gauge.name for gauge in chosen_gauges(playground, paid) if gauge.version.paid]
    if (ticked, spend_cap) != (playground.paid, playground.spend_cap):
        playground.paid, playground.spend_cap = ticked, spend_cap
        kept = {gauge.pk for gauge in with_inputs(chosen_gauges(playground))}
        with writing():
            Playground.objects.filter(pk=playground.pk).update(
                paid=ticked, spend_cap=spend_cap, revision=F("revision") + 1
            )
            for attempt in playground.tries.filter(status__in=OPEN):
                versions = GaugeVersion.objects.in_bulk(attempt.gauges)
                attempt.gauges = [id for id in attempt.gauges if versions[id].gauge_id in kept or not versions[id].paid]
                attempt.save(update_fields=["gauges"])


def chosen_gauges(playground: Playground, paid: Sequence[str] | None = None) -> list[Gauge]:
    """The free ones and those named, or else those ticked that are still on offer."""
    offered = offered_gauges(playground)
    if unknown := set(paid or ()) - {gauge.name for gauge in offered}:
        raise Refused(f"No gauge {quoted(min(unknown))} judges this program on these cases.", field="paid")
    ticked = playground.paid if paid is None else paid
    return [gauge for gauge in offered if gauge.name in ticked or not gauge.version.paid]


def checked_draft(playground: Playground, draft: Try) -> ProgramVersion:
    """Raises Refused unless it can run, and some case of the playground has each field that it reads."""
    version = unsaved_version(playground.original.program, draft.declaration, load_config(settings.WORKSPACE))
    records = [Record(input=input) for input in playground.cases.values_list("input", flat=True)]
    for path in program_paths(version) if records else ():
        if not any(record.has(path) for record in records):
            known = ", ".join(input_fields(playground)[:12]) or "input"
            raise Refused(f"The draft reads {path}, which no case here has. They have {known}.", field="prompt")
    return version


def run_draft(playground: Playground, draft: Try, *, afresh: bool = False) -> Try:
    """Queue what the draft lacks: cases, gauges, and errors that cost nothing. Returns the try that gets the results.

    With `afresh` a draft that has run gets a new try, which shows how far the model's answers vary. If it is still
    running, or has a later one already, that is meant.
    """
    require_sync()
    version = checked_draft(playground, draft)
    gauges = [gauge.version for gauge in with_inputs(chosen_gauges(playground)) if not gauge.built_in]
    estimates.require_cap(load_config(settings.WORKSPACE), playground.spend_cap, gauges, version)
    with writing():
        if not (cases := list(playground.cases.filter(removed=False))):
            raise Refused("There is no case to run it on. Add one first.", field="cases")
        attempt = _try_to_run(playground, draft, afresh)
        TryResult.objects.bulk_create([TryResult(attempt=attempt, case=case) for case in cases], ignore_conflicts=True)
        if attempt.lease_id is None:
            _forget_unpaid_errors(attempt)
        attempt.gauges, attempt.reason = [each.pk for each in gauges], ""
        if not owed(attempt):
            attempt.status = State.FINISHED
        elif attempt.status not in OPEN:
            _require_room(playground)
            attempt.status = State.QUEUED
        attempt.save(update_fields=["gauges", "status", "reason"])
        playground.touch()
        wake_live()
    return attempt


def stop_tries(playground: Playground) -> None:
    """Calls in flight are paid for, so their results are still kept. Running the draft again goes on from there."""
    with writing():
        playground.tries.filter(status__in=OPEN).update(status=State.CANCELLED)
        playground.touch()


def delete_playground(playground: Playground) -> None:
    """Its cases still count as tuned on, and saved versions and their evaluations stay."""
    with writing():
        Playground.objects.filter(pk=playground.pk).delete()


@requires_writing
def _try_to_run(playground: Playground, draft: Try, afresh: bool) -> Try:
    equal = playground.tries.filter(fingerprint=draft.fingerprint).order_by("number")
    own, later = equal.filter(pk=draft.pk).first(), equal.filter(number__gt=draft.number).last()
    if own and own.status != START and (own.status in (UNSENT, *OPEN) or not afresh):
        return own
    return later or _new_try(playground, draft.declaration, draft.after if draft.status == UNSENT else draft.number)


@requires_writing
def _new_try(playground: Playground, declaration: dict[str, JSON], after: int) -> Try:
    if (number := next_number(playground.tries.all())) > MOST_TRIES:
        raise Refused(f"A playground holds at most {MOST_TRIES} tries. Save the draft, and open another on it.")
    playground.touch()
    note_seen(playground)
    stated = {"declaration": declaration, "fingerprint": fingerprint(declaration)}
    return playground.tries.create(number=number, after=after, status=UNSENT, **stated)


@requires_writing
def _forget_unpaid_errors(attempt: Try) -> None:
    """An outage is tried again. A reply that was paid for stands, even if it could not be read."""
    for row in attempt.results.filter(case__removed=False, outcome__isnull=False):
        if row.outcome and got_no_reply(row.outcome):
            row.outcome, row.judgments = None, {}
        judged = row.judgments.items()
        row.judgments = {id: each for id, each in judged if each["status"] != Status.JUDGE_ERROR or each["spend"]}
        row.save(update_fields=["outcome", "judgments"])


def _require_room(playground: Playground) -> None:
    playground.refresh_from_db(fields=["spent", "assumed_spend"])
    if (cap := playground.spend_cap) is not None and playground.counted_spend >= cap and playground.counted_spend:
        raise Refused(
            f"This playground has used {dollars(playground.counted_spend)} of its cap of {dollars(cap)}. "
            "Raise it to go on.",
            field="spend_cap",
        )
