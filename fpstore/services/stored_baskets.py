"""Many of a space's stored baskets at once, for an engine of one's own."""

from collections.abc import Iterable

import numpy as np

from fpstore.model.errors import StoreError
from fpstore.services.collector import seldom_collecting
from fpstore.services.dictionary import Dictionary
from fpstore.services.intake import Baskets
from fpstore.storage.session import Row


def checked_baskets(parts: Iterable[list[Row]], dictionary: Dictionary) -> Baskets:
    """Compiled code checks no bounds, so a damaged row must not reach it."""
    with seldom_collecting():
        baskets = Baskets.joined(list(map(Baskets.stored, parts)))
    items, offsets = baskets.itemsets
    if len(items) != offsets[-1] or items.view(np.uint32).max(initial=0) >= max(1, dictionary.size):
        raise StoreError("the stored copy of the baskets is damaged; run verify --repair")
    return baskets
