"""The stored baskets as the engine reads them, for a process that does not hold them in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets, offsets_of
from fpstore.engine.kernels.layout import Array
from fpstore.model.errors import StoreError
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.storage.session import Session
from fpstore.storage.tables import blocks
from fpstore.storage.tables.block_format import SLOTS
from fpstore.storage.tables.items import item_count
from fpstore.storage.tables.journal import Events
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists, bitmap_of, slot_array

# Rough costs in microseconds; only their ratios matter.
_A_ROUND, _A_BLOB, _A_BLOB_SLOT, _A_BLOCK, _A_BASKET_IN_BULK = 100, 150, 0.005, 25, 0.5
_MOST_BASKETS_HELD = 20_000_000

# Grows a tree from stored baskets on a cluster.
Grower = Callable[..., Any]


def events_of(batch: Batch) -> Events:
    return Events(
        np.arange(len(batch.slots)) >= batch.deleted, batch.slots, batch.baskets.sizes, batch.baskets.items
    )


def net_batch(events: Events, item_count: int) -> Batch:
    """A slot's events alternate: its first counts if it is a deletion, its last if it is an insertion."""
    everything = Batch(Itemsets(events.items, offsets_of(events.sizes)), events.slots.astype(np.int64))
    check_intact(everything, item_count, "the journal")
    firsts = np.unique(events.slots, return_index=True)[1]
    lasts = len(events.slots) - 1 - np.unique(events.slots[::-1], return_index=True)[1]
    return Batch.of(
        everything.taken(firsts[~events.arrives[firsts]]), everything.taken(lasts[events.arrives[lasts]])
    )


def check_intact(batch: Batch, item_count: int, name: str = "the stored copy of the baskets") -> None:
    """Compiled code checks no bounds, so a damaged row must not reach it."""
    (items, offsets), slots = batch.baskets, batch.slots
    lengths_fit = len(items) == offsets[-1] and len(offsets) == len(slots) + 1
    signs_fit = min(numbers.min(initial=0) for numbers in (items, slots, batch.baskets.sizes)) >= 0
    if not (lengths_fit and signs_fit and items.max(initial=-1) < item_count):
        raise StoreError(f"{name} is damaged; run verify --repair")


def read_baskets(session: Session, space: Space, slots: BitMap, item_count: int) -> Baskets:
    baskets = Baskets.from_stored(blocks.read(session, space, slots))
    check_intact(baskets.batch, item_count)
    return baskets


@dataclass
class Expense:
    """What reading piecemeal has cost so far. Once it passes the cost of reading everything, we do that."""

    spent: float = 0


class StoredBaskets:
    """The space's baskets as they will be after a batch that is not written yet."""

    def __init__(
        self,
        session: Session,
        space: Space,
        expense: Expense,
        batch: Batch = NO_BASKETS,
        grow: Grower | None = None,
    ) -> None:
        self._session, self.space, self.batch, self._expense = session, space, batch, expense
        self._grow = grow

    @property
    def grow_elsewhere(self) -> Callable[..., Any] | None:
        return self._grow and partial(self._grow, self)

    @cached_property
    def tidlists(self) -> TidLists:
        return TidLists(self._session, self.space, events_of(self.batch))

    @cached_property
    def slots(self) -> BitMap:
        slots = self.tidlists.of_item(EVERY_BASKET)
        if len(slots) != self.space.transactions + self.batch.growth:
            raise StoreError("the stored TID-lists are damaged; run verify --repair")
        return slots

    @cached_property
    def slot_count(self) -> int:
        return self.slots.max() + 1 if self.slots else 0

    def prefers_everything(self, items: int) -> bool:
        self._expense.spent += _A_ROUND + items * _A_BLOB
        fits = not self._grow and self.space.transactions <= _MOST_BASKETS_HELD
        return fits and self._expense.spent > _A_BASKET_IN_BULK * self.space.transactions

    def everything(self) -> Batch:
        if not self.space.transactions:
            return self.batch
        self._expense.spent += _A_BASKET_IN_BULK * self.space.transactions
        return self._in_slots(self.slots)

    def parts(self) -> Iterator[Batch]:
        """All of them, some at a time."""
        arriving = self.batch.arriving
        for part in blocks.parts(self._session, self.space, self.slots - bitmap_of(arriving.slots)):
            check_intact(batch := Baskets.from_stored(part).batch, self._item_count)
            yield batch
        yield arriving

    def slots_with(self, item: int) -> Array:
        slots = self.tidlists.of_item(item)
        if slots and slots.max() >= self.slot_count:
            raise StoreError("the stored TID-lists are damaged; run verify --repair")
        self._expense.spent += _A_BLOB_SLOT * len(slots)
        return np.array(slots.to_array(), np.uint32)

    def baskets_with(self, items: list[int]) -> Batch:
        slots = BitMap().union(*(slots for _, slots in self.tidlists.of_items(items)))
        self._expense.spent += _A_BLOCK * min(len(slots), self.slot_count / SLOTS)
        return self._in_slots(slots)

    @cached_property
    def _item_count(self) -> int:
        return item_count(self._session)

    def _in_slots(self, slots: BitMap) -> Batch:
        arriving = self.batch.arriving
        new = bitmap_of(arriving.slots)
        stored = read_baskets(self._session, self.space, slots - new, self._item_count)
        wanted = (
            arriving if new <= slots else arriving.taken(np.isin(arriving.slots, slot_array(new & slots)))
        )
        return Batch.joined([stored.batch, wanted])
