"""In words, where one gauge's failures lie among groups of runs."""

import numpy as np

from gauges.core.gauge import number_text
from gauges.core.wording import counted
from runs.results.arrays.frame import Frame
from runs.results.failing import failed_runs, score_line, states_passes
from runs.results.grouping import Grouping
from runs.results.run_grouping import RunGrouping

MOST_NAMED = 7


def group_notes(frame: Frame, name: str, grouping: Grouping) -> list[str]:
    """None for groups of cases, whose table says it all."""
    if not isinstance(grouping, RunGrouping):
        return []
    notes = []
    if grouping.gauge == name:
        notes.append(f"These groups are made by {name} itself. Choose another gauge to see where that one fails.")
    elif sentence := _failures(frame, name, grouping):
        notes.append(sentence)
    if grouping.gauge and not _has_line(frame, grouping.gauge):
        notes.append(f"Nothing says which scores of {grouping.gauge} pass. A bar would, in the next evaluation.")
    if spread := grouping.spread_cases:
        notes.append(
            f"Each run is grouped by itself, so {counted(spread, 'case')} with unlike repeats "
            f"{'is' if spread == 1 else 'are'} in more than one group."
        )
    return notes


def _has_line(frame: Frame, name: str) -> bool:
    sample = frame.sample(name)
    return states_passes(sample) or score_line(sample, frame.gauge(name).spec) is not None


def _failures(frame: Frame, name: str, grouping: RunGrouping) -> str:
    """The parts add up to the first number. A run that the gauge has no result for is in neither number."""
    sample, spec = frame.sample(name), frame.gauge(name).spec
    failed = failed_runs(sample, spec)
    if not (known := int((sample.scored | failed).sum())) or not _has_line(frame, name):
        return ""
    counts = np.bincount(grouping.of_slot[failed], minlength=len(grouping.values))
    groups = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].tolist()
    parts = [f"{counts[group]:,} {grouping.clause(group)}" for group in groups[:MOST_NAMED]]
    if rest := groups[MOST_NAMED:]:
        parts.append(f"{counts[rest].sum():,} in {counted(len(rest), 'other group')}")
    noun, line = "run" if frame.evaluation.repeats > 1 else "case", score_line(sample, spec)
    sentence = f"{counts.sum():,} of {counted(known, noun)} failed on {name}"
    if line is not None and not states_passes(sample):
        sentence += f" (a score {'above' if spec.lower_is_better else 'below'} {number_text(line)})"
    sentence += f": {', '.join(parts)}." if parts else "."
    if unknown := len(sample) - known:
        sentence += f" That leaves out {counted(unknown, noun)} with no result on {name}."
    return sentence
