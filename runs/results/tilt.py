"""Whether a mean leans towards the days on which more of the runs were judged."""

import numpy as np

from gauges.core.gauge import Bar
from gauges.core.stats.intervals import Z
from gauges.core.stats.precision import rounded
from gauges.core.stats.sample import Floats, Sample
from gauges.core.wording import counted
from runs.models import Evaluation, EvaluationGauge

DAY = 86_400
# The chance that an even sample is called uneven, and the share of runs on unjudged days that is worth a word.
BY_CHANCE, UNSEEN_SHARE = 0.001, 0.1


def sampled_versions() -> set[int]:
    """The gauge versions that have been given a random sample."""
    samples = Evaluation.objects.exclude(sample_of="")
    return set(EvaluationGauge.objects.filter(evaluation__in=samples).values_list("version", flat=True).distinct())


def reading_tilt(traffic: Floats, judged: Floats, sample: Sample, bar: Bar | None) -> str | None:
    """`tilt_of` the share that a bar is about, or else of the mean."""
    values, what = sample.score, "the mean"
    if bar and bar.statistic == "P":
        values, what = (sample.ok == bar.wants) * 1.0, f"P({bar.field})"
    return tilt_of(traffic, judged[sample.scored], values[sample.scored], what)


def tilt_of(traffic: Floats, judged: Floats, values: Floats, what: str) -> str | None:
    """`traffic` has the start of each run, and `judged` that of each run with one of `values`. Days are UTC.

    It speaks if weighing each day by its traffic moves the mean by half its margin of error, or if days are missing.
    """
    if not 1 < len(judged) < len(traffic):
        return None
    from scipy.special import chdtrc

    days, runs = np.unique(traffic // DAY, return_counts=True)
    day = np.searchsorted(days, judged // DAY)
    sampled, expected = np.bincount(day, minlength=len(days)), runs * len(judged) / len(traffic)
    spread = ((sampled - expected) ** 2 / expected).sum() / (1 - len(judged) / len(traffic))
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
    if (unseen := runs[~seen].sum() / len(traffic)) >= UNSEEN_SHARE:
        said.append(f"Nothing was judged on {counted(int((~seen).sum()), 'day')} with {unseen:.0%} of the runs.")
    return " ".join(said) or None
