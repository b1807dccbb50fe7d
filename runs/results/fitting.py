"""Which datasets a gauge or a metric version is about, for a form to start from."""

from collections.abc import Iterable, Sequence

from gauges.core.gauge import ViaLabels
from gauges.core.jsontext import loads
from gauges.core.judges import KINDS
from gauges.core.judges.labels import STORED_FILE
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.record import CASE_ROOTS
from gauges.drafts import GaugeDraft
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge, MetricVersion, Owner
from runs.datasets.cases import active_datasets, may_have_field
from runs.models import Dataset, Evaluation, Run
from runs.results.paths import live_runs_with

MOST_PROBED_IDS = 500


def datasets_with(paths: Iterable[str]) -> list[str]:
    """The datasets that have every field of the cases among the paths, newest first."""
    wanted = _in_cases(paths)
    return [
        dataset.name
        for dataset in _tasks()
        if dataset.current and all(may_have_field(dataset.current, path) for path in wanted)
    ]


def labelled_cases(draft: GaugeDraft) -> dict[str, int]:
    """How many of a labels gauge's ids each dataset has, if any. Many labels are sampled at even steps."""
    ids = list(loads(draft.frozen.files[STORED_FILE].decode()))
    ids = ids[:: len(ids) // MOST_PROBED_IDS + 1]
    counts = {each.name: each.current.cases.filter(key__in=ids).count() for each in _tasks() if each.current}
    return {name: count for name, count in counts.items() if count}


def proposed_datasets(draft: GaugeDraft, near: str = "") -> list[str]:
    """`near` is the dataset that its author came from or tried it on, and wins if it fits.

    Otherwise they are those with most of its labels' ids, or with the fields that it reads.
    """
    if isinstance(draft.spec.judge, ViaLabels):
        counts = labelled_cases(draft)
        if near and (near in counts or not counts):
            return [near]
        return [name for name, count in counts.items() if count == max(counts.values())]
    fitting = datasets_with(draft.frozen.paths)
    if near and (near in fitting or not fitting):
        return [near]
    wanted = _in_cases(draft.frozen.paths)
    return sorted(fitting) if wanted and not _leaves_out_live_runs(fitting, wanted) else []


def _leaves_out_live_runs(datasets: list[str], paths: list[str]) -> bool:
    """Whether live runs have these fields too, from a program that was never evaluated on the datasets."""
    evaluated = Evaluation.objects.filter(dataset_version__dataset__name__in=datasets)
    programs = set(evaluated.values_list("program_version__program", flat=True))
    return any(run.program_version.program_id not in programs for run in live_runs_with(paths))


def reusable_gauges(dataset: str) -> list[Gauge]:
    """The dashboard's gauges that are for other datasets, and read only what this one has too."""
    return [
        gauge
        for gauge in active_gauges().filter(owner=Owner.DASHBOARD, current__kind__in=KINDS)
        if gauge.spec.datasets
        and dataset not in gauge.spec.datasets
        and gauge.version.paths
        and dataset in datasets_with(gauge.version.paths)
    ]


def dataset_of(run: Run) -> str:
    """Empty for a live run and for a pin's."""
    found = Dataset.objects.filter(versions__cases=run.case_id).first() if run.case_id else None
    return found.name if found and not found.is_pinned else ""


def dataset_to_audit(subject: Gauge | MetricVersion) -> str:
    """One that it has judged or is declared for, or else has the fields of. Empty where any choice is a guess."""
    if isinstance(subject, Gauge):
        users, paths = [subject], subject.version.paths
        judged = Evaluation.objects.filter(gauges__version__gauge=subject)
    else:
        users = list(active_gauges().filter(current__metric=subject))
        paths = MetricDefinition.model_validate(subject.definition).paths
        judged = Evaluation.objects.filter(gauges__version__metric=subject)
    fitting = datasets_with(paths)
    declared = [name for gauge in users for name in gauge.spec.datasets if name in fitting]
    evaluated = judged.filter(dataset_version__dataset__name__in=declared or fitting).order_by("-id")
    if latest := evaluated.values_list("dataset_version__dataset__name", flat=True).first():
        return latest
    return next(iter(declared or (fitting if _in_cases(paths) or len(fitting) == 1 else [])), "")


def _tasks() -> Sequence[Dataset]:
    """Pinned cases come from any task."""
    return [each for each in active_datasets().select_related("current").order_by("-id") if not each.is_pinned]


def _in_cases(paths: Iterable[str]) -> list[str]:
    return [path for path in paths if path.partition(".")[0] in CASE_ROOTS]
