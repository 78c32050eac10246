"""Rows of the source, and of the stored copy, as arrays."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import orjson

from fpstore.engine.arrays import NO_BASKETS, Batch, Itemsets
from fpstore.engine.numbering import Numbering
from fpstore.engine.text import numbered_values
from fpstore.model.baskets import MAX_BASKET_ITEMS, text_basket
from fpstore.model.errors import InputError
from fpstore.model.settings import Settings
from fpstore.model.source import Key
from fpstore.storage.session import ROWS_AT_A_TIME, Row

_NO_TIME = np.iinfo(np.int64).min

Encoder = Callable[[Itemsets, list[Any]], Itemsets]


class Baskets(NamedTuple):
    """Keyed baskets. `slots` means nothing for those that are not stored."""

    keys: Any
    times: Any
    itemsets: Itemsets
    slots: Any

    @classmethod
    def of(
        cls,
        keys: Sequence[Key],
        times: Sequence[int | None],
        itemsets: Itemsets,
        slots: Sequence[int] | None = None,
    ) -> "Baskets":
        key_type = np.int64 if {int}.issuperset(map(type, keys)) else object
        return cls(
            np.fromiter(keys, key_type, len(keys)),
            np.array(
                [_NO_TIME if time is None else time for time in times] if None in times else times, np.int64
            ),
            itemsets,
            np.zeros(len(keys), np.int64) if slots is None else np.array(slots, np.int64),
        )

    @classmethod
    def stored(cls, rows: Sequence[Row]) -> "Baskets":
        """From rows of (key, time, items) or (key, time, items, slot)."""
        if not rows:
            return NONE
        keys, times, blobs, *slots = zip(*rows, strict=True)
        return cls.of(keys, times, Itemsets.from_blobs(blobs), *slots)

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

    def taken(self, positions: Any) -> "Baskets":
        return Baskets(
            self.keys[positions], self.times[positions], self.itemsets.taken(positions), self.slots[positions]
        )

    def without(self, others: "Baskets") -> "Baskets":
        """For stored baskets."""
        return self.taken(~np.isin(self.slots, others.slots)) if others.size else self

    def parts(self) -> Iterator["Baskets"]:
        for start in range(0, self.size, ROWS_AT_A_TIME):
            yield self if self.size <= ROWS_AT_A_TIME else self.taken(slice(start, start + ROWS_AT_A_TIME))

    def columns(self) -> tuple[list[Key], list[int | None], list[bytes]]:
        """Keys, times and items as they are stored."""
        times = self.times.tolist()
        if _NO_TIME in times:
            times = [None if time == _NO_TIME else time for time in times]
        return self.keys.tolist(), times, self.itemsets.to_blobs()


NONE = Baskets.of([], [], NO_BASKETS.baskets)


class Admission(NamedTuple):
    """Which of the source's baskets a space may take. `timed` is whether the source has times."""

    settings: Settings
    cutoff: int | None
    timed: bool

    def parse(self, rows: Sequence[Row], encode: Encoder, set_aside: dict[Key, str]) -> Baskets:
        """Like `parse_baskets`, less the rows that have no items or are too old."""
        rows = [row for row in rows if row[1] is not None]
        if self.settings.window and not self.timed:
            rows = [(key, items, 0) for key, items, _ in rows]
        elif self.settings.window:
            for key in (key for key, _, time in rows if time is None):
                set_aside[key] = "the window needs a time, and this basket's is missing or not a date"
            cutoff = _NO_TIME if self.cutoff is None else self.cutoff
            rows = [row for row in rows if row[2] is not None and row[2] >= cutoff]
        return parse_baskets(rows, encode, set_aside)


def parse_baskets(rows: Sequence[Row], encode: Encoder, set_aside: dict[Key, str]) -> Baskets:
    """From rows of (key, items as JSON, time). Unfit baskets go to `set_aside` with the reason."""
    return (_parse_clean(rows, encode) or _parse_singly(rows, encode, set_aside)) if rows else NONE


def _parse_clean(rows: Sequence[Row], encode: Encoder) -> Baskets | None:
    """All at once; None if any basket needs a closer look."""
    keys, texts, times = zip(*rows, strict=True)
    numbered = numbered_values(texts)
    if numbered and numbered[0].sizes.max() <= MAX_BASKET_ITEMS:
        with suppress(InputError):
            return Baskets.of(keys, times, encode(*numbered))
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
