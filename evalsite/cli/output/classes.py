"""A classifier's classes as text."""

from evalsite.cli.output.terminal import print_table, tell
from gauges.core.stats.class_changes import ClassChange
from gauges.core.stats.classes import Classes
from runs.reports import classes as wording

MOST_ROWS = 10


def print_classes(name: str, classes: Classes) -> None:
    tell()
    tell(f"{name}: {wording.macro_f1_text(classes)}", bold=True)
    worst = wording.worst_classes(classes)
    print_table(wording.CLASS_COLUMNS, (wording.class_cells(*each) for each in worst[:MOST_ROWS]))
    if len(worst) > MOST_ROWS:
        tell(f"Those are the {MOST_ROWS} with the lowest F1. --json has every class, and the whole matrix.")
    if mistakes := wording.commonest_confusions(classes, MOST_ROWS):
        tell()
        rows = ([each.expected, each.given, f"{each.runs:,}"] for each in mistakes)
        print_table(("expected", "most often taken for", "runs"), rows)


def print_moved(name: str, change: ClassChange) -> None:
    if rows := wording.moved_cells(change, MOST_ROWS // 2):
        tell()
        tell(f"{name}: {wording.classes_text(change.moved_count)} moved. The largest falls and gains:", bold=True)
        print_table(wording.MOVED_COLUMNS, rows)
