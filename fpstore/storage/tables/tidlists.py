"""Each item's slots, as portable Roaring blobs in chunks, plus the journal since they were written."""

from array import array
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from pyroaring import BitMap

from fpstore.model.errors import StoreError
from fpstore.storage.session import Session
from fpstore.storage.tables import journal
from fpstore.storage.tables.journal import Events
from fpstore.storage.tables.spaces import Space
from fpstore.storage.writes import Writer

CHUNK_BITS = 18
# The pseudo-item that every basket holds.
EVERY_BASKET = -1


def bitmap_of(slots: Any) -> BitMap:
    return BitMap(array("I", slots.astype(np.uint32).tobytes()))


def slot_array(slots: BitMap) -> Any:
    return np.frombuffer(slots.to_array(), np.uint32).astype(np.int64)


def _read(blob: bytes) -> BitMap:
    try:
        return BitMap.deserialize(blob)
    except (ValueError, IndexError, TypeError) as error:
        raise StoreError("the stored TID-lists are damaged; run verify --repair") from error


def _odd_ones(values: Any) -> Any:
    """The values that occur an odd number of times: each event flips a slot's membership."""
    values = np.sort(values)
    if (values[1:] != values[:-1]).all():
        return values
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts & 1 == 1]


class TidLists:
    """Reads TID-lists as of the space's version, or with `unsaved` events, after them."""

    def __init__(self, session: Session, space: Space, unsaved: Events | None = None) -> None:
        self._session, self._space, self._unsaved = session, space, unsaved

    @cached_property
    def _events(self) -> Events:
        journalled = journal.events_after(self._session, self._space, self._space.tidlists_version)
        return journalled if self._unsaved is None else journalled.followed_by(self._unsaved)

    @cached_property
    def _chunks(self) -> range:
        last = self._session.value(
            "SELECT max(chunk) FROM fpstore_tidlists WHERE space_id = ?", self._space.space_id
        )
        return range(0 if last is None else last + 1)

    def of_item(self, item: int) -> BitMap:
        query = "SELECT slots FROM fpstore_tidlists WHERE space_id = ? AND item_id = ? AND chunk IN (?)"
        blobs = self._session.among(query, self._chunks, self._space.space_id, item)
        events = self._events
        flips = events.slots if item == EVERY_BASKET else events.slots[events.rows_with([item])[0]]
        return BitMap().union(*(_read(blob) for (blob,) in blobs)) ^ bitmap_of(_odd_ones(flips))

    def of_items(self, items: Collection[int]) -> Iterator[tuple[int, BitMap]]:
        """The same for many items, some hundreds to a query."""
        events, remaining = self._events, iter(items)
        rows = dict(zip(items, events.rows_with(list(items)), strict=True))
        query = (
            "SELECT item_id, slots FROM fpstore_tidlists WHERE space_id = ? AND chunk = ? AND item_id IN (?)"
        )
        while found := {item: BitMap() for item in islice(remaining, 256)}:
            for chunk in self._chunks:
                for item, blob in self._session.among(query, list(found), self._space.space_id, chunk):
                    found[item] |= _read(blob)
            for item, slots in found.items():
                flips = events.slots if item == EVERY_BASKET else events.slots[rows[item]]
                yield item, slots ^ bitmap_of(_odd_ones(flips)) if len(flips) else slots

    def of_itemset(self, items: Iterable[int]) -> BitMap:
        return BitMap.intersection(*map(self.of_item, list(items) or [EVERY_BASKET]))

    def stored_items(self) -> list[int]:
        query = "SELECT DISTINCT item_id FROM fpstore_tidlists WHERE space_id = ?"
        stored = [item for (item,) in self._session.rows(query, self._space.space_id)]
        return sorted({*stored, *np.unique(self._events.items).tolist()})


def flip_chunk(session: Session, writer: Writer, space: Space, chunk: int, flips: dict[int, BitMap]) -> None:
    """Change whether these slots are in these items' lists."""
    where = f"FROM fpstore_tidlists WHERE space_id = {space.space_id} AND chunk = {chunk}"
    if session.rows(f"SELECT 1 {where} LIMIT 1"):
        stored = session.among(f"SELECT item_id, slots {where} AND item_id IN (?)", list(flips))
        for item, blob in stored:
            flips[item] ^= _read(blob)
        writer.write_among(f"DELETE {where} AND item_id IN (?)", [item for item, _ in stored])
    add_chunk(writer, space, chunk, flips)


def add_chunk(writer: Writer, space: Space, chunk: int, slots: dict[int, BitMap]) -> None:
    blobs = {item: bitmap.serialize() for item, bitmap in slots.items() if bitmap}
    writer.insert(
        "fpstore_tidlists", space_id=space.space_id, chunk=chunk, item_id=[*blobs], slots=[*blobs.values()]
    )
