"""The stored baskets as the engine's source, for a process that does not hold them in memory."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets, offsets_of
from fpstore.engine.kernels.layout import Array
from fpstore.model.errors import StoreError
from fpstore.services.state.gc_tuning import seldom_collecting
from fpstore.services.state.keyed_baskets import Baskets
from fpstore.storage.session import Row, Session
from fpstore.storage.tables import baskets as copy
from fpstore.storage.tables.items import item_count
from fpstore.storage.tables.journal import Events
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import TidLists

# Rough costs in microseconds; only their ratios matter.
_A_ROUND, _A_BLOB, _A_BLOB_SLOT, _A_ROW, _A_ROW_IN_BULK = 100, 150, 0.005, 3, 2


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


def stored_batch(rows: list[Row], item_count: int) -> Batch:
    return checked_baskets([rows], item_count).batch


def staying(stored: Iterable[list[Row]], leaving: Array, item_count: int) -> list[Batch]:
    """Parts of the copy, less the slots that are leaving."""
    parts = (stored_batch(rows, item_count) for rows in stored)
    return [part.taken(~np.isin(part.slots, leaving)) if len(leaving) else part for part in parts]


def checked_baskets(parts: Iterable[list[Row]], item_count: int) -> Baskets:
    with seldom_collecting():
        baskets = Baskets.joined(list(map(Baskets.stored, parts)))
    check_intact(baskets.batch, item_count)
    return baskets


@dataclass
class Expense:
    """What reading piecemeal has cost so far. Once it passes the cost of reading everything, we do that."""

    spent: float = 0


class StoredBaskets:
    """The space's baskets as they will be after a batch that is not written yet."""

    grow_elsewhere: Any = None

    def __init__(
        self, session: Session, space: Space, slot_count: int, expense: Expense, batch: Batch = NO_BASKETS
    ):
        self._session, self.space, self.batch, self._expense = session, space, batch, expense
        self.slot_count = slot_count

    @cached_property
    def tidlists(self) -> TidLists:
        return TidLists(self._session, self.space, events_of(self.batch))

    def prefers_everything(self, items: int) -> bool:
        self._expense.spent += _A_ROUND + items * _A_BLOB
        return not self.grow_elsewhere and self._expense.spent > _A_ROW_IN_BULK * self.space.transactions

    def everything(self) -> Batch:
        self._expense.spent += _A_ROW_IN_BULK * self.space.transactions
        stored = copy.everything(self._session, self.space)
        parts = staying(stored, self.batch.slots[: self.batch.deleted], self._item_count)
        return Batch.joined([*parts, self.batch.arriving])

    @cached_property
    def _item_count(self) -> int:
        return item_count(self._session)

    def slots_with(self, item: int) -> np.ndarray:
        slots = self.tidlists.of_item(item)
        if slots and slots.max() >= self.slot_count:
            raise StoreError("the stored TID-lists are damaged; run verify --repair")
        self._expense.spent += _A_BLOB_SLOT * len(slots)
        return np.array(slots.to_array(), np.uint32)

    def baskets_with(self, items: list[int]) -> Batch:
        slots = np.array(BitMap().union(*map(self.tidlists.of_item, items)).to_array(), np.int64)
        self._expense.spent += _A_ROW * len(slots)
        arriving = self.batch.arriving
        stored = copy.in_slots(self._session, self.space, slots[~np.isin(slots, arriving.slots)].tolist())
        return Batch.joined(
            [stored_batch(stored, self._item_count), arriving.taken(np.isin(arriving.slots, slots))]
        )
