"""A classifier's reading and its change in words, the same on a page, in a terminal and in a report."""

from dataclasses import dataclass
from heapq import nlargest

from gauges.core.stats.class_changes import ClassChange
from gauges.core.stats.classes import Classes, ClassFigures
from gauges.core.stats.precision import rounded, share_text, signed, with_interval
from gauges.core.wording import counted

CLASS_COLUMNS = ("class", "precision", "recall", "F1", "cases")
MOVED_COLUMNS = ("class", "baseline F1", "candidate F1", "change", "cases")


@dataclass(frozen=True)
class Mistake:
    expected: str
    given: str
    runs: int


def commonest_confusions(classes: Classes, most: int) -> list[Mistake]:
    rows = (classes.confusion or {}).items()
    cells = ((expected, given, runs) for expected, row in rows for given, runs in row.items() if given != expected)
    return [Mistake(*cell) for cell in nlargest(most, cells, key=lambda cell: cell[2])]


def worst_classes(classes: Classes) -> list[tuple[str, ClassFigures]]:
    return sorted((classes.per_class or {}).items(), key=lambda named: named[1].f1)


def classes_text(count: int) -> str:
    return f"{count:,} {'class' if count == 1 else 'classes'}"


def macro_f1_text(classes: Classes) -> str:
    figure = with_interval(classes.macro_f1, classes.interval)
    left_out = f", without {counted(classes.unclassed, 'run')} of no known class" if classes.unclassed else ""
    return f"macro-F1 {figure} over {classes_text(classes.count)}{left_out}"


def class_cells(name: str, figures: ClassFigures) -> list[str]:
    """Under CLASS_COLUMNS."""
    return [name, *map(share_text, (figures.precision, figures.recall, figures.f1)), f"{figures.support:,}"]


def change_text(change: ClassChange) -> str:
    before, after = (rounded(value, change.interval) for value in (change.baseline_macro_f1, change.candidate_macro_f1))
    delta = signed(change.delta, change.interval)
    return f"macro-F1 from {before} to {after}, a change of {delta} on {counted(change.pairs, 'case')}"


def moved_cells(change: ClassChange, most: int) -> list[list[str]]:
    """Under MOVED_COLUMNS: the largest falls, and then the largest gains, at most so many of each."""
    falls, gains = ([each for each in change.moved if sign * each.delta > 0][:most] for sign in (-1, 1))
    return [
        [
            each.label,
            share_text(each.baseline),
            share_text(each.candidate),
            _change(each.delta),
            f"{each.support:,}",
        ]
        for each in (*falls, *gains)
    ]


def _change(delta: float) -> str:
    return ("+" if delta > 0 else "-") + share_text(abs(delta))
