"""Bringing the items' TID-list blobs up to date with some baskets."""

from array import array

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import Batch, distinct
from fpstore.engine.kernels.postings import list_slots
from fpstore.storage.session import Session
from fpstore.storage.tables import tidlists
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import CHUNK_BITS, EVERY_BASKET, bitmap_of
from fpstore.storage.writes import Writer


def slots_by_item(batch: Batch) -> dict[int, BitMap]:
    """Of baskets in distinct slots."""
    if not len(batch.slots):
        return {}
    items = batch.baskets.items
    starts, slots = np.zeros(int(items.max(initial=0)) + 3, np.int64), array("I", bytes(4 * len(items)))
    list_slots(batch.baskets, batch.arrays()[2], starts, np.frombuffer(slots, np.uint32))
    held = np.flatnonzero(starts[1:-1] > starts[:-2])
    spans = zip(held.tolist(), starts[held].tolist(), starts[held + 1].tolist(), strict=True)
    return {EVERY_BASKET: bitmap_of(batch.slots)} | {
        item: BitMap(slots[first:end]) for item, first, end in spans
    }


def write_tidlists(session: Session, writer: Writer, space: Space, batch: Batch) -> None:
    """Each of the batch's baskets flips its slot in its items' lists."""
    chunks, is_leaving = batch.slots >> CHUNK_BITS, np.arange(len(batch.slots)) < batch.deleted
    for chunk in distinct(chunks).tolist():
        arrives = (chunks == chunk) & ~is_leaving
        flips = slots_by_item(batch if arrives.all() else batch.taken(arrives))
        for item, slots in slots_by_item(batch.taken((chunks == chunk) & is_leaving)).items():
            flips[item] = flips[item] ^ slots if item in flips else slots
        tidlists.flip_chunk(session, writer, space, chunk, flips)
