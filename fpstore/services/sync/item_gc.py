"""Forgetting the items that no basket and no retained history holds, so that their ids serve again."""

from collections.abc import Iterator

import numpy as np

from fpstore.engine.kernels.layout import Array
from fpstore.services.state.item_ids import ItemIds
from fpstore.storage.session import Session
from fpstore.storage.tables import blocks, items, journal
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists

# Freeing fewer would bring the next collection too soon.
_LEAST_SHARE = 1 / 4


def collect_items(session: Session, spaces: list[Space], item_ids: ItemIds) -> ItemIds:
    """The ids to go on with. The spaces are as written."""
    item_ids.is_due_a_collection = False
    unused = np.ones(item_ids.size, np.bool_)
    for space in spaces:
        for held in _items_held(session, space):
            unused[held[(held > EVERY_BASKET) & (held < len(unused))]] = False
    if unused.mean() < _LEAST_SHARE:
        return item_ids
    items.free(session, np.flatnonzero(unused).tolist())
    return ItemIds(session)


def _items_held(session: Session, space: Space) -> Iterator[Array]:
    """A pattern in the history or the snapshot was in some basket, which is still stored or journalled."""
    yield np.array(TidLists(session, space).stored_items(), np.int32)
    yield from journal.items(session, space)
    yield from (part.items for part in blocks.parts(session, space, blocks.waiting_slots(session, space)))
