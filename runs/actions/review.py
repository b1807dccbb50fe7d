"""Labels that a person gives to single runs. A changed label is a new attempt, so the history stays."""

from django.db.models import Max

from gauges.core import language
from gauges.core.config_file import check_name
from gauges.core.decision import read_decision, skipped
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaReview
from gauges.core.judges import REVIEW
from gauges.database import writing
from gauges.models import Gauge
from runs.actions.gauges import declare_gauge
from runs.evidence.append import NewObservation, append_observations
from runs.evidence.attempts import pass_on
from runs.evidence.expiry import require_content
from runs.models import Pick, Run
from runs.results.review import CANNOT_TELL, labelled_run


def review_gauge(name: str) -> Gauge:
    """The gauge of that name. If there is none, it is declared with `judge via review`."""
    if found := Gauge.objects.select_related("current").filter(name=check_name(name, "gauge")).first():
        return found
    (declared,) = language.parse(language.render(GaugeSpec(name, ViaReview())), "name")
    return declare_gauge(declared.spec)


def require_review(gauge: Gauge) -> Gauge:
    if gauge.version.kind != REVIEW or gauge.archived:
        raise Refused(f"Gauge {gauge.name} takes no labels. Declare one with `judge via review`.", field="gauge")
    return gauge


def label_run(gauge: Gauge, run: Run, *, ok: bool | None, note: str = "", picked: bool = False) -> None:
    """`ok=None` says that the reviewer cannot tell, which also withdraws an earlier label.

    A run is `picked` if the reviewer chose it, rather than being given it by Review's shuffled order.
    """
    require_review(gauge)
    judgment = skipped(note or CANNOT_TELL)
    if ok is not None:
        judgment = read_decision({gauge.spec.chance_field or "ok": ok, "reason": note}, gauge.spec)
    with writing():
        require_content(run)
        last = run.observations.filter(gauge_version=gauge.version).aggregate(last=Max("attempt"))["last"] or 0
        if picked and not last:
            Pick.objects.get_or_create(run=run, gauge_version=gauge.version)
        label = [NewObservation(run.pk, gauge.version.pk, last + 1, judgment)]
        append_observations(label)
        pass_on(label)


def change_note(gauge: Gauge, run: Run, note: str) -> None:
    """The label's answer stays."""
    if (labelled := labelled_run(require_review(gauge), run.pk)) is None:
        raise Refused("A note goes with an answer: pass, fail or cannot tell.", field="note")
    if note != labelled.note:
        label_run(gauge, run, ok=labelled.labels[0].ok, note=note)
