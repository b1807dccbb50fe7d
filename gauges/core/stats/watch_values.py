"""Turning a bar and a gauge's results into what the watch tests: values from 0 to 1, of which higher is better."""

import math
from dataclasses import dataclass

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.gauge import Bar, number_text
from gauges.core.stats.intervals import Interval
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, is_binary

BURST_SECONDS = 3600.0
# Errors, of a judge or of a program, are many once they are more than the rest of this share.
ANSWERED_SHARE = 0.9
# A slow run takes this percentile of the latest runs' latencies, and is awaited for so many seconds at most.
SLOW, LATEST, LONGEST_WAIT = 95, 1000, 600.0


class Unwatchable(Exception):
    """Why a bar cannot be watched, as a clause."""


@dataclass(frozen=True, eq=False)
class Values:
    """`x` has a value for each run that is `counted`. The bar holds if their mean is at least `bar`."""

    counted: Mask
    x: Floats
    bar: float


def bar_values(sample: Sample, bar: Bar, *, range: Interval | None, pass_rates: bool) -> Values:
    """Raises Unwatchable."""
    if bar.is_on_repeats:
        raise Unwatchable("live runs have no repeats, so only an evaluation can judge it")
    if bar.is_on_classes:
        raise Unwatchable("macro-F1 is no mean of single runs; a bar on P(ok) can be watched")
    scores, wants_more = sample.score[sample.scored], bar.side == "at least"
    if bar.percentile is not None:
        is_right = scores >= bar.threshold - TOLERANCE if wants_more else scores <= bar.threshold + TOLERANCE
        x, line = is_right.astype(np.float64), (100 - bar.percentile if wants_more else bar.percentile) / 100
    else:
        if bar.statistic == "P":
            scores, (lo, hi) = (sample.ok[sample.scored] == bar.wants).astype(np.float64), (0.0, 1.0)
        else:
            lo, hi = _ends(scores, bar, range, pass_rates)
        worst, best = (lo, hi) if wants_more else (hi, lo)
        # A program error scores 0, which may be outside the range.
        x, line = np.clip((scores - worst) / (best - worst), 0, 1), (bar.threshold - worst) / (best - worst)
    if line <= 0:
        raise Unwatchable("no score can miss it")
    if line > 1:
        raise Unwatchable("no score can meet it")
    return Values(sample.scored, x, line)


def _ends(scores: Floats, bar: Bar, range: Interval | None, pass_rates: bool) -> Interval:
    if range and math.isfinite(range[1] - range[0]) and range[0] < range[1]:
        return range
    if not range and pass_rates and 0 <= bar.threshold <= 1 and is_binary(scores).all():
        return 0.0, 1.0
    percentile = f"p{10 if bar.side == 'at least' else 90} {bar.side} {number_text(bar.threshold)}"
    remedy = "give the gauge a range, or " * pass_rates + f"put the bar on a percentile, as in `{percentile}`"
    raise Unwatchable(f"its scores have no bounds, so one run could move the mean by any amount; {remedy}")


def judge_values(sample: Sample) -> Values:
    """Whether the judge answered, for each run that it was asked about."""
    answered = sample.having(Status.SCORED)
    asked = answered | sample.having(Status.JUDGE_ERROR)
    return Values(asked, answered[asked].astype(np.float64), ANSWERED_SHARE)


def complete_until(started: Floats, latency_ms: Floats, now: float) -> float:
    """For runs in the order of their arrival, the start after which many others are still under way.

    Runs arrive as they end, and failures are often quick. So the newest starts in steady traffic look like a fall.
    """
    if not len(known := (latest := latency_ms[-LATEST:])[~np.isnan(latest)]):
        return math.inf
    slow = min(float(np.percentile(known, SLOW)) / 1000, LONGEST_WAIT)
    # The sender's clock may be ahead.
    now = max(now, float(started.max()))
    is_steady = np.any((started > now - 3 * slow) & (started <= now - 2 * slow))
    return now - slow if is_steady else math.inf


def bursts(unit: Ints, started: Floats, began: Floats | None = None) -> tuple[Ints, Ints]:
    """For runs in the order of their start, the place of the first in each one's burst, and in its chain.

    A *chain* is the retries of one scenario, with no pause of an hour. Each hour of it is a *burst*, so that a scenario
    which keeps coming back keeps counting. Where earlier runs are left out, `began` says when each one's chain did.
    """
    order = np.argsort(unit, kind="stable")
    unit, began, started = unit[order], (started if began is None else began)[order], started[order]
    opens = np.ones(len(order), bool)
    opens[1:] = (unit[1:] != unit[:-1]) | (np.diff(started) >= BURST_SECONDS)
    burst, chain = np.empty((2, len(order)), np.int64)
    chain[order] = order[first := np.flatnonzero(opens)[np.cumsum(opens) - 1]]
    hour = (started - began[first]) // BURST_SECONDS
    opens[1:] |= hour[1:] != hour[:-1]
    burst[order] = order[opens][np.cumsum(opens) - 1]
    return burst, chain


def once_each(values: Values, burst: Ints) -> tuple[Ints, Floats]:
    """The place of each burst's first counted run, and the burst's mean, as a reading takes a case's repeats."""
    places, burst = np.flatnonzero(values.counted), burst[values.counted]
    sizes = np.bincount(burst)
    if sizes.max(initial=0) <= 1:
        return places, values.x
    first = np.full(len(sizes), len(values.counted))
    np.minimum.at(first, burst, places)
    leads = first[burst] == places
    return places[leads], np.bincount(burst, values.x)[burst[leads]] / sizes[burst[leads]]
