"""Whether a mean leans towards the days on which more of the runs were judged."""

import numpy as np

from gauges.core.gauge import GaugeSpec
from gauges.core.stats.intervals import Z
from gauges.core.stats.precision import rounded
from gauges.core.stats.sample import Floats, Ints
from gauges.core.wording import counted
from runs.models import Evaluation, EvaluationGauge
from runs.results.selections import Selection

DAY = 86_400
# The chance that an even sample is called uneven, and the share of runs on unjudged days that is worth a word.
BY_CHANCE, UNSEEN_SHARE = 0.001, 0.1


def sampled_versions() -> set[int]:
    """The gauge versions that have been given a random sample."""
    samples = Evaluation.objects.exclude(sample_of="")
    return set(EvaluationGauge.objects.filter(evaluation__in=samples).values_list("version", flat=True).distinct())


def selection_tilt(judged: Selection, spec: GaugeSpec) -> str | None:
    """`tilt_of` the share that a bar is about, or else of the mean. The traffic is that of the selection's scope."""
    snapshot, version, bar = judged.snapshot, judged.version, spec.bar
    assert version
    sample = snapshot.sample(version, rows := judged.rows, rows)
    values, what = sample.score, "the mean"
    if bar and bar.statistic == "P":
        values, what = (sample.ok == bar.wants) * 1.0, f"P({bar.field})"
    by_part = Selection(snapshot, judged.scope).each("days", lambda part: runs_by_day(part.column("started")))
    days, runs = np.concatenate([np.empty((2, 0), np.int64), *by_part], axis=1)
    days, day = np.unique(days, return_inverse=True)
    by_day = np.array([days, np.bincount(day, runs)], np.int64)
    return tilt_of(by_day, snapshot.runs["started"][rows[sample.scored]], values[sample.scored], what)


def runs_by_day(started: Floats) -> Ints:
    """Two rows: the days, and the runs of each."""
    return np.array(np.unique(started.astype(np.int64) // DAY, return_counts=True))


def tilt_of(traffic: Ints, judged: Floats, values: Floats, what: str) -> str | None:
    """`traffic` is `runs_by_day`, and `judged` has the start of each run with one of `values`. Days are UTC.

    It speaks if weighing each day by its traffic moves the mean by half its margin of error, or if days are missing.
    """
    (days, runs), total = traffic, int(traffic[1].sum())
    if not 1 < len(judged) < total:
        return None
    from scipy.special import chdtrc

    day = np.searchsorted(days, judged.astype(np.int64) // DAY)
    sampled, expected = np.bincount(day, minlength=len(days)), runs * len(judged) / total
    spread = ((sampled - expected) ** 2 / expected).sum() / (1 - len(judged) / total)
    if len(days) < 2 or chdtrc(len(days) - 1, spread) > BY_CHANCE:
        return None
    seen, said = sampled > 0, []
    mean, weighted = float(values.mean()), float(np.average(values, weights=runs[day] / sampled[day]))
    margin = Z * float(values.std()) / len(values) ** 0.5
    if margin and abs(weighted - mean) > margin / 2:
        rates, scale = sampled[seen] / runs[seen], (mean - margin, mean + margin)
        said.append(
            f"Days were judged at different rates, from {100 * rates.min():.3g}% to {100 * rates.max():.3g}%. Weighted "
            f"by each day's traffic, {what} is {rounded(weighted, scale)}, not {rounded(mean, scale)}."
        )
    if (unseen := runs[~seen].sum() / total) >= UNSEEN_SHARE:
        said.append(f"Nothing was judged on {counted(int((~seen).sum()), 'day')} with {unseen:.0%} of the runs.")
    return " ".join(said) or None
