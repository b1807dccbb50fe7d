"""Writing to the terminal. Users' text passes through here, and loses its control characters."""

import shutil
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import accumulate

import click

from evalsite.console import printable
from gauges.core.jsontext import dumps_typed

WIDEST_CELL, NARROWEST_CELL, GAP = 60, 8, "  "
COLOURS = (
    dict.fromkeys(("established", "met", "improvement", "pass"), "green")
    | dict.fromkeys(("missed", "regression", "failed", "fail"), "red")
    | dict.fromkeys(("incomplete", "paused", "judge error", "program error"), "yellow")
)


def print_json(value: object) -> None:
    click.echo(dumps_typed(value))


def tell(line: str = "", *, bold: bool = False) -> None:
    """One line on stdout. A line break in users' text could pass for a line of ours."""
    click.echo(click.style(_one_line(line), bold=True) if bold else _one_line(line))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns, without those that are empty."""
    _print_cells(columns, [[shortened(str(cell)) for cell in row] for row in rows])


def print_fitted_table(columns: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """As wide as the terminal. The first column is whole, and the others share the rest, the narrow ones first."""
    cells = [[_one_line(cell) for cell in row] for row in rows]
    widths = _widths(columns, cells)
    left = shutil.get_terminal_size().columns - len(GAP) * (len(widths) - 1) - widths.get(0, 0)
    shared = sorted(widths.keys() - {0}, key=widths.__getitem__)
    for done, at in enumerate(shared):
        widths[at] = min(widths[at], max(NARROWEST_CELL, left // (len(shared) - done)))
        left -= widths[at]
    _print_cells(columns, [[_cut(cell, widths.get(at, 0)) for at, cell in enumerate(row)] for row in cells])


def _cut(text: str, width: int) -> str:
    if _width(text) <= width:
        return text
    return text[: sum(used < width for used in accumulate(map(_width, text)))] + "…"


def _widths(columns: Sequence[str], cells: list[list[str]]) -> dict[int, int]:
    return {
        at: max(_width(name), *(_width(row[at]) for row in cells))
        for at, name in enumerate(columns)
        if any(row[at] for row in cells)
    }


def _print_cells(columns: Sequence[str], cells: list[list[str]]) -> None:
    widths = _widths(columns, cells)

    def aligned(row: Sequence[str]) -> str:
        padded = (_coloured(row[at]) + " " * (width - _width(row[at])) for at, width in widths.items())
        return GAP.join(padded).rstrip()

    if cells:
        click.secho(aligned(columns), dim=True)
    for row in cells:
        click.echo(aligned(row))


def shortened(text: str, most: int = WIDEST_CELL) -> str:
    return _one_line(text if len(text) <= most else f"{text[: most - 1]}…")


def _one_line(text: str) -> str:
    return printable(" ".join(text.replace("\t", " ").splitlines()))


def _coloured(cell: str) -> str:
    return click.style(cell, fg=COLOURS[cell]) if cell in COLOURS else cell


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(one) else 1 + (unicodedata.east_asian_width(one) in "WF") for one in text)


def print_notes(notes: list[str]) -> None:
    if notes:
        tell()
    for note in notes:
        tell(note)
