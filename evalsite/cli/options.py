"""Options and arguments that several commands share."""

from pathlib import Path

import click

from gauges.core.errors import NotFound, Refused
from gauges.core.selection import parse_moment, parse_where

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
NEW_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)

as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON value.")
split = click.option("--split", metavar="NAME", help="Only the cases of this split.")
gauges = click.option("--gauge", "gauges", metavar="NAME", multiple=True, help="A gauge to judge by. Repeatable.")
metrics = click.option(
    "--metric", "metrics", metavar="M@V", multiple=True, help="A metric version to judge by. Repeatable."
)
repeats = click.option("--repeats", type=int, default=1, show_default=True, help="Passes over the cases.")
spend_cap = click.option("--spend-cap", type=float, metavar="USD", help="Pause when this much is spent in all.")
vary = click.option("--vary", type=click.Choice(["model"]), help="Say that the model is what is being tested.")
shared_cases = click.option("--shared-cases", is_flag=True, help="Compare only the unchanged cases that both have.")
max_drop = click.option(
    "--max-drop", type=float, metavar="X", help="Exit 1 if a mean gets worse by more than X, whatever the verdict."
)
provenance = click.option("--provenance", type=click.Choice(["live", "regen"]), help="Only runs of this provenance.")
only_program = click.option("--program", metavar="NAME", help="Only this program's runs.")


def moment(context: click.Context, option: click.Parameter, text: str | None) -> float | None:
    """The callback of an option that takes a span, a day or a time. It gives seconds since 1970."""
    try:
        return None if text is None else parse_moment(text)
    except Refused as refusal:
        raise click.BadParameter(str(refusal)) from None


def _conditions(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    try:
        return tuple(map(parse_where, texts))
    except Refused as refusal:
        raise click.BadParameter(str(refusal)) from None


since = click.option(
    "--since",
    metavar="WHEN",
    callback=moment,
    help="Only runs from then on: 24h, 7d, a day or a time (UTC by default).",
)
until = click.option("--until", metavar="WHEN", callback=moment, help="Only runs that started before then.")
where = click.option(
    "--where",
    metavar="PATH=VALUE",
    multiple=True,
    callback=_conditions,
    help="Only runs with this value, such as meta.region=de or model=NAME. Repeatable.",
)


def id_or_file(name: str) -> str | Path:
    """An argument that is an evaluation's id, the word `baseline`, or a bundle's file."""
    if name == "baseline" or name.removeprefix("#").isdigit():
        return name
    if not Path(name).is_file():
        raise NotFound(f"{name} is neither an evaluation's id nor a bundle's file.", field="against")
    return Path(name)
