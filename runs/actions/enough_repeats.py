"""A bar on pass^k or pass@k needs k repeats."""

from collections.abc import Sequence

from gauges.core.errors import Action, Advice, Refused
from gauges.core.wording import counted
from gauges.models import Gauge
from runs.models import ProgramVersion
from runs.programs.recorded_repeats import held_repeats


def repeat_shortfalls(gauges: Sequence[Gauge], repeats: int) -> list[str]:
    return [
        f"The bar of {gauge.name}, {bar.text}, needs {bar.repeats} repeats of each case, not {repeats}."
        for gauge in gauges
        if (bar := gauge.spec.bar) and bar.repeats > repeats
    ]


def require_repeats(program: ProgramVersion, gauges: Sequence[Gauge], repeats: int) -> None:
    """The bar could only end incomplete, and that after every run was paid for. Copies of one output are no repeats."""
    if program.kind == "recorded" and (shortfalls := repeat_shortfalls(gauges, held := held_repeats(program) or 1)):
        holds = f"Program {program.program.name} holds {counted(held, 'recorded repeat')}"
        raise Refused(f"{' '.join(shortfalls)} {holds}: record more, or lower the bar's k.", field="repeats")
    if shortfalls := repeat_shortfalls(gauges, repeats):
        most = max(gauge.spec.bar.repeats for gauge in gauges if gauge.spec.bar)
        advice = Advice(Action.SET_REPEATS, f"Run {most} or more", repeats=most)
        raise Refused(" ".join(shortfalls), field="repeats", advice=[advice])
