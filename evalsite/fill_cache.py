"""`python -m evalsite.fill_cache`, as a worker starts it. A process of its own gives all its memory back."""

import os
import sys
import threading

from django.conf import settings

from evalsite.store import set_up


def _end_with_the_worker() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _fill() -> None:
    from gauges.core.last_config import LastConfig
    from runs.results.cache import fill_cache

    last = LastConfig(settings.WORKSPACE)
    last.read_again()
    fill_cache(last.config.watch.by or ())


if __name__ == "__main__":
    os.nice(19)
    threading.Thread(target=_end_with_the_worker, daemon=True).start()
    set_up()
    _fill()
