"""A space's own copy of its baskets, in blocks, and the index that finds a key's blocks.

The patterns are exactly those of the copy's *counted* baskets, whose slots are in the TID-lists. Beside
a window it also holds *waiting* baskets, whose slots are in the space's row. A basket that leaves only
loses its slot: its bytes stay until its block is next written.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from pyroaring import BitMap

from fpstore.storage.session import ROWS_AT_A_TIME, SPACE_IDS, Session
from fpstore.storage.tables.block_format import (
    HEADER,
    SLOT_BITS,
    Array,
    Stored,
    buckets_of,
    damaged,
    decode,
)
from fpstore.storage.tables.spaces import Space
from fpstore.storage.tables.tidlists import EVERY_BASKET, TidLists, slot_array
from fpstore.storage.writes import Writer

_BLOCKS_AT_A_TIME = 1 << 10


def counted_slots(session: Session, space: Space) -> BitMap:
    return TidLists(session, space).of_item(EVERY_BASKET) if space.transactions else BitMap()


def waiting_slots(session: Session, space: Space) -> BitMap:
    if space.oldest_waiting is None:
        return BitMap()
    try:
        return BitMap.deserialize(
            session.value("SELECT waiting_slots FROM fpstore_spaces WHERE space_id = ?", space.space_id)
        )
    except (ValueError, IndexError, TypeError) as error:
        raise damaged() from error


def save_waiting_slots(writer: Writer, space: Space, slots: BitMap) -> None:
    slots.run_optimize()
    writer.write(
        "UPDATE fpstore_spaces SET waiting_slots = ? WHERE space_id = ?", slots.serialize(), space.space_id
    )


def whole_blocks(session: Session, space: Space, numbers: Array) -> Iterator[Stored]:
    """Some of these blocks at a time. Their numbers ascend."""
    for start in range(0, len(numbers), _BLOCKS_AT_A_TIME):
        part = numbers[start : start + _BLOCKS_AT_A_TIME]
        ids = (part + space.first_id).tolist()
        found: dict[int, bytes] = dict(
            session.among("SELECT block_id, data FROM fpstore_blocks WHERE block_id IN (?)", ids)
        )
        if len(found) < len(ids):
            raise damaged()
        yield decode(part.tolist(), list(map(found.__getitem__, ids)))


def parts(session: Session, space: Space, slots: BitMap) -> Iterator[Stored]:
    """The baskets in these slots, part by part."""
    stride = _BLOCKS_AT_A_TIME << SLOT_BITS
    for start in range(0, len(slots), stride):
        wanted = slot_array(slots[start : start + stride])
        numbers = wanted >> SLOT_BITS
        for part in whole_blocks(session, space, numbers[np.diff(numbers, prepend=-1) > 0]):
            first, end = np.searchsorted(
                numbers, [part.slots[0] >> SLOT_BITS, (part.slots[-1] >> SLOT_BITS) + 1]
            )
            found = part.where(np.isin(part.slots, wanted[first:end], assume_unique=True))
            if len(found.slots) != end - first:
                raise damaged()
            yield found


def read(session: Session, space: Space, slots: BitMap | None = None) -> Stored:
    """The baskets in these slots; by default, all that the space counts."""
    return Stored.joined(
        list(parts(session, space, counted_slots(session, space) if slots is None else slots))
    )


def headers(session: Session, space: Space) -> tuple[Array, Array]:
    """The numbers and headers of all the space's blocks."""
    rows = session.binary_rows(
        f"SELECT block_id % {SPACE_IDS}, substr(data, 1, {HEADER.itemsize}) FROM fpstore_blocks"
        " WHERE block_id BETWEEN ? AND ?",
        *space.id_range,
    )
    if any(len(header) != HEADER.itemsize for _, header in rows):
        raise damaged()
    return np.array([row[0] for row in rows], np.int64), np.frombuffer(
        b"".join(row[1] for row in rows), HEADER
    )


def save(writer: Writer, space: Space, numbers: Sequence[int], blobs: list[bytes]) -> None:
    for start in range(0, len(blobs), _BLOCKS_AT_A_TIME):
        part = slice(start, start + _BLOCKS_AT_A_TIME)
        writer.put_blobs(
            "fpstore_blocks", "data", blobs[part], block_id=[space.first_id + n for n in numbers[part]]
        )


def delete(writer: Writer, space: Space, numbers: Iterable[int]) -> None:
    writer.write_among(
        "DELETE FROM fpstore_blocks WHERE block_id IN (?)", [space.first_id + n for n in numbers]
    )


def index_rows(space: Space, slots: Array, keys: Array) -> Array:
    """Each is a bucket of keys, and the id of a block that has some key in it. They may repeat."""
    rows = np.empty((len(slots), 2), np.int64)
    rows[:, 0], rows[:, 1] = buckets_of(keys), (slots >> SLOT_BITS) + space.first_id
    return _without_runs(rows)


def _without_runs(rows: Array) -> Array:
    differs = np.ones(len(rows), np.bool_)
    differs[1:] = (rows[1:, 0] != rows[:-1, 0]) | (rows[1:, 1] != rows[:-1, 1])
    return rows[differs]


def as_set(rows: Array) -> set[tuple[int, ...]]:
    return set(map(tuple, rows.tolist()))


def add_to_index(writer: Writer, rows: Array) -> None:
    if len(rows):
        rows = _without_runs(rows[np.lexsort(rows.T[::-1])])
        # As an array, a row waits in a tenth of the room.
        later = (
            row for part in np.array_split(rows, len(rows) // ROWS_AT_A_TIME + 1) for row in part.tolist()
        )
        writer.insert_rows("fpstore_block_keys", ["bucket", "block_id"], later, len(rows))


def change_index(writer: Writer, old: Array, new: Array) -> None:
    if not len(old):
        add_to_index(writer, new)
    elif (before := as_set(old)) != (after := as_set(new)):
        statement = "DELETE FROM fpstore_block_keys WHERE (bucket, block_id) IN (VALUES ?)"
        writer.write_integers(statement, sorted(before - after))
        add_to_index(writer, np.array(list(after - before), np.int64))


def stored_index(session: Session, space: Space) -> list[tuple[int, ...]]:
    query = "SELECT bucket, block_id FROM fpstore_block_keys WHERE block_id BETWEEN ? AND ?"
    return session.rows(query, *space.id_range)


def that_may_hold(session: Session, spaces: Sequence[Space], keys: Array) -> dict[int, Array]:
    """By space id, the numbers of the blocks that may hold any of these keys, ascending."""
    highest = max((space.highest_key for space in spaces if space.highest_key is not None), default=None)
    if highest is None:
        return {}
    # New baskets mostly have higher numbers than any stored one, and need no look-up.
    buckets = buckets_of(keys if keys.dtype == object else keys[keys <= highest])
    if not len(buckets):
        return {}
    found: defaultdict[int, set[int]] = defaultdict(set)
    query = "SELECT block_id FROM fpstore_block_keys WHERE bucket IN (?)"
    for (block_id,) in session.among(query, sorted(set(buckets.tolist()))):
        found[block_id // SPACE_IDS].add(block_id % SPACE_IDS)
    return {space_id: np.array(sorted(numbers), np.int64) for space_id, numbers in found.items()}
