"""Starting the processes of `evalsite up` and `evalsite worker`, and clearing up after them."""

import os
import socket
import threading
import webbrowser
from contextlib import ExitStack, suppress
from urllib.parse import quote

from django import db
from django.conf import settings

from evalsite.console import say
from evalsite.store import open_store
from evalsite.up.address import host_names, is_loopback, listen
from evalsite.up.brokers import open_broker
from evalsite.up.demo import GENERATED, TOURED, install, is_done
from evalsite.up.lock import running_alone
from evalsite.up.supervisor import Child, Supervisor, python_module

# A long import goes on behind the dashboard.
SYNC_PATIENCE = 10.0
# On few cores, workers that load beside the web server would hold up the first page.
HEAD_START = 1.0
# glibc would hand a block's temporary arrays back to the kernel, and fault them in again for the next. Those of all
# runs do go back, or they would leave holes in the heap.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(4 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(16 * 2**20)}
# And each of the server's threads would keep its own.
ONE_HEAP = {"MALLOC_ARENA_MAX": "1"}


def serve(*, host: str, port: int, demo: bool, browser: bool, workers: int) -> None:
    open_store()
    from evalsite.access import token
    from runs.work.wake import BROKER_FILE

    with ExitStack() as cleanup:
        lock = cleanup.enter_context(running_alone("Use that one, or stop it first."))
        listener = cleanup.enter_context(listen(host, port))
        names = host_names(host, listener)
        url = settings.PUBLIC_URL or f"http://{names[0]}:{listener.getsockname()[1]}"
        print(url, file=lock, flush=True)
        if demo:
            install()
        link = f"{url}/?token={quote(token(), safe='')}"

        supervisor, broker_url = _supervise(cleanup, "broker", workers, after=HEAD_START)
        if not settings.BROKER_URL:
            (settings.STATE / BROKER_FILE).write_text(broker_url)
            cleanup.callback((settings.STATE / BROKER_FILE).unlink, missing_ok=True)
        hosts = {"EVALSITE_ALLOWED_HOSTS": ",".join([*settings.ALLOWED_HOSTS, *names])}
        env = KEEP_FREED_MEMORY | ONE_HEAP | os.environ | hosts
        command = python_module("evalsite.up.web", listener.fileno())
        supervisor.add(Child("The web server", command, env, [listener.fileno()]))
        if not is_loopback(listener):
            say("Other machines can reach this dashboard, and plain HTTP shows them the token. Put HTTPS in front.")
        tour = demo and not is_done(TOURED, GENERATED)
        threading.Thread(target=_welcome, args=(supervisor, link, browser, tour), daemon=True).start()
        supervisor.run()
        say("Stopping.")


def work(*, workers: int) -> None:
    open_store()
    with ExitStack() as cleanup:
        supervisor, _ = _supervise(cleanup, f"broker-{os.getpid()}", workers)
        say(f"Working in {settings.WORKSPACE}: {workers} for evaluations and 1 for live runs. Ctrl-C stops them.")
        supervisor.run()
        say("Stopping.")


def _supervise(cleanup: ExitStack, broker_folder: str, count: int, after: float = 0) -> tuple[Supervisor, str]:
    """Starts the broker and the workers. Returns their supervisor and the broker's URL."""
    from runs.models.work import EVALUATIONS, LIVE
    from runs.work.workers import beat

    queues = [EVALUATIONS] * count + [LIVE] * bool(count)
    workers = {f"{queue}-{os.getpid()}-{n}@{socket.gethostname()}": queue for n, queue in enumerate(queues)}
    broker = cleanup.enter_context(open_broker(settings.STATE / broker_folder))
    cleanup.callback(_forget, list(workers))
    supervisor = cleanup.enter_context(Supervisor())
    if broker.command:
        supervisor.add(Child("The broker", broker.command, gentle=False))
    for name, queue in workers.items():
        # It counts as alive while it loads: the broker keeps its messages, and no page says that workers are missing.
        beat(name, queue)
        command = python_module("evalsite.celery", queue, name)
        env = os.environ | {"EVALSITE_BROKER_URL": broker.url}
        supervisor.add(Child(f"A worker for {queue}", command, env), after=after)
    return supervisor, broker.url


def _forget(names: list[str]) -> None:
    from runs.work.workers import forget

    with suppress(db.Error):
        forget(names)


def _welcome(supervisor: Supervisor, link: str, browser: bool, tour: bool) -> None:
    from evalsite.up.watcher import Watcher

    watcher = Watcher()
    watcher.start()
    watcher.first_sync.wait(SYNC_PATIENCE)
    print(f"\nevalsite runs in {settings.WORKSPACE} until Ctrl-C. This link signs you in:\n\n  {link}\n", flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()
    if tour:
        watcher.sound.wait()
        supervisor.add(Child("The demo", python_module("evalsite.up.demo"), once=True))
