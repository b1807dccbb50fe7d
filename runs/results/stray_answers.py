"""A classifier's answers that are none of its classes, such as "Positive." for positive."""

import numpy as np

from gauges.core.decision import Status
from gauges.core.metrics.matching import without_full_stop
from gauges.core.wording import quoted
from runs.models import Observation
from runs.results.arrays.frame import Frame

FEWEST, SHARE = 3, 0.1
FULL_STOP = (
    "To accept a closing full stop, choose the gauge's common check that ignores it (label_full_stop), or give the "
    "label check ignore_full_stop = true in a new version of its metric. Then rescore."
)
OTHER_WORDS = (
    "Have the program answer with the class alone. Or, if the class follows a marker such as Answer:, give the "
    "label check the option after in a new version of its metric, and rescore."
)
BY_ITS_JUDGE = "To accept them, have the judge give the class as its label, and rescore."


def stray_answers(frame: Frame, name: str) -> list[str]:
    """A warning, if they are many."""
    return frame.remember(("stray answers", frame.stamp(name)), lambda: _warn(frame, name))


def _warn(frame: Frame, name: str) -> list[str]:
    sample, version = frame.sample(name), frame.gauge(name).version
    if sample.labels is None:
        return []
    answered = sample.classed & sample.having(Status.SCORED)
    codes, runs = np.unique(sample.labels.expected[sample.classed], return_counts=True)
    slots = np.flatnonzero(answered & ~np.isin(sample.labels.given, codes))
    total = int(np.count_nonzero(answered))
    # A script whose runs pass with such a label means something else by it.
    if len(slots) < max(FEWEST, SHARE * total) or (sample.ok[slots] == 1).any():
        return []
    _, firsts, counts = np.unique(sample.labels.given[slots], return_index=True, return_counts=True)
    judged = Observation.objects.filter(run=int(frame.run_ids[slots[firsts[counts.argmax()]]]), gauge_version=version)
    _, example = judged.order_by("attempt").values_list("classes", flat=True).last() or (None, None)
    has_full_stop = without_full_stop(example or "") in sample.labels.names(codes)
    # The share of cases that are alone in their class estimates how often a real class is one that no case has.
    unseen = runs[runs <= frame.evaluation.repeats].sum() / runs.sum()
    if not has_full_stop and len(slots) / total <= unseen:
        return []
    way = BY_ITS_JUDGE if version.metric is None else FULL_STOP if has_full_stop else OTHER_WORDS
    return [
        f"On {name}, {len(slots):,} of {total:,} answers are none of the expected classes, and so are wrong, "
        f"such as {quoted(example) if example else 'an empty one'}. {way}"
    ]
