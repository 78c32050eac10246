"""Baskets as blocks of bytes.

A basket's *slot* is its small, reusable number in a space; block n has the SLOTS slots from n * SLOTS.
A block is a HEADER, then one zstd frame with, all little-endian:

- each slot's time, then each slot's key, as int64 differences from the slot before;
- each slot's number of items plus one as uint16, or 0 if it has no basket;
- each basket's item ids, ascending, as differences of `width` bytes;
- the baskets' keys as JSON, if any is not an integer.
"""

import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from struct import Struct
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest
from zstandard import ZstdCompressor, ZstdDecompressor, ZstdError

from fpstore.model.errors import StoreError
from fpstore.model.source import Key

Array = NDArray[Any]

SLOT_BITS = 7
SLOTS = 1 << SLOT_BITS
LOWEST, HIGHEST = -(2**63), 2**63 - 1
NO_TIME = LOWEST

# The first four bound the block's baskets, so that a window finds its ends without reading the others.
HEADER = np.dtype(
    [
        *((name, "<i8") for name in ("oldest", "lowest_key", "newest", "highest_key")),
        ("width", "<i4"),
        ("items", "<i4"),
    ]
)
_COLUMNS = np.dtype([("steps", "<i8", (2, SLOTS)), ("sizes", "<u2", SLOTS)])
_pack_header = Struct("<4q2i").pack


class Stored(NamedTuple):
    """Baskets by ascending slot. `keys` is int64 if all are integers, or else of objects."""

    slots: Array
    keys: Array
    times: Array
    sizes: Array
    items: Array

    @classmethod
    def joined(cls, parts: Sequence["Stored"]) -> "Stored":
        return parts[0] if len(parts) == 1 else cls(*map(np.concatenate, zip(NOTHING, *parts, strict=True)))

    def where(self, mask: Array) -> "Stored":
        if mask.all():
            return self
        slots, keys, times, sizes = (column[mask] for column in self[:4])
        return Stored(slots, keys, times, sizes, self.items[np.repeat(mask, self.sizes)])


NOTHING = Stored._make(np.zeros(0, kind) for kind in (*[np.int64] * 4, np.int32))


def damaged() -> StoreError:
    return StoreError("the stored copy of the baskets is damaged; run verify --repair")


def key_array(keys: Sequence[Key]) -> Array:
    return np.fromiter(keys, np.int64 if {int}.issuperset(map(type, keys)) else object, len(keys))


def key_order(key: Key) -> tuple[bool, bool, Key]:
    """Sorts as the databases do, also where an SQLite column mixes numbers, text and blobs."""
    return isinstance(key, bytes), isinstance(key, str), key


def by_age(times: Array, keys: Array) -> Array:
    """Places, by time and then by key."""
    if keys.dtype != object:
        return np.lexsort((keys, times))
    ages = list(zip(times.tolist(), map(key_order, keys), strict=True))
    return np.array(sorted(range(len(ages)), key=ages.__getitem__), np.int64)


def buckets_of(keys: Array) -> Array:
    """What the index of keys knows a key by. Near integers share a bucket, as they mostly share a block."""
    return keys >> SLOT_BITS if keys.dtype != object else np.fromiter(map(_bucket, keys), np.int64, len(keys))


def _bucket(key: Key) -> int:
    if isinstance(key, str | bytes):
        return xxh3_64_intdigest(key.encode() if isinstance(key, str) else key) >> 1
    # To SQLite, 1.0 is the key 1.
    return int(max(LOWEST, min(key, HIGHEST))) >> SLOT_BITS


@lru_cache(maxsize=8)
def _compressor(thread: int) -> ZstdCompressor:
    """Threads cannot share one."""
    return ZstdCompressor(1, write_checksum=True)


def encode(baskets: Stored) -> tuple[list[int], list[bytes]]:
    """The blocks' numbers and bytes. Each has just the baskets given."""
    slots, keys, times, sizes, items = baskets
    if not len(slots):
        return [], []
    numbers, is_first = slots >> SLOT_BITS, np.empty(len(slots), np.bool_)
    is_first[0], is_first[1:] = True, numbers[1:] != numbers[:-1]
    firsts, place = is_first.nonzero()[0], (is_first.cumsum() - 1, slots & (SLOTS - 1))
    columns, are_named = np.zeros(len(firsts), _COLUMNS), keys.dtype == object
    times_and_keys = np.empty((len(slots), 2), np.int64)
    times_and_keys[:, 0], times_and_keys[:, 1] = times, 0 if are_named else keys
    steps = columns["steps"].swapaxes(1, 2)
    steps[place], columns["sizes"][place] = times_and_keys, sizes + 1
    steps[:, 1:] -= steps[:, :-1].copy()

    starts, gaps = sizes.cumsum() - sizes, items.copy()
    gaps[1:] -= items[:-1]
    first_items = starts[sizes > 0]
    gaps[first_items] = items[first_items]
    width = 2 if gaps.max(initial=0) < 1 << 16 else 4
    data, bounds = gaps.astype(f"<u{width}").tobytes(), pairwise([*starts[firsts].tolist(), len(gaps)])

    lows, highs = (extreme.reduceat(times_and_keys, firsts) for extreme in (np.minimum, np.maximum))
    names = [b""] * len(firsts)
    if are_named:
        lows[:, 1], highs[:, 1] = LOWEST, HIGHEST
        names = [_names(keys[first:end]) for first, end in pairwise([*firsts.tolist(), len(keys)])]
    compress = _compressor(get_ident()).compress
    parts = zip(lows.tolist(), highs.tolist(), _each(columns), bounds, names, strict=True)
    return numbers[firsts].tolist(), [
        _pack_header(*low, *high, width, end - start)
        + compress(fixed + data[start * width : end * width] + text)
        for low, high, fixed, (start, end), text in parts
    ]


def _each(records: Array) -> list[bytes]:
    return records.view(f"V{records.itemsize}").tolist()


def _names(keys: Array) -> bytes:
    return json.dumps(keys.tolist(), separators=(",", ":"), default=lambda blob: {"hex": blob.hex()}).encode()


def decode(numbers: Sequence[int], blobs: Sequence[bytes]) -> Stored:
    """All that these blocks hold, with the baskets that have left since they were written."""
    try:
        return _decode(numbers, blobs) if blobs else NOTHING
    except (ZstdError, ValueError, TypeError) as error:
        raise damaged() from error


def _decode(numbers: Sequence[int], blobs: Sequence[bytes]) -> Stored:
    headers = np.frombuffer(b"".join([blob[: HEADER.itemsize] for blob in blobs]), HEADER)
    decompress, fixed = ZstdDecompressor().decompress, _COLUMNS.itemsize
    bodies = [decompress(blob[HEADER.itemsize :]) for blob in blobs]
    columns = np.frombuffer(b"".join([body[:fixed] for body in bodies]), _COLUMNS)
    is_used = columns["sizes"] > 0
    slots = ((np.array(numbers, np.int64) << SLOT_BITS)[:, None] + np.arange(SLOTS))[is_used]
    times, keys = (column[is_used] for column in columns["steps"].cumsum(axis=2).swapaxes(0, 1))
    sizes = columns["sizes"][is_used].astype(np.int64) - 1

    ends = (fixed + headers["width"].astype(np.int64) * headers["items"]).tolist()
    named = [number for number, body in enumerate(bodies) if len(body) > ends[number]]
    if named:
        keys, firsts = keys.astype(object), [0, *is_used.sum(axis=1).cumsum().tolist()]
        for number in named:
            keys[firsts[number] : firsts[number + 1]] = json.loads(
                bodies[number][ends[number] :], object_hook=lambda blob: bytes.fromhex(blob["hex"])
            )

    shapes = zip(bodies, headers["width"].tolist(), headers["items"].tolist(), strict=True)
    gaps = [
        np.frombuffer(body, "<u2" if width == 2 else "<u4", count, fixed) for body, width, count in shapes
    ]
    # Sums wrap round, and their differences are right all the same.
    sums = np.concatenate([np.zeros(1, np.uint32), *gaps]).cumsum(dtype=np.uint32)
    items = sums[1:] - np.repeat(sums[sizes.cumsum() - sizes], sizes)
    return Stored(slots, keys, times, sizes, items.view(np.int32))
