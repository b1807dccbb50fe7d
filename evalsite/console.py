"""Messages for whoever is at the terminal."""

import re

import click


def printable(text: str) -> str:
    """A message may quote a user's file, whose escape sequences must not reach the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "\ufffd", text)


def say(message: str) -> None:
    click.echo(printable(message), err=True)
