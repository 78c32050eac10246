"""Each item's slots, as portable Roaring blobs in chunks, plus the journal since they were written."""

from array import array
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from itertools import islice, pairwise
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
    def _events(self) -> list[Events]:
        journalled = journal.events_after(self._session, self._space, self._space.tidlists_version)
        return [journalled] if self._unsaved is None else [journalled, self._unsaved]

    @cached_property
    def _chunks(self) -> range:
        last = self._session.value(
            "SELECT max(chunk) FROM fpstore_tidlists WHERE space_id = ?", self._space.space_id
        )
        return range(0 if last is None else last + 1)

    def of_item(self, item: int) -> BitMap:
        query = "SELECT slots FROM fpstore_tidlists WHERE space_id = ? AND item_id = ? AND chunk IN (?)"
        blobs = self._session.among(query, self._chunks, self._space.space_id, item)
        stored = BitMap().union(*(_read(blob) for (blob,) in blobs))
        flips = [events.slots if item == EVERY_BASKET else events.slots_with(item) for events in self._events]
        return stored ^ bitmap_of(_odd_ones(np.concatenate(flips)))

    def of_items(self, items: Collection[int]) -> Iterator[tuple[int, BitMap]]:
        """The same for many items, some hundreds to a query."""
        flips = _flips_by_item(self._events)
        query = (
            "SELECT item_id, slots FROM fpstore_tidlists WHERE space_id = ? AND chunk = ? AND item_id IN (?)"
        )
        remaining = iter(items)
        while found := {item: BitMap() for item in islice(remaining, 256)}:
            for chunk in self._chunks:
                for item, blob in self._session.among(query, list(found), self._space.space_id, chunk):
                    found[item] |= _read(blob)
            yield from (
                (item, slots ^ flips[item] if item in flips else slots) for item, slots in found.items()
            )

    def of_itemset(self, items: Iterable[int]) -> BitMap:
        return BitMap.intersection(*map(self.of_item, list(items) or [EVERY_BASKET]))

    def stored_items(self) -> list[int]:
        query = "SELECT DISTINCT item_id FROM fpstore_tidlists WHERE space_id = ?"
        stored = [item for (item,) in self._session.rows(query, self._space.space_id)]
        return sorted({*stored, *np.concatenate([events.items for events in self._events]).tolist()})


def _flips(events: Events) -> Iterator[tuple[int, dict[int, BitMap]]]:
    """(chunk, the slots whose membership changes, by item). A chunk can come more than once."""
    for part in events.parts():
        slots = np.concatenate([part.slots, np.repeat(part.slots, part.sizes)]).astype(np.int64)
        items = np.concatenate([np.full(len(part.slots), EVERY_BASKET), part.items]) - EVERY_BASKET
        # Sorted by chunk, then item, then place in the chunk.
        low_bits = (1 << CHUNK_BITS) - 1
        flips = _odd_ones((((slots >> CHUNK_BITS << 32) + items) << CHUNK_BITS) + (slots & low_bits))
        for start, end in pairwise(_run_starts(flips >> (CHUNK_BITS + 32))):
            chunk, items = (
                int(flips[start]) >> (CHUNK_BITS + 32),
                (flips[start:end] >> CHUNK_BITS & 0xFFFFFFFF),
            )
            places = array(
                "I", ((flips[start:end] & low_bits) + (chunk << CHUNK_BITS)).astype(np.uint32).tobytes()
            )
            starts = _run_starts(items)
            bitmaps = (BitMap(places[first:last]) for first, last in pairwise(starts))
            yield chunk, dict(zip((items[starts[:-1]] + EVERY_BASKET).tolist(), bitmaps, strict=True))


def _flips_by_item(all_events: list[Events]) -> dict[int, BitMap]:
    found: defaultdict[int, BitMap] = defaultdict(BitMap)
    for events in all_events:
        for _, bitmaps in _flips(events):
            for item, bitmap in bitmaps.items():
                found[item] ^= bitmap
    return found


def apply_events(session: Session, writer: Writer, space: Space, events: Events) -> None:
    """Rewrite the blobs that the events touch."""
    by_chunk: dict[int, dict[int, BitMap]] = {}
    for chunk, bitmaps in _flips(events):
        if (earlier := by_chunk.setdefault(chunk, bitmaps)) is not bitmaps:
            for item, bitmap in bitmaps.items():
                earlier[item] = earlier[item] ^ bitmap if item in earlier else bitmap
    while by_chunk:
        _flip_chunk(session, writer, space, *by_chunk.popitem())


def _run_starts(values: Any) -> list[int]:
    return [0, *(np.flatnonzero(values[1:] != values[:-1]) + 1).tolist(), len(values)] if len(values) else []


def _flip_chunk(session: Session, writer: Writer, space: Space, chunk: int, flips: dict[int, BitMap]) -> None:
    where = f"FROM fpstore_tidlists WHERE space_id = {space.space_id} AND chunk = {chunk}"
    if session.rows(f"SELECT 1 {where} LIMIT 1"):
        stored = session.among(f"SELECT item_id, slots {where} AND item_id IN (?)", list(flips))
        for item, blob in stored:
            flips[item] ^= _read(blob)
        writer.write_among(f"DELETE {where} AND item_id IN (?)", [item for item, _ in stored])
    blobs = {item: slots.serialize() for item, slots in flips.items() if slots}
    writer.insert(
        "fpstore_tidlists", space_id=space.space_id, chunk=chunk, item_id=[*blobs], slots=[*blobs.values()]
    )
