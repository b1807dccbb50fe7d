"""The commands that check for alerts and acknowledge one."""

import sys

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from evalsite.console import say
from gauges.core.wording import counted

PAST_ALERTS = 10


@click.command()
@options.only_program
@click.option("--gauge", metavar="NAME", help="Only this gauge's alerts.")
@click.option("--state", type=click.Choice(["open", "acknowledged", "recovered", "closed"]), help="Only these.")
@options.as_json
def alerts(program: str | None, gauge: str | None, state: str | None, as_json: bool) -> None:
    """Check every bar on the live runs, and list the alerts. Exit 1 if one of those listed is open.

    Times are in UTC.
    """
    open_workspace()
    from runs.actions.alerts import check_now
    from runs.reports.alerts import about_live_runs, alert_line, unwatched_lines, watched_text, worded
    from runs.results.alerts import list_alerts
    from runs.results.watched import waiting_runs
    from runs.results.watched_bars import watched_bars

    check_now()
    found = list(list_alerts(state=state, program=program, gauge=gauge))
    bars = watched_bars(program=program, gauge=gauge)
    if as_json:
        print_json([worded(alert) for alert in found])
    else:
        shown = found if state else found[: sum(alert.is_ongoing for alert in found) + PAST_ALERTS]
        for alert in shown:
            tell(f"{alert.id}  {alert.state}  {alert_line(alert)}", bold=alert.state == "open")
        if len(shown) < len(found):
            tell(f"{len(found) - len(shown):,} more are over. --state recovered and --state closed list them.")
        tell(("" if found else f"No {state + ' ' if state else ''}alerts. ") + watched_text(bars))
    for line in unwatched_lines(about_live_runs(bars)):
        (say if as_json else tell)(line)
    if waiting := waiting_runs():
        say(f"Not counted: {counted(waiting, 'live run')} that no worker has scored yet.")
    if any(alert.state == "open" for alert in found):
        sys.exit(1)


@click.command()
@click.argument("alert", type=int)
@options.as_json
def acknowledge(alert: int, as_json: bool) -> None:
    """Say that ALERT is known. It is then no longer open, and is watched until it recovers."""
    open_workspace()
    from runs.actions import alerts as actions
    from runs.reports.alerts import alert_line, worded

    found = actions.acknowledge(alert)
    if as_json:
        print_json(worded(found))
    else:
        tell(f"{found.id}  {found.state}  {alert_line(found)}")
