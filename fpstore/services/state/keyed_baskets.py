"""The source's rows as arrays."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import orjson

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets, offsets_of
from fpstore.engine.kernels.layout import Array
from fpstore.engine.numbering import Numbering
from fpstore.engine.text import numbered_values
from fpstore.model.baskets import MAX_BASKET_ITEMS, text_basket
from fpstore.model.errors import InputError
from fpstore.model.source import Key
from fpstore.model.window import Span, Window
from fpstore.storage.sqlite.bulk_read import Bulk
from fpstore.storage.tables.block_format import NO_TIME, Stored, key_array
from fpstore.storage.writes import Row

# The slot of a basket that is not stored.
NO_SLOT = -1

Encoder = Callable[[Itemsets, list[Any]], Itemsets]


class Baskets(NamedTuple):
    """Baskets with their keys and times. Each one's item ids ascend."""

    keys: Array
    times: Array
    itemsets: Itemsets
    slots: Array

    @classmethod
    def of(cls, keys: Sequence[Key], times: Sequence[int | None], itemsets: Itemsets) -> "Baskets":
        known = [NO_TIME if time is None else time for time in times] if None in times else times
        return cls(key_array(keys), np.array(known, np.int64), itemsets, np.full(len(keys), NO_SLOT))

    @classmethod
    def from_stored(cls, stored: Stored) -> "Baskets":
        return cls(stored.keys, stored.times, Itemsets(stored.items, offsets_of(stored.sizes)), stored.slots)

    def to_stored(self) -> Stored:
        return Stored(self.slots, self.keys, self.times, self.itemsets.sizes, self.itemsets.items)

    @classmethod
    def joined(cls, parts: Sequence["Baskets"]) -> "Baskets":
        parts = [part for part in parts if part.size] or [NONE]
        if len(parts) == 1:
            return parts[0]
        keys, times, itemsets, slots = zip(*parts, strict=True)
        return cls(
            np.concatenate(keys), np.concatenate(times), Itemsets.joined(itemsets), np.concatenate(slots)
        )

    @property
    def size(self) -> int:
        return len(self.keys)

    @property
    def batch(self) -> Batch:
        return Batch(self.itemsets, self.slots)

    def taken(self, positions: Array | slice) -> "Baskets":
        return Baskets(
            self.keys[positions], self.times[positions], self.itemsets.taken(positions), self.slots[positions]
        )

    def where(self, mask: Array) -> "Baskets":
        """Copies nothing if all or none are chosen."""
        count = np.count_nonzero(mask)
        return self if count == self.size else self.taken(mask) if count else NONE


NONE = Baskets.of([], [], NO_BASKETS.baskets)


class Admission(NamedTuple):
    """Which of the source's baskets a space may hold. `timed` is whether the source has times."""

    window: Window
    span: Span | None
    timed: bool

    def parse(self, rows: Sequence[Row], encode: Encoder, set_aside: dict[Key, str]) -> Baskets:
        """Like `parse_baskets`, less the rows that are too old."""
        if self.window and self.timed:
            for key in (key for key, _, time in rows if time is None):
                set_aside[key] = "the window needs a time, and this basket's is missing or not a date"
            start = self.span.start if self.span else NO_TIME
            rows = [row for row in rows if row[2] is not None and row[2] >= start]
        return parse_baskets(rows, encode, set_aside)


def parse_baskets(rows: Sequence[Row], encode: Encoder, set_aside: dict[Key, str]) -> Baskets:
    """From rows of (key, items as JSON, time). Unfit baskets go to `set_aside` with the reason."""
    return (_parse_clean(rows, encode) or _parse_singly(rows, encode, set_aside)) if rows else NONE


def _parse_clean(rows: Sequence[Row], encode: Encoder) -> Baskets | None:
    """All at once; None if any basket needs a closer look."""
    keys, texts, times = zip(*rows, strict=True)
    arrays = b"\0".join(texts) if isinstance(texts[0], bytes) else "\0".join(texts).encode()
    itemsets = _itemsets(arrays, len(rows), encode)
    return itemsets and Baskets.of(keys, times, itemsets)


def parse_bulk(bulk: Bulk, encode: Encoder) -> Baskets | None:
    """None if any basket needs a closer look."""
    itemsets = _itemsets(bulk.items, bulk.size, encode)
    keys, times = (np.fromstring(numbers, np.int64, sep=",") for numbers in (bulk.keys, bulk.times))
    return itemsets and Baskets(keys, times, itemsets, np.full(bulk.size, NO_SLOT))


def _itemsets(arrays: bytes, count: int, encode: Encoder) -> Itemsets | None:
    numbered = numbered_values(arrays, count)
    if numbered and numbered[0].sizes.max() <= MAX_BASKET_ITEMS:
        with suppress(InputError):
            return encode(*numbered)
    return None


def _parse_singly(rows: Sequence[Row], encode: Encoder, set_aside: dict[Key, str]) -> Baskets:
    keys, times, baskets = [], [], []
    for key, text, time in rows:
        try:
            basket = orjson.loads(text)
            if not isinstance(basket, list):
                raise InputError('the items must be an array such as ["milk","bread"]')
            baskets.append(text_basket(basket))
        except orjson.JSONDecodeError:
            set_aside[key] = 'the items must be valid JSON in UTF-8, such as ["milk","bread"]'
        except InputError as error:
            set_aside[key] = str(error)
        else:
            keys.append(key)
            times.append(time)
    numbering = Numbering()
    return Baskets.of(keys, times, encode(numbering.encode(baskets), numbering.names)) if keys else NONE
