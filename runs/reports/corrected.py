"""A corrected rate in words."""

from gauges.core.stats.precision import rounded, with_interval
from gauges.core.wording import counted
from runs.results.corrected import CorrectedRate


def corrected_lines(rate: CorrectedRate) -> list[str]:
    """The figure first, then its bar and its notes."""
    runs = counted(rate.runs, f"{rate.provenance} run" if rate.provenance else "run")
    mean, alone = with_interval(rate.mean, rate.interval), rounded(rate.judge_rate, rate.interval)
    figure = (
        f"Corrected by {counted(rate.labels, 'label')}, {rate.program} passes {mean} of {runs}. "
        f"{rate.judge} alone says {alone}."
    )
    bar = [f"{rate.bar.text} is {rate.bar.state}. {rate.bar.explanation}"] if rate.bar else []
    return [figure, *bar, *rate.notes]
