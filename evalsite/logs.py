"""What the web server and the workers write to stderr: errors only, each once, and a traceback only for our own."""

import logging
import time

from django.core.exceptions import SuspiciousOperation

from evalsite.console import printable
from evalsite.explanations import explain

SAID_AGAIN_AFTER = 60.0
BROKER_LOGGERS = ("kombu", "celery.worker")


class Log(logging.StreamHandler):
    """A broker or a disk that stays broken fails every few seconds, which would bury all else."""

    def __init__(self) -> None:
        super().__init__()
        self.said: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        gist, now = str(error or record.msg), time.monotonic()
        self.said = {text: then for text, then in self.said.items() if now - then < SAID_AGAIN_AFTER}
        if gist not in self.said:
            self.said[gist] = now
            super().emit(record)

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        foreign = isinstance(error, SuspiciousOperation) or record.name.startswith(BROKER_LOGGERS)
        text = record.getMessage() if foreign else explain(error) or super().format(record)
        return printable(f"{time.strftime('%H:%M:%S')} {text.strip()}")


def log_errors() -> None:
    logging.basicConfig(level=logging.ERROR, handlers=[Log()], format="%(message)s")
