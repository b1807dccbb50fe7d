"""Moving an evaluation's metrics to the newest edition, to rescore it by them."""

from dataclasses import replace

from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import ViaMetric
from gauges.core.metrics.check import EDITION
from gauges.core.metrics.definition import in_newest_edition
from gauges.gauge_versions import active_gauges, metric_gauge
from gauges.metric_versions import find_metric
from gauges.models import Gauge, Owner
from runs.actions.evaluations import rescore
from runs.actions.gauges import save_gauge
from runs.actions.metrics import declare_metric
from runs.actions.plans import plan_rescore
from runs.models import Evaluation
from runs.results.editions import EditionOffer, is_outdated, successor
from runs.results.evaluation_results import EvaluationResults


def adopt_edition(source: Evaluation) -> list[Gauge]:
    """Declare what its offers name, and return the gauges to rescore by: those, and its other free ones.

    An offer that waits for lines in evalsite.toml is left as it is.
    """
    # It syncs, and refuses what cannot be rescored before anything is declared.
    plan_rescore(source)
    results = EvaluationResults(source)
    if not (offers := results.editions):
        raise Refused(f"Edition {EDITION} scores the sampled runs of evaluation {source.pk} as they are scored now.")
    if all(offer.lines for offer in offers):
        lines = "\n".join(dict.fromkeys(offer.lines or "" for offer in offers))
        advice = Advice(Action.EDIT_CONFIG, "Add this to evalsite.toml", lines=lines)
        raise Refused(f"{offers[0].metric} is declared in evalsite.toml, so its next version is too.", advice=[advice])
    moved = {offer.gauge: _adopt(offer) for offer in offers if not offer.lines}
    others = active_gauges().filter(name__in=set(results.judged_gauges) - set(moved), current__paid=False)
    return list(dict.fromkeys([*moved.values(), *others]))


def rescore_in_new_edition(source: Evaluation, *, spend_cap: float | None = None, attended: bool = False) -> Evaluation:
    gauges = [gauge.name for gauge in adopt_edition(source)]
    return rescore(source, gauges=gauges, spend_cap=spend_cap, attended=attended)


def _adopt(offer: EditionOffer) -> Gauge:
    """A dashboard gauge moves to the new version. For any other, that version judges under its own name."""
    gauge = active_gauges().filter(name=offer.gauge).first()
    present = gauge.version.metric if gauge else None
    if gauge and present and not is_outdated(present):
        return gauge
    metric = find_metric(offer.metric)
    version, is_declared = successor(metric)
    if not is_declared:
        declare_metric(name=metric.name, version=version, declaration=in_newest_edition(metric.definition))
    if gauge and gauge.owner == Owner.DASHBOARD and present == metric:
        return save_gauge(replace(gauge.spec, judge=ViaMetric(metric.name, version))).gauge
    return metric_gauge(f"{metric.name}@{version}")
