"""The stored baskets, as the engine reads them when it must count something new."""

from collections.abc import Callable, Iterable
from typing import Any, Protocol

import numpy as np

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets, OwnBatch, counters
from fpstore.engine.kernels import layout
from fpstore.engine.kernels.layout import WANTS_BITMAP, WANTS_ROWS, Array, Bitmaps, Table
from fpstore.engine.kernels.tables import (
    absorb_batch,
    fill_bitmap,
    fill_bitmaps,
    index_baskets,
    release_batch,
    spell_rows,
)
from fpstore.engine.order import Order
from fpstore.model.errors import InputError

# Column 0 means "no bitmap"; a cache line's worth keeps the others aligned.
_FIRST_COLUMN = 8
_FEW_WORDS, _MAX_BITMAP_WORDS = 1 << 21, 1 << 26


class BasketReader(Protocol):
    """Baskets that are not in memory, as they are after the batch being applied."""

    @property
    def slot_count(self) -> int:
        """One more than the highest slot."""

    @property
    def grow_elsewhere(self) -> Callable[..., Any] | None:
        """If a cluster does the builds: takes the item count, seed, levels and allowance."""

    def prefers_everything(self, items: int) -> bool:
        """Whether reading all baskets now costs less than going on item by item."""

    def everything(self) -> Batch: ...

    def parts(self) -> Iterable[Batch]:
        """The same, some at a time."""

    def slots_with(self, item: int) -> Array:
        """An item's TID-list, as uint32."""

    def baskets_with(self, items: list[int]) -> Batch:
        """The baskets that hold any of these items."""


def new_table(rows: int, cells: int, postings: int, item_room: int) -> Table:
    return Table(
        state=np.zeros(1, layout.TABLE_STATE),
        starts=np.empty(rows + 1, np.int64),
        cells=np.empty(cells, np.uint32),
        slots=np.empty(rows, np.int32),
        weights=np.empty(rows, layout.WEIGHT),
        lists=np.zeros(item_room, layout.POSTING_LIST),
        postings=np.empty(postings, np.uint32),
        present=np.empty(item_room, np.uint32),
    )


def _indexed(batch: Batch, order: Order, spare: int) -> Table:
    rows, cells = len(batch.slots), len(batch.baskets.items)
    table = new_table(
        rows + spare * (rows // 4 + 64),
        cells + spare * (cells // 4 + 1024),
        cells + spare * (3 * cells // 4 + 4096),
        order.room,
    )
    marks, (items, offsets, slots) = np.zeros(order.room // 64 + 1, np.uint64), batch.arrays()
    if isinstance(batch, OwnBatch):
        items.resize(len(table.cells), refcheck=False)
        table, items = table._replace(cells=items.view(np.uint32)), items[:cells]
    index_baskets(table, marks, order.codes, order.seed, items, offsets, slots, spare)
    return table


class _Data:
    """A table, and bitmaps over all baskets for the items that have needed one."""

    def __init__(self, table: Table, order: Order, rows: int, weights: Array) -> None:
        self.table, self.order, self._stride = table, order, (rows + 511) // 512 * 8
        words = np.zeros(_FIRST_COLUMN, np.uint64)
        self.bitmaps = Bitmaps(np.zeros(order.room, np.int64), words, weights, order.seed)

    def _add_columns(self, codes: Array) -> None:
        """Give these codes empty bitmaps. The words grow in place, so no view of them may be kept."""
        first = len(self.bitmaps.words)
        self.bitmaps.words.resize(first + self._stride * len(codes), refcheck=False)
        self.bitmaps.columns[codes] = first + self._stride * np.arange(len(codes))


class Indexed(_Data):
    """Baskets in memory, to grow a tree from."""

    def __init__(self, baskets: Batch, order: Order, spare: int = 0) -> None:
        table = _indexed(baskets, order, spare)
        super().__init__(table, order, len(table.weights), table.weights)
        self._state = counters(table.state)

    @staticmethod
    def of_codes(baskets: Batch, code_count: int, seed: Array) -> "Indexed":
        """For baskets whose items are codes already."""
        return Indexed(baskets, Order(np.arange(code_count), seed, code_count))

    @property
    def rows(self) -> int:
        return self._state.rows

    @property
    def width(self) -> int:
        return (self.rows + 63) >> 6

    def supply(self, wanted: Array) -> None:
        self._add_bitmaps(np.flatnonzero(wanted & WANTS_BITMAP))

    def supplied(self, wanted: Array) -> "Indexed":
        self.supply(wanted)
        return self

    def _add_bitmaps(self, codes: Array) -> None:
        if len(codes := codes[self.bitmaps.columns[codes] == 0]):
            self._add_columns(codes)
            fill_bitmaps(self.table, self.bitmaps, codes)


class Resident(Indexed):
    """All baskets, in memory, kept up with the batches. Deleted rows stay until the spare room is used up."""

    def __init__(self, baskets: Batch, order: Order) -> None:
        super().__init__(baskets, order, spare=1)
        self._absorbed: Table | None = None
        highest = int(baskets.slots.max(initial=0))
        # Rows count from 1 here: pages of zeros cost nothing, and a long stream leaves many slots behind.
        self.row_of = np.zeros(highest + len(self.table.slots), np.int32)
        self.row_of[baskets.slots] = np.arange(1, len(baskets.slots) + 1, dtype=np.int32)

    def absorb(self, batch: Table, deleted: int) -> bool:
        """With too little room, changes nothing and returns False."""
        fits = absorb_batch(self.table, self.bitmaps, self.row_of, batch, deleted)
        self._absorbed = batch if fits else None
        return fits

    def before_absorbing(self, batch: Batch) -> Callable[[], None]:
        """Returns what takes the batch back out, if it has been absorbed by then."""
        self._absorbed, former_rows = None, self.row_of[batch.slots[: batch.deleted]]

        def release() -> None:
            if self._absorbed:
                release_batch(self.table, self.bitmaps, self.row_of, self._absorbed, former_rows)

        return release

    def supply_affordable(self, codes: Array) -> None:
        """Bitmaps for the first of these codes, in about as much memory as the baskets have."""
        self._add_bitmaps(
            codes[: min(len(self.table.cells) + _FEW_WORDS, _MAX_BITMAP_WORDS // 2) // self._stride]
        )

    def slots_with(self, item: int) -> Array:
        start, size, _ = self.table.lists[self.order.codes[item]].item()
        slots = self.table.slots[self.table.postings[start : start + size]]
        return slots[slots >= 0]

    def trim(self) -> None:
        """Drop the bitmaps once they fill their share of memory."""
        if len(self.bitmaps.words) > _MAX_BITMAP_WORDS:
            self.bitmaps.columns[:] = 0
            self.bitmaps.words.resize(_FIRST_COLUMN, refcheck=False)

    def baskets_leaving(self, slots: Array) -> Batch:
        """The batch that deletes these baskets."""
        offsets, items = np.empty(len(slots) + 1, np.int64), np.empty(min(64 * len(slots), 1 << 20), np.int32)
        size = spell_rows(self.table, self.row_of, self.order.ids, slots, offsets, items)
        if size < 0:
            raise InputError(f"there is no transaction with tid {slots[-size - 1]}")
        if size > len(items):
            items = np.empty(size, np.int32)
            spell_rows(self.table, self.row_of, self.order.ids, slots, offsets, items)
        return Batch(Itemsets(items[:size], offsets), slots, len(slots))

    def _staying(self, batch: Batch, rows: int) -> Batch:
        slots = self.table.slots[:rows].astype(np.int64)
        return self.baskets_leaving(slots[(slots >= 0) & ~np.isin(slots, batch.slots[: batch.deleted])])

    def baskets_after(self, batch: Batch) -> Batch:
        """All baskets, with a batch that was not absorbed."""
        return Batch.joined([self._staying(batch, self.rows), batch.arriving])

    def baskets_before(self, batch: Batch, rows: int) -> Batch:
        """All baskets before a batch, absorbed or not, that came when there were this many rows."""
        return Batch.joined([self._staying(batch, rows), batch.leaving])


class Fetched(_Data):
    """The little that one update needs, read on demand. Bitmaps are by slot."""

    def __init__(self, stored: BasketReader, order: Order) -> None:
        super().__init__(
            _indexed(NO_BASKETS, order, spare=0), order, stored.slot_count, np.empty(0, layout.WEIGHT)
        )
        self._stored = stored
        self.width = (stored.slot_count + 63) >> 6

    def supply(self, wanted: Array) -> None:
        ids = self.order.ids
        codes = np.flatnonzero(wanted & WANTS_BITMAP)
        self._add_columns(codes)
        for item, column in zip(ids[codes].tolist(), self.bitmaps.columns[codes].tolist(), strict=True):
            fill_bitmap(self.bitmaps.words, column, self._stored.slots_with(item))
        if new_items := ids[np.flatnonzero(wanted & WANTS_ROWS)].tolist():
            self.table = _indexed(self._stored.baskets_with(new_items), self.order, spare=0)
