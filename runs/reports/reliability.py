"""pass^k and pass@k in words, for pages, commands and reports."""

from dataclasses import dataclass

from gauges.core.stats.precision import with_interval
from gauges.core.stats.reading import Reading
from gauges.core.stats.reliability import PassChance
from gauges.core.wording import counted

TITLE = "the chance that all, or any, of k repeats pass"
COLUMNS = ("k", "all pass (pass^k)", "any passes (pass@k)", "cases")
MOST_ROWS = 8
ROUND_KS = (1, 2, 3, 5, 10, 20, 50)


@dataclass(frozen=True)
class ReliabilityRow:
    """Of the reading's `cases`, those with fewer than k judged repeats are left out."""

    k: int
    every: PassChance
    any: PassChance
    cases: int

    @property
    def left_out(self) -> int:
        return self.cases - self.every.cases

    @property
    def cells(self) -> list[str]:
        cases = f"{self.every.cases:,}" + (f" of {self.cases:,}" if self.left_out else "")
        return [str(self.k), _figure(self.every), _figure(self.any), cases]


def reliability_rows(reading: Reading) -> list[ReliabilityRow]:
    """Of many repeats, some round numbers and the last."""
    if not (reading.pass_all and reading.pass_any):
        return []
    last = len(reading.pass_all)
    return [
        ReliabilityRow(int(k), every, reading.pass_any[k], reading.cases)
        for k, every in reading.pass_all.items()
        if last <= MOST_ROWS or int(k) in (*ROUND_KS, last)
    ]


def reliability_text(reading: Reading) -> str:
    """At the highest k. Empty if that is 1."""
    if len(rows := reliability_rows(reading)) < 2:
        return ""
    row = rows[-1]
    text = f"pass^{row.k} {_figure(row.every)} · pass@{row.k} {_figure(row.any)}"
    return text + (f", without {counted(row.left_out, 'case')} with fewer judged repeats" if row.left_out else "")


def _figure(chance: PassChance) -> str:
    return with_interval(chance.mean, chance.interval)
