"""A space's baskets by time, then key. A *day* is a date's ordinal; baskets with no date come first."""

from collections import Counter
from datetime import UTC, date, datetime, time

import numpy as np

from fpstore.model.periods import LAST_DAY
from fpstore.model.times import EPOCH, from_micros, to_micros
from fpstore.storage.session import Session
from fpstore.storage.tables import blocks
from fpstore.storage.tables.block_format import NOTHING, Array, by_age
from fpstore.storage.tables.spaces import Space

UNDATED = 0

_MICROS_IN_A_DAY = 86_400_000_000
_EARLIEST = to_micros(datetime.combine(date.min, time.min, UTC))
_LATEST = to_micros(datetime.combine(LAST_DAY, time.max, UTC))


def moment_of(micros: int | None) -> datetime | None:
    return from_micros(micros) if micros is not None and _EARLIEST <= micros <= _LATEST else None


class Chronology:
    """The counted baskets' slots, keys, times and days, by slot."""

    def __init__(self, session: Session, space: Space) -> None:
        parts = (part[:3] for part in blocks.parts(session, space, blocks.counted_slots(session, space)))
        self.slots, self.keys, self.times = map(np.concatenate, zip(NOTHING[:3], *parts, strict=True))
        is_dated = (self.times >= _EARLIEST) & (self.times <= _LATEST)
        self.days = np.where(is_dated, self.times // _MICROS_IN_A_DAY + EPOCH.toordinal(), UNDATED)

    def count_by_day(self, among: Array | slice = slice(None)) -> Counter[int]:
        days, counts = np.unique(self.days[among], return_counts=True)
        return Counter(dict(zip(days.tolist(), counts.tolist(), strict=True)))

    def oldest_first(self) -> Array:
        """Places in the arrays."""
        order = by_age(self.times, self.keys)
        return order[np.argsort(self.days[order], kind="stable")]
