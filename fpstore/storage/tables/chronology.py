"""A space's baskets by time, then key. Those with no date come first.

A *day* is the ordinal of a date in the store's time zone.
"""

from collections import Counter
from datetime import UTC, date, datetime, time, tzinfo
from zoneinfo import ZoneInfo

import numpy as np

from fpstore.model.periods import LAST_DAY
from fpstore.model.times import EPOCH, from_micros, to_micros
from fpstore.storage.session import Session
from fpstore.storage.tables import blocks
from fpstore.storage.tables.block_format import NOTHING, Array, Stored, by_age
from fpstore.storage.tables.spaces import Space

UNDATED = 0

_MICROS_IN_A_DAY = 86_400_000_000
EARLIEST = to_micros(datetime.combine(date.min, time.min, UTC))
_LATEST = to_micros(datetime.combine(LAST_DAY, time.max, UTC))


def moment_of(micros: int | None) -> datetime | None:
    return from_micros(micros) if micros is not None and EARLIEST <= micros <= _LATEST else None


def is_dated(times: Array) -> Array:
    return (times >= EARLIEST) & (times <= _LATEST)


def zone_of(session: Session) -> tzinfo:
    source = session.known.source
    return ZoneInfo(source.time_zone) if source and source.time_zone else UTC


def midnight(day: int, zone: tzinfo) -> int:
    """When the day begins. Where clocks skip or repeat midnight, that is the first moment with its date."""
    return to_micros(datetime.combine(date.fromordinal(day), time.min, zone))


def days_of(times: Array, zone: tzinfo) -> Array:
    dated, days = is_dated(times), np.full(len(times), UNDATED)
    days[dated] = times[dated] // _MICROS_IN_A_DAY + EPOCH.toordinal()
    if zone is not UTC:
        # No zone is a whole day from UTC.
        near = np.unique(np.maximum(np.add.outer(np.unique(days[dated]), [-1, 0, 1]), 1))
        starts = np.array([midnight(day, zone) for day in near.tolist()], np.int64)
        days[dated] = np.append(UNDATED, near)[np.searchsorted(starts, times[dated], "right")]
    return days


class Chronology:
    """The counted baskets' slots, keys, times and days, by slot. `stored` saves reading them again."""

    def __init__(self, session: Session, space: Space, stored: Stored | None = None) -> None:
        parts = [stored] if stored else blocks.parts(session, space, blocks.counted_slots(session, space))
        columns = zip(NOTHING[:3], *(part[:3] for part in parts), strict=True)
        self.slots, self.keys, self.times = map(np.concatenate, columns)
        self.zone = zone_of(session)
        self.days = days_of(self.times, self.zone)

    def count_by_day(self, among: Array | slice = slice(None)) -> Counter[int]:
        days, counts = np.unique(self.days[among], return_counts=True)
        return Counter(dict(zip(days.tolist(), counts.tolist(), strict=True)))

    def oldest_first(self) -> Array:
        """Places in the arrays."""
        order = by_age(self.times, self.keys)
        return order[np.argsort(self.days[order], kind="stable")]
