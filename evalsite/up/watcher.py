"""Syncing whenever the workspace's declarations, or the files that they name, are edited."""

import logging
import threading
import time
from contextlib import suppress

from django.conf import settings
from django.db import close_old_connections

from evalsite.console import say
from evalsite.explanations import explain
from gauges.core.config_file import FILE_NAME, load_config
from gauges.core.errors import Refused
from gauges.gauge_files import gauge_files
from gauges.models import Gauge
from runs.actions.sync import SyncReport, sync
from runs.models import Program

PAUSE = 1.0
# With a check error, the fix may be a file that nothing names yet.
RETRY = 5.0


class Watcher(threading.Thread):
    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.first_sync = threading.Event()
        self.sound = threading.Event()
        self.named: set[str] = set()
        self.problems: list[str] = []

    def run(self) -> None:
        seen, synced = None, 0.0
        while True:
            began = time.thread_time()
            stamps = self._stamps()
            # A huge workspace is looked at less often, so that watching takes a small share of a core.
            pause = max(PAUSE, 200 * (time.thread_time() - began))
            if stamps != seen or (not self.sound.is_set() and time.monotonic() - synced > RETRY):
                self._sync()
                # Stamps from before the sync win, so an edit made during it is seen next time.
                seen, synced = self._stamps() | stamps, time.monotonic()
                self.first_sync.set()
            time.sleep(pause)

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        stamps = {}
        for name in {FILE_NAME, *gauge_files(settings.WORKSPACE), *self.named}:
            with suppress(OSError):
                status = (settings.WORKSPACE / name).stat()
                stamps[name] = status.st_mtime_ns, status.st_size, status.st_ino
        return stamps

    def _sync(self) -> None:
        try:
            close_old_connections()
            report = sync()
            self.named |= _named_files()
        except Exception as error:
            if not (cause := explain(error)):
                logging.getLogger(__name__).exception("The sync failed")
            report = SyncReport(errors=[cause or repr(error)])
        problems = [f"Warning: {text}" for text in report.warnings] + [f"Check error: {text}" for text in report.errors]
        if report.errors:
            problems.append("The declarations stay as they were until that is fixed.")
        for line in report.changes + (problems if problems != self.problems else []):
            say(line)
        self.problems = problems
        (self.sound.clear if report.errors else self.sound.set)()


def _named_files() -> set[str]:
    """The files of the current gauge and program versions, and of the declared datasets."""
    names: set[str] = set()
    for model in (Gauge, Program):
        for files in model.objects.filter(archived=False).values_list("current__files", flat=True):
            names.update(files or ())
    with suppress(Refused):
        names.update(dataset.file for dataset in load_config(settings.WORKSPACE).datasets.values())
    return names
