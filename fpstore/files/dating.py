"""Times of rows, read both day-first and month-first until some value shows which is meant."""

from collections.abc import Callable
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np

from fpstore.files.cells import Column
from fpstore.files.grid import Origin
from fpstore.files.options import CHOICES
from fpstore.files.times import Readings, date_part, parse_time
from fpstore.model.errors import InputError
from fpstore.model.times import to_micros
from fpstore.model.wording import keywords

# Later than any time, so that a basket's earliest is that of a line which has one.
NO_TIME = np.iinfo(np.int64).max
_ORDERS = CHOICES["dates"]


class Dating:
    """One order holds for all sources of a reading: a file of one day cannot show it alone."""

    def __init__(self, order: str | None, zone: str | None) -> None:
        self._order = _ORDERS.index(order) if order else None
        self._zone = ZoneInfo(zone) if zone else UTC
        self._evidence = f"`dates` is {order}"
        self._doubt: InputError | None = None

    def read(self, columns: list[Column], lines: np.ndarray, origin: Origin) -> np.ndarray:
        """Each row's time in microseconds under both orders, in two rows, and negated in two more.

        So the least value of each row gives a basket's earliest time, or its latest.
        """
        stamps = columns[0]
        if len(columns) == 2:
            stamps = stamps.renamed(date_part).joined(columns[1], " ").renamed(str.strip)

        def line_of(text: str) -> int:
            return lines[stamps.first_row(text)]

        micros: list[int] = []
        for text in stamps.values:
            day_first, month_first = readings = parse_time(text)
            first = second = self._micros(day_first)
            if text and (day_first is None or day_first != month_first):
                self._weigh(text, readings, line_of, origin)
                second = self._micros(month_first)
            micros += (first, second)
        times = np.array(micros, np.int64).reshape(-1, 2).T
        return np.vstack([times, np.where(times == NO_TIME, NO_TIME, -times)])[:, stamps.codes]

    def order(self) -> int:
        """Which of the two readings holds, once all values have been seen."""
        if self._doubt:
            raise self._doubt
        return self._order or 0

    def _micros(self, moment: datetime | None) -> int:
        if moment is None:
            return NO_TIME
        return to_micros(moment if moment.tzinfo else moment.replace(tzinfo=self._zone))

    def _weigh(self, text: str, readings: Readings, line_of: Callable[[str], int], origin: Origin) -> None:
        """Learn from a text that is not one time under both orders, or refuse it."""
        if not any(readings):
            cause = (
                f"the `time` {text[:40]!r} is not a date; write it like 2024-01-31 14:05, "
                "or give `time` both a date column and a time-of-day column"
            )
            raise origin.fault(cause, line_of(text))
        if all(readings):
            if self._order is None and self._doubt is None:
                ways = " or ".join(keywords(dates=order) for order in _ORDERS)
                self._doubt = origin.fault(f"{text!r} can be read two ways; give {ways}", line_of(text))
            return
        order = 0 if readings[0] else 1
        if self._order is None:
            self._order, self._doubt = order, None
            self._evidence = f"{text!r} ({origin.place(line_of(text))}) is {_ORDERS[order]}"
            origin.account.note(f"dates were read {_ORDERS[order]}, as {text!r} shows")
        elif order != self._order:
            raise origin.fault(f"{text!r} is {_ORDERS[order]}, but {self._evidence}", line_of(text))
