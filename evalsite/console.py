"""Messages for whoever is at the terminal."""

import re

# Control characters, halves of surrogate pairs, and changes of direction, which would reorder the figures after them.
UNPRINTABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """A message may quote a user's file, whose escape sequences must not reach the terminal."""
    return UNPRINTABLE.sub("\ufffd", text)


def say(message: str) -> None:
    import click  # `evaluate` takes `printable` into its caller's process, which need not load this.

    click.echo(printable(message), err=True)
