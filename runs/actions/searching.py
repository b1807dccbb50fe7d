"""Filling the text index where no worker does."""

from collections.abc import Callable

from runs.evidence.search_index import index_runs, unindexed
from runs.models.work import LIVE
from runs.results.workspace import live_workers

WORTH_SAYING = 20_000


def update_index(announce: Callable[[int], object]) -> None:
    """`announce` gets the count of runs to add, if that takes a while. What was added stays if it is interrupted."""
    if live_workers()[LIVE]:
        return
    if (behind := unindexed().count()) >= WORTH_SAYING:
        announce(behind)
    index_runs()
