"""Which dataset a file of labels is about, when its gauge does not say.

Labels go by id, and two datasets may both number their cases 1, 2, 3.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from gauges.core.gauge import ViaLabels
from gauges.core.jsontext import fingerprint, loads
from gauges.core.judges.labels import STORED_FILE
from gauges.models import Blob, Gauge, GaugeVersion
from runs.models import Case, Dataset, DatasetVersion, Evaluation
from runs.models.datasets import PINNED

COMPARED_IDS = 500


@dataclass(frozen=True)
class LabelClaim:
    """`others` give the labelled ids to other cases than `home` does. Without a home, any of them might be meant."""

    home: str | None = None
    others: tuple[str, ...] = ()


def label_claim(gauge: Gauge) -> LabelClaim:
    """The home has the most labelled ids, among the datasets that the gauge has evaluated if there are any."""
    if gauge.spec.datasets or not isinstance(gauge.spec.judge, ViaLabels):
        return LabelClaim()
    labels, datasets = gauge.version.files[STORED_FILE], Dataset.objects.exclude(current=None).exclude(name=PINNED)
    stored = list(datasets.order_by("name").values_list("name", "archived", "current", "current__fingerprint"))
    if len(stored) < 2:
        return LabelClaim()
    inputs = {name: _labelled_inputs(labels, id, content) for name, _, id, content in stored}
    judged = Evaluation.objects.filter(
        gauges__version__gauge=gauge, dataset_version__dataset__name__in=[name for name in inputs if inputs[name]]
    )
    if names := list(judged.order_by("id").values_list("dataset_version__dataset__name", flat=True)):
        likeliest = [max(names, key=lambda name: len(inputs[name]))]
    else:
        counts = {name: len(inputs[name]) for name, archived, *_ in stored if not archived}
        likeliest = [name for name in counts if counts[name] == max(counts.values())]
    others = tuple(name for name in inputs if any(_differ(inputs[name], inputs[each]) for each in likeliest))
    return LabelClaim(next((name for name in likeliest if name not in others), None), others)


def moved_since(gauge: GaugeVersion, dataset: DatasetVersion) -> DatasetVersion | None:
    """The version that was current when these labels came, if this one gives most of their ids to other cases."""
    if not isinstance(gauge.spec.judge, ViaLabels):
        return None
    versions = dataset.dataset.versions.order_by("number")
    then = versions.filter(created_at__lte=gauge.created_at).last() or versions.first()
    assert then is not None
    inputs = (_labelled_inputs(gauge.files[STORED_FILE], each.pk, each.fingerprint) for each in (then, dataset))
    return then if _differ(*inputs) else None


def _differ(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    """A copy with a few corrected cases still has the same ones."""
    shared = first.keys() & second.keys()
    return 2 * sum(first[id] != second[id] for id in shared) > len(shared)


@lru_cache(maxsize=256)
def _labelled_inputs(labels: str, version_id: int, content: str) -> dict[str, str]:
    """A fingerprint of each labelled case's input. `content` keeps the cache right when a restore reuses an id."""
    cases = Case.objects.filter(version=version_id, key__in=_spread_ids(labels))
    return {id: fingerprint(input) for id, input in cases.values_list("key", "input")}


@lru_cache(maxsize=32)
def _spread_ids(labels: str) -> list[str]:
    ids = list(loads(Blob.fetch({STORED_FILE: labels})[STORED_FILE].decode()))
    return ids[:: 1 + len(ids) // COMPARED_IDS]
