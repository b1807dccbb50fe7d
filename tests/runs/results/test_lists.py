import numpy as np
from django.core.paginator import Paginator

from runs.results.lists import Listing


def test_a_page_loads_only_its_own_items_and_iterating_loads_a_chunk_at_a_time():
    loaded = []

    def load(keys):
        loaded.append(keys)
        return [key * 10 for key in keys]

    listing = Listing(np.arange(7), load, chunk=3).map(str)
    page = Paginator(listing, 2).get_page(2)
    assert (list(page), page.paginator.count, loaded) == (["20", "30"], 7, [[2, 3]])
    assert list(listing) == ["0", "10", "20", "30", "40", "50", "60"]
    assert loaded[1:] == [[0, 1, 2], [3, 4, 5], [6]]
