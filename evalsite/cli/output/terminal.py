"""Writing to the terminal. Users' text passes through here, and loses its control characters."""

import unicodedata
from collections.abc import Iterable, Sequence

import click

from evalsite.console import printable
from gauges.core.jsontext import dumps_typed

WIDEST_CELL = 60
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
    cells = [[shortened(str(cell)) for cell in row] for row in rows]
    widths = {
        at: max(_width(name), *(_width(row[at]) for row in cells))
        for at, name in enumerate(columns)
        if any(row[at] for row in cells)
    }

    def aligned(row: Sequence[str]) -> str:
        padded = (_coloured(row[at]) + " " * (width - _width(row[at])) for at, width in widths.items())
        return "  ".join(padded).rstrip()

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
