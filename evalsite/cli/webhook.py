"""The command that looks after the webhook of alerts."""

import sys

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell


@click.command()
@click.option("--test", is_flag=True, help="Send it a test message from here.")
@options.as_json
def webhook(test: bool, as_json: bool) -> None:
    """Say whether alerts reach the webhook. Exits 1 if they do not."""
    open_workspace()
    from evalsite.webhook import send_test
    from runs.reports.webhook import webhook_line
    from runs.results.webhook import webhook_status

    if test:
        send_test()
    status = webhook_status()
    if as_json:
        print_json(status)
    else:
        tell("The webhook took the test message." if test else f"Webhook: {webhook_line(status)}")
    sys.exit(1 if status.problem and not test else 0)
