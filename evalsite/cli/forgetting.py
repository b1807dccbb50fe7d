"""The commands that remove live runs."""

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from gauges.core.errors import Refused
from gauges.core.selection import parse_cutoff
from gauges.core.wording import counted


@click.command()
@click.argument("runs", metavar="[RUN]...", nargs=-1)
@options.where
@click.option(
    "--before",
    metavar="DATE",
    help="Only runs that started before then: a day, a time (UTC by default) or a span such as 90d.",
)
@click.option(
    "--pins", is_flag=True, help="Pinned runs too, with their versions of `pinned` and the evaluations on those."
)
@click.option("--copies", is_flag=True, help="Also delete the copies of the store that upgrades and restores kept.")
@click.option("--yes", is_flag=True, help="Forget them. Without it they are only counted, and the exit code is 2.")
@options.as_json
def forget(
    runs: tuple[str, ...],
    where: tuple[tuple[str, str], ...],
    before: str | None,
    pins: bool,
    copies: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Remove live runs for good, with their steps, observations and labels.

    A RUN is a number, or the id that its sender gave it, written as id:1093 if that is all digits. If the command
    was interrupted, run it again.
    """
    open_workspace()
    from evalsite.cli.output.forgetting import print_count, print_outcome
    from runs.actions import forgetting as actions
    from runs.results.forgetting import ForgetRequest

    request = ForgetRequest(runs, where, None if before is None else parse_cutoff(before), pins, copies)
    done = actions.forget(request, None if as_json else print_count) if yes else actions.count_forgettable(request)
    if as_json:
        print_json(done)
    else:
        if not yes:
            print_count(done)
        print_outcome(done, deletes_copies=copies)
    if not yes:
        is_idle = done.is_empty and not (done.unfinished or copies)
        raise Refused("There is nothing to forget." if is_idle else "Nothing was forgotten. Add --yes.")


@click.command()
@click.option("--check", is_flag=True, help="Only count what is due.")
@options.as_json
def expire(check: bool, as_json: bool) -> None:
    """Apply [retention] now. Under `up` or `worker` that is done for you."""
    open_workspace()
    from runs.actions.retention import apply_retention

    done = apply_retention(check=check)
    if as_json:
        print_json(done)
        return
    dropped, removed = ("Would drop", "remove") if check else ("Dropped", "removed")
    tell(f"{dropped} the content of {counted(done.expired, 'live run')}, and {removed} {counted(done.removed, 'run')}.")
    if done.pinned:
        tell(f"Kept whole: {counted(done.pinned, 'pinned run')}.")
