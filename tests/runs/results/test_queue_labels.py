"""Review's queue, played again."""

import numpy as np
import pytest

from runs.results import queue_labels
from runs.results.picks import review_order


@pytest.mark.parametrize("seed", range(5))
def test_the_labels_that_count_are_those_given_at_the_head_of_the_queue(seed, monkeypatch):
    monkeypatch.setattr(queue_labels, "EARLY", 2**60)
    draw, size = np.random.default_rng(seed), 400
    place, joined = review_order(np.arange(1, size + 1)), np.arange(size, dtype=float)
    labelled_at, at_the_head = np.full(size, np.inf), []
    for moment in np.sort(draw.choice(np.arange(40, size), 30, replace=False)):
        waiting = sorted(np.flatnonzero((joined <= moment) & np.isinf(labelled_at)), key=lambda run: place[run])
        # A script may label any run, and this one takes the run that the queue would come to last.
        run = waiting[0 if (is_head := draw.random() < 0.7) else -1]
        labelled_at[run] = moment
        at_the_head += [run] * is_head
    queue = queue_labels._Queue(joined, labelled_at)
    assert sorted(queue_labels._reached(queue, place, labelled_at, np.zeros(size, bool))) == sorted(at_the_head)
