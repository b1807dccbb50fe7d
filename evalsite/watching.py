"""The live worker's thread that checks for alerts."""

import logging
import time

from django.db import close_old_connections

from runs.actions.alerts import Rounds

SHORTEST_PAUSE, LONGEST_PAUSE = 5.0, 40.0
# The pause is so many times what the last check cost, which keeps watching to 2% of a core while runs pour in.
REST = 50


def keep_watching() -> None:
    rounds, pause = Rounds(), SHORTEST_PAUSE
    while True:
        time.sleep(pause)
        began = time.thread_time()
        try:
            close_old_connections()
            rounds.check()
            pause = min(max(REST * (time.thread_time() - began), SHORTEST_PAUSE), LONGEST_PAUSE)
        except Exception:
            logging.getLogger(__name__).exception("Checking for alerts failed")
            pause = LONGEST_PAUSE
