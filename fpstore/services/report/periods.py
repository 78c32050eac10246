"""Which periods the report compares, and which its trends cover."""

from collections.abc import Iterator
from datetime import date
from itertools import dropwhile, islice

import numpy as np

from fpstore.engine.kernels.layout import Array
from fpstore.model.periods import ONE_DAY, UNITS, Period, period_of
from fpstore.services.timeline.periods import Calendar, total_in
from fpstore.storage.tables.block_format import NO_TIME
from fpstore.storage.tables.chronology import UNDATED

MAX_PERIODS = 366
_MOST_STAMPS = 10
_MICROS_IN_A_SECOND = 1_000_000


def without_stamps(times: Array) -> Array:
    """Times in fpstore's own table, less those that only say when an undated file was loaded.

    A load gives all its undated baskets one moment, with a fraction of a second. Many such moments are
    a running feed, or a till's own precise times.
    """
    precise = (times != NO_TIME) & (times % _MICROS_IN_A_SECOND != 0)
    return np.where(precise, NO_TIME, times) if len(np.unique(times[precise])) <= _MOST_STAMPS else times


def whole_periods(calendar: Calendar, unit: str, most: int) -> list[Period]:
    """The last so many that have baskets, oldest first."""
    found: dict[Period, None] = {}
    for day in sorted(calendar.counts.keys() - {UNDATED}, reverse=True) if calendar.extent else ():
        period = period_of(date.fromordinal(day), unit)
        if len(found) < most and calendar.counts[day] and not calendar.is_partial(period):
            found[period] = None
    return list(found)[::-1]


def suitable_unit(calendar: Calendar) -> str:
    """The longest with three whole periods, which make a line; or with two, which make a comparison."""
    enough = (
        unit for least in (3, 2) for unit in UNITS[::-1] if len(whole_periods(calendar, unit, least)) == least
    )
    return next(enough, UNITS[0])


def trend_periods(calendar: Calendar, unit: str, compared: list[Period]) -> list[Period]:
    """Oldest first, empty ones too. A stray date far from the rest does not empty the chart."""
    if not calendar.extent:
        return []
    first, last = calendar.extent
    latest = list(islice(_backwards(first, last, unit), MAX_PERIODS))
    if compared and compared[-1] not in latest:
        latest = list(islice(_backwards(first, compared[-1].last, unit), MAX_PERIODS))
    trimmed = list(dropwhile(lambda period: not total_in(period, calendar.counts), latest[::-1]))
    return trimmed if len(trimmed) > 1 else latest[::-1]


def _backwards(first: date, last: date, unit: str) -> Iterator[Period]:
    period = period_of(last, unit)
    yield period
    while period.first > first:
        yield (period := period_of(period.first - ONE_DAY, unit))
