"""The `evalsite` command.

A command's module imports little at its top. The command calls `open_workspace()`, then imports what it needs.
"""

import gc
import os
import pkgutil
import signal
import sys
from pathlib import Path
from typing import Any, NoReturn

import click

from evalsite import __version__
from evalsite.console import say

# Each command's name, and its module and function in this package, in the order of `--help`.
COMMANDS = {
    "up": "server:up",
    "init": "workspace:init",
    "sync": "workspace:sync",
    "import": "datasets:import_dataset",
    "outputs": "outputs:add_outputs",
    "eval": "evaluations:evaluate",
    "list": "evaluations:list_evaluations",
    "show": "evaluations:show",
    "resume": "evaluations:resume",
    "cancel": "evaluations:cancel",
    "retry": "evaluations:retry",
    "rescore": "evaluations:rescore",
    "compare": "comparisons:compare",
    "rank": "comparisons:rank",
    "baseline": "comparisons:baseline",
    "export": "evaluations:export",
    "archive": "evaluations:archive",
    "delete": "evaluations:delete",
    "run": "runs:run",
    "ingest": "runs:ingest",
    "runs": "runs:list_runs",
    "forget": "forgetting:forget",
    "expire": "forgetting:expire",
    "pin": "pins:pin",
    "pin-failures": "pins:pin_failures",
    "pins": "pins:list_pins",
    "repin": "pins:repin",
    "unpin": "pins:unpin",
    "suppose": "pins:suppose",
    "settle": "pins:settle",
    "gauges": "gauges:read_gauges",
    "alerts": "alerts:alerts",
    "acknowledge": "alerts:acknowledge",
    "score": "gauges:score",
    "audit": "audits:audit",
    "agreement": "review:agreement",
    "webhook": "webhook:webhook",
    "worker": "server:worker",
    "doctor": "server:doctor",
    "backup": "server:backup",
    "restore": "server:restore",
}
REFUSED = 2


class Commands(click.Group):
    """Loads only the command that was asked for, and turns errors into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return pkgutil.resolve_name(f"{__name__}.{COMMANDS[cmd_name]}") if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt:
            sys.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            _discard_output()
            sys.exit(128 + signal.SIGPIPE)
        except Exception as error:
            if os.environ.get("EVALSITE_DEBUG"):
                raise
            _refuse(error)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="evalsite")
def cli() -> None:
    """Evaluate programs built on language models.

    The workspace is the current folder, or EVALSITE_WORKSPACE.
    Exit codes: 0 fine, 1 the evidence says no, 2 refused.
    """


def main() -> None:
    # `python -m` and PYTHONPATH put the workspace on the path, where a user's runs.py would be taken for our package.
    theirs = {Path.cwd(), Path(os.environ.get("EVALSITE_WORKSPACE", "")).expanduser().resolve()}
    theirs.discard(Path(__file__).resolve().parents[2])
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() not in theirs]
    cli(prog_name="evalsite")


def open_workspace() -> None:
    """Open the store, and from then on say on stderr what actions note and estimate."""
    # More than a command's imports make, so that the collector need not go through them.
    gc.set_threshold(500_000, 20, 20)
    from evalsite.store import open_store

    open_store()
    from evalsite.cli.output import notices

    notices.listen()


def _refuse(error: Exception) -> NoReturn:
    from evalsite.cli.advice import as_command
    from evalsite.explanations import explain, own_fault
    from gauges.core.errors import Refused

    known = error.worded(as_command) if isinstance(error, Refused) else explain(error)
    message = known or f"{own_fault(error)}\nEVALSITE_DEBUG=1 shows where."
    say(f"Error: {message}")
    _discard_output()
    sys.exit(REFUSED)


def _discard_output() -> None:
    """Python flushes stdout at exit, and would report a closed pipe or a full disk again."""
    sys.stdout = open(os.devnull, "w")  # noqa: SIM115
