"""Whether a mean leans towards the days on which more of the runs were judged."""

from collections.abc import Sequence

import numpy as np

from gauges.core.gauge import GaugeSpec
from gauges.core.stats.intervals import Z
from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Floats, Ints, renumbered
from gauges.core.stats.tallies import added
from gauges.core.stats.tally import Cases, Moments
from gauges.core.wording import counted
from runs.models import Evaluation, EvaluationGauge
from runs.results.selections import Part, Selection

DAY = 86_400
# The chance that an even sample is called uneven, and the share of runs on unjudged days that is worth a word.
BY_CHANCE, UNSEEN_SHARE = 0.001, 0.1


def sampled_versions() -> set[int]:
    """The gauge versions that have been given a random sample."""
    samples = Evaluation.objects.exclude(sample_of="")
    return set(EvaluationGauge.objects.filter(evaluation__in=samples).values_list("version", flat=True).distinct())


def selection_tilt(judged: Selection, spec: GaugeSpec, reading: Reading) -> str | None:
    """`tilt_of` the share that a bar is about, or else of the mean. The traffic is that of the selection's scope."""
    snapshot, version, bar = judged.snapshot, judged.version, spec.bar
    assert version
    wanted = bar.wants if bar and bar.statistic == "P" else None

    def of_part(part: Part) -> Moments:
        sample = snapshot.sample(version, part.rows, part.rows)
        values = sample.score if wanted is None else (sample.ok == wanted) * 1.0
        return by_day(part.column("started")[sample.scored], values[sample.scored])

    what = f"P({bar.field})" if bar and wanted is not None else "the mean"
    traffic = traffic_by_day(Selection(snapshot, judged.scope).parts)
    said = tilt_of(traffic, judged.each(("by day", wanted), of_part), what)
    return said and said + by_run(reading)


def by_run(reading: Reading) -> str:
    """A sentence, with a space before it, for figures that stand beside a reading of repeated scenarios."""
    return " These figures count each run, not each scenario." if reading.live and reading.cases < reading.n else ""


def traffic_by_day(parts: Sequence[Part]) -> list[Ints]:
    return [part.kept("days", lambda part: runs_by_day(part.column("started"))) for part in parts]


def runs_by_day(started: Floats) -> Ints:
    """Two rows: the days, and the runs of each. Days are UTC."""
    return np.array(np.unique(started.astype(np.int64) // DAY, return_counts=True))


def by_day(started: Floats, values: Floats) -> Moments:
    """With a group for each day, and a case for each run."""
    return Cases(np.arange(len(values)), started.astype(np.int64) // DAY).moments(np.ones(len(values), bool), values)


def tilt_of(traffic: Sequence[Ints], judged: Sequence[Moments], what: str) -> str | None:
    """Of parts of the traffic as `runs_by_day`, and of the values of its judged runs `by_day`.

    It speaks if weighing each day by its traffic moves the mean by half its margin of error, or if days are missing.
    """
    days, runs = np.concatenate([np.empty((2, 0), np.int64), *traffic], axis=1)
    days, day = renumbered(days)
    runs = np.bincount(day, runs)
    daily = added([part._replace(group=np.searchsorted(days, part.group)) for part in judged], len(days))
    sampled, total = daily.cases, int(runs.sum())
    if not 1 < (size := int(sampled.sum())) < total:
        return None
    from scipy.special import chdtrc

    expected = runs * size / total
    spread = ((sampled - expected) ** 2 / expected).sum() / (1 - size / total)
    if len(days) < 2 or chdtrc(len(days) - 1, spread) > BY_CHANCE:
        return None
    seen, said, whole = sampled > 0, [], added([daily._replace(group=0 * days)], 1)
    mean, margin = whole.total.item() / size, Z * whole.squares.item() ** 0.5 / size
    weighted = float(np.average(daily.total[seen] / sampled[seen], weights=runs[seen]))
    if whole.least < whole.most and abs(weighted - mean) > margin / 2:
        rates, scale = sampled[seen] / runs[seen], (mean - margin, mean + margin)
        said.append(
            f"Days were judged at different rates, from {100 * rates.min():.3g}% to {100 * rates.max():.3g}%. Weighted "
            f"by each day's traffic, {what} is {rounded(weighted, scale)}, not {rounded(mean, scale)}."
        )
    if (unseen := runs[~seen].sum() / total) >= UNSEEN_SHARE:
        said.append(f"Nothing was judged on {counted(int((~seen).sum()), 'day')} with {unseen:.0%} of the runs.")
    return " ".join(said) or None
