"""The commands that run and look after a workspace's processes and store."""

from pathlib import Path

import click

from evalsite.cli import options
from evalsite.cli.output.terminal import print_json
from evalsite.console import printable, say
from evalsite.store import open_store, set_up

WORKERS = "Workers for evaluations. One for live runs comes with them."


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 takes a free port.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--demo", is_flag=True, help="Put the demo into an empty workspace, and run its evaluations.")
@click.option("--no-browser", is_flag=True, help="Print the sign-in link without opening it.")
@click.option("--workers", type=click.IntRange(0, 64), default=1, show_default=True, help=f"{WORKERS} 0 starts none.")
def up(port: int, host: str, demo: bool, no_browser: bool, workers: int) -> None:
    """Run the dashboard, its broker and its workers until Ctrl-C."""
    from evalsite.up.serve import serve

    serve(host=host, port=port, demo=demo, browser=not no_browser, workers=workers)


@click.command()
@click.option("--workers", type=click.IntRange(1, 64), default=1, show_default=True, help=WORKERS)
def worker(workers: int) -> None:
    """Run workers only, for a dashboard that runs elsewhere.

    They reach it through EVALSITE_DATABASE_URL and EVALSITE_BROKER_URL.
    """
    from evalsite.up.serve import work

    work(workers=workers)


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Say what works here: store, sandbox, broker, workers, redaction, webhook and providers."""
    from evalsite.doctor import examine, examine_providers

    findings, providers = examine(), examine_providers()
    if as_json:
        print_json(findings | {"providers": providers})
        return
    findings |= {f"provider {name}": finding for name, finding in providers.items()}
    width = max(map(len, findings))
    for subject, finding in findings.items():
        click.echo(printable(f"{'ok' if finding.ok else 'NO'}  {subject:<{width}}  {finding.detail}"))


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@options.as_json
def backup(file: Path, force: bool, as_json: bool) -> None:
    """Copy the whole store to FILE, also while evalsite is running."""
    open_store()
    from evalsite.backup import back_up

    back_up(file, replace=force)
    size = file.stat().st_size
    say(f"Backed up to {file} ({size / 1e6:,.1f} MB).")
    if as_json:
        print_json({"file": str(file), "bytes": size})


@click.command()
@click.argument("file", type=options.FILE)
def restore(file: Path) -> None:
    """Replace the store with the backup in FILE. What it held is kept in .evalsite/."""
    set_up()
    from evalsite.backup import restore_from

    kept = restore_from(file)
    say(f"Restored {file}. The store as it was is in {kept}.")
